"""Warm servers, kept between runs. A hash seed is fixed as Python starts, so each server has just one."""

from __future__ import annotations

import resource

from failuremap.model.execution import Job
from failuremap.sandbox.process import DESCRIPTORS_PER_SERVER, Server
from failuremap.sandbox.setup import Sandbox

_KINDS_PER_JOB = 6  # enough for five seeds and the reference runner
_SPARE_DESCRIPTORS = 256  # for the rest of the program, and for measuring a scratch folder


class Servers:
    def __init__(self, sandbox: Sandbox, jobs: int) -> None:
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.capacity = jobs * _KINDS_PER_JOB
        if descriptors != resource.RLIM_INFINITY:
            free = max(descriptors - _SPARE_DESCRIPTORS, descriptors // 4)
            self.capacity = max(1, min(self.capacity, free // DESCRIPTORS_PER_SERVER))
        self._sandbox = sandbox
        self._kinds: dict[Server, tuple[str, int]] = {}
        self._idle: list[Server] = []

    def take(self, job: Job) -> Server:
        kind = (f"{job.runner}:{job.side}", job.hash_seed)
        for server in reversed(self._idle):
            if self._kinds[server] == kind:
                self._idle.remove(server)
                return server
        if len(self._kinds) >= self.capacity and self._idle:
            # Seeds are used in rotation, so the one used last will be needed last.
            self.discard(self._idle.pop())
        server = Server(self._sandbox, *kind)
        self._kinds[server] = kind
        return server

    def give_back(self, server: Server) -> None:
        self._idle.append(server)

    def discard(self, server: Server) -> None:
        server.close()
        del self._kinds[server]

    def close(self) -> None:
        for server in self._kinds:
            server.stop()
        for server in list(self._kinds):
            self.discard(server)
