"""The run that answers one of `requests.py`. It prints its report, as JSON, and nothing else."""

from __future__ import annotations

import json
import warnings
from functools import partial
from os import _exit

from ..sandbox.server.child import Child, Parcel
from . import requests
from .hidden_tests.choosing_tests import choose
from .holes.killing import kill
from .holes.proving import prove
from .holes.reference_search import search
from .messages import checked
from .mutation.bench import Bench
from .mutation.step_meter import Meter, MeterWithoutTimers
from .new_checks.check_forms import write_forms
from .new_checks.check_trials import find_attempts, try_checks
from .requests import Envelope, ObstacleError, Report
from .sequences.sequence_requests import choose_sequences, prove_by_sequences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ANSWERED_BY: dict[Any, Callable[[Bench, Any], Any]] = {
    requests.Search: search,
    requests.Kill: kill,
    requests.Prove: prove,
    requests.Choose: choose,
    requests.WriteForms: write_forms,
    requests.TryChecks: try_checks,
    requests.FindAttempts: find_attempts,
}
_FOR_SEVERAL_TARGETS = {**_ANSWERED_BY, requests.Prove: prove_by_sequences, requests.Choose: choose_sequences}


class AnsweringRun(Child):
    def run(self) -> None:
        envelope = checked(Envelope, Parcel(self._enter()).payload)
        warnings.simplefilter("ignore")
        with self._private_stdout() as stdout:
            stdout.write(json.dumps(self._report_on(envelope)).encode())
        _exit(0)

    def _report_on(self, envelope: Envelope) -> Report:
        kind = getattr(requests, envelope.kind)
        request = checked(kind, envelope.request)
        meter = partial(MeterWithoutTimers, self.alarm) if self.alarm else Meter
        answer = (_FOR_SEVERAL_TARGETS if envelope.record.taken else _ANSWERED_BY)[kind]
        try:
            return Report(answer(Bench(envelope, self._new_main, meter), request))
        except ObstacleError as error:
            return Report(obstacle=str(error))
        except BaseException as error:  # the record's code may raise anything, or exit
            return Report(crash=f"{type(error).__name__}: {error}"[:300])
