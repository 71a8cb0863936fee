"""Grading inside: the script calls the repair directly, as plain Python would. The repair can forge this."""

from __future__ import annotations

import os
import sys
from time import monotonic

from ..sandbox.server.child import Child, Parcel
from .grading_messages import HIDDEN_TESTS_HOOK, LOAD_HOOK, MARKER, N_HOOK, TARGET_HOOK, InsideRequest
from .hidden_calls import checks_of
from .repair_globals import RepairInScript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any


class InsideRun(Child):
    """Runs the script once for each variant, with new globals each time and a marker on stdout in between.

    It stops after a variant that does not exit 0, or when the next would get much less than a whole timeout.
    """

    def _prepared(self, received: bytes) -> list[CodeType]:
        parcel = Parcel(received)
        request = InsideRequest(*parcel.payload)
        deadline = monotonic() + request.seconds_to_begin
        script, code = self._code(parcel.bytecode), parcel.companion("repair.py")

        def main_for(n: int | None) -> dict[str, Any]:
            names = self._new_main()
            repair = RepairInScript(
                names, code, request.target, request.given, request.withheld, request.taken
            )
            names[N_HOOK] = n
            names[TARGET_HOOK] = repair.call
            names[LOAD_HOOK] = repair.move_in if request.shares_globals or request.taken else repair.load
            names[HIDDEN_TESTS_HOOK] = checks_of
            return names

        *earlier, last = request.variants
        for n in earlier:
            try:
                exec(script, main_for(n))
            except SystemExit as end:
                if end.code not in (None, 0):
                    raise
            if monotonic() > deadline or not _flushed():
                raise SystemExit
            os.write(1, MARKER)
        main_for(last)
        return [script]


def _flushed() -> bool:
    if sys.stdout is not sys.__stdout__ or sys.stdout is None or sys.stdout.closed:
        return False
    sys.stdout.flush()
    return True
