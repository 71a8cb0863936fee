"""The forms of `broken` that an edit may have been written against."""

import ast
import re
from contextlib import suppress
from functools import lru_cache

from failuremap.rules.replies.source import TOO_ODD, Prompt, chunks_of, tree_of


@lru_cache(maxsize=8)
def spellings_of(prompt: Prompt) -> tuple[str, ...]:
    """`solve` as its author wrote it and as prompts show it, and then likewise with the helpers."""
    functions, scripts = [prompt.broken], []
    with suppress(*TOO_ODD):
        functions += [ast.unparse(module)] if (module := tree_of(prompt.broken)) else []
        scripts += [_as_written(prompt)] if prompt.script else []
    scripts += [f"{prompt.helpers}\n{text}" for text in functions]
    return tuple(dict.fromkeys(functions + scripts))


def _as_written(prompt: Prompt) -> str:
    """The helpers and `solve`, with their own order, comments and layout.

    The rest of the script is left out, so that no edit can bring a check's data into a repair.
    """
    script = re.sub(r"\r\n?", "\n", prompt.script.removeprefix("\ufeff"))
    module, given = tree_of(script), tree_of(f"{prompt.helpers}\n{prompt.broken}")
    if not (module and given):
        return prompt.broken
    shown = set(map(ast.dump, given.body))
    chunks = chunks_of(script, module)
    return "".join(
        chunk.text for chunk in chunks if chunk.tree and shown.issuperset(map(ast.dump, chunk.tree.body))
    )
