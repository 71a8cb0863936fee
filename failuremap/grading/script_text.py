"""What a script's text plainly says, and the forms of it that are run: for a variant, or with a repair."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Set
from functools import cached_property

from failuremap.grading.repair_spec import RepairSpec
from failuremap.guest.grading_messages import LOAD_HOOK, N_HOOK, TARGET_HOOK
from failuremap.record.record import DEFAULT_TARGETS
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statement_splitting import line_span, source_lines
from failuremap.syntax.statements import Statement, bound_by, statements, written_again

REPAIRS_GLOBALS = "__fmap_repair__"  # in an exported test, the dict of the repair's globals
_INSPECTING = frozenset(["iscoroutinefunction", "isgeneratorfunction", "isasyncgenfunction"])
_WILDCARD = "__import__('unittest.mock').mock.MagicMock(**{'return_value.__eq__.return_value': True})"


class ScriptText:
    """Raises `SyntaxError` for a source that this Python cannot parse. `n` is the variant that it selects."""

    def __init__(self, source: str, targets: tuple[str, ...] = DEFAULT_TARGETS) -> None:
        try:
            self._texts = written_again(source)
        except (RecursionError, ValueError):
            raise SyntaxError("it is nested too deeply, or holds what cannot be written again") from None
        self.source = source
        self.targets = targets
        self._all = list(self._texts)
        self._of_targets = [item for item in self._all if item.binds.intersection(targets)]
        selectors = ((item, n) for item in self._all if (n := _variant_selected(item)) is not None)
        self._selector: Statement | None
        self.n: int | None
        self._selector, self.n = next(selectors, (None, None))

    @property
    def defines_a_target(self) -> bool:
        return bool(self._of_targets)

    @property
    def makes_checks(self) -> bool:
        return any("observations" in item.binds for item in self._all)

    @property
    def has_variants(self) -> bool:
        return self.n is not None and any("N" in item.reads for item in self._all)

    @property
    def names(self) -> set[str]:
        return bound_by(self._all)

    @cached_property
    def inspects_a_target(self) -> bool:
        """Whether a check may ask what kind of function the target is."""
        return any(item.reads.intersection(self.targets) and item.words & _INSPECTING for item in self._all)

    @property
    def signature(self) -> str | None:
        """The `def` line of the target."""
        for item in reversed(self._of_targets):
            if isinstance(item.node, ast.FunctionDef | ast.AsyncFunctionDef):
                bare = copy.copy(item.node)
                bare.body, bare.decorator_list = [ast.Pass()], []
                return ast.unparse(bare).rpartition("\n")[0]
        return None

    @property
    def function(self) -> str:
        return self._text(self._of_targets)

    @cached_property
    def function_as_written(self) -> str:
        found = statements(parsed(self.source.encode("utf-8", "surrogatepass")))
        spans = (line_span(item.node) for item in found if item.binds.intersection(self.targets))
        lines = source_lines(self.source)
        return "".join(line.rstrip("\r\n") + "\n" for span in spans for line in lines[span])

    def spec_giving(self, given: Set[Statement]) -> RepairSpec:
        """The spec under which a repair gets these statements as its helpers, and no others."""
        own = bound_by(item for item in given if not item.is_import) - set(self.targets)
        withheld = bound_by(self._all) - bound_by(given)
        # The repair is loaded where the target stood, or after a later helper that precedes the checks.
        early = [item for item in self._before_the_checks() if item in given]
        candidates = {self._all[0], *self._of_targets, *early}
        last = next(item for item in reversed(self._all) if item in candidates)
        texts = self._target_as(TARGET_HOOK)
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

    def variant(self, n: int | None) -> str:
        return self._with(n, {})

    def with_a_wildcard(self, n: int | None) -> str:
        """The script with a mock for the target, whose result allows most operations and equals anything."""
        return self._with(n, self._target_as(_WILDCARD))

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
        return self._with(self.n, shared | self._target_as(TARGET_HOOK))

    def spliced(self, n: int | None, repair: str, replacing: Set[str]) -> str | None:
        """The script with the repair run after the last definition that it replaces; None if none is."""
        for item in reversed(self._all):
            if item in self._of_targets or (item.is_definition and item.binds & replacing):
                run = f"__name__ = 'repair'\nexec({repair!a})\n__name__ = '__main__'"
                return self._with(n, {item: f"{self._texts[item]}\n{run}"})
        return None

    def in_its_dialect(self, repair: str) -> str:
        """The repair, with `from __future__ import annotations` added if the script has that import."""
        futures = (item for item in self._all if getattr(item.node, "module", None) == "__future__")
        is_needed = "annotations" in bound_by(futures) and "__future__" not in repair
        return f"from __future__ import annotations\n{repair}" if is_needed else repair

    def _before_the_checks(self) -> list[Statement]:
        starts = (
            n
            for n, item in enumerate(self._all)
            if not item.is_definition and item.reads & {*self.targets, "check"}
        )
        return self._all[: next(starts, None)]

    def _target_as(self, stand_in: str) -> dict[Statement, str]:
        return dict.fromkeys(self._of_targets, f"{self.targets[0]} = {stand_in}")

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


def _variant_selected(item: Statement) -> int | None:
    value = item.node.value if isinstance(item.node, ast.Assign | ast.AnnAssign) else None
    if item.binds == {"N"} and isinstance(value, ast.Constant) and type(value.value) is int:
        return value.value
    return None
