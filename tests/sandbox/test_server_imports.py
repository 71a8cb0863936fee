import ast
import sys
from importlib.util import resolve_name

import pytest

from tests.support.records import ROOT

SERVER, GUEST, RECORDER = "failuremap.sandbox.server", "failuremap.guest", "failuremap.capturing.recorder"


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
