"""Mutate a reference, run the mutants through the checks, and prove the survivors wrong."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq

from failuremap.auditing.audits import Audit, AuditStatus, Survivor, findings_of
from failuremap.auditing.pasted_observe import calls_observe, observe_for
from failuremap.auditing.project_audit import audited_project
from failuremap.corpus.pointer_lines import located
from failuremap.errors import SandboxError
from failuremap.grading.exam_making import ExamMaker
from failuremap.grading.mutation_runs import Subject, unreadable
from failuremap.grading.oracles import Oracles
from failuremap.grading.reference import Candidate, ReferenceKind
from failuremap.guest.requests import Found, Hole, Kill, Killed, Mutants, ObstacleError, Prove, Proved, Search
from failuremap.pools.steps import Steps, streamed, together
from failuremap.record.record import Record, Rejected
from failuremap.verifying.rows import Row, Status

_WORK = "the audit"
_SURVIVORS_OF_A_GROUP = 32  # each group makes the calls anew, which costs as much as three survivors do


class Auditor:
    def __init__(self, exam_maker: ExamMaker, oracles: Oracles, seed: int) -> None:
        self.ids: set[str | None] = set()  # of the entries so far
        self._exam_maker = exam_maker
        self._oracles = oracles
        self._seed = seed

    def audits(self, entries: Iterable[Record | Rejected]) -> Generator[Audit, None, None]:
        with closing(self._exam_maker.new_pool()) as pool:
            yield from streamed(pool, map(self._audit, entries))

    def with_warnings(self, judged: Iterable[tuple[Record | Rejected, Row]]) -> Generator[Row, None, None]:
        """Each of the gate's rows, with the audit's findings added if its record has verified."""

        def warned(entry: Record | Rejected, row: Row) -> Steps[Row]:
            if not isinstance(entry, Record) or row.status is not Status.VERIFIED:
                return row
            findings = findings_of((yield from self._audit(entry)))
            placed = located(findings, entry.text, entry.origin.line, entry.origin.column)
            return replace(row, findings=(*row.findings, *placed))

        with closing(self._exam_maker.new_pool()) as pool:
            yield from streamed(pool, (warned(*pair) for pair in judged))

    def _audit(self, entry: Record | Rejected) -> Steps[Audit]:
        self.ids.add(entry.id)
        audit = Audit(entry.id, entry.origin, AuditStatus.UNKNOWN)
        try:
            exam = yield from self._exam_maker.exam_for(entry)
            subject = Subject.of(entry, exam, self._oracles, self._seed)
            if subject.exam.calibration.jobs.spec.project:
                return (yield from audited_project(audit, subject))
            if reference := (yield from subject.reference()):
                audit = replace(audit, reference=reference[0])
                return (yield from _audited(audit, subject, reference[1], Mutants(reference[1].own)))
            program, mutants = yield from _searched(subject)
            audit = replace(audit, reference=ReferenceKind.SEARCH)
            found = yield from _audited(audit, subject, program, mutants)
            if found.survivors:
                return found
            # The program may be wrong, so the more far-fetched edits that might mend it are tried too.
            far_fetched = mutants._replace(by_repair_edits=True, rivals=())
            more = yield from _audited(audit, subject, program, far_fetched)
            totals = {
                name: getattr(found, name) + getattr(more, name) for name in ("mutants", "killed", "unproven")
            }
            return replace(more, **totals)
        except ObstacleError as error:
            return replace(audit, reason=str(error))
        except SandboxError as error:
            return replace(audit, status=AuditStatus.ERROR, reason=str(error))


def _searched(subject: Subject) -> Steps[tuple[Candidate, Mutants]]:
    """Search for a program that passes the checks. It stands in for a reference, though it may be wrong.

    Also returns its mutants, which include the other passing programs that were found.
    """
    broken, attempt = subject.stage("broken"), subject.stage("attempt")
    found = yield from subject.answer(Search((broken.own, attempt.own)), Found, _WORK)
    helpers = subject.exam.calibration.jobs.spec.helpers if broken.given != attempt.given else broken.given
    for own in found.programs:
        program = Candidate(own, helpers, "")
        if not (yield from subject.graded(_whole(program, own))).failure:
            rivals = tuple(other for other in found.programs if other != own)
            return program, Mutants(own, constants=found.constants, rivals=rivals)
    raise ObstacleError(
        f"it has no reference, and none of {found.tried:,} programs near broken and attempt passes; "
        "add an oracle that defines solve()"
    )


def _audited(audit: Audit, subject: Subject, program: Candidate, mutants: Mutants) -> Steps[Audit]:
    hidden = subject.exam.hidden
    kill = Kill(
        mutants, hidden.extra.suite(subject.exam.calibration.jobs.spec.entry_point) if hidden else None
    )
    first = yield from subject.answer(kill, Killed, _WORK)
    if (size := first.end) < 2:
        raise ObstacleError(unreadable(_WORK, "its share of the mutants is too small"))
    others = (
        subject.answer(kill._replace(share=(at, at + size), baseline=first.baseline), Killed, _WORK)
        for at in range(size, first.total, size)
    )
    shares = [first, *(yield from together(others))]
    tried = sum(share.tried for share in shares)
    if not tried:
        raise ObstacleError("the reference has nothing to mutate")
    alive = [source for share in shares for source in share.survivors]
    if audit.reference is ReferenceKind.SEARCH:
        alive.sort(
            key=lambda source: len(_whole(program, source))
        )  # the plainest is the likeliest to be right
    groups = _grouped(alive, program.own, max(size // 2, _SURVIVORS_OF_A_GROUP))
    put_off = first.baseline.put_off
    proofs = yield from together(
        _proofs(subject, program, group, audit.reference, put_off) for group in groups
    )
    survivors = [survivor for item in proofs for survivor in item.holes.values()]
    if sum(bool(item.holes) for item in proofs) > 1:  # two groups may have found one hole
        differing = {source for item in proofs for source in item.differing}
        shown = [source for source in alive if source in differing]
        survivors = list((yield from _proofs(subject, program, shown, audit.reference, ())).holes.values())
    return replace(
        audit,
        status=AuditStatus.WEAK if survivors else AuditStatus.HELD,
        has_valid=proofs[0].has_valid,
        mutants=tried,
        killed=tried - len(alive) + sum(item.failed for item in proofs),
        unproven=sum(item.unproven for item in proofs),
        survivors=tuple(survivors),
        never_run=program.lines_at(first.baseline.never_run),
    )


def _grouped(survivors: list[str], reference: str, most: int) -> list[list[str]]:
    """One or more groups of even size. Edits of one place stay together, since they are often equal."""
    by_place = sorted(survivors, key=lambda source: sum(takewhile(bool, map(eq, source, reference))))
    count = max(1, math.ceil(len(survivors) / most))
    numbers = {source: at * count // len(survivors) for at, source in enumerate(by_place)}
    return [[source for source in survivors if numbers[source] == number] for number in range(count)]


@dataclass(frozen=True, slots=True)
class _Proofs:
    """The outcome of trying to prove survivors wrong.

    `holes` is keyed by the mutant's source, and has one mutant for each hole; `differing` has them all.
    `failed` counts the mutants that a variant which was put off, or the real grader, then failed.
    """

    holes: dict[str, Survivor]
    differing: list[str]
    failed: int
    unproven: int
    has_valid: bool


def _proofs(
    subject: Subject,
    program: Candidate,
    survivors: list[str],
    kind: ReferenceKind | None,
    put_off: tuple[int | None, ...],
) -> Steps[_Proofs]:
    alive = survivors
    while True:
        proved = yield from subject.answer(Prove(program.own, tuple(alive), put_off), Proved, _WORK)
        holes = {hole.survivor: _survivor(hole, subject, program, kind) for hole in proved.holes}
        if not holes.keys() <= set(alive):
            raise ObstacleError(unreadable(_WORK, "it names a mutant that was not sent"))
        grades = yield from together(subject.graded(survivor.code) for survivor in holes.values())
        failed = {source for source, grade in zip(holes, grades, strict=True) if grade.failure}
        if not failed:
            settled = {*proved.unproven, *proved.killed}
            differing = [source for at, source in enumerate(alive) if at not in settled]
            killed = len(survivors) - len(alive) + len(proved.killed)
            return _Proofs(holes, differing, killed, len(proved.unproven), proved.has_valid)
        alive = [source for source in alive if source not in failed]


def _survivor(hole: Hole, subject: Subject, program: Candidate, kind: ReferenceKind | None) -> Survivor:
    check = None if kind is ReferenceKind.SEARCH else hole.check
    if check and calls_observe(check):
        check = observe_for(subject.record, subject.oracle) + check
    return Survivor(_whole(program, hole.program), *hole.difference, program.whole(program.own), check)


def _whole(program: Candidate, mutant: str) -> str:
    """A complete repair, from the text of a mutant that an answer gave."""
    try:
        return program.whole(mutant)
    except SyntaxError as error:
        raise ObstacleError(
            unreadable(_WORK, f"a program in it cannot be parsed: {error.msg:.200}")
        ) from None
