"""The kernel's sandbox, and its back end, which runs work on warm servers."""

from __future__ import annotations

import hashlib
import json
import marshal
import os
import sys
import warnings
from contextlib import ExitStack
from functools import lru_cache, partial

from failuremap.sandbox.backend import Backend, Bell, Deliver, Ticket, code_digest
from failuremap.sandbox.jobs import Execution, Job, Pair
from failuremap.sandbox.kernel.confinement import Confinement, confinement_for
from failuremap.sandbox.kernel.interpreter import Interpreter
from failuremap.sandbox.kernel.pairs import PairSession, ReplaySession, Session
from failuremap.sandbox.kernel.precompiler import Precompiler
from failuremap.sandbox.kernel.servers import Servers
from failuremap.sandbox.kernel.watched_run import Loop, Run
from failuremap.sandbox.limits import fault
from failuremap.sandbox.options import Capabilities, Environment, Runner, RunOptions
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.compiler import compiled
from failuremap.version import __version__

_FILE = "<fmap-guest>"
_LARGEST_UNVETTED = 1 << 15  # compiling can take 400 times the size, so a larger one does it in its sandbox
warnings.filterwarnings("ignore", module=_FILE)


class KernelSandbox:
    """Raises `SandboxError` if scripts cannot be confined here, unless the options allow unconfined runs."""

    capabilities = Capabilities(
        name="the kernel",
        python="Python",
        runners=(Runner.FORK, Runner.SPAWN),
        reference_runner=Runner.SPAWN,
        can_refute=True,
        can_set_hash_seed=True,
        can_choose_python=True,
        uses_the_kernel=True,
        refusals=("PermissionError",),
    )

    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.confinement = confinement_for(options)
        support = self.confinement.support
        self.environment = Environment(
            fmap=__version__,
            python=self.confinement.interpreter.version,
            runner=str(options.runner),
            isolation=support.isolation,
            landlock_abi=support.landlock_abi,
            confined=not support.missing,
        )

    def terms(self) -> dict[str, str]:
        environment = self.environment
        return {
            "fmap": f"{environment.fmap} (sandbox {code_digest()})",
            "Python": environment.python,
            "confinement": f"{', '.join(environment.isolation)} (Landlock ABI {environment.landlock_abi})",
        }

    def fingerprint(self) -> str:
        interpreter, rlimits = self.confinement.interpreter, self.confinement.rlimits
        shared_objects = [path for path in interpreter.libraries if ".so" in os.path.basename(path)]
        facts = {
            "terms": self.terms(),  # the fixed limits are in the code, whose digest is here
            "build": [interpreter.build, interpreter.machine],
            "binaries": sorted(map(_digest_of, [interpreter.executable, *shared_objects])),
            "limits": [float(self.options.timeout), self.options.memory],
            "lowered limits": [limit for limit in rlimits.values if limit[0] in rlimits.lowered],
        }
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def new_backend(self, jobs: int) -> Backend:
        return _KernelBackend(self.confinement, jobs)


def _digest_of(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _KernelBackend:
    def __init__(self, confinement: Confinement, jobs: int) -> None:
        self._confinement = confinement
        self._servers = Servers(confinement, jobs)
        self.slots = max(1, min(jobs, self._servers.capacity // 2))
        self._loop = Loop(confinement, self._servers)
        self._precompiler = Precompiler(confinement)
        self._sessions: dict[Ticket, Session] = {}
        self._ended: list[tuple[Ticket, Execution]] = []
        self._bell = Bell()
        self._loop.watch(self._bell.fileno(), self._bell.silence)

    def expect(self, ticket: Ticket) -> None:
        self._precompiler.offer(ticket)

    def start(self, ticket: Ticket) -> None:
        work, ended, launch = ticket.work, partial(self._end, ticket), partial(self._launch, ticket)
        if isinstance(work, Job):
            launch(work, ended)
            return
        try:
            session = (
                PairSession(work, ended) if isinstance(work, Pair) else ReplaySession(work, ended, self._loop)
            )
        except OSError as error:
            ended(fault(f"the sandbox could not start: {error}"))
        else:
            self._sessions[ticket] = session
            session.start(launch)

    def collect(self, *, wait: bool) -> list[tuple[Ticket, Execution]]:
        self._loop.turn(wait=wait and not self._ended)
        self._precompiler.advance()
        ended, self._ended = self._ended, []
        return ended

    def wake(self) -> None:
        self._bell.ring()

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._bell.close)
            for session in self._sessions.values():
                stack.callback(session.close)
            stack.callback(self._precompiler.close)
            stack.callback(self._servers.close)

    def _launch(self, ticket: Ticket, job: Job, ended: Deliver, *, link: int | None = None) -> Run | None:
        parcel = _parcel_of(job, self._confinement.interpreter) if job.guest else ticket.bytecode
        return self._loop.start(job, parcel, ended, patient=ticket.second_try, link=link)

    def _end(self, ticket: Ticket, execution: Execution) -> None:
        self._sessions.pop(ticket, None)
        self._ended.append((ticket, execution))


@lru_cache(maxsize=64)
def _bytecode(source: bytes) -> bytes:
    """Marshalled code, or empty bytes. It is cached, since each source runs many times."""
    code = compiled(source, _FILE)
    return marshal.dumps(code) if code else b""


def _parcel_of(job: Job, interpreter: Interpreter) -> bytes:
    """What a guest program is sent. It has bytecode only if the sandbox runs the same build as `fmap`."""

    def ahead(part: str, source: bytes) -> bytes:
        is_too_costly = job.guest and job.guest.unvetted == part and len(source) > _LARGEST_UNVETTED
        return _bytecode(source) if interpreter.build == sys.version and not is_too_costly else b""

    return wire.parcel(
        job.payload, job.companion, ahead("source", job.source), ahead("companion", job.companion)
    )
