"""The site's files. `test_site_in_a_browser.py` uses them."""

import html
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.records import ROOT, line_of, misbehaving, numbered, published, save
from tests.support.running import eventually, fmap, start_fmap, watched
from tests.support.site import ours, varied_corpus


def files_in(folder):
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


def statuses(site):
    return {
        page.stem: re.search(r'<main data-status="(\w+)"', page.read_text("utf-8"))[1]
        for page in site.glob("cases/*.html")
    }


def test_every_entry_has_a_page_with_its_real_verdict_and_nothing_is_remote_or_outside(tmp_path):
    corpus, site = varied_corpus(tmp_path), tmp_path / "deep/er/site"
    before = files_in(tmp_path).keys()
    assert fmap("site", corpus, "-o", site).returncode == 1
    found = statuses(site)
    (nameless,) = (stem for stem in found if stem.startswith("entry-"))
    assert found == dict.fromkeys(["FA-99646", "FA-86501", "FX-204"], "verified") | dict.fromkeys(
        ["FA-1", "FT-1", "FT-2", nameless], "failed"
    )
    assert all(name.startswith("deep/er/site/") for name in files_in(tmp_path).keys() - before)
    for page in site.rglob("*.html"):
        links = re.findall(r'(?:href|src)="([^"#]+)', page.read_text("utf-8"))
        assert all(link.startswith("data:") or (page.parent / link).is_file() for link in links)
        assert str(tmp_path) not in page.read_text("utf-8")


def test_a_page_has_all_that_the_published_page_has(tmp_path):
    fmap("site", "records/FA-11651.json", "-o", tmp_path)
    text = html.unescape(re.sub(r"<[^>]+>", "", (tmp_path / "cases/FA-11651.html").read_text("utf-8")))
    record = published("FA-11651")
    prose = [
        record[name]
        for name in (
            "title",
            "abstract",
            "category",
            "root_cause",
            "failed_approach",
            "contract",
            "relevance",
            "limitations",
            "sha256",
        )
    ]
    scripts = [value for stage in record["implementations"].values() for value in stage.values()]
    rest = [
        "Variant 1",
        "7 checks",
        "Exit 1",
        "rook returns",
        "3.12.14",
        "2026-09-29T14:38",
        record["member_only"]["note"],
    ]
    assert [
        item
        for item in (*prose, *scripts, *rest, "fmap verify FA-11651.json", "+    return initial and")
        if item not in text
    ] == []


def test_a_record_that_cannot_be_judged_and_a_duplicate(tmp_path):
    corpus = save(tmp_path, published(), published(), misbehaving("bytes(900 << 20)") | {"id": "FT-1"})
    assert (
        fmap("site", corpus, "-o", tmp_path / "site", prefix=["prlimit", f"--as={700 << 20}"]).returncode == 3
    )
    assert statuses(tmp_path / "site") == {"FA-99646": "verified", "FA-99646.2": "failed", "FT-1": "error"}


@pytest.mark.slow
def test_a_rebuild_drops_what_is_gone_keeps_what_is_not_ours_and_uses_the_cache(tmp_path):
    corpus, site = save(tmp_path, *numbered([published()] * 3)), tmp_path / "site"
    arguments = ["site", corpus, "-o", site, "--cache", tmp_path / "cache"]
    fmap(*arguments)
    assert "cached" not in (site / "cases/FT-0.html").read_text("utf-8")
    for name in ("CNAME", "cases/FT-9.html", "assets/logo.png"):
        (site / name).write_text("mine")
    (corpus / "00002.json").unlink()
    written = (site / "cases/FT-0.zip").stat().st_mtime_ns
    done, started = watched("subprocess.Popen", *arguments)
    page = (site / "cases/FT-0.html").read_text("utf-8")
    assert (done.returncode, any("supervisor" in line for line in started), "was cached" in page) == (
        0,
        False,
        True,
    )
    assert ('href="FT-1.html"' in page, "FT-2" in page, (site / "cases/FT-0.zip").stat().st_mtime_ns) == (
        True,
        False,
        written,
    )
    assert {name for name in files_in(site) if "FT-2" in name} == set()
    assert sum(path.read_bytes() == b"mine" for path in files_in(site).values()) == 3


@pytest.mark.parametrize("name", ["index.html", "cases/FA-99646.json", ".fmap-site.json"])
def test_a_file_in_the_way_is_not_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    done = fmap("site", "records/FA-99646.json", "-o", tmp_path)
    assert (done.returncode, list(files_in(tmp_path)), (tmp_path / name).read_text()) == (2, [name], "mine")


def test_no_link_or_manifest_leads_outside(tmp_path):
    site, outside = tmp_path / "site", tmp_path / "outside.html"
    outside.write_text("mine")
    fmap("site", "records/FA-99646.json", "-o", site)
    (site / "index.html").unlink()
    (site / "index.html").symlink_to(outside)
    assert fmap("site", "records/FA-99646.json", "-o", site).returncode == 0
    (site / ".fmap-site.json").write_text(json.dumps({"site_format": 1, "cases": {"../../outside": "html"}}))
    assert (fmap("site", "records/FA-99646.json", "-o", site).returncode, outside.read_text()) == (2, "mine")
    for folder in ("inside", "", "-"):
        assert fmap("site", ".", "-o", folder, cwd=tmp_path).returncode == 2


@pytest.mark.parametrize(
    ("sample", "assets"),
    [
        ("site-1.json", ["site.css", "site.js", "cases.js"]),
        *((f"site-{form}.json", ["site.0123456789abcdef.css"]) for form in (2, 3)),
    ],
)
def test_a_site_with_a_stored_manifest_is_rebuilt_with_nothing_left_over(tmp_path, sample, assets):
    shutil.copy(ROOT / "tests/samples" / sample, tmp_path / ".fmap-site.json")
    for name in (
        "index.html",
        "cases/FA-1.zip",
        "cases/entry-0123456789ab.html",
        *map("assets/".__add__, assets),
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("old")
    assert fmap("site", "records/FA-99646.json", "-o", tmp_path).returncode == 0
    assert b"old" not in [path.read_bytes() for path in files_in(tmp_path).values()]


def test_a_second_build_is_refused_while_the_first_lives(tmp_path, scratch_root):
    arguments = ["records/FA-99646.json", "-o", tmp_path / "site"]
    slow = save(tmp_path, misbehaving("import time; time.sleep(100)"))
    with start_fmap("site", slow, *arguments[1:], "--timeout", "100") as first:
        eventually(lambda: f" {first.pid} " in Path("/proc/locks").read_text())
        second = fmap("site", *arguments)
        first.kill()
    assert (second.returncode, "another fmap site is writing" in second.stderr) == (2, True)
    assert fmap("site", *arguments).returncode == 0


def test_a_finding_has_its_file_line_cause_and_remedy_but_no_path_of_this_machine(tmp_path):
    corpus = save(tmp_path, published() | {"checks": "seven"}, published(), indent=1)
    (corpus / "cut.json").write_text('{\n"id": "FT-5",\n"title": oops}')
    fmap("site", corpus, "-o", tmp_path / "site")
    pages = "".join(page.read_text("utf-8") for page in tmp_path.glob("site/cases/*.html"))
    wanted = [
        f"corpus/00000.json:{line_of(corpus / '00000.json', 'seven')}",
        "The record breaks the schema",
        "<code>fmap schema</code> prints the schema",
        "already used by corpus/00000.json",
        "Give the newer record an id of its own",
        "corpus/cut.json:3",
        "Mend the JSON at the line",
    ]
    assert ([text for text in wanted if text not in pages], str(tmp_path) in pages) == ([], False)


@pytest.mark.parametrize(
    "options", [["--seed", "1"], ["--oracles", "."], ["--audit", "--oracles", "nowhere"]]
)
def test_options_for_an_audit_are_never_ignored(tmp_path, options):
    done = fmap("site", "records/FA-99646.json", "-o", tmp_path / "site", *options)
    assert (done.returncode, options[-2] in done.stderr, files_in(tmp_path)) == (2, True, {})


def test_an_edited_file_is_copied_aside_before_it_is_replaced_or_deleted(tmp_path):
    fmap("site", "records/FA-99646.json", "-o", tmp_path)
    for name in ("index.html", "cases/FA-99646.html"):
        (tmp_path / name).write_text(f"my {name}")
    done = fmap("site", "records/FA-11651.json", "-o", tmp_path)
    kept = sorted(path.read_text() for path in tmp_path.glob(".fmap-edited/*"))
    assert (kept, ".fmap-edited" in done.stderr) == (["my cases/FA-99646.html", "my index.html"], True)
    assert statuses(tmp_path) == {"FA-11651": "verified"}
    assert ".fmap-edited" not in fmap("site", "records/FA-99646.json", "-o", tmp_path).stderr


def test_a_record_keeps_its_address_when_another_takes_its_id(tmp_path):
    def titles(**files):
        shutil.rmtree(corpus := tmp_path / "corpus", ignore_errors=True)
        corpus.mkdir()
        for name, title in files.items():
            (corpus / f"{name}.json").write_text(json.dumps({"id": "FT-1", "title": title}))
        fmap("site", "corpus", "-o", "site", cwd=tmp_path)
        pages = {page.stem: page.read_text("utf-8") for page in tmp_path.glob("site/cases/*.html")}
        return {stem: re.search(r"<h1>corpus/(.*)\.json", text)[1] for stem, text in pages.items()}

    assert titles(m="first") == {"FT-1": "m"}
    assert titles(b="second", m="first, edited") == {"FT-1": "m", "FT-1.2": "b"}
    assert titles(a="third", b="second", z="first, edited") == {"FT-1": "z", "FT-1.2": "b", "FT-1.3": "a"}
    assert titles(a="third") == {"FT-1": "a"}
    shutil.rmtree(tmp_path / "site")
    assert titles(**{"A": "new", "FT-1": "named"}) == {"FT-1": "FT-1", "FT-1.2": "A"}


def test_a_bundle_that_holds_a_repair_says_so_as_its_page_does(tmp_path):
    contract = "It must pass:\n\n    def test():\n\n        assert 1 < 2\n\nIt fails."
    fmap(
        "site", save(tmp_path, ours("FX-210"), published() | {"contract": contract}), "-o", tmp_path / "site"
    )
    pages = {page.stem: page.read_text("utf-8") for page in tmp_path.glob("site/cases/*.html")}
    warning = zipfile.Path(tmp_path / "site/cases/FX-210.zip", "FX-210/SPOILERS.txt").read_text("utf-8")
    assert ("fixed.py" in warning, "downloads hold a repair" in pages["FX-210"]) == (True, True)
    assert not zipfile.Path(tmp_path / "site/cases/FA-99646.zip", "FA-99646/SPOILERS.txt").exists()
    assert "Spoiler" not in pages["FA-99646"]
    assert "<code>def test():\n\n    assert 1 &lt; 2\n</code></pre><p>It fails." in pages["FA-99646"]
