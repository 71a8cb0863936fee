"""How a change to the settings lets more records pass. `paths` need the disk, and are compared elsewhere."""

from __future__ import annotations

from collections.abc import Container, Iterator

from failuremap.model.options import RunOptions, size_text
from failuremap.model.settings import Settings

_USUAL = RunOptions()


def loosenings(
    old: Settings, new: Settings, removed: Container[str | None], gate_repeat: int
) -> Iterator[str]:
    """A sentence for each. A key that is not set counts as its default, such as `gate_repeat`.

    Retiring a record that this change has `removed` is left out, since the removal is reported.
    """
    if (was := old.timeout or _USUAL.timeout) < (now := new.timeout or _USUAL.timeout):
        yield f"timeout rises from {was:g} s to {now:g} s"
    if (was := old.memory or _USUAL.memory) < (now := new.memory or _USUAL.memory):
        yield f"memory rises from {size_text(was)} to {size_text(now)}"
    for command, usual in (("verify", 1), ("gate", gate_repeat)):
        if (was := old.repeat or usual) > (now := new.repeat or usual):
            yield f"repeat falls from {was} to {now}" + (
                "" if old.repeat and new.repeat else f" for {command}"
            )
            break
    if old.strict and not new.strict:
        yield "strict is turned off, so warnings fail no record"
    for name, known in new.known_failures.items():
        listed = old.known_failures[name].codes if name in old.known_failures else frozenset()
        if added := known.codes - listed:
            yield f"known_failures lets {name} fail with {', '.join(sorted(added))}: {known.reason}"
    for name, reason in new.retired.items():
        if name not in old.retired and name not in removed:
            yield f"retired gains {name}, so a record with that id may be deleted: {reason}"
    for name in old.retired:
        if name not in new.retired:
            yield f"retired loses {name}, so that id may be used again"
