"""The code in a model's reply: a body, a whole function, a whole script, or any of them in Markdown."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator

from failuremap.rules.grading.script import ENTRY_POINT, Script
from failuremap.rules.grading.statements import DEFINITIONS, parsed

_END_OF_TEXT = re.compile(r"<\|(?:endoftext|end_of_text|im_end|eot_id|end)\|>|</s>\s*\Z")
_FENCE = re.compile(r"```|~~~")
_FENCE_AFTER_TEXT = re.compile(r"(?<=[^\s`]) *+(```\w*)$", re.MULTILINE)
_DEFINES_IT = re.compile(rf"^[ \t]*(?:(?:async )?def {ENTRY_POINT}\b|{ENTRY_POINT} *=[^=])", re.MULTILINE)
_CODE_STARTS = re.compile(r"^(?:def |class |import |from \S+ import |@)", re.MULTILINE)
_INDENT = "    "


def code_in(reply: str, signature: str | None) -> str:
    """What does not parse in any reading is given as it is, for the sandbox's interpreter to judge."""
    reply = re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff"))
    if (module := _module(reply)) and _defines_it(module):
        return _without_checks(reply, module)
    text = _block(_END_OF_TEXT.split(reply)[0])
    for reading in _readings(text, signature):
        if (module := _module(reading)) and (signature is None or _defines_it(module)):
            return _without_checks(reading, module)
    return f"{signature}\n{text}" if signature and text[:1] in " \t" else text


def names_defined(code: str) -> set[str]:
    module = _module(code)
    return {node.name for node in module.body if isinstance(node, DEFINITIONS)} if module else set()


def _block(text: str) -> str:
    """The last fenced block that defines the function; else a body, before a fence or within one."""
    if not _FENCE.search(text):
        return text
    from markdown_it import MarkdownIt

    tokens = (
        MarkdownIt("zero").enable(["fence", "list", "blockquote"]).parse(_FENCE_AFTER_TEXT.sub(r"\n\1", text))
    )
    blocks = [token.content for token in tokens if token.type == "fence"]
    before = _FENCE.split(text)[0]
    defining = [block for block in blocks if _DEFINES_IT.search(block)]
    sound = [block for block in defining if _module(textwrap.dedent(block)) or "return" in block]
    bodies = [
        block for block in (*blocks, before if before.lstrip("\n")[:1].isspace() else "") if "return" in block
    ]
    return (sound or defining or ([before] if _DEFINES_IT.search(before) else bodies) or blocks or [text])[-1]


def _readings(text: str, signature: str | None) -> Iterator[str]:
    yield text
    yield textwrap.dedent(text)
    if signature:
        yield f"{signature}\n{text}"
        yield f"{signature}\n{textwrap.indent(text, _INDENT)}"
        yield f"{signature}\n{_INDENT}{text.lstrip()}"  # the reply was stripped
        yield _up_to_prose(f"{signature}\n{text}")
    if start := _CODE_STARTS.search(text):
        yield _up_to_prose(text[start.start() :])


def _up_to_prose(text: str) -> str:
    """Cut at the first line that does not parse, if that line is outside any block."""
    try:
        parsed(text)
    except SyntaxError as error:
        lines, bad = text.split("\n"), (error.lineno or 1) - 1
        if bad < len(lines) and not lines[bad][:1].isspace() and not _CODE_STARTS.match(lines[bad]):
            return "\n".join(lines[:bad]) + "\n"
    return text


def _module(text: str) -> ast.Module | None:
    try:
        return parsed(text)
    except SyntaxError:
        return None


def _defines_it(module: ast.Module) -> bool:
    pending: list[ast.AST] = list(module.body)
    while pending:
        node = pending.pop()
        bound = node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else None
        if ENTRY_POINT in (bound, getattr(node, "asname", None), getattr(node, "name", None)):
            return True
        if not isinstance(node, DEFINITIONS):
            pending += ast.iter_child_nodes(node)
    return False


def _without_checks(code: str, module: ast.Module) -> str:
    """A whole script would make its own checks, and exit, as it was loaded."""
    if "observations" not in code or not any(
        isinstance(node, ast.Raise | ast.Expr | ast.If) for node in module.body[-1:]
    ):
        return code
    try:
        script = Script(code)
    except SyntaxError:
        return code
    if not (script.has_solve and script.makes_checks):
        return code
    return script.as_a_repair() + (f"N = {script.n}\n" if script.n is not None else "")
