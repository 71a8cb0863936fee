"""The first draft of a new case's prose. It says only what the sources, the commit and the runs have said."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from failuremap.model.record import Observation
from failuremap.model.values import brief
from failuremap.rules.bundling.stages import Program
from failuremap.rules.drafting import DOES_NOT_FINISH

MESSAGE_FIELD = "commit_message"
_QUOTATION = 5  # words and marks in a row
_FUNCTION = re.compile(r"[\w.]+: ")
_TRAILERS = re.compile(r"(?im)^(?:[\w-]+-(?:by|to|on|id)|cc): .*\n?")  # they hold people's addresses


@dataclass(frozen=True, slots=True)
class Mutation:
    """How a generated attempt was made of `broken`."""

    old: str
    new: str


def prose_of(
    function: str,
    programs: Mapping[str, Program],
    seen: Mapping[str, Sequence[Observation]],
    message: str,
    edit: Mutation | None,
) -> dict[str, str]:
    """`message` is the commit's, or empty."""
    fixed, broken = programs["fixed"], programs["broken"]
    message = _TRAILERS.sub("", message).strip()
    subject, _, body = message.partition("\n")
    failing = [item for item in seen["broken"] if not item.passed]
    tally = f"fails {len(failing)} of {len(seen['broken'])} checks"
    symptom = f"It {tally}. {_told(failing[0])}"
    fields = {
        "title": f"{function}: {subject or tally}",
        "abstract": f"A bug in {function}. {symptom}",
        "category": "Uncategorised",
        "contract": _contract(function, fixed, broken),
        "contract_signature": fixed.parameters,
        "root_cause": body.strip() or subject or f"The cause has not been written down. {symptom}",
        "failed_approach": _failed_approach(seen, edit),
        "repair": subject,
        MESSAGE_FIELD: message,
    }
    return {name: text for name, text in fields.items() if text}


def without_the_message(data: Mapping[str, Any]) -> dict[str, str]:
    """New words for a record's title and root cause, where those still quote the message of the fix."""
    title, cause = (
        text if isinstance(text := data.get(name), str) else "" for name in ("title", "root_cause")
    )
    function = match[0] if (match := _FUNCTION.match(title)) else ""
    message, provenance = data.get(MESSAGE_FIELD), data.get("provenance")
    if not isinstance(message, str):
        # A case from two commits that does not say what their message was may still be as it was drafted.
        is_from_commits = isinstance(provenance, dict) and {"commit", "broken_commit"} <= provenance.keys()
        message = f"{title.removeprefix(function) if function else ''}\n{cause}" if is_from_commits else ""
    stand_ins = {
        "title": (title, f"{function}a bug whose repair is withheld" if function else "A withheld repair"),
        "root_cause": (cause, "The cause is withheld with the repair."),
    }
    return {name: new for name, (old, new) in stand_ins.items() if old != new and _quotes(old, message)}


def _quotes(text: str, message: str) -> bool:
    """Whether the text has a few words in a row of the message's subject or body, or all of a short one."""
    words = _words(text)
    for part in filter(None, map(_words, message.split("\n", 1))):
        length = min(_QUOTATION, len(part))
        if _runs(words, length) & _runs(part, length):
            return True
    return False


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+|[^\w\s.,]", text.casefold()))


def _runs(words: tuple[str, ...], length: int) -> set[tuple[str, ...]]:
    return {words[start : start + length] for start in range(len(words) - length + 1)}


def _contract(function: str, fixed: Program, broken: Program) -> str:
    """The contract, from a docstring. It names the classes that the calls use, so that prompts show them."""
    said = fixed.docstring or broken.docstring or broken.module_docstring or fixed.module_docstring
    text = re.sub(rf"(?<![\w.]){re.escape(function)}\(", "solve(", said)
    classes = f"\n\nThe calls use {', '.join(fixed.classes)}." if fixed.classes else ""
    return (text or f"Do what the tests of {function} expect.") + classes


def _told(failure: Observation) -> str:
    actual, expected = (
        value if isinstance(value, str) and _is_an_event(value) else f"gives {brief(value)}"
        for value in (failure.actual, failure.expected)
    )
    return f"In {failure.check} it {actual}, where the fixed function {expected}."


def _is_an_event(text: str) -> bool:
    return text == DOES_NOT_FINISH or text.startswith("raises ")


def _failed_approach(seen: Mapping[str, Sequence[Observation]], edit: Mutation | None) -> str:
    pairs = list(zip(seen["broken"], seen["attempt"], strict=True))
    mended = sum(not old.passed and new.passed for old, new in pairs)
    failing = sum(not new.passed for _, new in pairs)
    outcome = (
        f"mends {mended or 'none'} of the checks that broken fails, and fails {failing} of all {len(pairs)}"
    )
    if edit is None:
        return f"The attempt {outcome}."
    old, new = (" ".join(text.split()) for text in (edit.old, edit.new))
    return (
        f"This attempt was generated by fmap, and is no part of the bug's history: it is broken with `{old}` "
        f"changed to `{new}`. It {outcome}."
    )
