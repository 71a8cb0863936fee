"""Wrapping the function, so that each outermost call adds a line of JSON to a file of this process's own."""

from __future__ import annotations

import atexit
import functools
import os
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from os import environ
from time import monotonic_ns
from types import GeneratorType

from ...guest.codec.nodes import CannotCrossError, text_of
from ...guest.codec.printable import shown
from . import journal
from .call_values import Snapshots
from .credentials import Secrets
from .journal import EXPECTED_TO_FAIL, MOST_CALLS_OF_A_TEST, call_site, running_test
from .method_wrapper import MethodRecorder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterator
    from typing import Any

_MOST_ITEMS = 10_000  # of one iterator
_MOST_SHOWN = 200  # characters of a lazy result


def watch(
    names: dict[str, Any], module: str, function: str, folder: str, environment: dict[str, str]
) -> None:
    """Wrap the function or the method's class, if this is its module.

    `names` are the globals of a module that has just run, from a file with the right name. `environment` is
    the one that this process started with.
    """
    path = os.path.abspath(names.get("__file__") or "")
    stem = path.replace(os.sep, ".").removesuffix(".py").removesuffix(".__init__")
    write = functools.partial(journal.write, folder)
    owner, _, method = function.partition(".")
    if names.get("__name__") != module and not ("." in module and stem.endswith(f".{module}")):
        write({"namesake": names.get("__name__")})
    elif method and isinstance(kind := names.get(owner), type) and hasattr(kind, method):
        write({"watching": path})
        MethodRecorder(kind, owner, method, write, Secrets(environment))
    elif not callable(original := names.get(function)) or isinstance(original, type):
        write({"lacking": path})
    else:
        write({"watching": path})
        names[function] = _Recorder(names, function, original, write, Secrets(environment)).wrapper


class _Recorder:
    def __init__(
        self, module: dict[str, Any], name: str, original: Any, write: Callable[[Any], None], secrets: Secrets
    ) -> None:
        self._module, self._name, self._original, self._write = module, name, original, write
        self._secrets = secrets
        self._learn_secrets()
        self._thread = threading.local()
        self._counts: Counter[str] = Counter()
        self._unfinished: set[_WatchedCall] = set()
        atexit.register(self._finish_all)

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            if not getattr(self._thread, "is_inside", False):
                return self._outermost(arguments, keywords)
            if module.get(name) is wrapper:  # so that recursion goes as deep and as fast as it would have
                module[name] = original
            return original(*arguments, **keywords)

        vars(wrapper).update({key: getattr(original, key) for key in dir(original) if key[0] != "_"})
        self.wrapper = wrapper

    def _learn_secrets(self) -> None:
        with suppress(KeyError):  # another thread has removed a variable
            self._secrets.learn(environ)

    def _write_screened(self, entry: dict[str, Any]) -> None:
        self._learn_secrets()
        self._write(self._secrets.screened(entry))

    def _finish_all(self) -> None:
        for call in list(self._unfinished):
            call.finish_lazily()

    @contextmanager
    def _inside(self) -> Iterator[None]:
        was_inside, self._thread.is_inside = getattr(self._thread, "is_inside", False), True
        try:
            yield
        finally:
            self._thread.is_inside = was_inside
            if self._module.get(self._name) is self._original:
                self._module[self._name] = self.wrapper

    def _outermost(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        test, is_expected_to_fail = running_test()
        self._counts[test] += 1
        self._learn_secrets()  # the call may remove what it reads
        call = _WatchedCall(self._module, test, self._write_screened)
        if is_expected_to_fail:
            call.leave_out(EXPECTED_TO_FAIL)
        elif self._counts[test] > MOST_CALLS_OF_A_TEST:
            call.leave_out(f"the test makes more than {MOST_CALLS_OF_A_TEST:,} calls")
        values = call.begin(self._name, [*arguments, *keywords.values()], list(keywords))
        try:
            with self._inside():
                result = self._original(
                    *values[: len(arguments)], **dict(zip(keywords, values[len(arguments) :]))
                )
        except BaseException as error:
            call.finish(None, error)
            raise
        if not _is_an_iterator(result):
            call.finish(result, None)
            return result
        self._unfinished.add(call)
        return self._relayed(result, call)

    def _relayed(self, iterator: Any, call: _WatchedCall) -> Generator[Any, Any, Any]:
        """Pass on an iterator's items, recording each as it is taken, so an endless one is fine."""
        advance: Callable[[], Any] = iterator.__next__
        try:
            while True:
                try:
                    with self._inside():
                        item = advance()
                except StopIteration as end:
                    call.finish(call.items, None, is_lazy=True)
                    return end.value
                except BaseException as error:
                    call.finish(call.items, error, is_lazy=True)
                    raise
                call.add(call.items, item, is_an_argument=False)
                try:
                    sent = yield item
                    advance = iterator.__next__ if sent is None else functools.partial(iterator.send, sent)
                except Exception as error:
                    sent, advance = error, functools.partial(iterator.throw, error)
                if sent is not None:
                    call.leave_out("the test sends values to the generator")
        finally:
            call.finish_lazily()
            self._unfinished.discard(call)


class _WatchedCall:
    """One call.

    It writes one line: the call, or why it is left out. No fault in recording reaches the test.
    """

    def __init__(self, module: dict[str, Any], test: str, write: Callable[[Any], None]) -> None:
        self.items: list[Any] = []
        self._snapshots = Snapshots(module)
        self._entry: dict[str, Any] = {"test": test, "at": monotonic_ns(), "site": call_site()}
        self._shown: list[str] = []  # the first of the `items`
        self._write = write
        self._is_over = False

    def begin(self, name: str, values: list[Any], keywords: list[str]) -> list[Any]:
        """Record the arguments, and return those to pass on.

        An iterator is wrapped, to record what is taken.
        """
        if self._is_over:
            return values
        taken: dict[int, list[Any]] = {at: [] for at, value in enumerate(values) if _is_an_iterator(value)}
        with self._or_left_out("an argument"):
            labels = [""] * (len(values) - len(keywords)) + [f"{keyword}=" for keyword in keywords]
            self._entry |= {
                "arguments": self._snapshots.take(taken.get(at, value) for at, value in enumerate(values)),
                "call": f"{name}({', '.join(label + shown(value) for label, value in zip(labels, values))})",
                "keywords": keywords,
                "iterators": list(taken),
            }
        return [self._noted(value, taken[at]) if at in taken else value for at, value in enumerate(values)]

    def add(self, items: list[Any], item: Any, *, is_an_argument: bool) -> None:
        """Note an item of an iterator as it is now, since the same object may come again, changed."""
        if len(items) == _MOST_ITEMS:
            self.leave_out(f"an iterator gives more than {_MOST_ITEMS:,} items")
        if self._is_over:
            return
        with self._or_left_out("an argument" if is_an_argument else "the result"):
            items.append(self._snapshots.frozen(item, is_an_argument=is_an_argument))
            if not is_an_argument and len(self._shown) <= _MOST_SHOWN:
                self._shown.append(shown(item))

    def finish(self, result: Any, error: BaseException | None, **how: bool) -> None:
        if error and not isinstance(error, Exception):
            self.leave_out(f"it ends with {type(error).__name__}")
        if self._is_over:
            return
        with self._or_left_out("the result"):
            entry = self._entry | how | {"outcome": self._snapshots.take([result])}
            if error is not None:
                entry["raised"] = [type(error).__name__, text_of(error)]
            elif result is self.items:
                text = f"[{', '.join(self._shown)}]"
                entry["gave"] = text[:_MOST_SHOWN] + "..." * (len(text) > _MOST_SHOWN)
            else:
                entry["gave"] = shown(result)
            self._write(entry | {"references": self._snapshots.sources.references})
            self._is_over = True

    def finish_lazily(self) -> None:
        """Finish a call whose result is an iterator that the test has not read to its end."""
        if not self.items:
            self.leave_out("the test takes nothing from the iterator that it returns")
        self.finish(self.items, None, is_lazy=True, is_partial=True)

    def leave_out(self, reason: str) -> None:
        if not self._is_over:
            self._is_over = True
            self._write({"test": self._entry["test"], "at": self._entry["at"], "left_out": reason})

    def _noted(self, iterator: Any, taken: list[Any]) -> Iterator[Any]:
        for item in iterator:
            self.add(taken, item, is_an_argument=True)
            yield item

    @contextmanager
    def _or_left_out(self, what: str) -> Iterator[None]:
        try:
            yield
        except CannotCrossError as error:
            self.leave_out(f"{what} holds {error}, which a record cannot")
        except Exception as error:
            self.leave_out(f"{what} cannot be read: {type(error).__name__}: {text_of(error)}")


def _is_an_iterator(value: Any) -> bool:
    """Whether it is a generator or a built-in iterator, so that a generator can stand in for it."""
    kind = type(value)
    is_built_in = kind.__module__ in ("builtins", "itertools", "collections", "_collections")
    return kind is GeneratorType or (is_built_in and hasattr(kind, "__next__"))
