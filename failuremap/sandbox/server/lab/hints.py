"""What the given calls hint at. A hidden test asks for nothing else, however much `valid` allows."""

from __future__ import annotations

import copy

from .parts import places_in
from .probes import was_raised_on_purpose, where_raised

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from .probes import Probe

_SMALL = {"length": 4, "parts": 8, "number": 12}  # so small that any method is quick


class Hints:
    """Learnt from the calls of the checks, and from the oracle's inputs."""

    def __init__(self, given: Sequence[Probe]) -> None:
        self._letters = {letter for probe in given for letter in _beyond_ascii(probe)}
        raised = [probe.expected for probe in given if probe.raises]
        self._places = {(type(error).__name__, where_raised(error)) for error in raised}
        self._classes = {type(error).__name__ for error in raised}
        self._sizes: dict[tuple[int, str], float] = {}
        for probe in given:
            for measure, size in _sizes(probe):
                self._sizes[measure] = max(size, self._sizes.get(measure, 0))

    def cover(self, probe: Probe) -> bool:
        """Whether the call keeps to their letters, and raises only what they show to be part of the task."""
        if not self._letters.issuperset(_beyond_ascii(probe)):
            return False
        if not probe.raises:
            return True
        error, name = probe.expected, type(probe.expected).__name__
        is_deliberate = was_raised_on_purpose(error) and not isinstance(error, AssertionError)
        return (name, where_raised(error)) in self._places or (name in self._classes and is_deliberate)

    def scale_of(self, probe: Probe) -> float:
        """How large the call is beside the largest given one, in the respect in which it is largest."""
        shares = (size / max(_SMALL[at[1]], self._sizes.get(at, 0)) for at, size in _sizes(probe))
        return max(shares, default=0.0)


def _beyond_ascii(probe: Probe) -> Iterator[Any]:
    if probe.text.isascii() and "\\" not in probe.text:
        return
    for _, part in places_in(probe.values):
        for text in part if isinstance(part, dict) else [part]:
            if isinstance(text, str):
                yield from (letter for letter in text if not letter.isascii())
            elif isinstance(text, (bytes, bytearray)) and not text.isascii():
                yield bytes


def _sizes(probe: Probe) -> Iterator[tuple[tuple[int, str], float]]:
    for position, value in enumerate(probe.values):
        whole = list(copy.copy(value)) if hasattr(type(value), "__next__") else value
        parts = [part for _, part in places_in(whole)]
        lengths = (len(part) for part in parts if isinstance(part, (str, bytes, list, tuple, set, dict)))
        numbers = (min(abs(part), 1e300) for part in parts if type(part) in (int, float) and part == part)
        yield (position, "parts"), len(parts)
        yield (position, "length"), max(lengths, default=0)
        yield (position, "number"), max(numbers, default=0)
