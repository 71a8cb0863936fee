"""Running programs: through the record's script, or one call at a time beside its helpers."""

from __future__ import annotations

import ast
import builtins
import io
import math
import os
import random
import sys
import time

from ..grading_messages import HOOKS
from ..hidden_calls import checks_of
from ..literals import LAMBDA_TEXT, Writer
from ..repair_globals import RepairInScript, new_module
from ..requests import ObstacleError
from .step_meter import Exhausted, Meter, as_statement, call_of, metered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable
    from types import CodeType
    from typing import Any

    from ..hidden_test_types import Suite
    from ..requests import Envelope

PROGRAM_FILE, HELPERS_FILE, ORACLE_FILE = "repair.py", "<helpers>", "oracle.py"
_UNBOUNDED = 1 << 62
_SLOWER = 5  # how many times the steps of the reference a program may take
_SPARE_STEPS, _SPARE_SECONDS = 20_000, 0.5


class Budget:
    def __init__(self, steps: int, seconds: float) -> None:
        self.steps, self.seconds = steps, seconds

    @classmethod
    def after(cls, steps: int, seconds: float = 0) -> Budget:
        """A generous budget for a program that is to do what another did in these steps and seconds."""
        steps = _SLOWER * steps + _SPARE_STEPS
        return cls(steps, _SPARE_SECONDS + 2 * _SLOWER * seconds + steps * 5e-6)


class _CheckFailed(BaseException):
    pass


class _Impatient(list):  # type: ignore[type-arg]
    """A list of observations that ends the run at the first failure, since the program has then failed."""

    def append(self, item: Any) -> None:
        super().append(item)
        if type(item) is dict and not item.get("passed", True):
            raise _CheckFailed


class Bench:
    """Runs the programs of one request. `script_globals` are those of the script's latest run."""

    def __init__(
        self, envelope: Envelope, new_main: Callable[[], dict[str, Any]], meter: Callable[..., Meter]
    ) -> None:
        self.record, self.timeout = envelope.record, envelope.timeout
        self.target = self.record.target
        self.meter = meter(max(3, self.timeout), set(envelope.fatal), envelope.announces)
        self.variants = dict(self.record.variants)
        self.first_variant = next(iter(self.variants), None)
        self.ample = Budget(_UNBOUNDED, 4 * self.timeout)
        self.budgets: dict[int | None, Budget] = {}
        self.script_globals: dict[str, Any] = {}
        self._new_main = new_main
        self._script = watched(self.record.script, "script.py")
        self._helpers = metered(self.record.helpers, HELPERS_FILE)
        vars(builtins)["__fmap_lambda__"] = _with_its_text
        vars(os)["_exit"] = sys.exit
        vars(time)["sleep"] = lambda _: None

    def observations(
        self, program: CodeType, n: int | None, budget: Budget, *, impatient: bool, around: Any = None
    ) -> tuple[bool, list[Any]]:
        """Whether the variant passes, and its checks.

        `around(solve, arguments, keywords)`, if given, makes each call for the script. If the script takes
        names from the program, `around(name, value)` gives what it is to get for each.
        """
        names = self.script_globals = self._new_main()
        record = self.record
        repair = RepairInScript(names, program, self.target, record.given, record.withheld, record.taken)

        def wrapped(*arguments: Any, **keywords: Any) -> Any:
            return around(repair.call, arguments, keywords)

        def load() -> None:
            repair.move_in() if record.taken else repair.load()
            if record.taken and around:
                names.update({name: around(name, names[name]) for name in record.taken})

        names.update(zip(HOOKS, (n, wrapped if around else repair.call, load)))
        names["__fmap_watch__"] = _Impatient if impatient else list
        has_raised, ending = self.run(lambda: exec(self._script, names), budget)
        made = names.get("observations")
        made = [item for item in made if type(item) is dict] if isinstance(made, list) else []
        ends_well = not has_raised or (type(ending) is SystemExit and ending.code in (None, 0))
        return ends_well and len(made) >= self.variants[n] and all(item.get("passed") for item in made), made

    def pace_by(self, reference: CodeType, around: Any = None) -> None:
        """Run the reference on every variant, and give mutants budgets to match."""
        for n in self.variants:
            start = time.process_time()
            if not self.observations(reference, n, self.ample, impatient=True, around=around)[0]:
                raise ObstacleError("the reference does not pass its checks when its steps are counted")
            self.budgets[n] = Budget.after(self.meter.spent, time.process_time() - start)

    def passes(self, program: CodeType, variants: Iterable[int | None]) -> bool:
        return all(self.observations(program, n, self.budgets[n], impatient=True)[0] for n in variants)

    def passes_extra(self, program: CodeType, extra: Suite, budget: Budget) -> bool:
        def passes() -> bool:
            names: dict[str, Any] = self._loaded(program, None) | {"observations": []}
            checks_of(names, extra, True, math.inf)
            return all(item["passed"] for item in names["observations"])

        return self.run(passes, budget) == (False, True)

    def loaded(self, program: CodeType, beside: dict[str, Any] | None = None) -> dict[str, Any]:
        """Run a program's top level, and return its globals. What it raises is passed on.

        It shares the helpers in `beside`, or else gets new ones.
        """
        has_raised, result = self.run(lambda: self._loaded(program, beside), self.ample)
        if has_raised:
            raise RuntimeError("it does not finish") if isinstance(result, Exhausted) else result
        names: dict[str, Any] = result
        return names

    def target_of(self, program: CodeType, beside: dict[str, Any] | None = None) -> Any:
        """Load a program, and return the function that the checks would call."""
        return self.loaded(program, beside)[self.target]

    def writer(self, names: dict[str, Any], without: Container[str] = ()) -> Writer:
        """Writes values by these names, but never by the target's, which differs from program to program."""
        return Writer(
            {name: value for name, value in names.items() if name != self.target and name not in without}
        )

    def run(self, action: Callable[[], Any], budget: Budget) -> tuple[bool, Any]:
        sys.stdout = sys.stderr = io.StringIO()  # what programs print is dropped
        return self.meter.run(action, budget.steps, budget.seconds)

    def _loaded(self, program: CodeType, beside: dict[str, Any] | None) -> dict[str, Any]:
        random.seed(0)
        names = new_module(PROGRAM_FILE) if beside is None else dict(beside)
        if beside is None:
            exec(self._helpers, names)
        exec(program, names)
        return names


def compiled(source: str) -> CodeType | None:
    try:
        return metered(source, PROGRAM_FILE)
    except (SyntaxError, ValueError, RecursionError):
        return None


def watched(source: str, name: str) -> CodeType:
    return metered(_Watched().visit(ast.parse(source)), name)


def covering(tree: Any, ran: set[int]) -> CodeType:
    """A program that adds to `ran` the first line of each of its statements as that runs."""
    vars(builtins)["__fmap_ran__"] = ran.add
    for node in list(ast.walk(tree)):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list) and node is not tree:
                marks = (
                    call_of("__fmap_ran__", ast.Constant(item.lineno, lineno=1, col_offset=0))
                    for item in block
                )
                block[:] = [part for mark, item in zip(marks, block) for part in (as_statement(mark), item)]
    return metered(tree, PROGRAM_FILE)


class _Watched(ast.NodeTransformer):
    """Rewrites a script so that a failing check can end it, and so that each lambda keeps its source text."""

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if getattr(node.targets[0], "id", "") == "observations" and isinstance(node.value, ast.List):
            node.value = call_of("__fmap_watch__", node.value)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return call_of("__fmap_lambda__", node, ast.Constant(ast.unparse(node), lineno=1, col_offset=0))


def _with_its_text(function: Any, text: str) -> Any:
    if not function.__closure__:
        setattr(function, LAMBDA_TEXT, f"({text})")
    return function
