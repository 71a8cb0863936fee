"""`fmap try`: grading one repair, and showing what it did on each check beside the record's own stages."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, TextIO

from failuremap.authoring.case_folder import with_its_includes
from failuremap.corpus.file_reading import read_text
from failuremap.corpus.loader import validated
from failuremap.corpus.lookup import find_one
from failuremap.errors import CANNOT_JUDGE, FAILED
from failuremap.evaluating.score_report import grade_fields
from failuremap.evaluating.scores import GRADE_REPORT_VERSION
from failuremap.grading.exam_making import ExamMaker, packed
from failuremap.grading.exams import Exam
from failuremap.grading.grades import PUBLIC_BASES, FaultyVariant, Grade, GradeStatus, VariantResult
from failuremap.grading.repair_grading import grading, second_tries
from failuremap.pools import steps
from failuremap.pools.delegation import carried_out
from failuremap.pools.in_process import InProcess
from failuremap.reading.case import CHANGE_STYLES
from failuremap.record import check_pairs
from failuremap.record.json_values import brief
from failuremap.record.record import Observation, Record
from failuremap.sandbox.options import Environment
from failuremap.writing.escaping import inert_lines, json_text

if TYPE_CHECKING:
    from failuremap.writing.terminal import Part, Terminal

_NOT_REACHED = "not reached"
_STYLES: dict[str, str] = dict([*CHANGE_STYLES.items(), (_NOT_REACHED, "dim")])
_LONGEST_VALUE = 120


@dataclass(frozen=True, slots=True)
class Tried:
    """What `fmap try` shows. `record` is None unless the repair ran."""

    grade: Grade
    record: Record | None
    faulty: tuple[FaultyVariant, ...]


def try_repair(name: str, records: str | None, file: str, exam_maker: ExamMaker) -> Tried:
    entry, reply = validated(find_one(name, records)), with_its_includes(read_text(file), file)
    task_id = entry.id or name
    with closing(exam_maker.new_pool()) as pool:
        exam, runner = steps.run(pool, exam_maker.exam_for(entry)), InProcess(pool)
        first = carried_out(runner, grading(task_id, [[reply]], packed(exam), thorough=True))
        (grade,) = carried_out(runner, second_tries(first, packed(exam), thorough=True))
    if isinstance(entry, Record) and isinstance(exam, Exam) and grade.recorded:
        return Tried(grade, entry, exam.calibration.faulty)
    return Tried(grade, None, ())


def exit_status(grade: Grade) -> int:
    return 0 if grade.solved else FAILED if grade.status is GradeStatus.GRADED else CANNOT_JUDGE


def _checks(tried: Tried) -> Iterator[tuple[dict[str, Observation | None], str]]:
    if tried.record is None or tried.grade.recorded is None:
        return
    columns = [
        *(stage.recording.observations for stage in tried.record.stages[:2]),
        tried.grade.recorded.observations,
    ]
    for broken, attempt, repair in check_pairs.paired(*columns):
        row = {"broken": broken, "attempt": attempt, "repair": repair}
        yield row, check_pairs.change(broken, repair) if repair else _NOT_REACHED


def _subject(row: dict[str, Observation | None]) -> Observation:
    return next(filter(None, (row["repair"], row["broken"], row["attempt"])))


def print_tried(terminal: Terminal, tried: Tried) -> None:
    grade = tried.grade
    terminal.folded((grade.task_id, "bold cyan"), f"  {tried.record.get('title')}" if tried.record else "")
    if rows := [_cells(row, change) for row, change in _checks(tried)]:
        terminal.line()
        terminal.table(("Check", "Expected", "broken", "attempt", "Repair", "Change"), rows, indent=2)
        terminal.line()
    for variant in grade.variants:
        outcome = ("passes", "green") if variant.passed else (variant.reason, "red")
        terminal.folded("As recorded: " if variant.n is None else f"N = {variant.n}: ", outcome, indent=2)
    for fault in tried.faulty:
        terminal.folded(("The record's fault: ", "yellow"), str(fault), indent=2)
    if shown := _most_telling(grade):
        _print_block(terminal, "The repair printed:", shown.prints)
        _print_block(terminal, "Traceback of the repair (most recent call last):", shown.traceback)
    if grade.trusted:
        terminal.folded(("The repair was trusted: it ran in the script's own sandbox.", "yellow"))
    if grade.oracle_fault:
        terminal.folded(("The oracle was not used: ", "yellow"), grade.oracle_fault)
    if grade.solved and grade.basis in PUBLIC_BASES:
        terminal.folded(("This rests only on public checks: the record has no hidden tests.", "dim"))
    verdict = (
        "passed"
        if grade.solved
        else f"failed ({grade.failure})"
        if grade.status is GradeStatus.GRADED
        else grade.status
    )
    terminal.folded((f"{verdict}: ", "bold green" if grade.solved else "bold red"), grade.reason)


def _cells(row: dict[str, Observation | None], change: str) -> list[Part]:
    subject = _subject(row)
    cells: list[Part] = [str(subject.check), brief(subject.expected, _LONGEST_VALUE)]
    for item in row.values():
        cells.append(
            (brief(item.actual, _LONGEST_VALUE), "green" if item.passed is True else "red") if item else ""
        )
    return [*cells, (change, _STYLES.get(change, ""))]


def _most_telling(grade: Grade) -> VariantResult | None:
    """The variant that the grade's reason describes: the first that failed, or else the recorded one."""
    results = [result for result in (grade.recorded, *grade.variants) if result]
    return next((result for result in results if not result.passed), grade.recorded)


def _print_block(terminal: Terminal, heading: str, text: str) -> None:
    if text:
        terminal.folded((heading, "bold"))
        for line in inert_lines(text):
            terminal.whole(line, indent=2)


def write_tried(tried: Tried, environment: Environment, stream: TextIO) -> None:
    def outcome(item: Observation | None) -> dict[str, Any] | None:
        return item and {"actual": brief(item.actual, 1000), "passed": item.passed is True}

    checks = [
        {
            "check": str(_subject(row).check),
            "expected": brief(_subject(row).expected, 1000),
            **{name: outcome(item) for name, item in row.items()},
            "change": change,
        }
        for row, change in _checks(tried)
    ]
    shown = _most_telling(tried.grade)
    report = {
        "report_version": GRADE_REPORT_VERSION,
        "environment": asdict(environment),
        **grade_fields(tried.grade),
        "oracle_fault": tried.grade.oracle_fault or None,
        "checks": checks,
        "prints": shown.prints if shown else "",
        "traceback": shown.traceback if shown else "",
        "faulty_variants": list(map(asdict, tried.faulty)),
        "variants": [
            {"n": item.n, "passed": item.passed, "reason": item.reason} for item in tried.grade.variants
        ],
    }
    stream.write(json_text(report, indent=2) + "\n")
