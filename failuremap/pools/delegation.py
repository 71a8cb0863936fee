"""Tasks: steps that another process can drive, so that reading and judging leave the main one too."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from failuremap.pools import steps
from failuremap.pools.steps import Steps

_Result = TypeVar("_Result")
_MOST_UNPACKED = 64


class Task(NamedTuple):
    """The steps that `function(*arguments)` gives. These and the result must pickle.

    A task may be begun twice, and on another machine, so it reads and writes nothing. `size` is about how
    many bytes its arguments hold. One that `starts_early` learns nothing from the tasks before it, so its
    scripts may wait in the queue, where they are compiled.
    """

    function: Callable[..., Steps[Any]]
    arguments: tuple[Any, ...]
    size: int = 0
    starts_early: bool = False

    def steps(self) -> Steps[Any]:
        return self.function(*self.arguments)


Conclude = Callable[[Any], None]
Plan = Generator[Sequence[Task], list[Any], _Result]  # yields tasks, and is sent their results


class TaskRunner(Protocol):
    """Each task is concluded exactly once, in the caller's thread, from within `wait`.

    An exception of a task's is raised there too.
    """

    @property
    def room(self) -> int:
        """How many tasks should be outstanding to keep it busy."""

    @property
    def appetite(self) -> int:
        """The same, for tasks that start early."""

    def expect(self, count: int) -> None:
        """Say that so many more small tasks, or their worth, are on their way."""

    def delegate(self, task: Task, conclude: Conclude) -> None: ...

    def wait(self) -> None:
        """Get on with the tasks, and return at the latest when one has concluded or `wake` is called."""

    def wake(self) -> None:
        """Make `wait` return. This is the only method that another thread may call."""

    def close(self) -> None: ...


class Packed(Generic[_Result]):
    """A large value that many tasks take. A process unpickles it only if it looks inside, and only once."""

    def __init__(self, value: _Result | None, pickled: bytes = b"") -> None:
        self._value, self._pickled = value, pickled

    @property
    def value(self) -> _Result:
        value: _Result = _unpacked(self._pickled) if self._value is None else self._value
        return value

    @property
    def size(self) -> int:
        """In bytes, or 0 if it has never travelled."""
        return len(self._pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        import pickle

        self._pickled = self._pickled or pickle.dumps(self._value, pickle.HIGHEST_PROTOCOL)
        return Packed, (None, self._pickled)


@lru_cache(maxsize=_MOST_UNPACKED)
def _unpacked(pickled: bytes) -> Any:
    import pickle

    return pickle.loads(pickled)


def as_finished(
    runner: TaskRunner, plans: Iterable[Plan[_Result]], notice: Conclude | None = None
) -> Iterator[tuple[int, _Result]]:
    """Yield each plan's position and result as it finishes. `plans` is read only as room frees up.

    `notice` is shown the result of each task.
    """
    waiting, outstanding = enumerate(plans), 0
    finished: dict[int, _Result] = {}

    def delegate(task: Task, conclude: Conclude) -> None:
        nonlocal outstanding
        outstanding += 1
        runner.delegate(task, partial(count_off, conclude))

    def count_off(conclude: Conclude, result: object) -> None:
        nonlocal outstanding
        outstanding -= 1
        if notice:
            notice(result)
        conclude(result)

    while True:
        while outstanding < runner.room and (following := next(waiting, None)):
            steps.start(delegate, following[1], partial(finished.__setitem__, following[0]))
        if not (outstanding or finished):
            return
        if not finished:
            runner.wait()
        while finished:
            yield finished.popitem()


def carried_out(runner: TaskRunner, plan: Plan[_Result]) -> _Result:
    ((_, result),) = as_finished(runner, [plan])
    return result


def result_of(task: Task) -> Plan[Any]:
    (result,) = yield [task]
    return result
