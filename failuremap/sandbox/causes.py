"""Why a run was ended, in the words that both sandboxes use, and what else they share about limits."""

from __future__ import annotations

import re

from failuremap.sandbox.jobs import Ending, Execution, GuestProgram
from failuremap.sandbox.options import (
    MAX_LARGE_STREAM_BYTES,
    MAX_SCRATCH_BYTES,
    MAX_SCRATCH_ENTRIES,
    MAX_STREAM_BYTES,
)
from failuremap.sandbox.server.wire import EXHAUSTED
from failuremap.sizes import size_text

TOO_MANY_BYTES = f"wrote more than {size_text(MAX_SCRATCH_BYTES)} to its scratch folder"
TOO_MANY_ENTRIES = f"made more than {MAX_SCRATCH_ENTRIES:,} entries in its scratch folder"
TOO_BUSY = "this machine was too busy to tell whether the script ends in time"
_ANYTHING = re.compile(re.escape(EXHAUSTED[0]))
_OTHER_THAN_MEMORY = re.compile(_ANYTHING.pattern + b"(?!memory\0)")


def fault(cause: str) -> Execution:
    return Execution(Ending.HARNESS_FAULT, cause=cause)


def too_slow(timeout: float) -> str:
    return f"still running after {timeout:g} s (--timeout)"


def too_much_memory(memory: int) -> str:
    return f"needs more than {size_text(memory)} (--memory)"


def too_much_output(guest: GuestProgram | None, stream: str) -> str:
    return f"wrote more than {size_text(most_output(guest))} to {stream}"


def most_output(guest: GuestProgram | None) -> int:
    return MAX_LARGE_STREAM_BYTES if guest and guest.has_large_output else MAX_STREAM_BYTES


def what_ran_out(guest: GuestProgram | None, stderr: bytes) -> tuple[bytes, bytes]:
    """The resource that a run says it has run out of, if any, and its stderr without that.

    Code under a guest program could forge this to blame the machine. So at most its `memory` is believed.
    """
    if guest:
        stderr = (_OTHER_THAN_MEMORY if guest.may_claim_memory else _ANYTHING).sub(b"\0 ", stderr)
    before, _, rest = stderr.partition(EXHAUSTED[0])
    exhausted, _, after = rest.partition(EXHAUSTED[1])
    return exhausted, before + after
