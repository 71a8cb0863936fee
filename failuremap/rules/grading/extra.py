"""Hidden tests as a script, which grades a repair as a record's own script does."""

from __future__ import annotations

from dataclasses import replace

from failuremap.model.errors import InputError
from failuremap.model.extra import ExtraTests
from failuremap.model.record import Record
from failuremap.rules.grading.rig import CHECKS_OF, Rig
from failuremap.rules.grading.script import HOOKS
from failuremap.rules.revision import Fingerprint

_SCRIPT = """\
{helpers}
solve = {solve}
{load}()
observations = []
{checks_of}(globals(), {observe!a}, {leniency!a}, {tests!a}, {stops}, {patience})
print(__import__("json").dumps({{"observations": observations, "passed": True}}))
"""
_PATIENCE = 0.1  # timeouts, between two reports of how far a run has got


def content_of(record: Record) -> str:
    """A digest of all that the case digest covers. It does not depend on how the file is laid out."""
    return Fingerprint.of(record.text).sealed.hex()


def refuse_if_for_another(extra: ExtraTests, record: Record) -> None:
    if extra.content != content_of(record):
        raise InputError(
            f"{extra.place}: these tests were made for other content of {record.id} than is in "
            f"{record.origin}; run fmap harden again"
        )


def rig_for(extra: ExtraTests, rig: Rig, *, stops: bool) -> Rig:
    """A rig whose script runs these tests. If `stops`, the script ends at the first new one that fails."""
    script = _SCRIPT.format(
        helpers=rig.sharing.helpers,
        solve=HOOKS[1],
        load=HOOKS[2],
        checks_of=CHECKS_OF,
        observe=extra.observe,
        leniency=tuple(extra.leniency),
        tests=list(map(tuple, extra.tests)),
        stops=stops,
        patience=_PATIENCE * rig.options.timeout,
    )
    return replace(rig, sharing=replace(rig.sharing, script=script, withheld=()), gives_more=False)
