"""How much of a reply is looked at closely, so that none takes much time or memory to read."""

import re
from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

MOST_TOKENS = 30_000  # in all that is parsed of one reply; a token takes up to 1 KB in a tree
MOST_CHUNKS = 3_000
MOST_CHARACTERS = 100_000
_TOKEN = re.compile(r"\w+|\S|\n")
_Item = TypeVar("_Item")


def tokens_in(code: str, most: int = MOST_TOKENS) -> int:
    """About how many tokens the code has, with the words of its strings. Counting stops just past `most`."""
    return _TOKEN.subn("", code, most + 1)[1]


def ends_of(items: Iterable[_Item], first: int, last: int) -> list[_Item]:
    """So many of the first items and of the last. Those between are never all held."""
    rest = iter(items)
    return [*islice(rest, first), *deque(rest, last)]
