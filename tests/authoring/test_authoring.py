import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import failuremap
from failuremap.authoring.case_folder import create, files_of, read_folder
from failuremap.authoring.packing import pack
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.verifier import Verifier
from tests.support import pythons
from tests.support.git import GIT_ENVIRONMENT, Checkout
from tests.support.records import ROOT, plain, published, recorded, save, script
from tests.support.running import environment, fmap
from tests.support.values import JSON_VALUES

INCLUDE = (ROOT / "tests/samples/case-1/broken.py").read_text().splitlines()[-1]
STAGES = ("broken", "attempt", "fixed")


@pytest.fixture
def case(tmp_path):
    """The stored sample of a case folder."""
    return shutil.copytree(ROOT / "tests/samples/case-1", tmp_path / "case")


def packed(case, *arguments):
    done = fmap("pack", case, "-o", case.parent / "record.json", *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads((case.parent / "record.json").read_bytes())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_new_case_works_as_it_is(tmp_path):
    for name in ("a/My Case", "b"):
        assert fmap("new", name, cwd=tmp_path).returncode == 0
    case = tmp_path / "a/My Case"
    runs = [
        subprocess.run([sys.executable, case / f"{stage}.py"], capture_output=True, text=True)
        for stage in STAGES
    ]
    record = packed(case)
    assert [(run.returncode, run.stdout) for run in runs] == [
        (1, record["verification"]["broken"]["stdout"]),
        (1, record["verification"]["attempt"]["stdout"]),
        (0, record["verification"]["fixed"]["stdout"]),
    ]
    assert re.fullmatch(r"FX-\d+", record["id"]) and record["family"] == "my-case"
    assert record["id"] != tomllib.loads((tmp_path / "b/case.toml").read_text())["id"]
    (row,) = failuremap.verify(case.parent / "record.json", strict=True).records
    assert (row.status, row.case_digest) == ("verified", "ok")


def test_new_draws_again_when_an_id_is_taken(tmp_path, monkeypatch):
    from failuremap.authoring.new_case import new_case

    draws = iter([1, 2])
    monkeypatch.setattr("secrets.randbelow", lambda _: next(draws))
    corpus = save(tmp_path, published() | {"id": "FX-100001"})
    assert new_case(str(tmp_path / "case"), None, str(corpus), {}) == "FX-100002"


@pytest.mark.parametrize("command", [["new"], ["unpack", "FA-99646"]])
def test_nothing_is_overwritten(tmp_path, command):
    (tmp_path / "fixed.py").write_text("mine")
    assert (fmap(*command, tmp_path).returncode, contents(tmp_path)) == (2, {"fixed.py": b"mine"})
    assert fmap(*command, tmp_path / "fixed.py").returncode == 2


@pytest.mark.parametrize("name", ["FA-99646", "fx-1", "FX-1\n"])
def test_new_refuses_a_taken_or_malformed_id(tmp_path, name):
    assert (fmap("new", tmp_path, "--id", name).returncode, contents(tmp_path)) == (2, {})


def test_the_stored_sample_packs_whole_and_always_alike(case):
    record, path = packed(case), case.parent / "record.json"
    first = path.read_bytes()
    assert record["implementations"]["broken"]["sha256"].startswith("c5982caf486b200e")
    assert (record["reviewed_by"], record["repair"], "case_format" in record) == (
        None,
        "Divide, and round up.",
        False,
    )
    assert plain(record["implementations"]["fixed"]["source"]).returncode == 0
    packed(case, "--python", pythons.python("3.9"))
    assert path.read_bytes() == first
    edit(case / "case.toml", "Arithmetic", "Counting")
    assert packed(case)["sha256"] != record["sha256"]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(case, encoding):
    clean = packed(case)
    for name in ("case.toml", "extra.json", "broken.py", "checks.py"):
        text = (case / name).read_text().replace("\n", "\r\n")
        (case / name).write_bytes(text.encode("utf-8-sig" if name.endswith(".py") else encoding))
    changed = {key for key, value in packed(case).items() if value != clean[key]}
    assert changed == {"implementations", "sha256"}


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        (
            "attempt.py",
            "items // per_page + 1",
            "-(-items // per_page)",
            "attempt.py: outcome: attempt must fail",
        ),
        ("fixed.py", "-(-items // per_page)", "1", "fixed.py: outcome: fixed must pass"),
        ("broken.py", "items // per_page", "list({'a', 'b', 'c', 'd'})", "broken.py: flaky"),
        ("attempt.py", "checks.py", "other.py", "attempt.py: fixtures-differ"),
        ("broken.py", "return", "retrun", "broken.py:2: crash: exited with status 1 and printed no result"),
        ("checks.py", "N = 1", "N = 1 / 0", "checks.py:3: crash"),
        ("checks.py", "import json", INCLUDE, "cannot include another"),
        ("case.toml", "[provenance]", "[provenance]\nseed = 9007199254740992", "/provenance/seed has no RFC"),
        ("broken.py", "def", "import time; time.sleep(60)\ndef", "broken.py: timeout"),
        ("broken.py", "def", "import os; os.write(1, b'\\xff')\ndef", "no RFC 8785 form"),
        ("case.toml", "title =", "titel =", "case.toml: schema: the field 'title' is missing"),
        ("case.toml", 'id = "FX-1"', "id = 1", "case.toml: schema at /id"),
        ("case.toml", 'id = "FX-1"', "id = FX-1", "case.toml: not TOML: Invalid value (at line 4"),
        ("case.toml", "[provenance]", "[provenance]\non = 2026-01-01", "provenance.on is a date"),
        ("extra.json", "null", "None", "extra.json: line 1, column 17"),
        (
            "extra.json",
            '"reviewed_by": null',
            '"implementations": {"x": {"source": 1}}',
            "a source must be text",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_what_the_gate_would_refuse_is_not_written(case, file, old, new, complaint):
    (case / "other.py").write_text((case / "checks.py").read_text().replace("no items", "none"))
    edit(case / file, old, new)
    (out := case.parent / "out").mkdir()
    earlier = {"id": 1 if new == "id = 1" else "FX-1", "digest_scheme": "fmap-1"}
    (out / "record.json").write_bytes(as_it_was := json.dumps(earlier | {"implementations": {}}).encode())
    done = fmap("pack", case, "-o", out / "record.json", "--timeout", "1.5")
    assert (done.returncode, contents(out)) == (1, {"record.json": as_it_was})
    assert complaint in done.stderr, done.stderr


def test_pack_runs_scripts_confined_or_not_at_all(case, tmp_path):
    canary, out = tmp_path / "canary", tmp_path / "record.json"
    edit(case / "broken.py", "def", f"open({str(canary)!r}, 'w')\ndef")
    assert "PermissionError" in fmap("pack", case, "-o", out).stderr
    assert fmap("pack", case, "-o", out, env={"FMAP_LANDLOCK_ABI": "0"}).returncode == 3
    assert not canary.exists() and not out.exists()
    subprocess.run([sys.executable, case / "broken.py"], capture_output=True)
    assert canary.exists()


def test_pack_replaces_neither_its_input_nor_a_file_of_many(case):
    (case / "all.json").write_text(json.dumps([published()] * 2))
    before = contents(case)
    targets = (case / "checks.py", case / "all.json", case)
    assert ([fmap("pack", case, "-o", target).returncode for target in targets], contents(case)) == (
        [2] * 3,
        before,
    )


def test_wrong_usage_of_pack_exits_2(case):
    (case / "fixed.py").unlink()
    assert fmap("pack", case, "-o", "-", "--withhold-fixed").returncode == 2
    assert list(json.loads(fmap("pack", case, "-o", "-").stdout)["implementations"]) == ["broken", "attempt"]
    edit(case / "case.toml", "case_format = 1", "case_format = 2")
    assert fmap("pack", case, "-o", "-").returncode == fmap("pack", case.parent, "-o", "-").returncode == 2


def test_the_open_form_holds_no_trace_of_a_repair_that_was_still_verified(case):
    edit(case / "case.toml", "[provenance]", "[member_only]\nnote = 'Ask us.'\n[provenance]")
    record = packed(case, "--withhold-fixed")
    assert record["member_only"]["note"] == "Ask us."
    assert "round up" not in json.dumps(record) and "-(-items" not in json.dumps(record)
    assert record["member_only"]["fields"] == ["implementations.fixed", "verification.fixed", "repair"]
    (row,) = failuremap.verify(case.parent / "record.json", strict=True).records
    assert (row.status, row.case_digest) == ("verified", "ok")
    edit(case / "fixed.py", "-(-items // per_page)", "1")
    assert fmap("pack", case, "-o", "-", "--withhold-fixed").returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--shared"]])
def test_a_published_record_survives_unpacking_and_packing(tmp_path, options):
    original = published("FA-86501")
    assert fmap("unpack", "FA-86501", tmp_path / "case", *options).returncode == 0
    assert (tmp_path / "case/checks.py").exists() == bool(options)
    record = packed(tmp_path / "case")
    assert {key for key in original if original[key] != record[key]} == {
        "sha256",
        "provenance",
        "verification",
    }
    assert record["provenance"]["derived_from"] == original["sha256"]
    assert (record["provenance"]["created_by"], record["provenance"]["license"]) == ("Failure Map", "CC0-1.0")
    fmap("unpack", tmp_path / "record.json", tmp_path / "again/case")
    assert packed(tmp_path / "again/case") == record


def test_odd_sources_stages_and_fields_survive(tmp_path):
    original = recorded(
        "\ufeff" + script(f"'''é\u2028\f\n{INCLUDE}\n'''\ndef solve(): pass").replace("\n", "\r\n").rstrip()
    )
    for section in ("implementations", "verification"):
        stages = original[section]
        stages |= {"../more": stages["attempt"], "note": [None], "broken": stages["broken"] | {"own": 1.0}}
    original |= {
        "case_format": "theirs",
        "root_cause": "a\r\nb\\ '''\0",
        "nested": {"a": None, "b": [1, "c"]},
    }
    fmap("unpack", save(tmp_path, original), tmp_path / "case", "--shared")
    record = packed(tmp_path / "case")
    assert {key for key in original if original[key] != record[key]} == {"sha256"}


@pytest.mark.slow
@given(
    st.dictionaries(st.text(max_size=3), JSON_VALUES, max_size=4), st.text("a\r\n", max_size=3), st.booleans()
)
def test_any_fields_and_sources_survive_a_folder(tmp_path_factory, fields, margin, shared):
    sources = {stage: {"source": f"a{margin}\ndef solve():\n {stage}\n{margin}"} for stage in STAGES}
    data, folder = fields | {"implementations": sources}, str(tmp_path_factory.mktemp("case"))
    create(folder, files_of(data, shared=shared))
    assert json.dumps(read_folder(folder).data, sort_keys=True) == json.dumps(data, sort_keys=True)


def test_unpack_refuses_a_source_that_fails_its_digest(tmp_path):
    record = published()
    record["implementations"]["broken"]["source"] += "#"
    done = fmap("unpack", save(tmp_path, record), tmp_path / "case")
    assert (done.returncode, "source-digest" in done.stderr, (tmp_path / "case").exists()) == (1, True, False)


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    tutorial = (ROOT / "docs/authoring.md").read_text("utf-8")
    commands = "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL))
    env = environment(**GIT_ENVIRONMENT, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    done = subprocess.run(["bash", "-ec", commands], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr and done.stdout.splitlines()[-1].startswith("1 record: 1 verified")
    project = Checkout(tmp_path / "project")
    quoted = re.findall(r"^check\(.*\n", tutorial, re.MULTILINE)
    assert quoted and all(line in (project.root / "cases/size/checks.py").read_text() for line in quoted)
    record = json.loads((project.root / "records/FX-1.json").read_bytes())
    commit = project.git("rev-parse", "main")
    assert (record["provenance"]["repository"], record["provenance"]["commit"]) == ("project", commit)
    assert f"Commit: {commit}" in done.stdout and "Repository: project" in done.stdout
    assert record["title"] == "natural_size: Round before choosing a unit"
    assert record["root_cause"].startswith("The unit was chosen before rounding")
    assert record["contract"].startswith("Write a count of bytes")
    assert re.search(r"generated by fmap.* It mends [12] of", record["failed_approach"])


def test_large_floats_keep_their_seal_through_node_but_an_edit_does_not(case):
    (case / "extra.json").write_text(json.dumps({"scales": [1e16, 1.2345678901234567e20]}))
    packed(case)
    path = case.parent / "record.json"
    rewrite = "console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8'))))"
    text = subprocess.check_output([pythons.program("node"), "-e", rewrite], input=path.read_bytes())
    assert b"10000000000000000" in text
    for content, status in [(text, 0), (text.replace(b"10000000000000000", b"10000000000000001"), 1)]:
        path.write_bytes(content)
        assert fmap("verify", path).returncode == status


def test_node_recomputes_the_digest(case):
    awkward = {"10": 1e21, "9": 1.0, "\U0001f600": [1e-7, None], "\uff5e": "\u2028\x7f\n"}
    (case / "extra.json").write_text(json.dumps(awkward))
    packed(case)
    for path in (
        case.parent / "record.json",
        ROOT / "records/FX-211.json",
        ROOT / "tests/samples/sealed-fmap-1.json",
    ):
        printed = subprocess.check_output(
            [pythons.program("node"), ROOT / "docs/digest.mjs", path], text=True
        )
        assert printed == json.loads(path.read_bytes())["sha256"] + "\n"


@pytest.mark.slow
def test_pack_takes_several_cases_and_replaces_no_record_of_another_id(tmp_path):
    for name, record_id in {"a": "FX-1", "b": "FX-2", "twin": "FX-1", "bad": "FX-3"}.items():
        fmap("new", tmp_path / name, "--id", record_id)
    fields = tmp_path / "bad/case.toml"
    fields.write_text(fields.read_text().replace("FX-3", "../FX-3"))
    done = fmap("pack", "bad", "a", "twin", "b", "-o", "out/", cwd=tmp_path)
    before = contents(tmp_path / "out")
    assert (done.returncode, sorted(before)) == (2, ["FX-1.json", "FX-2.json"])
    assert "twin has the id of a" in done.stderr and "bad/case.toml: an id is" in done.stderr
    assert fmap("pack", "a", "b", "-o", "out", cwd=tmp_path).returncode == 2
    done = fmap("pack", "a", "-o", "out/FX-2.json", cwd=tmp_path)
    assert (done.returncode, "FX-2, which" in done.stderr, contents(tmp_path / "out")) == (2, True, before)


@pytest.mark.parametrize(
    "head", ["", "\ufeff", "#!/usr/bin/env python\n", '"""Text."""\n', "from __future__ import division\n"]
)
@pytest.mark.parametrize("future", ["import annotations\n", "import (\r\n  annotations,\r\n); "])
def test_a_shared_file_may_import_from_the_future(case, head, future):
    edit(case / "checks.py", "import json", f"from __future__ {future}import json\ndef late(x: Later): pass")
    edit(case / "fixed.py", "def", f"{head}def")
    draft = read_folder(str(case))
    source = draft.data["implementations"]["fixed"]["source"]
    assert source.startswith(head) and plain(source).returncode == 0
    assert draft.lines["fixed"][source.split("\n").index("def late(x: Later): pass")].endswith(
        f"checks.py:{2 + future.count(chr(10))}"
    )


def test_a_future_import_that_already_comes_first_is_not_moved(case):
    (case / "shared.py").write_text(shared := "# Ours.\nfrom __future__ import annotations  # lazy\n")
    edit(case / "fixed.py", "def", f"{INCLUDE.replace('checks', 'shared')}\ndef")
    assert read_folder(str(case)).data["implementations"]["fixed"]["source"].startswith(f"{shared}def")


def test_pack_tells_its_phases_and_runs_no_variant_that_would_repeat_another(case):
    def runs():
        told = {}
        verifier, draft = Verifier(RunOptions()), read_folder(str(case))
        pack(
            draft,
            verifier,
            lambda phase, *runs: told.update({phase: runs}),
            withhold_fixed=False,
            replacing=None,
        )
        assert all(done == asked for done, asked in told.values())
        return [done for done, _ in told.values()]

    *first, grading = runs()
    assert first == [3, 3] and grading > 15
    text = (case / "checks.py").read_text()
    (case / "checks.py").write_text(re.sub(r"N(?! =)", "1", text))
    assert runs() == [3, 3, 3]


def test_pack_warns_of_a_stage_that_is_only_slow(tmp_path):
    fmap("new", tmp_path / "case")
    edit(tmp_path / "case/checks.py", "STEPS = 100_000", "STEPS = 100")
    edit(tmp_path / "case/broken.py", "items // per_page", "[-(-items // per_page) for _ in range(100)][0]")
    done = fmap("pack", tmp_path / "case", "-o", "-", "--timeout", "60")
    assert done.returncode == 0 and "only slow (warning): broken passes as a repair" in done.stderr
