"""The uses that a script's checks make of the targets, and how closely they look at each result."""

from __future__ import annotations

from ..apart.kept_stand_ins import class_stand_in, is_a_stand_in, object_stand_in, shape_of, tie_of
from ..codec import loans
from ..literals import UnwritableError
from ..value_parts import is_an_iterator, mapped
from .uses import Histories, Use, form_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator
    from types import CodeType
    from typing import Any

    from ..mutation.bench import Bench

_MOST_USES, _LONGEST_SEQUENCE, _LONGEST_OPERAND = 2_000, 30, 2_000
_SMALL = 256  # Python keeps one object for each number up to this


class _Tie:
    is_cut = False

    def __init__(self, recorder: Recorder, real: Any, operand: str | int) -> None:
        self.real, self.operand = real, operand
        self._recorder = recorder

    def ask(self, method: str, arguments: Any, keywords: dict[str, Any] | None = None) -> Any:
        return self._recorder.used(self, method, arguments, keywords or {})


class Recorder:
    """Stands between one run of a script and its targets. It `changes` the results of the `chosen` uses."""

    def __init__(
        self, bench: Bench, chosen: Container[int] = (), changes: Callable[[Any], Any] = bool
    ) -> None:
        self.uses: list[Use] = []
        self.raised: dict[int, str] = {}
        self.has_changed = False
        self._unwritable: set[int] = set()
        self._objects: set[int] = set()  # the uses that gave an object of a target's
        self._bench, self._chosen, self._changes = bench, chosen, changes
        self._stand_ins: dict[int, Any] = {}
        self._results: dict[int, tuple[Any, int]] = {}
        self._is_inside = False

    def around(self, name: str, value: Any) -> Any:
        """What the script gets for one of the names that it takes."""
        if isinstance(value, type):
            return value if issubclass(value, BaseException) else self._class_for(value, name)
        tie = _Tie(self, value, name)
        return (lambda *given, **named: tie.ask("__call__", given, named)) if callable(value) else value

    def sequences(self) -> Iterator[tuple[Use, ...]]:
        """For each result that is not only passed on: its use, after the earlier ones that bear on it.

        A method that is given what cannot be written, such as a callback, is left out of the later ones.
        """
        passed_on = {item for use in self.uses for item in use.operands} | self._objects
        histories = Histories()
        for use in self.uses:
            is_kept = use.number not in self.raised and (
                use.number not in self._unwritable or "__" in use.title
            )
            uses = (*histories.before(use, is_kept=is_kept), use)
            is_writable = self._unwritable.isdisjoint(other.number for other in uses)
            if use.number not in passed_on and is_writable and len(uses) <= _LONGEST_SEQUENCE:
                yield uses

    def used(self, tie: _Tie, method: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        call = loans.asked_of_a_target(tie.real, method)
        if self._is_inside or len(self.uses) == _MOST_USES:
            return self._called(call, arguments, keywords, None)
        number = len(self.uses)
        self.uses.append(self._written(number, tie, method, list(arguments), keywords))
        try:
            result = self._called(call, arguments, keywords, number)
        except Exception as error:
            self.raised[number] = type(error).__name__
            raise
        if number in self._chosen:
            is_lazy = is_an_iterator(result)
            old = list(result) if is_lazy else result
            new = self._changes(old)
            self.has_changed |= type(new) is not type(old) or new != old
            return iter(new) if is_lazy and type(new) is list else new
        if not any(result is item for item in (*arguments, *keywords.values())):
            self._results[id(result)] = result, number
        return result

    def _called(self, call: Any, arguments: Any, keywords: dict[str, Any], number: int | None) -> Any:
        was_inside, self._is_inside = self._is_inside, True
        try:
            result = call(*map(_real, arguments), **{name: _real(item) for name, item in keywords.items()})
        finally:
            self._is_inside = was_inside
        kind = next((base for base in type(result).__mro__ if id(base) in self._stand_ins), None)
        if kind is None or number is None:
            return result
        self._objects.add(number)
        if id(result) not in self._stand_ins:
            self._stand_ins[id(result)] = object_stand_in(
                _Tie(self, result, number), self._stand_ins[id(kind)]
            )
        return self._stand_ins[id(result)]

    def _class_for(self, kind: type, name: str) -> Any:
        parents = [self._stand_ins.get(id(base)) for base in kind.__bases__]
        return self._stand_ins.setdefault(
            id(kind), class_stand_in(_Tie(self, kind, name), shape_of(kind), parents)
        )

    def _written(
        self, number: int, tie: _Tie, method: str, arguments: list[Any], keywords: dict[str, Any]
    ) -> Use:
        owner = tie.operand if isinstance(tie.operand, str) else type(tie.real).__name__
        title, form = f"{owner}.{method}", form_of(method)
        if method == "__getattr__":
            title, form = f"{owner}.{arguments[0]}", f"{{0}}.{arguments.pop()}"
        elif method == "__call__" and isinstance(tie.operand, str):
            title = owner
        try:
            operands = [self._operand(value, number) for value in (*arguments, *keywords.values())]
        except UnwritableError:
            operands = []
            self._unwritable.add(number)
        if method in ("__hash__", "__enter__", *loans.EXITS, "__copy__", "__deepcopy__"):
            self._unwritable.add(number)
        return Use(number, title, form, (tie.operand, *operands), tuple(keywords) if operands else ())

    def _operand(self, value: Any, number: int) -> str | int:
        if is_a_stand_in(value):
            operand: str | int = tie_of(value).operand
            return operand
        _, earlier = self._results.get(id(value), (None, None))
        is_shared = value is None or (isinstance(value, int) and abs(value) <= _SMALL)
        is_shared = is_shared or (type(value) in (str, bytes, tuple) and len(value) < 2)
        is_a_round_trip = earlier == number - 1 and "." not in self.uses[-1].title and value is not None
        if earlier is not None and (is_a_round_trip or not is_shared):
            return earlier
        record = self._bench.record
        was_inside, self._is_inside = self._is_inside, True
        try:
            hidden = set(record.withheld) - set(record.callbacks)
            text = self._bench.writer(self._bench.script_globals, hidden).expression(value)
        finally:
            self._is_inside = was_inside
        if len(text) > _LONGEST_OPERAND:
            raise UnwritableError
        return text


def _real(value: Any) -> Any:
    return tie_of(value).real if is_a_stand_in(value) else value


def spoilt(result: Any) -> Any:
    """A result that no check which looks at it would accept."""
    return (
        not result
        if result is None or type(result) is bool
        else []
        if result and type(result) is list
        else None
    )


def _deeply(change: Callable[[Any, bool], Any]) -> Callable[[Any], Any]:
    return lambda result: mapped(result, lambda part, place: change(part, not place))


# If the checks accept a result with one of these changes, other answers than the reference's may be right.
SMALL_CHANGES = [
    _deeply(lambda part, is_whole: part[::-1] if is_whole and type(part) in (list, tuple) else part),
    _deeply(lambda part, is_whole: part[::-1] if not is_whole and type(part) in (list, tuple) else part),
    _deeply(lambda part, _: part * (1 + 1e-7) if type(part) is float else part),
    _deeply(lambda part, _: part + 1 if type(part) is int else part),
    _deeply(lambda part, _: part + part[-1:] if type(part) in (str, bytes) else part),
]


def goes_unnoticed(
    bench: Bench, reference: CodeType, chosen: Container[int], change: Callable[[Any], Any]
) -> bool:
    """Whether the recorded variant passes although these uses give other results."""
    recorder, n = Recorder(bench, chosen, change), bench.first_variant
    passes, _ = bench.observations(reference, n, bench.ample, impatient=True, around=recorder.around)
    return passes and recorder.has_changed
