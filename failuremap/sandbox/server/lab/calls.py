"""Where calls come from: the checks, the oracle, and variations of both."""

from __future__ import annotations

from itertools import islice
from random import Random

from .bench import Budget, UnauditableError
from .likeness import Likeness
from .literals import UnwritableError, Writer
from .mutants import constants_in
from .probes import Probe, Prober, described
from .variation import Varier

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from types import CodeType
    from typing import Any

    from .bench import Bench

_STEPS_OF_CHECKS, _STEPS_OF_INPUTS, _STEPS_TO_MAKE_INPUTS = 300_000, 3_000_000, 100_000_000
_MOST_GIVEN = 1_000  # from the checks, and from the oracle
_LONGEST_GIVEN, _LONGEST_PARENT = 100_000, 3_000  # characters
_LONG, _ROOM_TO_STRETCH = 100, 500
_TRIES_FOR_EACH = 4
_IMPOSSIBLE = (TypeError, ValueError, ArithmeticError, LookupError, RecursionError, UnwritableError)


class ProbeSupply:
    """The calls to try on mutants. Creating this runs the script on the reference, to collect its calls."""

    def __init__(self, bench: Bench, reference: CodeType) -> None:
        self.random = Random(bench.orders["seed"])
        self._bench = bench
        self._asked: dict[str, tuple[str, ...]] = {}  # the text of each call's arguments, and its keywords
        bench.pace_by(reference, self._note)
        self.prober = Prober(bench, reference)
        shortest_first = dict(sorted(self._asked.items(), key=lambda item: len(item[0])))
        self.of_checks = list(self._probes(shortest_first, _STEPS_OF_CHECKS))
        self.inputs = dict.fromkeys(self._inputs(), ())
        self.of_oracle = list(self._probes(self.inputs, _STEPS_OF_INPUTS))
        self.likeness = Likeness(probe.values for probe in self.of_checks)
        if not self.of_checks and not self.of_oracle:
            raise UnauditableError(self._why_there_are_none())

    def varied(self, wanted: int, steps: int) -> Iterator[Probe]:
        """Yield new calls, made by varying known ones.

        The call to vary is mostly drawn by its kind of outcome, so that rare outcomes get their share.
        """
        given, random = [*self.of_checks, *self.of_oracle], self.random
        parents = [probe for probe in given if len(probe.text) <= _LONGEST_PARENT] or given[:1]
        longest = 2 * max(len(probe.text) for probe in parents) + 40
        varier = Varier(
            random, [probe.values for probe in parents], constants_in(self._bench.orders["program"])
        )
        families, seen = Families(parents), {probe.text for probe in given}
        for _ in range(_TRIES_FOR_EACH * wanted):
            parent = random.choice(parents) if random.random() < 0.3 else families.draw(random)
            try:
                values = varier.varied(parent.values, random.choice(parents).values)
                text = self.prober.writer.arguments(values, parent.keywords)
            except _IMPOSSIBLE:  # such as a list in a set, or a date past the last
                continue
            if text in seen or len(text) > longest + _ROOM_TO_STRETCH:
                continue
            seen.add(text)
            probe = self.prober.probe(values, parent.keywords, is_given=False, text=text)
            steps -= self._bench.meter.spent + len(text)
            if probe:
                if len(text) <= longest:  # or each generation would be longer than the last
                    families.add(probe)
                wanted -= 1
                yield probe
            if steps <= 0 or not wanted:
                return

    def _note(self, script: dict[str, Any], arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        if len(self._asked) < _MOST_GIVEN:
            withheld = self._bench.orders["withheld"]
            writer = Writer({name: value for name, value in script.items() if name not in withheld})
            try:
                self._asked[writer.arguments([*arguments, *named.values()], tuple(named))] = tuple(named)
            except UnwritableError:
                return

    def _inputs(self) -> list[str]:
        def drawn() -> list[str]:  # written down at once, since a generator may change what it has yielded
            calls = islice(self.prober.inputs(self.random), _MOST_GIVEN) if self.prober.inputs else ()
            return [self.prober.writer.arguments(_as_arguments(values), ()) for values in calls]

        has_raised, texts = self._bench.run(drawn, Budget(_STEPS_TO_MAKE_INPUTS, self._bench.ample.seconds))
        if has_raised:
            raise UnauditableError(f"the oracle's inputs() fails: {described(texts)}")
        return self.random.sample(texts, len(texts))  # the steps may run out before the last

    def _probes(self, calls: Mapping[str, tuple[str, ...]], steps: int) -> Iterator[Probe]:
        for text, keywords in calls.items():
            values = self.prober.evaluated(text) if len(text) <= _LONGEST_GIVEN and steps > 0 else None
            probe = None if values is None else self.prober.probe(values, keywords, is_given=True)
            if probe:
                steps -= probe.steps
                yield probe

    def _why_there_are_none(self) -> str:
        if not self._asked and not self.prober.inputs:
            return "its checks' arguments cannot be written as Python; an oracle's inputs() could give some"
        if self.prober.has_valid:
            return "on every call of the checks and of inputs(), valid() refuses or the reference is too slow"
        return "the reference is too slow on every call of the checks"


class Families:
    """Probes, grouped by the reference's kind of result, and by what is odd in their arguments."""

    def __init__(self, probes: list[Probe]) -> None:
        self.groups: list[list[Probe]] = []
        self._by_outcome: dict[Any, list[Probe]] = {}
        for probe in probes:
            self.add(probe)

    def add(self, probe: Probe) -> None:
        text = probe.text
        oddities = ("\\" in text, not text.isascii(), len(text) > _LONG)
        group = self._by_outcome.setdefault((_sketch(probe.expected), probe.steps.bit_length(), oddities), [])
        if not group:
            self.groups.append(group)
        group.append(probe)

    def draw(self, random: Random) -> Probe:
        return random.choice(random.choice(self.groups))


def _sketch(value: Any) -> Any:
    """Enough of a result to tell its kind: small values themselves, and the size of large ones."""
    if type(value) in (int, float) and abs(value) < 1e300:
        return value if value in (-1, 0, 1, 2) else (value > 0, int(abs(value)).bit_length())
    if type(value) in (list, tuple, str, dict, set):
        return type(value), len(value).bit_length(), value if type(value) is str and len(value) < 4 else None
    return value if type(value) is bool else type(value)


def _as_arguments(values: Any) -> tuple[Any, ...]:
    if not isinstance(values, (tuple, list)):
        raise TypeError(f"it must yield tuples of arguments, not {type(values).__name__}")
    return tuple(values)
