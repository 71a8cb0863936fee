"""The unit in which a reply is read: a statement that may be faulty, or too large to parse.

The limits here keep any reply from taking much time or memory.
"""

import ast
import re
from collections import deque
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import TypeVar

from failuremap.syntax.dependence import needed, set_by
from failuremap.syntax.masking import shape_of
from failuremap.syntax.parsing import SOURCE_ERRORS, tree_or_none
from failuremap.syntax.statement_splitting import cut_at_statements
from failuremap.syntax.statements import Statement, bound_by, statements

MOST_TOKENS = 30_000  # in all that is parsed of one reply; a token takes up to 1 KB in a tree
MOST_CHUNKS = 3_000
MOST_CHARACTERS = 100_000
_TOKEN = re.compile(r"\w+|\S|\n")
_BINDING = re.compile(r"(?m)^(?:[ \t]*+(?:async +)?(?:def|class) +|(?=\w++ *+[:=]))(\w+)")
_PLACEHOLDER = re.compile(r"""pass|\.\.\.|raise NotImplemented.*|["'].*["']""")
_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class Chunk:
    """An unindented statement with its indented lines, or the indented lines that a block starts with."""

    text: str
    is_opaque: bool = False
    """Whether it is too large to parse. Then it may hold many statements, and its names are guessed."""

    @cached_property
    def shape(self) -> str:
        """The text without comments, empty lines and the insides of strings."""
        return shape_of(self.text)

    @cached_property
    def tree(self) -> ast.Module | None:
        return None if self.is_opaque else tree_of(self.text)

    @property
    def may_parse(self) -> bool:
        return self.is_opaque or self.tree is not None

    @cached_property
    def name(self) -> str | None:
        """The name that it defines or assigns to."""
        found = re.search(r"(?m)^(?:(?:async +)?def +|class +|(?=\w+ *=[^=]))(\w+) *[(\[:=]", self.shape)
        return found[1] if found else None

    @property
    def is_definition(self) -> bool:
        return self.shape.startswith(("def ", "async def ", "class ", "@"))

    @cached_property
    def returns(self) -> bool:
        """Whether it has a `return` or a `yield` outside every function, as only a body can."""
        if self.is_definition or not ("return" in self.text or "yield" in self.text):
            return False
        outside = re.sub(r"(?m)^([ \t]*+)(?:async +)?def .*(?:\n\1[ \t)].*)*+", "", self.shape)
        return bool(re.search(r"(?m)(?:^|[:;])[ \t]*+(?:return|yield)\b", outside))

    @cached_property
    def _statements(self) -> list[Statement]:
        return statements(self.tree) if self.tree and not self.returns else []

    @cached_property
    def reads(self) -> set[str]:
        if self.is_opaque:
            return {found[0] for found in re.finditer(r"\b[^\W\d]\w*", self.shape)}
        return {name for item in self._statements for name in item.reads}

    @cached_property
    def binds(self) -> set[str]:
        if self.is_opaque:
            return {found[1] for found in _BINDING.finditer(self.shape)}
        return bound_by(self._statements) | ({self.name} if self.name else set())

    @cached_property
    def defines(self) -> set[str]:
        """What it binds by a definition or an assignment, rather than by an import or a loop."""
        if self.is_definition or not self.tree:
            return {self.name} if self.name else set()
        assigns = all(isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) for node in self.tree.body)
        return self.binds if assigns else set()

    @property
    def reads_at_once(self) -> set[str]:
        """What it reads as it runs, rather than when a function of it is called."""
        if self.is_definition:
            return {name for item in self._statements for name in item.reads_at_once}
        return self.reads

    @property
    def changes(self) -> set[str]:
        return {name for item in self._statements for name in item.changes}


def chunks_of(code: str, module: ast.Module) -> list[Chunk]:
    return [Chunk(text) for text in cut_at_statements(code, module)]


def joined(chunks: list[Chunk]) -> str:
    return "".join(chunk.text for chunk in chunks).rstrip() + "\n"


def needed_by(
    users: Iterable[Chunk],
    offered: Iterable[Chunk],
    defined: Set[str] = frozenset(),
    also: Set[str] = frozenset(),
) -> set[Chunk]:
    """The offered chunks that `users` depend on, directly or indirectly.

    A chunk is needed if it binds or changes a name that is read or in `also`, unless that is `defined`.
    """
    names = set(also).union(*(chunk.reads for chunk in users)) - defined
    return needed(names, offered, lambda chunk: set_by(chunk) - defined)


def tokens_in(code: str, most: int = MOST_TOKENS) -> int:
    """About how many tokens the code has, with the words of its strings. Counting stops just past `most`."""
    return _TOKEN.subn("", code, most + 1)[1]


def ends_of(items: Iterable[_Item], first: int, last: int) -> list[_Item]:
    """So many of the first items and of the last. Those between are never all held."""
    rest = iter(items)
    return [*islice(rest, first), *deque(rest, last)]


def tree_of(code: str) -> ast.Module | None:
    """The code's syntax tree, or None if it is faulty or would take too long."""
    # Python 3.11 reads an f-string again for each of its fields, which takes minutes for a long one.
    if code.count("{") * len(code) > 10**9 and re.search(r"""(?i)fr?["']""", code):
        return None
    return tree_or_none(code)


@lru_cache(maxsize=8)
def outline_of(code: str) -> str:
    """The code without comments, docstrings, annotations or placeholders, evenly spaced. Empty if faulty."""
    module = tree_of(code) or ast.Module([], [])
    with suppress(*SOURCE_ERRORS):
        for node in ast.walk(module):
            if isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                node.returns = None
                node.body = [part for part in node.body if not _is_a_placeholder(part)]
        return "".join(f"{line}\n" for line in ast.unparse(module).split("\n") if line)
    return ""


def is_hollow(outline: str) -> bool:
    """Whether nothing is left below the `def` line."""
    return outline.endswith("):\n")


def _is_a_placeholder(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass | ast.Expr | ast.Raise) and bool(
        _PLACEHOLDER.fullmatch(ast.unparse(node))
    )
