"""Running one job in a worker of its own: a script alone, or with a repair for some of its variants."""

from __future__ import annotations

import _imp
import atexit
import builtins
import io
import json
import marshal
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn, Protocol

from failuremap.guest.grading_messages import LOAD_HOOK, MARKER, N_HOOK, TARGET_HOOK, InsideRequest
from failuremap.guest.repair_globals import RepairInScript
from failuremap.sandbox.server import exiting
from failuremap.site.browser.in_pyodide import clean_python
from failuremap.site.browser.in_pyodide.repair_watch import RepairWatch, places_in, raised
from failuremap.site.browser.in_pyodide.run_notes import NOTES, REPAIR, SCRIPT, Raised, VariantNotes, Watched

_TIME_IS_UP = 10  # SIGUSR1


class Host(Protocol):
    """The worker's JavaScript."""

    def write(self, stream: int, text: str) -> None: ...
    def set_timer(self, number: int, seconds: float, interval: float) -> None: ...
    def end(self, ending: str, exit_code: int | None) -> NoReturn: ...


def run(text: str, host: Host) -> NoReturn:
    """`text` is a job, as `judge.py` writes it."""
    job = json.loads(text)
    clean_python.awaken(host.set_timer)
    with open(SCRIPT, "wb") as file:
        file.write(source := job["source"].encode("utf-8", "surrogatepass"))
    if job["inside"]:
        _RepairRun(job, host).run(source)
    _open_streams(lambda _: False)
    vars(os)["_exit"] = lambda status: host.end("exited", status & 0xFF)
    signal.signal(_TIME_IS_UP, lambda *_: host.end("timeout", None))
    host.set_timer(_TIME_IS_UP, job["seconds"], 0)
    status = exiting.report(_failure_of(lambda: exec(_compiled(source, SCRIPT), _new_main())))
    atexit._run_exitfuncs()
    host.end("exited", status if exiting.flush() else exiting.FLUSH_FAILED)


class _RepairRun:
    """Like a grade's run inside, but it goes on after a variant fails, and notes what the repair does."""

    def __init__(self, job: dict[str, Any], host: Host) -> None:
        self._host, self._seconds, self._repair = host, job["seconds"], job["repair"]
        self._request = InsideRequest(*job["inside"])
        self._watched = Watched(*map(tuple, job["watched"]))
        self._watch = RepairWatch(self._watched)
        self._names: dict[str, Any] = {}

    def run(self, source: bytes) -> NoReturn:
        last_start = time.monotonic() + self._seconds / 2  # the page's clock allows for this
        script, repair = _compiled(source, SCRIPT), _compiled(self._repair, REPAIR)
        if is_a_project := self._watched.files != (REPAIR,):
            vars(builtins)["print"] = self._watch.print_as_well
            _compile_each_file_once()
        self._has_a_hook = not (is_a_project or self._request.taken or self._request.shares_globals)
        self._watch.monitor(calls=not self._has_a_hook)
        vars(os)["_exit"] = self._exit
        signal.signal(_TIME_IS_UP, self._time_is_up)
        for n in self._request.variants:
            _open_streams(self._watch.takes)
            self._set_up(n, repair)
            self._host.set_timer(_TIME_IS_UP, self._seconds, 0)
            failure = _failure_of(lambda: exec(script, self._names))
            self._host.set_timer(_TIME_IS_UP, 0, 0)
            is_a_fault = failure is not None and not isinstance(failure, SystemExit)
            status = 1 if is_a_fault else exiting.report(failure)
            self._note(status, raised(failure) if failure and is_a_fault else None)
            if time.monotonic() > last_start:
                break
        self._host.end("exited", status)

    def _set_up(self, n: int | None, code: CodeType) -> None:
        request, watch = self._request, self._watch
        names = self._names = _new_main()
        repair = RepairInScript(names, code, request.target, request.given, request.withheld, request.taken)
        names[N_HOOK] = n
        names[TARGET_HOOK] = watch.calling(request.target, repair.call) if self._has_a_hook else repair.call
        names[LOAD_HOOK] = watch.loading(
            repair.move_in if request.shares_globals or request.taken else repair.load
        )
        watch.begin(names)
        self._began = time.monotonic()

    def _exit(self, status: int) -> NoReturn:
        self._note(status & 0xFF, None)
        self._host.end("exited", status & 0xFF)

    def _time_is_up(self, _: int, frame: FrameType | None) -> NoReturn:
        self._note(None, Raised(places_in(reversed(list(traceback.walk_stack(frame)))), ""))
        self._host.end("timeout", None)

    def _note(self, exit_code: int | None, ended_by: Raised | None) -> None:
        exiting.flush()
        os.write(1, MARKER)
        try:
            made = json.dumps(
                {"observations": self._names.get("observations"), "passed": False}, default=repr
            )
        except Exception:
            made = ""
        self._host.write(
            NOTES,
            json.dumps(
                VariantNotes(exit_code, time.monotonic() - self._began, self._watch.notes(), ended_by, made)
            )
            + "\n",
        )


class _Stream(io.TextIOWrapper):
    """Text goes to the descriptor, unless `is_taken` has taken it."""

    is_taken: Callable[[str], bool]

    def write(self, text: str, /) -> int:
        return len(text) if isinstance(text, str) and self.is_taken(text) else super().write(text)


def _open_streams(is_taken: Callable[[str], bool]) -> None:
    for number, name, errors in ((1, "stdout", "surrogateescape"), (2, "stderr", "backslashreplace")):
        raw = io.FileIO(number, "w", closefd=False)
        stream = _Stream(io.BufferedWriter(raw), "utf-8", errors, line_buffering=number == 2)
        stream.is_taken = is_taken
        vars(sys).update({name: stream, f"__{name}__": stream})


def _compile_each_file_once() -> None:
    """Each variant of a project writes its files to a new folder, and compiling them is most of its time."""
    compiled: dict[bytes, bytes] = {}

    def source_to_code(_: object, data: bytes, path: str, **__: object) -> CodeType:
        if data not in compiled:
            compiled[data] = marshal.dumps(_compiled(data, path))
        code: CodeType = marshal.loads(compiled[data])
        vars(_imp)["_fix_co_filename"](code, path)
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign, assignment]


def _new_main() -> dict[str, Any]:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=SCRIPT, __builtins__=builtins)
    return vars(main)


def _compiled(source: str | bytes, name: str) -> CodeType:
    return compile(source, name, "exec", dont_inherit=True)


def _failure_of(act: Callable[[], object]) -> BaseException | None:
    try:
        act()
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        return error.with_traceback(frames)
    return None
