"""One piece of the lab's work, as a run. It prints its findings, as JSON, and nothing else."""

from __future__ import annotations

import json
import warnings
from functools import partial
from os import _exit

from ..sandbox.server.child import Child, Parcel
from .hidden_tests.choosing_tests import choose
from .holes.killing import kill
from .holes.proving import prove
from .holes.reference_search import search
from .mutation.bench import Bench, UnauditableError
from .mutation.step_meter import Meter, MeterWithoutTimers
from .new_checks.check_forms import write
from .new_checks.check_trials import find_attempts, try_checks

_PURPOSES = {
    purpose.__name__: purpose for purpose in (kill, prove, search, choose, write, try_checks, find_attempts)
}


class LabRun(Child):
    def run(self) -> None:
        orders = Parcel(self._enter()).payload
        meter = partial(MeterWithoutTimers, self.alarm) if self.alarm else Meter
        warnings.simplefilter("ignore")
        with self._private_stdout() as report:
            try:
                findings = _PURPOSES[orders["purpose"]](Bench(orders, self._new_main, meter))
            except UnauditableError as error:
                findings = {"obstacle": str(error)}
            except BaseException as error:
                cause = f"{orders['work']} could not go on: {type(error).__name__}: {error}"
                findings = {"obstacle": cause[:300]}
            report.write(json.dumps(findings).encode())
        _exit(0)
