"""A reply that is merged into the broken code. Nothing is graded here."""

import ast
import difflib
import textwrap

import pytest

from failuremap.grading.repair_spec import Project, RepairSpec
from failuremap.grading.replies.final_code import last_code_in
from failuremap.projects.mends import Mend, mended
from failuremap.projects.project_script import ProjectScript, mends_in
from tests.support.targets import BROKEN_LINES, CHECKED, FIXED_LINES, FIXED_RECENT, RECENT, RIGHT_ADD

HELPERS = textwrap.dedent(CHECKED).lstrip()
SPEC = RepairSpec(
    targets=("Recent",), taken=("Recent",), broken=RECENT, helpers=HELPERS, withheld=("check", "N")
)
INDENTED = textwrap.indent(RIGHT_ADD, "    ")
DEMONSTRATION = "recent = Recent(2)\nrecent.add(1)\nprint(recent.items())\nassert len(recent) == 1\n"


def fenced(code, language="python"):
    return f"Here it is:\n\n```{language}\n{code}```\n\n- It moves a repeat.\n"


def diff(old, new, path="solution.py", context=3):
    lines = (text.splitlines(keepends=True) for text in (old, new))
    return "".join(difflib.unified_diff(*lines, f"a/{path}", f"b/{path}", n=context))


def tidy(code):
    return ast.unparse(ast.parse(code))


RIGHT_REPLIES = {
    "the class": FIXED_RECENT,
    "the method": fenced(RIGHT_ADD),
    "the method, indented": fenced(INDENTED),
    "the method among prose": f"Use this:\n\n{INDENTED}\nThat is all.",
    "the method in its class": fenced(f"class Recent:\n{INDENTED}"),
    "with gaps": fenced(f"class Recent:\n    ...\n\n{INDENTED}\n    def items(self): ...\n"),
    "with tabs": fenced(RIGHT_ADD.replace("    ", "\t")),
    "with CRLF": fenced(RIGHT_ADD).replace("\n", "\r\n"),
    "after reasoning": f"<think>{fenced('def add(self, item): pass')}</think>{fenced(RIGHT_ADD)}",
    "before a quotation": fenced(RIGHT_ADD) + "It was:\n" + fenced(RECENT),
    "after a first try": fenced("def add(self item):\n    pass\n") + fenced(RIGHT_ADD),
    "with a demonstration": fenced(f"from solution import Recent\n{FIXED_RECENT}\n{DEMONSTRATION}"),
    "with tests": fenced(RIGHT_ADD) + fenced("class TestIt:\n    def test_a(self): assert Recent(1)\n"),
    "a whole script": f"N = 1\n{HELPERS}{FIXED_RECENT}def check(a): pass\ncheck(Recent(N))\n",
    "a diff": fenced(diff(RECENT, FIXED_RECENT), "diff"),
    "a bare diff": diff(RECENT, FIXED_RECENT) + "\n- It moves a repeat.\n",
    "a diff with no heading": fenced("".join(diff(RECENT, FIXED_RECENT).splitlines(True)[3:]), "diff"),
    "a search": f"<<<<<<< SEARCH\n{BROKEN_LINES}=======\n{FIXED_LINES}>>>>>>> REPLACE\n",
}


@pytest.mark.parametrize("name", RIGHT_REPLIES)
def test_what_a_reply_leaves_out_stays(name):
    assert tidy(last_code_in([RIGHT_REPLIES[name]], SPEC)) == tidy(FIXED_RECENT)


def test_a_method_brings_what_it_needs():
    reply = "import heapq\nLEAST = 1\nUNUSED = 2\n\n    def add(self, item):\n        self._put(f(item))\n"
    more = "def _put(self, item): heapq.heappush(self._items, item)\ndef f(n): return n * 2 * LEAST\n"
    names = {}
    exec(HELPERS + last_code_in([fenced(reply) + fenced(more)], SPEC), names)
    (recent := names["Recent"](2)).add(4)
    assert recent.items() == [8] and "UNUSED" not in names


def test_a_mended_helper_comes_with_the_targets():
    code = last_code_in(["def checked(size):\n    return size or 1\n"], SPEC)
    assert tidy(code) == tidy(f"def checked(size): return size or 1\n{RECENT}")


def test_only_a_whole_class_loses_the_special_members_that_it_leaves_out():
    old = RECENT.replace(
        "    def __init__", "    __slots__ = ('_size', '_items')\n    LIMIT = 3\n\n    def __init__"
    )
    spec = RepairSpec(targets=("Recent",), taken=("Recent",), broken=old)
    whole, part = (last_code_in([reply], spec) for reply in (FIXED_RECENT, f"class Recent:\n{INDENTED}"))
    assert ["__slots__" in code for code in (whole, part)] == [False, True]
    assert "LIMIT = 3" in whole


def test_a_getter_and_a_setter_are_replaced_apart():
    getter, setter = (
        "@property\ndef size(self): return {}\n",
        "@size.setter\ndef size(self, new): self.n = {}\n",
    )
    old, new = (
        "class Box:\n" + textwrap.indent(getter.format(1) + setter.format(n), "  ") for n in (0, "new")
    )
    spec = RepairSpec(targets=("Box",), taken=("Box",), broken=old)
    assert tidy(last_code_in([setter.format("new")], spec)) == tidy(new)


def test_a_faulty_method_is_graded_as_it_is_and_a_stray_edit_is_no_answer():
    with pytest.raises(SyntaxError):
        ast.parse(last_code_in([fenced("def add(self, item):\n    retrun item\n")], SPEC))
    assert last_code_in([fenced(diff("x = 1\n", "x = 2\n"), "diff")], SPEC) is None
    assert last_code_in(["I cannot tell.", fenced(DEMONSTRATION)], SPEC) is None


def test_an_edit_goes_on_from_the_message_before():
    later = FIXED_RECENT.replace("remove(item)", "remove(item or 0)")
    assert tidy(last_code_in([RIGHT_ADD, diff(FIXED_RECENT, later), "Done."], SPEC)) == tidy(later)


TWIN = RECENT.replace("class Recent", "class Older")
MODULE = f'"""Keeps things."""\nfrom .limits import checked\n\n\n{TWIN}\n\n{RECENT}'
FIXED_MODULE = MODULE.removesuffix(RECENT) + FIXED_RECENT
FILES = {"pkg/recent.py": MODULE, "pkg/limits.py": HELPERS, "tests/test_a.py": "import _scenario\nx = 1\n"}


def files_after(reply):
    first = MODULE.removesuffix(RECENT).count("\n") + 1
    script = ProjectScript(FILES, ("",), (Mend("pkg/recent.py", first, MODULE.count("\n"), RECENT),), {})
    code = last_code_in([reply], RepairSpec(project=Project(script, ("Recent",))))
    return code and {
        path: tidy(text) for path, text in mended({"pkg/new.py": ""} | FILES, mends_in(code)).items()
    }


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT_ADD,
        FIXED_MODULE,
        fenced(f"from pkg.recent import Recent\nfrom pkg import checked\n{FIXED_RECENT}{DEMONSTRATION}"),
        diff(MODULE, FIXED_MODULE, "pkg/recent.py", 0),
        diff(RECENT, FIXED_RECENT, "recent.py", 1),
        diff("a\n```\n", "b\n```\n", "README.md")
        + "diff --git a/pkg/recent.py b/pkg/recent.py\nindex 1..2 100644\n"
        + diff(MODULE, FIXED_MODULE, "pkg/recent.py")
        + diff("x = 1\n", "x = 2\n", "tests/test_a.py")
        + "-- \n2.39.5\n",
    ],
)
def test_in_a_project_only_the_target_changes_though_another_class_is_alike(reply):
    assert files_after(reply) == {"pkg/recent.py": tidy(FIXED_MODULE)}


def test_in_a_project_a_reply_may_name_another_class_mend_an_import_or_add_a_file():
    older = files_after(f"The bug is in `Older.add`.\n{fenced(RIGHT_ADD)}")
    assert older == {"pkg/recent.py": tidy(MODULE.replace(BROKEN_LINES, FIXED_LINES, 1))}
    assert files_after("def checked(size):\n    return 1\n") == {
        "pkg/limits.py": "def checked(size):\n    return 1"
    }
    assert files_after("--- /dev/null\n+++ b/pkg/new.py\n@@ -0,0 +1 @@\n+X = 1\n") == {"pkg/new.py": "X = 1"}
    assert files_after(diff("x = 1\n", "x = 2\n", "tests/test_a.py")) is None


def merged_into(old, reply, *targets):
    return tidy(last_code_in([reply], RepairSpec(targets=targets, taken=targets, broken=old)))


@pytest.mark.parametrize("reply", ["def f(self): return 2", "class A:\n    def f(self): return 2"])
def test_a_class_keeps_its_bases_unless_it_is_written_anew(reply):
    old = "class A(dict):\n    def f(self): return 1\n"
    assert merged_into(old, reply, "A") == tidy(old.replace("1", "2"))
    anew = "class A:\n    def __init__(self): pass\n    def f(self): return 2"
    assert merged_into(old, anew, "A") == tidy(anew)


def test_a_call_of_the_bases_method_does_not_move_a_method_there():
    old = "class A:\n    def __init__(self, n): self.n = n\nclass B(A):\n    def __init__(self, n): pass\n"
    reply = "def __init__(self, n): A.__init__(self, n)"
    assert merged_into(old, reply, "B") == tidy(old.replace("pass", "A.__init__(self, n)"))


def test_of_several_statements_that_set_a_name_the_most_alike_is_replaced():
    old = "X = 0\nif 'a' in dir():\n    X += 1\nif 'b' in dir():\n    X += 2\n"
    assert merged_into(old, old.replace("2", "3"), "X") == tidy(old.replace("2", "3"))


PAIR = "class A:\n    def f(self): return 1\nclass B(A):\n    def f(self): return 2\n"


@pytest.mark.parametrize(
    "reply",
    [
        "`A.f` is fine; change `B.f`.\n" + fenced("def f(self): return 3\n"),
        "def f(self): return super().f() + 2",
    ],
)
def test_a_method_that_fits_a_class_and_its_base_goes_to_the_class(reply):
    exec(merged_into(PAIR, reply, "A", "B"), names := {})
    assert (names["A"]().f(), names["B"]().f()) == (1, 3)


@pytest.mark.parametrize(
    "reply",
    [
        "class M:\n    def f(self): return 3\nclass B(M, A):\n    pass",
        "def _new(self): return 3\nB.f = _new",
        "class B(dict):\n    def __init__(self): pass\n    def f(self): return 3 + len(self)",
        "class B(A):\n    def f(self): return self.size\n    size = property(lambda self: 3)",
    ],
)
def test_an_old_member_does_not_undo_another_way_to_give_it(reply):
    old = f"{PAIR}    def __len__(self): return 9\n    @property\n    def size(self): return 0\n"
    old += "    @size.setter\n    def size(self, new): pass\n"
    exec(merged_into(old, reply, "B"), names := {})
    assert names["B"]().f() == 3
    assert (names["B"].size.fset is None) == ("property" in reply)


def test_a_target_may_be_imported_from_the_library():
    code = merged_into(
        "def encode(x): pass\ndef decode(x): pass\n", "from json import dumps as encode", "encode", "decode"
    )
    exec(code, names := {})
    assert names["encode"]([1]) == "[1]"
