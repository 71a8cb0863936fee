"""A function that is cut out of its package does what it did there."""

import textwrap

import pytest

from failuremap.authoring.new_case import whole_harness
from failuremap.capturing.bundling.stage_programs import program_of, reserved_by
from failuremap.capturing.captured_calls import Definitions
from failuremap.capturing.project_sources import Disk
from failuremap.errors import RefusedError

TAKEN = reserved_by(whole_harness())


def cut_out(root, main, **others):
    files = {"__init__": "", "main": main} | others
    for name, text in files.items():
        path = root / "src/pkg" / f"{name.replace('_dot_', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return program_of(Disk(), str(root / "src/pkg/main.py"), "f", Definitions(), TAKEN).text


CASES = {
    "recursion, but not a local or an attribute of that name": (
        "def f(n=3):\n  return n and n + f(n - 1) + (lambda f: f)(0) + len([f for f in ()]) + 0j.real",
        {},
        6,
    ),
    "every way to import": (
        """
        import pkg.units, pkg.sub.deep as deep
        from . import units as u
        from .units import KB as K
        from pkg import AGAIN
        from .stars import *
        def f():
            from .sub import deep as inner
            from .units import twice
            return [pkg.units.KB, u.KB.real, K, AGAIN, deep.UP, inner.UP, twice(1), STAR]
        """,
        {
            "__init__": "from .units import KB as AGAIN\nfrom .main import f\nimport numpy",
            "units": "import numpy\nKB = 7\ndef twice(x): return 2 * x",
            "sub_dot_deep": "from ..units import KB\nUP = KB + 1",
            "stars": "STAR = 9",
        },
        [7, 7, 7, 7, 8, 8, 2, 9],
    ),
    "names that clash with each other, a local, a built-in or the harness": (
        """
        import datetime
        from . import other
        N, check, size = 1, 2, 3
        def f():
            scale = other.scale()
            return f"{N}{check!r}{size}{scale}{other.size}{other.max}{max(7, 0)}{datetime.MINYEAR}"
        """,
        {
            "other": "from datetime import datetime\nsize, max = 5, 6\n"
            "def scale(): return datetime(4, 1, 1).year"
        },
        "12345671",
    ),
    "what fills a table in": (
        """
        import functools
        TABLE = {}
        TABLE["a"] = 1
        for n in (2, 3): TABLE.setdefault(n, n)
        def register(g): TABLE[g.__name__] = 0; return g
        @register
        def listed(): pass
        def set_up():
            global LATE
            LATE = 5
        LATE = None
        set_up()
        @functools.singledispatch
        def kind(x): return "any"
        @kind.register(int)
        def _(x): return "int"
        def f(): return [list(TABLE), LATE, kind(1)]
        if __name__ == "__main__": TABLE.clear()
        print(1 / 0)
        """,
        {},
        [["a", 2, 3, "listed"], 5, "int"],
    ),
    "a global that is renamed, and a class that reads one": (
        """
        observations = 1
        class Box:
            observations = observations
            def get(self): return observations
        def f():
            global observations
            observations += 1
            return [Box.observations, Box().get()]
        """,
        {},
        [1, 2],
    ),
    "optional needs and annotations": (
        """
        from __future__ import annotations
        from heapq import *
        from typing import TYPE_CHECKING
        import pandas
        if TYPE_CHECKING:
            from numpy import ndarray
        try:
            from no_such_module import fast
        except ImportError:
            from .slow import quick
            fast = quick
        def f(x: ndarray = None) -> pandas.Series: return nsmallest(1, fast())
        """,
        {"slow": "def quick(): return [2, 1]"},
        [1],
    ),
    "imports for a type checker, wherever they stand": (
        """
        import typing as t, pandas
        from typing import TYPE_CHECKING as CHECKING
        if not t.TYPE_CHECKING:
            from .units import KB
        else:
            from numpy import KB
        if CHECKING and t.Any:
            from numpy import ndarray
        class Box:
            if CHECKING:
                import yaml
                frame = pandas.DataFrame
        def f(x: ndarray = None):
            if x:
                pass
            elif t.TYPE_CHECKING:
                from .missing import Rows
            rows: Rows | pandas.Series = [KB, Box.__name__]
            return rows
        """,
        {"units": "KB = 7"},
        [7, "Box"],
    ),
    "the annotation of a local variable": ("import numpy\ndef f():\n  n: numpy.int8 = 1\n  return n", {}, 1),
    "a file as Windows saves it": (
        b"\xef\xbb\xbfA = '\xc3\xa9'; B = 2\r\ndef f():\r\n  return A * B\r\n",
        {},
        "éé",
    ),
}


@pytest.mark.parametrize(("main", "others", "expected"), CASES.values(), ids=CASES)
def test_it_stands_alone(tmp_path, main, others, expected):
    names = {}
    exec(text := cut_out(tmp_path, main, **others), names)
    assert names["solve"]() == expected, text
    assert names.keys() & TAKEN == {"solve"}


def test_comments_and_layout_are_kept_and_the_rest_is_left_behind(tmp_path):
    main = "import os, re\nfrom . import units\nUNUSED = 1\n"
    main += 'def f(n):  # why\n  return f( n//units.KB ), re, "f"\n'
    assert cut_out(tmp_path, main, units="KB = 1_000  # SI") == (
        'import re\n\nKB = 1_000  # SI\n\n\ndef solve(n):  # why\n  return solve( n//KB ), re, "f"\n'
    )


@pytest.mark.parametrize(
    ("main", "complaint"),
    [
        (
            "from .units import g\ndef f(): return g()",
            r"units\.py:2: this needs numpy\.linalg, which is outside",
        ),
        ("def f():\n  import yaml", r"main\.py:2: this needs yaml"),
        ("def f():\n  if TYPE_CHECKING: pass\n  else: import yaml", r"main\.py:3: this needs yaml"),
        ("def f(x):\n  if TYPE_CHECKING or x: import yaml", r"main\.py:2: this needs yaml"),
        ("import yaml\ndef f(x: yaml.Node): pass", r"main\.py:1: this needs yaml"),
        ("import main\ndef f(): return main.x", r"main\.py:1: this needs main"),
        ("from attrs import *\ndef f(): return define", r"main\.py:1: this needs attrs"),
        ("from .units import h\ndef f(): return h", r"needs h from .*units\.py, which lacks it"),
        ("from . import units\ndef f(): return units", "units is a module that is used as a value"),
        ("def f(solve): return f(1)", "f is to be called solve, but a local name hides that"),
        ("class A:\n  def f(self): pass", "defines no f at its top level"),
        ("\ndef f(:", r"main\.py:2: cannot be parsed"),
        (b"\n\n\xff", "not UTF-8"),
    ],
)
def test_what_cannot_stand_alone_is_named(tmp_path, main, complaint):
    with pytest.raises(RefusedError, match=complaint):
        cut_out(tmp_path, main, units="\nfrom numpy.linalg import det\ndef g(): return det")
