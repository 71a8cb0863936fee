"""What a site holds for the reader's browser, and what it keeps out. None of this needs a browser."""

import ast
import base64
import gzip
import html
import re
import subprocess
import sys

import pytest

from failuremap.site.browser.in_pyodide.editor_lines import EditorLines
from failuremap.site.browser.in_pyodide.run_notes import Place, Raised
from failuremap.site.browser.pyodide_release import FILES
from failuremap.site.browser.shipped_python import shipped_python
from tests.support.records import save
from tests.support.repairs import case
from tests.support.running import fmap
from tests.support.site import forged


def test_the_shipped_python_needs_only_the_standard_library(tmp_path):
    for name, text in (shipped := shipped_python()).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    entries = "from failuremap.site.browser.in_pyodide import job_runner, judge, practice; import rfc8785"
    subprocess.run([sys.executable, "-ESB", "-c", entries], cwd=tmp_path, check=True)
    functions = (
        node for name in shipped if name.endswith(".py") for node in ast.parse(shipped[name]).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    )  # fmt: skip
    late = {node.module for top in functions for node in ast.walk(top) if isinstance(node, ast.ImportFrom)}
    ours = {f"{name.replace('.', '/')}.py" for name in late if name.startswith("failuremap")}
    assert ours and ours <= shipped.keys()


def test_a_folder_that_is_not_the_release_is_refused_before_anything_is_written(tmp_path):
    words = ["site", "records/FA-99646.json", "-o", tmp_path / "site", "--pyodide", tmp_path]
    missing = fmap(*words)
    (tmp_path / FILES[0].name).write_bytes(bytes(FILES[0].size))
    for done, cause in ((missing, "No such file"), (fmap(*words), "does not match its digest")):
        assert done.returncode == 2
        assert all(part in done.stderr for part in (FILES[0].name, cause, "npm install pyodide@"))
    assert not (tmp_path / "site").exists()


def all_text_of(site):
    """With the records that its pages hold in packed form."""
    text = html.unescape("".join(path.read_text("latin-1") for path in site.rglob("*") if path.is_file()))
    packed = re.findall(r'(?:-gzip=|"record": )"(.*?)"', text)
    assert packed
    return text + "".join(gzip.decompress(base64.b64decode(item)).decode() for item in packed)


@pytest.mark.slow
@pytest.mark.parametrize("is_forged", [False, True])
def test_a_stage_that_is_withheld_but_held_reaches_no_file(tmp_path, is_forged):
    fixed = "def solve(x): return 'hush_value' and x + 1"
    record = case("FT-1", "check('a', solve(N), N + 1)", fixed=fixed, repair="Say hush_words.")
    record = forged(record, "fixed", actual="hush_forgery") if is_forged else record
    fmap("site", save(tmp_path, record), "-o", tmp_path / "site", "--audit")
    assert {"hush_value", "hush_words"} <= set(re.findall(r"hush_\w+", all_text_of(tmp_path / "site")))
    corpus = save(tmp_path, record | {"member_only": {"stages": ["fixed"]}})
    done = fmap("site", corpus, "-o", tmp_path / "site", "--audit")
    assert (done.returncode, "FT-1 withholds its repair" in done.stderr) == (is_forged, True)
    assert "hush_" not in all_text_of(tmp_path / "site")
    assert [path.name for path in tmp_path.glob("site/cases/*")] == ["FT-1.html"]


def test_a_line_that_stands_twice_is_told_by_its_neighbours():
    code = "def a(x):\n    x += 1\n    return 1 / x\ndef b(x):\n    return 1 / x\n"
    run = "import os\n\n\ndef helper(x):\n    return 1 / x\n\n\n" + code.replace("\ndef", "\n\n\ndef")
    places = (Place("repair.py", 14, "b"), Place("repair.py", 10, "a"), Place("repair.py", 5, "helper"))
    text = EditorLines(code, {"repair.py": run}).traceback(Raised(places, "ZeroDivisionError"))
    assert re.findall(r"(?:line \d+|own code), in \w+", text) == [
        "line 5, in b",
        "line 3, in a",
        "own code, in helper",
    ]
