import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from failuremap.authoring.importing import read_page
from failuremap.errors import RefusedError
from tests.support.records import ROOT, published, recording, script
from tests.support.running import fmap, report

SAMPLE = ROOT / "tests/samples/FA-11651.txt"
PAGE = SAMPLE.read_text("utf-8")
CLEAN = read_page(str(SAMPLE)).data
MENU = (
    "Skip to content\nFailure Map\nCases  Method  Sign in\nFA-1 / A related case / Open access\nRoot cause\n"
)


def saved(tmp_path, content):
    (tmp_path / "page.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(tmp_path / "page.txt")


def test_the_page_gives_the_shipped_record(tmp_path):
    assert fmap("import", SAMPLE, "-o", tmp_path / "out.json").returncode == 0
    record = json.loads((tmp_path / "out.json").read_bytes())
    assert record == published("FA-11651")
    assert (record["checks"], record["variant"], record["category"]) == (7, 1, "Game simulation rules")
    assert record["failed_approach"].startswith("Tracking rook movement alone")
    assert not {"family", "evaluation_group", "license", "digest_scheme"} & {*record, *record["provenance"]}
    (row,) = report(tmp_path / "out.json", "--strict")[1]["records"]
    assert (row["status"], row["case_digest"]) == ("verified", "unchecked")


@pytest.mark.parametrize(
    "content",
    [
        PAGE.encode("utf-8-sig"),
        PAGE.replace("\n", "\r\n").encode("utf-16"),
        PAGE.replace("\n", "\r").encode("utf-16-le"),
        MENU + PAGE + "\n\nRelated cases\nFA-2 / Other / Open access\n© Failure Map",
        PAGE.replace("`", ""),
        PAGE.replace("\t", "    "),
        PAGE.replace("    ", "\xa0\xa0\xa0\xa0"),
        PAGE.replace("\n\n", "\n").replace("json\nN", "json\n\nN"),
        PAGE.replace("ROOT CAUSE", "  Root cause ").replace("\nExit 1\n", "\n \nExit 1 \n\n\n"),
    ],
    ids=["BOM", "UTF-16", "CR", "menus", "no backticks", "no tabs", "no-break", "no blank lines", "spacing"],
)
def test_a_page_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read_page(saved(tmp_path, content)).data == CLEAN


def test_prose_that_looks_like_a_heading_is_prose(tmp_path):
    page = PAGE.replace("\n\nWhy this case", "\n1 / 2 of it.\n\nWhy this case")
    assert read_page(saved(tmp_path, page)).data == CLEAN | {"contract": CLEAN["contract"] + "\n1 / 2 of it."}


@pytest.mark.parametrize("label", ["a `b`", " padded ", ""])
def test_cells_are_labels_and_python_literals(label):
    source = script(f"check({label!r}, [None, {{'k': -1e999}}, float('nan')], 'é\\t`')")
    rows = [
        "\t".join([o["check"], f"`{o['actual']!r}`", f"`{o['expected']!r}`", "Failed"])
        for o in recording(source)["observations"]
    ]
    stage = "\n".join(["Exit 1", source, "Boundary fixture\tActual\tExpected\tOutcome", *rows, "SHA-256 / "])
    stage += hashlib.sha256(source.encode()).hexdigest()
    page = PAGE[: PAGE.index("1 / The failure")].replace("7 checks", "2 checks")
    page += f"1 / The failure\n{stage}\n2 / The unsuccessful fix\n{stage}\n" + PAGE[PAGE.index("HELD IN") :]
    done = fmap("import", "-", "-o", "-", input=page)
    first = json.loads(done.stdout)["verification"]["attempt"]["observations"][0]
    assert (first["check"], first["expected"]) == (label, "é\t`")


def line(text):
    return PAGE.count("\n", 0, PAGE.index(text)) + 1


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "king moved\t`False`",
            "king moved\t`0`",
            f"page.txt:{line('king moved	')}: observation: check 'king moved'",
        ),
        ("`False`\tFailed", "`False`\tPassed", "observation: check 'rook returns' (passed flag)"),
        ("king moved\t`False`\t`False`\tPassed\n", "", "observation"),
        ("Exit 1", "Exit 2", "exit-code"),
        ("7 checks per", "8 checks per", f"page.txt:{line('7 checks per')}: inconsistent"),
        ("right=initial", "right=True", f"page.txt:{line('1 / The failure')}: source-digest"),
        (
            "`True`",
            "`__import__('os')`",
            f"page.txt:{line('`True`')}: \"__import__('os')\" is no Python literal",
        ),
        (PAGE[PAGE.index("SHA-256 / 2cb") :], "", "may be cut off"),
        (PAGE, "", "not the text of a case page"),
        (PAGE, "<!DOCTYPE html>\n<h1>FA-11651</h1>", "it is HTML"),
        (PAGE, "x" * (17 << 20), "too large"),
    ],
    ids=lambda value: value[:12],
)
def test_a_page_that_does_not_hold_is_refused(tmp_path, old, new, complaint):
    done = fmap("import", saved(tmp_path, PAGE.replace(old, new, 1)), "-o", tmp_path / "out.json")
    assert (done.returncode, (tmp_path / "out.json").exists()) == (1, False)
    assert complaint in done.stderr, done.stderr


@given(
    st.integers(0, 120),
    st.integers(0, 5),
    st.sampled_from(["", "ROOT CAUSE", "Exit 1", "\t\t\t", "2 / x", "SHA-256 / " + "0" * 64]),
)
def test_a_damaged_page_is_read_or_refused(tmp_path, start, length, scrap):
    lines = PAGE.split("\n")
    lines[start : start + length] = [scrap]
    try:
        draft = read_page(saved(tmp_path, "\n".join(lines)))
    except RefusedError as error:
        assert "page.txt" in str(error)
    else:
        assert draft.data["sha256"] == CLEAN["sha256"]
