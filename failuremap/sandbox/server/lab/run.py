"""One piece of the lab's work, as a run. It prints its findings, as JSON, and nothing else."""

from __future__ import annotations

import json
import marshal
import os
import warnings
from os import _exit

from ..script import Child
from .bench import Bench, UnauditableError
from .choosing import choose
from .forms import write
from .killing import kill
from .proving import prove
from .searching import search
from .trials import find_attempts, try_checks

_PURPOSES = {
    purpose.__name__: purpose for purpose in (kill, prove, search, choose, write, try_checks, find_attempts)
}


class LabRun(Child):
    def run(self) -> None:
        orders = marshal.loads(self._enter())[0]
        warnings.simplefilter("ignore")
        with open(os.dup(1), "wb") as report:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            try:
                findings = _PURPOSES[orders["purpose"]](Bench(orders, self._new_main))
            except UnauditableError as error:
                findings = {"obstacle": str(error)}
            except BaseException as error:
                cause = f"{orders['work']} could not go on: {type(error).__name__}: {error}"
                findings = {"obstacle": cause[:300]}
            report.write(json.dumps(findings).encode())
        _exit(0)
