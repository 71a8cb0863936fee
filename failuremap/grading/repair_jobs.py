"""Building the jobs that run a repair against a record's checks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from failuremap.grading.global_state import ANY_PLACE, SharedNames
from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.script_parts import Parts
from failuremap.grading.transcripts import Call
from failuremap.guest.grading_messages import InsideRequest, RepairRequest, ScriptRequest
from failuremap.sandbox.jobs import GuestProgram, Job, Pair, Replay, Round
from failuremap.sandbox.options import Runner, RunOptions
from failuremap.syntax.statements import names_defined

_SHARE_FOR_EARLIER_VARIANTS = 0.1  # of the timeout
_SCRIPT_OUTLASTS = 1.25  # so that it can say how far a repair got that ran out of time
_INSIDE = GuestProgram("inside:InsideRun", may_claim_memory=True, unvetted="companion")
_SCRIPT_SIDE = GuestProgram("apart.script_side:ScriptSide", is_long_running=True, has_large_output=True)
_REPAIR_SIDE = GuestProgram("apart.repair_side:RepairSide", is_long_running=True, unvetted="source")


@dataclass(frozen=True, slots=True)
class RepairJobs:
    """Each method that gives a job, a pair or a replay is one way to run a repair of this record."""

    parts: Parts
    spec: RepairSpec
    options: RunOptions
    gives_more: bool = True  # whether more of the script's classes may be given to the repair
    shared: SharedNames = field(default_factory=SharedNames)

    @classmethod
    def of(cls, parts: Parts, options: RunOptions) -> RepairJobs:
        return cls(parts, parts.spec(), options)

    def can_give(self, name: str) -> bool:
        return self.gives_more and name in self.parts.broken.names - self.parts.wanted

    def also_giving(self, names: Iterable[str]) -> RepairJobs:
        wanted = self.parts.wanted.union(names)
        if wanted == self.parts.wanted:
            return self
        jobs = replace(RepairJobs.of(replace(self.parts, wanted=wanted), self.options), shared=self.shared)
        return jobs.exploring() if ANY_PLACE in self.shared.writable else jobs

    def exploring(self) -> RepairJobs:
        """Jobs for the record's own stages, which carry every global and log those that change."""
        return replace(self, shared=self.parts.broken.uses(self.parts.wanted).possible())

    def plain(self, source: str) -> Job:
        return Job(_encoded(source), Runner(self.options.runner))

    def trusting(self, code: str, n: int | None) -> Job:
        """The job for `--trust-repairs`: the repair runs as part of the script, and shares its globals."""
        source = self.parts.broken.spliced(n, code, names_defined(code))
        return self.plain(source or "raise SystemExit('the repair redefines nothing in the script')")

    def inside(self, code: str, variants: Sequence[int | None]) -> Job:
        request = InsideRequest(
            self.spec.entry_point,
            self.spec.given,
            self.spec.withheld,
            tuple(variants),
            shares_globals=bool(self.shared.names) or self.parts.broken.inspects_a_target,
            seconds_to_begin=_SHARE_FOR_EARLIER_VARIANTS * self.options.timeout,
            taken=self.spec.taken,
        )
        return self._job(_INSIDE, request, self.spec.checks, code, 1)

    def pair(self, code: str, n: int | None, timeouts: float, rehearsal: Sequence[Call] = ()) -> Pair:
        request = ScriptRequest(
            self.spec.entry_point,
            self.spec.given,
            *self._shared_places(),
            n,
            tuple(rehearsal),
            self.spec.taken,
            self.spec.operators,
        )
        script = self._job(_SCRIPT_SIDE, request, self.spec.checks, "", _SCRIPT_OUTLASTS * timeouts)
        return Pair(script, self._repairs_side(code, timeouts, explains=True))

    def wildcard_pair(self, n: int | None) -> Pair:
        """A pair whose script has a mock for the target, and never calls the repair.

        It is a pair only because a pair's script can print values that JSON lacks.
        """
        pair = self.pair("", n, 1)
        return replace(pair, lead=replace(pair.lead, source=_encoded(self.parts.broken.with_a_wildcard(n))))

    def replay(self, code: str, rounds: Iterable[Round], timeouts: float) -> Replay:
        return Replay(self._repairs_side(code, timeouts, explains=False), tuple(rounds))

    def _repairs_side(self, code: str, timeouts: float, *, explains: bool) -> Job:
        request = RepairRequest(
            self.spec.entry_point, self.spec.given, *self._shared_places(), explains, self.spec.taken
        )
        return self._job(_REPAIR_SIDE, request, code, self.spec.helpers, timeouts)

    def _shared_places(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return tuple(sorted(self.shared.names)), tuple(sorted(self.shared.writable))

    def _job(
        self, guest: GuestProgram, request: tuple[object, ...], source: str, companion: str, timeouts: float
    ) -> Job:
        return replace(
            self.plain(source),
            guest=guest,
            timeouts=timeouts,
            companion=_encoded(companion),
            payload=tuple(request),
        )


def _encoded(source: str) -> bytes:
    return source.encode("utf-8", "surrogatepass")
