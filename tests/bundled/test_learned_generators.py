"""FX-215 and FX-216 beside the scripts that trained their networks. A whole training is too slow for here."""

import importlib
import random
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.records import ROOT

MODULES = ("wall", "network", "automaton", "diffusion", "stages", "train", "measure")


@pytest.fixture(scope="module")
def scripts():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks/learned")
        return SimpleNamespace(**{name: importlib.import_module(name) for name in MODULES})


@pytest.fixture(scope="module", params=["FX-215", "FX-216"])
def record_id(request):
    return request.param


def test_a_record_has_the_wall_and_the_sampler_that_it_was_trained_for(scripts):
    automaton, diffusion = (scripts.stages.names_in(name, "fixed") for name in ("FX-215", "FX-216"))
    for names in (automaton, diffusion):
        assert (names["WALL"], names["BANDS"]) == (scripts.wall.WALL, scripts.wall.BANDS)
        assert names["ALLOWED"] == set(scripts.measure.OF_THE_WALL)
    assert automaton["STEPS"] == scripts.automaton.STEPS
    assert diffusion["LEVELS"][:-1] == scripts.diffusion.LEVELS


@pytest.mark.parametrize("name", ["BLIND", "GUIDED"])
def test_long_integers_give_what_plain_matrices_give(scripts, record_id, name):
    names, draw = scripts.stages.names_in(record_id, "fixed"), random.Random(0)
    count, radius = (3, 1) if record_id == "FX-215" else (1, 2)
    channels = [[draw.randint(-300, 300) for _ in range(9 * 11)] for _ in range(count)]
    types = "MabcMabbc" if name == "GUIDED" else None
    got = np.reshape(names["run_network"](names[name], channels, 11, radius, types), (-1, 9, 11))

    inputs = [scripts.wall.neighbourhoods(np.reshape(channels, (-1, 9, 11)), radius), np.full(9 * 11, 64)]
    inputs += [64 * scripts.wall.one_hot(types).repeat(11, axis=1)] if types else []
    first, second = map(np.array, names[name])
    expected = (second @ np.maximum(first @ np.vstack(inputs) // 64, 0) // 64).reshape(-1, 9, 11)
    assert (
        got[:, : -2 * radius, : -2 * radius].tolist() == expected[:, radius:-radius, radius:-radius].tolist()
    )


def test_training_is_repeatable_and_prints_weights_as_a_record_holds_them(scripts, record_id):
    train, recorded = scripts.train.TRAINERS[record_id], scripts.stages.names_in(record_id, "fixed")["GUIDED"]
    weights = train(is_guided=True, rounds=4)
    assert weights == train(is_guided=True, rounds=4) != train(is_guided=True, rounds=0)
    assert list(map(np.shape, weights)) == list(map(np.shape, recorded))
    text = scripts.train.as_python("GUIDED", recorded)
    assert text.replace("\n", "\\n") in (ROOT / f"records/{record_id}.json").read_text()


def test_the_wall_comes_from_what_was_learned_and_not_from_mending_alone(scripts, record_id):
    names, measure = scripts.stages.names_in(record_id, "fixed"), scripts.measure
    trained = measure.windows(names["solve"](7, 0, 0, 24, 16))
    names["GUIDED"] = measure.shuffled(names["GUIDED"])
    untrained = measure.windows(names["solve"](7, 0, 0, 24, 16))
    assert measure.forbidden(trained) == 0 and measure.distance(trained) < 0.25 < measure.distance(untrained)
