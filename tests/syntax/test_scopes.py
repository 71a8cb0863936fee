import ast
import dis
import inspect
import sys
from importlib import import_module
from types import CodeType

import pytest

from failuremap.syntax.parsing import parsed
from failuremap.syntax.scopes import Names
from failuremap.syntax.statements import statements

NEEDS_TYPE_PARAMETERS = pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is from 3.12")


def only(source):
    (statement,) = statements(parsed(source))
    return statement


@pytest.mark.parametrize(
    ("source", "reads", "binds"),
    [
        ("def f(a, b=a):\n    c = b\n    return lambda d: c + d + e", "a e", "f"),
        ("def f():\n    print(x)\n    x = 1", "print", "f"),
        ("def f(x):\n    def g():\n        global x\n        return x", "x", "f"),
        ("def f(x):\n    def g():\n        nonlocal x\n        x += 1", "", "f"),
        ("def f(a: A) -> B:\n    b: C = 1", "A B", "f"),
        ("def f():\n    x: int\n    del y\n    return x, y", "", "f"),
        ("ys = [x + z for x in xs for z in x]", "xs", "ys"),
        ("ys = [x for x in x]", "x", "ys"),
        ("ys = [last := x for x in xs]", "xs", "last ys"),
        ("def f():\n    [y := x for x in xs]\n    return x, y", "x xs", "f"),
        ("class A(B):\n    L = L\n    M = 1\n    K = M", "B L", "A"),
        ("class A:\n    M = 1\n    K = [M for _ in 'a']\n    def f(self): return f", "M f", "A"),
        ("class A:\n    date: int\n    end: date", "date int", "A"),
        ("def f(x):\n    class A:\n        x = x", "x", "f"),
        ("n += 1", "n", "n"),
        ("n: int", "int", ""),
        ("import a.b, c as d", "", "a d"),
        ("try: pass\nexcept E as error: pass", "E", "error"),
        ("match v:\n    case [a, *b] | {1: a, **b}: pass\n    case C(x=d): pass", "C v", "a b d"),
        ("for row in rows: check(row)", "check rows", "row"),
        ("x = [{a: (b, 1)}, -1]", "a b", "x"),
        pytest.param("def f[T: B](a: T): return T", "B", "f", marks=NEEDS_TYPE_PARAMETERS),
        pytest.param("class A:\n    M = 1\n    def f[T](a: M): pass", "", "A", marks=NEEDS_TYPE_PARAMETERS),
        pytest.param("type P[T] = tuple[T, U]", "U tuple", "P", marks=NEEDS_TYPE_PARAMETERS),
    ],
)
def test_the_globals_of_a_statement(source, reads, binds):
    statement = only(source)
    assert (sorted(statement.reads), sorted(statement.binds)) == (reads.split(), binds.split())


def test_the_body_of_a_function_waits_for_a_call():
    statement = only("@wrap\ndef f(a=START):\n    global n\n    MEMO[a] = a.b = later(a)")
    assert statement.reads_at_once == {"wrap", "START"}
    assert (statement.changes, statement.changes_when_called) == (set(), {"MEMO", "n"})


def test_a_mention_knows_the_locals_that_would_hide_a_global():
    names = Names(parsed("class A:\n    m = 1\n    def f(a):\n        return [g for b in a]\n    n = h"))
    assert {item.name: item.locals for item in names.mentions if item.is_global} == {
        "g": {"a", "b"},
        "h": {"m", "f"},
        "A": set(),
    }


def test_code_that_is_nested_deeply_is_analysed():
    assert only("y = x" + " + x" * (sys.getrecursionlimit() + 100)).reads == {"x"}


def globals_loaded(code):
    loads = (item for item in dis.get_instructions(code) if item.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    inner = (item for item in code.co_consts if isinstance(item, CodeType))
    return {item.argval for item in loads}.union(*map(globals_loaded, inner))


@pytest.mark.parametrize("module", ["dataclasses", "statistics", "heapq"])
def test_functions_read_the_globals_that_the_compiler_loads(module):
    found = statements(parsed(inspect.getsource(import_module(module))))
    functions = [item for item in found if isinstance(item.node, ast.FunctionDef)]
    compiled = (compile(ast.Module([item.node], []), module, "exec") for item in functions)
    assert len(functions) > 5
    assert [item.reads for item in functions] == list(map(globals_loaded, compiled))
