"""Where calls come from: the checks, the oracle, their edges, and variations of them all."""

from __future__ import annotations

import time
from contextlib import suppress
from itertools import islice
from random import Random

from ..literals import UnwritableError
from ..mutation.bench import PROGRAM_FILE, Budget, compiled
from ..mutation.mutants import constants_in
from ..mutation.step_meter import metered
from ..requests import ObstacleError
from ..sameness import alike
from .probes import Probe, Prober, described
from .variation import Varier, at_the_bounds, at_the_edges, with_defaults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any

    from ..mutation.bench import Bench

_USES_OF_A_KEYWORD = 2  # on average, for the strings in one place to be taken for a fixed vocabulary

_STEPS_OF_CHECKS, _STEPS_OF_INPUTS, _STEPS_TO_MAKE_INPUTS = 300_000, 3_000_000, 100_000_000
_MOST_GIVEN = 1_000  # from the checks, and from the oracle
_LONGEST_GIVEN, _LONGEST_PARENT = 100_000, 3_000  # characters
_LONG, _ROOM_TO_STRETCH = 100, 500
_TRIES_FOR_EACH = 4
_PARENTS_OF_EDGES, _MOST_EDGES, _STEPS_OF_EDGES = 4, 200, 300_000
_MOST_TIMEOUTS = 4  # of processor time: a backstop for a reference that is slow without taking steps
_IMPOSSIBLE = (TypeError, ValueError, ArithmeticError, LookupError, RecursionError, UnwritableError)


class ProbeSupply:
    """The calls to try on mutants. Creating this runs the script on the reference, to collect its calls."""

    def __init__(self, bench: Bench, source: str) -> None:
        self.source, self.reference = source, metered(source, PROGRAM_FILE)
        self._constants = constants_in(source)
        self.random = Random(bench.record.seed)
        self._bench = bench
        self._deadline: float = time.process_time() + _MOST_TIMEOUTS * bench.timeout
        self._asked: dict[str, tuple[str, ...]] = {}  # the text of each call's arguments, and its keywords
        bench.pace_by(self.reference, self._note)
        self.prober = Prober(bench, self.reference)
        self.stages = list(map(self._solve_of, bench.record.failing))  # `broken`, and then `attempt`
        shortest_first = dict(sorted(self._asked.items(), key=lambda item: len(item[0])))
        self.of_checks = list(self._probes(shortest_first, _STEPS_OF_CHECKS))
        self._accepted_of_checks = self.prober.accepted
        self.inputs = dict.fromkeys(self._inputs(), ())
        self.of_oracle = list(self._probes(self.inputs, _STEPS_OF_INPUTS))
        self.given = [*self.of_checks, *self.of_oracle]
        self._traits = Traits(probe.values for probe in self.of_checks)
        self._seen = {*self._asked, *self.inputs}
        if fault := self._why_there_are_too_few() or self._why_observe_sees_nothing():
            raise ObstacleError(fault)

    def at_the_edges(self, admits: Callable[[Probe], bool] = bool) -> list[Probe]:
        """New calls, made from the shortest known ones and from a few others."""
        known = sorted((probe for probe in self.given if len(probe.text) <= _LONGEST_PARENT), key=_length)
        ordinary = [probe for probe in known if not probe.raises] or known
        parents = ordinary[:: -(-len(ordinary) // _PARENTS_OF_EDGES) or 1]
        solves = [self.prober.solve, *self.stages[:1]]
        shapes = {(len(probe.values), probe.keywords): probe for probe in ordinary[::-1]}.values()
        shorter = [
            call
            for probe in (*shapes, *parents)
            for call in with_defaults(probe.values, probe.keywords, solves)
        ]
        starts = [*((probe.values, probe.keywords) for probe in (*parents, *shapes)), *shorter[:2]]
        calls = [
            *shorter,
            *((edge, keywords) for values, keywords in starts[:1] for edge in at_the_edges(values)),
            *(
                (edge, keywords)
                for values, keywords in starts[:2]
                for edge in at_the_bounds(values, self._constants)
            ),
            *((edge, keywords) for values, keywords in starts[1:] for edge in at_the_edges(values)),
        ]
        found: list[Probe] = []
        steps = _STEPS_OF_EDGES
        for values, keywords in calls:
            if steps > 0 and len(found) < _MOST_EDGES and not self.is_out_of_time:
                probe, cost = self._new(lambda: values, keywords, _LONGEST_PARENT)  # noqa: B023
                found += [probe] if probe and admits(probe) else []
                steps -= cost
        return found

    def resembles_checks(self, values: tuple[Any, ...]) -> bool:
        return self._traits.cover(values)

    def is_likely(self, values: tuple[Any, ...]) -> bool:
        """Whether the contract is likely to cover a probe. With no `valid`, only the checks can tell."""
        return self.prober.has_valid or self.resembles_checks(values)

    def was_asked(self, arguments: str) -> bool:
        """Whether the checks make this call."""
        return arguments in self._asked

    @property
    def is_out_of_time(self) -> bool:
        return time.process_time() > self._deadline

    def varied(
        self,
        wanted: int,
        steps: int,
        known: list[Probe],
        edges: list[Probe],
        admits: Callable[[Probe], bool] = bool,
    ) -> Iterator[Probe]:
        """Yield new calls, made by varying known ones.

        The call to vary is mostly drawn by its kind of outcome, so that rare outcomes get their share.
        """
        random = self.random
        parents = [probe for probe in known if len(probe.text) <= _LONGEST_PARENT] or known[:1]
        longest = 2 * max(map(_length, parents)) + 40
        varier = Varier(random, [probe.values for probe in parents], self._constants)
        families = Families([*parents, *edges])

        def values() -> tuple[Any, ...]:
            return varier.varied(parent.values, random.choice(parents).values)

        for _ in range(_TRIES_FOR_EACH * wanted):
            parent = random.choice(parents) if random.random() < 0.3 else families.draw(random)
            probe, cost = self._new(values, parent.keywords, longest + _ROOM_TO_STRETCH)
            steps -= cost
            if probe and admits(probe):
                if len(probe.text) <= longest:  # or each generation would be longer than the last
                    families.add(probe)
                wanted -= 1
                yield probe
            if steps <= 0 or not wanted or self.is_out_of_time:
                return

    def _new(
        self, make: Callable[[], tuple[Any, ...]], keywords: tuple[str, ...], longest: int
    ) -> tuple[Probe | None, int]:
        """A probe for these arguments, if they have not been tried yet, and the steps that it cost."""
        try:
            values = make()
            text = self.prober.writer.arguments(values, keywords)
        except _IMPOSSIBLE:  # such as a list in a set, or a date past the last
            return None, 0
        if text in self._seen or len(text) > longest:
            return None, 0
        self._seen.add(text)
        probe = self.prober.probe(values, keywords, is_given=False, text=text)
        return probe, len(text) + (probe.steps if probe else self._bench.meter.spent)

    def _solve_of(self, source: str) -> Any:
        program = compiled(source)
        try:
            return program and self._bench.target_of(program)
        except Exception:
            return None

    def _note(self, solve: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if len(self._asked) < _MOST_GIVEN:
            bench = self._bench
            writer = bench.writer(
                bench.script_globals, set(bench.record.withheld) - set(bench.record.callbacks)
            )
            with suppress(UnwritableError):
                self._asked[writer.arguments([*arguments, *named.values()], tuple(named))] = tuple(named)
        return solve(*arguments, **named)

    def _inputs(self) -> list[str]:
        def drawn() -> list[str]:  # written down at once, since a generator may change what it has yielded
            calls = islice(inputs(self.random), _MOST_GIVEN) if (inputs := self.prober.oracle.inputs) else ()
            return [self.prober.writer.arguments(_as_arguments(values), ()) for values in calls]

        has_raised, texts = self._bench.run(drawn, Budget(_STEPS_TO_MAKE_INPUTS, self._bench.ample.seconds))
        if has_raised:
            raise ObstacleError(f"the oracle's inputs() fails: {described(texts)}")
        return self.random.sample(texts, len(texts))  # the steps may run out before the last

    def _probes(self, calls: Mapping[str, tuple[str, ...]], steps: int) -> Iterator[Probe]:
        for text, keywords in calls.items():
            values = self.prober.evaluated(text) if len(text) <= _LONGEST_GIVEN and steps > 0 else None
            probe = None if values is None else self.prober.probe(values, keywords, is_given=True)
            if probe:
                steps -= probe.steps
                yield probe

    def _why_there_are_too_few(self) -> str:
        oracle, misfire = self.prober.oracle, self.prober.misfire
        if oracle.inputs and not self.inputs:
            return "the oracle's inputs() yields nothing"
        if self.of_oracle or (self.of_checks and not oracle.inputs):
            return ""
        if not self._asked and not oracle.inputs:
            return "its checks' arguments cannot be written as Python; an oracle's inputs() could give some"
        calls = (
            "inputs()" if self.of_checks else "the checks and of inputs()" if oracle.inputs else "the checks"
        )
        if misfire:
            return f"the oracle's observe() fails on every call of {calls}: {described(misfire)}"
        if oracle.refusal and not isinstance(oracle.refusal, AssertionError):
            return f"the oracle's valid() refuses every call of {calls}: {described(oracle.refusal)}"
        if self.prober.has_valid and self.prober.accepted == (
            self._accepted_of_checks if oracle.inputs else 0
        ):
            return f"the oracle's valid() refuses every call of {calls}"
        return f"the reference is too slow on every call of {calls}"

    def _why_observe_sees_nothing(self) -> str:
        observed = [probe for probe in self.given if probe.is_observed and not probe.raises]
        if not observed or any(not alike(observed[0].expected, probe.expected) for probe in observed):
            return ""
        if observed[0].expected is None and not self.prober.oracle.observes_by_raising:
            return "the oracle's observe() returns None for every call; it must return the value to compare"
        stand_ins = [*filter(None, self.stages), lambda *_, **__: None, lambda *given, **_: given[0]]
        if not any(self.prober.tells(probe, solve) for solve in stand_ins for probe in observed):
            return "the oracle's observe() returns the same whatever solve does"
        return ""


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


def _length(probe: Probe) -> int:
    return len(probe.text)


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


class Traits:
    """The types, signs, order and alphabets that the checks' arguments have.

    Length and wording count too, where they hardly vary among the checks.
    """

    def __init__(self, examples: Iterable[tuple[Any, ...]]) -> None:
        self._seen: dict[Any, list[Any]] = {}
        for arguments in examples:
            for trait, value in _traits_of_call(arguments):
                self._seen.setdefault(trait, []).append(value)
        self._allowed = {trait: set(values) for trait, values in self._seen.items()}

    def cover(self, arguments: tuple[Any, ...]) -> bool:
        return all(
            value in self._allowed.get(trait, ()) or self._is_free(trait)
            for trait, value in _traits_of_call(arguments)
        )

    def _is_free(self, trait: Any) -> bool:
        distinct, uses = len(self._allowed.get(trait, ())), len(self._seen.get(trait, ()))
        if trait[-1] == "length":
            return distinct > 1
        return bool(trait[-1] == "word" and distinct * _USES_OF_A_KEYWORD > uses)


def _traits_of_call(arguments: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    for position, value in enumerate(arguments):
        yield from _traits(value, (position,))


def _traits(value: Any, place: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    kind = type(value)
    yield (*place, "type"), kind.__name__
    if kind in (int, float) and value <= 0:
        yield (*place, "sign"), "negative" if value else "zero"
    elif kind in (str, list, tuple, set, dict) and not value:
        yield (*place, "empty"), True
    if kind is str:
        yield (*place, "word"), value
        yield from (((*place, "character"), _class_of(character)) for character in set(value))
    elif kind in (list, tuple, set):
        yield (*place, "length"), len(value)
        if (
            kind is not set
            and all(type(item) in (int, float) for item in value)
            and list(value) != sorted(value)
        ):
            yield (*place, "unsorted"), True
        for item in value:
            yield from _traits(item, (*place, "item"))
    elif kind is dict:
        yield (*place, "length"), len(value)
        for key, item in value.items():
            yield from _traits(key, (*place, "key"))
            yield from _traits(item, (*place, "value"))


def _class_of(character: str) -> str:
    is_plain = character.isascii() and character.isalnum()
    return character if not is_plain else "0" if character.isdigit() else "a" if character.islower() else "A"
