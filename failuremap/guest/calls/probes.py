"""Probes: calls that the record's oracle covers, each with what the reference returns or raises."""

from __future__ import annotations

import ast
import dis
import marshal
from contextlib import suppress
from itertools import islice

from ..literals import UnwritableError, Writer
from ..mutation.bench import HELPERS_FILE, ORACLE_FILE, PROGRAM_FILE, Budget, watched
from ..mutation.step_meter import Exhausted
from ..requests import ObstacleError
from ..sameness import alike, is_named
from ..value_parts import is_an_iterator
from .variation import bound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, TracebackType
    from typing import Any

    from ..mutation.bench import Bench

# Each of these has a place for an expression that makes a call.
_AWAITED = "{asyncio}.run({})"
_AWAITED_ITEMS = "{asyncio}.run(([item async for item in items] for items in [{}]).__anext__())"
_ITEMS = "list({})"
_FIRST_ITEMS = "[item for item, _ in zip({}, range(100))]"
_COPIES = "map({copy}.deepcopy, {})"
_THEN_ITS_RETURN = "(lambda items: (yield (yield from items)))({})"
_WITH_ARGUMENTS = "(lambda *given, **named: [{}, *given, *named.values()])({{}})"
_OWN_FILES = (PROGRAM_FILE, HELPERS_FILE)
_NO_SHARING = 2  # a version of marshal
_FOR_A_GIVEN_CALL = Budget(1_000_000, 8)
_STEPS_OF_A_SECOND = 1_000_000
_STEPS_OF_A_LOOP = 2_000  # about what it costs to start an event loop


class Probe:
    """One call. Its `form` is the expression that is compared, with a place for the arguments.

    `expected` is the exception, if the reference `raises`. `is_endless` is said of an iterator, and
    `is_observed` of a call that goes through the oracle's `observe`.
    """

    def __init__(self, values: tuple[Any, ...], keywords: tuple[str, ...], text: str, target: str) -> None:
        self.values, self.keywords, self.text = values, keywords, text
        first = len(values) - len(keywords)
        self._recipe: Any = None
        if "array(" not in text:  # marshal would make bytes of one
            with suppress(ValueError):  # it is quicker than compiling, but knows only built-in types
                self._recipe = marshal.dumps(
                    (values[:first], dict(zip(keywords, values[first:]))), _NO_SHARING
                )
        self._recipe = self._recipe or compile(f"__fmap_pack__({text})", "<call>", "eval")
        self.form = self._plain_form = target + "({})"
        self.raises = self.is_endless = self.is_observed = False
        self.expected: Any = None
        self.steps = 0
        self.budget = _FOR_A_GIVEN_CALL  # for a mutant

    def arguments(self, helpers: dict[str, Any]) -> Any:
        """Fresh copies of the arguments, as (positional, keywords)."""
        return marshal.loads(self._recipe) if type(self._recipe) is bytes else eval(self._recipe, helpers)

    @property
    def call(self) -> str:
        return self.form.format(self.text)

    @property
    def is_plain(self) -> bool:
        """Whether it compares just what the target returns."""
        return self.form == self._plain_form


class Prober:
    """`misfire` is the first exception that `observe` itself raised for a given call, if it did."""

    def __init__(self, bench: Bench, reference: CodeType) -> None:
        self.misfire: BaseException | None = None
        self.accepted = 0  # calls, by `valid`
        self._bench = bench
        self._raised_for_given: set[str] = set()
        self._forms: dict[str, Any] = {}
        self.helpers = bench.loaded(compile("", "", "exec"))
        self.helpers["__fmap_pack__"] = lambda *values, **named: (values, named)
        self.writer = Writer(self.helpers)
        self.solve = bench.target_of(reference, self.helpers)
        self.oracle = Oracle(bench, self.helpers, self.solve)
        self.has_valid = self.oracle.valid is not None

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
            probe = Probe(
                values, keywords, text or self.writer.arguments(values, keywords), self._bench.target
            )
        except (UnwritableError, SyntaxError, MemoryError, RecursionError):
            return None
        budget = _FOR_A_GIVEN_CALL if is_given else Budget.after(like.steps if like else 0)
        if self.has_valid and not self._is_valid(probe, budget):
            return None
        probe.raises, probe.expected = self._bench.run(lambda: self._first_outcome(probe, observes), budget)
        probe.steps = self._bench.meter.spent
        probe.budget = Budget.after(probe.steps)
        probe.steps += _STEPS_OF_A_LOOP * ("asyncio" in probe.form)
        probe.steps += int(_STEPS_OF_A_SECOND * sum(self._bench.meter.skipped_waits))  # a repair really waits
        if not probe.raises:
            return probe
        error = probe.expected
        if probe.is_observed and _is_the_oracles(error) and not isinstance(error, Exhausted):
            self.oracle.refuse_a_slip("observe", error)
            self.misfire = self.misfire or (error if is_given else None)
            return None
        if isinstance(error, NameError):  # such as from a lambda that needs the script's own globals
            return None
        if is_given:
            self._raised_for_given.add(type(error).__name__)
        is_meant = type(error).__name__ in self._raised_for_given or (
            self.has_valid and was_raised_on_purpose(error)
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
        has_raised, got = self._bench.run(
            lambda: alike(probe.expected, self._outcome(probe, solve)), probe.budget
        )
        if has_raised:
            return not isinstance(got, Exhausted) and not (
                probe.raises and is_named(got, type(probe.expected).__name__)
            )
        return probe.raises or not got

    def raises(self, probe: Probe, solve: Any) -> bool:
        return self._bench.run(lambda: self._outcome(probe, solve), probe.budget)[0]

    def _is_valid(self, probe: Probe, budget: Budget) -> bool:
        has_raised, result = self._bench.run(
            lambda: self.oracle.covers(*probe.arguments(self.helpers)), budget
        )
        if has_raised:
            self.oracle.note_refusal(result)
        self.accepted += not has_raised and result
        return not has_raised and result

    def _outcome(self, probe: Probe, solve: Any) -> Any:
        if probe.form not in self._forms:
            function = f"lambda {self._bench.target}, observe, __a, __k: " + probe.form.format("*__a, **__k")
            self._forms[probe.form] = eval(function, self.helpers)
        return self._forms[probe.form](solve, self.oracle.observe, *probe.arguments(self.helpers))

    def _first_outcome(self, probe: Probe, observes: bool) -> Any:
        """Run the reference, and choose from what it does which `form` the probe compares.

        The form is set before each step, in case that raises.
        """
        if self.oracle.observe and observes:
            probe.form, probe.is_observed = f"observe({self._bench.target}, {{}})", True
            return self._outcome(probe, self.solve)
        values, named = probe.arguments(self.helpers)
        result = self.solve(*values, **named)
        if hasattr(type(result), "__anext__"):
            probe.form = self._around(_AWAITED_ITEMS, probe.form)
            return self._outcome(probe, self.solve)
        if hasattr(type(result), "__await__"):
            probe.form = self._around(_AWAITED, probe.form)
            result = __import__("asyncio").run(result)
        if is_an_iterator(result):
            self._choose_for_items(probe, result)
        elif any(map(_has_changed, probe.values, (*values, *named.values()))):
            probe.form = _WITH_ARGUMENTS.format(probe.form.format("*given, **named"))
        else:
            return result
        return self._outcome(probe, self.solve)

    def _choose_for_items(self, probe: Probe, iterator: Any) -> None:
        form = probe.form
        returned: list[Any] = []
        probe.form = self._around(_ITEMS, form)

        def to_the_end() -> Any:
            returned.append((yield from iterator))

        items = [(item, self._written(item)) for item in islice(to_the_end(), 101)]
        probe.is_endless = not returned
        if returned and returned[0] is not None:
            form = self._around(_THEN_ITS_RETURN, form)
        if any(self._written(item) != text for item, text in items):  # it changes what it has yielded
            form = self._around(_COPIES, form)
        probe.form = self._around(_FIRST_ITEMS if probe.is_endless else _ITEMS, form)

    def _written(self, value: Any) -> str:
        try:
            return self.writer.expression(value)
        except UnwritableError:
            return ""

    def _around(self, outer: str, form: str) -> str:
        return outer.format(form, asyncio=self.module("asyncio"), copy=self.module("copy"))

    def module(self, name: str) -> str:
        """An expression for a module of the library."""
        return name if getattr(self.helpers.get(name), "__name__", "") == name else f"__import__({name!r})"


class Oracle:
    """A record's oracle, loaded beside its helpers. A fault in it is reported, and never taken for a refusal.

    `refusal` is the first exception with which `valid` refused a call, if it did.
    """

    def __init__(self, bench: Bench, helpers: dict[str, Any], reference: Any) -> None:
        self.refusal: BaseException | None = None
        self._source, self._reference = bench.record.oracle, reference
        try:
            names = bench.loaded(watched(self._source, ORACLE_FILE), helpers)
        except BaseException as error:
            raise ObstacleError(f"the oracle cannot be loaded: {described(error)}") from None
        own = {name: value for name, value in names.items() if value is not helpers.get(name)}
        self.valid, self.inputs, self.observe = map(own.get, ("valid", "inputs", "observe"))

    def covers(self, values: Any, named: dict[str, Any]) -> bool:
        """Whether `valid` accepts the call. It need not repeat the reference's defaults."""
        assert self.valid is not None
        try:
            return bool(self.valid(*values, **named))
        except TypeError:
            whole = None if bound(self.valid, values, named) else bound(self._reference, values, named)
            if whole is None:
                raise
            return bool(self.valid(*whole.args, **whole.kwargs))

    def note_refusal(self, error: BaseException) -> None:
        self.refuse_a_slip("valid", error)
        self.refusal = self.refusal or error

    def refuse_a_slip(self, function: str, error: BaseException) -> None:
        """Raise if the oracle's own code has an error that no input can excuse."""
        if _is_the_oracles(error) and isinstance(error, (NameError, ImportError)):
            raise ObstacleError(f"the oracle's {function}() fails: {described(error)}")

    @property
    def observes_by_raising(self) -> bool:
        """Whether `observe` could do its work with no `return`."""
        functions = (node for node in ast.parse(self._source).body if getattr(node, "name", "") == "observe")
        return any(isinstance(node, (ast.Assert, ast.Raise)) for top in functions for node in ast.walk(top))


def was_raised_on_purpose(error: BaseException) -> bool:
    """Whether it comes from a `raise` or an `assert` of the record's own."""
    return any(
        last.tb_frame.f_code.co_filename in _OWN_FILES
        and last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
        for last in list(_frames_of(error))[-1:]
    )


def where_raised(error: BaseException) -> tuple[str, int] | None:
    """The innermost instruction of the record's own that the exception passed through."""
    own = (item for item in _frames_of(error) if item.tb_frame.f_code.co_filename in _OWN_FILES)
    return [None, *((item.tb_frame.f_code.co_name, item.tb_lasti) for item in own)][-1]


def _is_the_oracles(error: BaseException) -> bool:
    """Whether the oracle raised it, by itself or through the library, and not the reference or a helper."""
    files = [frames.tb_frame.f_code.co_filename for frames in _frames_of(error)]
    ours = [name for name in files if name in (ORACLE_FILE, *_OWN_FILES, "<call>")]
    return ours[-1:] == [ORACLE_FILE]


def _frames_of(error: BaseException) -> Iterator[TracebackType]:
    frames = error.__traceback__
    while frames:
        yield frames
        frames = frames.tb_next


def described(error: BaseException) -> str:
    if isinstance(error, Exhausted):
        return "it does not finish"
    lines = [item.tb_lineno for item in _frames_of(error) if item.tb_frame.f_code.co_filename == ORACLE_FILE]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {text[:200]}".removesuffix(": ") + (f", at line {line}" if line else "")


def _has_changed(before: Any, after: Any) -> bool:
    return not (callable(before) or is_an_iterator(before) or alike(before, after))
