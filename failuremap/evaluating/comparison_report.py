"""The report of `fmap compare`, as JSON and for a person."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, TextIO

from failuremap.evaluating.comparing import COMPARE_REPORT_VERSION, FEWEST_CLUSTERS, Estimate, ScoreDifference
from failuremap.evaluating.score_report import print_ids
from failuremap.record.json_values import counted
from failuremap.writing.escaping import json_text

if TYPE_CHECKING:
    from failuremap.writing.terminal import Terminal


_LISTS = (
    *("gained", "lost", "only_in_a", "only_in_b", "different_record", "without_metric", "different_tests"),
    *("without_digests", "unjudged", "trusted"),
)


def write_difference(result: ScoreDifference, stream: TextIO) -> None:
    report = {
        "report_version": COMPARE_REPORT_VERSION,
        "paths": _sides(result.paths),
        "metric": str(result.metric),
        **asdict(result.overall),
        **{name: getattr(result, name) for name in _LISTS},
        "by_category": {name: asdict(estimate) for name, estimate in result.by_category.items()},
        "samples": _sides(result.samples),
        "failures": {kind: _sides(counts) for kind, counts in result.failures.items()},
    }
    stream.write(json_text(report, indent=2) + "\n")


def _sides(pair: tuple[object, object]) -> dict[str, object]:
    return dict(zip("ab", pair, strict=True))


def print_difference(terminal: Terminal, result: ScoreDifference) -> None:
    for side, path in zip("AB", result.paths, strict=True):
        terminal.whole((f"{side}: ", "bold"), path)
    terminal.line()
    _print_categories(terminal, result)
    if result.failures:
        _print_failures(terminal, result)
    print_ids(terminal, "Gained", result.gained)
    print_ids(terminal, "Lost", result.lost)
    print_ids(terminal, "Only in A, and in no figure", result.only_in_a)
    print_ids(terminal, "Only in B, and in no figure", result.only_in_b)
    print_ids(terminal, "With a different record in each, and in no figure", result.different_record)
    print_ids(terminal, f"Without {result.metric} in both, and in no figure", result.without_metric)
    print_ids(terminal, "With different tests in each, and in no figure", result.different_tests)
    print_ids(terminal, "Taken to be the same, as a report has no digests", result.without_digests)
    print_ids(terminal, "With a sample that could not be graded, and counts as failed", result.unjudged)
    print_ids(terminal, "TRUSTED, so graded where a repair can write its own verdict", result.trusted)
    terminal.folded(_figures(result))
    terminal.folded((_verdict(result.overall), "bold"))


def _print_categories(terminal: Terminal, result: ScoreDifference) -> None:
    rows = []
    for category, item in (*result.by_category.items(), ("All", result.overall)):
        cells = (category, f"{item.tasks:,}", f"{item.a:.3f}", f"{item.b:.3f}", f"{item.difference:+z.3f}")
        rows.append([(cell, "bold" if item is result.overall else "") for cell in cells])
    terminal.table(("Category", "Tasks", "A", "B", "B - A"), rows)
    terminal.line()


def _print_failures(terminal: Terminal, result: ScoreDifference) -> None:
    headings = (f"Of {count:,} in {side}" for side, count in zip("AB", result.samples, strict=True))
    rows = []
    for kind, counts in result.failures.items():
        cells = (
            f"{count:,} ({count / total:.0%})" for count, total in zip(counts, result.samples, strict=True)
        )
        rows.append([kind, *cells])
    terminal.table(("Failure", *headings), rows)
    terminal.line()


def _figures(result: ScoreDifference) -> str:
    overall = result.overall
    words = (
        f"In {result.metric}, B - A is {overall.difference:+z.3f}, "
        f"on {counted(overall.tasks, 'task')} in {counted(overall.clusters, 'group')}."
    )
    if overall.interval is None:
        return words
    low, high = overall.interval
    return f"{words} Standard error {overall.stderr:.3f}; 95% interval {low:+.3f} to {high:+.3f}."


def _verdict(overall: Estimate) -> str:
    if overall.clusters < FEWEST_CLUSTERS:
        groups = "one group is" if overall.clusters == 1 else f"{overall.clusters} groups are"
        return f"The difference may be noise: {groups} too few to tell."
    if overall.may_be_noise:
        return "The difference may be noise: the interval includes 0."
    return f"B is {'better' if overall.difference > 0 else 'worse'} than A: the interval does not include 0."
