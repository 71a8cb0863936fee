"""What a record's checks let pass. The reference is wrapped in a harmless change, and the checks are run.

If they still pass, hidden tests do not compare what was changed. A change that alters nothing in the checks'
own calls, such as reversing a list of one item, has shown nothing.
"""

from __future__ import annotations

import builtins
from collections import Counter
from functools import partial
from itertools import islice

from ..hidden_calls import FIELD, PRINTED, RETURNED
from ..hidden_test_types import GIVES, LEAVES, NOTHING, TRUTH, VALUE, Leniency
from ..mutation.bench import Budget
from ..sameness import alike, is_among
from ..value_parts import mapped, places_in
from . import harmless_changes
from .harmless_changes import Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType
    from typing import Any

    from ..mutation.bench import Bench
    from ..value_parts import Place

# Where the checks compare floats exactly, they have not shown that sums must be made in one order.
ROUNDING_ERROR = 5e-13
_LEAST_TOLERANCE = 1e-9
_NUDGE = 0.11  # of a tolerance: checks that refuse this allow no more than the next smaller one
_MOST_PLACES, _MOST_PARTS = 16, 2_000
_SEQUENCES = (list, tuple, set, frozenset)
_USUAL_ERRORS = ("ValueError", "TypeError", "KeyError", "IndexError", "ArithmeticError", "RuntimeError")


class Allowances:
    """What one record's checks let pass.

    `watched` has what the checks look at after a call, such as an argument, each with whether the reference
    changes it there; `watched_on_error` is the same for a call that raises. `errors` has,
    for each exception that they meet, the classes that they take for it.
    """

    def __init__(self, bench: Bench, reference: CodeType, *, of_answers: bool) -> None:
        self.leniency = Leniency()
        self.watched: dict[int | str, bool] = {}
        self.watched_on_error: dict[int | str, bool] = {}
        self._bench, self._reference = bench, reference
        self._seen = seen = harmless_changes.Witness(_MOST_PARTS)
        self._passes(seen, bench.first_variant)
        self.errors = {kind.__name__: self._taken_for(kind) for kind in seen.errors.values()}
        if of_answers:
            compares = self._compared_of_results()
            self.leniency = Leniency(relative=ROUNDING_ERROR, absolute=ROUNDING_ERROR, compares=compares)
            if compares == VALUE:
                self._learn_of_results()
            self._learn_of_arguments()
            self._learn_of_errors()
            if self._tolerates(harmless_changes.Chatty()) is False:
                self.watched[PRINTED] = True

    def _passes(self, wrapper: Wrapper, n: int | None) -> bool:
        return self._observations(wrapper, n, impatient=True)[0]

    def _observations(self, wrapper: Wrapper, n: int | None, *, impatient: bool) -> tuple[bool, list[Any]]:
        budget = Budget(self._bench.budgets[n].steps, self._bench.ample.seconds)
        return self._bench.observations(self._reference, n, budget, impatient=impatient, around=wrapper)

    def _passes_a_corrupt_result(self, end: int) -> bool:
        """Whether, for some call, every check that follows it passes though its result was corrupted."""
        wrapper = harmless_changes.CorruptResult(end)
        made = self._observations(wrapper, self._bench.first_variant, impatient=False)[1]
        stops = [*(start for start, _ in wrapper.calls[1:]), len(made)]
        following = (
            made[start : max(stop, start + 1)]
            for (start, is_corrupt), stop in zip(wrapper.calls, stops)
            if is_corrupt
        )
        return any(checks and all(item.get("passed") for item in checks) for checks in following)

    def _learn_of_errors(self) -> None:
        for key in self._seen.changeable if self.errors else ():
            if self._tolerates(harmless_changes.SpoiltOnError(key)) is False:
                self.watched_on_error[key] = False
        for name in self._seen.fields:
            if self._tolerates(harmless_changes.ClearedField(name)) is False:
                self.watched_on_error[FIELD + name] = True

    def _tolerates(self, wrapper: Wrapper) -> bool | None:
        """Whether the checks pass with this change. None if it alters nothing."""
        for n in self._bench.variants:
            if not self._passes(wrapper, n):
                return False
            if wrapper.has_altered:
                return True
        return None

    def _tolerates_result(self, change: Callable[[Any, Place], Any]) -> bool | None:
        return self._tolerates(
            harmless_changes.ChangedResult(lambda result: mapped(result, change, (GIVES,)))
        )

    def _taken_for(self, kind: type[Exception]) -> str:
        """The most general classes that the checks accept in place of this one, as `A or B`."""
        taken: list[type] = [kind]
        bases = [base for base in kind.__mro__[1:] if issubclass(base, Exception)]
        for other in (*bases[::-1], *(vars(builtins)[name] for name in _USUAL_ERRORS)):
            if not issubclass(other, tuple(taken)) and self._tolerates(
                harmless_changes.OtherError(kind, other)
            ):
                taken = [*(item for item in taken if not issubclass(item, other)), other]
        return " or ".join(item.__name__ for item in taken)

    def _learn_of_results(self) -> None:
        results = self._seen.results
        parts = [found for result in results for found in islice(places_in(result, (GIVES,)), _MOST_PARTS)]
        sequences = [place for place, value in parts if isinstance(value, _SEQUENCES)]
        patterns = list(islice(_patterns(sequences, [place for place, _ in parts]), _MOST_PLACES))
        any_order = self._places(patterns, harmless_changes.reordered)
        any_sequence = self._places(patterns, harmless_changes.of_another_kind)
        if self._seen.was_lazy and (GIVES,) not in any_sequence:
            any_sequence.append((GIVES,))
        if self._seen.returns and self._tolerates(harmless_changes.OtherReturn()) is False:
            self.watched[RETURNED] = True
        absolute = relative = ROUNDING_ERROR
        if any(type(value) is float for _, value in parts) and self._tolerates_floats(
            lambda x: x * (1 + 1e-12)
        ):
            absolute = self._loosest(range(9), _moved, rounds=True)
            relative = self._loosest(range(2, 9), _scaled, rounds=False)
        is_weak = any(map(self._passes_a_corrupt_result, (0, -1)))
        self.leniency = Leniency(tuple(any_order), tuple(any_sequence), relative, absolute, VALUE, is_weak)

    def _compared_of_results(self) -> str:
        def tolerates(change: Callable[[Any], Any]) -> bool | None:
            return self._tolerates(harmless_changes.ChangedResult(change))

        if self._seen.was_lazy:
            return VALUE
        if tolerates(lambda _: object()) and tolerates(lambda _: None) is not False:
            return NOTHING
        has_both = len({bool(result) for result in self._seen.results}) == 2
        return TRUTH if has_both and tolerates(harmless_changes.as_true) else VALUE

    def _places(self, patterns: list[Place], change: Callable[[Any], Any]) -> list[Any]:
        """The patterns of the places where the checks let a sequence be changed in this way."""
        found: list[Any] = []
        for pattern in patterns:
            if not is_among(pattern, found) and self._tolerates_result(partial(_at, pattern, change)):
                found.append(pattern)
        return found

    def _tolerates_floats(self, change: Callable[[float], float]) -> bool | None:
        return self._tolerates_result(lambda value, _: change(value) if type(value) is float else value)

    def _loosest(self, digits: range, nudge: Callable[[float, float], float], *, rounds: bool) -> float:
        for count in digits:
            tolerance = 10.0**-count
            changes = [partial(nudge, sign * _NUDGE * tolerance) for sign in (1, -1)]
            if any(map(self._tolerates_floats, [*changes, partial(_rounded, count)] if rounds else changes)):
                return tolerance
        return _LEAST_TOLERANCE

    def _learn_of_arguments(self) -> None:
        for key in self._seen.changeable:
            if self._tolerates(harmless_changes.SpoiltArgument(key)) is not False:
                continue
            is_change_optional = self._tolerates(harmless_changes.CopiedArgument(key))
            if not is_change_optional:
                self.watched[key] = is_change_optional is False
                if self._tolerates(harmless_changes.ReorderedArgument(key)):
                    self.leniency = in_any_order_at((LEAVES, key), self.leniency)


def in_any_order_at(place: Place, leniency: Leniency) -> Leniency:
    return leniency._replace(any_order=(*leniency.any_order, place))


def _patterns(sequences: list[Place], places: list[Place]) -> Iterator[Place]:
    """Each depth as a whole; and then each field, for results whose parts are of several kinds.

    A field is a name, or an index that is as common as index 0. Any other index is just an item of a list.
    """
    yield from dict.fromkeys((GIVES, *[None] * (len(place) - 1)) for place in sequences)
    uses = Counter((len(place) - 1, place[-1]) for place in places)
    yield from dict.fromkeys(
        (GIVES, *(step if at == kept else None for at, step in enumerate(place) if at))
        for place in sorted(sequences, key=len)
        for kept, field in enumerate(place)
        if kept and (type(field) is str or (type(field) is int and uses[kept, field] == uses[kept, 0]))
    )


def _at(pattern: Place, change: Callable[[Any], Any], value: Any, place: Place) -> Any:
    return change(value) if isinstance(value, _SEQUENCES) and is_among(place, [pattern]) else value


def _moved(amount: float, number: float) -> float:
    return number + amount


def _scaled(share: float, number: float) -> float:
    return number * (1 + share)


def _rounded(digits: int, number: float) -> float:
    """The number rounded, if that moves it far enough to show something about so many digits."""
    rounded = round(number, digits)
    return (
        rounded if not alike(rounded, number) and abs(rounded - number) > _NUDGE * 10.0**-digits else number
    )
