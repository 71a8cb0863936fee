"""The habits that let a reader find their way around the package."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.support.records import ROOT

PACKAGE = ROOT / "failuremap"
OPENINGS = sorted(PACKAGE.rglob("__init__.py"))


def contents_of(folder):
    """The names of its modules, and of its sub-folders that hold anything but compiled code."""
    modules = {path.stem for path in folder.glob("*.py")} - {"__init__"}
    folders = (path for path in folder.iterdir() if path.is_dir() and path.name != "__pycache__")
    return modules | {path.name for path in folders if any(item.is_file() for item in path.iterdir())}


@pytest.mark.parametrize("opening", OPENINGS, ids=lambda path: path.parent.relative_to(ROOT).as_posix())
def test_a_package_opens_by_naming_each_of_its_files(opening):
    docstring = ast.get_docstring(ast.parse(opening.read_bytes())) or ""
    in_backticks = re.findall(r"`(\w+)(?:\.py|/)?`", docstring)
    starting_a_line = re.findall(r"^[ -]*(\w+)(?:\.py|/|  )", docstring, re.MULTILINE)
    assert contents_of(opening.parent) - {*in_backticks, *starting_a_line} == set()


def test_no_two_modules_share_a_file_name():
    places = defaultdict(list)
    for path in set(PACKAGE.rglob("*.py")) - set(OPENINGS):
        places[path.name].append(path.relative_to(PACKAGE).as_posix())
    assert places
    assert [paths for paths in places.values() if len(paths) > 1] == []


def imports_of(path):
    """Our modules that it names anywhere, even for types alone or inside a function."""
    package = path.relative_to(ROOT).parent.parts
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else ()
            place = ROOT.joinpath(*start, *(node.module or "").split("."))
            named = (place, *(place / alias.name for alias in node.names))
            yield from (file for item in named if (file := item.with_suffix(".py")).is_file())


def test_no_module_imports_itself_through_others():
    graph = {path: set(imports_of(path)) for path in PACKAGE.rglob("*.py")}
    order = list(TopologicalSorter(graph).static_order())  # a circle raises, and names its modules
    assert order.index(PACKAGE / "guest/codec/nodes.py") < order.index(
        PACKAGE / "guest/codec/object_graph.py"
    )
