"""The task `failuremap/repair`. Only Inspect imports this module, through the package's entry point."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click
from anyio import to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, score, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from failuremap.corpus.discovery import bundled
from failuremap.corpus.loader import load
from failuremap.errors import InputError, SandboxError
from failuremap.evaluating.estimates import cluster_of
from failuremap.evaluating.splits import USUAL_SHARES, shares_in
from failuremap.evaluating.tasks import TASK_FORMAT, NoTask, TaskMaker, chat_prompt
from failuremap.grading.grader import Grader
from failuremap.grading.grades import GradeStatus
from failuremap.record.record import Record
from failuremap.writing.escaping import inert

OneOrMore = str | os.PathLike[str] | Sequence[str] | None  # Inspect makes a list of `-T name=a,b`
_LOG = logging.getLogger("failuremap")
_GRADE_FIELDS = (
    "solved",
    "passed",
    "passed_variants",
    "passed_extra",
    "checks_passed",
    "checks_total",
    "feedback",
)


class _ShownInputError(InputError, click.ClickException):
    pass


class _ShownSandboxError(SandboxError, click.ClickException):
    pass


@contextmanager
def _without_a_traceback() -> Iterator[None]:
    """Re-raise our errors as click's, which Inspect's command shows as one line with no traceback."""
    try:
        yield
    except InputError as error:
        raise _ShownInputError(inert(error)) from None
    except SandboxError as error:
        raise _ShownSandboxError(inert(error)) from None


@task
def repair(
    records: OneOrMore = None,
    extra: str | None = None,
    split: OneOrMore = None,
    seed: int = 0,
    attempts: int = 1,
    oracles: str | None = None,
    tests_seed: int = 0,
) -> Task:
    """Repair the broken function of each failure record.

    Args:
        records: Files and folders of records. The default is the bundled ones.
        extra: A file of extra tests, from `fmap harden`.
        split: `train` or `test`, as `fmap export` draws them; or shares, of which the first is run, as in
            `test=0.1,train=0.9`. The default is the whole corpus.
        seed: Decides which records go to which split, as in `fmap export`.
        attempts: How many replies the model may give. After each that fails, it is given the feedback.
        oracles: A folder of oracles, each named ID.py.
        tests_seed: Decides which hidden tests are made.
    """
    with _without_a_traceback():
        if type(attempts) is not int or attempts < 1:
            raise InputError(f"attempts must be a whole number from 1, not {attempts!r}")
        if type(seed) is not int:
            raise InputError(f"seed must be a whole number, not {seed!r}")
        samples, left_out = _samples(_corpus(records), ",".join(_listed(split)), seed)
        return Task(
            dataset=MemoryDataset(samples, name=", ".join(_listed(records)) or "bundled records"),
            solver=with_feedback(attempts),
            scorer=graded(records, extra, oracles, tests_seed),
            version=TASK_FORMAT,
            metadata={"left_out": left_out},
        )


@solver
def with_feedback(attempts: int = 1) -> Solver:
    """Ask until a reply passes, or cannot be graded, or is the last of the attempts."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await generate(state)
        for _ in range(attempts - 1):
            result, *_others = await score(state)
            if result.value != INCORRECT or state.completed:
                break
            reminder = state.metadata["how_to_reply"]
            state.messages.append(ChatMessageUser(content=f"{result.metadata['feedback']}\n\n{reminder}"))
            state = await generate(state)
        return state

    return solve


@scorer(metrics=[accuracy(), stderr(cluster="cluster")])
def graded(
    records: OneOrMore = None, extra: str | None = None, oracles: str | None = None, tests_seed: int = 0
) -> Scorer:
    """A reply is correct if it is solved."""
    grader = Grader(_corpus(records), extra=extra, oracles=oracles and str(oracles), seed=tests_seed)

    async def score_of(state: TaskState, target: Target) -> Score:
        (grade,) = await to_thread.run_sync(grader.grade, [(state.sample_id, state.output.completion)])
        metadata = {name: getattr(grade, name) for name in _GRADE_FIELDS}
        metadata |= {"status": str(grade.status), "basis": grade.basis and str(grade.basis)}
        metadata |= {"failure": grade.failure and str(grade.failure)}
        details = {"answer": grade.code, "explanation": inert(grade.reason), "metadata": metadata}
        if grade.status is not GradeStatus.GRADED:
            _LOG.warning("%s", inert(f"{grade.task_id} is unscored ({grade.status}): {grade.reason}"))
            return Score.unscored(reason="scoring_failed", **details)
        return Score(value=CORRECT if grade.solved else INCORRECT, **details)

    return score_of


def _listed(value: OneOrMore) -> list[str]:
    """An argument as a list of strings. Inspect reads it as YAML, so a folder's name may be a number."""
    return [] if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))


def _corpus(records: OneOrMore) -> list[str]:
    return _listed(records) or [str(bundled("records"))]


def _samples(corpus: list[str], split: str, seed: int) -> tuple[list[Sample], list[str]]:
    """The samples of the split, and a sentence for each record that is no task."""
    shares = shares_in(split if "=" in split else USUAL_SHARES)
    wanted = next(iter(shares)) if "=" in split else split
    if split and wanted not in shares:
        raise InputError(f"split is train, test, or shares such as test=0.1,train=0.9; not {split!r}")
    samples, left_out = [], []
    with tempfile.TemporaryFile() as scripts:
        maker = TaskMaker(scripts, needs_kin=bool(split))
        for entry in load(*corpus):
            made = maker.add(entry)
            if isinstance(made, NoTask):
                left_out.append(inert(f"{entry.id or 'an entry'} ({entry.origin}): {made.reason}"))
                _LOG.warning("left out %s", left_out[-1])
            elif isinstance(entry, Record):
                metadata = {"category": inert(made.category), "cluster": inert(cluster_of(entry))}
                metadata["how_to_reply"] = made.how_to_reply
                samples.append(Sample(id=made.id, input=chat_prompt(made), metadata=metadata))
        if not samples:
            raise InputError(f"no record in {', '.join(corpus)} can be a task; the first is {left_out[0]}")
        if split:
            splits = maker.splits(shares, seed)
            samples = [sample for sample, name in zip(samples, splits, strict=True) if name == wanted]
    if not samples:
        raise InputError(f"the split {wanted} is empty: whole groups are drawn, so try another seed")
    return samples, left_out
