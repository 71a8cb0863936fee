"""From a project's own tests to a record that grades, by `capture`, `new` and `pack`."""

import re
import sys
import tomllib

import pytest

from failuremap.capturing.project_sources import public_name
from failuremap.corpus.git import Repository
from tests.support import pythons
from tests.support.capturing import NEW, RUN, capture, captured, checks, grades, packed, write
from tests.support.git import Checkout
from tests.support.records import ROOT
from tests.support.running import fmap


@pytest.mark.slow
def test_objects_that_only_the_tests_define_keep_their_cycles_and_identity(tmp_path):
    program = """
        def f(node, top=None):
            "Reverse a list in place, and give its new head; or a new one, of value `top`, before that."
            before = None
            while node:
                node.after, <<_|before>>, node = before, node, node.after
            return before if top is None else type(before)(top, before)
    """
    tests = """
        from node import Node
        def test_line(): f(Node(2, Node(1)))
        def test_new_head(): f(Node(2, Node(1)), top=0)
        def test_cycle():
            a = Node("a"); b = Node("b", a, [a]); a.links = [b]
            f(b)
        def test_long():
            node = None
            for n in range(200): node = Node(n, node)
            f(node)
        test_line(), test_new_head(), test_cycle(), test_long(), f(None)
    """
    write(tmp_path, program, tests)
    assert capture(tmp_path).returncode == 0
    assert fmap(*NEW, cwd=tmp_path).stderr == ""
    assert (
        "node1 = Node(1)\nnode2 = Node(2, node1)\n"
        "check('test_line', lambda: [solve(node2), node2.after, node1.after], [node1, None, node2])\n"
    ) in checks(tmp_path)
    record = packed(tmp_path)
    assert record["checks"] == 5 and record["contract"].startswith("Reverse a list in place")
    assert record["contract"].endswith("The calls use Node.")
    fixed = (tmp_path / "good/m.py").read_text().replace("def f", "def solve")
    a_copy = fixed.replace("return before if", "return __import__('copy').copy(before) if")
    assert grades(tmp_path, record, fixed, a_copy) == [False, False, True, True, False]


@pytest.mark.slow
def test_values_that_json_lacks_and_bugs_that_raise_or_hang(tmp_path):
    program = """
        import collections, dataclasses, enum
        class Way(enum.Enum): UP = 1
        class Refusal(Exception): pass
        @dataclasses.dataclass
        class Point: x: int
        def count(n):
            while True:
                yield n
                n += <<0|1>>
        def f(kind, value=None):
            if kind == "recur": return value and 1 + f(kind, value - <<0|1>>)
            if kind == "endless": return count(value)
            if kind == "mapped": return map(value, [1, -2])
            if kind == "table": return collections.defaultdict(lambda: 1e999, {(0, 1): 1e999})
            if kind == "names": return list(set(value))
            if kind == "sum": return sum(value)
            if kind == "sort": return value.sort()
            if kind == "refuse": raise <<KeyError|Refusal>>("no")
            return [value]
    """
    tests = """
        import datetime, fractions, itertools, threading
        from good.m import Point, Refusal, Way
        f("recur", 900)
        list(itertools.islice(f("endless", 1), 3))
        for function in (abs, (lambda k: lambda x: k * x)(2)): list(f("mapped", function))
        f("table"), f("names", "abcdefgh"), f("sum", (x / 7 for x in range(3))), f("sort", [2, 1])
        loop = []; loop.append(loop)
        for value in (Way.UP, Point(1), {frozenset("a")}, fractions.Fraction(1, 3), float("nan"), loop):
            f("echo", value=value)
        try: f("refuse")
        except Refusal: pass
        def test_lock(): f("echo", threading.Lock())
        def test_unread(): f("endless", 0)
        test_lock(), test_unread()
    """
    write(tmp_path, program, tests)
    done = capture(tmp_path, pythons.python("3.9"), *RUN)
    assert "left out test_lock: an argument holds a value of the type _thread.lock" in done.stderr
    assert [call["call"] for call in captured(tmp_path)[:2]] == ["f('recur', 900)", "f('endless', 1)"]
    done = fmap(*NEW, cwd=tmp_path)
    assert re.fullmatch("fmap: call #6: its result is compared in any order.*\n", done.stderr)
    for line in (
        "lambda: list(itertools.islice(solve('endless', 1), 3)), [1, 2, 3])",
        "lambda: solve('table'), {(0, 1): float('inf')})",
        "lambda: solve('echo', value=Way.UP), [Way.UP])",
        "value=fractions.Fraction(1, 3)), [fractions.Fraction(1, 3)])",
        "lambda: [solve('sort', value), value], [None, [1, 2]])",
        "lambda: solve('refuse'), raises('Refusal'))",
        "like(0.42857142857142855, within=1e-9)",
    ):
        assert line in checks(tmp_path)
    record = packed(tmp_path)
    failing = [
        item["actual"] for item in record["verification"]["broken"]["observations"] if not item["passed"]
    ]
    assert (record["checks"], failing) == (15, ["does not finish", [1, 1, 1], "raises KeyError"])
    assert grades(tmp_path, record) == [False, False, True]


@pytest.mark.slow
def test_workers_and_subprocesses_are_recorded_in_the_order_of_their_tests(tmp_path, monkeypatch):
    tests = """
        import os, subprocess, sys, pytest
        @pytest.mark.parametrize("n", [2, 10])
        def test_a(n): assert f(n) == n and sys.theirs
        def test_b(): subprocess.run([sys.executable, "-c", "import m; m.f(7)"], cwd="good", check=True)
        @pytest.mark.xfail
        def test_c(): assert f(1) == 2
    """
    write(tmp_path, "def f(n): return n", tests, sitecustomize="import sys; sys.theirs = True")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # With no folder of its own, this pytest would stop to delete those of earlier runs of the suite.
    options = ("-p", "xdist.plugin", "-n2", "--basetemp", "temporary")
    done = capture(tmp_path, sys.executable, "-m", "pytest", *options, "tests/run.py")
    assert "left out test_c: the test is expected to fail" in done.stderr, done.stdout
    assert [(call["label"], call["gave"]) for call in captured(tmp_path)] == [
        ("test_a[2]", "2"),
        ("test_a[10]", "10"),
        ("test_b", "7"),
    ]


@pytest.mark.parametrize(
    ("tests", "target", "status", "complaint"),
    [
        ("f(1); exit(3)", "good.m:f", 1, "exited with status 3, so the answers may be wrong"),
        ("", "good.m:f", 1, "never called f"),
        ("f(1)", "good.m:g", 1, "m.py has no function g"),
        ("f(1)", "m:f", 1, "it did import good.m, so try that name"),
        ("f(memoryview(b''))", "good/m.py:f", 1, "no call could be recorded"),
        ("f(1)", "good.m", 2, "expected MODULE:FUNCTION"),
    ],
)
def test_a_capture_that_fails_leaves_the_file_as_it_was(tmp_path, tests, target, status, complaint):
    write(tmp_path, "def f(n): return n", tests)
    (tmp_path / "calls").write_text(earlier := (ROOT / "tests/samples/calls-1.jsonl").read_text())
    done = capture(tmp_path, target=target)
    assert (done.returncode, (tmp_path / "calls").read_text()) == (status, earlier)
    assert complaint in done.stderr


def test_plain_lines_a_stored_capture_and_a_real_attempt(tmp_path):
    program = "def f(node):\n  return (node.value, <<0|1>>) if hasattr(node, 'value') else tuple(node)"
    write(tmp_path, program, attempt="def f(node): return None")
    lines = (ROOT / "tests/samples/calls-1.jsonl").read_text() + '\n[["ab"], ["a", "b"]]\n[["a"], "wrong"]\n'
    (tmp_path / "calls").write_bytes(lines.replace("\n", "\r\n").encode("utf-8-sig"))
    done = fmap(*NEW, "--attempt", "attempt.py", cwd=tmp_path)
    assert "left out line 5: fixed does not give the recorded answer, but \"('a',)\"" in done.stderr
    assert "check('test_node', lambda: solve(node1), (5, 1))" in checks(tmp_path)
    assert "json.loads(json.dumps(solve('ab'), default=list)), ['a', 'b'])" in checks(tmp_path)
    fields = tomllib.loads((tmp_path / "case/case.toml").read_text())
    assert "generated" not in fields["failed_approach"] and fields["provenance"] == {}


def test_a_stricter_check_is_made_only_for_a_bug_that_needs_it(tmp_path):
    write(tmp_path, "def f(items): return <<items.sort() or items[0]|min(items)>>", "f([2, 1]), f([1])")
    capture(tmp_path)
    assert fmap(*NEW, cwd=tmp_path).returncode == 0
    assert "lambda: [solve(items), items], [1, [2, 1]])\n\ncheck('call #2', lambda: solve([1]), 1)" in checks(
        tmp_path
    )


def test_new_runs_a_source_confined_or_not_at_all(tmp_path):
    canary = tmp_path / "canary"
    write(tmp_path, f"A = open({str(canary)!r}, 'w').close()\ndef f(): return <<1|A>>")
    (tmp_path / "calls").write_text("[[], null]")
    assert "fixed cannot be loaded: PermissionError" in fmap(*NEW, cwd=tmp_path).stderr
    assert fmap(*NEW, cwd=tmp_path, env={"FMAP_LANDLOCK_ABI": "0"}).returncode == 3
    assert not canary.exists() and not (tmp_path / "case").exists()
    exec((tmp_path / "good/m.py").read_text(), {})
    assert canary.exists()


@pytest.mark.parametrize(
    ("calls", "arguments", "status", "complaint"),
    [
        ("[[0], 0]", [], 1, "--broken passes every check"),
        ("[[1], 1]", ["--broken", "good/m.py"], 1, "is the same in --broken and --fixed"),
        ("[[1], 1]", ["--broken", "none.py"], 2, "there is no file none.py"),
        ("[[1], 1]", ["--function", ""], 2, "needs all of --function"),
        ("[[1], 1]\n[1, 1]", [], 1, "calls:2: expected [[argument, ...], expected]"),
        ("[[1], 1", [], 1, "calls:1: not a line of JSON"),
        ('{"calls_format": 2}', [], 2, "this fmap reads only 1"),
    ],
)
def test_what_makes_no_case_writes_none(tmp_path, calls, arguments, status, complaint):
    write(tmp_path, "def f(n): return <<-n|n>>")
    (tmp_path / "calls").write_text(calls)
    done = fmap(*NEW, *arguments, cwd=tmp_path)
    assert (done.returncode, (tmp_path / "case").exists()) == (status, False)
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://me:secret@example.invalid/a/b.git?token=secret", "https://example.invalid/a/b.git"),
        *(
            (f"https://{user}@example.invalid:8/a/b.git", "https://example.invalid:8/a/b.git")
            for user in ("me:se/cret", "me:1/2", "me:s@e/c?r#e t", "sec/ret", "me@a.invalid:se\ncret")
        ),
        ("https://example.invalid/a.git?token=se@cr/et", "project"),
        ("https://me:se/cret", "project"),
        ("me:secret@example.invalid:a/b.git", "project"),
        ("git@example.invalid:a/b.git", "git@example.invalid:a/b.git"),
        ("/home/me/b", "project"),
        ("file:///home/me/b", "project"),
    ],
)
def test_provenance_holds_no_secret_and_no_path(tmp_path, address, name):
    checkout = Checkout.new(tmp_path / "project")
    checkout.git("remote", "add", "origin", address)
    assert public_name(Repository(str(checkout.root))) == name


@pytest.mark.slow
def test_a_class_of_the_package_is_each_stages_own_and_the_tests_may_extend_it(tmp_path):
    program = """
        class Box:
            def size(self): return <<0|1>>
        def f(box): return isinstance(box, Box) and box.size()
    """
    write(tmp_path, program, "from good.m import Box\nclass Gift(Box): pass\nf(Gift())")
    capture(tmp_path)
    assert fmap(*NEW, cwd=tmp_path).returncode == 0
    repair = (
        "class Box:\n  def size(self): return 1\ndef solve(box): return isinstance(box, Box) and box.size()"
    )
    assert grades(tmp_path, packed(tmp_path), repair) == [False, False, True, True]


def test_only_the_calls_of_tests_that_are_expected_to_fail_are_left_out(tmp_path, monkeypatch):
    tests = """
        import os, subprocess, sys, threading, unittest, pytest
        from unittest import mock
        @pytest.mark.xfail("sys.version_info < (3,)", reason="")
        def test_kept(): f(1)
        @pytest.mark.xfail("sys.version_info >= (3,)", reason="")
        def test_text(): assert not f(2)
        @pytest.mark.xfail(False, 1, reason="")
        def test_any_condition(): f(3)
        def test_afterwards(): f(4), pytest.xfail()
        def test_marked_late(request): f(5), request.applymarker(pytest.mark.xfail)
        @pytest.fixture
        def made(): return f(6)
        @pytest.mark.xfail
        def test_elsewhere(made):
            subprocess.run([sys.executable, "-c", "from good.m import f; f(7)"])
            with mock.patch.dict(os.environ, clear=True): f(8)
        class Old(unittest.TestCase):
            def test_kept_too(self): f(9)
            @unittest.expectedFailure
            def test_thread(self):
                (thread := threading.Thread(target=f, args=[10])).start(), thread.join(), self.fail()
    """
    write(tmp_path, "def f(n): return n", tests)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    done = capture(tmp_path, sys.executable, "-m", "pytest", "tests/run.py")
    assert sorted(call["gave"] for call in captured(tmp_path)) == ["1", "9"]
    assert "left out 3 calls of test_elsewhere: the test is expected to fail" in done.stderr
    (tmp_path / "tests/run.py").rename(tmp_path / "old.py")
    capture(tmp_path, sys.executable, "-m", "unittest", "old")
    assert [call["gave"] for call in captured(tmp_path)] == ["9"]
