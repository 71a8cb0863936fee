import subprocess
import sys

import pytest

from tests.support.git import GIT_ENVIRONMENT
from tests.support.projects import Project, with_one_fix
from tests.support.running import fmap

HALF = "def half(n):\n    return n {} 2\n"
TEST_OF_HALF = "from mod import half\n\ndef test_half():\n    assert half(7) == 3\n"


def outcomes(record):
    return {item.check: item.passed for item in record.stage("broken").recording.observations}


def skip_of(project, *options):
    (row,) = project.mine("HEAD^!", *options)
    assert (row["status"], row["record"]) == ("skipped", None)
    return row["reason"], row["detail"]


def test_what_cannot_be_mined_gets_a_clear_message(tmp_path):
    def refusal(*arguments):
        done = fmap("mine", "-o", tmp_path / "out", *arguments, cwd=tmp_path, env=GIT_ENVIRONMENT)
        assert done.returncode == 2
        return done.stderr

    assert "run fmap mine in a clone" in refusal()
    project = Project.new(tmp_path)
    assert "has no commits yet" in refusal()
    project.change({"a": ""})
    assert "does not know the revisions nope..HEAD" in refusal("nope..HEAD")
    assert "does not know the revisions --output=x" in refusal("--", "--output=x")
    assert "no commits in HEAD..HEAD" in refusal("HEAD..HEAD")
    assert "outside the repository" in refusal("--tests", "..")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("after", "tests", "reason", "detail"),
    [
        (HALF.format("//") + "#" * 600_000, TEST_OF_HALF, "too-large", "mod.py has 600,031 bytes"),
        ("def half(:\n", TEST_OF_HALF, "syntax", "mod.py:1"),
        ('"""Halves."""\n' + HALF.format("/"), TEST_OF_HALF, "no-code-change", ""),
        (HALF.format("//"), "import numpie\n" + TEST_OF_HALF + "    numpie\n", "needs-a-package", "numpie"),
        (HALF.format("%"), TEST_OF_HALF, "tests-fail", "test_half"),
        (HALF.format("//"), TEST_OF_HALF.replace("7", "6"), "nothing-mended", ""),
        (HALF.format("//"), f"import datetime\n{TEST_OF_HALF}    datetime.date.today()\n", "unstable", ""),
    ],
    ids=lambda value: value if "-" in value and len(value) < 20 else "",
)
def test_a_commit_is_skipped_with_its_reason(tmp_path, after, tests, reason, detail):
    found = skip_of(with_one_fix(tmp_path, HALF.format("/"), after, tests))
    assert found[0] == reason and detail in found[1]


def test_nothing_of_the_repository_runs_unconfined(tmp_path):
    canary = tmp_path / "canary"
    touch = f"import contextlib\nwith contextlib.suppress(OSError): open({str(canary)!r}, 'w')\n"
    hooks = {"conftest.py": touch, "setup.py": touch, ".gitattributes": "* diff=x filter=x\n"}
    project = with_one_fix(
        tmp_path, touch + HALF.format("/"), touch + HALF.format("%"), TEST_OF_HALF, **hooks
    )
    for setting in ("core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x.smudge", "core.pager"):
        project.git("config", setting, f"touch {canary}; true")
    for unguarded in (["git", "show"], [sys.executable, "mod.py"]):
        subprocess.run(unguarded, cwd=project.root, capture_output=True)
        canary.unlink()
    assert skip_of(project)[0] == "tests-fail"
    assert not canary.exists()


@pytest.mark.slow
def test_unittest_with_a_mixin_a_table_and_a_mock(tmp_path):
    code = "NAMES = {{'a': 1, 'b': {}}}\n\ndef ask(): return 'a'\n\n"
    code += "def code(name=''):\n    return NAMES[name or ask()]\n"
    tests = """
        import unittest
        from unittest import mock
        import mod

        class Mixin:
            def test_own(self):
                for name, expected in [('a', 1), ('b', 2)]:
                    with self.subTest(name):
                        self.assertEqual(expected, self.code(name))

        class Codes(Mixin, unittest.TestCase):
            def setUp(self):
                self.code = mod.code

            @mock.patch('mod.ask', return_value='a')
            def test_asks(self, ask):
                self.assertAlmostEqual(self.code(), 1.004, places=2)
                self.assertIsNotNone(self.code())
                self.assertRaises(KeyError, self.code, 'z')
                ask.assert_called()

            @unittest.expectedFailure
            def test_known(self):
                self.assertTrue(self.code('z'))
    """
    record = with_one_fix(tmp_path, code.format(3), code.format(2), tests).record_of_the_last_commit()
    assert record.get("targets") == ["NAMES"]
    assert outcomes(record) == {"Codes::test_own": False, "Codes::test_asks": True}


@pytest.mark.slow
def test_a_fix_of_a_hang_in_folders_that_must_be_named(tmp_path):
    code = "def digits(n):\n    count = 0\n    while n{}:\n"
    code += "        n, count = n // 10, count + 1\n    return count\n"
    project = Project.new(tmp_path / "project")
    project.change({"tools/mod.py": code.format(""), "checks/a.py": ""})
    tests = "import mod\ndef test_negative():\n    assert mod.digits(-5) == 0\n"
    project.change({"tools/mod.py": code.format(" > 0"), "checks/a.py": tests})
    assert skip_of(project)[0] == "no-tests"
    record = project.record_of_the_last_commit("--source", "tools", "--tests", "checks")
    assert [item.actual for item in record.stage("broken").recording.observations] == ["does not finish"]


@pytest.mark.slow
def test_a_name_that_the_fix_coins_is_asked_for_only_if_the_example_shows_it(tmp_path):
    after = "def half(n):\n    return _floor(n / 2)\n\ndef _floor(x):\n    return int(x // 1)\n"
    tests = (
        TEST_OF_HALF.replace("half\n", "half, _floor\n", 1)
        + "def test_floor():\n    assert _floor(1.5) == 1\n"
    )
    record = with_one_fix(tmp_path, HALF.format("/"), after, tests).record_of_the_last_commit()
    assert (record.get("targets"), outcomes(record)) == (["half"], {"test_half": False})
    assert "_floor" not in record.get("contract") + str(record.get("project"))
