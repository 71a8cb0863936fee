"""A project's files, the mends of one stage, and the checks; and the script that holds them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files as files_of
from string import Template
from typing import Any, NamedTuple

from failuremap.projects.mends import Files, Mend, hunks_between, mends_of
from failuremap.record.json_values import shortened
from failuremap.record.record import Record
from failuremap.syntax.masking import masked
from failuremap.syntax.parsing import tree_or_none

TESTS, VARIATIONS = 1, 2  # the values of `N`
HARNESS_FOLDER = "_harness/"
END_OF_THE_MENDS = "\n# The project before the fix. "
_END_OF_FUNCTIONS = "\nobservations = []\n"
_OF_THE_TESTS = re.compile(r"(?:from __future__ .*\n)*import _scenario\n")
_MENDS = re.compile(r"(?m)^MENDS(?:\[:])? = (\[\n(?: +\([\w\0'\", ]*+\),\n)*+])")
_MOST_COMMAS = 10_000
_NAME = r"\w+"
_UNPRINTABLE = re.compile(r"[^\n\t -~\xa0-\u2027\u202f-\u2065\u2070-\ud7ff]")


class Demand(NamedTuple):
    """What one assertion asks of what it sees. The script's `fault_in` says how. `wanted` holds literals."""

    relation: str
    wanted: tuple[str, ...] | None
    is_needed: bool


class Try(NamedTuple):
    """One run of one test. `parameters` are literals, and `demands` has one for each assertion's number."""

    test: str
    case: int
    parameters: Mapping[str, str]
    demands: Mapping[int, Demand]

    def literal(self) -> str:
        parameters = ", ".join(f"{name!r}: {text}" for name, text in self.parameters.items())
        demands = ", ".join(
            f"{site}: ({relation!r}, {wanted and f'[{_COMMA.join(wanted)}]'}, {is_needed})"
            for site, (relation, wanted, is_needed) in self.demands.items()
        )
        return f"(({self.test!r}, {self.case}, {{{parameters}}}), {{{demands}}})"


_COMMA = ", "


class Check(NamedTuple):
    """It passes if any of its tries does. If `is_quiet`, a failure does not show what was seen."""

    label: str
    expected: str
    tries: tuple[Try, ...]
    is_quiet: bool = False


@dataclass(frozen=True, slots=True)
class ProjectScript:
    """`folders` are where imports start, and `checks` has those of each `N`."""

    files: Files
    folders: tuple[str, ...]
    mends: tuple[Mend, ...]
    checks: Mapping[int, Sequence[Check]]

    @classmethod
    def of(cls, record: Record, stage: str = "broken") -> ProjectScript | None:
        """The stage's script as a value, or None unless the record holds a project in this format."""
        source = next((item.source for item in record.stages if item.name == stage), "")
        if not record.holds_a_project or not (tree := tree_or_none(source)):
            return None
        tables = {
            node.targets[0].id: node.value
            for node in tree.body
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        }
        try:
            return _read(tables)
        except _NotATableError:
            return None

    @property
    def sources(self) -> dict[str, str]:
        """The modules that a repair may change. They are all but the tests and the harness."""
        return {
            path: text
            for path, text in self.files.items()
            if isinstance(text, str) and path.endswith(".py")
            if not (path.startswith(HARNESS_FOLDER) or _OF_THE_TESTS.match(text))
        }

    def source(self) -> str:
        files = (
            f"{path!r}: {_quoted(content)}" for path, content in sorted({**self.files, **_harness()}.items())
        )
        checks = (
            f"{n}: {_table('[]', map(_row, rows), '    ')}"
            for n, rows in self.checks.items()
            if rows or n == TESTS
        )
        return Template(harness_text("script")).substitute(
            mends=_table_of(self.mends),
            files=_table("{}", files),
            folders=repr(list(self.folders)),
            checks=_table("{}", checks),
        )

    def followed_by(self, program: str, request: object) -> bytes:
        """The script's functions, and then a program of ours in the place of its checks."""
        functions = self.source().rpartition(_END_OF_FUNCTIONS)[0]
        return f"{functions}\nREQUEST = {request!a}\n{program}".encode()

    def repair_to(self, texts: Mapping[str, str]) -> str:
        """The code of a repair that gives these files these texts."""
        old = {path: str(self.files.get(path, "")) for path in texts}
        hunks = (hunk for path, text in texts.items() for hunk in hunks_between(path, old[path], text))
        return repair_of(mends_of(old, hunks))


def expected_of(run: Try) -> str:
    """What it demands, in a few words."""
    match list(run.demands.values()):
        case [Demand("==", [wanted], _)]:
            return f"gives {shortened(wanted, 300)}"
        case [Demand("raises", [wanted], _)] if names := re.match(r"\(\[([^]]*)", wanted):
            return f"raises {' or '.join(re.findall(_NAME, names[1]))}"
    return "passes"


def mends_in(code: str) -> tuple[Mend, ...] | None:
    """Those of a stage's script or of `repair_of`, or None if the code is neither."""
    table = _MENDS.search(masked(code)) if "MENDS" in code else None
    tree = table and table[1].count(",") < _MOST_COMMAS and tree_or_none(code[slice(*table.span(1))])
    try:
        return _mends(getattr(tree.body[0], "value", None)) if tree else None
    except _NotATableError:
        return None


def repair_of(mends: Iterable[Mend]) -> str:
    return (
        f"MENDS[:] = {_table_of(mends)}\n\n\n"
        "def solve(test, case=0, parameters=None):\n    return harness().report(test, case, parameters)\n"
    )


@cache
def harness_text(name: str) -> str:
    return (files_of(__package__) / "harness" / f"{name}.py.txt").read_text("utf-8")


def _harness() -> dict[str, str]:
    return {f"{HARNESS_FOLDER}{name}.py": harness_text(name) for name in ("_scenario", "_fixtures", "pytest")}


def _table_of(mends: Iterable[Mend]) -> str:
    return _table(
        "[]", (f"({path!r}, {first}, {last}, {_quoted(text)})" for path, first, last, text in mends)
    )


def _row(check: Check) -> str:
    tries = ", ".join(item.literal() for item in check.tries)
    return f"({check.label!r}, {check.expected!r}, [{tries}], {check.is_quiet})"


def _table(brackets: str, rows: Iterable[str], indent: str = "") -> str:
    return "".join([f"{brackets[0]}\n", *(f"{indent}    {row},\n" for row in rows), indent, brackets[1]])


def _quoted(content: str | bytes) -> str:
    """A literal that keeps the lines of a text, and as far as it can their look."""
    if isinstance(content, bytes):
        return repr(content)
    if not _UNPRINTABLE.search(content) and not content.endswith(("\\", "'", '"')):
        for quotes in ("'''", '"""'):
            if quotes not in content:
                return f"r{quotes}{content}{quotes}"
    escaped = re.sub(r"\\|'(?=''|'?\Z)", r"\\\g<0>", content)
    return f"'''{_UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], escaped)}'''"


class _NotATableError(Exception):
    """A table of the script is not as `source` writes it."""


def _read(tables: Mapping[str, ast.expr]) -> ProjectScript:
    files = {
        _constant(path, str): _constant(text, str, bytes) for path, text in _members(tables.get("FILES"))
    }
    mends = _mends(tables.get("MENDS"))
    if not all(isinstance(files.get(mend.path), str) for mend in mends):
        raise _NotATableError
    checks = {
        _constant(n, int): tuple(map(_check, _items(rows))) for n, rows in _members(tables.get("CHECKS"))
    }
    folders = tuple(_constant(item, str) for item in _items(tables.get("IMPORT_FROM")))
    return ProjectScript(files, folders, mends, checks)


def _mends(table: ast.expr | None) -> tuple[Mend, ...]:
    return tuple(
        Mend(_constant(path, str), _constant(first, int), _constant(last, int), _constant(text, str))
        for path, first, last, text in (_items(row, 4) for row in _items(table))
    )


def _check(row: ast.expr) -> Check:
    label, expected, tries, is_quiet = _items(row, 4)
    return Check(
        _constant(label, str),
        _constant(expected, str),
        tuple(map(_try, _items(tries))),
        _constant(is_quiet, bool),
    )


def _try(node: ast.expr) -> Try:
    call, demands = _items(node, 2)
    test, case, parameters = _items(call, 3)
    return Try(
        _constant(test, str),
        _constant(case, int),
        {_constant(name, str): ast.unparse(value) for name, value in _members(parameters)},
        {_constant(site, int): _demand(demand) for site, demand in _members(demands)},
    )


def _demand(node: ast.expr) -> Demand:
    relation, wanted, is_needed = _items(node, 3)
    literals = None if isinstance(wanted, ast.Constant) else tuple(map(ast.unparse, _items(wanted)))
    return Demand(_constant(relation, str), literals, _constant(is_needed, bool))


def _items(node: ast.expr | None, count: int | None = None) -> list[ast.expr]:
    if not isinstance(node, ast.List | ast.Tuple) or count not in (None, len(node.elts)):
        raise _NotATableError
    return node.elts


def _members(node: ast.expr | None) -> Iterable[tuple[ast.expr | None, ast.expr]]:
    if not isinstance(node, ast.Dict):
        raise _NotATableError
    return zip(node.keys, node.values, strict=True)


def _constant(node: ast.expr | None, *kinds: type) -> Any:
    if not isinstance(node, ast.Constant) or type(node.value) not in kinds:
        raise _NotATableError
    return node.value
