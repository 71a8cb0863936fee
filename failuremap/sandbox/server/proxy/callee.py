"""The repair's side: load it, and answer calls. The repair can do as it likes with all of this."""

from __future__ import annotations

import marshal
import os
import sys

from .. import wire
from ..script import Child
from . import exceptions, link
from .graph import Graph

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class RepairSide(Child):
    def run(self) -> None:
        programs = marshal.loads(self._enter())
        pipes = link.receive_descriptors(self._kept)
        os.close(self._kept)
        if not pipes:
            os._exit(wire.NEVER_CALLED)
        requests, replies = pipes
        try:
            solve, fault = self._load(*programs), ""
        except BaseException as error:
            solve, fault = None, f"the repair cannot be loaded: {type(error).__name__}: {error}"
        while True:
            try:
                request = link.receive(requests)
            except EOFError:
                os._exit(0)
            call = Graph(exact=False)
            arguments = call.loads(request)
            link.send(replies, call.dumps(("failed", fault) if fault else _outcome(solve, *arguments)))

    def _receive(self) -> bytes:
        (self._kept,) = link.receive_descriptors(self._channel)
        return super()._receive()

    def _load(self, helpers: bytes, helpers_bytecode: bytes, bytecode: bytes) -> Any:
        """Not as `__main__`: a reply often ends with a demonstration."""
        module = sys.modules[exceptions.REPAIR_MODULE] = type(sys)(exceptions.REPAIR_MODULE)
        module.__file__ = self._path
        if helpers_bytecode:
            exec(marshal.loads(helpers_bytecode), vars(module))
        else:
            exec(compile(helpers, "<helpers>", "exec", dont_inherit=True), vars(module))
        exec(self._code(bytecode), vars(module))
        return module.solve


def _outcome(solve: Any, arguments: Any, keywords: Any) -> tuple[str, Any]:
    try:
        return "returned", solve(*arguments, **keywords)
    except Exception as error:
        return "raised", exceptions.described(error)
    except BaseException as error:
        return "failed", f"the repair raised {type(error).__name__}"
