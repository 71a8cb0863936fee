"""Budgets in steps, not seconds, so that a result is the same under any load.

A step is a round of a loop or a call of a function. Operations that can do any amount of work at once are
charged by size. Timers are only a backstop, set far above what the steps can take.
"""

from __future__ import annotations

import ast
import builtins
import operator
import os
import signal
import sys
import time
from itertools import repeat
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from types import CodeType
    from typing import Any

_STEP = "__fmap_step__"
_TICK = 0.05  # seconds
_ITEMS_PER_STEP = 16
_BITS_PER_STEP = 64
_HERE: dict[str, Any] = {"lineno": 1, "col_offset": 0}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LEAVES = frozenset([ast.Name, ast.Constant, ast.Load, ast.Store, str, int, type(None)])

_ALARM_IS_FRESH = 0.25  # seconds; setting it for each run would take longer than most runs do
_SPARE_SECONDS = 3  # for our own work between two runs

_CHARGED: dict[type, str] = {ast.Mult: "times", ast.Pow: "power", ast.LShift: "shift"}


class Exhausted(BaseException):
    """What was run did not finish within its budget."""


class Meter:
    """Runs code within a budget.

    A run that cannot be interrupted kills the process. `fmap` then starts again with that run's number in
    `fatal`, so that it is skipped.
    """

    def __init__(self, patience: float, fatal: Container[int], announces: bool) -> None:
        self.spent = 0  # by the last run
        self.skipped_waits: list[float] = []  # likewise
        self._patience = patience
        self._fatal = fatal
        self._announces = announces
        self._runs = self._room = self._charged = 0
        self._is_running = False
        self._depth = sys.getrecursionlimit()
        vars(builtins).update({f"__fmap_{name}__": getattr(self, f"_{name}") for name in _CHARGED.values()})
        vars(builtins)["__fmap_span__"] = self._span
        self._seconds = self._armed_for = self._busy = self._busy_before = self._waited = 0.0
        self._start_timers()

    def _start_timers(self) -> None:
        signal.signal(signal.SIGPROF, self._look_at_processor_time)
        signal.signal(signal.SIGALRM, self._look_at_the_clock)
        signal.setitimer(signal.ITIMER_PROF, _TICK, _TICK)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)
        _skip_waits(lambda: self._charge(self._room), self.skipped_waits.append)

    def run(self, action: Callable[[], Any], steps: int, seconds: float) -> tuple[bool, Any]:
        """Run an action. Returns whether it raised, and its result or exception. `seconds` is CPU time."""
        self._runs += 1
        if self._runs in self._fatal:
            return True, Exhausted()
        if self._announces:
            os.write(2, b"\n%d\n" % self._runs)
        counter = repeat(True, steps)  # it raises when it runs out, and costs no Python call
        vars(builtins)[_STEP] = counter.__next__
        self._room, self._charged, self._seconds = steps, 0, seconds
        self._busy = self._waited = 0
        self.skipped_waits.clear()
        if not self._armed_for / 2 < seconds < 2 * self._armed_for:
            self._put_off_death()
        try:
            try:
                self._is_running = True
                outcome = False, action()
            finally:
                self._is_running = False
        except BaseException as error:
            outcome = True, error
        sys.setrecursionlimit(self._depth)
        self.spent = min(steps, steps - operator.length_hint(counter) + self._charged)
        ran_out = self.spent == steps or isinstance(outcome[1], (MemoryError, RecursionError))
        return (True, Exhausted()) if ran_out else outcome

    def _put_off_death(self) -> None:
        """Restart the timer that kills the process.

        It has no handler, so it works when Python's cannot run.
        """
        self._armed_for = self._seconds
        signal.setitimer(signal.ITIMER_VIRTUAL, 2 * self._seconds + 1)

    def _look_at_processor_time(self, *_: object) -> None:
        self._put_off_death()
        self._busy += _TICK
        if self._is_running and self._busy > self._seconds:
            self._charge(self._room)

    def _look_at_the_clock(self, *_: object) -> None:
        """End a run that has been blocked too long. Only seconds with no CPU time at all are counted."""
        self._waited = self._waited + 1 if self._busy == self._busy_before else 0
        self._busy_before = self._busy
        if self._is_running and self._waited > self._patience:
            self._charge(self._room)

    def _charge(self, steps: int) -> None:
        self._charged += steps
        if self._charged >= self._room:
            vars(builtins)[_STEP] = iter(()).__next__  # in case this is caught
            raise Exhausted

    def _span(self, numbers: Any) -> Any:
        if type(numbers) is range:
            self._charge(max(0, (numbers.stop - numbers.start) // numbers.step) // _ITEMS_PER_STEP)
        return numbers

    def _times(self, left: Any, right: Any) -> Any:
        if type(left) is int and type(right) is int:
            if left.bit_length() > _BITS_PER_STEP:
                self._charge((left.bit_length() + right.bit_length()) // _BITS_PER_STEP)
        elif type(right) is int and type(left) in (list, str, tuple, bytes):
            self._charge(max(0, len(left) * right) // _ITEMS_PER_STEP)
        elif type(left) is int and type(right) in (list, str, tuple, bytes):
            self._charge(max(0, len(right) * left) // _ITEMS_PER_STEP)
        return left * right

    def _power(self, base: Any, exponent: Any) -> Any:
        if type(base) is int and type(exponent) is int and abs(base) > 1:
            self._charge(max(0, base.bit_length() * exponent) // _BITS_PER_STEP)
        return base**exponent

    def _shift(self, number: Any, places: Any) -> Any:
        if type(places) is int:
            self._charge(max(0, places) // _BITS_PER_STEP)
        return number << places


class MeterWithoutTimers(Meter):
    """Nothing can interrupt a run, so the sandbox's `alarm` ends the whole process if one takes too long."""

    def __init__(
        self, alarm: Callable[[float], None], patience: float, fatal: Container[int], announces: bool
    ) -> None:
        super().__init__(patience, fatal, announces)
        self._alarm = alarm
        self._armed_at = 0.0

    def run(self, action: Callable[[], Any], steps: int, seconds: float) -> tuple[bool, Any]:
        if monotonic() - self._armed_at > _ALARM_IS_FRESH:
            self._armed_for = 0
        return super().run(action, min(steps, sys.maxsize), seconds)

    def _start_timers(self) -> None:
        pass

    def _put_off_death(self) -> None:
        self._armed_for, self._armed_at = self._seconds, monotonic()
        self._alarm(2 * self._seconds + _SPARE_SECONDS)


def _skip_waits(give_up: Callable[[], None], note: Callable[[float], None]) -> None:
    """Skip an event loop's waits, and put the clocks forward instead.

    A mutant that makes `asyncio.sleep(0)` a second long takes no more steps, and would wait at every call.
    `give_up` is called for a wait that nothing could end, and `note` with the seconds of any other.
    """
    import selectors  # here, since a run without timers need not load it

    skipped = 0.0

    class Impatient(selectors.SelectSelector):
        def select(self, timeout: float | None = None) -> Any:
            nonlocal skipped
            threads = sys.modules.get("threading")
            if threads and threads.active_count() > 1:  # another thread may be at work meanwhile
                return super().select(timeout)
            if ready := super().select(0):
                return ready
            if timeout is None:
                give_up()
            skipped += timeout or 0
            note(timeout or 0)
            return []

    def put_forward(clock: Callable[[], float]) -> Callable[[], float]:
        return lambda: clock() + skipped

    vars(selectors)["DefaultSelector"] = Impatient
    vars(time).update({name: put_forward(vars(time)[name]) for name in ("monotonic", "perf_counter", "time")})


def metered(source: str | ast.Module, name: str) -> CodeType:
    tree = _rewritten(ast.parse(source) if isinstance(source, str) else source)
    code: CodeType = compile(tree, name, "exec", dont_inherit=True)
    return code


def call_of(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load(), **_HERE), list(arguments), [], **_HERE)


def as_statement(call: ast.expr) -> ast.stmt:
    return ast.Expr(call, **_HERE)


def _rewritten(node: Any) -> Any:
    """Add step counting to a tree. `ast.NodeTransformer` would cost more than running most mutants does."""
    for field in node._fields:
        value = getattr(node, field, None)
        if type(value) is list:
            value[:] = [item if type(item) in _LEAVES else _rewritten(item) for item in value]
        elif type(value) not in _LEAVES and isinstance(value, ast.AST):
            setattr(node, field, _rewritten(value))
    rewrite = _REWRITES.get(type(node))
    return (rewrite and rewrite(node)) or node


def _step_in_body(node: Any) -> None:
    has_docstring = isinstance(node, _FUNCTIONS) and ast.get_docstring(node, clean=False) is not None
    node.body.insert(has_docstring, as_statement(call_of(_STEP)))
    _uncharge_range(node)


def _step_in_comprehension(node: ast.comprehension) -> None:
    node.ifs.insert(0, call_of(_STEP))
    _uncharge_range(node)


def _uncharge_range(loop: Any) -> None:
    """Do not charge a loop's `range` in advance: each round is counted, and the loop may end early."""
    if getattr(getattr(getattr(loop, "iter", None), "func", None), "id", "") == "__fmap_span__":
        loop.iter = loop.iter.args[0]


def _step_in_lambda(node: ast.Lambda) -> None:
    node.body = ast.BoolOp(ast.And(), [call_of(_STEP), node.body], **_HERE)


def _charge_range(node: ast.Call) -> ast.expr | None:
    return call_of("__fmap_span__", node) if getattr(node.func, "id", "") == "range" else None


def _charge_operation(node: ast.BinOp) -> ast.expr | None:
    name = _CHARGED.get(type(node.op))
    is_modest = name != "power" and type(getattr(node.right, "value", None)) in (int, float)
    return call_of(f"__fmap_{name}__", node.left, node.right) if name and not is_modest else None


_REWRITES: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys([ast.For, ast.AsyncFor, ast.While, *_FUNCTIONS], _step_in_body),
    ast.comprehension: _step_in_comprehension,
    ast.Lambda: _step_in_lambda,
    ast.Call: _charge_range,
    ast.BinOp: _charge_operation,
}
