"""What a person sees, on a real pseudo-terminal."""

import json
import re

import pytest

from tests.support.records import (
    PUBLISHED_FILES,
    misbehaving,
    numbered,
    published,
    recorded,
    save,
    script,
    set_source,
)
from tests.support.running import fmap
from tests.support.terminal import on_terminal

HOSTILE = "[/x][bold]:smile: \x1b[2J\x1b]0;title\x07\x9b31m\u202e\ud800\r\x00end"
ESCAPED = r"[/x][bold]:smile: \x1b[2J\x1b]0;title\x07\x9b31m\u202e\ud800"


def wrong_answers():
    record = published()
    source = record["implementations"]["broken"]["source"]
    return set_source(record, "broken", source.replace("[s,e]", "[e,s]"))


def hostile_record():
    record = recorded(script(f"check({HOSTILE!r}, {HOSTILE!r}, 0)"))
    texts = (
        "title",
        "abstract",
        "category",
        "contract",
        "contract_signature",
        "root_cause",
        "family",
        "method",
    )
    record |= dict.fromkeys(texts, HOSTILE) | {
        "provenance": {"python": HOSTILE},
        "member_only": {"note": HOSTILE},
    }
    for section in ("implementations", "verification"):
        record[section][HOSTILE] = record[section]["attempt"]
    return set_source(record, HOSTILE, script("check('other', 1, 0) # \x1b[2J\u202e"))


@pytest.mark.parametrize("columns", [80, 140])
def test_verify_shows_a_bar_then_the_failures_then_one_line(tmp_path, columns):
    session = on_terminal("verify", save(tmp_path, published("FA-86501"), wrong_answers()), columns=columns)
    screen = "\n".join(session.lines)
    assert b"Verifying" in session.raw and "Verifying" not in screen and "FA-86501" not in screen
    assert (session.status, session.lines[0].split()[:2]) == (1, ["failed", "FA-99646"])
    assert re.search(r"(?m)^ *before chunk +\[-1, 2\] +\[2, -1\] +1:[0-9]+ *$", screen)
    assert session.lines[-1].startswith("2 records: 1 verified, 1 failed, 0 errors (Python ")


def test_the_bar_gives_the_total_the_rate_and_the_time_left(tmp_path):
    slow = misbehaving("import time; time.sleep(0.15)")
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, numbered([slow] * 8))))
    text = re.sub(r"\x1b\[[0-9;?]*\w", "", on_terminal("verify", tmp_path, "-j", "1").raw.decode())
    assert re.search(r"[2-7]/8 [\d.]+/s 0:00:\d\d", text)


def test_the_bar_stays_out_of_piped_results():
    session = on_terminal("verify", *PUBLISHED_FILES, "-v", pipe_stdout=True)
    assert b"Verifying" in session.raw
    assert b"\x1b" not in session.piped and session.piped.startswith(b"verified FA-")


@pytest.mark.parametrize("columns", [80, 140])
def test_show_is_highlighted_and_loses_nothing(columns):
    session = on_terminal("show", "FA-86501", columns=columns)
    assert b"mdef\x1b[0m" in session.raw

    def without_layout(text):
        return "".join(character for character in text if character not in " \n>\u2500")

    assert without_layout("".join(session.lines)) == without_layout(fmap("show", "FA-86501").stdout)


def test_list_fits_the_terminal():
    lines = on_terminal("list", "records", "--search", "chunk", columns=60).lines
    assert [line.split()[0] for line in lines[:3]] == ["Id", "FA-86501", "FA-99646"]


@pytest.mark.parametrize("command", [["verify", "-v"], ["show"], ["list"]])
def test_text_from_a_record_stays_text(tmp_path, command):
    corpus = save(tmp_path, hostile_record())
    (corpus / "00000.json").rename(corpus / "\x1b[2J[bold].json")
    raw = on_terminal(*command, corpus, columns=400).raw
    assert ESCAPED.encode() in raw
    for active in ("\x1b[2J", "\x1b]", "\x07", "\x9b", "\u202e", "\x00"):
        assert active.encode() not in raw


@pytest.mark.slow
@pytest.mark.parametrize(
    "env", [{"LC_ALL": "C"}, {"PYTHONIOENCODING": "ascii"}, {"PYTHONIOENCODING": "ascii:strict"}]
)
@pytest.mark.parametrize(("command", "status"), [("verify", 1), ("show", 0), ("list", 0)])
def test_a_terminal_that_is_not_utf_8_causes_no_crash(tmp_path, env, command, status):
    record = hostile_record() | {"title": "snow \u2603"}
    done = fmap(command, save(tmp_path, record), env=env)
    assert (done.returncode, "FT-1" in done.stdout) == (status, True)


def test_piped_paths_and_labels_stay_whole(tmp_path):
    folder = tmp_path / ("long name " * 20)
    folder.mkdir()
    label = "a long label " * 12 + "ends"
    record = set_source(
        recorded(script(f"check({label!r}, 1, 0)")), "broken", script(f"check({label!r}, 2, 0)")
    )
    corpus = save(folder, *numbered([record, misbehaving("raise SystemExit")]))
    printed = fmap("verify", corpus).stdout
    assert f"{corpus}/00000.json:1" in printed and label in printed
