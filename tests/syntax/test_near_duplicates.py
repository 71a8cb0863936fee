import ast

import pytest

from failuremap.syntax.near_duplicates import shape, sketch
from tests.support.records import OURS, published

SOURCE = """\
import json
N = 1
class Box:
    size = 0x1F
    def grown(self, by=2):
        self.total = self.size + by * 1e-10
        return self.total
def solve(x, y):
    return [x - y, Box().grown(), len("a # b"), f"{x}"]
print(json.dumps(sorted((x for x in solve(x=N, y=250)), key=str)))
"""


def replaced(*pairs):
    source = SOURCE
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


@pytest.mark.parametrize(
    "copy",
    [
        replaced("(x, y)", "(v22, y)", "[x -", "[v22 -", "{x}", "{v22}", "x=N", "v22=N"),
        replaced("Box", "Crate", "grown", "g", "total", "t", "size", "s", "self", "me", "solve", "f"),
        replaced("import json", "import json as j", "json.", "j."),
        replaced("N = 1", "N=37  # it's 99 [or so]", "import", "'''About 12: all.'''\nimport"),
        replaced("    ", "\t", "\n", "\r\n", "x - y,", "(x\n-y) ,", '"a # b"', "'a # ' 'b',"),
        replaced("import", '"""One\nx[12]: it\'s"""\nimport', '"a # b"', '"a # \\\nb"'),
        replaced("0x1F", "31", "1e-10", "0.0000000001"),
    ],
)
def test_names_comments_layout_and_n_make_no_other_script(copy):
    assert (shape(copy), sketch(copy)) == (shape(SOURCE), sketch(SOURCE))


@pytest.mark.parametrize(
    "change",
    [
        ("x - y", "y - x"),
        ("250", "251"),
        ("len(", "str("),
        ("dumps", "loads"),
        ("key=", "reverse="),
        ("a #", "c #"),
    ],
)
def test_any_other_change_does(change):
    assert shape(replaced(*change)) != shape(SOURCE)


def test_real_scripts_keep_their_sketch_and_shape_when_written_again():
    sources = [record["implementations"]["broken"]["source"] for record in [published("FA-86501"), *OURS]]
    marks = [(shape(source), sketch(source)) for source in sources]
    assert marks == [(shape(text), sketch(text)) for text in map(ast.unparse, map(ast.parse, sources))]
    assert len(set(marks)) == len(sources)


def test_what_cannot_be_parsed_is_like_only_itself():
    assert len({shape(text) for text in ("def (", "def  (", "\ud800", "x" + "+x" * 5000)}) == 4
