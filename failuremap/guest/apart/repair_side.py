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
from ..inside import new_module, rebase
from .dialogue import ABANDON, ASIDE, FAILURE, OPEN, Abandoned, Link, Peer
from .shared_globals import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_DEEPEST_TRACE = 12


class RepairSide(LinkedChild):
    def run(self) -> None:
        parcel = Parcel(self._enter())
        orders = parcel.payload
        names = new_module(self._path)
        state = State(names, *orders["state"])
        callee = _Callee(
            Link(self._kept), Names(names, orders["given"]), state, self._path, orders["explain"]
        )
        if orders["explain"]:  # so that what it printed before it hung is not lost
            sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        kind = "syntax"
        try:
            code = self._code(parcel.bytecode)
            kind = "load"
            exec(parcel.companion("<helpers>"), names)
            helpers_alone, before = dict(names), state.snapshot()
            exec(code, names)
            rebase(helpers_alone, names)
            state.settle(before)
            kind = "no-code"
            callee.solve = names[orders["target"]]
        except BaseException as error:
            callee.fail(kind, "the repair cannot be loaded", error)
        callee.answer_all()


class _Callee(Peer):
    is_script = False

    def __init__(self, link: Link, names: Names, state: State, path: str, explain: bool) -> None:
        super().__init__(link, names, state)
        self.solve: Any = None
        self._path = path
        self._explain = explain
        self._failure = b""
        self._is_serving = False

    def fail(self, kind: str, what: str, error: BaseException) -> None:
        """Record a failure, which becomes the answer to every later call."""
        kind = "memory" if isinstance(error, MemoryError) else kind
        text = error.msg if isinstance(error, SyntaxError) else text_of(error)
        cause = f"{what}: {type(error).__name__}: {text}".removesuffix(": ")
        self._failure = FAILURE + json.dumps([kind, cause[:300], self._trace(error)]).encode()

    def answer_all(self) -> None:
        self._lock.acquire()  # the repair's threads may speak only while it is being called
        message = self._send(None)
        while True:
            try:
                answer = ABANDON if message == ABANDON else self._failure or self._answer(message)
            except Abandoned:
                answer = ABANDON
            except BaseException as error:
                self.fail("crash" if isinstance(error, Exception) else "raised", "solve ended", error)
                answer = self._failure
            if answer == ABANDON and (graph := self._graphs.pop(self._opened - 1, None)):
                graph.is_abandoned = True
                if graph.bridge:
                    graph.bridge.abandon()
            message = self._send(answer)

    def _answer(self, message: bytes) -> bytes:
        if message[:1] != OPEN:
            return super()._answer(message)
        graph = self._graphs[self._opened] = Graph(self, self._opened, self._state)
        self._opened += 1
        answer = self._serve(graph, self.solve, self._read(message)[1], is_last=True)
        if not graph.has_stand_ins:
            del self._graphs[graph.number]
        return answer

    def _ask(self, graph: Graph, *request: Any) -> tuple[bool, Any]:
        # A task or a thread may outlive a call that the script has forgotten.
        return (False, None) if graph.is_abandoned else super()._ask(graph, *request)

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
        return ASIDE + json.dumps(self._trace(error)).encode() if self._explain else b""

    def _trace(self, error: BaseException) -> list[Any]:
        """The repair's own lines and functions, innermost last."""
        if isinstance(error, SyntaxError) and error.filename == self._path:
            return [(error.lineno or 1, "<module>")]
        found, frames = [], error.__traceback__
        while frames:
            code = frames.tb_frame.f_code
            if code.co_filename == self._path:
                found.append((frames.tb_lineno, code.co_name))
            frames = frames.tb_next
        return found[-_DEEPEST_TRACE:]
