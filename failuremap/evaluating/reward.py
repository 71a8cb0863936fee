"""Grades as rewards, for TRL and verl. Neither is imported."""

from __future__ import annotations

import inspect
import logging
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

from failuremap.corpus.discovery import bundled
from failuremap.errors import InputError
from failuremap.grading.grader import Grader
from failuremap.grading.grades import PUBLIC_BASES, Grade, GradeStatus
from failuremap.record.json_values import brief
from failuremap.verifying.verifier import Records
from failuremap.writing.escaping import inert

Completion = str | Sequence[Mapping[str, Any]] | None
_LOG = logging.getLogger("failuremap")
_OPTIONS = ("partial", *inspect.signature(Grader).parameters)
_making_a_reward = threading.Lock()


class Reward:
    """A reward function as TRL calls it. The options are those of `Grader`, and like one it can be pickled.

    A completion gets 1.0 if it is solved, and None if it could not be graded. Any other gets 0.0, or with
    `partial` some credit for the checks and hidden tests that it passes.
    """

    def __init__(self, records: Records, *, partial: bool = False, **options: Any) -> None:
        self.__name__ = "failuremap"  # TRL's logs name a reward by this
        self._grader = Grader(records, **options)
        self._partial = partial
        self._warned_of: set[object] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __call__(
        self, *, completions: Sequence[Completion], task_id: Sequence[str | None] | None = None, **_: object
    ) -> list[float | None]:
        """The reward for each completion.

        A row whose `task_id` is None belongs to another reward function, and gets None.
        """
        if task_id is None or isinstance(task_id, str) or len(task_id) != len(completions):
            raise InputError("the reward needs the column task_id, with a record's id for each completion")
        rows = zip(task_id, completions, strict=True)
        grades = iter(self._graded([(name, _messages_in(item)) for name, item in rows if name is not None]))
        return [None if name is None else self._reward_for(next(grades)) for name in task_id]

    def compute_score(
        self,
        data_source: object,
        solution_str: str,
        ground_truth: str,
        extra_info: object = None,
        **_: object,
    ) -> dict[str, float | str]:
        """The reward as verl calls it, with a record's id as `ground_truth`.

        verl cannot take None, so what could not be graded scores 0.0, and its `status` and `reason` say why.
        """
        (grade,) = self._graded([(ground_truth, _messages_in(solution_str))])
        return {
            "score": self._reward_for(grade) or 0.0,
            "acc": float(grade.solved),
            "status": str(grade.status),
            "failure": str(grade.failure or ""),
            "reason": inert(grade.reason),
        }

    def close(self) -> None:
        """Stop the servers. A later call starts them again."""
        self._grader.close()

    def _graded(self, chats: Sequence[tuple[str, Sequence[str]]]) -> list[Grade]:
        grades = self._grader.grade_chats(chats, partial=self._partial)
        for grade in grades:
            name = grade.task_id
            if grade.status is not GradeStatus.GRADED:
                self._warn_once(
                    (name, grade.status), f"{name} was not graded ({grade.status}): {grade.reason}"
                )
            if grade.oracle_fault:
                self._warn_once(name, f"{name} is graded without its oracle: {grade.oracle_fault}")
        tasks = {grade.task_id: grade.basis for grade in grades}
        if public := [name for name, basis in tasks.items() if basis in PUBLIC_BASES]:
            share = f"{len(public):,} of the {len(tasks):,} in this batch, such as {public[0]}"
            self._warn_once(
                PUBLIC_BASES, f"some tasks rest only on public checks, which a table can pass: {share}"
            )
        return grades

    def _warn_once(self, subject: object, message: str) -> None:
        if subject not in self._warned_of:
            self._warned_of.add(subject)
            _LOG.warning("%s", inert(message))

    def _reward_for(self, grade: Grade) -> float | None:
        if grade.status is not GradeStatus.GRADED:
            return None
        return grade.credit if self._partial else float(grade.solved)


def _messages_in(completion: object) -> list[str]:
    """What the model said. In a chat, that is the text of each of the assistant's messages."""
    if completion is None or isinstance(completion, str):
        return [completion or ""]
    if not isinstance(completion, Sequence) or not all(isinstance(item, Mapping) for item in completion):
        raise InputError(f"a completion is text or a list of messages, not {brief(completion)}")
    return [_text_of(item.get("content")) for item in completion if item.get("role") == "assistant"]


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    if not isinstance(content, str | None):
        raise InputError(f"a message's content is text or a list of parts, not {brief(content)}")
    return content or ""


_rewards: dict[str, Reward] = {}


def compute_score(
    data_source: object, solution_str: str, ground_truth: str, extra_info: object = None, **keywords: Any
) -> dict[str, float | str]:
    """`Reward.compute_score` as a function that verl can load by name.

    This process keeps one `Reward` for each set of its options. Other keywords are verl's, and are ignored.
    """
    options = {name: keywords[name] for name in _OPTIONS if name in keywords}
    options.setdefault("records", bundled("records"))
    with _making_a_reward:
        if (key := repr(options)) not in _rewards:
            _rewards[key] = Reward(**options)
    return _rewards[key].compute_score(data_source, solution_str, ground_truth, extra_info)
