"""Inferring which of a script's statements are helpers, and which belong to the checks and must stay secret.

A published record does not say, so this goes by who uses each name. `Parts.spec` gives the result.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterable, Set
from dataclasses import dataclass, replace

from failuremap.grading.global_state import GlobalUses, changed_by
from failuremap.grading.repair_spec import Project, RepairSpec
from failuremap.grading.script_text import ScriptText
from failuremap.projects.project_script import ProjectScript
from failuremap.record.record import DEFAULT_TARGETS, HARNESS_NAMES, Record, Stage
from failuremap.syntax import dependence
from failuremap.syntax.statements import Statement, bound_by, outside_expressions

_ORDERINGS = frozenset(["__lt__", "__le__", "__gt__", "__ge__"])
_LOOKING_NAMES_UP = frozenset(["globals", "locals", "vars", "dir", "eval", "getattr"])
_WRITES = re.compile(r"\b(?:open|write|write_text|write_bytes|writelines)\(")


@dataclass(frozen=True, slots=True)
class Parts:
    """A record's stages, each split into targets, helpers and checks.

    A repair faces the checks of `broken`. `wanted` holds the names that it must be given as helpers.
    """

    stages: dict[str, Script]
    wanted: frozenset[str]
    project: Project | None = None

    @property
    def broken(self) -> Script:
        return self.stages["broken"]

    def spec(self) -> RepairSpec:
        attempt = self.stages.get("attempt")
        spec = replace(self.broken.spec(self.wanted), attempt=attempt.function_as_written if attempt else "")
        texts = (script.function for script in self.stages.values() if spec.taken)
        operators = {name for text in texts for name in re.findall(r"\b__[a-z]+__\b", text)}
        if operators & _ORDERINGS:  # `total_ordering` makes the others
            operators |= _ORDERINGS
        return replace(spec, operators=tuple(sorted(operators)), project=self.project)

    @classmethod
    def of(cls, record: Record, only: Iterable[Stage] = ()) -> Parts:
        """Split each stage's script, or `only` some. Raises `SyntaxError` if one does not parse.

        A name is wanted if some stage's target uses it, or if the contract names it.
        """
        targets = DEFAULT_TARGETS if record.holds_a_project else record.targets
        stages = {stage.name: Script(stage.source, targets) for stage in only or record.stages}
        used = {name for script in stages.values() for name in script.names_used}
        if script := ProjectScript.of(record):  # its contract names the project's code, and not the script's
            return cls(stages, frozenset(used), Project(script, record.targets))
        return cls(stages, frozenset(used | stages["broken"].named_in(record.get("contract"))))


class Script(ScriptText):
    """A script's text, with what can be inferred of its helpers."""

    def __init__(self, source: str, targets: tuple[str, ...] = DEFAULT_TARGETS) -> None:
        super().__init__(source, targets)
        self._setters: dict[str, list[Statement]] = {}
        for item in self._all:
            for name in item.binds | item.changes:
                self._setters.setdefault(name, []).append(item)
        self._fixture_tables = self._tables_looped_over()

    def spec(self, also: Iterable[str] = ()) -> RepairSpec:
        """What a repair of this script gets: what its own targets use, and the names in `also`."""
        return self.spec_giving(self._given(also))

    def as_a_repair(self) -> str:
        """This stage's targets and all that they need, as the code of a repair.

        That includes decorated definitions before a target, which may have put themselves in a registry.
        """
        before = self._all[: self._all.index(self._of_targets[0])] if self._of_targets else []
        needed = self._needed(self._read_by_targets())
        given = bound_by(needed)
        registries = bound_by(item for item in before if item.is_definition and item.reads & given)
        registered = bound_by(item for item in before if _decorators(item) & registries)
        return self._text([*self._imports(), *needed, *self._needed(registered), *self._of_targets])

    @property
    def names_used(self) -> set[str]:
        """The globals that the targets read, by themselves or through helpers."""
        return {
            name
            for item in (*self._of_targets, *self._needed(self._read_by_targets()))
            for name in item.reads
        }

    @property
    def names_changed(self) -> set[str]:
        """The globals that the targets plainly change, by themselves or through helpers."""
        return changed_by((*self._of_targets, *self._needed(self._read_by_targets())))

    @property
    def reads_fixtures(self) -> bool:
        """Whether a target uses something of the script's that no repair is given."""
        given = (*self._of_targets, *self._imports(), *self._needed(self._read_by_targets()))
        return bool(self.names_used & bound_by(self._all) - bound_by(given))

    def named_in(self, contract: str) -> set[str]:
        """The script's names that the contract mentions: calls, as in `coin(x)`, and capitalised names."""
        names = bound_by(self._all)
        functions = bound_by(item for item in self._all if item.is_definition)
        capitalised = {word for word in re.findall(r"\b_?[A-Z]\w+", contract) if word in names}
        return capitalised | functions.intersection(re.findall(r"\b(\w+)\(", contract))

    def uses(self, wanted: Set[str]) -> GlobalUses:
        """What the checks do with the helpers that a repair may use, of which `wanted` names some."""
        given = self._given(wanted)
        checks = [item for item in self._all if item not in given and item not in self._of_targets]
        return GlobalUses(
            checks, given, bound_by(self._needed({*self._read_by_targets(), *wanted})), set(self.targets)
        )

    def _given(self, also: Iterable[str]) -> set[Statement]:
        """The imports, what the targets use, and definitions that no check uses, wherever they stand.

        What only the checks use is a fixture or an oracle, unless `also` names it.
        """
        given = self._imports() | self._needed({*self._read_by_targets(), *also})
        of_checks = self._used_by_checks() - given
        spare = bound_by(item for item in self._all if _is_self_contained(item) and item not in of_checks)
        if any(item.reads & _LOOKING_NAMES_UP for item in of_checks):  # then the checks could use anything
            spare.clear()
        return given | self._needed(spare, never=of_checks)

    def _imports(self) -> set[Statement]:
        """The imports, and settings that are made through them, such as `getcontext().prec = DIGITS`."""
        imports = {item for item in self._all if item.is_import}
        own = bound_by(item for item in self._all if item not in imports)
        early = [
            item for item in self._before_the_checks() if not item.is_definition and not item.reads & own
        ]
        constants = bound_by(filter(_is_self_contained, early)) - HARNESS_NAMES
        allowed = constants | bound_by(filter(_holds_the_decimal_context, early))
        settings = {
            item
            for item in self._before_the_checks()
            if item.changes and not item.binds and item.reads & own <= allowed
            if not _WRITES.search(self._texts[item])  # a file may hold expected values
        }
        return imports | settings | self._needed(name for item in settings for name in item.reads)

    def _needed(self, names: Iterable[str], never: Container[Statement] = ()) -> set[Statement]:
        """The statements that give these names their values, except those that use the checks or `N`."""
        imported = bound_by(item for item in self._all if item.is_import)
        early, needed, pending = set(self._before_the_checks()), set(), list(names)
        seen = {*self.targets, *HARNESS_NAMES, *imported, *self._fixture_tables}
        while pending:
            if (name := pending.pop()) in seen:
                continue
            seen.add(name)
            setters = self._setters.get(name, [])
            for item in [item for item in setters if item in early] or setters[:1]:
                calls_a_target = item.reads.intersection(self.targets) and not item.is_definition
                if not (
                    item.reads & HARNESS_NAMES
                    or item.binds & HARNESS_NAMES
                    or calls_a_target
                    or item in never
                ):
                    needed.add(item)
                    pending += item.reads
        return needed

    def _used_by_checks(self) -> set[Statement]:
        others = [item for item in self._all if item not in self._of_targets and not item.is_import]
        own = bound_by(others)
        used = {
            item
            for item in others
            if not _is_self_contained(item) or item.reads & {*self.targets, *HARNESS_NAMES}
        }
        used |= {item for item in others if _decorators(item) & own}  # it may have registered as a fixture
        names = (name for item in used for name in item.reads)
        return used | dependence.needed(names, others, lambda item: item.binds)

    def _read_by_targets(self) -> set[str]:
        return {name for item in self._of_targets for name in item.reads}

    def _tables_looped_over(self) -> set[str]:
        """The data that a loop of checks runs through."""
        data = bound_by(item for item in self._all if not (_is_self_contained(item) or item.is_import))
        checking = (item.node for item in self._all if "check" in item.reads)
        loops = (node for top in checking for node in outside_expressions(top) if isinstance(node, ast.For))
        return data & {name for loop in loops if "check" in _names_in(loop) for name in _names_in(loop.iter)}


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _decorators(item: Statement) -> set[str]:
    return {name for node in getattr(item.node, "decorator_list", ()) for name in _names_in(node)}


def _is_self_contained(item: Statement) -> bool:
    """Whether it is a definition or a single constant. A table is not, since it may hold fixtures."""
    value = item.node.value if isinstance(item.node, ast.Assign | ast.AnnAssign) else None
    is_arithmetic = isinstance(value, ast.UnaryOp | ast.BinOp) and not any(
        isinstance(part, ast.Name | ast.List | ast.Tuple | ast.Dict | ast.Set) for part in ast.walk(value)
    )
    return item.is_definition or is_arithmetic or isinstance(value, ast.Constant | ast.Lambda)


def _holds_the_decimal_context(item: Statement) -> bool:
    value = item.node.value if isinstance(item.node, ast.Assign) else None
    return isinstance(value, ast.Call) and "getcontext" in ast.unparse(value.func)
