"""The code in a model's reply: a body, a whole function, a whole script, or any of them in Markdown."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator

from failuremap.rules.grading.borrowing import with_helpers
from failuremap.rules.grading.script import ENTRY_POINT, Script
from failuremap.rules.grading.statements import DEFINITIONS, LARGEST_SOURCE, parsed

_END_OF_THOUGHT = re.compile(r"</think(?:ing)?>|<\|channel\|>final<\|message\|>")
_END_OF_TEXT = re.compile(
    r"<[|\uff5c](?:endoftext|end_of_text|im_end|eot_id|end|return|end.of.sentence)[|\uff5c]>"
    r"|<end_of_turn>|</s>\s*\Z"
)
_WRAPPER = re.compile(r"</?(?:answer|code|solution)>")
_FENCE = re.compile(r"```|~~~")
_MARKUP = re.compile("|".join(item.pattern for item in (_END_OF_THOUGHT, _END_OF_TEXT, _WRAPPER, _FENCE)))
_STRING = re.compile(r"""(?<![\w\\])[bfrBFR]{0,2}(?:"(?:\\.|[^"\\\n]){0,500}"|'(?:\\.|[^'\\\n]){0,500}')""")
_COMMENT = re.compile(r"(?<=[ \t])# [^#\n]{0,200}[\w.)]$", re.MULTILINE)
_LONG_STRING = re.compile(r"""("{3}|'{3}).{0,5000}?\1""", re.DOTALL)
_SHIELD = "\x1f\x01\x1f"
# Models do not keep to Markdown's rules: a fence may share a line with code, or stand at another indent.
_BLOCK = re.compile(
    r"(?<![`~])(?P<fence>`{3,9}|~{3,9}) *+(?P<language>[\w+-]*+)[^`\n]{0,80}\n"
    r"(?P<code>(?:\"{3}.{0,5000}?\"{3}|.)*?)(?:(?P=fence)|\Z)",
    re.DOTALL,
)
_NOT_PYTHON = ("diff", "patch", "text", "txt", "output", "console", "bash", "sh", "json")
_DEFINES_IT = re.compile(
    rf"^[ \t]*(?:(?:async )?def {ENTRY_POINT} *[(\[]|{ENTRY_POINT} *=[^=])", re.MULTILINE
)
_RETURNS = re.compile(r"^[ \t]*(?:return|raise)\b|: *return\b", re.MULTILINE)
_CODE_STARTS = re.compile(
    r"(?:def|class|import|from|if|for|while|try|with|else|elif|except|return)\b|[@)\]}]|.*="
)
_MOST_BLOCKS = 200
_MOST_LINES_OF_PROSE = 200
_INDENT = "    "


def code_in(reply: str, signature: str | None, helpers: str = "") -> str:
    """What does not parse in any reading is given as it is, for the sandbox's interpreter to judge."""
    reply = re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff"))
    if (module := _module(reply)) and _defines_it(module):
        return _without_checks(_without_a_last_word(reply, module), module)
    return _code_among_prose(reply, signature, helpers).replace(_SHIELD, "")


def names_defined(code: str) -> set[str]:
    module = _module(code)
    return {node.name for node in module.body if isinstance(node, DEFINITIONS)} if module else set()


def _code_among_prose(reply: str, signature: str | None, helpers: str) -> str:
    reply = _shielded(_shielded(reply, _STRING, _MARKUP), _COMMENT, _FENCE)
    answer = _END_OF_TEXT.split(_END_OF_THOUGHT.split(reply)[-1])[0]
    earlier, text, later = _blocks(_WRAPPER.sub("", _shielded(answer, _LONG_STRING, _WRAPPER)))
    for reading in _readings(text, signature):
        if (module := _module(reading)) and (signature is None or _defines_it(module)):
            return with_helpers(_without_checks(reading, module), earlier, later, helpers)
    return f"{signature}\n{text}" if signature and text[:1] in " \t" else text


def _shielded(text: str, quoted: re.Pattern[str], markup: re.Pattern[str]) -> str:
    """A fence or a tag within code is the code's own, so it is broken up until the code has been found."""
    return quoted.sub(lambda code: markup.sub(lambda mark: _SHIELD.join(mark[0]), code[0]), text)


def _blocks(text: str) -> tuple[list[str], str, list[str]]:
    """The last block that defines the function, else the last body; with the blocks before and after it."""
    found = list(_BLOCK.finditer(text))
    blocks = [match["code"] for match in found if match["language"].lower() not in _NOT_PYTHON]
    blocks = (blocks or [match["code"] for match in found])[-_MOST_BLOCKS:]
    defining = [n for n, block in enumerate(blocks) if _DEFINES_IT.search(block)]
    before = _FENCE.split(text)[0]
    is_code = _DEFINES_IT.search(before) or (before.lstrip("\n")[:1].isspace() and _RETURNS.search(before))
    if not blocks or (is_code and not defining):
        return [], before, []
    returning = [n for n, block in enumerate(blocks) if _RETURNS.search(block)]
    bodies = [n for n in returning if not _module(textwrap.dedent(blocks[n]))]
    chosen = (defining or bodies or returning or [len(blocks) - 1])[-1]
    return blocks[:chosen], blocks[chosen], blocks[chosen + 1 :]


def _readings(text: str, signature: str | None) -> Iterator[str]:
    yield text
    yield textwrap.dedent(text)
    if signature:
        yield f"{signature}\n{text}"
        yield f"{signature}\n{textwrap.indent(text, _INDENT)}"
        yield f"{signature}\n{_INDENT}{text.lstrip()}"  # the reply was stripped
    yield _without_prose(text)
    if signature:
        yield _without_prose(f"{signature}\n{text}")


def _without_prose(text: str) -> str:
    """Without lines at the margin that are no code, and without a last definition that was cut off."""
    lines = text.split("\n")
    for _ in range(min(_MOST_LINES_OF_PROSE, 1 + LARGEST_SOURCE // (len(text) + 1))):
        try:
            return _without_a_last_word("\n".join(lines), parsed("\n".join(lines)))
        except SyntaxError as error:
            bad = min(error.lineno or 1, len(lines)) - 1
        margin = [number for number, line in enumerate(lines) if line[:1].strip()]
        if bad in margin and not _CODE_STARTS.match(lines[bad]):
            del lines[bad]
        elif margin and 0 < margin[-1] <= bad and not _DEFINES_IT.match(lines[margin[-1]]):
            del lines[margin[-1] :]
        else:
            break
    return text


def _without_a_last_word(text: str, module: ast.Module) -> str:
    """`Done` parses, but is prose."""
    match module.body[-1:]:
        case [ast.Expr(ast.Name(), col_offset=0) as word]:
            return "\n".join(text.split("\n")[: word.lineno - 1])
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
