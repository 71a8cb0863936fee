"""The repair's side: load it, and answer calls. The repair can do as it likes with all of this."""

from __future__ import annotations

import json
import sys
from os import _exit

from ...sandbox.server.child import Parcel
from ...sandbox.server.linked_child import LinkedChild
from ..codec.known_names import Names
from ..codec.nodes import text_of
from ..codec.object_graph import Graph
from ..grading_messages import Frame, RepairRequest
from ..repair_globals import new_module, rebase
from .call_graph import CallGraph
from .dialogue import ABANDON, ASIDE, FAILURE, OPEN, Abandoned, Aside, Breakdown, Link, Peer, Question
from .kept_objects import KeptGraph
from .shared_globals import SharedGlobals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_DEEPEST_TRACE = 12
_CALLS_TO_WARM_UP = 12


class RepairSide(LinkedChild):
    @classmethod
    def warm_up(cls) -> None:
        """Answer a usual call until Python has specialised the code for it."""
        super().warm_up()
        names, request = {"__name__": ""}, RepairRequest("", (), (), (), False, ())
        end = _RepairsEnd(Link(-1), Names(names, ()), SharedGlobals(names, (), ()), "", request)
        end.function = lambda *arguments: [*arguments]
        values = (*Question(None, "__call__", False, None, 0, None), 1, "a", [0.5, None, [2]], (3,), {"a": 1})
        call = OPEN + b"0 " + Graph(end.names, is_script=True).dumps(values, exact=True, is_last=False)
        with end._lock:
            for _ in range(_CALLS_TO_WARM_UP):
                end._answer(call)

    def run(self) -> None:
        parcel = Parcel(self._enter())
        request = RepairRequest(*parcel.payload)
        names = new_module(self._path)
        shared = SharedGlobals(names, request.shared, request.writable)
        end = _RepairsEnd(Link(self._kept), Names(names, request.given), shared, self._path, request)
        if request.explains:  # so that what it printed before it hung is not lost
            sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        kind = "syntax"
        try:
            code = self._code(parcel.bytecode)
            kind = "load"
            exec(parcel.companion("<helpers>"), names)
            helpers_alone, before = dict(names), shared.snapshot()
            exec(code, names)
            rebase(helpers_alone, names)
            shared.settle(before)
            kind = "no-code"
            offered = {name: names[name] for name in request.taken}
            end.function = (lambda: offered) if offered else names[request.target]
        except BaseException as error:
            end.fail(kind, "the repair cannot be loaded", error)
        end.answer_all()


class _RepairsEnd(Peer):
    is_script = False

    def __init__(
        self, link: Link, names: Names, shared: SharedGlobals, path: str, request: RepairRequest
    ) -> None:
        super().__init__(link, names, shared)
        self.function: Any = None
        self._path = path
        self._request = request
        self._failure = b""
        self._is_serving = False

    def fail(self, kind: str, what: str, error: BaseException) -> None:
        """Record a failure, which becomes the answer to every later call."""
        kind = "memory" if isinstance(error, MemoryError) else kind
        text = error.msg if isinstance(error, SyntaxError) else text_of(error)
        cause = f"{what}: {type(error).__name__}: {text}".removesuffix(": ")
        self._failure = FAILURE + json.dumps(Breakdown(kind, cause[:300], self._trace(error))).encode()

    def answer_all(self) -> None:
        self._lock.acquire()  # the repair's threads may speak only while it is being called
        message = self._send(None)
        while True:
            try:
                answer = ABANDON if message == ABANDON else self._failure or self._answer(message)
            except Abandoned:
                answer = ABANDON
            except BaseException as error:
                self.fail(
                    "crash" if isinstance(error, Exception) else "raised",
                    f"{'the repair' if self._request.taken else self._request.target} ended",
                    error,
                )
                answer = self._failure
            if answer == ABANDON and (graph := self._graphs.pop(self._opened - 1, None)):
                graph.abandon()
            message = self._send(answer)

    def _answer(self, message: bytes) -> bytes:
        if message[:1] != OPEN:
            return super()._answer(message)
        details, taken = (self, self._opened, self._shared), self._request.taken
        graph = self._graphs[self._opened] = KeptGraph(*details, taken) if taken else CallGraph(*details)
        self._opened += 1
        _, question, arguments = self._read_question(message)
        answer = self._serve(graph, self.function, question, arguments, is_last=True)
        if not graph.has_stand_ins:
            del self._graphs[graph.number]
        return answer

    def _ask(self, graph: CallGraph, *question: Any) -> tuple[bool, Any]:
        # A task or a thread may outlive a call that the script has forgotten.
        return (False, None) if graph.is_abandoned else super()._ask(graph, *question)

    def _at_leisure(self, action: Callable[[], Any]) -> Any:
        if self._is_serving:
            return super()._at_leisure(action)
        self._is_serving, self._is_busy = True, False
        self._lock.release()
        try:
            return action()
        finally:
            self._lock.acquire()
            self._is_serving, self._is_busy = False, True

    def _exchange(self, message: bytes) -> bytes:
        received = self._send(message)
        if received == ABANDON:
            raise Abandoned
        return received

    def _send(self, message: bytes | None) -> bytes:
        try:
            return self._link.receive() if message is None else self._link.exchange(message)
        except (EOFError, OSError):
            try:
                sys.stdout.flush()
            finally:
                _exit(0)

    def _aside(self, error: BaseException) -> bytes:
        return ASIDE + json.dumps(Aside(self._trace(error))).encode() if self._request.explains else b""

    def _trace(self, error: BaseException) -> tuple[Frame, ...]:
        """The repair's own lines and functions, innermost last."""
        if isinstance(error, SyntaxError) and error.filename == self._path:
            return (Frame(error.lineno or 1, "<module>"),)
        found, frames = [], error.__traceback__
        while frames:
            code = frames.tb_frame.f_code
            if code.co_filename == self._path:
                found.append(Frame(frames.tb_lineno or 1, code.co_name))
            frames = frames.tb_next
        return tuple(found[-_DEEPEST_TRACE:])
