"""The dialogue between a script and a repair. Each message is met by exactly one.

A message is a byte for its kind, a number, a space, and a graph's JSON. The number says which call of `solve`
it belongs to: 0 for the latest, 1 for the one before, and so on.
While one side waits for an answer, the other may use an iterator or a function that it was lent.
"""

from __future__ import annotations

import sys
from _thread import RLock
from io import StringIO

from .graph import Graph
from .stand_ins import METHODS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link
    from .names import Names

OPEN, ASK, ANSWER = b"(", b"?", b"="
FAILURE = b"x"  # the repair can answer nothing; a JSON list of the kind, the cause and a trace follows
ABANDON = b"!"  # the script wants no answer after all; the repair says the same once it has stopped
ASIDE = b"\0"  # after this, which JSON never holds, the repair says where an exception came from


class Peer:
    """One end. Subclasses say how a message travels, and what becomes of a fault."""

    is_script: bool

    def __init__(self, link: Link, names: Names) -> None:
        self.names = names
        self._link = link
        self._opened = 0
        self._graphs: dict[int, Graph] = {}  # those that have stand-ins
        self._lock = RLock()

    def ask(self, graph: Graph, target: Any, method: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        """Call a method of the other side's object, and return or raise what it does."""
        with self._lock:
            request = self._request(graph, target, method, arguments, keywords)
            return outcome(*self._await(self._exchange(self._message(ASK, graph, request))))

    def complain_of(self, kind: str) -> None:
        """Called when a check has depended on a value that could not cross."""

    def _exchange(self, message: bytes) -> bytes:
        return self._link.exchange(message)

    def _request(self, graph: Graph, target: Any, method: str, arguments: Any, keywords: Any) -> bytes:
        captures = self.is_script and sys.stdout is not sys.__stdout__
        values = (target, method, captures, keywords or None, *arguments)
        return graph.dumps(values, exact=self.is_script and method != "throw", is_last=False)

    def _await(self, message: bytes) -> tuple[bool, Any]:
        """Whether the other side raised, and what it gave."""
        while message[:1] != ANSWER:
            message = self._exchange(self._answer(message))
        has_raised, value, printed = self._read(message)[1]
        if printed and sys.stdout is not sys.__stdout__:
            sys.stdout.write(printed)
        return has_raised is True, value

    def _answer(self, message: bytes) -> bytes:
        graph, (target, method, *rest) = self._read(message)
        if message[:1] != ASK or method not in METHODS or not graph.has_lent(target):
            raise ValueError("it asks for something that it was not lent")
        return self._serve(graph, getattr(target, method), *rest, is_last=False)

    def _serve(
        self, graph: Graph, function: Any, captures: Any, keywords: Any, *arguments: Any, is_last: bool
    ) -> bytes:
        """Call a function for the other side, and return the answer as a message.

        If the script is capturing stdout, what the repair prints goes back with the answer.
        """
        stdout, printed = sys.stdout, StringIO() if captures and not self.is_script else None
        if printed is not None:
            sys.stdout = printed
        try:
            has_raised, value = False, function(*arguments, **keywords or {})
        except Exception as error:
            has_raised, value = True, error
        finally:
            if printed is not None:
                sys.stdout = stdout
        values = (has_raised, value, printed and printed.getvalue())
        exact = self.is_script and not has_raised
        answer = graph.dumps(values, exact=exact, is_last=is_last or has_raised)
        return self._message(ANSWER, graph, answer) + (self._aside(value) if has_raised else b"")

    def _aside(self, error: BaseException) -> bytes:
        return b""

    def _message(self, mark: bytes, graph: Graph, body: bytes) -> bytes:
        if graph.has_stand_ins:
            self._graphs[graph.number] = graph
        return b"%s%d %s" % (mark, self._opened - 1 - graph.number, body)

    def _read(self, message: bytes) -> tuple[Graph, list[Any]]:
        head, _, body = message.partition(b" ")
        graph = self._graphs[self._opened - 1 - int(head[1:])]
        return graph, graph.loads(body)


def outcome(has_raised: bool, value: Any) -> Any:
    if has_raised:
        raise value
    return value
