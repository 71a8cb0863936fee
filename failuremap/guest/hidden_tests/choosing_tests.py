"""A few hundred hidden tests, chosen from many calls to be as unlike each other as they can."""

from __future__ import annotations

from itertools import chain, islice, zip_longest

from ..calls.call_supply import Families, ProbeSupply
from ..calls.probes import was_raised_on_purpose, where_raised
from ..hidden_test_types import Leniency
from ..requests import Chosen
from ..sameness import alike
from ..value_parts import is_an_iterator, peeked, places_in
from .allowances import Allowances
from .writing_tests import ExtraTestWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from ..calls.probes import Probe
    from ..hidden_test_types import ExtraTest
    from ..mutation.bench import Bench
    from ..requests import Choose

_SMALL = {"length": 4, "parts": 8, "number": 12}  # so small that any method is quick

# With `valid`, each test must pass. With none, they only have to tell a repair from a table.
_NEW_CALLS = {True: 2_000, False: 400}
_THEIR_STEPS = {True: 4_000_000, False: 1_000_000}
_MOST_TESTS = {True: 600, False: 240}
_LEAST_ROOM = 0.25  # the share of those calls and steps that is tried, however much the given calls take
_MOST_OF_THE_ORACLES, _MOST_PUBLIC = 400, 40
_NEAR_THE_BUG, _STEPS_NEAR_THE_BUG = 40, 200_000
_MOST_SMALL = 200  # of the calls that are made here, so many are held to the clock
# One timeout covers all of a record's tests, so the reference must be quick on them.
_MOST_STEPS, _MOST_CHARACTERS = 3_000_000, 1_000_000
_LONGEST_TEST = 50_000


def choose(bench: Bench, request: Choose) -> Chosen:
    """The tests, in the order in which they are to be run: the checks' own calls, small ones, large ones."""
    calls = ProbeSupply(bench, request.reference)
    is_exact = calls.prober.has_valid or request.assumes_valid
    if not is_exact and request.needs_valid:
        return Chosen(False, Leniency(), (), 0)
    observes, hints = calls.prober.oracle.observe is not None, _Hints(calls.given)
    writer = ExtraTestWriter(bench, calls, Allowances(bench, calls.reference, of_answers=not observes))
    inputs = [probe for probe in calls.of_oracle if not calls.was_asked(probe.text)][:_MOST_OF_THE_ORACLES]
    public = [] if observes else calls.of_checks[:_MOST_PUBLIC]
    new = _new_calls(calls, hints, is_exact, inputs)
    writer.study_the_order(calls.given + new)
    writer.study_the_bug()
    tests = dict(_those_that_fit(chain(public, inputs, new), writer, len(public) + _MOST_TESTS[is_exact]))
    kept = [probe for probe in new if probe in tests]
    small, large = _by_size(kept, hints) if is_exact else (_likeliest_first(kept, calls, hints), [])
    of_inputs = [probe for probe in inputs if probe in tests]
    binding = sorted(of_inputs + small, key=lambda probe: len(probe.text)) if is_exact else of_inputs + small
    groups = [(public, True, False), (binding, False, False), (large, False, True)]
    wanted = min(sum(not calls.was_asked(text) for text in calls.inputs), _MOST_OF_THE_ORACLES)
    names_fallbacks = request.for_credit or not is_exact
    chosen = tuple(
        tests[probe]._replace(
            passed_by=writer.passed_by(probe, tests[probe]) if names_fallbacks else (),
            public=is_public,
            large=is_large,
        )
        for probes, is_public, is_large in groups
        for probe in probes
        if probe in tests
    )
    return Chosen(is_exact, writer.leniency, chosen, wanted - len(of_inputs))


def _new_calls(calls: ProbeSupply, hints: _Hints, is_exact: bool, inputs: list[Probe]) -> list[Probe]:
    """The edges, and then each kind of outcome in turn. With no `valid`, those like the checks' go first.

    Calls are tried in proportion to the room that the oracle's `inputs` leave for them.
    """
    places = max(_LEAST_ROOM, 1 - len(inputs) / _MOST_TESTS[is_exact])
    work = max(_LEAST_ROOM, 1 - sum(probe.steps for probe in inputs) / _MOST_STEPS)
    wanted, steps = int(places * _NEW_CALLS[is_exact]), int(work * _THEIR_STEPS[is_exact])
    edges = calls.at_the_edges(hints.cover)
    varied = list(calls.varied(wanted, steps, calls.given, edges, hints.cover))
    calls.random.shuffle(varied)
    in_turn = filter(None, chain.from_iterable(zip_longest(*Families(varied).groups)))
    near_bugs = [probe for stage in calls.stages for probe in _near_the_bug(stage, varied, calls, hints)]
    found = list(dict.fromkeys([*edges, *near_bugs, *in_turn]))
    if is_exact:
        return found
    public = {"".join(sorted(probe.text)): probe.values for probe in calls.of_checks}
    # A table may not tell a call from one of the checks' that differs only in the order of a dict.
    found = [probe for probe in found if not alike(public.get("".join(sorted(probe.text))), probe.values)]
    return sorted(found, key=lambda probe: not calls.resembles_checks(probe.values))


def _by_size(probes: list[Probe], hints: _Hints) -> tuple[list[Probe], list[Probe]]:
    """The smallest of those that are no larger than the given calls, and all the others."""
    scales = {probe: hints.scale_of(probe) for probe in probes}
    ordered = sorted(probes, key=lambda probe: (scales[probe], len(probe.text)))
    count = sum(scales[probe] <= 1 for probe in ordered[:_MOST_SMALL])
    return ordered[:count], ordered[count:]


def _likeliest_first(probes: list[Probe], calls: ProbeSupply, hints: _Hints) -> list[Probe]:
    """An order in which an honest repair soon shows itself, even if other calls make it hang."""
    mixed = calls.random.sample(probes, len(probes))
    return sorted(
        mixed, key=lambda probe: (not calls.resembles_checks(probe.values), hints.scale_of(probe) > 1)
    )


def _near_the_bug(stage: Any, known: list[Probe], calls: ProbeSupply, hints: _Hints) -> list[Probe]:
    """Calls that a failing stage gets wrong. A table that falls back on it passes all others."""

    def shows_the_bug(probe: Probe) -> bool:
        return calls.is_likely(probe.values) and hints.cover(probe) and calls.prober.tells(probe, stage)

    parents = list(filter(shows_the_bug, calls.of_checks[:_MOST_OF_THE_ORACLES]))
    near = (
        list(calls.varied(_NEAR_THE_BUG, _STEPS_NEAR_THE_BUG, parents, [], shows_the_bug)) if parents else []
    )
    return list(islice(chain(near, filter(shows_the_bug, known[:_MOST_OF_THE_ORACLES])), _NEAR_THE_BUG))


def _those_that_fit(
    probes: Iterable[Probe], writer: ExtraTestWriter, most: int
) -> Iterator[tuple[Probe, ExtraTest]]:
    steps = characters = 0
    for probe in probes:
        test = writer.test_for(probe) if steps + probe.steps <= _MOST_STEPS else None
        size = len(test.call + test.expected + test.leaves) if test else 0
        if test and size <= _LONGEST_TEST and characters + size <= _MOST_CHARACTERS:
            yield probe, test
            steps, characters, most = steps + probe.steps, characters + size, most - 1
        if not most:
            return


class _Hints:
    """What the given calls hint at. A hidden test asks for nothing else, however much `valid` allows."""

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
        whole = peeked(value) if is_an_iterator(value) else value
        parts = [part for _, part in places_in(whole)]
        lengths = (len(part) for part in parts if isinstance(part, (str, bytes, list, tuple, set, dict)))
        numbers = (min(abs(part), 1e300) for part in parts if type(part) in (int, float) and part == part)
        yield (position, "parts"), len(parts)
        yield (position, "length"), max(lengths, default=0)
        yield (position, "number"), max(numbers, default=0)
