"""What a repair must define, and what it is given.

Grading, the reading of replies, the audit, prompts and the site all read this value. A published record does
not state it, so `script_parts` infers it from the record's scripts.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from failuremap.projects.project_script import ProjectScript
from failuremap.record.record import DEFAULT_TARGETS


class Project(NamedTuple):
    script: ProjectScript
    targets: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class RepairSpec:
    """A script's top-level names in three groups, and the text of each."""

    targets: tuple[str, ...] = DEFAULT_TARGETS
    """The names that a repair may replace."""
    taken: tuple[str, ...] = ()
    """The names that the script takes from the repair: the targets, and what is built from them.

    There are none if the one target is a function. The script then calls that through a hook.
    """
    operators: tuple[str, ...] = ()
    """The special methods, such as `__eq__`, that the targets define in some stage."""
    project: Project | None = field(default=None, compare=False)
    """If the script holds a project, a reply mends that, and becomes a repair of the script's `solve`."""
    broken: str = ""
    """The targets in `broken`, as their author wrote them. It is empty if the script defines none."""
    attempt: str = ""
    """The same for the failed fix."""
    signature: str | None = None
    """The entry point's `def` line. If there is none, a reply cannot be a bare body."""

    given: tuple[str, ...] = ()
    """The names that a repair may use, beside the imports."""
    helpers: str = ""
    """The imports and the code of the given names, which run before the repair."""

    withheld: tuple[str, ...] = ()
    """The script's other names, which may hold expected values."""
    checks: str = ""
    """The script that grades: `broken`, with hooks in place of its `N` and its targets."""

    source: str = ""
    """The whole of `broken` as it was written, for a reply's diff to match."""

    @property
    def entry_point(self) -> str:
        """The function that the checks call."""
        return self.targets[0]

    @property
    def is_one_function(self) -> bool:
        """Whether a reply is one whole function. Otherwise it is merged into the broken code."""
        return not (self.taken or self.project)

    def as_every_target(self, function: str) -> str:
        """A repair in which each target is this function, whose text has `{}` for its name."""
        return function.format(self.entry_point) + "".join(
            f"{name} = {self.entry_point}\n" for name in self.taken[1:]
        )
