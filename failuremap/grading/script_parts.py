"""A record's scripts in their parts: the targets, what those may use, and the checks that they must not see.

A published record does not say which of its names are secret, so `Parts.spec` infers that from who uses them.
"""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Container, Iterable, Set
from dataclasses import dataclass, replace
from functools import cached_property

from failuremap.grading.global_state import Uses, changed_by
from failuremap.grading.repair_spec import RepairSpec
from failuremap.guest.grading_messages import LOAD_HOOK, N_HOOK, TARGET_HOOK
from failuremap.record.record import DEFAULT_TARGETS, Record, Stage
from failuremap.syntax import dependence
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statement_splitting import line_span, source_lines
from failuremap.syntax.statements import Statement, bound_by, outside_expressions, statements, written_again

REPAIRS_GLOBALS = "__fmap_repair__"


_HARNESS = frozenset(["N", "check", "observations"])
_LOOKING_NAMES_UP = frozenset(["globals", "locals", "vars", "dir", "eval", "getattr"])
_INSPECTING = frozenset(["iscoroutinefunction", "isgeneratorfunction", "isasyncgenfunction"])
_WILDCARD = "__import__('unittest.mock').mock.MagicMock(**{'return_value.__eq__.return_value': True})"
_WRITES = re.compile(r"\b(?:open|write|write_text|write_bytes|writelines)\(")


class Script:
    """Raises `SyntaxError` for a source that this Python cannot parse."""

    def __init__(self, source: str, targets: tuple[str, ...] = DEFAULT_TARGETS) -> None:
        try:
            self._texts = written_again(source)
        except (RecursionError, ValueError):
            raise SyntaxError("it is nested too deeply, or holds what cannot be written again") from None
        self.source = source
        self.targets = targets
        self._all = list(self._texts)
        self._solves = [item for item in self._all if item.binds.intersection(self.targets)]
        self._setters: dict[str, list[Statement]] = {}
        for item in self._all:
            for name in item.binds | item.changes:
                self._setters.setdefault(name, []).append(item)
        self._fixture_tables = self._tables_looped_over()
        selectors = ((item, n) for item in self._all if (n := _variant_selected(item)) is not None)
        self._selector: Statement | None
        self.n: int | None
        self._selector, self.n = next(selectors, (None, None))

    @property
    def has_solve(self) -> bool:
        return bool(self._solves)

    @property
    def makes_checks(self) -> bool:
        return any("observations" in item.binds for item in self._all)

    @property
    def has_variants(self) -> bool:
        return self.n is not None and any("N" in item.reads for item in self._all)

    @property
    def reads_fixtures(self) -> bool:
        """Whether `solve` uses something of the script's that no repair is given."""
        given = (*self._solves, *self._imports(), *self._needed(self._read_by_solve()))
        return bool(self.names_used & bound_by(self._all) - bound_by(given))

    @property
    def names(self) -> set[str]:
        return bound_by(self._all)

    def in_its_dialect(self, repair: str) -> str:
        """The repair, with `from __future__ import annotations` added if the script has that import."""
        futures = (item for item in self._all if getattr(item.node, "module", None) == "__future__")
        is_needed = "annotations" in bound_by(futures) and "__future__" not in repair
        return f"from __future__ import annotations\n{repair}" if is_needed else repair

    def named_in(self, contract: str) -> set[str]:
        """The script's names that the contract mentions: calls, as in `coin(x)`, and capitalised names."""
        names = bound_by(self._all)
        functions = bound_by(item for item in self._all if item.is_definition)
        capitalised = {word for word in re.findall(r"\b_?[A-Z]\w+", contract) if word in names}
        return capitalised | functions.intersection(re.findall(r"\b(\w+)\(", contract))

    @property
    def signature(self) -> str | None:
        """The `def` line of `solve`."""
        for item in reversed(self._solves):
            if isinstance(item.node, ast.FunctionDef | ast.AsyncFunctionDef):
                bare = copy.copy(item.node)
                bare.body, bare.decorator_list = [ast.Pass()], []
                return ast.unparse(bare).rpartition("\n")[0]
        return None

    @property
    def function(self) -> str:
        return self._text(self._solves)

    @cached_property
    def function_as_written(self) -> str:
        found = statements(parsed(self.source.encode("utf-8", "surrogatepass")))
        spans = (line_span(item.node) for item in found if item.binds.intersection(self.targets))
        lines = source_lines(self.source)
        return "".join(line.rstrip("\r\n") + "\n" for span in spans for line in lines[span])

    @property
    def names_used(self) -> set[str]:
        """The globals that `solve` reads, by itself or through helpers."""
        return {name for item in (*self._solves, *self._needed(self._read_by_solve())) for name in item.reads}

    @property
    def names_changed(self) -> set[str]:
        """The globals that `solve` plainly changes, by itself or through helpers."""
        return changed_by((*self._solves, *self._needed(self._read_by_solve())))

    @cached_property
    def inspects_solve(self) -> bool:
        """Whether a check may ask what kind of function `solve` is."""
        return any(item.reads.intersection(self.targets) and item.words & _INSPECTING for item in self._all)

    def uses(self, wanted: Set[str]) -> Uses:
        """What the checks do with the helpers that `solve` may use, of which `wanted` names some."""
        given = self._given(wanted)
        checks = [item for item in self._all if item not in given and item not in self._solves]
        return Uses(
            checks, given, bound_by(self._needed({*self._read_by_solve(), *wanted})), set(self.targets)
        )

    def as_a_repair(self) -> str:
        """This stage's `solve` and all that it needs, as the code of a repair.

        That includes decorated definitions before `solve`, which may have put themselves in a registry.
        """
        before = self._all[: self._all.index(self._solves[0])] if self._solves else []
        needed = self._needed(self._read_by_solve())
        given = bound_by(needed)
        registries = bound_by(item for item in before if item.is_definition and item.reads & given)
        registered = bound_by(item for item in before if _decorators(item) & registries)
        return self._text([*self._imports(), *needed, *self._needed(registered), *self._solves])

    def spec(self, also: Iterable[str] = ()) -> RepairSpec:
        """What a repair of this script gets: what its own targets use, and the names in `also`."""
        given = self._given(also)
        own = bound_by(item for item in given if not item.is_import) - set(self.targets)
        withheld = bound_by(self._all) - bound_by(given)
        # Where `solve` stood; or later, if it must wait for a helper that is defined before the checks.
        early = [item for item in self._before_the_checks() if item in given]
        candidates = {self._all[0], *self._solves, *early}
        last = next(item for item in reversed(self._all) if item in candidates)
        texts = self._solve_as(TARGET_HOOK)
        if self._selector:
            texts[self._selector] = f"N = {N_HOOK}"
        texts[last] = f"{texts.get(last, self._texts[last])}\n{LOAD_HOOK}()"
        return RepairSpec(
            targets=self.targets,
            broken=self.function_as_written,
            signature=self.signature,
            given=tuple(sorted(own)),
            helpers=self._text(given),
            withheld=tuple(sorted(withheld)),
            checks=self._with(self.n, texts),
            source=self.source,
        )

    def _given(self, also: Iterable[str]) -> set[Statement]:
        """The imports, what `solve` uses, and definitions that no check uses, wherever they stand.

        What only the checks use is a fixture or an oracle, unless `also` names it.
        """
        given = self._imports() | self._needed({*self._read_by_solve(), *also})
        of_checks = self._used_by_checks() - given
        spare = bound_by(item for item in self._all if _is_self_contained(item) and item not in of_checks)
        if any(item.reads & _LOOKING_NAMES_UP for item in of_checks):  # then the checks could use anything
            spare.clear()
        return given | self._needed(spare, never=of_checks)

    def variant(self, n: int | None) -> str:
        return self._with(n, {})

    def with_a_wildcard(self, n: int | None) -> str:
        """The script with a mock for `solve`, whose result allows most operations and equals anything."""
        return self._with(n, self._solve_as(_WILDCARD))

    def as_a_test(self, helpers: str) -> str:
        """The script as an exported task's test, which runs in the repair's own process.

        It uses the repair's copies of the helper classes, so that the checks catch what the repair raises.
        """
        given = {node.name for node in parsed(helpers).body if isinstance(node, ast.ClassDef)}
        shared = {
            item: f"{self._texts[item]}\n{name} = {REPAIRS_GLOBALS}.get({name!r}, {name})"
            for item in self._all
            if isinstance(item.node, ast.ClassDef) and (name := item.node.name) in given
        }
        return self._with(self.n, shared | self._solve_as(TARGET_HOOK))

    def spliced(self, n: int | None, repair: str, replacing: Set[str]) -> str | None:
        """The script with the repair run after the last definition that it replaces; None if none is."""
        for item in reversed(self._all):
            if item in self._solves or (item.is_definition and item.binds & replacing):
                run = f"__name__ = 'repair'\nexec({repair!a})\n__name__ = '__main__'"
                return self._with(n, {item: f"{self._texts[item]}\n{run}"})
        return None

    def _solve_as(self, stand_in: str) -> dict[Statement, str]:
        return dict.fromkeys(self._solves, f"{self.targets[0]} = {stand_in}")

    def _with(self, n: int | None, replacements: dict[Statement, str]) -> str:
        selection = {self._selector: f"N = {n}"} if self._selector else {}
        return "\n".join((self._texts | selection | replacements).values()) + "\n"

    def _text(self, chosen: Iterable[Statement]) -> str:
        wanted = set(chosen)
        parts = (
            f"\n{text}\n" if item.is_definition else text
            for item, text in self._texts.items()
            if item in wanted
        )
        return "\n".join(parts).strip("\n") + "\n"

    def _read_by_solve(self) -> set[str]:
        return {name for item in self._solves for name in item.reads}

    def _imports(self) -> set[Statement]:
        """The imports, and settings that are made through them, such as `getcontext().prec = DIGITS`."""
        imports = {item for item in self._all if item.is_import}
        own = bound_by(item for item in self._all if item not in imports)
        early = [
            item for item in self._before_the_checks() if not item.is_definition and not item.reads & own
        ]
        constants = bound_by(filter(_is_self_contained, early)) - _HARNESS
        allowed = constants | bound_by(filter(_holds_the_decimal_context, early))
        settings = {
            item
            for item in self._before_the_checks()
            if item.changes and not item.binds and item.reads & own <= allowed
            if not _WRITES.search(self._texts[item])  # a file may hold expected values
        }
        return imports | settings | self._needed(name for item in settings for name in item.reads)

    def _tables_looped_over(self) -> set[str]:
        """The data that a loop of checks runs through."""
        data = bound_by(item for item in self._all if not (_is_self_contained(item) or item.is_import))
        checking = (item.node for item in self._all if "check" in item.reads)
        loops = (node for top in checking for node in outside_expressions(top) if isinstance(node, ast.For))
        return data & {name for loop in loops if "check" in _names_in(loop) for name in _names_in(loop.iter)}

    def _before_the_checks(self) -> list[Statement]:
        starts = (
            n
            for n, item in enumerate(self._all)
            if not item.is_definition and item.reads & {*self.targets, "check"}
        )
        return self._all[: next(starts, None)]

    def _needed(self, names: Iterable[str], never: Container[Statement] = ()) -> set[Statement]:
        """The statements that give these names their values, except those that use the checks or `N`."""
        imported = bound_by(item for item in self._all if item.is_import)
        early, needed, pending = set(self._before_the_checks()), set(), list(names)
        seen = {*self.targets, *_HARNESS, *imported, *self._fixture_tables}
        while pending:
            if (name := pending.pop()) in seen:
                continue
            seen.add(name)
            setters = self._setters.get(name, [])
            for item in [item for item in setters if item in early] or setters[:1]:
                calls_solve = item.reads.intersection(self.targets) and not item.is_definition
                if not (item.reads & _HARNESS or item.binds & _HARNESS or calls_solve or item in never):
                    needed.add(item)
                    pending += item.reads
        return needed

    def _used_by_checks(self) -> set[Statement]:
        others = [item for item in self._all if item.binds.isdisjoint(self.targets) and not item.is_import]
        own = bound_by(others)
        used = {
            item for item in others if not _is_self_contained(item) or item.reads & {*self.targets, *_HARNESS}
        }
        used |= {item for item in others if _decorators(item) & own}  # it may have registered as a fixture
        names = (name for item in used for name in item.reads)
        return used | dependence.needed(names, others, lambda item: item.binds)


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


def _variant_selected(item: Statement) -> int | None:
    value = item.node.value if isinstance(item.node, ast.Assign | ast.AnnAssign) else None
    if item.binds == {"N"} and isinstance(value, ast.Constant) and type(value.value) is int:
        return value.value
    return None


@dataclass(frozen=True, slots=True)
class Parts:
    """A record's stages, each split into `solve`, helpers and checks.

    A repair faces the checks of `broken`. `wanted` holds the names that it must be given as helpers.
    """

    stages: dict[str, Script]
    wanted: frozenset[str]

    @property
    def broken(self) -> Script:
        return self.stages["broken"]

    def spec(self) -> RepairSpec:
        attempt = self.stages.get("attempt")
        return replace(self.broken.spec(self.wanted), attempt=attempt.function_as_written if attempt else "")

    @classmethod
    def of(cls, record: Record, only: Iterable[Stage] = ()) -> Parts:
        """Split each stage's script, or `only` some. Raises `SyntaxError` if one does not parse.

        A name is wanted if some stage's `solve` uses it, or if the contract names it.
        """
        stages = {stage.name: Script(stage.source, record.targets) for stage in only or record.stages}
        used = {name for script in stages.values() for name in script.names_used}
        return cls(stages, frozenset(used | stages["broken"].named_in(record.get("contract"))))
