"""For each mutant that survives, a call on which it differs from the reference: one for each hole."""

from __future__ import annotations

import ast
import json

from ..sameness import alike
from .bench import PROGRAM_FILE, UnauditableError
from .calls import ProbeSupply
from .literals import UnwritableError, Writer
from .meter import metered
from .mutants import tidied
from .oracle import ORACLE_FILE
from .probes import OBSERVED
from .shrinking import shrunk
from .signs import Signs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

    from .bench import Bench
    from .probes import Probe

_NEW_CALLS, _THEIR_STEPS = 400, 300_000
_MOST_FALSE_LEADS = 3
_LONGEST_LABEL = 60


def prove(bench: Bench) -> dict[str, Any]:
    """Find a call on which each survivor is wrong. Survivors that one call exposes count as one hole."""
    prover = _Prover(bench)
    holes: list[dict[str, Any]] = []
    telling: list[Probe] = []
    unproven = 0
    for position, source in enumerate(bench.orders["survivors"]):
        program = metered(source, PROGRAM_FILE)
        solve = bench.loaded(program, prover.prober.helpers)["solve"]
        if any(prover.prober.tells(probe, solve) for probe in telling):
            continue
        found = prover.proof(source, program, solve)
        if found:
            telling.append(found[0])
            is_likely = prover.is_likely(found[0].values)
            holes.append(
                {"position": position, "program": tidied(source), "is_likely": is_likely, **found[1]}
            )
        else:
            unproven += 1
    if unproven and not holes:
        prover.refuse_to_vouch()
    holes.sort(key=lambda hole: not hole["is_likely"])
    return {"holes": holes, "unproven": unproven, "has_valid": prover.prober.has_valid}


class _Prover:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._reference = metered(bench.orders["program"], PROGRAM_FILE)
        self._calls = calls = ProbeSupply(bench, self._reference)
        self.prober = calls.prober
        self._signs = Signs(bench.orders["program"])
        self._probes = list(self._with_their_signs()) if bench.orders["survivors"] else []

    def _with_their_signs(self) -> Iterator[tuple[Probe, set[str]]]:
        """Each probe, likeliest and shortest first, with where the reference meets a negative number."""
        calls, tree = self._calls, self._signs.visit(ast.parse(self._bench.orders["program"]))
        noting = self._bench.loaded(metered(tree, PROGRAM_FILE), self.prober.helpers)["solve"]
        at_load = self._signs.met
        edges = calls.at_the_edges()
        probes = [*calls.given, *edges, *calls.varied(_NEW_CALLS, _THEIR_STEPS, calls.given, edges)]
        for probe in sorted(probes, key=lambda probe: (not self.is_likely(probe.values), len(probe.text))):
            self._signs.met = set(at_load)
            if not self.prober.tells(probe, noting):  # or else the reference differs from itself
                yield probe, self._signs.met

    def refuse_to_vouch(self) -> None:
        """Raise unless some call could have proved a survivor wrong."""
        if not any(self._outcome(probe, self._reference) for probe, _ in self._probes):
            subject = "the oracle's observe()" if self.prober.oracle.observe else "the reference"
            raise UnauditableError(
                f"what {subject} gives cannot be compared: it varies, or cannot be written as Python; "
                "an oracle's observe() can turn it into plain values"
            )

    def proof(self, source: str, program: CodeType, solve: Any) -> tuple[Probe, dict[str, Any]] | None:
        possible = (probe for probe, met in self._probes if self._signs.could_differ(source, met))
        leads = (probe for probe in possible if self.prober.tells(probe, solve))
        for _, lead in zip(range(_MOST_FALSE_LEADS), leads):
            for probe in (self._shrunk(lead, solve), lead):
                if facts := self._confirmed(probe, program):
                    return probe, {
                        **self._plainest(probe, program, solve, facts),
                        "check": self._check(probe, facts["expected"]),
                    }
        return None

    def is_likely(self, values: tuple[Any, ...]) -> bool:
        return self.prober.has_valid or self._calls.likeness.holds_for(values)

    def _shrunk(self, probe: Probe, solve: Any) -> Probe:
        best, must_be_likely = probe, self.is_likely(probe.values)

        def still_shows(values: tuple[Any, ...]) -> bool:
            nonlocal best
            if must_be_likely and not self.is_likely(values):
                return False
            simpler = self.prober.probe(values, probe.keywords, is_given=False, like=probe)
            if simpler and self.prober.tells(simpler, solve):
                best = simpler
            return best is simpler

        shrunk(probe.values, still_shows)
        return best

    def _plainest(self, probe: Probe, program: CodeType, solve: Any, facts: dict[str, str]) -> dict[str, str]:
        """The difference without the oracle's `observe`, if a direct call shows it too; or else `facts`.

        Where many answers are right, a direct call may differ and be right. So `observe` must object to that
        one answer, with the reference giving all the others.
        """

        def only_here(*values: Any, **named: Any) -> Any:
            is_here = alike(probe.values, (*values, *named.values()))
            return (solve if is_here else self.prober.solve)(*values, **named)

        if probe.form != OBSERVED or not self.prober.tells(probe, only_here):
            return facts
        direct = self.prober.probe(probe.values, probe.keywords, is_given=True, observes=False)
        return (direct and self._confirmed(direct, program)) or facts

    def _confirmed(self, probe: Probe, program: CodeType) -> dict[str, str] | None:
        """Confirm a difference by running the call's text in newly loaded programs, or give None.

        The reference runs twice, to rule out an answer that varies.
        """
        expected, again, got = (
            self._outcome(probe, each) for each in (self._reference, self._reference, program)
        )
        if expected is None or got is None or expected != again or expected == got:
            return None
        return {"call": probe.call, "expected": expected, "got": got} if self._differ(expected, got) else None

    def _outcome(self, probe: Probe, program: CodeType) -> str | None:
        names = self._bench.loaded(program)
        if probe.form == OBSERVED:
            oracle = self._bench.loaded(metered(self._bench.orders["oracle"], ORACLE_FILE), names)
            names = {**names, "observe": oracle["observe"]}
        has_raised, result = self._bench.run(lambda: eval(probe.call, names), probe.budget)
        if has_raised:
            return f"raises {type(result).__name__}" if isinstance(result, Exception) else None
        try:
            return Writer(names).expression(result)
        except UnwritableError:
            return None if program is self._reference else f"<{type(result).__name__}>"

    def _differ(self, expected: str, got: str) -> bool:
        values = self.prober.evaluated(f"{expected}, {got}")
        return values is None or not alike(*values)

    def _check(self, probe: Probe, expected: str) -> str | None:
        """Lines that close the hole, and that no stage can end the script with."""
        label = f"given {probe.text[:_LONGEST_LABEL]}{'...' * (len(probe.text) > _LONGEST_LABEL)}"
        call, error = probe.call, type(probe.expected).__name__
        if not probe.raises and self.prober.evaluated(f"{expected} == {expected}") != (True,):
            return None
        if "def check(label, actual, expected, steps=" in self._bench.orders["script"]:  # `fmap new` wrote it
            return f"check({label!r}, lambda: {call}, {f'raises({error!r})' if probe.raises else expected})"
        if probe.raises:
            return (
                f"try: outcome = repr({call})\n"
                "except Exception as error: outcome = [kind.__name__ for kind in type(error).__mro__]\n"
                f"check({label!r}, type(outcome) is list and {error!r} in outcome, True)"
            )
        try:
            json.dumps(probe.expected)
        except (TypeError, ValueError):  # a script prints what it observes
            call, expected = f"{call} == {expected}", "True"
        if not any(self.prober.raises(probe, solve) for solve in self._calls.stages):
            return f"check({label!r}, {call}, {expected})"
        return (
            f"try: outcome = {call}\n"
            "except Exception as error: outcome = f'raises {type(error).__name__}'\n"
            f"check({label!r}, outcome, {expected})"
        )
