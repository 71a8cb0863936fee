"""The script's side: a `solve` that asks the repair."""

from __future__ import annotations

import atexit
import json
import os
import sys
from os import _exit

from ...sandbox.server.child import Parcel
from ...sandbox.server.linked_child import LinkedChild
from ..codec.known_names import Names
from ..codec.nodes import CannotCrossError, text_of
from ..codec.object_graph import Graph
from ..hidden_calls import checks_of
from .dialogue import ABANDON, ANSWER, ASIDE, FAILURE, OPEN, Link, Peer
from .logbook import Logkeeper, dumps_any_result
from .shared_globals import ANY, State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any, NoReturn

_STOPPED = 70
_OWN_FAILURES = ("no-code", "syntax", "load", "raised", "memory", "crash")


class ScriptSide(LinkedChild):
    def _prepared(self, received: bytes) -> list[CodeType]:
        parcel = Parcel(received)
        orders = parcel.payload
        names = self._new_main()
        logbook = Logkeeper(names, orders["marker"])
        state = State(names, *orders["state"])
        caller = _Caller(Link(self._kept), Names(names, orders["given"]), state, logbook)
        names.update(zip(orders["hooks"], (orders["n"], caller.solve, caller.settle, checks_of)))
        vars(json)["dumps"] = dumps_any_result
        vars(os)["_exit"] = logbook.close_and_exit
        atexit.register(logbook.close)
        sys.excepthook = lambda _, error, __: caller.stop_for(error)
        caller.guarded(caller.rehearse, orders["rehearsal"])
        try:
            exec(self._code(parcel.bytecode), names)
        except SystemExit as end:
            caller.stop_if_the_repairs(end)
            raise
        return []


class _Caller(Peer):
    """The script's end.

    A failure ends the process, since a script could catch an exception and pass by it.
    """

    is_script = True

    def __init__(self, link: Link, names: Names, state: State, logbook: Logkeeper) -> None:
        super().__init__(link, names, state)
        self._is_exploring = state.is_writable(ANY)
        self._last_seen: dict[str, bytes] = {}
        self._logbook = logbook
        self._rehearsed: dict[bytes, list[tuple[int, bytes]]] = {}
        self._raised: BaseException | None = None
        self._exits: list[SystemExit] = []

    @property
    def can_ask(self) -> bool:
        return super().can_ask and not self._logbook.is_closed  # then the interpreter is tidying up

    def settle(self) -> None:
        """Called where the script would load the repair."""
        if self._state:
            self._state.settle()
            self._moved()

    def solve(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._in_turn(self.guarded, self._call, arguments, keywords)

    def ask(self, graph: Graph, target: int | None, method: str, arguments: Any, keywords: Any) -> Any:
        return self._in_turn(self.guarded, self._ask, graph, target, method, arguments, keywords)

    def note(self, graph: Graph, value: Any) -> None:
        self._logbook.continued(graph.number, False, value)

    def rehearse(self, calls: list[list[tuple[bytes, bytes]]]) -> None:
        """Send an earlier run's calls to the repair in this order, and keep the answers for the script.

        A call that took several messages cannot be answered in advance, so the script will make it again.
        """
        for exchanges in calls:
            self._opened += 1
            for sent, earlier in exchanges:
                received = self._link.exchange(sent).partition(ASIDE)[0]
                if received != earlier:
                    break
            if len(exchanges) == 1 and received[:1] == ANSWER:
                self._rehearsed.setdefault(sent, []).append((self._opened - 1, received))
            else:
                while self._link.exchange(ABANDON)[:1] not in (ABANDON, FAILURE):
                    pass

    def guarded(self, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except CannotCrossError as error:
            self._logbook.needed_class = error.needed_class
            self._stop("wrong", f"the script passes solve a value that cannot cross: {error}")
        except (EOFError, OSError):
            self._stop("crash", "the repair ended without an answer")
        except Exception as fault:
            self._stop("crash", "the repair's answer cannot be read", f"{type(fault).__name__}: {fault}")

    def stop_for(self, error: BaseException) -> NoReturn:
        """Stop for an uncaught exception.

        Only the repair's own is quoted to it: another may hold an answer.
        """
        name, text = type(error).__name__, text_of(error)
        if error is self._raised:
            kind = "memory" if isinstance(error, MemoryError) else "raised"
            self._stop(kind, f"the script was ended by {name}: {text}".removesuffix(": "))
        self._stop("wrong", f"the script was ended by {name}", text)

    def stop_if_the_repairs(self, end: SystemExit) -> None:
        """The script may catch the repair's exit, but must not end by it: the status could be 0."""
        if any(end is own for own in self._exits):
            self._stop("raised", f"solve ended: {type(end).__name__}: {text_of(end)}".removesuffix(": "))

    def complain_of(self, kind: str) -> None:
        self._logbook.uncrossed = kind

    def _call(self, arguments: Any, keywords: Any) -> tuple[bool, Any]:
        graph = Graph(self, self._opened, self._state)
        opening = b"%s0 %s" % (OPEN, self._request(graph, None, "solve", arguments, keywords))
        if self._rehearsed.get(opening):
            graph.number, answer = self._rehearsed[opening].pop()
            reply = self._message(ANSWER, graph, answer.partition(b" ")[2])
        else:
            self._opened += 1
            reply = None
        self._graphs[graph.number] = graph
        self._logbook.called(graph.number, arguments, keywords)
        has_raised, value = self._checked(*self._await(reply or self._exchange(opening)))
        self._logbook.answered(graph.number, has_raised, value)
        if not graph.has_stand_ins:
            del self._graphs[graph.number]
            self._logbook.forget(graph.number)
        return has_raised, value

    def _ask(self, graph: Graph, *request: Any) -> tuple[bool, Any]:
        has_raised, value = self._checked(*super()._ask(graph, *request))
        target, method = request[:2]
        if has_raised or (target is not None and method not in ("__iter__", "__aiter__")):
            self._logbook.continued(graph.number, has_raised, value)
        return has_raised, value

    def _checked(self, has_raised: bool, value: Any) -> tuple[bool, Any]:
        if has_raised and not isinstance(value, BaseException):
            raise TypeError("it raises what is no exception")
        if has_raised and isinstance(value, SystemExit):
            self._exits.append(value)
        if has_raised:
            self._raised = value
        return has_raised, value

    def _moved(self) -> set[str]:
        """While exploring, the places that have changed since the last look."""
        if not self._state or not self._is_exploring:
            return set()
        held, before = self._state.read(), self._last_seen
        now = {place: Graph(self, 0).dumps([held[place]], exact=False, is_last=True) for place in held}
        self._last_seen = now
        self._logbook.moved.update(place for place in held if hasattr(type(held[place]), "__next__"))
        return {place for place in {*before, *now} if before.get(place) != now.get(place)}

    def _read(self, message: bytes) -> tuple[Graph, list[Any]]:
        if not self._is_exploring:
            return super()._read(message)
        self._logbook.moved |= self._moved()
        found = super()._read(message)
        self._logbook.written |= self._moved()
        return found

    def _exchange(self, message: bytes) -> bytes:
        received, _, aside = self._link.exchange(message).partition(ASIDE)
        if received[:1] == FAILURE:
            kind, cause, trace = json.loads(received[1:])
            self._logbook.note_trace(trace)
            self._stop(kind if kind in _OWN_FAILURES else "crash", str(cause))
        self._logbook.note_trace(json.loads(aside) if aside else [])
        back = int(message[1 : message.index(b" ")])
        self._logbook.transcribe(self._opened - 1 - back, message, received)
        return received

    def _stop(self, kind: str, cause: str, detail: str = "") -> NoReturn:
        """End the run. `cause` may be told to whoever wrote the repair, and `detail` may not."""
        try:
            self._logbook.stop(kind, cause[:300], detail[:300])
        finally:
            _exit(_STOPPED)
