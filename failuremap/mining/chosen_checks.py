"""Which of a commit's tests become checks, and what each of them demands."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest

from failuremap.mining.assertions import MIRRORED, NEAR, RAISES, TRUTH, Mode, verdict_wanted
from failuremap.mining.fix import Fix
from failuremap.mining.learning import MOST_NOTES, Learnt, Lessons
from failuremap.mining.suite import Site
from failuremap.projects.project_script import Check, Demand, Try, expected_of
from failuremap.record.json_values import shortened
from failuremap.syntax.parsing import SOURCE_ERRORS

_MOST_MENDED, _MOST_PASSING, _FEW_PASSING = 30, 40, 8
_SECONDS_OF_MENDED, _SECONDS_OF_PASSING = 2.0, 0.6  # as they run while they are watched, which is slower
_LONGEST_EXPECTED = 20_000
_SINGLETONS = ("None", "True", "False")
_HANGS = ("Overdue", "MemoryError")


def is_usable(case: Learnt) -> bool:
    """Whether it passes after the fix, soon and every time."""
    return not (case.error or case.is_unstable or case.waits) and len(case.notes) <= MOST_NOTES


def worth_trying_before(after: Lessons, fix: Fix, ranks: Mapping[str, int]) -> list[Learnt]:
    """The cases that pass after the fix and may have to do with it, those nearest to it first."""
    nearness = {key: fix.rank_of(case.entered) for key, case in after.cases.items() if not case.error}
    is_new = {key: ranks.get(key[0].rpartition("::")[2]) == 0 for key in nearness}
    near = sorted(nearness, key=lambda key: (-nearness[key], not is_new[key]))
    return [after.cases[key] for key in near]


def chosen(cases: Sequence[Learnt], before: Lessons, fix: Fix) -> tuple[list[Learnt], list[Learnt]]:
    """The cases that the fix mends, and passing ones that run the same code."""
    errors = {key: case.error for key, case in before.cases.items() if not case.waits}
    usable = [case for case in cases if is_usable(case) and (case.test, case.case) in errors]
    mended = [case for case in usable if errors[case.test, case.case]]
    ending = [case for case in mended if errors[case.test, case.case] not in _HANGS]
    passing = [case for case in usable if not errors[case.test, case.case]]
    groups = [_in_turn([case for case in passing if fix.rank_of(case.entered) == rank]) for rank in (3, 2, 1)]
    near = [*groups[0], *groups[1]]
    # Each hang costs seconds in every run of `broken`, so one is taken only if nothing else shows the bug.
    return _within(_in_turn(ending) or mended[:1], _MOST_MENDED, _SECONDS_OF_MENDED), _within(
        near if len(near) >= _FEW_PASSING else [*near, *groups[2]], _MOST_PASSING, _SECONDS_OF_PASSING
    )


def _in_turn(cases: Iterable[Learnt]) -> list[Learnt]:
    """A case of each test, then another of each, and so on."""
    by_definition = defaultdict(list)
    for case in cases:
        by_definition[case.file, case.definition].append(case)
    return list(filter(None, chain.from_iterable(zip_longest(*by_definition.values()))))


def _within(cases: Sequence[Learnt], most: int, seconds: float) -> list[Learnt]:
    kept: list[Learnt] = []
    for case in cases:
        if len(kept) < most and (case.seconds <= seconds or not kept):
            kept.append(case)
            seconds -= case.seconds
    return kept


def _operands(case: Learnt) -> dict[int, tuple[list[str | None], list[str | None]]]:
    noted: dict[int, tuple[list[str | None], list[str | None]]] = defaultdict(lambda: ([], []))
    for number, side, text in case.notes:
        noted[number][side > 0].append(text)
    return noted


def modes_of(cases: Iterable[Learnt], sites: Mapping[int, Site]) -> dict[int, Mode]:
    """For each assertion, the mode that hides most and that suits every case."""
    suitable: dict[int, list[Mode]] = defaultdict(lambda: list(Mode))
    for case in cases:
        for number, (left, right) in _operands(case).items():
            if number in sites:
                suitable[number] = [
                    mode for mode in suitable[number] if _suits(mode, sites[number], left, right)
                ]
    return {number: modes[0] for number, modes in suitable.items()}


def _suits(mode: Mode, site: Site, left: list[str | None], right: list[str | None]) -> bool:
    relation = site.assertion.relation
    if mode is Mode.VERDICT or relation in (TRUTH, RAISES):
        return mode is Mode.VERDICT
    is_of_identity = relation in ("is", "is not")
    if mode is Mode.BOTH:
        return None not in (*left, *right) and not is_of_identity and relation != NEAR
    seen, wanted = (left, right) if mode is Mode.LEFT else (right, left)
    wanted = wanted or ["None"]  # of `assertIsNone`
    is_small = len(set(wanted)) == 1 or sum(len(text or "") for text in wanted) < _LONGEST_EXPECTED
    if not (site.is_expected[mode is Mode.LEFT] and is_small) or None in wanted:
        return False
    if is_of_identity:
        return all(text in _SINGLETONS for text in wanted)
    return None not in seen and (mode is Mode.LEFT or relation != NEAR or site.assertion.margin is not None)


def demands_of(
    case: Learnt, sites: Mapping[int, Site], modes: Mapping[int, Mode]
) -> dict[int, Demand] | None:
    """None if an exception that it expects cannot be written down."""
    demands = {}
    for number, (left, right) in _operands(case).items():
        if number not in sites:
            continue
        item, mode = sites[number].assertion, modes[number]
        relation, wanted = item.relation, None
        if relation == RAISES:
            if None in (*left, *right):
                return None
            wanted = [f"({kinds}, {pattern})" for kinds, pattern in zip_longest(left, right)]
        elif mode is Mode.VERDICT:
            if not (verdict := verdict_wanted(item)):
                continue
            relation, wanted = verdict[0], [verdict[1]]
        elif mode is not Mode.BOTH:
            relation = relation if mode is Mode.LEFT else MIRRORED.get(relation, relation)
            wanted = [str(text) for text in (right if mode is Mode.LEFT else left)] or ["None"]
            wanted = wanted if item.margin is None else [f"({text}, 0, {item.margin})" for text in wanted]
        if wanted and not all(map(_is_a_literal, set(wanted))):
            return None
        in_turn = tuple(wanted[:1] if len(set(wanted)) == 1 else wanted) if wanted else None
        demands[number] = Demand(relation, in_turn, item.is_needed)
    return demands


def _is_a_literal(text: str) -> bool:
    """The text comes from a run of the project's code, and is about to be written into a script."""
    try:
        ast.literal_eval(text)
    except (*SOURCE_ERRORS, TypeError):  # a set of lists is a TypeError
        return False
    return text.isprintable()


def check_of(case: Learnt, run: Try) -> Check:
    """Its label names the test and what it is given. A parameter that is only expected is not shown."""
    given = ", ".join(shortened(text, 40) for text in run.parameters.values())
    place = f"[{given}]" if given else f"[{case.case}]" if case.shown else ""
    return Check(f"{case.test.partition('::')[2]}{place}", expected_of(run), (run,))


def with_distinct_labels(checks: Iterable[Check]) -> list[Check]:
    counts: dict[str, int] = defaultdict(int)
    found = []
    for check in checks:
        counts[check.label] += 1
        found.append(
            check._replace(label=check.label + f" ({counts[check.label]})" * (counts[check.label] > 1))
        )
    return found


def are_literals(parameters: Mapping[str, str | None]) -> bool:
    return all(text is not None and _is_a_literal(text) for text in parameters.values())
