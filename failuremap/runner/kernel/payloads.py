"""What a run that takes part in grading is told, besides its source."""

from __future__ import annotations

import marshal
import sys
import warnings
from functools import lru_cache

from failuremap.model.execution import Job
from failuremap.sandbox.interpreter import Interpreter
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.bytecode import compiled

_FILE = "<fmap-pair>"
warnings.filterwarnings("ignore", module=_FILE)


@lru_cache(maxsize=64)
def _bytecode(source: bytes) -> bytes:
    """One script faces many repairs, and one repair runs several times."""
    code = compiled(source, _FILE)
    return marshal.dumps(code) if code else b""


def payload_of(job: Job, interpreter: Interpreter) -> bytes:
    """Another build of Python must compile for itself."""
    own, companion = (
        map(_bytecode, (job.source, job.companion)) if interpreter.build == sys.version else (b"", b"")
    )
    return marshal.dumps((job.orders, own, (job.companion, companion)), wire.MARSHAL_VERSION)
