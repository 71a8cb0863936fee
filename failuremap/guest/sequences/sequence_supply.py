"""Sequences to try on a program: those of the checks, and variations of them."""

from __future__ import annotations

import time
from collections import defaultdict
from functools import partial
from random import Random

from ..calls.call_supply import Traits
from ..calls.probes import Oracle, described
from ..calls.variation import Varier
from ..literals import UnwritableError
from ..mutation.bench import PROGRAM_FILE, Budget
from ..mutation.mutants import constants_in
from ..mutation.step_meter import metered
from ..requests import ObstacleError
from ..sameness import alike
from ..value_parts import is_an_iterator
from .use_recorder import SMALL_CHANGES, Recorder, goes_unnoticed, spoilt
from .uses import Use, arguments_of, expression_for, is_closed, text_of_one

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import CodeType
    from typing import Any

    from ..mutation.bench import Bench

_FOR_ONE_SEQUENCE = Budget(100_000, 2)
_MOST_GIVEN, _LONGEST, _TRIES_FOR_EACH = 300, 12, 8
_STEPS, _MOST_TIMEOUTS = 3_000_000, 4


class Sample:
    """A sequence as the expression `call`, with what the reference gives: a value's text, or `raises X`."""

    def __init__(self, uses: Sequence[Use], call: str, expected: str, steps: int) -> None:
        self.uses, self.call, self.expected = tuple(uses), call, expected
        self.budget = Budget.after(steps)
        self.code = compile(call, "<call>", "eval")

    @property
    def error(self) -> str:
        return self.expected.removeprefix("raises ") if self.expected.startswith("raises ") else ""


class SequenceSupply:
    """Creating this runs the script on the reference. Only results that the checks look at are compared."""

    def __init__(self, bench: Bench, source: str) -> None:
        self.reference, self.random = metered(source, PROGRAM_FILE), Random(bench.record.seed)
        self._bench = bench
        self._deadline = time.process_time() + _MOST_TIMEOUTS * bench.timeout
        bench.pace_by(self.reference)
        recorder = Recorder(bench)
        if not bench.observations(
            self.reference, bench.first_variant, bench.ample, impatient=True, around=recorder.around
        )[0]:
            raise ObstacleError("its checks use the targets in a way that cannot be followed")
        self.scope = self.scope_of(self.reference)
        self._oracle = Oracle(bench, bench.loaded(self.reference), None)
        self.has_valid = self._oracle.valid is not None
        self._writer = bench.writer(self.scope, bench.record.taken)
        self._errors = {(recorder.uses[number].title, name) for number, name in recorder.raised.items()}
        sequences = list(recorder.sequences())
        self._last: dict[str, set[int]] = defaultdict(set)  # by title
        for uses in sequences:
            self._last[uses[-1].title].add(uses[-1].number)
        self._compared = {title for title in self._last if not self._accepts(title, spoilt)}
        self._uses = [use for uses in sequences for use in uses]
        values = {use: self._values_of(use) for use in dict.fromkeys(self._uses)}
        self._varier = Varier(self.random, values.values(), constants_in(source))
        self._traits = {
            title: Traits(own for use, own in values.items() if use.title == title)
            for title in {use.title for use in values}
        }
        self._seen: set[str] = set()
        self.given = list(filter(None, map(self.new_sample, sequences[:_MOST_GIVEN])))
        if not self.given:
            raise ObstacleError(self._why_there_is_none(bool(sequences)))

    def scope_of(self, program: CodeType) -> dict[str, Any]:
        return dict(self._bench.loaded(program))

    def is_strict(self, title: str) -> bool:
        """Whether the checks notice every small change to what this use gives."""
        return not any(self._accepts(title, change) for change in SMALL_CHANGES)

    def outcome(self, sample: Sample, scope: dict[str, Any]) -> str | None:
        """As `Sample.expected`. None if it does not finish."""
        has_raised, result = self._bench.run(lambda: eval(sample.code, scope), sample.budget)
        if has_raised:
            names = [kind.__name__ for kind in type(result).__mro__]
            name = sample.error if sample.error in names else names[0]
            return f"raises {name}" if isinstance(result, Exception) else None
        try:
            return self._bench.writer(scope, self._bench.record.taken).expression(result)
        except UnwritableError:
            return f"<{type(result).__name__}>"

    def tells(self, sample: Sample, scope: dict[str, Any]) -> bool:
        """Whether the program differs from the reference. Not finishing proves nothing."""
        got = self.outcome(sample, scope)
        if got is None or got == sample.expected:
            return False
        has_raised, is_alike = self._bench.run(
            lambda: alike(*eval(f"{sample.expected}, {got}", scope)), sample.budget
        )
        return has_raised or not is_alike

    def varied(
        self, wanted: int, parents: Sequence[Sample], admits: Callable[[Sample], bool] = bool
    ) -> list[Sample]:
        found: list[Sample] = []
        steps = _STEPS
        for _ in range(_TRIES_FOR_EACH * wanted if parents else 0):
            uses = list(self.random.choice(found if found and self.random.random() < 0.5 else parents).uses)
            longest = max(_LONGEST, len(uses))
            for _ in range(self.random.choice((1, 1, 2, 3))):
                self._vary(uses)
            if len(uses) <= longest and (sample := self.new_sample(uses)) and admits(sample):
                found.append(sample)
            steps -= self._bench.meter.spent
            if len(found) == wanted or steps < 0 or time.process_time() > self._deadline:
                break
        return found

    def new_sample(self, uses: Sequence[Use]) -> Sample | None:
        if not is_closed(uses) or (call := expression_for(uses)) in self._seen:
            return None
        self._seen.add(call)
        return self.sample(uses)

    def sample(self, uses: Sequence[Use]) -> Sample | None:
        """None unless the contract is likely to cover each use, and the last one's result is compared."""
        if not is_closed(uses) or (uses[-1].title not in self._compared and not self._may_raise(uses[-1])):
            return None
        has_raised, ending = self._bench.run(partial(self._ending_of, uses), _FOR_ONE_SEQUENCE)
        if has_raised or ending is None:
            return None
        expected, is_lazy = ending
        call = f"list({expression_for(uses)})" if is_lazy else expression_for(uses)
        sample = Sample(uses, call, expected, self._bench.meter.spent)
        return sample if self.outcome(sample, self.scope) == expected else None

    def simpler(self, uses: Sequence[Use], smaller: Callable[[Any], Iterator[Any]]) -> Iterator[list[Use]]:
        """Each sequence with one use fewer, and then with one value `smaller` wherever it stands."""
        for at in range(len(uses) - 1):
            yield [*uses[:at], *uses[at + 1 :]]
        for text in dict.fromkeys(item for use in uses for item in use.operands[1:] if isinstance(item, str)):
            for value in smaller(eval(text, self.scope)):
                yield [self._with(use, text, self._writer.expression(value)) for use in uses]

    def _ending_of(self, uses: Sequence[Use]) -> tuple[str, bool] | None:
        """What the last use gives, and whether that is lazy. An earlier one that raises ends this too."""
        scope, name_of = dict(self.scope), "__fmap_{}__".format
        for at, use in enumerate(uses, 1):
            if not self._is_covered(use, scope, name_of):
                return None
            try:
                result = scope[name_of(use.number)] = eval(text_of_one(use, name_of), scope)
                is_lazy = at == len(uses) and is_an_iterator(result)
                result = list(result) if is_lazy else result
            except Exception as error:
                is_meant = at == len(uses) and (use.title, type(error).__name__) in self._errors
                return (f"raises {type(error).__name__}", False) if is_meant else None
        return (self._writer.expression(result), is_lazy) if use.title in self._compared else None

    def _is_covered(self, use: Use, scope: dict[str, Any], name_of: Callable[[int], str]) -> bool:
        if self._oracle.valid is None:
            return self._traits[use.title].cover(self._values_of(use))
        try:
            return bool(
                eval(
                    f"valid({use.title!r}, {arguments_of(use, name_of)})",
                    {**scope, "valid": self._oracle.valid},
                )
            )
        except Exception as error:
            self._oracle.refusal = self._oracle.refusal or error
            return False

    def _may_raise(self, use: Use) -> bool:
        return any(title == use.title for title, _ in self._errors)

    def _accepts(self, title: str, change: Callable[[Any], Any]) -> bool:
        return goes_unnoticed(self._bench, self.reference, self._last[title], change)

    def _values_of(self, use: Use) -> tuple[Any, ...]:
        return tuple(eval(item, self.scope) if isinstance(item, str) else None for item in use.operands[1:])

    def _vary(self, uses: list[Use]) -> None:
        random, way = self.random, self.random.random()
        at, other = random.randrange(len(uses)), random.choice(self._uses)
        subjects = [
            use.operands[0] for use in uses if _class_of(use) == _class_of(other) and "." in use.title
        ]
        texts = [item for use in uses for item in use.operands[1:] if isinstance(item, str)]
        if way < 0.35 and subjects:  # one more use of an object, which may become the last
            operands = (random.choice(subjects), *other.operands[1:])
            uses.insert(random.randint(1, len(uses)), other._replace(number=-len(uses), operands=operands))
        elif (
            way < 0.2 and len(uses) > 1 and "." not in uses[0].title
        ):  # another call, before the round trip ends
            others = [self._near(item) if isinstance(item, str) else item for item in uses[0].operands[1:]]
            uses.insert(1, uses[0]._replace(number=-len(uses), operands=(uses[0].operands[0], *others)))
        elif way < 0.45 and len(uses) > 1:
            del uses[at]
        elif own := [item for item in uses[at].operands[1:] if isinstance(item, str)] or texts:
            old = random.choice(own)
            new = random.choice(texts) if way < 0.6 else self._near(old)
            for place in range(len(uses)) if way > 0.85 else [at]:
                uses[place] = self._with(uses[place], old, new)

    def _near(self, text: str) -> str:
        has_raised, new = self._bench.run(
            lambda: self._writer.expression(*self._varier.varied((eval(text, self.scope),), ())),
            _FOR_ONE_SEQUENCE,
        )
        return text if has_raised or len(new) > 2 * len(text) + 200 else new

    @staticmethod
    def _with(use: Use, old: str, new: str) -> Use:
        return use._replace(
            operands=(use.operands[0], *(new if item == old else item for item in use.operands[1:]))
        )

    def _why_there_is_none(self, has_sequences: bool) -> str:
        if not has_sequences:
            return "its checks make no use of a target that can be written as Python"
        if self.has_valid:
            cause = f": {described(self._oracle.refusal)}" if self._oracle.refusal else ""
            return f"the oracle's valid(name, ...) refuses some use in every sequence of the checks{cause}"
        return "no result of a target can be compared: each varies, or cannot be written as Python"


def _class_of(use: Use) -> tuple[str, bool]:
    return use.title.partition(".")[0], isinstance(use.operands[0], int)
