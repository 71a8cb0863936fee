import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from failuremap.projects.mends import hunks_between, mended, mends_of
from failuremap.projects.project_script import ProjectScript

LINES = st.lists(st.sampled_from(["a = 1", "b = 2", "", "def f():\n    x\n    y", "def g():\n    y", "# c"]))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(LINES, LINES)
def test_mends_make_the_new_file_of_the_old_one(old, new):
    files, wanted = {"m.py": "\n".join(old)}, "\n".join(new)
    mends = mends_of(files, hunks_between("m.py", files["m.py"], wanted))
    assert (files | mended(files, mends))["m.py"] == wanted


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(alphabet="'\"\\\n\r\0$a\u2028\u202eé😀", max_size=8) | st.binary(max_size=4))
def test_a_script_holds_any_file_exactly(content):
    source = ProjectScript({"f": content}, (), (), {}).source()
    table = source[source.index("FILES = ") + len("FILES = ") : source.index("\nIMPORT_FROM = ")]
    assert ast.literal_eval(table)["f"] == content
