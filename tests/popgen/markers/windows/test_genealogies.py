"""Simulated windows, against theory and plain msprime."""

import msprime
import numpy as np
import pytest

from abcrf_local import InputError
from abcrf_local.popgen.engines.ancestry import Ancestry
from abcrf_local.popgen.markers.windows.layout import WindowSites
from tests.popgen.builders import TWO, coalescent, largest_z, replicates
from tests.popgen.markers.windows.genomes import MARKERS, ONE, mosaic, write_genome


def windows(statistics, markers, **options):
    markers = MARKERS | {"recombination_rate": {"mean": 1e-8, "shape": 1e6}} | markers
    return coalescent(markers=markers, statistics=statistics, **options)


def columns(model, rows, *names):
    return rows[:, [model.statistic_names.index(name) for name in names]]


def z_from(values, expected):
    return np.abs(values.mean(axis=0) - expected) / values.std(axis=0) * np.sqrt(len(values))


def true_genotypes(model, rng):
    ancestry = Ancestry(model.demography({}), model.engine, model.study.lines, rng)
    return next(model.study.sets[0].true_genotypes(ancestry, float, rng))


SHORT = {"count": 1, "length": 10_000, "mutation_rate": 2e-5}
SCENARIOS = {
    "moves on both sides of the last generation": {
        "samples": {"a": 3, "b": 3},
        "populations": {"a": 150, "b": {"size": 200, "growth": 0.01}},
        "events": [
            {"time": 0, "pulse": "b", "from": "a", "rate": 0.3},
            {"time": 40.2, "bottleneck": "a", "size": 2, "duration": 0.5},
            {"time": 100, "pulse": "a", "from": "b", "rate": 0.2},
            {"time": 220, "split": "b", "from": "a"},
        ],
        "migration": [{"from": "a", "to": "b", "rate": 0.003, "until": 60}],
    },
    "dated samples and an ancestor": {
        "samples": {"a": {"size": 3, "time": 30.1}, "b": {"size": 3, "time": 130}},
        "populations": {"a": 40, "b": 60, "c": {"size": 300, "growth": 0.005}},
        "events": [
            {"time": 30, "pulse": "a", "from": "b", "rate": 0.9},
            {"time": 70, "split": "a", "from": "c"},
            {"time": 150, "split": "b", "from": "c"},
        ],
    },
}


@pytest.mark.parametrize("count", [120, pytest.param(2500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SCENARIOS)
def test_diversity_is_that_of_the_coalescent(name, count):
    """The Numba engine shares no code with the division into generations."""
    markers = SHORT | {"recombination_rate": {"mean": 2e-7, "shape": 5}}
    model = windows(["sequence"], markers, **SCENARIOS[name])
    names = "PIm_a", "PIm_b", "DXYm_a.b"
    markers = MARKERS | SHORT | {"count": 500, "recombination_rate": 0}
    other = coalescent(markers=markers, generations="continuous", **SCENARIOS[name])
    ours, theirs = replicates(model, count), replicates(other, 20)
    assert largest_z(columns(model, ours, *names), columns(other, theirs, *names)) < 3.5


@pytest.mark.parametrize(("ploidy", "generations"), [(2, "auto"), (1, "auto"), (2, "continuous")])
def test_the_size_counts_individuals(ploidy, generations):
    options = {"samples": {"a": 4}, "populations": {"a": 60}, "generations": generations}
    markers = SHORT | {"count": 5, "recombination_rate": {"mean": 5e-6, "shape": 5}}
    model = windows(["sequence"], markers, ploidy=ploidy, **options)
    assert z_from(columns(model, replicates(model, 15), "PIm_a"), 2 * ploidy * 60 * 2e-5) < 3.5


def test_windows_share_a_pedigree():
    """Inbred individuals are homozygous on every chromosome, as in msprime's whole genomes."""

    def agreement(places, calls):
        halves = np.split(calls == 1, places.searchsorted([1e8]))
        return np.cov([each.sum(axis=0) / max(each.sum(), 1) for each in halves])[0, 1]

    options = {"samples": {"a": 10}, "populations": {"a": 6}}
    markers, rng = {"count": 2, "length": 10**7, "mutation_rate": 2e-7}, np.random.default_rng(1)
    markers["recombination_rate"] = 3e-7
    model = windows(["ibs"], markers, **options)
    ours = [true_genotypes(model, rng) for _ in range(40)]
    ours = np.array([[agreement(10 * each.places, each.calls)] for each in ours])
    rates = msprime.RateMap(position=[0, 1e8, 1e8 + 1, 2e8], rate=[3e-8, np.log(2), 3e-8])
    theirs = []
    for seed in range(1, 41):
        trees = msprime.sim_ancestry(
            10, population_size=6, recombination_rate=rates, model="dtwf", random_seed=seed
        )
        trees = msprime.sim_mutations(trees, 2e-8, model="binary", random_seed=seed)
        calls = trees.genotype_matrix().reshape(-1, 10, 2).sum(axis=2)
        theirs.append([agreement(trees.sites_position, calls)])
    assert z_from(ours, 0) > 3.5 > largest_z(ours, np.array(theirs))


def test_admixture_ld_decays_with_its_age():
    """A share m from one source leaves a slope of 2m(1 - m), less what has recombined."""
    model = windows(
        ["ld"],
        {"count": 12, "length": 10**6, "recombination_rate": 1e-7, "mutation_rate": 2e-9},
        samples={"a": 5, "b": 5, "c": 40},
        populations={"a": 30, "b": 30, "c": 5000},
        events=[
            {"time": 20, "admixture": "c", "from": ["a", "b"], "rate": 0.3},
            {"time": 20_000, "split": "b", "from": "a"},
        ],
    )
    found = columns(model, replicates(model, 2), *(f"ALD_c_a.b_{d}kb" for d in (10, 200, 500)))
    expected = 2 * 0.3 * 0.7 * np.exp(-20 * 1e-7 * np.array([15e3, 345e3, 670e3]))
    assert found.mean(axis=0) == pytest.approx(expected, abs=0.035)


def test_rates_may_differ_among_windows():
    options = {"samples": {"a": 6}, "populations": {"a": 50}}
    markers = {"count": 30, "length": 10**6, "mutation_rate": 2e-7}
    rows = []
    for key in ("length", "recombination_rate", "mutation_rate"):
        varied = {key: {"mean": 2e-7, "shape": 0.1}} if key != "length" else {}
        model = windows(
            ["sequence", "ld"], markers | {"recombination_rate": 2e-7} | varied, **options
        )
        rows.append(columns(model, replicates(model, 1), "LD_a_200kb", "PIv_a")[0])
    assert rows[1][0] > 1.5 * rows[0][0]
    assert rows[2][1] > 10 * rows[0][1]


def test_loci_may_differ_in_continuous_time():
    flow = {"samples": {"a": 3, "b": 3}, "migration": [{"between": ["a", "b"], "rate": 0.01}]}
    options = TWO | flow | {"events": [{"time": 20_000, "split": "b", "from": "a"}]}
    options |= {"generations": "continuous", "among_loci": {"barrier_share": 0.5}}
    model = windows(["spread"], SHORT | {"count": 30, "mutation_rate": 2e-7}, **options)
    low, high = columns(model, replicates(model, 1), "FSTq05_a.b", "FSTq95_a.b")[0]
    assert low < 0.1 and high > 0.8


def test_calls_take_the_gaps_of_their_place_and_the_stated_errors(tmp_path):
    rng = np.random.default_rng(0)
    calls = mosaic(rng, 400, 10, missing=0)
    calls[200:, 3] = -1
    genome = {"1": (np.arange(400) * 250, calls)}
    data = write_genome(tmp_path, genome, {"a": 10}, {"1": 10**5}, [("1", 0, 10**5)])
    errors = {"miscall_rate": 0.01, "dropout_rate": 0.2, "false_snp_share": 0, "singleton_loss": 0}
    model = windows(["ibs"], {"errors": errors, "min_count": 1}, data=data, **ONE)
    markers, places = model.study.sets[0], np.arange(0, 10**5, 5)

    def called(true, **rates):
        chances = markers.caller.chances(markers.errors, (errors | rates).get, rng)
        batch = WindowSites(range(1), places, np.tile(np.int8(true), (len(places), 1)))
        return markers.genome_caller.call(batch, chances, rng).calls

    found = called([0] * 5 + [1] * 5, miscall_rate=0)
    assert (found[:9000] >= 0).all() and (found[11_000:, 3] == -1).all()
    assert (found[:, 5:] != 1).mean() == pytest.approx(0.2, abs=0.005)
    assert (called([0] * 5 + [2] * 5)[:, 5:] == 1).mean() == pytest.approx(0.0198, abs=0.003)
    exact = {"miscall_rate": 0, "dropout_rate": 0}
    assert len(called([1] + [0] * 9, singleton_loss=0.3, **exact)) == pytest.approx(14e3, rel=0.03)
    assert len(called([1] * 10, false_snp_share=0.2, **exact)) == pytest.approx(25e3, rel=0.02)


def test_simulations_have_the_mask_and_the_allele_filter_of_the_data(tmp_path):
    genome = {"1": (np.arange(400) * 250, mosaic(np.random.default_rng(0), 400, 4, missing=0))}
    mask = [("1", start, start + 300) for start in range(0, 99_500, 1000)]
    data = write_genome(tmp_path, genome, {"a": 4}, {"1": 10**5}, mask)
    markers = {"min_count": 2, "mutation_rate": 1e-4, "recombination_rate": 1e-6}
    model = windows(["folded_sfs"], markers, data=data, **ONE)
    rows = replicates(model, 20)
    assert not columns(model, rows, "fSFS_a_1of8").any()
    assert z_from(columns(model, rows, "fSFS_a_2of8"), 400 * 1e-4 * (1 / 2 + 1 / 6)) < 3.5


def test_a_population_that_vanishes_is_a_fault_of_the_input():
    shrinking = {"samples": {"a": 5}, "populations": {"a": 1000}}
    model = windows(
        ["sequence"], SHORT, events=[{"time": 150, "resize": "a", "size": 1e-20}], **shrinking
    )
    with pytest.raises(InputError, match=r"older generations.*raise its size"):
        model.simulate({}, np.random.default_rng(0))
    with pytest.raises(InputError, match="raise its size"):
        model.cost([{}])
