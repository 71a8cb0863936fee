"""The report of `fmap score`, as JSON and for a person."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TextIO

from failuremap.evaluating.scores import GRADE_REPORT_VERSION, Figures, Score
from failuremap.grading.grades import Grade, GradeStatus
from failuremap.record.json_values import counted
from failuremap.sandbox.options import Environment
from failuremap.writing.escaping import json_text

if TYPE_CHECKING:
    from failuremap.writing.terminal import Terminal


_MOST_NAMED = 20
_GRADE_FIELDS = (
    *("task_id", "status", "solved", "basis", "passed", "passed_variants", "reason", "trusted", "fresh"),
    *("failure", "checks_passed", "checks_total", "code", "feedback", "fields", "passed_extra"),
)


def grade_fields(grade: Grade) -> dict[str, Any]:
    return {name: getattr(grade, name) for name in _GRADE_FIELDS}


def write_score(score: Score, environment: Environment, stream: TextIO) -> None:
    def reasons(by_task: Mapping[str, str]) -> list[dict[str, str]]:
        return [{"task_id": name, "reason": reason} for name, reason in by_task.items()]

    stream.write(f'{{\n  "report_version": {GRADE_REPORT_VERSION},\n')
    stream.write(f'  "environment": {json_text(asdict(environment))},\n  "samples": [')
    for position, (path, line, grade) in enumerate(score.samples):
        sample = {"path": path, "line": line, **grade_fields(grade)}
        stream.write(f"{',' if position else ''}\n    {json_text(sample)}")
    rest = {
        "tasks": [
            {name: value for name, value in asdict(task).items() if name != "passed_extra" or score.has_extra}
            for task in score.tasks
        ],
        "summary": {
            **score.figures,
            "by_category": score.by_category,
            "too_few_samples": score.too_few_samples,
            "unsampled": score.unsampled,
            "ungradable": reasons(score.left_out[GradeStatus.UNGRADABLE]),
            "errors": reasons(score.errors),
            "trusted": score.trusted,
            "on_public_checks": score.on_public_checks,
            "oracle_faults": reasons(score.oracle_faults),
            "failures": score.failures,
            "failed_requests": list(map(asdict, score.failed_requests)),
            "faulty_variants": [
                {"task_id": name, **asdict(fault)}
                for name, faults in score.faulty.items()
                for fault in faults
            ],
        },
    }
    stream.write("\n  ]," + json_text(rest, indent=2).removeprefix("{") + "\n")


def print_score(terminal: Terminal, score: Score, ks: Sequence[int]) -> None:
    for k in ks:
        names = (
            f"solved@{k}",
            f"pass@{k}",
            f"pass_variants@{k}",
            *([f"pass_extra@{k}"] if score.has_extra else []),
        )
        rows = []
        for category, figures in (*score.by_category.items(), ("All", score.figures)):
            counts = (f"{figures[name]:,}" for name in ("tasks", "samples"))
            cells = (category, *counts, *(_figure(figures, name) for name in names))
            rows.append([(cell, "bold" if figures is score.figures else "") for cell in cells])
        terminal.table(("Category", "Tasks", "Samples", *names), rows)
        terminal.line()
    if any(score.figures[f"pass@{k}_stderr"] is not None for k in ks):
        terminal.folded(("In brackets: the standard error, clustered by evaluation group.", "dim"))
    if failures := score.failures:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in failures.items())
        terminal.folded((f"Failures, {counted(sum(failures.values()), 'sample')}: ", "bold"), kinds)
    if public := len(score.on_public_checks):
        share = f"{public:,} of {counted(len(score.tasks), 'task')} rest{'s' * (public == 1)}"
        terminal.folded((f"{share} only on public checks, which a table can pass.", "yellow"))
    for name, reason in score.oracle_faults.items():
        terminal.folded((f"{name} was graded without its oracle: ", "yellow"), reason)
    for name, faults in score.faulty.items():
        for fault in faults:
            terminal.folded((f"{name} has a faulty variant: ", "yellow"), str(fault))
    for k, ids in score.too_few_samples.items():
        print_ids(terminal, f"There is no figure at {k}. With fewer samples", ids)
    if score.has_extra:
        lacking = [task.task_id for task in score.tasks if task.passed_extra is None]
        print_ids(terminal, "With no tests in --extra, and not in pass_extra", lacking)
    print_ids(terminal, "With no sample, and in no figure", score.unsampled)
    failed = [request.custom_id for request in score.failed_requests]
    print_ids(terminal, "Failed, and so no sample", failed, "request")
    print_ids(terminal, "TRUSTED, so graded where a repair can write its own verdict", score.trusted)
    for status, reasons in score.left_out.items():
        for name, reason in reasons.items():
            terminal.folded((f"{name} ({status}) is in no figure: ", "yellow"), reason)
    for name, reason in score.unjudged.items():
        terminal.folded(
            (f"{name} has a sample that could not be graded, and counts as failed: ", "yellow"), reason
        )


def _figure(figures: Figures, name: str) -> str:
    value, error = figures[name], figures[f"{name}_stderr"]
    return "-" if value is None else f"{value:.3f}" + ("" if error is None else f" ({error:.3f})")


def print_ids(terminal: Terminal, heading: str, ids: Sequence[str], noun: str = "task") -> None:
    if ids:
        more = ", and more that --format json names" if len(ids) > _MOST_NAMED else ""
        terminal.folded(
            (f"{heading}, {counted(len(ids), noun)}: ", "yellow"), ", ".join(ids[:_MOST_NAMED]) + more
        )
