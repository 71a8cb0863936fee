from hypothesis import given
from hypothesis import strategies as st

from failuremap.syntax.sequence_diff import Edit, LineMatcher, edits

LINES = st.lists(st.sampled_from("abcde"), max_size=12)


@given(LINES, LINES, st.sampled_from([1, 60]))
def test_the_steps_lead_from_the_old_lines_to_the_new(old, new, times):
    old, new = old * times, new * times
    steps = LineMatcher(old, new).get_opcodes()
    built = [line for kind, a, b, c, d in steps for line in (old[a:b] if kind == "equal" else new[c:d])]
    assert (built, sum(b - a for _, a, b, _, _ in steps)) == (new, len(old))


def test_edits_far_apart_in_a_long_script_stay_apart():
    old = [f"row{row}" for row in range(5_000)]
    new = ["first", *old[1:-1], "last"]
    assert edits(old, new) == {Edit(("row0",), ("first",), 0): 0, Edit(("row4999",), ("last",), 0): 4_999}
