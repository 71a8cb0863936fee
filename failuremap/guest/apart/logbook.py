"""What the script's side tells `fmap` as it ends: the calls, their transcript, and why it stopped."""

from __future__ import annotations

import json
import os
import sys
from os import _exit

from ..codec.printable import as_json, shown
from ..grading_messages import MARKER, Frame, LogbookPage, LoggedCall, Stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_TRANSCRIPT_ROOM = 28 << 20  # escapes can double it
_CALLS_KEPT = 3  # for each check, the last so many
_CHECKS_TOLD = 10
_ITEMS_SHOWN = 8
_dumps = json.dumps


class _CallSoFar:
    def __init__(self, text: str) -> None:
        self.text = text
        self.gave = self.raised = ""
        self.items: list[str] = []
        self.trace: tuple[Frame, ...] = ()

    def logged(self) -> LoggedCall:
        return LoggedCall(self.text, self.gave, self.raised, tuple(self.items), self.trace)


class Logkeeper:
    def __init__(self, script: dict[str, Any], target: str) -> None:
        self.target = target
        self.needed_class: str | None = None
        self.uncrossed = ""
        self.is_closed = False
        self.moved: set[str] = set()  # the places that the script has changed
        self.written: set[str] = set()  # and those that the repair has
        self._script = script
        self._calls: dict[int, _CallSoFar] = {}
        self._by_check: dict[int, list[_CallSoFar]] = {}
        self._trace: tuple[Frame, ...] = ()
        self._transcript: list[tuple[int, str, str]] = []
        self._left_out: set[int] = set()
        self._room = _TRANSCRIPT_ROOM

    def called(self, number: int, title: str, arguments: Any, keywords: dict[str, Any]) -> None:
        words = [*map(shown, arguments), *(f"{name}={shown(value)}" for name, value in keywords.items())]
        self._calls[number] = _CallSoFar(f"{title}({', '.join(words)})")
        self._file(self._calls[number])

    def answered(self, number: int, has_raised: bool, value: Any) -> None:
        call = self._calls[number]
        if has_raised:
            call.raised = shown(value)
        else:
            call.gave = shown(value)
        call.trace = self._trace

    def continued(self, number: int, has_raised: bool, value: Any) -> None:
        """Note what an iterator or a function that came from this call has given or raised."""
        call = self._calls[number]
        self._file(call)
        if has_raised and not isinstance(value, (StopIteration, StopAsyncIteration, GeneratorExit)):
            self.answered(number, has_raised, value)
        elif not has_raised and len(call.items) <= _ITEMS_SHOWN:
            call.items.append(shown(value) if len(call.items) < _ITEMS_SHOWN else "...")

    def forget(self, number: int) -> None:
        """Drop a call that left no iterator or function in use."""
        del self._calls[number]

    def forget_the_latest(self) -> None:
        """Leave out of feedback a call that was not the script's own."""
        self._by_check[len(self._observations())].pop()

    def note_trace(self, trace: Sequence[Frame]) -> None:
        self._trace = tuple(Frame(line, function[:100]) for line, function in trace[-20:])

    def transcribe(self, number: int, sent: bytes, received: bytes) -> None:
        """Add an exchange to the transcript. A call with an exchange that does not fit is left out whole."""
        size = sum(len(message) * (1 if message.isascii() else 3) for message in (sent, received))
        if size > self._room:
            self._left_out.add(number)
        elif number not in self._left_out:
            self._room -= size
            self._transcript.append((number, sent.decode("latin-1"), received.decode("latin-1")))

    def stop(self, kind: str, cause: str, detail: str) -> None:
        """Report why the script was stopped, and print the checks made so far as its result."""
        self.close(Stop(kind, cause, detail, self._trace))
        result = dumps_any_result({"observations": self._observations(), "passed": False})
        print(result, file=sys.__stdout__, flush=True)

    def close(self, stop: Stop | None = None) -> None:
        if self.is_closed and not stop:
            return
        self.is_closed = True
        made = self._observations()
        failing = [
            n for n, item in enumerate(made) if type(item) is not dict or item.get("passed") is not True
        ]
        told = [*failing[:_CHECKS_TOLD], len(made)]
        page = LogbookPage(
            stop,
            self.needed_class,
            self.uncrossed,
            calls=[(n, [call.logged() for call in self._by_check[n]]) for n in told if n in self._by_check],
            transcript=[entry for entry in self._transcript if entry[0] not in self._left_out],
            calls_left_out=len(self._left_out),
            changed=sorted({place.partition(".")[0] for place in self.moved | self.written}),
            written_by_the_repair=sorted(self.written),
        )
        unsent = memoryview(MARKER + _dumps(page).encode() + b"\n")
        while unsent:
            unsent = unsent[os.write(2, unsent) :]

    def close_and_exit(self, status: int) -> None:
        self.close()
        _exit(status)

    def _file(self, call: _CallSoFar) -> None:
        """File a call under the next check that the script makes."""
        calls = self._by_check.setdefault(len(self._observations()), [])
        if call not in calls:
            calls[:] = [*calls, call][-_CALLS_KEPT:]

    def _observations(self) -> list[Any]:
        made = self._script.get("observations")
        return made if type(made) is list else []


def dumps_any_result(value: Any, *arguments: Any, **options: Any) -> str:
    """Replaces `json.dumps`, so that a result with a value that JSON lacks still reports every check."""
    if type(value) is not dict or "observations" not in value:
        return _dumps(value, *arguments, **options)
    options["ensure_ascii"] = True  # stdout cannot take a lone surrogate
    try:
        return _dumps(value, *arguments, **options)
    except (TypeError, ValueError, RecursionError):
        return _dumps(as_json(value))
