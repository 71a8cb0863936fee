"""The dialogue between a script and a repair. Each message is met by exactly one.

A message is a byte for its kind, a number, a space, and a graph's JSON. The number says which call of the
repair it belongs to: 0 for the latest, 1 for the one before, and so on.
While one side waits for an answer, the other may use an iterator or a function that it was lent.
"""

from __future__ import annotations

import os
import sys
from _thread import RLock
from functools import partial
from io import StringIO

from ...sandbox.server import wire
from ..grading_messages import Frame
from ..messages import MalformedMessageError, Message, checked, prepare
from .awaiting import SERVICES, running_loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..codec.known_names import Names
    from .call_graph import CallGraph
    from .shared_globals import SharedGlobals


OPEN, ASK, ANSWER = b"(", b"?", b"="
FAILURE = b"x"  # the repair can answer nothing; a `Breakdown` follows, as JSON
ABANDON = b"!"  # the script wants no answer after all; the repair says the same once it has stopped
ASIDE = b"\0"  # after this, which JSON never holds, the repair says where an exception came from: an `Aside`
_RELEASE = "release"
_LARGEST_MESSAGE = 64 << 20
_MOST_DIGITS = 18
_READ_SIZE = 1 << 16


class Question(Message):
    """The first values of an `OPEN` or an `ASK`. The positional arguments follow."""

    target: int | None  # the number of a lent object
    method: str
    captures_stdout: bool
    has_the_loop: bool | None  # whether the sender has the real event loop; None if that is no news
    task: int
    keywords: Any


class Answer(Message):
    has_raised: bool
    value: Any
    printed: str | None


class Aside(Message):
    trace: tuple[Frame, ...]


class Breakdown(Message):
    failure: str
    cause: str
    trace: tuple[Frame, ...]


prepare(Question, Answer, Aside, Breakdown, Frame)
_QUESTION_SIZE = len(Question._fields)


class Abandoned(KeyboardInterrupt):
    """The script has sent `ABANDON`. An event loop of the repair's would swallow most other exceptions."""


class Link:
    """What is sent is held back until there is nothing left to read, so a batch of calls costs one write."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent = bytearray()
        self._unread = bytearray()

    def exchange(self, message: bytes) -> bytes:
        self._unsent += wire.frame(message)
        return self.receive()

    def receive(self) -> bytes:
        """Raises `EOFError` or `OSError` once the other side has gone."""
        size = wire.payload_size(self._take(wire.HEADER_SIZE))
        if size > _LARGEST_MESSAGE:
            raise MalformedMessageError(f"a message may be at most {_LARGEST_MESSAGE >> 20} MiB")
        return self._take(size)

    def _take(self, size: int) -> bytes:
        while len(self._unread) < size:
            while self._unsent:
                del self._unsent[: os.write(self._descriptor, self._unsent)]
            chunk = os.read(self._descriptor, _READ_SIZE)
            if not chunk:
                raise EOFError
            self._unread += chunk
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken


class Peer:
    """One end. Subclasses say how a message travels, and what becomes of a fault."""

    is_script: bool

    def __init__(self, link: Link, names: Names, shared: SharedGlobals) -> None:
        self.names = names
        self._shared = shared if shared.names else None
        self._link = link
        self._opened = 0
        self._graphs: dict[int, CallGraph] = {}  # those that have stand-ins
        self._lock = RLock()
        self._is_busy = not self.is_script  # with a message, which the collector must not interrupt
        self._dropped: list[tuple[CallGraph, int]] = []

    @property
    def can_ask(self) -> bool:
        return not self._is_busy

    def ask(self, graph: CallGraph, target: int | None, method: str, arguments: Any, keywords: Any) -> Any:
        """Call a method of the other side's object, and return or raise what it does.

        With no `target`, the method is one of the other side's bridge, or else it ends a loan.
        """
        return self._in_turn(self._ask, graph, target, method, arguments, keywords)

    def give_back(self, graph: CallGraph, number: int) -> None:
        self._dropped.append((graph, number))
        self._tell_of_dropped()

    def complain_of(self, kind: str) -> None:
        """Called when a check has depended on a value that could not cross."""

    def note(self, graph: CallGraph, value: Any) -> None:
        """Called with what an awaitable of the other side's has given."""

    def _in_turn(self, action: Callable[..., tuple[bool, Any]], *arguments: Any) -> Any:
        with self._lock:
            was_busy, self._is_busy = self._is_busy, True
            try:
                has_raised, value = action(*arguments)
            finally:
                self._is_busy = was_busy
        if self._dropped:
            self._tell_of_dropped()
        if has_raised:
            raise value
        return value

    def _tell_of_dropped(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                while self._dropped and self.can_ask:
                    graph, number = self._dropped.pop(0)
                    if self._graphs.get(graph.number) is graph and not graph.has_borrowed(number):
                        self.ask(graph, None, _RELEASE, (number,), {})
            finally:
                self._lock.release()

    def _ask(self, graph: CallGraph, *question: Any) -> tuple[bool, Any]:
        return self._await(self._exchange(self._message(ASK, graph, self._question(graph, *question))))

    def _exchange(self, message: bytes) -> bytes:
        return self._link.exchange(message)

    def _question(
        self, graph: CallGraph, target: int | None, method: str, arguments: Any, keywords: Any
    ) -> bytes:
        captures = self.is_script and sys.stdout is not sys.__stdout__
        loop = running_loop()
        whereabouts = graph.bridge().whereabouts(loop) if loop else (None, 0)
        values = (*Question(target, method, captures, *whereabouts, keywords or None), *arguments)
        throws = method != "__call__" and isinstance(values[-1], BaseException)
        return graph.dumps(values, exact=self.is_script and not throws, is_last=False)

    def _await(self, message: bytes) -> tuple[bool, Any]:
        """Whether the other side raised, and what it gave."""
        while message[:1] != ANSWER:
            message = self._exchange(self._answer(message))
        values = self._read(message)[1]
        answer = checked(Answer, values) if self.is_script else Answer(*values)
        if answer.printed and sys.stdout is not sys.__stdout__:
            sys.stdout.write(answer.printed)
        return answer.has_raised, answer.value

    def _answer(self, message: bytes) -> bytes:
        if message[:1] != ASK:
            raise MalformedMessageError("it speaks out of turn")
        graph, question, arguments = self._read_question(message)
        target, method = question.target, question.method
        if target is None and method == _RELEASE:
            return self._serve(graph, graph.take_back, question, arguments, is_last=not self.is_script)
        if target is None and method in SERVICES:
            return self._serve(graph, getattr(graph.bridge(), method), question, arguments, is_last=False)
        function = graph.served(target, method)
        return self._serve(graph, function, question, arguments, is_last=method in ("close", "__exit__"))

    def _serve(
        self, graph: CallGraph, function: Any, question: Question, arguments: list[Any], *, is_last: bool
    ) -> bytes:
        """Call a function for the other side, and return the answer as a message.

        If the script is capturing stdout, what the repair prints goes back with the answer.
        """

        def action() -> Any:
            try:
                return function(*arguments, **question.keywords or {})
            finally:
                arguments.clear()  # as in plain Python, the arguments are dropped when the call ends
                self._tell_of_dropped()

        in_its_loop = action
        if question.has_the_loop is not None:
            in_its_loop = partial(graph.bridge().within, question.has_the_loop, question.task, action)
        stdout, printed = sys.stdout, StringIO() if question.captures_stdout and not self.is_script else None
        if printed is not None:
            sys.stdout = printed
        try:
            has_raised, value = False, self._at_leisure(in_its_loop)
        except Abandoned:
            raise
        except BaseException as error:
            has_raised, value = True, error
        finally:
            if printed is not None:
                sys.stdout = stdout
        values = Answer(has_raised, value, None if printed is None else printed.getvalue())
        exact = self.is_script and not has_raised
        answer = graph.dumps(values, exact=exact, is_last=is_last or has_raised)
        return self._message(ANSWER, graph, answer) + (self._aside(value) if has_raised else b"")

    def _at_leisure(self, action: Callable[[], Any]) -> Any:
        """Run code of the script's or the repair's, which may speak to the other side."""
        self._is_busy = False
        try:
            return action()
        finally:
            self._is_busy = True

    def _aside(self, error: BaseException) -> bytes:
        return b""

    def _message(self, mark: bytes, graph: CallGraph, body: bytes) -> bytes:
        if graph.has_stand_ins:
            self._graphs[graph.number] = graph
        return b"%s%d %s" % (mark, self._opened - 1 - graph.number, body)

    def _read_question(self, message: bytes) -> tuple[CallGraph, Question, list[Any]]:
        graph, values = self._read(message)
        head, arguments = values[:_QUESTION_SIZE], values[_QUESTION_SIZE:]
        return graph, checked(Question, head) if self.is_script else Question(*head), arguments

    def _read(self, message: bytes) -> tuple[CallGraph, list[Any]]:
        number, _, body = message[1:].partition(b" ")
        is_a_number = number.isdigit() and len(number) <= _MOST_DIGITS
        graph = self._graphs.get(self._opened - 1 - int(number)) if is_a_number else None
        if graph is None:
            raise MalformedMessageError("it belongs to no call")
        return graph, graph.loads(body)
