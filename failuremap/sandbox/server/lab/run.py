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
from .proving import prove
from .searching import search

_PURPOSES = {"kill": kill, "prove": prove, "search": search, "choose": choose}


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
                findings = {"obstacle": f"the audit could not go on: {type(error).__name__}: {error}"[:300]}
            report.write(json.dumps(findings).encode())
        _exit(0)
