"""One use of a target or of its object, and a sequence of uses as one expression."""

from __future__ import annotations

from collections import Counter

from ..messages import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_LONGEST = 100  # of a history; nothing uses a longer one
_SYMBOLS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+", "sub": "-", "mul": "*"}
_SYMBOLS |= {"truediv": "/", "floordiv": "//", "mod": "%", "and": "&", "or": "|", "xor": "^"}
_FORMS = {
    "__call__": "{0}({1})",
    "__getitem__": "{0}[{1}]",
    "__contains__": "({1} in {0})",
    "__setattr__": "setattr({0}, {1})",
    **{f"__{name}__": f"{name}({{0}})" for name in ("len", "bool", "str", "repr", "iter", "next", "abs")},
    **{f"__{name}__": f"({{0}} {symbol} {{1}})" for name, symbol in _SYMBOLS.items()},
}


class Use(Message):
    """An operand is an expression, or the `number` of the use that gave it. The first is the subject.

    `title` is as in `Recent`, `Recent.add` or `encode`. The last operands are passed by the `keywords`.
    """

    number: int
    title: str
    form: str
    operands: tuple[str | int, ...]
    keywords: tuple[str, ...] = ()


class Histories:
    """For each result, the uses that may have changed it or anything that it is tied to."""

    def __init__(self) -> None:
        self._groups: dict[int, list[Use]] = {}

    def before(self, use: Use, *, is_kept: bool) -> list[Use]:
        """The earlier uses that bear on this one. If it `is_kept`, it joins them."""
        groups = (self._groups[item] for item in use.operands if isinstance(item, int))
        earlier = sorted({other.number: other for group in groups for other in group[-_LONGEST:]}.values())
        joined = [*earlier, use] if is_kept else earlier
        self._groups.update(
            dict.fromkeys([use.number, *(item for item in use.operands if isinstance(item, int))], joined)
        )
        self._groups.update(dict.fromkeys((other.number for other in earlier), joined))
        return earlier


def form_of(method: str) -> str:
    return _FORMS.get(method) or f"{{0}}.{method}({{1}})"


def arguments_of(use: Use, name_of: Callable[[int], str]) -> str:
    texts = [name_of(item) if isinstance(item, int) else item for item in use.operands[1:]]
    first = len(texts) - len(use.keywords)
    return ", ".join([*texts[:first], *map("{}={}".format, use.keywords, texts[first:])])


def text_of_one(use: Use, name_of: Callable[[int], str]) -> str:
    subject = use.operands[0]
    return use.form.format(
        name_of(subject) if isinstance(subject, int) else subject, arguments_of(use, name_of)
    )


def is_closed(uses: Sequence[Use]) -> bool:
    """Whether each result that is used has been made before."""
    made: set[str | int] = set()
    for use in uses:
        if any(isinstance(item, int) and item not in made for item in use.operands):
            return False
        made.add(use.number)
    return bool(uses)


def expression_for(uses: Sequence[Use]) -> str:
    """It makes the uses in turn, and gives the last result: `[it := Recent(2), it.add(1), len(it)][-1]`."""
    counts = Counter(item for use in uses for item in use.operands if isinstance(item, int))
    names: dict[int, str] = {}
    parts: list[str] = []
    variables = 0
    for at, use in enumerate(uses):
        text = text_of_one(use, names.__getitem__)
        following = uses[at + 1].operands if at + 1 < len(uses) else ()
        if counts[use.number] == 1 and use.number in following:
            names[use.number] = text
        elif counts[use.number]:
            variables += 1
            names[use.number] = f"it{variables if variables > 1 else ''}"
            parts.append(f"{names[use.number]} := {text}")
        else:
            parts.append(text)
    return f"[{', '.join(parts)}][-1]" if parts[1:] else parts[0]
