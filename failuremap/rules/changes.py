"""Which checks a later stage mended or broke."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence

from failuremap.model.case import Change
from failuremap.model.record import Observation

_BY_OUTCOMES = {
    (False, True): Change.MENDED,
    (True, False): Change.BROKE,
    (False, False): Change.STILL_FAILS,
    (True, True): Change.STILL_PASSES,
}


def changes(before: Sequence[Observation], after: Sequence[Observation]) -> tuple[Change, ...]:
    """A change for each check in `after`. Checks pair up by label, and repeated labels by their order."""
    earlier: defaultdict[str, deque[bool]] = defaultdict(deque)
    for observation in before:
        earlier[observation.check].append(observation.passed)
    return tuple(
        _BY_OUTCOMES[earlier[check].popleft(), passed] if earlier[check] else Change.NEW
        for check, _, _, passed in after
    )
