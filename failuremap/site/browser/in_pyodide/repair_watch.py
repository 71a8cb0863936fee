"""Noting what a repair does between one check and the next: its calls, its prints and its exceptions."""

from __future__ import annotations

import io
import reprlib
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import getargvalues
from types import CodeType, FrameType
from typing import Any

from failuremap.record.json_values import shortened
from failuremap.site.browser.in_pyodide.run_notes import WHILE_LOADING, CheckNotes, Place, Raised, Watched

_MOST_CALLS, _LONGEST_CALL, _ROOM_FOR_CALLS = 8, 2_000, 500_000
_MOST_PRINTED, _MOST_PLACES, _MOST_CHECKS = 20_000, 40, 2_000
_TOOL = 4  # one of the ids that `sys.monitoring` leaves free
_BRIEFLY = reprlib.Repr()
vars(_BRIEFLY).update({name: 200 for name in vars(_BRIEFLY) if name.startswith("max")}, maxlevel=5)
_print = print


@dataclass(slots=True)
class _SinceTheLastCheck:
    calls: list[str] = field(default_factory=list)
    count_of_calls: int = 0
    printed: list[str] = field(default_factory=list)
    raised: Raised | None = None


class RepairWatch:
    """Call `begin` with the script's globals for each variant."""

    def __init__(self, watched: Watched) -> None:
        self._watched = watched
        self.begin({})

    def begin(self, names: Mapping[str, Any]) -> None:
        self._names, self._room, self._room_for_calls = names, _MOST_PRINTED, _ROOM_FOR_CALLS
        self._notes = defaultdict[int, _SinceTheLastCheck](_SinceTheLastCheck)
        self._is_loading = False

    def notes(self) -> tuple[CheckNotes, ...]:
        return tuple(
            CheckNotes(position, tuple(item.calls), item.count_of_calls, "".join(item.printed), item.raised)
            for position, item in self._notes.items()
            if position < _MOST_CHECKS
        )

    def loading(self, load: Callable[[], None]) -> Callable[[], None]:
        def watched() -> None:
            self._is_loading = True
            load()
            self._is_loading = False

        return watched

    def calling(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*arguments: Any, **keywords: Any) -> Any:
            self._note_a_call(name, arguments, keywords)
            return function(*arguments, **keywords)

        return watched

    def monitor(self, *, calls: bool) -> None:
        """Note the exceptions that leave the repair. With `calls`, also note those that no hook sees."""
        monitoring = vars(sys)["monitoring"]

        def on_start(code: CodeType, _: int) -> Any:
            if not self._is_a_target(code):
                return monitoring.DISABLE
            if not self._is_loading and self._is_outermost(frame := sys._getframe(1)):
                self._note_a_call(*_call_in(frame))
            return None

        def on_unwind(code: CodeType, _: int, error: BaseException) -> None:
            is_a_fault = not isinstance(error, StopIteration | StopAsyncIteration | GeneratorExit)
            if is_a_fault and self._is_the_readers(code) and self._is_outermost(sys._getframe(1)):
                self._now().raised = raised(error)

        monitoring.use_tool_id(_TOOL, "fmap")
        monitoring.register_callback(_TOOL, monitoring.events.PY_START, on_start)
        monitoring.register_callback(_TOOL, monitoring.events.PY_UNWIND, on_unwind)
        monitoring.set_events(_TOOL, monitoring.events.PY_UNWIND | (calls and monitoring.events.PY_START))

    def takes(self, text: str) -> bool:
        """Note the text if it is the repair that prints it, and not the script."""
        if not self._runs_the_readers_code(sys._getframe(1)):
            return False
        if self._room > 0:
            self._now().printed.append(shortened(text, self._room))
            self._room -= len(text)
        return True

    def print_as_well(self, *values: Any, **options: Any) -> None:
        """For `print` in a project, whose harness drops what its tests print."""
        _print(*values, **options)
        if isinstance(stream := options.get("file") or sys.stdout, io.StringIO) and stream in (
            sys.stdout,
            sys.stderr,
        ):
            options["file"] = copy = io.StringIO()
            _print(*values, **options)
            self.takes(copy.getvalue())

    def _now(self) -> _SinceTheLastCheck:
        made = self._names.get("observations")
        return self._notes[WHILE_LOADING if self._is_loading else len(made) if type(made) is list else 0]

    def _note_a_call(self, name: str, arguments: Iterable[Any], keywords: Mapping[str, Any]) -> None:
        now = self._now()
        now.count_of_calls += 1
        if len(now.calls) < _MOST_CALLS and self._room_for_calls > 0:
            named = (f"{key}={_BRIEFLY.repr(value)}" for key, value in keywords.items())
            listed = ", ".join([*map(_BRIEFLY.repr, arguments), *named])
            now.calls.append(f"{name}({shortened(listed, _LONGEST_CALL)})")
            self._room_for_calls -= len(now.calls[-1])

    def _is_the_readers(self, code: CodeType) -> bool:
        return code.co_filename.endswith(self._watched.files)

    def _is_a_target(self, code: CodeType) -> bool:
        name = code.co_qualname
        return (
            self._is_the_readers(code) and name.partition(".")[0] in self._watched.targets and "<" not in name
        )

    def _is_outermost(self, frame: FrameType) -> bool:
        """Whether the repair did not call it. A project's other functions may stand in the same file."""
        while frame := frame.f_back:  # type: ignore[assignment]
            if self._is_a_target(frame.f_code):
                return False
        return True

    def _runs_the_readers_code(self, frame: FrameType) -> bool:
        return any(self._is_the_readers(item.f_code) for item, _ in traceback.walk_stack(frame))


def _call_in(frame: FrameType) -> tuple[str, list[Any], dict[str, Any]]:
    """The name, arguments and keywords of a function that has just begun. A method's object is left out."""
    code, (names, rest, named, values) = frame.f_code, getargvalues(frame)
    arguments = [*(values[name] for name in names[: code.co_argcount]), *values.get(rest or "", ())]
    keywords = {name: values[name] for name in names[code.co_argcount :]} | values.get(named or "", {})
    is_a_method = names[:1] in (["self"], ["cls"])
    return code.co_qualname.removesuffix(".__init__"), arguments[is_a_method:], keywords


def raised(error: BaseException) -> Raised:
    summary = "".join(traceback.format_exception_only(error)).strip()
    return Raised(places_in(traceback.walk_tb(error.__traceback__)), shortened(summary, _LONGEST_CALL))


def places_in(frames: Iterable[tuple[FrameType, int | None]]) -> tuple[Place, ...]:
    """Of a deep stack, only both ends."""
    places = [Place(frame.f_code.co_filename, line or 0, frame.f_code.co_qualname) for frame, line in frames]
    del places[_MOST_PLACES // 2 : -_MOST_PLACES // 2]
    return tuple(places)
