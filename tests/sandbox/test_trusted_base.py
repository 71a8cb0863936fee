"""The code that confines stands alone, and the manual lists it."""

import ast
import re
import sys
from importlib.util import resolve_name

import pytest

from tests.support.records import ROOT

SERVER, GUEST, RECORDER = "failuremap.sandbox.server", "failuremap.guest", "failuremap.capturing.recorder"
BASE = ROOT / "failuremap/sandbox"


def test_the_manual_lists_each_file_once_with_the_size_of_each_part():
    page = (ROOT / "docs/sandbox.md").read_text("utf-8")
    listed = []
    for size, table in re.findall(r"^### .*: about ([0-9,]+) lines\n\n((?:\|.*\n)+)", page, re.MULTILINE):
        files = [BASE / name for name in re.findall(r"^\| `(.*?)` \| \S", table, re.MULTILINE)]
        lines = sum(path.read_bytes().count(b"\n") for path in files)
        assert int(size.replace(",", "")) == pytest.approx(lines, rel=0.1)
        listed += files
    assert sorted(listed) == sorted(path for path in BASE.rglob("*.py") if path.name != "__init__.py")


def test_it_knows_nothing_of_the_features():
    text = "\n".join(path.read_text("utf-8") for path in BASE.rglob("*.py"))
    imported = set(re.findall(r"(?:from|import) failuremap\.(\w+)", text))
    assert imported == {"sandbox", "errors", "sizes", "version"}
    assert re.findall(r"\b(?:grad(?:e|ing)|repair|muta(?:nt|tion))\w*", text, re.IGNORECASE) == []


@pytest.mark.parametrize(
    ("package", "allowed"),
    [(SERVER, (SERVER,)), (GUEST, (SERVER, GUEST)), (RECORDER, (RECORDER, GUEST))],
)
def test_code_for_another_python_imports_only_the_standard_library_and_its_like(package, allowed):
    absolute, relative = set(), set()
    for path in (ROOT / package.replace(".", "/")).rglob("*.py"):
        home = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 9))):
            if isinstance(node, ast.Import):
                absolute.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level:
                relative.add(resolve_name("." * node.level + (node.module or ""), home))
            elif isinstance(node, ast.ImportFrom):
                absolute.add(node.module)
    assert "sys" in absolute and relative
    assert {name.partition(".")[0] for name in absolute} <= sys.stdlib_module_names
    assert {name for name in relative if not name.startswith(allowed)} == set()
