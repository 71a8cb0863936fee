"""What a script's text plainly says, and the forms of it that are run: for a variant, or with a repair."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Set
from functools import cached_property
from itertools import pairwise

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.target_statements import those_that_wait_for, with_what_is_built_from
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
        self._all = list(self._texts)
        self._declared = targets
        self._of_targets = [item for item in self._all if item.binds.intersection(targets)]
        functions = (
            isinstance(item.node, ast.FunctionDef | ast.AsyncFunctionDef) for item in self._of_targets
        )
        self.is_one_function = targets == DEFAULT_TARGETS or (len(targets) == 1 and all(functions))
        if not self.is_one_function:
            self._of_targets = with_what_is_built_from(self._of_targets, self._all)
            targets = (*targets, *sorted(bound_by(self._of_targets).difference(targets)))
        self.targets = targets
        selectors = ((item, n) for item in self._all if (n := _variant_selected(item)) is not None)
        self._selector: Statement | None
        self.n: int | None
        self._selector, self.n = next(selectors, (None, None))

    def __reduce__(self) -> tuple[object, ...]:
        """It travels as text: a syntax tree may be too deep to pickle."""
        return type(self), (self.source, self._declared)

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
        for item in reversed(self._of_targets if self.is_one_function else []):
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
        own, lines = (
            [item for item in found if item.binds.intersection(self.targets)],
            source_lines(self.source),
        )
        if not self.is_one_function:
            own = with_what_is_built_from(own, found)
            if any(
                left.node.end_lineno == right.node.lineno
                for left, right in pairwise(found)
                if {left, right} & {*own}
            ):
                return self.function  # a line holds another statement too
        texts = ("".join(line.rstrip("\r\n") + "\n" for line in lines[line_span(item.node)]) for item in own)
        return ("" if self.is_one_function else "\n\n").join(texts)

    def spec_giving(self, given: Set[Statement]) -> RepairSpec:
        """The spec under which a repair gets these statements as its helpers, and no others."""
        own = bound_by(item for item in given if not item.is_import) - set(self.targets)
        withheld = bound_by(self._all) - bound_by(given)
        early = [item for item in self._before_the_checks() if item in given]
        texts = (
            self._target_as(TARGET_HOOK) if self.is_one_function else dict.fromkeys(self._of_targets, "pass")
        )
        if self._selector:
            texts[self._selector] = f"N = {N_HOOK}"
        # The repair is loaded where the targets stood, or after a later helper that precedes the checks.
        candidates = {self._all[0], *self._of_targets, *early}
        last = next(item for item in reversed(self._all) if item in candidates)
        others = [item for item in self._all[: self._all.index(last)] if item not in candidates]
        waiting = [] if self.is_one_function else those_that_wait_for(self.targets, others, self._all)
        after = [texts.get(item, self._texts[item]) for item in waiting]
        texts |= dict.fromkeys(waiting, "pass")
        texts[last] = "\n".join([texts.get(last, self._texts[last]), f"{LOAD_HOOK}()", *after])
        return RepairSpec(
            targets=self._declared,
            taken=() if self.is_one_function else self.targets,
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
        taken = TARGET_HOOK if self.is_one_function else f"{REPAIRS_GLOBALS}['<name>']"
        return self._with(self.n, shared | self._target_as(taken))

    def spliced(self, n: int | None, repair: str, replacing: Set[str]) -> str | None:
        """The script with the repair run after the last definition that it replaces; None if none is."""
        for item in reversed(self._all):
            if item in self._of_targets or (item.is_definition and item.binds & replacing):
                run = f"{REPAIRS_GLOBALS} = __name__ = 'repair'\nexec({repair!a})\n__name__ = '__main__'"
                return self._with(n, {item: f"{self._texts[item]}\n{run}"})
        return None

    def in_its_dialect(self, repair: str) -> str:
        """The repair, with `from __future__ import annotations` added if the script has that import."""
        futures = (item for item in self._all if getattr(item.node, "module", None) == "__future__")
        is_needed = "annotations" in bound_by(futures) and "__future__" not in repair
        return f"from __future__ import annotations\n{repair}" if is_needed else repair

    def _before_the_checks(self) -> list[Statement]:
        is_spread = self._of_targets and not self.is_one_function
        first = self._all.index(self._of_targets[-1]) + 1 if is_spread else 0
        starts = (
            n
            for n, item in enumerate(self._all[first:], first)
            if not item.is_definition and item.reads & {*self.targets, "check"}
        )
        return self._all[: next(starts, None)]

    def _target_as(self, stand_in: str) -> dict[Statement, str]:
        """For each statement of the targets, one that sets its names to this, which may use `<name>`."""
        return {
            item: "\n".join(
                f"{name} = {stand_in.replace('<name>', name)}" for name in self.targets if name in item.binds
            )
            for item in self._of_targets
        }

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
