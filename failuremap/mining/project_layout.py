"""Which of a commit's files are its package, which are its tests, and what an install would add."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from failuremap.mining.history import Tree
from failuremap.projects.mends import Files

_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|[^/]*_tests|tests?)\.py$")
_TEST_SIDE = re.compile(r"(?:^|/)(?:(?:unit_?)?tests?/|conftest\.py$)|^testing/")
_NO_PACKAGE = re.compile(
    r"(?:docs?|examples?|benchmarks?|scripts|tools|\.[^/]*)/|(?:setup|noxfile|tasks)\.py$"
)
_USUAL_FOLDERS = ("src", "lib")
_OF_A_VERSION = re.compile(r"(?m)^from (?:\.|[\w.]+\.)(_?version) import ")
_VERSION = "__version__ = version = '0.0'\n__version_tuple__ = version_tuple = (0, 0)\n"


@dataclass(frozen=True, slots=True)
class Layout:
    """`sources` and `tests` are what the user named, from the top of the repository. Else they are found."""

    sources: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()

    def is_of_the_tests(self, path: str) -> bool:
        if self.tests:
            return _is_in(path, self.tests) or posixpath.basename(path) == "conftest.py"
        return bool(_TEST_FILE.search(path) or _TEST_SIDE.search(path))

    def holds_tests(self, path: str) -> bool:
        """Whether to look in this file for tests. The others of their side only support them."""
        name = posixpath.basename(path)
        is_named = _TEST_FILE.search(path) or (self.tests and not re.match(r"conftest\.|_", name))
        return bool(is_named) and path.endswith(".py") and self.is_of_the_tests(path)

    def is_a_source(self, path: str) -> bool:
        is_meant = _is_in(path, self.sources) if self.sources else not _NO_PACKAGE.match(path)
        return is_meant and path.endswith(".py") and not self.is_of_the_tests(path)


def _is_in(path: str, places: Iterable[str]) -> bool:
    return any(place in ("", path) or path.startswith(f"{place}/") for place in places)


def import_folder(path: str, tree: Tree) -> str:
    """The folder from which this module is imported."""
    first, _, rest = path.partition("/")
    if rest and first in _USUAL_FOLDERS and f"{first}/__init__.py" not in tree:
        return first
    folders = list(_folders_above(path))
    packages = [folder for folder in folders if f"{folder}/__init__.py" in tree]
    return posixpath.dirname(packages[-1]) if packages else next(iter(folders), "")


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def module_name(path: str, tree: Tree) -> str:
    inner = posixpath.relpath(path, import_folder(path, tree) or ".")
    return inner.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def importable_names(tree: Tree) -> set[str]:
    """Any name by which some file or folder of the project might be imported."""
    return {part.removesuffix(".py") for path in tree if path.endswith(".py") for part in path.split("/")}


def as_if_installed(files: Files, tree: Tree, names: Sequence[str]) -> dict[str, str]:
    """What a build would write and a package may ask for as it loads: its version, and its metadata."""
    added = {}
    for path, text in files.items():
        if path.endswith("/__init__.py") and isinstance(text, str):
            for name in _OF_A_VERSION.findall(text):
                if (missing := posixpath.join(posixpath.dirname(path), f"{name}.py")) not in tree:
                    added[missing] = _VERSION
    for name in names:
        added[f"{name}-0.0.dist-info/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.0\n"
    return added
