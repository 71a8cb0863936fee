"""One run, inside an instance: the same code as in the kernel's sandbox, with another way in and out."""

from __future__ import annotations

import gc
import io
import os
import sys
from atexit import _run_exitfuncs
from os import write

from .. import wire
from . import engine_patches, worker_link, worker_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO


def prepare(entry: str, source: bytes, parcel: bytes, is_linked: bool) -> Callable[[], None]:
    """Set the instance up for a job, and return the function that runs it."""
    gc.freeze()  # so that no collection touches the engine's pages
    engine_patches.apply()
    from ..child import child_for
    from ..exiting import FLUSH_FAILED, flush

    link = worker_link.open_link() if is_linked else -1
    with open(wire.SCRIPT_NAME, "wb") as file:  # buffered, since one write takes only a part of a long script
        file.write(source)
    engines_main = sys.modules["__main__"]

    def enter(child: Any) -> bytes:
        child._kept = link
        sys.path.insert(0, worker_notes.SCRATCH_FOLDER)
        worker_link.note(worker_notes.BEGUN)
        return parcel

    ours = {"_enter": enter, "alarm": _alarm, "_private_stdout": _private_stdout}
    child = type("Instance", (child_for(entry),), ours)(worker_notes.SCRATCH_FOLDER, [], -1, -1, False)

    def run() -> None:
        try:
            child.run()
        except SystemExit as end:
            status: Any = end.code
        # As the interpreter does when it exits, which in the engine it never does.
        _run_exitfuncs()
        flushed = flush()
        sys.modules.pop("__main__", None)
        gc.collect()
        flush()
        engine_patches.leave(status if flushed else FLUSH_FAILED)
        sys.modules["__main__"] = engines_main

    return run


def _alarm(_: object, seconds: float) -> None:
    worker_link.note(worker_notes.ALARM, b"%d" % seconds)


def _private_stdout(_: object) -> BinaryIO:
    """An instance cannot duplicate a descriptor, so the other ways to stdout are closed instead."""
    vars(sys)["__stdout__"] = io.TextIOWrapper(io.BytesIO())
    vars(os)["write"] = lambda descriptor, data: len(data) if descriptor == 1 else write(descriptor, data)
    return open(1, "wb", closefd=False)
