"""Wrapping a class, so that each result is recorded with all that was done to its objects before.

A check then makes an object as the test did, and knows nothing of how the class keeps its state.
"""

from __future__ import annotations

import functools
import inspect
import threading
from collections import Counter
from contextlib import suppress
from os import environ
from time import monotonic_ns

from ...guest.codec.library_types import nearest
from ...guest.codec.loans import SPECIAL_METHODS
from ...guest.codec.nodes import text_of
from ...guest.literals import UnwritableError, Writer
from ...guest.sequences.uses import Histories, Use, expression_for, form_of
from ...guest.value_parts import is_an_iterator
from .journal import EXPECTED_TO_FAIL, MOST_CALLS_OF_A_TEST, call_site, running_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .credentials import Secrets

_LONGEST_SEQUENCE, _LONGEST_TEXT = 50, 20_000


class _LibraryWriter(Writer):
    """Writes only what needs none of the user's code, and so runs none of it."""

    def _constructed(self, value: Any) -> str:
        if nearest(type(value)) is not type(value):
            raise UnwritableError
        return super()._constructed(value)

    def _name(self, value: Any) -> str:
        if getattr(value, "__module__", "") != "builtins" and not (
            isinstance(value, type) and nearest(value) is value
        ):
            raise UnwritableError
        return super()._name(value)


class MethodRecorder:
    """Only the sequences in which `method` is called are written."""

    def __init__(
        self, kind: type, name: str, method: str, write: Callable[[Any], None], secrets: Secrets
    ) -> None:
        self._kind, self._name, self._write, self._secrets = kind, name, write, secrets
        self._title = name if method in ("__init__", "__new__", "__post_init__") else f"{name}.{method}"
        self._is_private = method.startswith("_") and not method.endswith("__")  # then any use may reach it
        self._thread, self._lock = threading.local(), threading.RLock()
        self._histories, self._writer = Histories(), _LibraryWriter({})
        self._numbers: dict[int, int] = {}  # for each object's id, the use that gave it
        self._obstacles: dict[int, str] = {}  # why a use cannot be written
        self._counts: Counter[str] = Counter()
        self._made = 0
        for member in dir(kind):
            if not member.startswith("_") or member in SPECIAL_METHODS or member in ("__init__", method):
                self._wrap(member, inspect.getattr_static(kind, member))

    def _wrap(self, name: str, member: Any) -> None:
        new: Any
        if isinstance(member, property) and member.fget:
            new = member.getter(self._wrapper(member.fget, name, f"{{0}}.{name}", 1))
        elif isinstance(member, (classmethod, staticmethod)) and name != "__new__":
            new = type(member)(
                self._wrapper(member.__func__, name, form_of(name), type(member) is classmethod)
            )
        elif name == "__init__":
            initialise = (lambda *_, **__: None) if member is object.__init__ else member
            new = self._wrapper(initialise, name, form_of("__call__"), 1)
        elif (
            callable(member)
            and hasattr(type(member), "__get__")
            and member is not getattr(object, name, None)
        ):
            new = self._wrapper(member, name, form_of(name), 1)
        else:
            return
        with suppress(AttributeError, TypeError):  # as an enumeration refuses
            setattr(self._kind, name, new)

    def _wrapper(self, original: Any, name: str, form: str, subjects: int) -> Any:
        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            if getattr(self._thread, "is_inside", False) or name == "__hash__":
                return original(*arguments, **keywords)
            self._thread.is_inside = True
            try:
                subject = arguments[0] if subjects and name != "__init__" else self._kind
                title = self._name if name == "__init__" else f"{self._name}.{name}"
                use = self._use(title, form, [subject, *arguments[subjects:]], keywords)
                try:
                    result = original(*arguments, **keywords)
                except Exception as error:
                    self._finish(use, None, error)
                    raise
                self._finish(use, arguments[0] if name == "__init__" else result, None)
                if type(subject) is self._kind and (title == self._title or self._is_private):
                    self._note_the_attributes(subject)
                return result
            finally:
                self._thread.is_inside = False

        return wrapper

    def _use(self, title: str, form: str, values: list[Any], keywords: dict[str, Any]) -> Use:
        with self._lock:
            number = self._made = self._made + 1
        operands = tuple(self._operand(value, number) for value in (*values, *keywords.values()))
        return Use(number, title, form, operands, tuple(keywords))

    def _operand(self, value: Any, number: int) -> str | int:
        if value is self._kind:
            return self._name
        if type(value) is self._kind and id(value) in self._numbers:
            return self._numbers[id(value)]
        return self._text(value, number, "an argument") or "None"

    def _text(self, value: Any, number: int, what: str) -> str:
        try:
            text = self._writer.expression(value)
        except UnwritableError:
            text = ""
        with suppress(KeyError):  # another thread has removed a variable
            self._secrets.learn(environ)
        if not text or len(text) > _LONGEST_TEXT:
            self._obstacles[number] = f"{what} is a {type(value).__name__} that cannot be written as Python"
        elif secret := self._secrets.held_by(value):
            self._obstacles[number] = f"it holds {secret}"
        return text

    def _note_the_attributes(self, subject: Any) -> None:
        """A test reads these without a call."""
        for name, value in list(getattr(subject, "__dict__", {}).items()):
            if not name.startswith("_") and not is_an_iterator(value):
                with suppress(UnwritableError):
                    self._writer.expression(value)
                    self._finish(
                        self._use(f"{self._name}.{name}", f"{{0}}.{name}", [subject], {}),
                        value,
                        None,
                        is_a_look=True,
                    )

    def _finish(self, use: Use, result: Any, error: Exception | None, *, is_a_look: bool = False) -> None:
        with self._lock:
            uses = [*self._histories.before(use, is_kept=not (error or is_a_look)), use]
        is_telling = (
            error or result is not None or use.title == self._title
        ) and result is not NotImplemented
        if type(result) is self._kind:
            if use.number not in self._obstacles and all(
                self._numbers.get(id(result)) != item for item in use.operands
            ):
                self._numbers[id(result)] = use.number
        elif is_telling and (self._is_private or any(item.title == self._title for item in uses)):
            self._write(self._secrets.screened(self._entry(uses, result, error)))

    def _entry(self, uses: list[Use], result: Any, error: Exception | None) -> dict[str, Any]:
        test, is_expected_to_fail = running_test()
        self._counts[test] += 1
        entry: dict[str, Any] = {"test": test, "at": monotonic_ns(), "site": call_site(), "references": {}}
        is_lazy = not error and is_an_iterator(result)  # its items are left for the test to take
        gave = "" if error or is_lazy else self._text(result, -1, "the result")
        obstacles = [self._obstacles.pop(-1, ""), *(self._obstacles.get(use.number) for use in uses)]
        obstacles += [
            EXPECTED_TO_FAIL * is_expected_to_fail,
            f"it follows more than {_LONGEST_SEQUENCE} uses of its object" * (len(uses) > _LONGEST_SEQUENCE),
            f"the test makes more than {MOST_CALLS_OF_A_TEST:,} calls"
            * (self._counts[test] > MOST_CALLS_OF_A_TEST),
        ]
        if obstacle := next(filter(None, obstacles), None):
            return entry | {"left_out": obstacle}
        entry |= {"call": expression_for(uses), "method": uses[-1].title.rpartition(".")[2]}
        return entry | (
            {"raised": [type(error).__name__, text_of(error)]}
            if error
            else {"is_lazy": True}
            if is_lazy
            else {"gave": gave}
        )
