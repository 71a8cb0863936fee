"""The payload that is sent to a grading run beside its source: its orders, and any second program."""

from __future__ import annotations

import marshal
import sys
import warnings
from functools import lru_cache

from failuremap.model.execution import Job, Side
from failuremap.sandbox.interpreter import Interpreter
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.bytecode import compiled

_FILE = "<fmap-pair>"
_LARGEST_REPAIR = 1 << 15  # compiling can take 400 times the size, so a larger one does it in its sandbox
warnings.filterwarnings("ignore", module=_FILE)


@lru_cache(maxsize=64)
def _bytecode(source: bytes) -> bytes:
    """Marshalled code, or empty bytes. It is cached, since each script and repair runs many times."""
    code = compiled(source, _FILE)
    return marshal.dumps(code) if code else b""


def payload_of(job: Job, interpreter: Interpreter) -> bytes:
    """The job's payload. It has bytecode only if the sandbox runs the same build of Python as `fmap`."""
    is_same_build = interpreter.build == sys.version
    own, companion = (
        _bytecode(source) if is_same_build and not (is_a_repair and len(source) > _LARGEST_REPAIR) else b""
        for source, is_a_repair in (
            (job.source, job.side is Side.REPAIR),
            (job.companion, job.side is Side.INSIDE),
        )
    )
    return marshal.dumps((job.orders, own, (job.companion, companion)), wire.MARSHAL_VERSION)
