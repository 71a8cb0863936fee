"""`show` and `list`."""

import json

import pytest

from tests.support.records import PUBLISHED, misbehaving, published, recorded, save, script, set_source
from tests.support.running import fmap


@pytest.mark.parametrize("name", PUBLISHED)
def test_show_gives_all_that_a_case_page_gives(name):
    record, page = published(name), fmap("show", name, "--full").stdout
    prose = (
        "title",
        "abstract",
        "category",
        "root_cause",
        "contract",
        "relevance",
        "failed_approach",
        "limitations",
    )
    expected = [record[field] for field in (*prose, "sha256")]
    expected += [
        record["member_only"]["note"],
        record["provenance"]["python"],
        "nothing was run",
        "unchecked",
    ]
    for stage in record["implementations"].values():
        expected += [stage["sha256"], *stage["source"].splitlines()]
    assert [text for text in expected if text not in page] == []
    rows = [" ".join(line.split()) for line in page.splitlines()]
    for recording in record["verification"].values():
        for item in recording["observations"]:
            outcome = "Passed" if item["passed"] else "Failed"
            assert f"{item['check']} {item['actual']} {item['expected']} {outcome}" in rows


def test_show_gives_the_diff_and_what_the_attempt_mended_and_broke(tmp_path):
    def stage(answers):
        return script(f"for label, answer in zip('abc', {answers}): check(label, answer, 1)")

    record, attempt = recorded(stage([0, 1, 1])), recorded(stage([1, 0, 1]))
    for section in ("implementations", "verification"):
        record[section]["attempt"] = attempt[section]["attempt"]
    lines = fmap("show", save(tmp_path, record)).stdout.splitlines()
    assert {"  Mended (1): a", "  Broke (1): b", "  Still fails (1): the bug"} <= set(lines)
    assert [line[2] for line in lines if line.startswith(("  - for", "  + for"))] == ["-", "+"]


def test_show_folds_long_fixture_tables_unless_asked(tmp_path):
    last_fixture = "[172832324, 53])]]"
    folded = fmap("show", "FA-86501").stdout
    assert last_fixture not in folded and folded.count("37 lines of fixtures folded") == 2
    assert last_fixture in fmap("show", "FA-86501", "--full").stdout
    one_line = save(tmp_path, recorded(script(f"cases = {list(range(500))}")))
    assert "499" not in fmap("show", one_line).stdout.partition("SHA-256")[0]
    assert "498, 499]" in fmap("show", one_line, "--full").stdout


def test_show_runs_nothing(tmp_path):
    corpus = save(tmp_path, misbehaving(f"open({str(tmp_path / 'canary')!r}, 'w')"))
    assert (fmap("show", corpus).returncode, (tmp_path / "canary").exists()) == (0, False)


def test_show_gives_a_record_that_would_fail_with_what_is_wrong(tmp_path):
    tampered, untitled = published(), published()
    tampered["implementations"]["broken"]["source"] += "# edited"
    del untitled["title"]
    for record, code in (
        (tampered, "source-digest"),
        (untitled | {"provenance": 1, "member_only": []}, "schema"),
    ):
        done = fmap("show", save(tmp_path, record))
        assert (done.returncode, code in done.stdout, record["root_cause"] in done.stdout) == (0, True, True)


@pytest.mark.parametrize(("content", "code"), [("{", "unreadable"), ('{"id": "FA-7"}', "schema")])
def test_show_explains_a_file_with_no_case_in_it(tmp_path, content, code):
    (tmp_path / "FA-7.json").write_text(content)
    done = fmap("show", "FA-7", "--records", tmp_path)
    assert (done.returncode, f"FA-7.json:1: {code}" in done.stderr) == (1, True)


def test_an_id_is_looked_up_in_the_option_else_records_then_the_bundle(tmp_path):
    def title(*arguments):
        return json.loads(fmap("show", *arguments, "--format", "json", cwd=tmp_path).stdout)["title"]

    assert title("FA-99646") == published()["title"]
    save(tmp_path, published() | {"title": "local"}).rename(tmp_path / "records")
    save(tmp_path, published() | {"title": "named"})
    assert (title("fa-99646"), title("FA-99646", "--records", "corpus")) == ("local", "named")
    assert title("FA-86501") == published("FA-86501")["title"]


def test_a_file_named_for_an_id_must_hold_it(tmp_path):
    (tmp_path / "FA-7.json").write_text(json.dumps(published()))
    done = fmap("show", "FA-7", "--records", tmp_path)
    assert (done.returncode, "no record has the id FA-7" in done.stderr) == (2, True)


@pytest.mark.parametrize(("name", "cause"), [("records", "several records"), ("absent.json", "no such file")])
def test_show_needs_exactly_one_record(name, cause):
    done = fmap("show", name)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_show_as_json_is_the_record():
    assert json.loads(fmap("show", "FA-86501", "--format", "json").stdout) == published("FA-86501")


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ([], ["FA-86501", "FA-99646", "FT-1"]),
        (["--category", "CITATION"], ["FA-99646"]),
        (["--family", "zigzag"], ["FA-86501"]),
        (["--group", "w3-cca"], ["FA-99646"]),
        (["--stage", "fixed"], ["FT-1"]),
        (["--search", "mirror negative"], ["FA-86501"]),
        (["--search", "chunk", "--category", "procedural"], ["FA-86501"]),
        (["--search", "mirror citation"], []),
    ],
)
def test_list_filters(tmp_path, options, ids):
    full = recorded(script(), fixed=script("check('the bug', 2, 2)", failing=False))
    corpus = save(tmp_path, *map(published, PUBLISHED), full)
    assert [
        item["id"] for item in json.loads(fmap("list", corpus, *options, "--format", "json").stdout)
    ] == ids
    assert [line.split()[0] for line in fmap("list", corpus, *options).stdout.splitlines()[1:]] == ids


def test_list_names_what_it_cannot_read_and_goes_on(tmp_path):
    done = fmap("list", save(tmp_path, {"id": 1}, set_source(published(), "broken", "")))
    assert (done.returncode, "00000.json:1: schema" in done.stderr) == (1, True)
    assert published()["title"] in done.stdout


def test_list_falls_back_to_the_bundled_records(tmp_path):
    assert "FA-86501" in fmap("list", cwd=tmp_path).stdout
