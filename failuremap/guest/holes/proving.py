"""For each mutant that survives, a call on which it differs from the reference: one for each hole."""

from __future__ import annotations

import ast
import json
from functools import partial
from itertools import chain, islice

from ..calls.call_supply import ProbeSupply
from ..literals import UnwritableError
from ..mutation.bench import ORACLE_FILE, PROGRAM_FILE
from ..mutation.mutants import tidied
from ..mutation.step_meter import metered
from ..requests import Difference, Hole, ObstacleError, Proved
from ..sameness import alike
from ..value_parts import items_of, mapped, places_in, replaced
from .equal_sums import EqualSums
from .killing import Signs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import CodeType
    from typing import Any

    from ..calls.probes import Probe
    from ..mutation.bench import Bench
    from ..requests import Prove

_NEW_CALLS, _THEIR_STEPS = 400, 300_000
_MOST_FALSE_LEADS = 3
_LONGEST_LABEL = 66

_MOST_TRIES = 600


def prove(bench: Bench, request: Prove) -> Proved:
    """Survivors that one call exposes count as one hole. Holes whose calls are likely come first."""
    prover = _Prover(bench, request)
    holes: dict[Probe, Hole] = {}
    sums = EqualSums(request.reference, request.survivors)
    unproven, killed = [], []
    for position, source in enumerate(request.survivors):
        program = metered(sums.watched(source), PROGRAM_FILE)
        solve = bench.target_of(program, prover.prober.helpers)
        is_known = any(prover.prober.tells(probe, solve) for probe in holes)
        leads = prover.leads(source, solve)
        first = [] if is_known or sums.is_unproven(source) else list(islice(leads, 1))
        if (is_known or first) and not bench.passes(program, request.put_off):
            killed.append(position)
        elif first and (found := prover.proof(source, program, solve, chain(first, leads))):
            holes[found[0]] = found[1]
        elif not is_known:
            if not first:
                sums.note_as_unproven(source)
            unproven.append(position)
    if unproven and not holes and not prover.can_compare():
        for position in unproven:
            if bench.passes(metered(request.survivors[position], PROGRAM_FILE), request.put_off):
                prover.refuse_to_vouch()
        unproven, killed = [], killed + unproven
    in_order = sorted(holes, key=lambda probe: not prover.calls.is_likely(probe.values))
    return Proved(
        tuple(holes[probe] for probe in in_order), tuple(unproven), tuple(killed), prover.prober.has_valid
    )


class _Prover:
    def __init__(self, bench: Bench, request: Prove) -> None:
        self.calls = ProbeSupply(bench, request.reference)
        self.prober = self.calls.prober
        self._bench = bench
        self._reference = self.calls.reference
        self._signs = Signs(request.reference, set(request.survivors))
        self._probes = list(self._with_their_signs()) if request.survivors else []

    def _with_their_signs(self) -> Iterator[tuple[Probe, set[str]]]:
        """Each probe, likeliest and shortest first, with where the reference meets a negative number."""
        calls, tree = self.calls, self._signs.visit(ast.parse(self.calls.source))
        noting = self._bench.target_of(metered(tree, PROGRAM_FILE), self.prober.helpers)
        at_load = self._signs.met
        edges = calls.at_the_edges()
        probes = [*calls.given, *edges, *calls.varied(_NEW_CALLS, _THEIR_STEPS, calls.given, edges)]
        for probe in sorted(
            probes, key=lambda probe: (not self.calls.is_likely(probe.values), len(probe.text))
        ):
            self._signs.met = set(at_load)
            if not self.prober.tells(probe, noting):  # or else the reference differs from itself
                yield probe, self._signs.met

    def can_compare(self) -> bool:
        """Whether some call could have proved a survivor wrong."""
        return any(self._outcome(probe, self._reference) for probe, _ in self._probes)

    def refuse_to_vouch(self) -> None:
        subject = "the oracle's observe()" if self.prober.oracle.observe else "the reference"
        raise ObstacleError(
            f"what {subject} gives cannot be compared: it varies, or cannot be written as Python; "
            "an oracle's observe() can turn it into plain values"
        )

    def leads(self, source: str, solve: Any) -> Iterator[Probe]:
        """The probes on which a survivor seems to differ."""
        possible = (probe for probe, met in self._probes if self._signs.could_differ(source, met))
        return (probe for probe in possible if self.prober.tells(probe, solve))

    def proof(
        self, source: str, program: CodeType, solve: Any, leads: Iterator[Probe]
    ) -> tuple[Probe, Hole] | None:
        for lead in islice(leads, _MOST_FALSE_LEADS):
            for probe in (self._shrunk(lead, solve), lead):
                if difference := self._confirmed(probe, program):
                    plainest = self._plainest(probe, program, solve, difference)
                    return probe, Hole(
                        source, tidied(source), plainest, self._check(probe, difference.expected)
                    )
        return None

    def _shrunk(self, probe: Probe, solve: Any) -> Probe:
        best, must_be_likely = probe, self.calls.is_likely(probe.values)

        def still_shows(values: tuple[Any, ...]) -> bool:
            nonlocal best
            if must_be_likely and not self.calls.is_likely(values):
                return False
            simpler = self.prober.probe(values, probe.keywords, is_given=False, like=probe)
            if simpler and self.prober.tells(simpler, solve):
                best = simpler
            return best is simpler

        _shrink(probe.values, still_shows)
        return best

    def _plainest(self, probe: Probe, program: CodeType, solve: Any, difference: Difference) -> Difference:
        """The difference without the oracle's `observe`, if a direct call shows it too; or else `difference`.

        Where many answers are right, a direct call may differ and be right. So `observe` must object to that
        one answer, with the reference giving all the others.
        """

        def only_here(*values: Any, **named: Any) -> Any:
            is_here = alike(probe.values, (*values, *named.values()))
            return (solve if is_here else self.prober.solve)(*values, **named)

        if not probe.is_observed or not self.prober.tells(probe, only_here):
            return difference
        direct = self.prober.probe(probe.values, probe.keywords, is_given=True, observes=False)
        return (direct and self._confirmed(direct, program)) or difference

    def _confirmed(self, probe: Probe, program: CodeType) -> Difference | None:
        """Confirm a difference by running the call's text in newly loaded programs, or give None.

        The reference runs twice, to rule out an answer that varies.
        """
        expected, again, got = (
            self._outcome(probe, each) for each in (self._reference, self._reference, program)
        )
        if expected is None or got is None or expected != again or expected == got:
            return None
        return Difference(probe.call, expected, got) if self._differ(expected, got) else None

    def _outcome(self, probe: Probe, program: CodeType) -> str | None:
        names = self._bench.loaded(program)
        if probe.is_observed:
            oracle = self._bench.loaded(metered(self._bench.record.oracle, ORACLE_FILE), names)
            names = {**names, "observe": oracle["observe"]}
        has_raised, result = self._bench.run(lambda: eval(probe.call, names), probe.budget)
        if has_raised:
            return f"raises {type(result).__name__}" if isinstance(result, Exception) else None
        try:
            return self._bench.writer(names).expression(result)
        except UnwritableError:
            return None if program is self._reference else f"<{type(result).__name__}>"

    def _differ(self, expected: str, got: str) -> bool:
        values = self.prober.evaluated(f"{expected}, {got}")
        return values is None or not alike(*values)

    def _check(self, probe: Probe, expected: str) -> str | None:
        if not probe.raises and self.prober.evaluated(f"{expected} == {expected}") != (True,):
            return None
        return closing_check(
            self._bench.record.script,
            f"given {probe.text}",
            probe.call,
            type(probe.expected).__name__ if probe.raises else expected,
            probe.expected,
            raises=probe.raises,
            a_stage_raises=any(self.prober.raises(probe, solve) for solve in self.calls.stages),
        )


def closing_check(
    script: str, label: str, call: str, expected: str, value: Any, *, raises: bool, a_stage_raises: bool
) -> str:
    """Lines that close a hole, and that no stage can end the script with.

    `expected` is the text of the `value`, or the name of what the call `raises`.
    """
    label = f"{label[:_LONGEST_LABEL]}{'...' * (len(label) > _LONGEST_LABEL)}"
    if "def check(label, actual, expected, steps=" in script:  # `fmap new` wrote it
        return f"check({label!r}, lambda: {call}, {f'raises({expected!r})' if raises else expected})"
    if raises:
        return (
            f"try: outcome = repr({call})\n"
            "except Exception as error: outcome = [kind.__name__ for kind in type(error).__mro__]\n"
            f"check({label!r}, type(outcome) is list and {expected!r} in outcome, True)"
        )
    try:
        json.dumps(value)
    except (TypeError, ValueError):  # a script prints what it observes
        call, expected = f"{call} == {expected}", "True"
    if not a_stage_raises:
        return f"check({label!r}, {call}, {expected})"
    return (
        f"try: outcome = {call}\n"
        "except Exception as error: outcome = f'raises {type(error).__name__}'\n"
        f"check({label!r}, outcome, {expected})"
    )


def _shrink(arguments: tuple[Any, ...], still_shows: Callable[[tuple[Any, ...]], bool]) -> None:
    """Offer ever simpler calls, the boldest first. Each is strictly simpler, so this always ends."""
    tries = _MOST_TRIES
    while True:
        for simpler in _simpler_calls(arguments):
            tries -= 1
            if tries < 0:
                return
            if still_shows(simpler):
                arguments = simpler
                break
        else:
            return


def _simpler_calls(arguments: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    yield from _with_a_simpler_item(arguments)
    # Numbers that are tied to each other, as the ends of a span are, can only move together.
    least = min((part for _, part in places_in(arguments, members=items_of) if _is_positive(part)), default=0)
    for amount in dict.fromkeys((least, 1)) if least else ():
        yield mapped(arguments, partial(_lowered, amount), members=items_of)


def _is_positive(part: Any) -> bool:
    return type(part) is int and part > 0


def _lowered(amount: int, part: Any, _place: object) -> Any:
    return part - amount if _is_positive(part) else part


def simpler_values(value: Any) -> Iterator[Any]:
    kind = type(value)
    if kind is int:
        yield from _nearer_zero(value)
    elif kind is float and value != 0:
        rounder = (
            [0.0, float(int(value)), round(value, 1), float(int(value / 2))] if abs(value) < 1e300 else [0.0]
        )
        yield from (
            other
            for other in dict.fromkeys(rounder)
            if (len(repr(other)), abs(other)) < (len(repr(value)), abs(value))
        )
    elif kind in (str, bytes):
        yield from _shorter(value)
    elif kind in (list, tuple):
        yield from _shorter(value)
        yield from _with_a_simpler_item(value)
    elif kind in (set, frozenset):
        yield from map(kind, _shorter(sorted(value, key=repr)))
    elif kind is dict:
        yield from map(dict, _shorter(list(value.items())))
        yield from (dict(zip(value, items)) for items in _with_a_simpler_item(list(value.values())))


def _nearer_zero(number: int) -> Iterator[int]:
    sign, size = (1 if number > 0 else -1), abs(number)
    sizes = dict.fromkeys(
        other for other in (0, 1, 2, size // 10, size // 2, size - 2, size - 1) if 0 <= other < size
    )
    yield from (sign * other for other in sizes)
    if number < 0:
        yield size


def _shorter(items: Any) -> Iterator[Any]:
    """Yield the items with a stretch removed: all of them, then each half, and so on down to each item."""
    width = len(items)
    while width:
        yield from (items[:start] + items[start + width :] for start in range(0, len(items), width))
        width //= 2


def _with_a_simpler_item(items: Sequence[Any]) -> Iterator[Any]:
    for position, item in enumerate(items):
        yield from (replaced(items, position, simpler) for simpler in simpler_values(item))
