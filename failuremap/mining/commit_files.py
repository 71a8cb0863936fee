"""The files that one commit's tests may need, as they were before the fix, and the fix itself."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from failuremap.mining.docstring_tests import DOCSTRING_TESTS, docstring_tests
from failuremap.mining.fix import FileChange, Fix
from failuremap.mining.history import Commit, History, Tree
from failuremap.mining.project_layout import (
    Layout,
    as_if_installed,
    import_folder,
    importable_names,
    module_name,
)
from failuremap.mining.skips import Reason, SkippedError
from failuremap.mining.suite import Suite, ranked_tests
from failuremap.projects.mends import Files
from failuremap.sizes import MIB, size_text

LARGEST_FILE = MIB // 2
_LARGEST_PACKAGE, _MOST_DATA, _MOST_DATA_FILES = 8 * MIB, 2 * MIB, 500
_MOST_FILES_OF_TESTS, _MOST_UNCHANGED = 12, 3


@dataclass(frozen=True, slots=True)
class CommitFiles:
    """`files` has the package before the fix, and the commit's data. `suite` has its tests.

    `entries` are the files in which to look for tests, and `ranks` the tests to try there.
    """

    tree: Tree
    files: Files
    folders: tuple[str, ...]
    fix: Fix
    suite: Suite
    entries: tuple[str, ...]
    ranks: dict[str, int]


def files_of(commit: Commit, history: History, layout: Layout) -> CommitFiles:
    if len(commit.parents) != 1:
        raise SkippedError(Reason.MERGE if commit.parents else Reason.NO_PARENT)
    old, new = history.tree(commit.parents[0]), history.tree(commit.oid)
    changed = [path for path, blob in new.items() if path.endswith(".py") and old.get(path) != blob]
    sources = list(filter(layout.is_a_source, changed))
    fix = Fix(_changes(history, old, new, sources))
    if not any(change.changed_names for change in fix.changes.values()):
        raise SkippedError(Reason.NO_CODE_CHANGE)
    targets = {name for change in fix.changes.values() for name in change.targets}
    test_side = [path for path in new if path.endswith(".py") and layout.is_of_the_tests(path)]
    texts = history.files(new, (path for path in test_side if new[path].size <= LARGEST_FILE))
    suite = {path: text for path, text in texts.items() if isinstance(text, str)}
    modules = {module_name(path, new).rpartition(".")[2] for path in sources}
    if not (entries := _entries(suite, changed, layout, modules, targets)):
        _refuse_large_files(new, (path for path in changed if layout.holds_tests(path)))
        raise SkippedError(Reason.NO_TESTS)
    suite = _with_their_support(suite, entries, layout)
    of_tests = _changes(history, old, new, [path for path in changed if path in suite and path in old])
    added = [path for path in suite if path not in old]
    if text := docstring_tests({module_name(path, new): change for path, change in fix.changes.items()}):
        suite, entries = {DOCSTRING_TESTS: text} | suite, (DOCSTRING_TESTS, *entries)
    ranks = ranked_tests(suite, of_tests, added, targets)
    folders = tuple(dict.fromkeys([*(import_folder(path, new) for path in sources), ""]))
    files = history.files(new, _package_and_data(new, layout, sources, entries))
    names = sorted({module_name(path, new).partition(".")[0] for path in sources})
    files |= as_if_installed(files, new, names) | {path: change.old for path, change in fix.changes.items()}
    files |= history.files(
        old, (path for path in old if path not in new and _is_a_small_source(path, old, layout))
    )
    return CommitFiles(new, files, folders, fix, Suite(suite, importable_names(new)), entries, ranks)


def _is_a_small_source(path: str, tree: Tree, layout: Layout) -> bool:
    return layout.is_a_source(path) and tree[path].size <= LARGEST_FILE


def _changes(history: History, old: Tree, new: Tree, paths: Sequence[str]) -> dict[str, FileChange]:
    """A module that the commit adds counts as one that was empty."""
    _refuse_large_files(new, paths)
    _refuse_large_files(old, (path for path in paths if path in old))
    before, after = history.files(old, (path for path in paths if path in old)), history.files(new, paths)
    return {path: FileChange(path, before.get(path, ""), after[path]) for path in paths}


def _refuse_large_files(tree: Tree, paths: Iterable[str]) -> None:
    for path in paths:
        if tree[path].size > LARGEST_FILE:
            sizes = f"{tree[path].size:,} bytes, and the limit is {LARGEST_FILE:,}"
            raise SkippedError(Reason.TOO_LARGE, f"{path} has {sizes}")


def _entries(
    suite: dict[str, str], changed: Sequence[str], layout: Layout, modules: set[str], targets: set[str]
) -> tuple[str, ...]:
    """The files of tests that the commit changed, and a few others that name what it mends."""

    def relevance(path: str) -> int:
        words, name = set(re.findall(r"\w+", suite[path])), posixpath.basename(path)
        is_named_for_it = any(module.strip("_") in name for module in modules)
        return 4 * bool(words & targets) + 2 * is_named_for_it + bool(words & modules)

    paths = list(filter(layout.holds_tests, suite))
    own = [path for path in paths if path in changed]
    others = sorted((path for path in paths if path not in own), key=relevance, reverse=True)
    wanted = [path for path in others[:_MOST_UNCHANGED] if not own or relevance(path) >= 6]
    return tuple([*own, *wanted][:_MOST_FILES_OF_TESTS])


def _with_their_support(suite: dict[str, str], entries: Sequence[str], layout: Layout) -> dict[str, str]:
    """These files, the `conftest.py` and `__init__.py` above them, and the others that they import."""
    kept = list(entries)
    for path in kept:
        words = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*(?:from|import) [^#\n]*", suite[path]))))
        for other in suite:
            folder, name = posixpath.split(other.removesuffix(".py"))
            is_above = name in ("conftest", "__init__") and (not folder or path.startswith(f"{folder}/"))
            is_named = (posixpath.basename(folder) if name == "__init__" else name) in words
            if other not in kept and (is_above or is_named):
                kept.append(other)
    return {path: suite[path] for path in kept}


def _package_and_data(
    tree: Tree, layout: Layout, sources: Sequence[str], entries: Sequence[str]
) -> list[str]:
    """The modules beside those that changed, and as many of the data files near them and the tests as fit."""
    folders = {import_folder(path, tree) for path in sources}
    modules = [
        path
        for path in tree
        if _is_a_small_source(path, tree, layout) and (import_folder(path, tree) in folders or layout.sources)
    ]
    if (size := sum(tree[path].size for path in modules)) > _LARGEST_PACKAGE:
        raise SkippedError(
            Reason.TOO_LARGE, f"the package has {size:,} bytes; the limit is {size_text(_LARGEST_PACKAGE)}"
        )
    homes = tuple({path.partition("/")[0] + "/" for path in (*sources, *entries) if "/" in path})
    data = [path for path in tree if not path.endswith((".py", ".pyc", ".so", ".pyd")) and path[0] != "."]
    data.sort(key=lambda path: (not path.startswith(homes), tree[path].size))
    room = _MOST_DATA
    for path in data[:_MOST_DATA_FILES]:
        if tree[path].size <= min(room, LARGEST_FILE) and (
            path.startswith(homes) or not path.startswith("doc")
        ):
            modules.append(path)
            room -= tree[path].size
    return modules
