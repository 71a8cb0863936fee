"""One piece of the lab's work, as a run. It prints its findings, as JSON, and nothing else."""

from __future__ import annotations

import json
import marshal
import os
import warnings
from os import _exit

from ..sandbox.server.child import Child
from .hidden_tests.choosing_tests import choose
from .holes.killing import kill
from .holes.proving import prove
from .holes.reference_search import search
from .mutation.bench import Bench, UnauditableError
from .mutation.step_meter import Meter
from .new_checks.check_forms import write
from .new_checks.check_trials import find_attempts, try_checks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

_PURPOSES = {
    purpose.__name__: purpose for purpose in (kill, prove, search, choose, write, try_checks, find_attempts)
}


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
                cause = f"{orders['work']} could not go on: {type(error).__name__}: {error}"
                findings = {"obstacle": cause[:300]}
            report.write(json.dumps(findings).encode())
        _exit(0)

    def _stdout_for_the_report(self) -> BinaryIO:
        """From now on, whatever else is written to stdout is dropped."""
        report = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return open(report, "wb")
