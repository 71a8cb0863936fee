"""Probes: calls that the contract covers, each with what the reference returns or raises."""

from __future__ import annotations

import dis
import marshal
from contextlib import suppress
from itertools import islice

from ..outcomes import alike, is_named
from .bench import Budget, UnauditableError, watched
from .literals import UnwritableError, Writer
from .meter import Exhausted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from .bench import Bench

# What is compared, as an expression with a place for the arguments.
RESULT = "solve({})"
ITEMS = "list(solve({}))"
FIRST_ITEMS = "[item for item, _ in zip(solve({}), range(100))]"
WITH_ARGUMENTS = "(lambda *given, **named: [solve(*given, **named), *given, *named.values()])({})"
OBSERVED = "observe(solve, {})"
_FORMS = {
    form: eval("lambda solve, observe, a, k: " + form.format("*a, **k"))
    for form in (RESULT, ITEMS, FIRST_ITEMS, WITH_ARGUMENTS, OBSERVED)
}
_NO_SHARING = 2  # a version of marshal
_FOR_A_GIVEN_CALL = Budget(1_000_000, 8)


class Probe:
    """`expected` is the exception, if the reference `raises`."""

    def __init__(self, values: tuple[Any, ...], keywords: tuple[str, ...], text: str) -> None:
        self.values, self.keywords, self.text = values, keywords, text
        first = len(values) - len(keywords)
        self._recipe: Any = None
        if "array(" not in text:  # marshal would make bytes of one
            with suppress(ValueError):  # it is quicker than compiling, but knows only built-in types
                self._recipe = marshal.dumps(
                    (values[:first], dict(zip(keywords, values[first:]))), _NO_SHARING
                )
        self._recipe = self._recipe or compile(f"__fmap_pack__({text})", "<call>", "eval")
        self.form = RESULT
        self.raises = False
        self.expected: Any = None
        self.steps = 0
        self.budget = _FOR_A_GIVEN_CALL  # for a mutant

    def arguments(self, helpers: dict[str, Any]) -> Any:
        """Fresh copies of the arguments, as (positional, keywords)."""
        return marshal.loads(self._recipe) if type(self._recipe) is bytes else eval(self._recipe, helpers)

    @property
    def call(self) -> str:
        return self.form.format(self.text)


class Prober:
    def __init__(self, bench: Bench, reference: CodeType) -> None:
        self._bench = bench
        self._raised_for_given: set[str] = set()
        self.helpers = bench.loaded(compile("", "", "exec"))
        self.helpers["__fmap_pack__"] = lambda *values, **named: (values, named)
        self.writer = Writer(self.helpers)
        self.solve = bench.loaded(reference, self.helpers)["solve"]
        oracle = self._oracle(bench.orders["oracle"])
        self._valid, self.inputs, self._observe = map(oracle.get, ("valid", "inputs", "observe"))
        self.has_valid = self._valid is not None

    def probe(
        self,
        values: tuple[Any, ...],
        keywords: tuple[str, ...],
        *,
        is_given: bool,
        observes: bool = True,
        like: Probe | None = None,
        text: str = "",
    ) -> Probe | None:
        """Run the reference on a call.

        Gives None if the call is outside the contract, or if the reference is slow on it or raises by
        accident.
        """
        try:
            probe = Probe(values, keywords, text or self.writer.arguments(values, keywords))
        except (UnwritableError, SyntaxError, MemoryError, RecursionError):
            return None
        budget = _FOR_A_GIVEN_CALL if is_given else Budget.after(like.steps if like else 0)
        if self._valid and self._bench.run(lambda: self._is_valid(probe), budget) != (False, True):
            return None
        probe.raises, probe.expected = self._bench.run(lambda: self._first_outcome(probe, observes), budget)
        probe.steps = self._bench.meter.spent
        probe.budget = Budget.after(probe.steps)
        if not probe.raises:
            return probe
        error = probe.expected
        if isinstance(error, NameError):  # such as from a lambda that needs the script's own globals
            return None
        if is_given:
            self._raised_for_given.add(type(error).__name__)
        is_meant = type(error).__name__ in self._raised_for_given or (
            self.has_valid and _was_raised_on_purpose(error)
        )
        return probe if isinstance(error, Exception) and is_meant else None

    def evaluated(self, arguments: str) -> tuple[Any, ...] | None:
        """The values of arguments as they are written in a call."""

        def made() -> Any:
            call = f"__fmap_pack__({arguments})"
            scope: dict[str, Any] = {}
            if "lambda" not in call:
                return eval(call, self.helpers)
            exec(watched(f"made = {call}", "<call>"), self.helpers, scope)
            return scope["made"]

        has_raised, packed = self._bench.run(made, _FOR_A_GIVEN_CALL)
        return None if has_raised else (*packed[0], *packed[1].values())

    def tells(self, probe: Probe, solve: Any) -> bool:
        """Whether this `solve` differs from the reference here. Not finishing proves nothing."""
        form = _FORMS[probe.form]
        has_raised, got = self._bench.run(
            lambda: alike(probe.expected, form(solve, self._observe, *probe.arguments(self.helpers))),
            probe.budget,
        )
        if has_raised:
            return not isinstance(got, Exhausted) and not (
                probe.raises and is_named(got, type(probe.expected).__name__)
            )
        return probe.raises or not got

    def _oracle(self, source: str) -> dict[str, Any]:
        try:
            return self._bench.loaded(watched(source, "oracle.py"), self.helpers)
        except BaseException as error:
            raise UnauditableError(f"the oracle cannot be loaded: {described(error)}") from None

    def _is_valid(self, probe: Probe) -> bool:
        values, named = probe.arguments(self.helpers)
        return self._valid is None or bool(self._valid(*values, **named))

    def _first_outcome(self, probe: Probe, observes: bool) -> Any:
        """Run the reference, and choose from what it does which `form` the probe compares."""
        values, named = probe.arguments(self.helpers)
        if self._observe and observes:
            probe.form = OBSERVED
        else:
            result = self.solve(*values, **named)
            if hasattr(type(result), "__next__"):
                probe.form = ITEMS  # should it raise on the way
                probe.form = ITEMS if len(list(islice(result, 101))) <= 100 else FIRST_ITEMS
            elif any(map(_has_changed, probe.values, (*values, *named.values()))):
                probe.form = WITH_ARGUMENTS
            else:
                return result
        return _FORMS[probe.form](self.solve, self._observe, *probe.arguments(self.helpers))


def _has_changed(before: Any, after: Any) -> bool:
    return not (callable(before) or hasattr(type(before), "__next__") or alike(before, after))


def _was_raised_on_purpose(error: BaseException) -> bool:
    frames = error.__traceback__
    while frames and frames.tb_next:
        frames = frames.tb_next
    return (
        frames is not None and frames.tb_frame.f_code.co_code[frames.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    )


def described(error: BaseException) -> str:
    line, frames = getattr(error, "lineno", None), error.__traceback__
    while frames:
        line = frames.tb_lineno if frames.tb_frame.f_code.co_filename == "oracle.py" else line
        frames = frames.tb_next
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    cause = "it does not finish" if isinstance(error, Exhausted) else f"{type(error).__name__}: {text[:200]}"
    return f"{cause}, at line {line}" if line and not isinstance(error, Exhausted) else cause
