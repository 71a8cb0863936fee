"""What a script and a repair said to each other, and the orders in which that can be said again.

Messages are not read here, except for their heads: a mark, and how many calls back their own call began.
"""

from __future__ import annotations

import hashlib
import random
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from operator import ne

from failuremap.model.execution import Round

Exchange = tuple[bytes, bytes]  # what the script sent, and what came back
Call = tuple[Exchange, ...]  # more than one, if an iterator or a function crossed
_MOST_SHUFFLES = 50


@dataclass(frozen=True)
class Transcript:
    """`exchanges` are in the script's order. Each of the `calls` can be made alone, in any order."""

    exchanges: tuple[Exchange, ...] = ()
    calls: tuple[Call, ...] = ()
    left_out: int | None = None  # calls that were too large to keep; None if there is no transcript

    @classmethod
    def of(cls, entries: Iterable[tuple[int, bytes, bytes]], left_out: int) -> Transcript:
        exchanges, calls = [], dict[int, list[Exchange]]()
        for number, sent, received in entries:
            exchanges.append((sent, received))
            calls.setdefault(number, []).append((_as_the_latest(sent), _as_the_latest(received)))
        return cls(tuple(exchanges), tuple(map(tuple, calls.values())), left_out)

    @property
    def is_whole(self) -> bool:
        return self.left_out == 0

    @property
    def can_be_reordered(self) -> bool:
        """Whether it has two calls to swap, if there were two."""
        return self.left_out is not None and (len(self.calls) > 1 or len(self.calls) + self.left_out <= 1)

    @cached_property
    def openings(self) -> frozenset[bytes]:
        return frozenset(call[0][0] for call in self.calls)

    def may_tell_answers(self, asked_of_broken: Set[bytes]) -> bool:
        """Whether what the script sends could depend on earlier answers, as in `solve(solve(x))`.

        A call that `broken` is asked too can tell a repair nothing but what `broken` answers.
        """
        return len(self.exchanges) > len(self.calls) or not self.openings <= asked_of_broken

    def shuffled(self, code: str, n: int | None) -> list[Call]:
        """The same code always gets the same order: one in which the answers come differently."""
        order = list(self.calls)
        if len(set(self._answers[0])) > 1:
            shuffler = random.Random(hashlib.sha256(f"{n} {code}".encode("utf-8", "surrogatepass")).digest())
            for _ in range(_MOST_SHUFFLES):
                shuffler.shuffle(order)
                if all(map(ne, self._answers_to(order), self._answers)):
                    break
        return order

    @cached_property
    def _answers(self) -> tuple[list[bytes], list[bytes]]:
        return self._answers_to(self.calls)

    @cached_property
    def _answer_of(self) -> dict[Call, bytes]:
        return {call: b"".join(answer for _, answer in call) for call in self.calls}

    def _answers_to(self, calls: Sequence[Call]) -> tuple[list[bytes], list[bytes]]:
        """In order: to every call, and to each call that has not been made before."""
        answer = self._answer_of.__getitem__
        return list(map(answer, calls)), list(map(answer, dict.fromkeys(calls)))


def all_at_once(calls: Iterable[Call]) -> list[Round]:
    exchanges = [exchange for call in calls for exchange in call]
    return [(tuple(sent for sent, _ in exchanges), tuple(received for _, received in exchanges))]


def one_by_one(exchanges: Iterable[Exchange]) -> list[Round]:
    """Nothing is sent until all before it has been answered rightly, just as from a live script."""
    return [((sent,), (received,)) for sent, received in exchanges]


def _as_the_latest(message: bytes) -> bytes:
    return message if message[1:3] == b"0 " else b"%s0 %s" % (message[:1], message.partition(b" ")[2])
