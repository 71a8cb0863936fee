"""What each process of the tests notes for `fmap capture`: which test is running, and the calls it made."""

from __future__ import annotations

import json
import os
import sys
import threading
from os import environ

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any


_open = open  # a test may mock the built-in one
EXPECTED_TO_FAIL = "the test is expected to fail"
MOST_CALLS_OF_A_TEST = 1_000
_CALL_FOR_THE_TEST = (f"{__package__}.", "_pytest.", "unittest.")  # as in `assertRaises(KeyError, f, 1)`
_begun: list[str] = []  # pytest's tests that are under way; one of them may have cleared the environment


def write(folder: str, entry: dict[str, Any]) -> None:
    path = os.path.join(folder, f"{os.getpid()}.jsonl")
    try:
        with _open(path, "ab") as file:  # buffered, so that a write that the disk cuts short is an error
            file.write(json.dumps(entry).encode() + b"\n")
    except FileNotFoundError:  # this process has outlived the command
        return
    except OSError as error:
        error.filename = path
        raise


def follow_pytest(plugin: dict[str, Any], folder: str) -> None:
    """Add hooks to the globals of one of pytest's own plugins, which no setting keeps from being loaded.

    Only a test's report can say that it was expected to fail, since the test may say so after its calls.
    """

    def report_on(report: Any) -> None:
        if hasattr(report, "wasxfail"):
            write(folder, {"expected_to_fail": report.nodeid})

    plugin["pytest_runtest_logstart"] = lambda nodeid: _begun.append(nodeid)
    plugin["pytest_runtest_logreport"] = report_on
    plugin["pytest_runtest_logfinish"] = lambda: _begun.clear()


def running_test() -> tuple[str, bool]:
    """The id of the running test, and whether unittest expects it to fail."""
    frames = list(_outwards(sys._getframe()))
    if threading.current_thread() is not threading.main_thread():  # the test may have started this thread
        frames[:0] = _outwards(sys._current_frames().get(threading.main_thread().ident or 0))
    outermost, is_marked = "", False
    for frame in frames:
        name = frame.f_code.co_name
        if name.startswith("test") and not frame.f_code.co_filename.endswith("doctest.py"):
            outermost = name
        elif name == "run" and frame.f_globals.get("__name__") == "unittest.case":
            is_marked = is_marked or bool(frame.f_locals.get("expecting_failure"))
    of_pytest = environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0] or "".join(_begun[-1:])
    return of_pytest or outermost, is_marked


def call_site() -> tuple[str, int] | None:
    """The file and the line that are calling the function."""
    for frame in _outwards(sys._getframe()):
        if not str(frame.f_globals.get("__name__")).startswith(_CALL_FOR_THE_TEST):
            return frame.f_code.co_filename, frame.f_lineno
    return None


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame := frame and frame.f_back:
        yield frame
