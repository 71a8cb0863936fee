"""What a site and the gate's log say of an audit, and what they keep back."""

import base64
import gzip
import html
import json
import re
import zipfile

import pytest

from tests.support.git import Checkout
from tests.support.records import published, recorded, save, script
from tests.support.repairs import case
from tests.support.running import codes, fmap

CHECKS, BROKEN = "check('a', solve(N), N + 1)", "def solve(x): return 0"
SOLVE = """\
def solve(x):
    hush_sum = x + 1
    if x == 77777:
        hush_never = 77778
        return hush_never
    return hush_sum
"""
QUOTING = 'hush_line = 1 + 1\nraise ValueError("at fault: hush_line = 1 + 1")\ndef solve(x): return x + 1\n'
WITHHELD = {"member_only": {"stages": ["fixed"]}}


def everything_in(site):
    """The text of every file, with what is packed or encoded in it."""
    parts = []
    for path in filter(lambda path: path.is_file(), site.rglob("*")):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                parts += map(archive.read, archive.namelist())
            continue
        parts.append(content := path.read_bytes())
        parts.append(html.unescape(re.sub(r"<[^>]+>", "", content.decode())).encode())
        parts += (gzip.decompress(base64.b64decode(data)) for data in re.findall(rb'-gzip="(.*?)"', content))
        parts += map(base64.b64decode, re.findall(rb'base64,(.*?)"', content))
    return b"\n".join(parts).decode()


def built(folder, record, oracle=None):
    (folder / "oracles").mkdir(exist_ok=True)
    if oracle:
        (folder / f"oracles/{record['id']}.py").write_text(oracle)
    done = fmap("site", save(folder, record), "-o", "site", "--audit", "--oracles", "oracles", cwd=folder)
    assert done.returncode == 0, done.stdout
    return done, everything_in(folder / "site")


@pytest.mark.slow
@pytest.mark.parametrize("fields", [{}, WITHHELD], ids=["plain", "withheld"])
def test_a_site_has_the_call_but_no_line_of_a_private_reference(tmp_path, fields):
    _, text = built(tmp_path, case("FT-1", CHECKS, broken=BROKEN) | fields, SOLVE)
    words = ["audit", "corpus", "--oracles", "oracles", "--format", "json"]
    (audit,) = json.loads(fmap(*words, cwd=tmp_path).stdout)["records"]
    assert "hush_sum" in audit["survivors"][0]["code"] and "hush_never" in audit["never_run"][0]["text"]
    assert all(hole["call"] in text for hole in audit["survivors"]) and "hush" not in text.lower()


@pytest.mark.slow
def test_a_records_own_solve_is_published_only_if_it_withholds_no_repair(tmp_path):
    record = case("FT-1", CHECKS, broken=BROKEN) | {"oracle": SOLVE}
    _, text = built(tmp_path, record)
    assert "lines of the repair that no check runs" in text and "hush_sum" in text
    done, text = built(tmp_path, record | WITHHELD)
    assert "Hole 1" in text and "hush" not in text.lower()
    assert "FT-1 withholds its repair" in done.stderr
    assert [path.name for path in tmp_path.glob("site/cases/*")] == ["FT-1.html"]
    assert not re.search(r'href="FT-1\.(json|zip)', (tmp_path / "site/cases/FT-1.html").read_text("utf-8"))


@pytest.mark.slow
def test_a_site_has_no_repair_that_the_search_found_for_a_withheld_one(tmp_path):
    _, text = built(tmp_path, published())
    repair = "return [s - base, e - base]"
    assert repair in fmap("audit", "records/FA-99646.json").stdout
    assert "Hole 1" in text and repair not in text


def test_a_site_quotes_no_faulty_private_oracle_and_names_one_that_is_unused(tmp_path):
    (tmp_path / "oracles").mkdir()
    (tmp_path / "oracles/FT-2.py").write_text(SOLVE)
    done, text = built(tmp_path, case("FT-1", CHECKS, broken=BROKEN), QUOTING)
    assert 'data-audit="unknown"' in text and "hush" not in text
    assert re.findall(r"(\S+) matches no record", done.stderr) == ["oracles/FT-2.py"]


def test_the_gate_says_why_a_record_went_unaudited_and_quotes_no_oracle(tmp_path):
    repo = Checkout.new(tmp_path / "repo")
    repo.write("records/old.json", published())
    repo.commit()
    repo.write("records/new.json", case("FT-1", CHECKS, broken=BROKEN))
    (oracles := tmp_path / "oracles").mkdir()
    for name in ("FT-1", "FA-99646", "FT-2"):
        (oracles / f"{name}.py").write_text(QUOTING)
    assert "hush_line = 1 + 1" in repo.fmap("audit", "records/new.json", "--oracles", oracles).stdout
    words = ["gate", "--base=main", "--repeat=1", "--format=json", "--oracles", oracles]
    done = repo.fmap(*words, "--audit")
    (row,) = json.loads(done.stdout)["records"]
    assert (done.returncode, codes(row, "warning")) == (0, {"unaudited"})
    assert all(part in row["findings"][0]["message"] for part in ("unknown", "ValueError: at fault"))
    assert "hush" not in done.stdout + done.stderr
    assert re.findall(r"([^/]+) matches no record", done.stderr) == ["FT-2.py"]
    assert [repo.fmap(*words, *more).returncode for more in (["--audit", "--strict"], [])] == [1, 2]


@pytest.mark.slow
def test_the_gates_log_has_the_call_but_no_line_of_a_private_reference(tmp_path):
    repo = Checkout.new(tmp_path / "repo")
    repo.write("records/new.json", case("FT-1", CHECKS, broken=BROKEN) | WITHHELD)
    (tmp_path / "FT-1.py").write_text(SOLVE)
    words = ["gate", "--base=HEAD", "--repeat=1", "--format=github", "--audit", "--oracles", tmp_path]
    done = repo.fmap(*words, env={"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")})
    for text in (done.stdout + done.stderr, (tmp_path / "summary").read_text()):
        assert "a wrong repair passes every check: solve(" in text and "hush" not in text


@pytest.mark.parametrize(
    ("setting", "flag"), [("strict = true", "--no-strict"), ("repeat = 5", "--repeat=1")]
)
def test_a_site_publishes_the_verdicts_of_verify_under_the_settings(tmp_path, setting, flag):
    flaky = recorded(script("check('order', list({'a', 'b', 'c', 'd'}), [])"))
    save(tmp_path, flaky | {"digest_scheme": "unknown"})
    (tmp_path / "fmap.toml").write_text(f'paths = "corpus"\n{setting}')
    for flags, status, exit_code in (([flag], "verified", 0), ([], "failed", 1)):
        done = [
            fmap(*words, *flags, cwd=tmp_path) for words in (["verify"], ["site", "-o", "site", "--cache=.c"])
        ]
        assert [item.returncode for item in done] == [exit_code] * 2
        assert f'data-status="{status}"' in (tmp_path / "site/cases/FT-1.html").read_text("utf-8")
