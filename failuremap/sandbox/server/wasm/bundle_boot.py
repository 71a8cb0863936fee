"""The first code of ours in an instance. It imports the server's modules from the worker's bundle."""

from __future__ import annotations

import marshal
import sys
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any


class _Bundle:
    def __init__(self, modules: dict[str, bytes]) -> None:
        self._modules = modules

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = self
        is_package = f"{name}.__init__" in self._modules
        is_ours = is_package or name in self._modules
        return ModuleSpec(name, loader, is_package=is_package) if is_ours else None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(marshal.loads(self._modules.get(name) or self._modules[f"{name}.__init__"]), vars(module))


def main(modules: dict[str, bytes], request: bytes) -> None:
    sys.meta_path.insert(0, _Bundle(modules))
    run = __import__("_fmap.sandbox.server.wasm.instance", fromlist=["prepare"]).prepare(
        *marshal.loads(request)
    )
    del sys.meta_path[0]
    run()
