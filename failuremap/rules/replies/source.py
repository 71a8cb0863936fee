"""What the steps of reading a reply share: the prompt, and ways to inspect code that may not parse."""

import ast
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from failuremap.rules.grading.statements import Statement, bound_by, statements

TOO_ODD = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)
_FILE = "<fmap-reply>"
# Python's tokenizer cannot find these: the text is part prose, where a quote may never be closed.
_LONG_STRING = r"""(?<!\\)("{3}|'{3})(?:\\.|(?!\1)[^\\])*+\1(?!\w)"""
_DOUBLE_QUOTED = r'(?<!\\)"(?!"")(?:\\.|[^"\\\n])*+"'
_SINGLE_QUOTED = r"(?:(?<![\w\\])|(?<=\b[bfr])|(?<=\b[bfr]{2}))'(?!'')(?:\\.|[^'\\\n])*+'(?!\w)"  # not "it's"
_INLINE_CODE = r"(?<!`)`[^`\n]++`(?!`)"
# An end token or fence that touches a comment's last word, as in `# fixed<|endoftext|>`, ends the comment.
_COMMENT = r"#(?:(?!(?<=[\w.)!])(?:<[|\uff5c]|<eos>|<end_|</s>|</answer>|```$))[^\n])*+"
_QUOTED = re.compile(
    f"(?ms)(?=[\"'`#])(?:{_LONG_STRING}|{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|{_INLINE_CODE}|{_COMMENT})"
)

warnings.filterwarnings("ignore", module=re.escape(_FILE))  # a model's style is not our user's concern


@dataclass(frozen=True, slots=True)
class Prompt:
    """What the model was shown."""

    signature: str | None
    """Such as `def solve(base, span):`. If the script has none, it is None and a bare body is refused."""
    helpers: str = ""
    """The record's own helper code, which is run before the repair."""
    broken: str = ""
    """The broken `solve`, as its author wrote it."""
    attempt: str = ""
    """The failed fix, as its author wrote it, if there is one."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """An unindented statement with its indented lines, or the indented lines that a block starts with."""

    text: str

    @cached_property
    def shape(self) -> str:
        return shape_of(self.text)

    @cached_property
    def tree(self) -> ast.Module | None:
        return tree_of(self.text)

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
        outside = re.sub(r"(?m)^([ \t]*+)(?:async +)?def .*(?:\n\1[ \t)].*)*", "", self.shape)
        return not self.is_definition and bool(re.search(r"(?m)(?:^|[:;])[ \t]*+(?:return|yield)\b", outside))

    @cached_property
    def _statements(self) -> list[Statement]:
        with suppress(*TOO_ODD):
            return statements(self.tree) if self.tree else []
        return []

    @property
    def reads(self) -> set[str]:
        return {name for item in self._statements for name in item.reads}

    @property
    def binds(self) -> set[str]:
        return bound_by(self._statements) | ({self.name} if self.name else set())

    @property
    def changes(self) -> set[str]:
        return {name for item in self._statements for name in item.changes}


def joined(chunks: list[Chunk]) -> str:
    return "".join(chunk.text for chunk in chunks).rstrip() + "\n"


@lru_cache(maxsize=1)  # most steps leave the text as it was
def masked(text: str) -> str:
    """The text with the inside of each string and comment, even its newlines, turned into NULs.

    Offsets stay the same, so a match in the copy can be used on the original.
    """
    return _QUOTED.sub(lambda found: found[0][0].ljust(len(found[0]), "\0"), text)


def shape_of(code: str) -> str:
    """The code without comments, empty lines and the insides of strings."""
    lines = (line.partition("#")[0].rstrip() for line in masked(code).split("\n"))
    return "\n".join(filter(None, lines))


def split(pattern: str, text: str) -> list[str]:
    """Like `re.split`, with the matches at the odd indexes. It never matches in a string or a comment."""
    cuts = [cut for found in re.finditer(pattern, masked(text), re.MULTILINE) for cut in found.span()]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def lines_of(text: str) -> list[str]:
    """The text's lines, each with its newline. A string that spans lines is kept within one of them."""
    return [f"{line}\n" for line in split("\n", text.removesuffix("\n"))[::2]]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def tree_of(code: str) -> ast.Module | None:
    """The code's syntax tree, or None. It is not compiled, so `return` may stand outside a function."""
    # Python 3.11 reads an f-string again for each of its fields, which takes minutes for a long one.
    if code.count("{") * len(code) > 10**9 and re.search(r"""(?i)fr?["']""", code):
        return None
    with suppress(*TOO_ODD):
        return ast.parse(code, _FILE)
    return None
