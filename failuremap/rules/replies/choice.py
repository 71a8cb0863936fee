"""Which answer counts: the last, passing over stubs and quotations unless there is nothing else."""

from __future__ import annotations

import ast
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from itertools import takewhile

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.replies.answers import Answer
from failuremap.rules.replies.prompt import Prompt
from failuremap.rules.replies.trees import TOO_ODD, defines_solve, names_in, statements_of, tree_of

_MOST_ANSWERS = 200


class _Worth(IntEnum):
    STUB = 0
    QUOTATION = 1
    DOUBTFUL = 2
    EXCERPT = 3
    ANSWER = 4


def final_answer(answers: list[Answer], prompt: Prompt) -> Answer:
    if len(answers) == 1:
        return answers[0]
    best, best_worth, best_outline = answers[0], _Worth.STUB, ""
    for answer in answers[-_MOST_ANSWERS:]:
        function = answer.module.body[answer.position] if answer.module else None
        outline = _outline(function)
        if (worth := _worth(answer, function, outline, best_outline, prompt)) >= best_worth:
            best, best_worth, best_outline = answer, worth, outline
    return best


def _worth(answer: Answer, function: ast.stmt | None, outline: str, earlier: str, prompt: Prompt) -> _Worth:
    if _is_a_stub(function) or (function is None and _is_only_a_signature(answer)):
        return _Worth.STUB
    shown = _outlines_in(prompt)
    if outline in shown and not _changes_a_helper(answer, prompt):
        return _Worth.QUOTATION
    if answer.is_doubtful:
        return _Worth.DOUBTFUL
    if answer.is_body and outline and any(_is_an_excerpt(outline, whole) for whole in (earlier, *shown)):
        return _Worth.EXCERPT
    return _Worth.ANSWER


def _is_a_stub(function: ast.stmt | None) -> bool:
    return isinstance(function, ast.FunctionDef) and all(map(_is_a_placeholder, function.body))


def _is_a_placeholder(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return not names_in(statement).isdisjoint(["NotImplementedError", "NotImplemented"])
    return isinstance(statement, ast.Pass) or _is_a_constant(statement)


def _is_a_constant(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_only_a_signature(answer: Answer) -> bool:
    """The prompt ends with the signature, so models quote it. Where the reply stops at it, it was cut off."""
    module = (
        None if answer.block.is_left_open or answer.block.is_too_long else tree_of(f"{answer.code}    pass")
    )
    return bool(module and _is_a_stub(module.body[-1]))


def _outline(function: ast.stmt | None) -> str:
    """Its code without what a quotation may change: spacing, comments, a docstring and annotations.

    The first line stands for the signature. It is empty for code that cannot be written out again.
    """
    with suppress(*TOO_ODD):
        if isinstance(function, ast.FunctionDef):
            names = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
            extras = [*function.decorator_list, *function.args.defaults, *function.args.kw_defaults]
            head = repr([*names, *(ast.unparse(node) for node in extras if node)])
            return "\n".join(
                [head, *(ast.unparse(node) for node in function.body if not _is_a_constant(node))]
            )
        return ast.unparse(function) if function else ""
    return ""


@lru_cache(maxsize=16)
def _outlines_in(prompt: Prompt) -> frozenset[str]:
    modules = filter(None, map(tree_of, (prompt.broken, prompt.attempt)))
    return frozenset(_outline(node) for module in modules for node in module.body if defines_solve(node)) - {
        ""
    }


def _is_an_excerpt(outline: str, whole: str) -> bool:
    """As in "the line that matters is ...", which points at an answer and is not a new one."""
    return len(outline) < len(whole) and _lines_of_body(outline) in _lines_of_body(whole)


@lru_cache(maxsize=4)
def _lines_of_body(outline: str) -> str:
    return "".join(f"\n{line.strip()}" for line in outline.split("\n")[1:]) + "\n"


def _changes_a_helper(answer: Answer, prompt: Prompt) -> bool:
    """A repair may leave `solve` as it was, and mend a helper or a constant just above it."""
    if answer.module is None:
        return False
    before = reversed(answer.module.body[: answer.position])
    own = statements_of(ast.Module([*takewhile(lambda node: not defines_solve(node), before)], []))
    used = names_in(answer.module.body[answer.position]) - {ENTRY_POINT}
    given = statements_of(tree_of(prompt.helpers)) if own else []
    used |= {name for item in given for name in item.reads}
    names, outlines = {name for item in given for name in item.binds}, {_outline(item.node) for item in given}
    return any(item.binds & used & names and _outline(item.node) not in outlines for item in own)
