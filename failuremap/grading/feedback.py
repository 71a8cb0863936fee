"""Wording a result. `reason` is for the user, and `feedback` for whoever wrote the repair.

Feedback has labels, calls, and what the repair itself gave. It never quotes an observed value, since a script
may have worked that out from the expected one.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from failuremap.grading.call_log import Logbook
from failuremap.grading.grades import Failure, VariantResult
from failuremap.guest.grading_messages import Frame, LoggedCall
from failuremap.record.json_values import brief
from failuremap.record.record import Observation

SEEN_ONLY_INSIDE = {
    Failure.WRONG: "a check fails when the repair runs in the script's own process, though each call alone "
    "looks right: it may use a helper too often, change what it shares with the script, or keep state",
    Failure.TIMEOUT: "timeout: the repair is still running when the time is up",
    Failure.MEMORY: "memory: the repair needs more than --memory allows",
    Failure.CRASH: "the repair crashes, or writes too much, when it runs in the script's own process",
}
DEPENDS_ON_ORDER = "The answers depend on the order of the calls. Each must follow from its arguments alone."
_FAILS_VARIANT = (
    "The recorded checks pass, but the same checks fail with other inputs ({}). "
    "The repair must keep the whole contract."
)
FAILS_HIDDEN = "Every check passes, but a hidden test fails. The repair must keep the whole contract."
_MOST_CHECKS_QUOTED = 10


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def reason_for_a_pass(variants: Sequence[VariantResult]) -> str:
    if not variants:
        return "every check passes"
    if variants[0].n is None:
        return "every check passes, with the script's one variant"
    return f"every check passes, with N = {', '.join(str(result.n) for result in variants)}"


def for_a_failure(failed: VariantResult, recorded: VariantResult) -> tuple[str, str]:
    """A grade's reason and its feedback, from the first variant that `failed`."""
    is_plain = failed is recorded or failed.n is None
    reason = failed.reason if is_plain else f"with N = {failed.n}, {failed.reason}"
    # A repair that was told of the other variants could pass them by parroting.
    is_quotable = failed.n == recorded.n or failed.feedback == DEPENDS_ON_ORDER
    return reason, failed.feedback if is_quotable else _FAILS_VARIANT.format(failed.failure)


def of_a_run(cause: str, note: str, observations: Sequence[Observation], logbook: Logbook, code: str) -> str:
    place = _place(logbook.stop.trace, code) if logbook.stop else ""
    lines = [sentence(cause) if not place else sentence(cause)[:-1] + place]
    failing = [position for position, item in enumerate(observations) if item.passed is not True]
    for position in failing[:_MOST_CHECKS_QUOTED]:
        lines.append(f"The check {brief(observations[position].check, 200)} fails.")
        lines += (f"  {_account(call, code)}" for call in logbook.calls.get(position, ()))
    if logbook.stop and logbook.failure not in (Failure.SYNTAX, Failure.LOAD):
        lines += (
            f"The last call: {_account(call, code)}" for call in logbook.calls.get(len(observations), [])[-1:]
        )
    return "\n".join([*lines, sentence(note)] if note else lines)


def traceback(logbook: Logbook, code: str) -> str:
    """A traceback in the repair's code, or "".

    It is that of the exception that stopped the script, or else of the first that a failing check met.
    """
    raised = [(call.trace, call.raised) for calls in logbook.calls.values() for call in calls if call.raised]
    if logbook.stop and logbook.stop.trace:
        raised.insert(0, (logbook.stop.trace, logbook.stop.cause.removeprefix("the script was ended by ")))
    for trace, last_line in raised:
        if trace:
            frames = (f"  Line {line}, in {name}\n    {_line(code, line)}" for line, name in trace)
            return "\n".join([*frames, last_line])
    return ""


def _account(call: LoggedCall, code: str) -> str:
    gave = f" gave {call.gave}" if call.gave else ""
    items = f", and from that {', '.join(call.items)}" if call.items else ""
    raised = (
        f"{', and then' * bool(gave)} raised {call.raised}{_place(call.trace, code)}" if call.raised else ""
    )
    return call.call + (gave + items + raised or " did not return")


def _place(trace: Sequence[Frame], code: str) -> str:
    return f", at line {trace[-1].line}: {_line(code, trace[-1].line)}" if trace else ""


def _line(code: str, number: int) -> str:
    return "".join(re.split(r"\r\n|\r|\n", code)[number - 1 : number]).strip()[:200]
