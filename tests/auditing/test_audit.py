"""`fmap audit`: what it reports, and that each report is true."""

import json
import textwrap

import pytest

from tests.support import pythons
from tests.support.records import ROOT, plain, published, save
from tests.support.repairs import case
from tests.support.running import fmap, strict_json, watched

SPANS = "def valid(base, span):\n    return len(span) == 2 and span[0] < span[1]\n"
SHIFTED = "def solve(base, span):\n    s, e = span\n    return [s - base, e - base]\n"
NODE = (
    "class Node:\n    def __init__(self, value, after=None):\n        self.value, self.after = value, after"
)


def record(name, checks, fixed, **fields):
    return case(name, checks, broken=f"{fixed.partition(':')[0]}: return [None]", fixed=fixed, **fields)


RECORDS = [
    published(),
    record(
        "FT-1",
        "check('a', solve(N), 1)\ncheck('b', solve(0), 0)",
        "def solve(x):\n    if x < 0:\n        return -1\n    return min(x, 1)",
        oracle="def valid(x): return True",
    ),
    record(
        "FT-2",
        "check('a', [solve(x) for x in (-N - 1, -1, 0, 1, N + 1)], [N + 1, 1, 0, 1, N + 1])",
        "def solve(x): return -x if x < 0 else x",
        oracle={"kind": "something else"},
    ),
    record(
        "FT-3",
        "check('a', solve([3, N, 2]), 3)",
        "def solve(rows):\n    rows.sort()\n    return len(rows)",
        oracle="def valid(rows): return all(type(x) is int for x in rows)",
    ),
    record(
        "FT-4",
        "check('a', list(solve(Node(1, Node(N)), key=lambda x: -x)), [-1, -N])",
        "def solve(node, key):\n    while node:\n        if node.value: yield key(node.value)\n"
        "        node = node.after",
        before=NODE,
    ),
    record(
        "FT-5",
        "check('a', solve([N]), [N])",
        "def solve(rows): return rows[:]",
        oracle="def valid(rows): return True\ndef observe(solve, rows): return solve(rows) is rows\n",
    ),
    record(
        "FT-6",
        "check('a', solve(N), N)",
        "def solve(x):\n    if x == 73105: raise KeyError(x)\n    return x",
        oracle="def inputs(random): yield (73105,)",
    ),
    record(
        "FT-7", "check('a', solve(N), N)", "def solve(x): return x", oracle="def valid(x):\n    return (\n"
    ),
    record("FT-8", "check('a', solve(N), N)", "def solve(x): return x", oracle="def valid(x): return False"),
    case("FT-9", "check('a', solve(N), N)", oracle="def solve(x): return 0"),
    case("FT-10", "check('a', solve(), 'unguessable')"),
    published() | {"id": "FT-11", "checks": 9},
    record(
        "FT-12",
        "check('a', solve(9), 9)",
        "def solve(x):\n    import itertools\n    return sum(itertools.islice(itertools.repeat(1), x))",
    ),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    (folder / "oracles").mkdir()
    (folder / "oracles/FA-99646.py").write_text(SPANS + SHIFTED)
    save(folder, *RECORDS)
    return folder


def audited(folder, *arguments, path="corpus"):
    done = fmap("audit", path, "--oracles", "oracles", "--format", "json", *arguments, cwd=folder)
    return done.returncode, strict_json(done.stdout)


@pytest.fixture(scope="module")
def rows(folder):
    status, report = audited(folder, "--cache", "cache")
    assert status == 0
    return {row["id"]: row for row in report["records"]}


@pytest.mark.slow
def test_statuses_references_and_counts(rows):
    assert {name: (row["status"], row["reference"]) for name, row in rows.items()} == {
        "FA-99646": ("weak", "oracle"),
        **dict.fromkeys(["FT-1", "FT-3", "FT-4", "FT-5", "FT-6"], ("weak", "fixed")),
        "FT-2": ("held", "fixed"),
        **dict.fromkeys(["FT-7", "FT-9", "FT-10", "FT-11"], ("unknown", None)),
        "FT-8": ("unknown", "fixed"),
        "FT-12": (rows["FT-12"]["status"], "fixed"),
    }
    held = rows["FT-2"]
    assert held["mutants"] == held["killed"] + held["unproven"] and held["killed"] > held["unproven"] > 0
    stored = json.loads((ROOT / "tests/samples/audit-1.json").read_bytes())["records"][0]
    assert (
        stored.keys() <= held.keys() and stored["survivors"][0].keys() <= rows["FT-1"]["survivors"][0].keys()
    )


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("FT-7", "the oracle cannot be parsed: '(' was never closed, at line 2"),
        ("FT-8", "valid() refuses"),
        ("FT-9", "the oracle's solve does not pass"),
        ("FT-10", "programs near broken and attempt passes"),
        ("FT-11", "does not verify"),
    ],
)
def test_unknown_says_why(rows, name, reason):
    assert reason in rows[name]["reason"]


def test_a_mutant_that_cannot_be_interrupted_costs_only_itself(rows):
    assert (rows["FT-12"]["reason"], rows["FT-12"]["killed"] > 3) == ("", True)


@pytest.mark.parametrize(
    ("name", "call", "expected"),
    [
        ("FA-99646", "solve(2, [0, 1])", "[-2, -1]"),
        ("FT-1", "solve(-2)", "-1"),
        (
            "FT-3",
            "(lambda *given, **named: [solve(*given, **named), *given, *named.values()])([1, 0])",
            "[2, [0, 1]]",
        ),
        ("FT-5", "observe(solve, [])", "False"),
        ("FT-6", "solve(73105)", "raises KeyError"),
    ],
)
def test_calls_are_shrunk_within_the_contract(rows, name, call, expected):
    assert (call, expected) in [(item["call"], item["expected"]) for item in rows[name]["survivors"]]


def test_each_hole_is_reported_once_and_lines_that_never_run_are_named(rows):
    calls = [item["call"] for item in rows["FT-1"]["survivors"]]
    assert (
        len(set(calls))
        == len(calls)
        < rows["FT-1"]["mutants"] - rows["FT-1"]["killed"] - rows["FT-1"]["unproven"]
    )
    source = RECORDS[1]["implementations"]["fixed"]["source"].split("\n")
    (line,) = rows["FT-1"]["never_run"]
    assert source[line["line"] - 1].strip() == line["text"] == "return -1"


def outcome_in_plain_python(code, oracle, call):
    ending = f"try: print(repr({call}))\nexcept Exception as error: print('raises', type(error).__name__)"
    observe = oracle if "observe" in call else ""
    return plain(f"{NODE}\n{code}\n{observe}\n{ending}").stdout.decode().strip()


def assert_true(row, path, tmp_path, oracle=""):
    assert row["survivors"]
    for item in row["survivors"][:3]:
        (tmp_path / "survivor.py").write_text(item["code"])
        tried = fmap("try", path, tmp_path / "survivor.py", "--format", "json")
        assert strict_json(tried.stdout)["passed_variants"]
        got, expected = (
            outcome_in_plain_python(item[key], oracle, item["call"]) for key in ("code", "other")
        )
        assert (got, expected) == (item["got"], item["expected"]) and got != expected


@pytest.mark.parametrize("name", ["FA-99646", "FT-3", "FT-4", "FT-5", "FT-6"])
def test_a_survivor_passes_the_checks_and_differs_in_plain_python(folder, rows, tmp_path, name):
    oracle = next(item for item in RECORDS if item["id"] == name).get("oracle", "")
    assert_true(rows[name], folder / rows[name]["path"], tmp_path, oracle)


@pytest.mark.parametrize("name", ["FT-1", "FT-6"])
def test_a_check_line_closes_its_hole(rows, name):
    for item in rows[name]["survivors"]:
        harness = "def check(label, actual, expected): print(actual == expected)\n"
        printed = [plain(f"{item[key]}{harness}{item['check']}").stdout for key in ("other", "code")]
        assert printed[0] == b"True\n" != printed[1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["FA-11651", "FA-99646"])
def test_with_no_reference_two_programs_disagree(tmp_path, name):
    path = ROOT / f"records/{name}.json"
    (row,) = json.loads(fmap("audit", path, "--format", "json").stdout)["records"]
    assert (row["status"], row["reference"], row["survivors"][0]["check"]) == ("weak", "search", None)
    assert_true(row, path, tmp_path)
    (tmp_path / "other.py").write_text(row["survivors"][0]["other"])
    assert fmap("try", path, tmp_path / "other.py").returncode == 0


def test_the_text_and_strict(folder, rows):
    done = fmap(
        "audit",
        rows["FA-99646"]["path"],
        rows["FT-4"]["path"],
        "--oracles",
        "oracles",
        "--strict",
        cwd=folder,
    )
    wanted = """\
        weak  FA-99646  this wrong repair passes every check
          -    return [s - base, e - base]
          +    return [s - base, max(0, e - base)]
          solve(2, [0, 1]) gives [-2, 0], not [-2, -1]
          check('given 2, [0, 1]', solve(2, [0, 1]), [-2, -1])

    """
    assert (done.returncode, done.stdout.startswith(textwrap.dedent(wanted))) == (1, True), done.stdout
    assert done.stdout.count("may lie outside the contract") == 1
    assert fmap("audit", rows["FT-2"]["path"], "--strict", cwd=folder).returncode == 0


@pytest.mark.slow
def test_the_report_does_not_depend_on_jobs_shards_or_the_cache(folder, rows):
    names = ["FA-99646", "FT-1", "FT-4"]
    paths = [rows[name]["path"] for name in names]
    shards = [audited(folder, *paths[1:], "-j", 3, "--shard", f"{n}/2", path=paths[0]) for n in (1, 2)]
    assert {row["id"]: row for _, report in shards for row in report["records"]} == {
        name: rows[name] for name in names
    }
    words = ("audit", *paths, "--oracles", "oracles", "--cache", "cache", "--format", "json")
    done, started = watched("subprocess.Popen", *words, cwd=folder)
    assert json.loads(done.stdout)["records"] == [rows[name] for name in names]
    assert not any("supervisor" in line for line in started)


@pytest.mark.slow
def test_an_old_python_and_the_other_runner(folder, rows):
    arguments = ("--python", pythons.python("3.9"), "--runner", "spawn")
    (row,) = audited(folder, *arguments, path=rows["FT-3"]["path"])[1]["records"]
    assert row["survivors"][0]["call"] == rows["FT-3"]["survivors"][0]["call"]


def test_an_oracle_runs_only_confined(tmp_path):
    oracle = f"open({str(tmp_path / 'canary')!r}, 'w')\n{SPANS}{SHIFTED}"
    done = fmap("audit", save(tmp_path, published() | {"oracle": oracle}))
    assert ("PermissionError" in done.stdout, (tmp_path / "canary").exists()) == (True, False)
    assert (plain(oracle).returncode, (tmp_path / "canary").exists()) == (0, True)


def test_a_direct_call_is_shown_only_if_its_own_answer_is_wrong(tmp_path):
    """Any number above `x` is right. A survivor that gives 9 for 1 differs there, but is not wrong there."""
    oracle = "def valid(x): return 0 < x < {}\ndef observe(solve, x): return solve(x + {far}) > x + {far}"
    checks, fixed = "check('a', solve(N) > N, True)", "def solve(x): return x + x + 9"
    records = [
        case(name, checks, broken="def solve(x): return 0", fixed=fixed, oracle=text)
        for name, text in {"FT-1": oracle.format(9, far=5000), "FT-2": oracle.format(99, far=0)}.items()
    ]
    save(tmp_path, *records)
    report = strict_json(fmap("audit", "corpus", "--format", "json", cwd=tmp_path).stdout)
    callees = [{item["call"].partition("(")[0] for item in row["survivors"]} for row in report["records"]]
    assert callees == [{"observe"}, {"solve"}]


@pytest.mark.slow
def test_costly_variants_leave_the_same_holes(tmp_path):
    """Only the last variants show the upper bound, and none shows the lower."""
    checks = "for _ in range({}): pass\ncheck('a', solve(N + 2), min(N + 2, 5))"
    fixed, oracle = "def solve(x):\n    return max(min(x, 5), 0)", "def valid(x): return True"

    def row_for(rounds):
        (folder := tmp_path / str(rounds)).mkdir()
        save(folder, record("FT-1", checks.format(rounds), fixed, oracle=oracle))
        return strict_json(fmap("audit", "corpus", "--format", "json", cwd=folder).stdout)["records"][0]

    cheap, costly = row_for(1), row_for(50_000)
    assert cheap["survivors"] and all("5" in hole["code"] for hole in cheap["survivors"])
    assert costly == cheap
