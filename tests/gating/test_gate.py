import gzip
import json
import shutil
import zipfile

import pytest

from failuremap.record.digests import seal
from failuremap.record.findings import Code
from tests.support import pythons
from tests.support.git import Checkout
from tests.support.records import published, recorded, recording, script, set_source
from tests.support.running import FMAP, codes, fmap

OLD, OTHER = published("FA-99646"), published("FA-86501")
NEW = OLD | {"id": "FA-1"}
FAULTY = OLD | {"id": "FA-2", "checks": 99}
SEALED = OLD | {"id": "FT-3", "digest_scheme": "fmap-1"}
SEALED["sha256"] = seal(SEALED)
PATH = "records/an old café.json"


@pytest.fixture
def repo(tmp_path):
    """On a branch off `main`, whose corpus has faults of its own."""
    checkout = Checkout.new(tmp_path / "repo")
    checkout.write(PATH, OLD)
    checkout.write("records/sealed.json", SEALED)
    checkout.write("records/faulty.json", FAULTY)
    checkout.write("records/cut.json", b'{"id": "FA-')
    checkout.write("records/many.jsonl", lines(OTHER, OLD | {"id": "FA-4"}) + b"not json\n")
    checkout.commit()
    checkout.git("switch", "--create", "topic")
    return checkout


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def edited(change, record=OLD):
    change(copy := json.loads(json.dumps(record)))
    return copy


def forged(name="FA-1"):
    source = OLD["implementations"]["attempt"]["source"]
    return set_source(published() | {"id": name}, "broken", source)


def on_main(repo, change):
    repo.git("switch", "main")
    change()
    repo.commit()
    repo.git("switch", "topic")


def test_no_change_gives_no_row(repo):
    assert repo.gate() == []
    assert repo.fmap("verify", "records").returncode == 1


def test_moving_reindenting_repacking_and_retiming_give_no_row(repo):
    retimed = edited(lambda record: record["verification"]["broken"].update(elapsed_ms=1))
    (repo.root / PATH).unlink()
    repo.write("records/deep/new.JSON", json.dumps(retimed | {"variant": 1.0}, indent=3).encode("utf-16"))
    repo.git("mv", "records/cut.json", "records/still cut.json")
    repo.write("records/faulty.json", dict(reversed(FAULTY.items())), indent=1)
    (repo.root / "records/many.jsonl").unlink()
    repo.write("records/many.jsonl.gz", gzip.compress(b"not json\r\n" + lines(OTHER)))
    with zipfile.ZipFile(repo.root / "records/a.zip", "w") as archive:
        archive.writestr("a.json", json.dumps([OLD | {"id": "FA-4"}]))
    assert repo.gate() == []
    repo.commit()
    assert repo.gate() == []
    repo.git("rm", "records/a.zip")
    assert repo.gate(base="HEAD") == [("FA-4", {"removed"})]


@pytest.mark.parametrize("state", ["untracked", "staged", "committed"])
def test_new_records_are_verified(repo, state):
    repo.write('records/é "new"\n.json', NEW)
    repo.write("records/:forged.json", forged("FA-5"))
    if state != "untracked":
        repo.git("add", "--all") if state == "staged" else repo.commit()
    assert repo.gate() == [("FA-5", {"observation"}), ("FA-1", set())]


def test_one_new_line_in_a_file_of_many_is_the_only_row(repo):
    path = repo.root / "records/many.jsonl"
    path.write_bytes(path.read_bytes() + lines(NEW) + b"also not json\n")
    rows = repo.gate_report()[1]["records"]
    assert [(row["index"], row["line"], codes(row)) for row in rows] == [
        (3, 4, set()),
        (4, 5, {"unreadable"}),
    ]


def test_the_gate_is_stricter_than_verify(repo):
    flaky = recorded(script("check('order', list({'a', 'b', 'c', 'd'}), [])"), id="FT-1")
    other_checks = script("check('another', 1, 1)")
    uneven = set_source(recorded(script("check('one', 1, 1)"), id="FT-2"), "attempt", other_checks)
    uneven["verification"]["attempt"] = recording(other_checks)
    files = repo.write("records/1.json", flaky), repo.write("records/2.json", uneven)
    assert repo.fmap("verify", *files).returncode == 0
    assert [codes(row) for row in repo.gate_report()[1]["records"]] == [{"flaky"}, {"fixtures-differ"}]


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("records/a copy.json", OLD),
        ("records/z copy.json", OLD | {"title": "Other"}),
        ("records/a copy.json", OTHER),
        ("records/z copy.json", FAULTY | {"checks": OLD["checks"]}),
    ],
)
def test_an_id_in_use_falls_on_the_new_file(repo, name, record):
    path = repo.write(name, record)
    (row,) = repo.gate_report("--repeat", "1")[1]["records"]
    assert (repo.root / row["path"], codes(row)) == (path, {"duplicate-id"})


@pytest.mark.parametrize(
    ("spelling", "errors"),
    [
        ('"\\u0069d": "FA-1", "see": {"id": "FA-9"}', {"duplicate-id"}),
        ('"id": "FA\\u002d1"', {"duplicate-id"}),
        ('"see": {"id": "FA-9"}, "id"\n:"FA-1"', {"duplicate-id"}),
        ('"see": {"id": "FA-1"}', set()),
    ],
)
def test_an_old_id_counts_however_it_is_spelled(repo, spelling, errors):
    repo.write("records/odd.json", json.dumps(NEW).replace('"id": "FA-1"', spelling).encode())
    repo.commit()
    repo.write("records/new.json", NEW)
    assert repo.gate(base="HEAD") == [("FA-1", errors)]


def test_two_new_records_with_one_id(repo):
    repo.write("records/new.jsonl", lines(NEW, NEW))
    assert repo.gate() == [("FA-1", set()), ("FA-1", {"duplicate-id"})]


@pytest.mark.parametrize(("theirs", "errors"), [(NEW, set()), (NEW | {"title": "Theirs"}, {"duplicate-id"})])
def test_an_id_that_the_base_has_taken_since(repo, theirs, errors):
    on_main(repo, lambda: repo.write("records/theirs.json", theirs, indent=1))
    assert repo.gate() == []
    repo.write("records/ours.json", NEW)
    assert repo.gate() == [("FA-1", errors)]


def unsealed(record):
    return {key: value for key, value in record.items() if key != "digest_scheme"}


RETITLED = SEALED | {"title": "Better"}


@pytest.mark.parametrize(
    ("path", "record", "errors"),
    [
        (PATH, OLD | {"title": "Better"}, {"case-digest"}),
        (PATH, OLD | {"extra": 1, "sha256": OLD["sha256"].upper()}, {"case-digest"}),
        (PATH, OLD | {"verified": 1}, {"case-digest", "schema"}),
        (PATH, OLD | {"title": "Better", "sha256": "1" * 64}, set()),
        (PATH, edited(lambda r: r["verification"]["broken"]["observations"][0].update(note=1)), set()),
        (
            PATH,
            edited(lambda r: r["verification"]["broken"]["observations"][0].update(actual=7)),
            {"inconsistent", "observation"},
        ),
        (PATH, edited(lambda r: r["verification"]["broken"].update(elapsed_ms="soon")), {"schema"}),
        ("records/sealed.json", RETITLED, {"case-digest"}),
        ("records/sealed.json", RETITLED | {"sha256": seal(RETITLED)}, set()),
        ("records/sealed.json", unsealed(RETITLED) | {"sha256": "1" * 64}, {"case-digest"}),
        ("records/sealed.json", SEALED | {"digest_scheme": "mine", "sha256": "1" * 64}, {"case-digest"}),
    ],
)
def test_a_changed_record_needs_a_new_digest(repo, path, record, errors):
    saved = repo.write(path, record, indent=1).read_text().split("\n")
    (row,) = repo.gate_report("--repeat", "1")[1]["records"]
    assert (codes(row), row["case_digest"] == "mismatch") == (errors, "case-digest" in errors)
    digests = [
        item for item in row["findings"] if (item["code"], item["severity"]) == ("case-digest", "error")
    ]
    assert len(digests) == ("case-digest" in errors)
    for finding in digests:
        assert saved[finding["line"] - 1].startswith(f' "{finding["pointer"][1:]}"')


def test_a_removal_fails_unless_it_is_allowed(repo):
    (repo.root / PATH).rename(repo.root / "records/.hidden.json")
    (repo.root / "records/cut.json").unlink()
    repo.write("records/many.jsonl", lines(OTHER))
    rows = repo.gate_report()[1]["records"]
    assert [(row["id"], row["path"], row["line"], codes(row)) for row in rows] == [
        ("FA-99646", PATH, 1, {"removed"}),
        ("FA-4", "records/many.jsonl", 2, {"removed"}),
    ]
    assert repo.gate("--allow-removals") == []


def test_the_whole_corpus_may_be_gone(repo):
    shutil.rmtree(repo.root / "records")
    assert [errors for _, errors in repo.gate()] == [{"removed"}] * 5


def test_a_record_that_became_unreadable_is_not_also_removed(repo):
    repo.write(PATH, b"<<<<<<< HEAD\n")
    assert repo.gate("--allow-removals") == repo.gate() == [(None, {"unreadable"})]


def test_damage_to_a_file_of_many_removes_none_of_them(repo):
    repo.write("records/many.jsonl", lines(NEW, OTHER) + lines(OLD | {"id": "FA-4"})[:99] + b"\nnot json")
    assert repo.gate() == [("FA-1", set()), (None, {"unreadable"})]


def test_an_old_fault_between_records_blocks_no_new_one(repo):
    repo.write("records/array.json", json.dumps([OLD | {"id": "FA-8"}]).encode()[:-1] + b",]")
    repo.commit()
    repo.write("records/array.json", json.dumps([NEW, OLD | {"id": "FA-8"}]).encode()[:-1] + b",]")
    assert repo.gate(base="HEAD") == [("FA-1", set())]


def test_before_the_first_commit_everything_is_new(tmp_path):
    repo = Checkout.new(tmp_path)
    repo.write("records/new.json", NEW)
    assert repo.gate(base="HEAD") == [("FA-1", set())]


def test_ignored_files_count_only_if_tracked_or_named(repo):
    repo.write(".gitignore", b"draft*\n")
    path = repo.write("records/draft.json", forged())
    assert repo.gate() == []
    assert repo.gate(path) == [("FA-1", {"observation"})]
    repo.git("add", "--force", path)
    assert repo.gate() == [("FA-1", {"observation"})]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_change_that_git_was_told_to_overlook_is_seen(repo, flag):
    repo.git("update-index", flag, PATH)
    repo.write(PATH, OLD | {"title": "Better"})
    assert (repo.git("status", "--short"), repo.gate()) == ("", [("FA-99646", {"case-digest"})])


def test_links_are_followed_on_both_sides(repo):
    def add_links():
        repo.write("store/one.json", NEW)
        repo.write("store/folder/two.json", OLD | {"id": "FA-6"})
        repo.write("store/unlisted.json", forged("FA-7"))
        for name, target in {"one.json": "../store/one.json", "more": "../store/folder", "loop": "."}.items():
            (repo.root / "records" / name).symlink_to(target)

    on_main(repo, add_links)
    repo.git("merge", "main")
    assert repo.gate() == []
    repo.write("store/one.json", NEW | {"title": "Better"})
    (repo.root / "store/folder/two.json").unlink()
    (repo.root / "records/three.json").symlink_to("../store/unlisted.json")
    assert repo.gate() == [("FA-1", {"case-digest"}), ("FA-7", {"observation"}), ("FA-6", {"removed"})]


@pytest.mark.parametrize("paths", [["data", "alias"], ["records"], ["alias/v[2]", "data"]])
def test_links_that_overlap_hide_no_copy(tmp_path, paths):
    repo = Checkout.new(tmp_path)
    repo.write("data/v[2]/a.json", OLD)
    (tmp_path / "records").mkdir()
    for name, target in {
        "alias": "data/",
        "records/all": "../alias",
        "records/latest": "../data/v[2]",
    }.items():
        (tmp_path / name).symlink_to(target)
    repo.commit()
    assert repo.gate(*paths) == []
    repo.write("data/v[2]/copy.json", OLD)
    assert repo.gate(*paths) == [(OLD["id"], {"duplicate-id"})]


def test_the_gates_own_report_is_no_new_record(repo):
    for _ in range(2):
        done = repo.fmap("gate", "--base", "main", ".", "--format", "json", "-o", "gate.json")
        assert (done.returncode, json.loads((repo.root / "gate.json").read_bytes())["records"]) == (0, [])


def test_the_base_is_read_through_git_lfs(tmp_path):
    pythons.program("git-lfs")
    repo = Checkout.new(tmp_path)
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.jsonl")
    repo.write("records/all.jsonl", lines(OLD, OTHER, FAULTY))
    repo.commit()
    assert repo.git("show", "HEAD:records/all.jsonl").startswith("version https://git-lfs")
    repo.write("records/all.jsonl", lines(OLD, FAULTY, NEW))
    assert repo.gate() == [("FA-1", set()), ("FA-86501", {"removed"})]


def test_paths_are_as_the_user_gave_them(repo, tmp_path):
    repo.write("records/new.json", NEW)
    (repo.root / PATH).unlink()
    (tmp_path / "door").symlink_to(repo.root)
    for cwd, paths, prefix in [
        (repo.root / "records", ["."], "./"),
        (repo.root, ["records/", "./records/new.json"], "records/"),
        (tmp_path, [tmp_path / "door/records"], f"{tmp_path}/door/records/"),
    ]:
        rows = repo.gate_report("--repeat", "1", *paths, cwd=cwd)[1]["records"]
        assert [row["path"] for row in rows] == [f"{prefix}new.json", f"{prefix}an old café.json"]


def test_a_corpus_that_the_base_lacks_is_all_new(repo):
    repo.write("cases/new.json", NEW)
    assert repo.gate("cases") == [("FA-1", set())]


def refused(done, *words):
    assert (done.returncode, done.stdout) == (2, "")
    assert all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize(
    "base", ["origin/absent", "0" * 40, "--all", "main..topic", "^main", "main:records", ""]
)
def test_an_unknown_base_exits_2(repo, base):
    refused(repo.fmap("gate", f"--base={base}"), "no commit", "fetch-depth: 0")


def test_a_shallow_clone_exits_2(repo, tmp_path):
    on_main(repo, lambda: None)
    repo.write("records/new.json", NEW)
    repo.commit()
    repo.git("clone", "--depth=1", "--no-single-branch", repo.root.as_uri(), tmp_path / "clone")
    clone = Checkout(tmp_path / "clone")
    refused(clone.fmap("gate", "--base", "origin/main"), "shallow", "fetch-depth: 0")
    clone.git("fetch", "--unshallow")
    assert clone.gate(base="origin/main") == [("FA-1", set())]


def test_other_wrong_usage_exits_2(repo, tmp_path):
    outside = {"cwd": tmp_path, "env": {"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}}
    refused(fmap("gate", "--base", "main", **outside), "not in a git working tree", "fetch-depth: 0")
    refused(repo.fmap("gate", "--base", "main", "records", "record"), "record: no such file")
    refused(repo.fmap("gate", "--base", "main", "records", tmp_path), "outside the repository")
    refused(repo.fmap("gate", "--base", "main", "-"), "standard input")
    refused(repo.fmap("gate", "--base", "main", env={"PATH": ""}), "needs git")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},records/theirs")
    refused(repo.fmap("gate", "--base", "main"), "submodule")
    repo.git("reset")
    repo.git("sparse-checkout", "set", "docs")
    refused(repo.fmap("gate", "--base", "main"), "sparse checkout")


def test_a_hook_that_changes_folder_in_a_linked_worktree_sees_a_removal(repo, tmp_path):
    repo.git("worktree", "add", "-b", "linked", tmp_path / "linked")
    hook = f"#!/bin/sh\ncd records && exec {FMAP[0]} gate --base HEAD .\n"
    repo.write(".git/hooks/pre-commit", hook.encode()).chmod(0o755)
    (linked := Checkout(tmp_path / "linked")).git("rm", PATH)
    with pytest.raises(AssertionError, match="this record is gone"):
        linked.git("commit", "--message", "Remove a record")
    misleading = {"GIT_DIR": str(repo.root / ".git"), "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": "none"}
    env = misleading | {"GIT_ICASE_PATHSPECS": "1"}
    assert linked.gate(".", cwd=linked.root / "records", env=env) == [("FA-99646", {"removed"})]


def test_a_repository_that_only_git_dir_names_is_found(repo, tmp_path):
    (repo.root / ".git").rename(tmp_path / "apart")
    (repo.root / PATH).unlink()
    assert repo.gate(env={"GIT_DIR": "../apart", "GIT_WORK_TREE": "."}) == [("FA-99646", {"removed"})]


def test_while_a_merge_is_finished_only_the_other_sides_removal_passes(repo):
    on_main(repo, (repo.root / PATH).unlink)
    repo.write("records/ours.json", NEW)
    repo.commit()
    repo.git("merge", "--no-commit", "main")
    assert (repo.gate(base="HEAD"), repo.gate()) == ([], [("FA-1", set())])
    (repo.root / "records/ours.json").unlink()
    assert repo.gate(base="HEAD") == [("FA-1", {"removed"})]


def test_a_job_summary_that_cannot_be_written_loses_no_report(repo):
    done = repo.fmap("gate", "--base=main", "--format=github", "-o", "log", env={"GITHUB_STEP_SUMMARY": "."})
    assert (done.returncode, "cannot write the job summary" in done.stderr) == (0, True)
    assert "0 records" in (repo.root / "log").read_text()


def test_each_sarif_rule_has_a_description_and_help(repo):
    (run,) = json.loads(repo.fmap("gate", "--base=main", "--format=sarif").stdout)["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert {rule["id"] for rule in rules if rule["fullDescription"]["text"] and rule["help"]["text"]} == set(
        Code
    )
