"""An oracle in a case folder, a record, an export and the gate."""

import json

from failuremap.authoring.case_folder import read_folder
from tests.support.git import Checkout
from tests.support.repairs import case
from tests.support.running import codes, fmap

ORACLE = "def valid(items, per_page):\n    return items >= 0 < per_page  # of-the-oracle\n"


def packed(folder):
    assert fmap("pack", folder / "case", "-o", folder / "records/FX-1.json").returncode == 0
    return json.loads((folder / "records/FX-1.json").read_text())


def test_it_is_packed_sealed_and_unpacked_and_reaches_no_prompt(tmp_path):
    fmap("new", tmp_path / "case", "--id", "FX-1")
    (tmp_path / "case/oracle.py").write_text(ORACLE)
    record = packed(tmp_path)
    fmap("unpack", tmp_path / "records/FX-1.json", tmp_path / "again")
    assert record["oracle"] == (tmp_path / "again/oracle.py").read_text() == ORACLE
    fmap("export", tmp_path / "records", "-o", tmp_path / "tasks", "--split", "a=1")
    assert "FX-1" in (task := (tmp_path / "tasks/a.jsonl").read_text()) and "of-the-oracle" not in task
    (tmp_path / "records/FX-1.json").write_text(json.dumps(record | {"oracle": ORACLE + "\n"}))
    assert "case-digest" in fmap("verify", tmp_path / "records").stdout


def test_a_case_that_uses_the_name_for_something_else_opens_as_it_did(tmp_path):
    fmap("new", folder := tmp_path / "case", "--id", "FX-1")
    (folder / "oracle.py").write_text("print('a note to myself')\n")
    assert "oracle" not in read_folder(folder).data
    (folder / "oracle.py").write_text(ORACLE)
    (folder / "extra.json").write_text('{"oracle": "a spreadsheet"}')
    assert read_folder(folder).data["oracle"] == "a spreadsheet"
    (folder / "extra.json").unlink()
    shared = (folder / "broken.py").read_text().replace("checks.py", "oracle.py")
    (folder / "broken.py").write_text(shared)
    assert "oracle" not in read_folder(folder).data


def test_the_gate_warns_of_weak_checks(tmp_path):
    repo = Checkout.new(tmp_path)
    repo.commit()
    stages = {"family": "f", "broken": "def solve(x): return 0", "fixed": "def solve(x): return x + 1"}
    repo.write("records/weak.json", case("FT-1", "check('a', solve(N), N + 1)", **stages))
    repo.write(
        "records/held.json", case("FT-2", "check('a', [solve(N), solve(-N - 1)], [N + 1, -N])", **stages)
    )

    def judged(*words):
        status, report = repo.gate_report("--repeat", "1", *words)
        return status, {row["id"]: codes(row, "warning") for row in report["records"]}

    assert judged("--strict") == (0, {"FT-1": set(), "FT-2": set()})
    assert judged("--audit") == (0, {"FT-1": {"weak-checks"}, "FT-2": set()})
    assert judged("--audit", "--strict")[0] == 1
