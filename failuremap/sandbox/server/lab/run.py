"""One piece of an audit's work, as a run. It prints its findings, as JSON, and nothing else."""

from __future__ import annotations

import json
import marshal
import os
import warnings
from os import _exit

from ..script import Child
from .bench import Bench, UnauditableError
from .choosing import choose
from .killing import kill
from .meter import Meter
from .proving import prove
from .searching import search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

_PURPOSES = {"kill": kill, "prove": prove, "search": search, "choose": choose}


class LabRun(Child):
    meter = Meter

    def run(self) -> None:
        orders = marshal.loads(self._enter())[0]
        warnings.simplefilter("ignore")
        with self._stdout_for_the_report() as report:
            try:
                findings = _PURPOSES[orders["purpose"]](Bench(orders, self._new_main, self.meter))
            except UnauditableError as error:
                findings = {"obstacle": str(error)}
            except BaseException as error:
                findings = {"obstacle": f"the audit could not go on: {type(error).__name__}: {error}"[:300]}
            report.write(json.dumps(findings).encode())
        _exit(0)

    def _stdout_for_the_report(self) -> BinaryIO:
        """From now on, whatever else is written to stdout is dropped."""
        report = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return open(report, "wb")
