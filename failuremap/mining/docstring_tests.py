"""The examples in the targets' docstrings, as tests. Many projects test the usual cases nowhere else."""

from __future__ import annotations

import ast
import doctest
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from failuremap.mining.fix import FileChange
from failuremap.projects.varied_tests import functions_in
from failuremap.syntax.parsing import SOURCE_ERRORS, tree_or_none
from failuremap.syntax.statements import bound_by

DOCSTRING_TESTS = "test_the_docstrings.py"


def docstring_tests(changes: Mapping[str, FileChange]) -> str:
    """`changes` is by the name of each module. The docstrings are those from before the fix."""
    tests = []
    for module, change in changes.items():
        classes = {node.name: node for node in change.old_tree.body if isinstance(node, ast.ClassDef)}
        for name, node in (classes | functions_in(change.old_tree)).items():
            if name in change.targets or name in change.changed_functions:
                lines = [
                    line for text in _statements(ast.get_docstring(node) or "") for line in text.split("\n")
                ]
                used = sorted(
                    bound_by(change.old_statements).intersection(re.findall(r"\w+", " ".join(lines)))
                )
                body = "".join(
                    f"    {line}\n" for line in [f"from {module} import {', '.join(used)}", *lines]
                )
                test = f"def test_the_docstring_of_{name.replace('.', '_')}():\n{body}"
                if any(line.startswith("assert ") for line in lines) and tree_or_none(test):
                    tests.append(test)
    return "\n".join(tests)


def _statements(docstring: str) -> Iterator[str]:
    """An example that shows a literal becomes an assertion. Others only run, unless they are to raise."""
    with suppress(*SOURCE_ERRORS):
        for example in doctest.DocTestParser().get_examples(docstring):
            if not (example.exc_msg or example.options.get(doctest.SKIP)):
                tree, wanted = ast.parse(example.source), _literal(example.want)
                is_shown = wanted and len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr)
                text = ast.unparse(tree)
                yield f"assert ({text}) == {wanted}" if is_shown and not text.startswith("print(") else text


def _literal(text: str) -> str:
    """A float of many digits is left out, since a right repair may round otherwise."""
    with suppress(*SOURCE_ERRORS, TypeError):
        if "..." not in text and not re.search(r"\.\d{7}", text):
            return repr(ast.literal_eval(text.strip()))
    return ""
