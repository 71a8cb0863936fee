import ast
import sys

from tests.support.records import ROOT


def test_the_server_imports_only_the_standard_library():
    imported = set()
    for path in (ROOT / "failuremap/sandbox/server").rglob("*.py"):
        depth = 1 if path.parent.name == "server" else 2
        for node in ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 9))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not 1 <= node.level <= depth:
                imported.add("." * node.level + (node.module or ""))
    assert "ctypes" in imported
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
