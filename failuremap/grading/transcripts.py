"""The messages between a script and a repair, kept so that they can be replayed, also in another order.

Only a message's start is read here: a byte for its kind, how many calls ago its own call began, and
what it asks for.
"""

from __future__ import annotations

import hashlib
import random
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from operator import ne

from failuremap.sandbox.jobs import Round

Exchange = tuple[bytes, bytes]  # what the script sent, and what came back
Call = tuple[Exchange, ...]  # more than one if an iterator or a function was passed
_MOST_SHUFFLES = 50
_ASKS_TO_AWAIT = b'?0 [[null,"start"'


@dataclass(frozen=True)
class Transcript:
    """The messages of one run.

    `exchanges` has them in the script's order. `calls` groups them by call, and each call can be replayed
    alone, in any order.
    """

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
        """Whether enough calls were kept to test their order: two, unless the script made fewer than two."""
        return self.left_out is not None and (len(self.calls) > 1 or len(self.calls) + self.left_out <= 1)

    @cached_property
    def openings(self) -> frozenset[bytes]:
        return frozenset(call[0][0] for call in self.calls)

    def may_tell_answers(self, asked_of_broken: Set[bytes]) -> bool:
        """Whether what the script sends could depend on earlier answers, as in `solve(solve(x))`.

        If so, sending it early could leak an answer. A call that is also made of `broken` is safe: it can
        reveal only what `broken` answers.
        """
        return len(self.exchanges) > len(self.calls) or not self.openings <= asked_of_broken

    def shuffled(self, code: str, n: int | None) -> list[Call]:
        """The calls, shuffled so that the answers come in another order. The repair's code is the seed.

        Calls that ask exactly the same keep their order among themselves. Only state can tell them apart, so
        to swap them would fail a right repair that counts them, and stop no cheat that a table does not beat.
        """
        order = list(self.calls)
        if len(set(self._answers[0])) > 1 and len(self._alike) > 1:
            shuffler = random.Random(hashlib.sha256(f"{n} {code}".encode("utf-8", "surrogatepass")).digest())
            for _ in range(_MOST_SHUFFLES):
                turns = [turn for calls in self._alike for turn in [iter(calls)] * len(calls)]
                shuffler.shuffle(turns)
                order = list(map(next, turns))
                if all(map(ne, self._answers_to(order), self._answers)):
                    break
        return order

    @cached_property
    def _alike(self) -> list[list[Call]]:
        groups: dict[tuple[bytes, ...], list[Call]] = {}
        for call in self.calls:
            groups.setdefault(tuple(sent for sent, _ in call), []).append(call)
        return list(groups.values())

    @cached_property
    def _answers(self) -> tuple[list[bytes], list[bytes]]:
        return self._answers_to(self.calls)

    @cached_property
    def _answer_of(self) -> dict[Call, bytes]:
        return {call: b"".join(answer for _, answer in call) for call in self.calls}

    def _answers_to(self, calls: Sequence[Call]) -> tuple[list[bytes], list[bytes]]:
        """Two lists of answers, in order: to all of the calls, and to the calls without their repeats."""
        answer = self._answer_of.__getitem__
        return list(map(answer, calls)), list(map(answer, dict.fromkeys(calls)))


def all_at_once(calls: Iterable[Call]) -> list[Round]:
    """One round; but a round for each exchange where the repair awaits.

    Sent answers to what it has not asked, it could wait in an event loop of its own until its time is up.
    """
    exchanges = [exchange for call in calls for exchange in call]
    if any(received.startswith(_ASKS_TO_AWAIT) for _, received in exchanges):
        return one_by_one(exchanges)
    return [(tuple(sent for sent, _ in exchanges), tuple(received for _, received in exchanges))]


def one_by_one(exchanges: Iterable[Exchange]) -> list[Round]:
    """A round for each exchange, so that, as with a live script, nothing is sent before it is due."""
    return [((sent,), (received,)) for sent, received in exchanges]


def _as_the_latest(message: bytes) -> bytes:
    return message if message[1:3] == b"0 " else b"%s0 %s" % (message[:1], message.partition(b" ")[2])
