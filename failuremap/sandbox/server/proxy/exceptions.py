"""An exception of the repair's, raised again in the script."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REPAIR_MODULE = "repair"


def described(error: Exception) -> tuple[Any, ...]:
    ancestry = [(str(kind.__module__), kind.__name__) for kind in type(error).__mro__]
    return ancestry, error.args, dict(vars(error)), str(error)


def rebuilt(ancestry: Any, arguments: Any, attributes: Any, text: Any) -> Exception:
    """Of a class that the script already has, or a bare subclass of one. It is never `SystemExit`."""
    known = [_loaded(module, name) for module, name in ancestry]
    kind = known[0] or type(
        ancestry[0][1], (next(filter(None, known), Exception),), {"__str__": lambda _: str(text)}
    )
    error: Exception = kind.__new__(kind, *arguments)
    error.args = arguments
    initialiser = kind.__init__  # type: ignore[misc]
    if hasattr(initialiser, "__objclass__") and initialiser.__objclass__.__module__ == "builtins":
        try:
            initialiser(error, *arguments)  # it fills in fields such as errno
        except TypeError:
            error.args = arguments
    vars(error).update({name: value for name, value in attributes.items() if not name.startswith("__")})
    return error


def _loaded(module: str, name: str) -> type[Exception] | None:
    """A helper's class stands in the repair's module there, and in the script's here."""
    names = getattr(sys.modules.get("__main__" if module == REPAIR_MODULE else module), "__dict__", {})
    kind = names.get(name)
    return kind if isinstance(kind, type) and issubclass(kind, Exception) else None
