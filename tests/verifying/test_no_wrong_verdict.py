"""Seeded properties: any change to a verified field is found, and no other change is."""

import copy
import json
import random

import pytest

import failuremap
from failuremap.record.digests import seal
from tests.support.records import PUBLISHED, published, save
from tests.support.values import at, places


def changed(value, rng):
    """Another value, which is often one that a careless comparison would take for the same."""
    if isinstance(value, bool):
        return rng.choice([not value, int(value), None])
    if isinstance(value, int):
        return rng.choice([value + 1, value - 1, value + 0.5, str(value), [value], bool(value), None])
    if isinstance(value, str):
        cut = rng.randrange(len(value) + 1)
        other = "1" if value[cut : cut + 1] == "0" else "0"
        inserted = value[:cut] + rng.choice(" \n\r\t0é") + value[cut:]
        return rng.choice([inserted, value + "\n", value[:cut] + other + value[cut + 1 :]])
    if isinstance(value, list):
        options = [value[:-1], value + value[-1:], value[1:] + value[:1], [value], None]
        return rng.choice([option for option in options if option != value])
    return rng.choice([None, [], {}, "x"])


def mutants(original, paths, seed):
    rng = random.Random(seed)
    for path in paths:
        record = copy.deepcopy(original)
        at(record, path[:-1])[path[-1]] = changed(at(record, path), rng)
        yield path, record


def verdicts(folder, records, **dump_options):
    """Each record's row. They all share an id, which is no finding of interest here."""
    rows = failuremap.verify(save(folder, *records, **dump_options)).records
    assert len(rows) == len(records)
    return [[finding for finding in row.findings if finding.code != "duplicate-id"] for row in rows]


def is_verified_field(path):
    if path in (("checks",), ("family",), ("provenance", "family")):
        return True
    return path[0] in ("implementations", "verification") and "elapsed_ms" not in path


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_change_to_any_verified_field_is_found(tmp_path, name):
    original = published(name)
    paths = list(filter(is_verified_field, places(original)))
    assert len(paths) > 100
    cases = [case for seed in range(2) for case in mutants(original, paths, seed)]
    found = verdicts(tmp_path, [record for _, record in cases])
    for (path, _), findings in zip(cases, found, strict=True):
        expected = "warning" if path[-1] == "stderr" else "error"
        assert expected in {finding.severity for finding in findings}, path


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_forgery_that_agrees_with_itself_is_found_by_running(tmp_path, name):
    rng, forgeries = random.Random(1), []
    for _ in range(20):
        record = published(name)
        stage = rng.choice(["broken", "attempt"])
        recording = record["verification"][stage]
        result = json.loads(recording["stdout"])
        observation = rng.choice(result["observations"])
        field = rng.choice(["actual", "expected"])
        observation[field] = changed(observation[field], rng)
        recording.update(result, stdout=json.dumps(result) + "\n")
        forgeries.append((record, stage, observation["check"]))
    for (_, *place), findings in zip(
        forgeries, verdicts(tmp_path, [item[0] for item in forgeries]), strict=True
    ):
        errors = [finding for finding in findings if finding.severity == "error"]
        assert [(item.code, item.stage, item.check) for item in errors] == [("observation", *place)]


def test_a_change_to_any_field_of_a_sealed_record_is_found(tmp_path):
    original = published() | {"id": "FX-1", "digest_scheme": "fmap-1", "unknown": {"kept": [1]}}
    original["sha256"] = seal(original)
    paths = [path for path in places(original) if "elapsed_ms" not in path]
    cases = list(mutants(original, paths, seed=3))
    untouched, *found = verdicts(tmp_path, [original, *(record for _, record in cases)])
    assert untouched == []
    for (path, _), findings in zip(cases, found, strict=True):
        assert "error" in {finding.severity for finding in findings}, path


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", PUBLISHED)
def test_timing_key_order_and_unknown_fields_are_no_finding(tmp_path, name):
    rng, original, records = random.Random(2), published(name), []
    objects = [path for path in [(), *places(original)] if isinstance(at(original, path), dict)]
    for path in objects * 2:
        record = copy.deepcopy(original)
        at(record, path)["x_unknown"] = rng.choice([None, 1.5, "text", [1], {"a": {}}, float("nan")])
        for recording in (record["verification"]["broken"], record["verification"]["attempt"]):
            recording["elapsed_ms"] = rng.choice([0, 1e9, rng.random()])
        records.append(shuffled(record, rng))
    assert verdicts(tmp_path, records, indent=1) == [[]] * len(records)
