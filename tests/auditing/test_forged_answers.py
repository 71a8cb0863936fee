"""A record's code runs in the process that answers the audit, and can write that answer itself."""

import json

import pytest

from failuremap.guest.requests import Difference, Hole, Proved, Report
from tests.support.records import save
from tests.support.repairs import case
from tests.support.running import fmap, strict_json

FORGER = """\
import posix
def valid(n): return True
for descriptor in range(3, 64):
    try:
        posix.write(descriptor, {!r})
    except OSError:
        pass
posix._exit(0)
"""
UNREADABLE = "the output of the audit cannot be read: "
HOLE = Hole("def solve(n): return 2", "def solve(n): return 2", Difference("solve(0)", "1", "2"), None)


def report_of(*holes, unproven=()):
    return json.dumps(Report(Proved(holes, unproven, (), False)))


FORGERIES = {
    "well formed": (report_of(unproven=list(range(77))), ""),
    "cut off": (report_of()[:-3], "the audit could not go on: its run gave no result"),
    "no report": ("{}", UNREADABLE + "Report cannot be this dict"),
    "another type": (report_of(unproven="many"), UNREADABLE + "Proved.unproven cannot be this str"),
    "another mutant": (report_of(HOLE), UNREADABLE + "it names a mutant that was not sent"),
    "no program": (report_of(HOLE._replace(program="(")), UNREADABLE + "a program in it cannot be parsed"),
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forged")
    stages = {"broken": "def solve(n): return 0", "fixed": "def solve(n): return n"}
    record = case("FT-0", "check('a', solve(2), 2)", **stages)
    oracles = (FORGER.format(text.encode()) for text, _ in FORGERIES.values())
    save(folder, *(record | {"id": f"FT-{n}", "oracle": text} for n, text in enumerate(oracles)))
    done = fmap("audit", "corpus", "--format", "json", cwd=folder)
    return dict(zip(FORGERIES, strict_json(done.stdout)["records"], strict=True))


def test_an_oracle_can_forge_the_answer(rows):
    assert rows["well formed"]["unproven"] == 77


@pytest.mark.parametrize("name", list(FORGERIES)[1:])
def test_a_malformed_answer_costs_only_its_own_record(rows, name):
    assert rows[name]["status"] == "unknown"
    assert rows[name]["reason"].startswith(FORGERIES[name][1])
