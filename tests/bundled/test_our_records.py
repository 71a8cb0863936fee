"""The corpus in `records/`."""

import json

import pytest

import failuremap
from failuremap.grading.script_parts import Script
from tests.support import pythons
from tests.support.records import OURS, ROOT
from tests.support.running import execute

RECORDS = list(failuremap.load(ROOT / "records"))


def test_ours_are_whole_and_say_who_wrote_them_and_published_ones_have_no_repair():
    assert len({record["family"] for record in OURS}) == len(OURS) >= 16
    for record in RECORDS:
        is_ours = record.id.startswith("FX-")
        assert record.origin.path.endswith(f"/{record.id}.json") and bool(record.stage("fixed")) == is_ours
        assert bool(record.get("oracle")) == is_ours
        assert ("model-written" if is_ours else "Failure Map") in record.get("provenance", "created_by")


@pytest.mark.slow
@pytest.mark.parametrize("record", OURS, ids=lambda record: record["id"])
def test_every_variant_tells_the_same_story_with_other_values(record):
    sources = [
        script["source"].replace("\nN = 1\n", f"\nN = {n}\n")
        for n in range(2, 6)
        for script in record["implementations"].values()
    ]
    results = [*record["verification"].values(), *(json.loads(run.stdout) for run in execute(sources))]
    expected = set()
    for start in range(0, 15, 3):
        broken, attempt, fixed = (result["observations"] for result in results[start : start + 3])
        assert [all(item["passed"] for item in stage) for stage in (broken, attempt, fixed)] == [
            False,
            False,
            True,
        ]
        assert broken != attempt and any(
            a["passed"] and b["passed"] for a, b in zip(broken, attempt, strict=True)
        )
        (values,) = {json.dumps([item["expected"] for item in stage]) for stage in (broken, attempt, fixed)}
        expected.add(values)
    assert len(expected) == 5


RAISES_A_SUBCLASS = """
def with_subclasses(solve):
    def wrapped(*arguments, **keywords):
        try:
            return solve(*arguments, **keywords)
        except Exception as error:
            raise type("Refusal", (type(error),), {})(*error.args) from None
    return wrapped
"""
OBSERVES_REFUSALS = """
import copy, random
refusals = []
for given in inputs(random.Random(0)):
    try:
        solve(*copy.deepcopy(given))
    except Exception:
        refusals += [given] * bool(valid(*given))
other = with_subclasses(solve)
print({observe(solve, *copy.deepcopy(given)) == observe(other, *given) for given in refusals})
"""


def test_the_checks_take_a_subclass_of_the_exception_that_they_expect():
    repair = f"{RAISES_A_SUBCLASS}\nsolve = with_subclasses(solve)"
    scripts = (Script(record["implementations"]["fixed"]["source"]) for record in OURS)
    runs = execute([script.spliced(1, repair, set()) for script in scripts])
    passed = {record["id"]: json.loads(run.stdout)["passed"] for record, run in zip(OURS, runs, strict=True)}
    assert passed == dict.fromkeys(passed, True)


@pytest.mark.slow
def test_an_oracles_observe_takes_a_subclass_too():
    sources = {
        record["id"]: fixed + record["oracle"] + RAISES_A_SUBCLASS + OBSERVES_REFUSALS
        for record in OURS
        if "raise " in (fixed := Script(record["implementations"]["fixed"]["source"]).as_a_repair())
        if "def observe" in record["oracle"]
    }
    printed = {name: run.stdout for name, run in zip(sources, execute([*sources.values()]), strict=True)}
    assert len(printed) >= 6 and printed == dict.fromkeys(printed, b"{True}\n")


@pytest.mark.install
@pytest.mark.parametrize(("version", "repeat"), [("3.11", 1), ("3.14", 3)])
def test_the_corpus_verifies_under_other_hash_seeds_and_pythons(version, repeat):
    result = failuremap.verify(RECORDS, python=pythons.python(version), repeat=repeat, strict=True)
    assert result.summary.verified == len(RECORDS)
