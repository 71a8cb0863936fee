"""The small wrong edits that make mutants. Each is given a node, and yields text to stand in its place.

To add one, write a function and name it in `MISTAKES`, with the types of node that it takes.
"""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from .mutants import PATTERNS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from .mutants import Operator, Site

# None is a subclass of its key, since to raise one would be no mistake.
_EXCEPTION_MISTAKEN_FOR = {
    "ValueError": "TypeError",
    "TypeError": "ValueError",
    "KeyError": "IndexError",
    "IndexError": "KeyError",
}

_NO_CONVERSION = -1

SYMBOLS: dict[type, str] = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.MatMult: "@",
    ast.And: "and",
    ast.Or: "or",
}
_MISTAKEN_FOR = {
    "<": ["<=", ">"],
    "<=": ["<", "=="],
    ">": [">=", "<"],
    ">=": [">", "=="],
    "==": ["!=", "<=", ">="],
    "!=": ["==", "<", ">"],
    "in": ["not in"],
    "not in": ["in"],
    "is": ["is not"],
    "is not": ["is"],
    "+": ["-", "*"],
    "-": ["+"],
    "*": ["+", "//"],
    "/": ["//", "*"],
    "//": ["/", "%"],
    "%": ["//"],
    "**": ["*"],
    "<<": [">>"],
    ">>": ["<<"],
    "&": ["|"],
    "|": ["&", "^"],
    "^": ["|", "&"],
    "@": [],
    "and": ["or"],
    "or": ["and"],
}
_OPPOSITES = [
    *("min max", "any all", "floor ceil", "lower upper", "startswith endswith", "find rfind"),
    *("lstrip rstrip", "break continue", "bisect_left bisect_right", "nlargest nsmallest", "ljust rjust"),
    *("partition rpartition", "removeprefix removesuffix", "union intersection", "issubset issuperset"),
    *("isalpha isalnum", "takewhile dropwhile"),
]
_NAME_MISTAKEN_FOR = {
    **{one: other for pair in _OPPOSITES for one, other in (pair.split(), pair.split()[::-1])},
    "round": "int",
    "int": "round",
    "strip": "rstrip",
    "sorted": "list",
    "deepcopy": "copy",
    "popleft": "pop",
    "rsplit": "split",
    "casefold": "lower",
    "fullmatch": "match",
    "match": "search",
    "search": "match",
    "zip_longest": "zip",
}
_MOST_DROPPED = 8
_LONGEST_SPELLING = 64
CONDITIONS = ("test", "ifs", "guard")
VALUES = (ast.BinOp, ast.Call, ast.Name, ast.Subscript, ast.Attribute)


def swap_a_comparison(node: ast.Compare, site: Site) -> Iterator[str]:
    operands = list(map(site.text, [node.left, *node.comparators]))
    symbols = [SYMBOLS[type(op)] for op in node.ops]
    for position, symbol in enumerate(symbols):
        for other in _MISTAKEN_FOR[symbol]:
            changed = [*symbols[:position], other, *symbols[position + 1 :]]
            yield operands[0] + "".join(f" {op} {right}" for op, right in zip(changed, operands[1:]))
        if len(symbols) > 1:
            yield f"{operands[position]} {symbol} {operands[position + 1]}"


def take_falsy_for_none(node: ast.Compare, site: Site) -> Iterator[str]:
    if len(node.ops) == 1 and site.bare(node.comparators[0]) == "None":
        yield f"{'not ' if isinstance(node.ops[0], (ast.Is, ast.Eq)) else 'bool'}{site.text(node.left)}"


def swap_an_operator(node: ast.BinOp, site: Site) -> Iterator[str]:
    for other in _MISTAKEN_FOR[SYMBOLS[type(node.op)]]:
        yield f"{site.text(node.left)} {other} {site.text(node.right)}"


def swap_an_update(node: ast.AugAssign, site: Site) -> Iterator[str]:
    for other in (*_MISTAKEN_FOR[SYMBOLS[type(node.op)]], ""):
        yield f"{site.text(node.target)} {other}= {site.text(node.value)}"


def swap_a_connective(node: ast.BoolOp, site: Site) -> Iterator[str]:
    symbol, operands = SYMBOLS[type(node.op)], list(map(site.text, node.values))
    yield f" {_MISTAKEN_FOR[symbol][0]} ".join(operands)
    yield from (f" {symbol} ".join(rest) for rest in _without_one(operands))


def swap_a_name(node: Any, site: Site) -> Iterator[str]:
    """Swap a name for a related one, such as `min` for `max`, or `break` for `continue`."""
    if isinstance(node, ast.Attribute) and node.attr in _NAME_MISTAKEN_FOR:
        yield f"{site.text(node.value)}.{_NAME_MISTAKEN_FOR[node.attr]}"
    elif (site.field == "func" or isinstance(node, ast.stmt)) and site.bare(node) in _NAME_MISTAKEN_FOR:
        yield _NAME_MISTAKEN_FOR[site.bare(node)]


def keep_one_side(node: Any, site: Site) -> Iterator[str]:
    yield from map(site.text, [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right])


def drop_an_await(node: ast.Await, site: Site) -> Iterator[str]:
    yield site.text(node.value)


def change_a_constant(node: Any, site: Site) -> Iterator[str]:
    value = node.value
    if isinstance(value, bool):
        yield repr(not value)
    elif isinstance(value, (int, float)):
        yield from (repr(value + 1), repr(value - 1))
    elif value is None and site.is_a_default:
        yield "0"
    elif value == "":
        yield "' '"
    elif type(value) in (str, bytes) and _each_character_counts(value):
        yield from (repr(value[:at] + value[at + 1 :]) for at in range(len(value)))
    elif isinstance(value, (str, bytes)):
        yield from (repr(value[1:]), repr(value[:-1]))


def add_or_take_one(node: Any, site: Site) -> Iterator[str]:
    if site.may_be_a_number(node):
        yield from (f"{site.text(node)} + 1", f"{site.text(node)} - 1")


def hide_a_sign(node: Any, site: Site) -> Iterator[str]:
    if site.may_be_a_number(node) and getattr(getattr(node, "func", None), "id", "") not in ("len", "abs"):
        yield from (f"max(0, {site.text(node)})", f"abs({site.text(node)})")


def unwrap_a_call(node: ast.Call, site: Site) -> Iterator[str]:
    if isinstance(site.parent, ast.Expr):
        return
    if isinstance(node.func, ast.Attribute):
        yield site.text(node.func.value)
    yield from (
        site.text(item) for item in node.args[:3] if not isinstance(item, (ast.Starred, ast.Constant))
    )


def drop_an_argument(node: ast.Call, site: Site) -> Iterator[str]:
    """Drop a keyword argument, or the last of several others: those are the ones that may have a default."""
    function, given = site.text(node.func), list(map(site.text, node.args))
    keywords = list(map(site.bare, node.keywords))
    yield from (f"{function}({', '.join([*given, *rest])})" for rest in _without_one(keywords))
    if len(given) > 1:
        yield f"{function}({', '.join([*given[:-1], *keywords])})"


def drop_an_element(node: Any, site: Site) -> Iterator[str]:
    if isinstance(node, ast.Dict):
        items = [
            f"{site.text(key)}: {site.text(item)}" if key else f"**{site.text(item)}"
            for key, item in zip(node.keys, node.values)
        ]
    else:
        items = list(map(site.text, node.elts))
    yield from (display(node, rest) for rest in _without_one(items))


def drop_a_bound(node: ast.Slice, site: Site) -> Iterator[str]:
    bounds = [site.text(bound) if bound else "" for bound in (node.lower, node.upper, node.step)]
    for position in (position for position, bound in enumerate(bounds) if bound):
        yield ":".join([*bounds[:position], "", *bounds[position + 1 :]])


def drop_a_slice(node: ast.Subscript, site: Site) -> Iterator[str]:
    if isinstance(node.slice, ast.Slice):
        yield site.text(node.value)


def drop_a_statement(node: ast.stmt, site: Site) -> Iterator[str]:
    yield "pass"


def drop_a_round(node: Any, site: Site) -> Iterator[str]:
    if site.field == "iter" and not _is_async(site.parent):
        yield from (f"list({site.text(node)})[1:]", f"list({site.text(node)})[:-1]")


def drop_an_async_round(node: Any, site: Site) -> Iterator[str]:
    """Gather the items first, and loop over all but one of them with a plain `for`."""
    for loop in filter(_is_async, getattr(node, "generators", [node])):
        before, after = site.around(loop.iter, within=node)
        head, _, tail = before.rpartition("async ")
        for bounds in ("1:", ":-1"):
            yield f"{head}{tail}[item async for item in {site.text(loop.iter)}][{bounds}]{after}"


def drop_a_wrapper(node: ast.expr, site: Site) -> Iterator[str]:
    """Put one that does nothing in the place of a decorator or a context manager."""
    if site.field == "decorator_list":
        yield "lambda undecorated: undecorated"
    elif site.field == "context_expr":
        yield f"__import__('contextlib').nullcontext({site.text(node) if site.parent.optional_vars else ''})"


def force_a_condition(node: Any, site: Site) -> Iterator[str]:
    if site.field in CONDITIONS and not isinstance(node, ast.Constant):
        yield "False"
        if not isinstance(site.parent, ast.While):
            yield "True"


def raise_another_class(node: ast.Raise, site: Site) -> Iterator[str]:
    raised = getattr(node.exc, "func", node.exc)
    if raised is not None and site.bare(raised) != "BaseException":
        for other in filter(None, (_EXCEPTION_MISTAKEN_FOR.get(site.bare(raised)), "Exception")):
            yield site.with_a_part(node, raised, other)


def catch_other_classes(node: ast.expr, site: Site) -> Iterator[str]:
    """Catch nothing, everything, or only one of the classes that a general one stands for."""
    if site.field == "type":
        yield from ("()", "Exception")
        if site.bare(node) in ("Exception", "BaseException", "LookupError"):
            yield from _EXCEPTION_MISTAKEN_FOR


def narrow_a_bare_except(node: ast.ExceptHandler, site: Site) -> Iterator[str]:
    if node.type is None:
        yield from (
            site.bare(node).replace("except", f"except {kind}", 1)
            for kind in ("()", *_EXCEPTION_MISTAKEN_FOR)
        )


def drop_a_case(node: ast.pattern, site: Site) -> Iterator[str]:
    if _is_an_unguarded_case(site):
        yield f"{site.bare(node)} if False"


def narrow_a_pattern(node: ast.pattern, site: Site) -> Iterator[str]:
    """Drop an alternative, or the star of a sequence."""
    if isinstance(node, ast.MatchOr):
        for dropped in node.patterns:
            yield ast.unparse(ast.MatchOr([item for item in node.patterns if item is not dropped]))
    elif isinstance(node, ast.MatchSequence) and _has_a_star(node):
        yield ast.unparse(
            ast.MatchSequence([item for item in node.patterns if not isinstance(item, ast.MatchStar)])
        )


def widen_a_pattern(node: ast.pattern, site: Site) -> Iterator[str]:
    """Leave out one thing that a pattern asks of its subject."""
    if isinstance(node, (ast.MatchAs, ast.MatchStar)):
        return
    guard = " if True" if _is_an_unguarded_case(site) else ""  # or the later cases would not compile
    if not isinstance(site.parent, ast.MatchOr):
        yield f"_{guard}"
    if isinstance(node, ast.MatchClass) and len(node.patterns) == 1:
        yield f"({site.bare(node.patterns[0])}){guard}"  # `n` for `int(n)`
    elif isinstance(node, ast.MatchSequence) and not _has_a_star(node):
        yield ast.unparse(ast.MatchSequence([*node.patterns, ast.MatchStar(None)]))
    elif isinstance(node, ast.MatchMapping):
        for at in range(len(node.keys)):
            keys, patterns = node.keys[:], node.patterns[:]
            del keys[at], patterns[at]
            yield ast.unparse(ast.MatchMapping(keys, patterns, node.rest))


def _is_an_unguarded_case(site: Site) -> bool:
    return isinstance(site.parent, ast.match_case) and site.parent.guard is None


def _has_a_star(node: ast.MatchSequence) -> bool:
    return any(isinstance(item, ast.MatchStar) for item in node.patterns)


def change_an_f_string(node: ast.JoinedStr, site: Site) -> Iterator[str]:
    """It is edited as a tree, since before Python 3.12 its parts have no reliable positions."""
    for changed in _changed(node, site, is_a_format=False):
        with suppress(ValueError):  # before Python 3.12, a field cannot hold a backslash
            yield ast.unparse(changed)


def _changed(node: ast.JoinedStr, site: Site, *, is_a_format: bool) -> Iterator[ast.JoinedStr]:
    for at, part in enumerate(node.values):
        before, after = node.values[:at], node.values[at + 1 :]
        yield ast.JoinedStr([*before, *after])
        if isinstance(part, ast.FormattedValue):
            others = _other_fields(part, site)
        else:
            others = _other_formats(part) if is_a_format else _other_texts(part, site)
        yield from (ast.JoinedStr([*before, other, *after]) for other in others)


def _other_fields(field: ast.FormattedValue, site: Site) -> Iterator[ast.expr]:
    value, conversion, form = field.value, field.conversion, field.format_spec
    if conversion != _NO_CONVERSION:
        yield ast.FormattedValue(value, _NO_CONVERSION, form)
    if isinstance(form, ast.JoinedStr):
        for other in _changed(form, site, is_a_format=True):
            yield ast.FormattedValue(value, conversion, other if other.values else None)
    yield from (ast.FormattedValue(other, conversion, form) for other in site.edited_apart(value))


def _other_texts(text: ast.expr, site: Site) -> Iterator[ast.expr]:
    return (other for other in site.edited_apart(text) if isinstance(other, ast.Constant))


def _other_formats(form: ast.expr) -> Iterator[ast.expr]:
    """The format without one of its characters, or with a width or a precision that is off by one."""
    text = ast.literal_eval(form)
    yield from (ast.Constant(text[:at] + text[at + 1 :]) for at in range(len(text)))
    for number in re.finditer("[1-9][0-9]*|0(?![0-9])", text):
        for other in (int(number[0]) + 1, abs(int(number[0]) - 1)):
            yield ast.Constant(f"{text[: number.start()]}{other}{text[number.end() :]}")


def display(node: ast.expr, items: Sequence[str]) -> str:
    """A list, tuple, set or dict like the node, of these items."""
    opening, closing = "[]" if isinstance(node, ast.List) else "()" if isinstance(node, ast.Tuple) else "{}"
    return opening + "".join(f"{item}, " for item in items) + closing


def _each_character_counts(text: str | bytes) -> bool:
    """Whether it is short, or may be an alphabet or a pattern. One misspelling of a name is like another."""
    is_a_name = isinstance(text, str) and text.isidentifier() and len(set(text)) < len(text)
    return len(text) <= (_MOST_DROPPED if is_a_name else _LONGEST_SPELLING)


def _is_async(loop: ast.AST) -> bool:
    return isinstance(loop, ast.AsyncFor) or bool(getattr(loop, "is_async", False))


def _without_one(items: list[str]) -> Iterator[list[str]]:
    return (items[:at] + items[at + 1 :] for at in range(min(len(items), _MOST_DROPPED)))


# In the order in which their mutants are preferred, where several show one hole.
MISTAKES: list[tuple[Operator, Any]] = [
    (swap_a_comparison, ast.Compare),
    (force_a_condition, ast.expr),
    (narrow_a_pattern, PATTERNS),
    (drop_a_case, PATTERNS),
    (widen_a_pattern, PATTERNS),
    (hide_a_sign, VALUES),
    (swap_a_connective, ast.BoolOp),
    (keep_one_side, (ast.BinOp, ast.UnaryOp)),
    (drop_a_statement, (ast.Expr, ast.Assign, ast.AugAssign, ast.Return, ast.Raise, ast.Assert, ast.Delete)),
    (drop_a_statement, (ast.Break, ast.Continue, ast.AnnAssign, ast.Global, ast.Nonlocal)),
    (unwrap_a_call, ast.Call),
    (drop_a_round, ast.expr),
    (drop_an_async_round, (ast.AsyncFor, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)),
    (swap_an_operator, ast.BinOp),
    (swap_an_update, ast.AugAssign),
    (swap_a_name, (ast.Name, ast.Attribute, ast.Break, ast.Continue)),
    (drop_an_element, (ast.List, ast.Tuple, ast.Set, ast.Dict)),
    (drop_an_argument, ast.Call),
    (drop_a_slice, ast.Subscript),
    (drop_a_bound, ast.Slice),
    (change_a_constant, (ast.Constant, getattr(ast, "MatchSingleton", ()))),
    (add_or_take_one, VALUES),
    (take_falsy_for_none, ast.Compare),
    (catch_other_classes, ast.expr),
    (narrow_a_bare_except, ast.ExceptHandler),
    (raise_another_class, ast.Raise),
    (drop_a_wrapper, ast.expr),
    (drop_an_await, ast.Await),
    (change_an_f_string, ast.JoinedStr),
]
