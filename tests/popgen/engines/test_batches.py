"""SNPs drawn in batches, against those drawn one at a time. test_engines has theory and msprime."""

import math

import numpy as np
import pytest
from numba import njit
from scipy.stats import chi2_contingency

from abcrf_local import InputError
from abcrf_local.popgen.engines import draws
from abcrf_local.popgen.engines.engine import PILOT, SnpRequest, new_search
from abcrf_local.popgen.engines.numba_engine import NumbaEngine
from tests.popgen.builders import TWO, coalescent, simulate_data


def random_scenario(rng):
    """With every kind of event, and sizes small enough for discrete generations."""

    def size():
        return float(np.exp(rng.uniform(np.log(3), np.log(1500))))

    def sometimes(*items):
        return [each for each in items if rng.random() < 0.5]

    times = np.sort(np.exp(rng.uniform(0, np.log(800), 6))).tolist()
    founded = {"admixture": "c", "from": ["a", "b"], "rate": rng.random()}
    ghost_grows = {"size": size(), "growth": rng.choice([0, -1, 1, 1e-17]) / times[4]}
    among_loci = sometimes(
        ("size", {"gamma": 2}), ("migration", {"beta": [1, 1]}), ("barrier_share", 0.3)
    )
    return {
        "populations": {"a": size(), "b": size(), "c": size(), "d": ghost_grows},
        "samples": {
            "a": 9,
            "b": 9,
            "c": 9,
            "old": {"population": "d", "size": 9, "time": times[1]},
        },
        "events": [
            *sometimes(
                {"time": times[0], "pulse": "c", "from": ["a", "d"], "rate": [0.2, 0.5]},
                {"time": times[2], "bottleneck": "a", "size": 2.3, "duration": times[2] / 2},
            ),
            {"time": times[3], **founded},
            {"time": times[4], "split": "d", "from": "b"},
            {"time": times[5], "split": "b", "from": "a"},
        ],
        "migration": sometimes(
            {"between": ["a", "b"], "rate": min(2 / times[5], 0.4), "until": times[0]},
            {"from": "a", "to": "c", "rate": min(1 / times[3], 0.4)},
            {"from": "c", "to": "b", "rate": min(1 / times[3], 0.4), "since": times[2]},
        ),
        "among_loci": dict(among_loci) if rng.random() < 0.4 else None,
    }


def compare_kernels(seed, count):
    """The p-value of the joint spectra of loci of two designs, and the ratio of mean lengths."""
    rng = np.random.default_rng(seed)
    demography = coalescent(**random_scenario(rng), markers={"count": 1}).demography({})
    copies = np.tile(rng.integers(2, 12 if seed % 2 else 5, (2, 4)), (count // 2, 1))
    depths = np.full_like(copies, 3)[:, : 4 * (seed % 5 == 0)]
    arrays = copies, depths, np.full(count, rng.integers(1, 3))
    request = SnpRequest(*(np.ascontiguousarray(a, np.int32) for a in arrays), seed % 4 < 2)
    cells, surveys = [], [new_search(), new_search()]
    for batches, search in zip((True, False), surveys, strict=True):
        engine = NumbaEngine(2, ["auto", "diyabc", "continuous"][seed % 3], batches)
        counts = engine.snps(demography, request, search, rng)
        assert (counts >= 0).all() and (counts <= (depths if depths.size else copies)).all()
        cells.append(2 * counts @ 12 ** np.arange(4) + np.arange(count) % 2)
    table = np.array([np.bincount(each, minlength=2 * 12**4) for each in cells])
    common = table.sum(axis=0) >= 20
    table = np.column_stack([table[:, common], table[:, ~common].sum(axis=1) + 1])
    means = [each["length"][0] / (each["genealogies"][0] - PILOT) for each in surveys]
    return chi2_contingency(table).pvalue, means[0] / means[1] if request.by_length else 1


@pytest.mark.parametrize(
    ("seed", "count"),
    [(seed, 20_000) for seed in range(18)]
    + [pytest.param(seed, 200_000, marks=pytest.mark.slow) for seed in range(100, 130)],
)
def test_random_scenarios_give_the_same_joint_spectrum(seed, count):
    p_value, ratio = compare_kernels(seed, count)
    assert p_value > 1e-4
    assert ratio == pytest.approx(1, abs=2 / math.sqrt(count))


def test_the_loci_of_a_batch_are_independent():
    model = coalescent(**TWO, samples={"a": 4, "b": 4}, markers={"count": 64, "rule": "diyabc"})
    rows = np.array([simulate_data(model, seed=s).sites.counts.sum(axis=1) for s in range(1000)])
    correlations = np.corrcoef(rows.T)[np.triu_indices(64, 1)] * math.sqrt(len(rows))
    assert abs(correlations.mean()) < 0.1 and correlations.std() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("batches", [True, False])
def test_starting_again_keeps_each_locus_to_its_own_sample_size(batches):
    """Sizes vary so much that a far longer genealogy often turns up late."""
    one = {"populations": {"a": 1000}, "samples": {"a": 20}, "markers": {"count": 1}}
    demography = coalescent(**one, among_loci={"size": {"gamma": 0.1}}).demography({})
    copies = np.array([[2], *[[40]] * 19], np.int32)
    request = SnpRequest(copies, copies[:, :0].copy(), np.ones(20, np.int32), True)
    engine, rng = NumbaEngine(2, "auto", batches), np.random.default_rng(1)
    assert {engine.snps(demography, request, new_search(), rng)[0, 0] for _ in range(60)} == {1}


@pytest.mark.slow
def test_endless_migration_ends_with_a_message():
    scenario = {"populations": {"a": 1e9, "b": 1e9}, "samples": {"a": 1, "b": 1}}
    flow = [{"between": ["a", "b"], "rate": 0.5}]
    with pytest.raises(InputError, match="lower the rates"):
        simulate_data(coalescent(**scenario, migration=flow, markers={"count": 1}))


def test_the_logarithm_has_ten_digits():
    values = np.append(np.geomspace(1e-300, 1e300, 999), 1 + np.geomspace(1e-15, 1, 999))
    logarithm = njit(lambda x: draws.logarithm(x))
    assert [logarithm(x) for x in values] == pytest.approx(np.log(values), rel=1e-10, abs=0)
