"""Small projects with a history, for `fmap mine`."""

import textwrap

import failuremap
from tests.support.git import Checkout
from tests.support.running import strict_json
from tests.support.targets import BROKEN_LINES, FIXED_LINES

LICENCE = "Copyright the authors of shelf\n\nPermission is hereby granted, free of charge, to use it.\n"
RECENT = '''\
"""Things that keep things."""
from .limits import LARGEST, checked


class Recent:
    """The last `size` distinct items, the newest last. An item that comes again becomes the newest."""

    def __init__(self, size):
        self._size, self._items = checked(size), []

    def add(self, item):
        if item not in self._items:
            self._items.append(item)
        del self._items[: -self._size]

    def items(self):
        return list(self._items)

    def fullness(self):
        return len(self._items) / self._size


def unrelated():
    return LARGEST
'''
LIMITS = '''\
LARGEST = 100


def checked(size):
    """The size, if it is from 1 to LARGEST."""
    if not 0 < size <= LARGEST:
        raise ValueError(f"bad size {size}")
    return size
'''
TESTS = """\
import os
import pathlib
import random

import elsewhere
import pytest

import shelf
from shelf import Recent


@pytest.mark.parametrize("count, kept", [(1, [0]), (5, [3, 4])])
def test_keeps_the_last(two, count, kept):
    for item in range(count):
        two.add(item)
    assert two.items() == kept


def test_refuses_nothing_at_all():
    with pytest.raises(ValueError, match="bad size"):
        Recent(0)


def test_fullness():
    (three := Recent(3)).add("a")
    assert three.fullness() == pytest.approx(0.3333, abs=1e-3)
    assert "a" in three.items() and "b" not in three.items()


def test_with_files(two, tmp_path, monkeypatch):
    monkeypatch.setattr("shelf.limits.LARGEST", 1)
    pytest.raises(ValueError, Recent, 2)
    (tmp_path / "copy").write_bytes(pathlib.Path(__file__).with_name("words.bin").read_bytes())
    two.add((tmp_path / "copy").read_bytes())
    assert two.items() == [b"\\xff\\r\\n"]


def test_with_the_older_folder(two, tmpdir):
    (file := tmpdir.mkdir("in").join("a.txt")).write("text")
    two.add((open(str(file)).read(), (tmpdir / "in").listdir()[0].basename, file.exists()))
    assert two.items() == [("text", "a.txt", True)]


def test_needs_another_package(two):
    two.add(elsewhere.THING)


def test_by_chance(two):
    two.add(random.random())
    assert two.items()[0] > 0.5


def test_by_hash_seed(two):
    two.add(next(iter({"a", "b", "c", "d"})))
    assert two.items() != ["a"] and two.items() != ["b"]


def test_that_ends_the_run(two):
    os._exit(0)


def test_of_other_code():
    assert shelf.recent.unrelated() == 100
"""
MENDED_TEST = """

def test_an_item_that_comes_again():
    recent = Recent(3)
    for item in [10, 20, 10]:
        recent.add(item)
    expected = [20, 10]
    assert recent.items() == expected
"""
CONFTEST = "import pytest\nimport shelf\n\n\n@pytest.fixture\ndef two():\n    yield shelf.Recent(2)\n"
MESSAGE = "Move a repeat to the end\n\nIt kept its stale place.\n\nSigned-off-by: Test <test@example.invalid>"


class Project(Checkout):
    def change(self, files, message="A change"):
        for name, text in files.items():
            self.write(name, text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def mine(self, *arguments, **options):
        """The rows of the JSON report. The records go to a folder beside the project."""
        done = self.fmap("mine", "-o", self.records, "--format", "json", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return strict_json(done.stdout)["commits"]

    def record_of_the_last_commit(self, *options):
        (row,) = self.mine("HEAD^!", *options)
        assert row["status"] == "written", row
        return next(failuremap.load(row["record"]))

    @property
    def records(self):
        return self.root.with_name("records")


def shelf(folder):
    """A package in `src`, whose last commit mends a method."""
    project = Project.new(folder / "shelf")
    files = {"recent.py": RECENT, "limits.py": LIMITS, "__init__.py": "from .recent import Recent\n"}
    tests = {"test_recent.py": TESTS, "conftest.py": CONFTEST, "words.bin": b"\xff\r\n"}
    project.change(
        {"LICENSE": LICENCE}
        | {f"src/shelf/{name}": text for name, text in files.items()}
        | {f"tests/{name}": text for name, text in tests.items()}
    )
    project.change({"README": "About it."})
    mended = RECENT.replace(BROKEN_LINES, FIXED_LINES)
    project.change({"src/shelf/recent.py": mended, "tests/test_recent.py": TESTS + MENDED_TEST}, MESSAGE)
    return project


def with_one_fix(folder, before, after, tests, **others):
    """A single module, `mod.py`, whose last commit changes it and adds `test_mod.py`."""
    project = Project.new(folder / "project")
    project.change({"mod.py": before} | others)
    project.change({"mod.py": after, "test_mod.py": tests})
    return project
