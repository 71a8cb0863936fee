"""The script's side: a `solve` that asks the repair."""

from __future__ import annotations

import json
import os
import sys
from _thread import allocate_lock

from .. import wire
from ..script import Child
from . import exceptions, link
from .graph import Graph, NotPlainError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_STOPPED = 70
_DEEPEST_SHOWN = 20
_LONGEST_SHOWN = 1000
_dumps = json.dumps


class ScriptSide(Child):
    def _receive(self) -> bytes:
        (self._kept,) = link.receive_descriptors(self._channel)
        payload = super()._receive()
        self._globals[wire.PROXY_NAME] = _Proxy(self._kept, fresh=payload[:1] == wire.FRESH).solve
        vars(json)["dumps"] = _dumps_any_result
        sys.excepthook = _report_failure
        return payload[1:]


class _Proxy:
    def __init__(self, over: int, *, fresh: bool) -> None:
        self._link = over
        self._fresh = fresh
        self._pipes: tuple[int, ...] = ()
        self._lock = allocate_lock()

    def solve(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Whatever goes wrong ends the process: a script could catch an exception, and pass a check by it."""
        call = Graph(exact=True)
        try:
            with self._lock:
                outcome, value = call.loads(self._exchange(call.dumps((arguments, keywords))))
            error = exceptions.rebuilt(*value) if outcome == "raised" else None
        except NotPlainError as kind:
            _stop(f"the script passes solve a value that cannot cross: {kind}")
        except (EOFError, OSError):
            _stop(wire.NO_ANSWER)
        except Exception as fault:
            _stop(f"the repair's answer cannot be read: {type(fault).__name__}: {fault}")
        if outcome not in ("returned", "raised"):
            _stop(value if type(value) is str else "the repair's answer cannot be read")
        if call.opaque and outcome == "returned":
            _note(f"solve gave a value that cannot cross: {call.opaque[0]}")
        if error is not None:
            raise error
        return value

    def _exchange(self, request: bytes) -> bytearray:
        if not self._pipes:
            (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
            link.send_descriptors(self._link, their_requests, their_replies)
            os.close(their_requests)
            os.close(their_replies)
            self._pipes = (requests, replies)
        link.send(self._pipes[0], request)
        reply = link.receive(self._pipes[1])
        if self._fresh:
            for pipe in self._pipes:
                os.close(pipe)
            self._pipes = ()
        return reply


def _note(text: str) -> None:
    os.write(2, wire.NOTE + ascii(text[:300])[1:-1].encode() + b"\n")


def _report_failure(kind: type[BaseException], error: BaseException, _: object) -> None:
    _stop(f"the script was ended by {kind.__name__}: {error}".removesuffix(": "))


def _stop(cause: str) -> NoReturn:
    """With the checks that were made so far."""
    try:
        _note(cause)
        made = vars(sys.modules["__main__"]).get("observations")
        print(
            _dumps_any_result({"observations": made if type(made) is list else [], "passed": False}),
            flush=True,
        )
    finally:
        os._exit(_STOPPED)


def _dumps_any_result(value: Any, *arguments: Any, **options: Any) -> str:
    """One value that JSON lacks must not cost the report of every check."""
    if type(value) is not dict or "observations" not in value:
        return _dumps(value, *arguments, **options)
    options["ensure_ascii"] = True  # stdout cannot take a lone surrogate
    try:
        return _dumps(value, *arguments, **options)
    except (TypeError, ValueError, RecursionError):
        return _dumps(_shown(value, ()))


def _shown(value: Any, within: tuple[int, ...]) -> Any:
    if id(value) in within or len(within) > _DEEPEST_SHOWN:
        return "..."
    if type(value) in (list, tuple):
        return [_shown(item, (*within, id(value))) for item in value]
    if type(value) is dict and all(type(key) is str for key in value):
        return {key: _shown(item, (*within, id(value))) for key, item in value.items()}
    if type(value) in (type(None), bool, float, str) or (
        type(value) is int and value.bit_length() < _LONGEST_SHOWN
    ):
        return value
    try:
        return repr(value)[:_LONGEST_SHOWN]
    except (ValueError, RecursionError):
        return f"<{type(value).__name__}>"
