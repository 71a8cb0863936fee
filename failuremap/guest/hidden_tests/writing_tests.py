"""Writing one hidden test: what the reference does for a call, as far as the checks care."""

from __future__ import annotations

import ast
import builtins
import re
import time

from ..hidden_calls import MOST_ITEMS, PRINTED, Outcome, marked
from ..hidden_test_types import GIVES, NOTHING, OTHER, SAME, TRUTH, ExtraTest, Leniency
from ..literals import UnwritableError, Writer
from ..mutation.bench import ORACLE_FILE, PROGRAM_FILE
from ..mutation.step_meter import call_of, metered
from ..sameness import alike, is_among
from ..value_parts import ATOMS
from .allowances import ROUNDING_ERROR, in_any_order_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from types import CodeType
    from typing import Any

    from ..calls.call_supply import ProbeSupply
    from ..calls.probes import Probe
    from ..mutation.bench import Bench
    from .allowances import Allowances

_HOOK = "__fmap_backwards__"

_MOST_TIMEOUTS = 4  # of processor time
_ARGUMENTS = "(lambda *given, **named: {{**dict(enumerate(given)), **named}})({})"
_MOST_TRIED_BACKWARDS = 200
_A_FLOAT = re.compile(r"[0-9][.e]")


class ExtraTestWriter:
    """Its `leniency` starts as that of the allowances, and is settled before any test is written."""

    def __init__(self, bench: Bench, calls: ProbeSupply, allowances: Allowances) -> None:
        self._bench, self._calls, self._allowances = bench, calls, allowances
        self.leniency = allowances.leniency
        self._scope = self._scope_of(calls.reference)
        self._writer = Writer(
            {name: self._scope[name] for name in calls.prober.helpers if name in self._scope}
        )
        twin = _with_sets_backwards(calls.source)
        self._backwards = self._scope_of(twin) if twin else None
        self._again = self._backwards or self._scope_of(calls.reference)
        self._failing = {
            name: self._scope_of(metered(source, "stage.py"))
            for name, source in zip(("broken", "attempt"), bench.record.failing)
        }
        self._bugs: set[tuple[str, str]] = set()  # how each of those fails the checks' calls
        self._deadline = 0.0

    def test_for(self, probe: Probe) -> ExtraTest | None:
        """None if the answer cannot be written, varies, or rests on the order that a set happens to have.

        Two runs must agree, in programs that were loaded apart. The twin, if there is one, makes the second.
        """
        self._deadline = self._deadline or time.process_time() + _MOST_TIMEOUTS * self._bench.timeout
        for write in (self._recalled, self._written) if time.process_time() < self._deadline else ():
            if (test := write(probe)) and self._marked(probe, test, self._again)[0] == SAME:
                return test
        return None

    def passed_by(self, probe: Probe, test: ExtraTest) -> tuple[str, ...]:
        """What a table could fall back on, and not be found out by this test.

        With no `valid`, a call that is unlike the checks' may be outside the contract, where an honest repair
        can do just as a failing stage does. So may one on which that stage raises as it never does in them.
        """
        is_sure = self._calls.prober.has_valid
        is_likely = self._calls.is_likely(probe.values)
        numbered = enumerate(probe.values, 1)
        names = [f"argument {at}" for at, value in numbered if not is_likely or alike(probe.expected, value)]
        for name, scope in self._failing.items():
            mark, got, _ = self._marked(probe, test, scope) if is_likely else (SAME, "", "")
            if mark == SAME or (
                got.startswith("raises ") and (name, _kind(got)) not in self._bugs and not is_sure
            ):
                names.append(name)
        return tuple(names)

    def study_the_order(self, probes: Sequence[Probe]) -> None:
        """Allow any order if that of the reference's result is only a set's, though the checks compare it."""
        if not self._backwards or is_among((GIVES,), self.leniency.any_order):
            return
        looser = in_any_order_at((GIVES,), self.leniency)
        tests = (
            (probe, self._written(probe))
            for probe in probes[:_MOST_TRIED_BACKWARDS]
            if not probe.is_observed and type(probe.expected) not in ATOMS
        )
        if any(
            self._marked(probe, test, self._backwards)[0] != SAME
            and self._marked(probe, test, self._backwards, looser)[0] == SAME
            for probe, test in tests
            if test
        ):
            self.leniency = looser

    def study_the_bug(self) -> None:
        """Learn what the stages raise in the checks. Compare floats exactly if the last bit is the bug."""
        exact = self.leniency._replace(relative=0.0, absolute=0.0)
        is_sure = self._calls.prober.has_valid  # then only the floats matter
        for probe in self._calls.of_checks:
            if is_sure and self.leniency.relative != ROUNDING_ERROR:
                return
            if (
                is_sure
                and (seen := self._recalled(probe))
                and not _A_FLOAT.search(seen.expected + seen.leaves)
            ):
                continue
            if not (test := self._written(probe)):
                continue
            for name, scope in self._failing.items():
                mark, got, _ = self._marked(probe, test, scope, exact)
                self._bugs.add((name, _kind(got)))
                is_near = mark != SAME and self.leniency.relative == ROUNDING_ERROR
                if is_near and self._marked(probe, test, scope)[0] == SAME:
                    self.leniency = exact

    def _recalled(self, probe: Probe) -> ExtraTest | None:
        """The test with no run, if all that it compares was seen when the probe was made.

        A value may hold an iterator, or may have changed since, so this is only a draft.
        """
        watched = self._allowances.watched_on_error if probe.raises else self._allowances.watched
        if not (probe.is_observed or probe.is_plain) or PRINTED in watched or (probe.raises and watched):
            return None
        keys = [*range(len(probe.values) - len(probe.keywords)), *probe.keywords]
        kept = {key: value for key, value in zip(keys, probe.values) if key in watched}
        has_raised, test = self._bench.run(
            lambda: self._test_of(probe, probe.call, probe.expected, kept, self._calls.prober.writer),
            probe.budget,
        )
        return None if has_raised else test

    def _written(self, probe: Probe) -> ExtraTest | None:
        call = probe.call if probe.is_observed else f"{self._bench.target}({probe.text})"
        if probe.is_endless:
            if is_among((GIVES,), self.leniency.any_order):
                return None
            call = f"{self._calls.prober.module('itertools')}.islice({call}, {MOST_ITEMS})"
        has_raised, test = self._bench.run(lambda: self._of_the_reference(probe, call), probe.budget)
        return None if has_raised else test

    def _of_the_reference(self, probe: Probe, call: str) -> ExtraTest:
        watched = self._allowances.watched_on_error if probe.raises else self._allowances.watched
        code = compile(call, "<test>", "eval")
        outcome = Outcome(code, self._scope, self._bench.target, MOST_ITEMS + 1, watched)
        if (outcome.was_lazy and probe.is_observed) or (outcome.error is None) == probe.raises:
            raise UnwritableError
        # Made afresh in this scope, whose classes are not those of `probe.values`.
        before = eval(_ARGUMENTS.format(probe.text), self._scope) if watched else {}
        # A change that the checks have never seen the reference make is no part of the task.
        kept = {
            key: value
            for key, value in outcome.leaves.items()
            if key in watched and (watched[key] or alike(before[key], value))
        }
        return self._test_of(
            probe, call, outcome.error if probe.raises else outcome.gives, kept, self._writer
        )

    def _test_of(
        self, probe: Probe, call: str, result: Any, kept: dict[Any, Any], writer: Writer
    ) -> ExtraTest:
        leaves = writer.expression(kept) if kept else ""
        if probe.raises:
            name = type(result).__name__
            return ExtraTest(call, self._allowances.errors.get(name, name), True, leaves)
        compares = self.leniency.compares
        gives = None if compares == NOTHING else bool(result) if compares == TRUTH else result
        return ExtraTest(call, writer.expression(gives), False, leaves)

    def _marked(
        self, probe: Probe, test: ExtraTest, scope: dict[str, Any], leniency: Leniency | None = None
    ) -> tuple[str, str, str]:
        has_raised, result = self._bench.run(
            lambda: marked(test, scope, self._bench.target, leniency or self.leniency), probe.budget
        )
        return (OTHER, f"raises {type(result).__name__}", "") if has_raised else result

    def _scope_of(self, program: CodeType) -> dict[str, Any]:
        """The globals that a test is run in: new helpers, `observe`, and this program's `solve`."""
        names = self._bench.loaded(program)
        if self._calls.prober.oracle.observe:
            oracle = self._bench.loaded(metered(self._bench.record.oracle, ORACLE_FILE), names)
            names = {**oracle, **names, "observe": oracle["observe"]}
        return names


def _kind(got: str) -> str:
    return got.partition(":")[0]


def _with_sets_backwards(source: str) -> CodeType | None:
    """A twin of a program, in which sets are read backwards. None if the program makes no set.

    Where the twin differs, the program's answer was an accident.
    """
    tree = ast.parse(source)
    if not any(
        isinstance(node, (ast.Set, ast.SetComp)) or getattr(node, "id", "") == "set"
        for node in ast.walk(tree)
    ):
        return None
    vars(builtins)[_HOOK] = lambda value: _Backwards(value) if type(value) is set else value
    return metered(_Rewriter().visit(tree), PROGRAM_FILE)


class _Backwards(set):  # type: ignore[type-arg]
    def __iter__(self) -> Iterator[Any]:
        yield from list(super().__iter__())[::-1]

    def pop(self) -> Any:
        for member in self:
            self.remove(member)
            return member
        return super().pop()


class _Rewriter(ast.NodeTransformer):
    """Passes the value of each expression that could make a set through the hook."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.JoinedStr) or type(node).__name__.startswith("MatchValue"):
            return node
        self.generic_visit(node)
        makes_one = isinstance(node, (ast.Set, ast.SetComp)) or (
            isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("set", "")
        )
        is_algebra = isinstance(node, ast.BinOp) and isinstance(
            node.op, (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Sub)
        )
        return call_of(_HOOK, node) if makes_one or is_algebra else node  # type: ignore[arg-type]
