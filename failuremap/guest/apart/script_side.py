"""The script's side: a function that asks the repair."""

from __future__ import annotations

import atexit
import json
import os
import sys
from functools import partial
from os import _exit

from ...sandbox.server.child import Parcel
from ...sandbox.server.linked_child import LinkedChild
from ..codec.known_names import Names
from ..codec.nodes import CannotCrossError, text_of
from ..codec.object_graph import Graph, from_json
from ..grading_messages import HIDDEN_TESTS_HOOK, LOAD_HOOK, N_HOOK, TARGET_HOOK, ScriptRequest
from ..hidden_calls import checks_of
from ..messages import MalformedMessageError, checked
from .call_graph import CallGraph
from .dialogue import ABANDON, ANSWER, ASIDE, FAILURE, OPEN, Aside, Breakdown, Link, Peer
from .kept_objects import EQUALS_ANYTHING, KeptGraph, dumps_with_stand_ins
from .logbook import Logkeeper, dumps_any_result
from .shared_globals import ANY, SharedGlobals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import CodeType
    from typing import Any, NoReturn

_STOPPED = 70
_UNREADABLE = "the repair's answer cannot be read"
_OWN_FAILURES = ("no-code", "syntax", "load", "raised", "memory", "crash")


class ScriptSide(LinkedChild):
    def _prepared(self, received: bytes) -> list[CodeType]:
        parcel = Parcel(received)
        request = ScriptRequest(*parcel.payload)
        names = self._new_main()
        logbook = Logkeeper(names, "the repair" if request.taken else request.target)
        shared = SharedGlobals(names, request.shared, request.writable)
        own_end = _ScriptsEnd(Link(self._kept), Names(names, request.given), shared, logbook)
        names[N_HOOK] = request.n
        names[TARGET_HOOK] = own_end.call
        names[LOAD_HOOK] = partial(own_end.take, names, request) if request.taken else own_end.settle
        names[HIDDEN_TESTS_HOOK] = checks_of
        vars(json)["dumps"] = (
            partial(dumps_with_stand_ins, dumps_any_result) if request.taken else dumps_any_result
        )
        vars(os)["_exit"] = logbook.close_and_exit
        atexit.register(logbook.close)
        sys.excepthook = lambda _, error, __: own_end.stop_for(error)
        own_end.guarded(own_end.rehearse, request.rehearsal)
        try:
            exec(self._code(parcel.bytecode), names)
        except SystemExit as end:
            own_end.stop_if_the_repairs(end)
            raise
        return []


class _ScriptsEnd(Peer):
    """A failure ends the process, since a script could catch an exception and pass by it."""

    is_script = True

    def __init__(self, link: Link, names: Names, shared: SharedGlobals, logbook: Logkeeper) -> None:
        super().__init__(link, names, shared)
        self._is_exploring = shared.is_writable(ANY)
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
        if self._shared:
            self._shared.settle()
            self._moved()

    def take(self, script: dict[str, Any], request: ScriptRequest) -> None:
        """Settle, and give the script the repair's targets."""
        self.settle()
        graph = KeptGraph(self, self._opened, self._shared, request.taken, request.operators)
        offered = self._in_turn(self.guarded, self._call, graph, (), {})
        if type(offered) is not dict or offered.keys() != set(request.taken):
            self._stop("crash", _UNREADABLE)
        self._logbook.forget_the_latest()
        graph.name_functions(offered)
        script.update(offered)

    def call(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._in_turn(self.guarded, self._call, None, arguments, keywords)

    def ask(self, graph: CallGraph, target: int | None, method: str, arguments: Any, keywords: Any) -> Any:
        return self._in_turn(self.guarded, self._ask, graph, target, method, arguments, keywords)

    def note(self, graph: CallGraph, value: Any) -> None:
        self._logbook.continued(graph.number, False, value)

    def rehearse(self, calls: Sequence[Sequence[tuple[bytes, bytes]]]) -> None:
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
            self._stop(
                "wrong", f"the script passes {self._logbook.target} a value that cannot cross: {error}"
            )
        except (EOFError, OSError):
            self._stop("crash", "the repair ended without an answer")
        except MalformedMessageError as error:
            self._stop("crash", _UNREADABLE, str(error))
        except Exception as error:  # a type has refused the parts that it was to be made from
            self._stop("crash", _UNREADABLE, f"{type(error).__name__}: {error}")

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
            cause = f"{self._logbook.target} ended: {type(end).__name__}: {text_of(end)}"
            self._stop("raised", cause.removesuffix(": "))

    def complain_of(self, kind: str) -> None:
        what = kind if kind == EQUALS_ANYTHING else f"a value that cannot cross: {kind}"
        self._logbook.uncrossed = f"{self._logbook.target} gave {what}"

    def _call(self, graph: CallGraph | None, arguments: Any, keywords: Any) -> tuple[bool, Any]:
        graph = graph or CallGraph(self, self._opened, self._shared)
        opening = b"%s0 %s" % (OPEN, self._question(graph, None, "__call__", arguments, keywords))
        if self._rehearsed.get(opening):
            graph.number, answer = self._rehearsed[opening].pop()
            reply = self._message(ANSWER, graph, answer.partition(b" ")[2])
        else:
            self._opened += 1
            reply = None
        self._graphs[graph.number] = graph
        self._logbook.called(graph.number, self._logbook.target, arguments, keywords)
        has_raised, value = self._noted(*self._await(reply or self._exchange(opening)))
        self._logbook.answered(graph.number, has_raised, value)
        if not graph.has_stand_ins:
            del self._graphs[graph.number]
            self._logbook.forget(graph.number)
        return has_raised, value

    def _ask(self, graph: CallGraph, *question: Any) -> tuple[bool, Any]:
        target, method, arguments, keywords = question
        if title := isinstance(graph, KeptGraph) and graph.title_of(target, method):
            self._logbook.called(graph.number, title, arguments, keywords)
        has_raised, value = self._noted(*super()._ask(graph, *question))
        if title:
            self._logbook.answered(graph.number, has_raised, value)
        elif has_raised or (target is not None and method not in ("__iter__", "__aiter__")):
            self._logbook.continued(graph.number, has_raised, value)
        return has_raised, value

    def _noted(self, has_raised: bool, value: Any) -> tuple[bool, Any]:
        if has_raised and not isinstance(value, BaseException):
            raise MalformedMessageError("it raises what is no exception")
        if has_raised and isinstance(value, SystemExit):
            self._exits.append(value)
        if has_raised:
            self._raised = value
        return has_raised, value

    def _moved(self) -> set[str]:
        """While exploring, the places that have changed since the last look."""
        if not self._shared or not self._is_exploring:
            return set()
        held, before = self._shared.read(), self._last_seen
        now = {
            place: Graph(self.names, is_script=True).dumps([held[place]], exact=False, is_last=True)
            for place in held
        }
        self._last_seen = now
        self._logbook.moved.update(place for place in held if hasattr(type(held[place]), "__next__"))
        return {place for place in {*before, *now} if before.get(place) != now.get(place)}

    def _read(self, message: bytes) -> tuple[CallGraph, list[Any]]:
        if not self._is_exploring:
            return super()._read(message)
        self._logbook.moved |= self._moved()
        found = super()._read(message)
        self._logbook.written |= self._moved()
        return found

    def _exchange(self, message: bytes) -> bytes:
        received, _, aside = self._link.exchange(message).partition(ASIDE)
        if received[:1] == FAILURE:
            failure, cause, trace = checked(Breakdown, from_json(received[1:]))
            self._logbook.note_trace(trace)
            self._stop(failure if failure in _OWN_FAILURES else "crash", cause)
        self._logbook.note_trace(checked(Aside, from_json(aside)).trace if aside else ())
        back = int(message[1 : message.index(b" ")])
        self._logbook.transcribe(self._opened - 1 - back, message, received)
        return received

    def _stop(self, kind: str, cause: str, detail: str = "") -> NoReturn:
        """End the run. `cause` may be told to whoever wrote the repair, and `detail` may not."""
        try:
            self._logbook.stop(kind, cause[:300], detail[:300])
        finally:
            _exit(_STOPPED)
