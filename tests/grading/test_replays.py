"""A replay of known answers saves runs, and changes no grade."""

import textwrap

import pytest

import failuremap
from failuremap.grading.exam_making import ExamMaker
from failuremap.grading.oracles import Oracles
from failuremap.grading.repair_grading import graded
from failuremap.pools import steps
from failuremap.pools.pool import WrappedPool
from failuremap.sandbox.jobs import Pair, Replay
from failuremap.sandbox.options import RunOptions
from failuremap.verifying.verifier import Verifier
from tests.support.records import save
from tests.support.repairs import case

CHECKS = "check('a', solve(N), [N + 1])\ncheck('the same in each variant', solve(9), [10])"
FIXED = "def solve(n): return [n + 1]"
# The second call holds the first one's answer, and the first answer is looked at after it.
ORACLE = """
def valid(n): return type(n) is int
def observe(solve, n):
    first = solve(n)
    return [solve(first[0]), first]
"""


class Noting(WrappedPool):
    def submit(self, work, deliver):
        self.works.append(work)
        super().submit(work, deliver)


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    """Gives a repair's grade, and the work that was run for it."""
    record = case("FT-1", CHECKS, broken="def solve(n): return [n]", fixed=FIXED, oracle=ORACLE)
    (record,) = failuremap.load(save(tmp_path_factory.mktemp("replays"), record))
    maker = ExamMaker(Verifier(RunOptions(jobs=1)), oracles=Oracles(None))
    pool = Noting(maker.new_pool())

    def run(some_steps):
        pool.works = []
        return steps.run(pool, some_steps), pool.works

    exam, _ = run(maker.exam_for(record))
    yield lambda code: run(graded(textwrap.dedent(code), exam))
    pool.close()


def test_the_references_answers_need_no_live_script(grade):
    result, works = grade("def solve(n): return [1 + n]")
    assert (result.solved, result.basis) == (True, "extra")
    assert [type(work).__name__ for work in works] == ["Job", "Replay", "Job", "Replay"]


def test_a_call_that_variants_share_is_replayed_once(grade):
    replay = next(work for work in grade(FIXED)[1] if isinstance(work, Replay))
    assert sum(len(sent) for sent, _ in replay.rounds) == 5 + 1


def test_other_right_answers_are_judged_by_the_live_script(grade):
    result, works = grade("def solve(n): return [float(n + 1) if 10 < n < 1000 else n + 1]")
    assert result.solved
    assert isinstance(works[-1], Pair)


def test_a_list_that_two_calls_share_is_still_seen(grade):
    result, _ = grade("""
        kept = []
        def solve(n):
            kept[:] = [n + 1]
            return kept if n > 10 else [n + 1]
    """)
    assert (result.passed_variants, result.solved) == (True, False)


def test_no_hidden_call_is_sent_before_its_turn(grade):
    """A repair that read ahead would find its answer in the next call."""
    replay = grade(FIXED)[1][-1]
    assert len(replay.rounds) > 100
    assert {len(sent) for sent, _ in replay.rounds} == {1}
