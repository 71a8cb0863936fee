"""Parts of checks that only the inside run can see, such as the count that a helper keeps of its calls."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from failuremap.record.check_pairs import CheckKey, keyed
from failuremap.record.json_values import MISSING, same
from failuremap.record.record import Observation

Place = tuple[int | str, ...]
Part = tuple[str, Place]  # "actual" or "expected", and a place in that value
InsideOnly = Mapping[CheckKey, Set[Part]]


def inside_only_parts(
    plain: Sequence[Observation], apart: Sequence[Observation]
) -> dict[CheckKey, set[Part]]:
    """The parts of each check that differ between a plain run of a stage and its run apart.

    Checks that pass apart are skipped: the inside run can still fail them.
    """
    references, found = keyed(plain), {}
    for key, item in keyed(apart).items():
        if (reference := references.get(key)) and item.passed is not True:
            parts = {
                (side, path)
                for side in ("actual", "expected")
                for path in _differing(getattr(reference, side), getattr(item, side))
            }
            if parts:
                found[key] = parts
    return found


def is_independent_of_repair(key: CheckKey, part: Part, runs: Sequence[Sequence[Observation]]) -> bool:
    """Whether the part is the same in runs with different repairs, of which at least two reach it."""
    found = (_at(item, part) for observations in runs if (item := keyed(observations).get(key)))
    values = list(found)
    return len(values) > 1 and all(same(value, values[0]) for value in values)


def as_far_as_seen(observations: Sequence[Observation], inside_only: InsideOnly) -> tuple[Observation, ...]:
    """The observations, with a check counted as passed if it differs only in its inside-only parts."""
    if not inside_only:
        return tuple(observations)
    return tuple(
        item._replace(passed=True)
        if key in inside_only and _differs_only_in(item, inside_only[key])
        else item
        for key, item in keyed(observations).items()
    )


def _differs_only_in(item: Observation, parts: Set[Part]) -> bool:
    """False if JSON shows no difference, as for a tuple against a list: no inside-only part explains that."""
    paths = list(_differing(item.actual, item.expected))
    return bool(paths) and all(
        any(path[: len(inside_only)] == inside_only for _, inside_only in parts) for path in paths
    )


def _differing(left: Any, right: Any, path: Place = ()) -> Iterator[Place]:
    if type(left) is type(right) is list and len(left) == len(right):
        for position, items in enumerate(zip(left, right, strict=True)):
            yield from _differing(*items, (*path, position))
    elif type(left) is type(right) is dict and left.keys() == right.keys():
        for name in left:
            yield from _differing(left[name], right[name], (*path, name))
    elif not same(left, right):
        yield path


def _at(item: Observation, part: Part) -> Any:
    value = getattr(item, part[0])
    for step in part[1]:
        is_a_key = type(value) is dict and step in value
        is_a_position = type(value) in (list, str) and isinstance(step, int) and step < len(value)
        if not (is_a_key or is_a_position):
            return MISSING
        value = value[step]
    return value
