"""Where a repair defines a class again, the helpers that extend it must extend the new one."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def rebase(before: dict[str, Any], after: dict[str, Any]) -> None:
    """Make helper classes extend the repair's new versions of their bases.

    The arguments are the repair's globals from before its code ran, and from after.
    """
    own = ("__main__", after.get("__name__"))
    classes = {
        name: item for name, item in before.items() if isinstance(item, type) and item.__module__ in own
    }
    replaced = {
        old: new
        for name, old in classes.items()
        if isinstance(new := after.get(name), type) and new is not old
    }
    for kind in classes.values():
        if kind not in replaced and not replaced.keys().isdisjoint(kind.__bases__):
            try:
                kind.__bases__ = tuple(replaced.get(base, base) for base in kind.__bases__)
            except TypeError:  # their instances are laid out differently
                continue
