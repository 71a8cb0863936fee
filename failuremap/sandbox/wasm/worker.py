"""A worker's program: run each request in a new instance, one at a time, until `fmap` goes."""

from __future__ import annotations

import json
import marshal
import os
import queue
import shutil
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

from failuremap.sandbox import limits
from failuremap.sandbox.jobs import Ending
from failuremap.sandbox.options import MAX_LARGE_STREAM_BYTES, MAX_SCRATCH_BYTES, MAX_SCRATCH_ENTRIES
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.wasm import worker_notes
from failuremap.sandbox.wasm.engine import WasmEngine
from failuremap.sandbox.wasm.mailboxes import Replayer, Sender
from failuremap.sandbox.wasm.worker_messages import (
    Ended,
    News,
    Pulse,
    Request,
    Started,
    WorkerSettings,
    line_of,
)
from failuremap.sizes import MIB, size_text

_PULSE = 0.05  # seconds
_LEAST_SHARE = 0.03  # of a core; a run that gets less is taken to be waiting for something else
_MOST_SENT = 4 * MAX_LARGE_STREAM_BYTES
_ENGINES_OWN_MEMORY = 512 * MIB  # it holds the scratch folder, whose names it does not limit
_LONGEST_NOTE = 256
_MOST_MODULES_TO_COMPILE = 200


def main() -> None:
    _abort_quietly()
    settings = WorkerSettings(*_received())
    if sys.argv[1] == "survey":
        print(json.dumps(WasmEngine(settings).survey()))
    else:
        _Worker(settings).serve()


def _received() -> Any:
    size = wire.payload_size(sys.stdin.buffer.read(wire.HEADER_SIZE))
    return marshal.loads(sys.stdin.buffer.read(size))


class _Worker:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._engine = WasmEngine(settings)
        self._most_memory = _peak_memory() + settings.memory + _ENGINES_OWN_MEMORY
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._mailbox: str | None = None
        self._run: _Run | None = None
        self._speaking = threading.RLock()

    def serve(self) -> NoReturn:
        for duty in (self._listen, self._watch):
            threading.Thread(target=duty, daemon=True).start()
        try:
            while True:
                self._carry_out(self._requests.get())
        except BaseException as error:
            self.give_up(Ending.HARNESS_FAULT, f"the engine's worker failed: {error}")

    def say(self, news: News) -> None:
        line = self._settings.secret + line_of(news)
        with self._speaking:
            for stream in (sys.stdout.buffer, sys.stderr.buffer):
                stream.write(line)
                stream.flush()

    def give_up(self, ending: Ending, cause: str) -> NoReturn:
        """Report this ending and exit, which is the only way to stop an instance."""
        with self._speaking:
            try:
                self.say(Ended(ending, cause[:300]))
            except OSError:
                self._leave()
            os._exit(1)

    def _carry_out(self, request: Request) -> None:
        run = _Run(self, request)
        self.say(Started())
        self._run = run
        complaint = self._engine.run(request, run.send, run.note)
        with self._speaking:
            self._run = None
            self.say(run.finish(complaint))
        self._engine.compile_for_later(run.uncompiled)

    def _listen(self) -> None:
        """Queue requests from stdin. Exit when it closes, which means that `fmap` has gone."""
        try:
            while True:
                request = Request(*_received())
                self._mailbox = request.mailbox
                self._requests.put(request)
        finally:
            self._leave()

    def _leave(self) -> NoReturn:
        if self._mailbox:
            shutil.rmtree(os.path.dirname(self._mailbox), ignore_errors=True)
        if self._settings.folder_is_temporary:
            shutil.rmtree(self._settings.folder, ignore_errors=True)
        os._exit(0)

    def _watch(self) -> None:
        while True:
            time.sleep(_PULSE)
            with self._speaking, suppress(OSError):
                if self._run and _peak_memory() > self._most_memory:
                    self.give_up(Ending.MEMORY, limits.too_much_memory(self._settings.memory))
                if self._run:
                    self.say(self._run.pulse())


class _Run:
    """The engine calls `send` and `note` from a thread of its own, with whatever the instance chooses."""

    def __init__(self, worker: _Worker, request: Request) -> None:
        self.uncompiled: set[str] = set()
        self._worker = worker
        self._source_size = len(request.source)
        self._other_side: Sender | Replayer | None = None
        if request.partners_mailbox:
            self._other_side = Sender(request.partners_mailbox)
        elif request.mailbox:
            self._other_side = Replayer(request.mailbox, request.rounds)
        self._room_to_send = _MOST_SENT if self._other_side else 0
        self._has_begun = self._has_slept = False
        self._exit_code: int | None = None
        self._excess = ""
        self._alarm = float("inf")
        self._cpu_at_start = time.process_time()
        self._last_pulse = (time.monotonic(), self._cpu_at_start)

    def send(self, data: bytes) -> None:
        self._room_to_send -= len(data)
        if self._other_side is None or self._room_to_send < 0:
            self._worker.give_up(
                Ending.OUTPUT_LIMIT, f"sent more than its link takes, {size_text(_MOST_SENT)}"
            )
        try:
            self._other_side.send(data)
        except OSError as error:
            cause = f"a message could not be passed on in the temporary directory: {error.strerror}"
            self._worker.give_up(Ending.HARNESS_FAULT, cause)

    def note(self, note: bytes) -> None:
        if len(note) > _LONGEST_NOTE:
            self._worker.give_up(Ending.OUTPUT_LIMIT, "wrote to the engine's own stream")
        with suppress(ValueError, OverflowError):
            self._heed(note[:1], note[1:])

    def pulse(self) -> Pulse:
        now, cpu = time.monotonic(), time.process_time()
        if cpu > self._alarm:
            self._worker.give_up(Ending.SIGNALLED, "ended by its own alarm")
        (then, cpu_then), self._last_pulse = self._last_pulse, (now, cpu)
        wants_to_run = not self._has_slept and cpu - cpu_then > _LEAST_SHARE * (now - then)
        self._has_slept = False
        return Pulse(cpu - self._cpu_at_start, wants_to_run)

    def finish(self, complaint: str) -> Ended:
        if self._other_side:
            self._other_side.close()
        agrees = isinstance(self._other_side, Replayer) and self._other_side.agrees
        if not self._has_begun:
            said = complaint.strip().rpartition("\n")[2][:300]
            return Ended(Ending.HARNESS_FAULT, f"the engine could not start the run: {said}")
        if self._excess:
            end = Ended(Ending.OUTPUT_LIMIT, self._excess)
        elif self._exit_code is None:
            end = Ended(Ending.SIGNALLED, "stopped by the engine, as by abort()")
        else:
            end = Ended(Ending.EXITED, exit_code=self._exit_code)
        return end._replace(agrees=agrees, can_go_on=True)

    def _heed(self, kind: bytes, argument: bytes) -> None:
        match kind:
            case worker_notes.BEGUN:
                self._has_begun = True
            case worker_notes.EXIT:
                self._exit_code = int(argument) & 0xFF
            case worker_notes.SLEEPING:
                self._has_slept = True
            case worker_notes.ALARM:
                self._alarm = time.process_time() + int(argument)
            case worker_notes.UNCOMPILED if len(self.uncompiled) < _MOST_MODULES_TO_COMPILE:
                self.uncompiled.add(argument.decode())
            case worker_notes.SCRATCH:  # script.py does not count toward the quota
                size, entries = map(int, argument.split())
                if entries - 1 > MAX_SCRATCH_ENTRIES:
                    self._excess = limits.TOO_MANY_ENTRIES
                elif size - self._source_size > MAX_SCRATCH_BYTES:
                    self._excess = limits.TOO_MANY_BYTES


if sys.platform == "win32":
    import ctypes

    _kernel = ctypes.WinDLL("kernel32")
    _THIS_PROCESS = ctypes.c_void_p(-1)
    _NO_DIALOGS = 0x8003  # SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX and SEM_NOOPENFILEERRORBOX

    def _abort_quietly() -> None:
        _kernel.SetErrorMode(_NO_DIALOGS)

    def _peak_memory() -> int:
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS: the peak working set is its second word
        _kernel.K32GetProcessMemoryInfo(_THIS_PROCESS, counters, ctypes.sizeof(counters))
        return int(counters[1])

else:

    def _abort_quietly() -> None:
        """Make an abort leave no core file."""
        with suppress(ImportError):
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def _peak_memory() -> int:
        with suppress(ImportError):
            import resource

            unit = 1 if sys.platform == "darwin" else 1024
            return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return 0
