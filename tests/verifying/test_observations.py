"""Comparing two lists of checks, and placing what differs."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from failuremap.record.record import Observation
from failuremap.site.browser.shipped_python import shipped_python
from failuremap.verifying.observations import differences
from tests.support.records import published, save
from tests.support.running import fmap

CHECKS = st.lists(st.builds(Observation, st.sampled_from("abc"), *[st.integers(0, 1)] * 2, st.booleans()))


@given(CHECKS, CHECKS)
def test_lists_that_differ_always_have_a_difference(recorded, printed):
    assert bool(list(differences(recorded, printed))) == (recorded != printed)


@pytest.mark.parametrize("label", [str, lambda number: "case"])
@pytest.mark.parametrize("count", [12, 1000])
def test_a_check_that_is_lost_added_or_moved_is_one_difference(label, count):
    checks = [Observation(label(number), number, number, True) for number in range(count)]
    fewer = checks[:2] + checks[3:]
    assert [(item.index, item.recorded) for item in differences(checks, fewer)] == [(2, 2)]
    assert [(item.index, item.printed) for item in differences(fewer, checks)] == [(2, 2)]
    if label is str:
        (moved,) = differences(checks, [*fewer, checks[2]])
        assert (moved.subject, moved.recorded, moved.printed) == ("check '2' (its position)", 3, count)


def test_a_browser_gets_the_module_that_pairing_imports_late():
    assert "failuremap/syntax/sequence_diff.py" in shipped_python()


def test_each_format_gives_the_column_in_a_long_line(tmp_path):
    corpus = save(tmp_path, published() | {"checks": "six"})
    column = (corpus / "00000.json").read_text().index('"checks"') + 1
    wanted = dict.fromkeys(["text", "junit"], f"00000.json:1:{column}") | {
        "github": f"line=1,col={column},",
        "sarif": json.dumps({"startLine": 1, "startColumn": column}),
        "json": f'"column": {column},',
    }
    printed = {form: fmap("verify", corpus, "--format", form).stdout for form in wanted}
    assert [form for form, text in wanted.items() if text not in printed[form]] == []
