import re

import pytest

import failuremap
from tests.support.records import PUBLISHED, ROOT, misbehaving, save


def test_load_verify_and_read_the_results(tmp_path):
    corpus = save(tmp_path, misbehaving("raise SystemExit"))
    (corpus / "empty.json").touch()
    record, rejected = failuremap.load(corpus)
    assert isinstance(record, failuremap.Record) and isinstance(rejected, failuremap.Rejected)
    assert (record.id, record.get("provenance", "license"), record.get("no", "such")) == (
        "FA-99646",
        "CC0-1.0",
        None,
    )
    assert record.stage("attempt").recording.observations[1] == ("before chunk", [0, 1], [-2, 1], False)

    result = failuremap.verify([ROOT / "records/FA-86501.json", record, rejected])
    assert [(row.id, row.status) for row in result.records] == [
        ("FA-86501", "verified"),
        ("FA-99646", "failed"),
        (None, "failed"),
    ]
    assert (result.summary.verified, result.summary.failed, result.summary.exit_code) == (1, 2, 1)
    assert result.environment.isolation == ("landlock", "seccomp", "rlimits")


@pytest.mark.parametrize(
    "options",
    [
        {"jobs": 0},
        {"timeout": 0},
        {"timeout": float("nan")},
        {"memory": 1},
        {"runner": "x"},
        {"repeat": 0},
        {"memory": "1G"},
        {"memory": 1e9},
        {"timeout": "3"},
        {"jobs": "2"},
        {"repeat": "2"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(failuremap.InputError, match=next(iter(options))):
        failuremap.verify(ROOT / "records", **options)


def test_paths_that_hold_no_record_are_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(failuremap.InputError, match=re.escape(str(path))):
            failuremap.verify(path)


@pytest.mark.slow
def test_the_docs_list_the_whole_api_and_their_example_runs(monkeypatch, capsys):
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert all(getattr(failuremap, name) and f"`{name}" in page for name in failuremap.__all__)
    monkeypatch.chdir(ROOT)
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    printed = capsys.readouterr().out
    assert printed.endswith("True\nFalse\n[1.0, 0.0]\nEvery recorded check passes.\n")
    assert all(f"{name} verified" in printed for name in PUBLISHED)
