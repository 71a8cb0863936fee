"""Which records are linked: by group, by family, or by having the same script."""

from __future__ import annotations

from collections.abc import Sequence

from failuremap.record.digests import sha256_of
from failuremap.record.record import Record
from failuremap.syntax.near_duplicates import shape

# They sort so that a set of linked records is named for a group if it has one. A new family in a known group
# then moves nothing.
_GROUP, _FAMILY, _SOURCE, _SHAPE = "1 group", "2 family", "3 source", "4 shape"
Tie = tuple[str, str]


def kin(record: Record) -> list[Tie]:
    names = [
        (_GROUP, record.get("evaluation_group")),
        (_FAMILY, record.get("family") or record.get("provenance", "family")),
    ]
    return [(kind, name) for kind, name in names if name]


def ties(record: Record) -> list[Tie]:
    sources = (stage.source.encode("utf-8", "surrogatepass") for stage in record.stages)
    return [*kin(record), *((_SOURCE, sha256_of(source)[:24]) for source in sources)]


def tie_of_shape(source: str) -> Tie:
    return _SHAPE, shape(source)


class Kinship:
    """Sets of records that are linked, however indirectly. Each is named for the tie that sorts first."""

    def __init__(self) -> None:
        self._parents: dict[Tie, Tie] = {}

    def join(self, ties: Sequence[Tie]) -> None:
        roots = set(map(self.name_of, ties))
        least = min(roots)
        self._parents |= dict.fromkeys(roots - {least}, least)

    def name_of(self, tie: Tie) -> Tie:
        trail = []
        while tie in self._parents:
            trail.append(tie)
            tie = self._parents[tie]
        self._parents |= dict.fromkeys(trail, tie)
        return tie
