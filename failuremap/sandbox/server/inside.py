"""Grading inside: the script calls the repair directly, as plain Python would. The repair can forge this."""

from __future__ import annotations

import marshal
import os
import sys
from time import monotonic

from .guest import Guest
from .hidden import checks_of
from .script import Child, program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any


class InsideRun(Child):
    """Runs the script once for each variant, with new globals each time and a marker on stdout in between.

    It stops after a variant that does not exit 0, or when the next would get much less than a whole timeout.
    """

    def _prepared(self, payload: bytes) -> list[CodeType]:
        orders, bytecode, repair = marshal.loads(payload)
        deadline = monotonic() + orders["patience"]
        script, code = self._code(bytecode), program(repair[0], repair[1], "repair.py")

        def main_for(n: int | None) -> dict[str, Any]:
            names = self._new_main()
            guest = Guest(names, code, orders["given"], orders["withheld"])
            load = guest.move_in if orders["is_together"] else guest.load
            names.update(zip(orders["hooks"], (n, guest.solve, load, checks_of)))
            return names

        *earlier, last = orders["variants"]
        for n in earlier:
            try:
                exec(script, main_for(n))
            except SystemExit as end:
                if end.code not in (None, 0):
                    raise
            if monotonic() > deadline or not _flushed():
                raise SystemExit
            os.write(1, orders["marker"])
        main_for(last)
        return [script]


def _flushed() -> bool:
    if sys.stdout is not sys.__stdout__ or sys.stdout is None or sys.stdout.closed:
        return False
    sys.stdout.flush()
    return True
