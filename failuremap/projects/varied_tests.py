"""The same test with other literals, and what it may demand once `fixed` has been seen to run it."""

from __future__ import annotations

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, islice, product, zip_longest
from typing import Any, NamedTuple

from failuremap.projects.project_script import Demand, Try
from failuremap.syntax.parsing import SOURCE_ERRORS

Function = ast.FunctionDef | ast.AsyncFunctionDef
SCENARIO = "_scenario"
_MOST_LITERALS = 10
_MOST_SINGLES, _MOST_PAIRS = 40, 24
_MARGIN = 1e-9  # for rounding, since no test said how near a new float must be


class Variation(NamedTuple):
    """`changes` are the literals that differ, each as it was and as it is. Its `run` demands nothing yet."""

    changes: tuple[tuple[str, str], ...]
    place: tuple[int, ...]
    function: Function
    run: Try


def variations_of(function: Function, run: Try, first_number: int = 0) -> list[Variation]:
    """Copies of the test, under new names, in each of which one literal is another, or two are."""
    literals = _literals(function, _parameters(run))[-_MOST_LITERALS:]
    others = [[(place, value) for value in _others(literal)] for place, literal in enumerate(literals)]
    singles = ((change,) for change in _in_turn(others))
    pairs = _in_turn([product(left[:4], right[:4]) for left, right in combinations(others, 2)])
    found: list[Variation] = []
    for changes in chain(islice(singles, _MOST_SINGLES), islice(pairs, _MOST_PAIRS)):
        twin, parameters = copy.deepcopy(function), _parameters(run)
        twin.name = f"{function.name}_{first_number + len(found)}"
        own = _literals(twin, parameters)[-_MOST_LITERALS:]
        for place, value in changes:
            vars(own[place]).update(value)
        name = f"{run.test.rpartition('::')[0]}::{twin.name}"
        texts = {key: ast.unparse(node) for key, node in parameters.items()}
        places = tuple(place for place, _ in changes)
        texts_of_changes = tuple((ast.unparse(literals[place]), ast.unparse(own[place])) for place in places)
        found.append(Variation(texts_of_changes, places, twin, Try(name, run.case, texts, {})))
    return found


def _parameters(run: Try) -> dict[str, ast.expr]:
    return {name: ast.parse(text, mode="eval").body for name, text in run.parameters.items()}


def _in_turn(groups: Sequence[Any]) -> Iterator[Any]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def _literals(function: Function, parameters: Mapping[str, ast.expr]) -> list[ast.expr]:
    """Those that can be varied, in the order of the text, with the parameters last."""
    found = []
    for root in (*function.body, *parameters.values()):
        nodes = list(ast.walk(root))
        numbers_of_sites = [
            node.args[0] for node in nodes if _takes_a_site(node) and isinstance(node, ast.Call)
        ]
        found += [node for node in nodes if isinstance(node, ast.expr) and node not in numbers_of_sites]
    return [node for node in found if next(_others(node), None)]


def _takes_a_site(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in (f"{SCENARIO}.see", f"{SCENARIO}.outcome")


def _others(node: ast.expr) -> Iterator[dict[str, Any]]:
    """New fields for the node. The changes are mild, so that the call stays within the contract."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float, str, bytes):
        for value in dict.fromkeys(_near(node.value)):
            if value != node.value:
                yield {"value": value}
    elif isinstance(node, ast.List) and isinstance(node.ctx, ast.Load) and node.elts:
        if len(node.elts) > 1:
            yield {"elts": node.elts[1:]}
            yield {"elts": node.elts[::-1]}
        yield {"elts": [node.elts[0], *node.elts]}


def _near(value: Any) -> Iterator[Any]:
    if isinstance(value, bytes):
        yield from (text.encode("latin-1") for text in _near(value.decode("latin-1")))
    elif isinstance(value, float):
        yield from (value + 1, value * 2, value * 1.25, value * 0.75, value + 0.25)
    elif isinstance(value, int):
        steps = (value + 1, value * 2, value - 1, value + 2, value + 10, value // 2, value * 3, value + 100)
        yield from [] if value else [-1]
        yield from (step for step in steps if step > 0)
    else:
        places = [match.start() for match in re.finditer("[A-Za-z0-9]", value)]
        for place in places and (places[0], places[-1], places[len(places) // 2]):
            letter = value[place]
            other = chr(ord(letter) + (-1 if letter in "zZ9" else 1))
            yield value[:place] + other + value[place + 1 :]
            yield value[:place] + letter + value[place:]
        yield from (f"a{value}", f"{value}a", value * 2) if value else ()


def demanding(run: Try, report: str, like: Mapping[int, Demand]) -> Try | None:
    """The run, demanding what `fixed` saw where the test that it is `like` expects a value.

    None if `fixed` did not finish it, or saw another kind of value.
    """
    seen = _seen_in(report)
    demands = {}
    for site, values in seen.items():
        if site not in like:
            return None
        relation, wanted, is_needed = demands[site] = like[site]
        if wanted and relation in ("==", "near"):
            old = _value_of(wanted[0])
            old = old[0] if relation == "near" and isinstance(old, tuple) and old else old
            if any("{...:" in text for text in values) or type(_value_of(values[0])) is not type(old):
                return None
            if relation == "near":
                tolerances = wanted[0].rsplit(",", 2)[1:]
                values = [",".join([f"({text}", *tolerances]) for text in values]
            elif any(re.search(r"\d\.\d{9}", text) for text in values) and "'" not in "".join(values):
                relation, values = "near", [f"({text}, {_MARGIN}, {_MARGIN})" for text in values]
            demands[site] = Demand(relation, tuple(values), is_needed)
    return run._replace(demands=demands) if demands else None


def _seen_in(report: str) -> dict[Any, list[str]]:
    """For each site, the first value of each time that it was reached, as a literal."""
    seen = defaultdict(list)
    try:
        entries = ast.parse(report, mode="eval").body
        for entry in entries.elts if isinstance(entries, ast.List) else ():
            match entry:
                case ast.Tuple([ast.Constant(site), value, *_]):
                    seen[site].append(ast.unparse(value))
    except SOURCE_ERRORS:
        return {}
    return seen


def _value_of(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (*SOURCE_ERRORS, TypeError):  # a set of lists is a TypeError
        return ...


def with_siblings(tree: ast.Module, function: Function, siblings: Sequence[Function]) -> str:
    """The file's text, with these tests right after the function."""
    body = body_holding(tree, function)
    kept = list(body)
    body[body.index(function) + 1 : body.index(function) + 1] = siblings
    text = ast.unparse(tree) + "\n"
    body[:] = kept
    return text


def body_holding(tree: ast.Module, function: Function) -> list[ast.stmt]:
    owners = (node for node in ast.walk(tree) if isinstance(node, ast.Module | ast.ClassDef))
    return next(owner.body for owner in owners if function in owner.body)


def functions_in(tree: ast.Module | ast.ClassDef, prefix: str = "") -> dict[str, Function]:
    """The functions and methods, by their qualified names."""
    found: dict[str, Function] = {}
    for node in tree.body:
        if isinstance(node, Function):
            found[prefix + node.name] = node
        elif isinstance(node, ast.ClassDef):
            found |= functions_in(node, f"{prefix}{node.name}.")
    return found
