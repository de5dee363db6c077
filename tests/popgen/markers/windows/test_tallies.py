"""The statistics of VCFs in windows, against scikit-allel, tskit and naive versions."""

from itertools import combinations, pairwise, product

import allel
import msprime
import numpy as np
import pytest

from abcrf_local.popgen.markers.windows import ibs, layout, ld, spool
from abcrf_local.popgen.readers import vcf
from tests.popgen.markers.windows.genomes import (
    ONE,
    random_genome,
    statistics_of,
    summary_of,
    write_genome,
)

LENGTHS = {"chr1": 20_000, "chr2": 20_000}
LIMITS = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000]
CLASSES = ["10bp", "20bp", "50bp", "100bp", "200bp", "500bp", "1kb", "2kb", "5kb", "10kb"]
THREE = {
    "samples": ["a", "b", "c"],
    "populations": {"a": 100, "b": 100, "c": 100},
    "events": [{"time": 10, "split": ["b", "c"], "from": "a"}],
}


def frequencies(calls):
    return np.ma.masked_less(calls, 0).mean(axis=1).data / 2


def common(calls):
    return np.abs(frequencies(calls) - 0.5) <= 0.4 + 1e-9


def by_class(found, stem):
    return [found[f"{stem}_{each}"] for each in CLASSES]


def mean_r2(genome):
    distances, values = [], []
    for positions, calls in genome.values():
        kept = common(calls)
        first, second = np.triu_indices(kept.sum(), 1)
        distances.append(positions[kept][second] - positions[kept][first])
        values.append(allel.rogers_huff_r(calls[kept]).astype(float) ** 2)
    distances, values = np.concatenate(distances), np.concatenate(values)
    return [np.nanmean(values[(distances >= a) & (distances < b)]) for a, b in pairwise(LIMITS)]


@pytest.mark.parametrize(("size", "missing"), [(12, 0), (12, 0.15), (70, 0.1)])
def test_r2_is_that_of_scikit_allel(tmp_path, size, missing):
    genome = random_genome(np.random.default_rng(size), LENGTHS, 150, size, missing)
    found = statistics_of(write_genome(tmp_path, genome, {"a": size}, LENGTHS), ["ld"], **ONE)
    assert by_class(found, "LD_a") == pytest.approx(mean_r2(genome), rel=1e-5)


def test_a_share_of_the_pairs_gives_nearly_the_same_r2(tmp_path):
    genome = random_genome(np.random.default_rng(1), LENGTHS, 1500, 12)
    found = statistics_of(write_genome(tmp_path, genome, {"a": 12}, LENGTHS), ["ld"], **ONE)
    assert common(genome["chr1"][1]).sum() ** 2 / 8 > 10 * ld.MAX_PAIRS
    assert by_class(found, "LD_a") == pytest.approx(mean_r2(genome), rel=0.04)


def test_admixture_ld_is_that_of_a_naive_version(tmp_path):
    genome = random_genome(np.random.default_rng(2), LENGTHS, 60, 24)
    data = write_genome(tmp_path, genome, {"a": 8, "b": 8, "c": 8}, LENGTHS)
    sums = np.zeros((2, len(CLASSES)))
    for positions, calls in genome.values():
        a, b, c = np.split(calls, 3, axis=1)
        difference = frequencies(a) - frequencies(c)
        for i, j in combinations(np.flatnonzero(common(b)), 2):
            pair = b[[i, j]][:, (b[[i, j]] >= 0).all(axis=0)]
            if pair.std(axis=1).all() and (distance := positions[j] - positions[i]) >= LIMITS[0]:
                weight = difference[i] * difference[j]
                kind = np.digitize(distance, LIMITS) - 1
                sums[:, kind] += weight * np.cov(pair)[0, 1], weight**2
    found = by_class(statistics_of(data, ["ld"], **THREE), "ALD_b_a.c")
    assert found == pytest.approx(sums[0] / np.where(sums[1], sums[1], 1))


def naive_shares(genome, pairs, ploidy=2):
    lengths = []
    for (positions, calls), (a, b) in product(genome.values(), pairs):
        kept = (calls > 0).any(axis=1) & ((calls >= 0) & (calls < ploidy)).any(axis=1)
        x, y = calls[kept, a], calls[kept, b]
        sites = np.flatnonzero(x == 1 if a == b else (x + y == ploidy) & (x * y == 0))
        real = [each for each in sites if (np.abs(sites - each) <= ibs.ALONE).sum() > 1]
        lengths += np.diff([0, *positions[kept][real], 20_000]).tolist()
    lengths = np.array(lengths)
    return [lengths[lengths >= limit].sum() / lengths.sum() for limit in LIMITS[:-1]]


def test_runs_are_those_of_a_naive_version(tmp_path):
    genome = random_genome(np.random.default_rng(3), LENGTHS, 400, 11, missing=0.03)
    found = statistics_of(write_genome(tmp_path, genome, {"a": 6, "b": 5}, LENGTHS), ["ibs"])
    a, b = range(6), range(6, 11)
    for stem, pairs in {
        "ROH_b": zip(b, b, strict=True),
        "IBS_a": combinations(a, 2),
        "IBS_b": combinations(b, 2),
        "IBS_a.b": product(a, b),
    }.items():
        assert by_class(found, stem) == pytest.approx(naive_shares(genome, list(pairs)))
    assert 0.02 < found["ROH_b_2kb"] < 0.5


def test_haploids_share_a_run_until_they_differ(tmp_path):
    genome = random_genome(np.random.default_rng(4), LENGTHS, 300, 7, missing=0)
    genome = {name: (positions, calls // 2) for name, (positions, calls) in genome.items()}
    data = write_genome(tmp_path, genome, {"a": 7}, LENGTHS, spelt=np.array(["0", "1"]))
    found = statistics_of(data, ["ibs", "ld"], ploidy=1, **ONE)
    expected = naive_shares(genome, list(combinations(range(7), 2)), ploidy=1)
    assert by_class(found, "IBS_a") == pytest.approx(expected)
    assert "ROH_a_1kb" not in found


def test_many_individuals_each_have_a_few_partners():
    everyone = np.arange(150)
    for other in (everyone, np.arange(150, 190)):
        pairs = ibs._pairs(everyone, other)
        assert len({frozenset(each) for each in pairs.tolist()}) == ibs.MAX_PAIRS
        assert set(pairs.ravel()) == {*everyone, *other} and (pairs[:, 0] != pairs[:, 1]).all()


def test_diversity_under_a_mask_is_that_of_tskit(tmp_path):
    trees = msprime.sim_ancestry(
        8, population_size=5000, sequence_length=1e6, recombination_rate=1e-8, random_seed=1
    )
    trees = msprime.sim_mutations(trees, 1e-8, model="binary", random_seed=1)
    calls = trees.genotype_matrix().reshape(-1, 8, 2).sum(axis=2)
    genome = {"1": (trees.sites_position.astype(int), calls)}
    stretches = [(0, 150_000), (250_000, 600_000), (700_000, 1_000_000)]
    data = write_genome(tmp_path, genome, {"a": 8}, {"1": 10**6}, [("1", *e) for e in stretches])
    found = statistics_of(data, ["sequence", "folded_sfs"], {"length": 450_000}, **ONE)
    trees, windows = trees.keep_intervals(stretches), [0, 450_000, 550_000, 1e6]
    diversity = trees.diversity(windows=windows, span_normalise=False)[::2] / 350_000
    assert found["PIm_a"] == pytest.approx(diversity.mean())
    assert found["TAJDm_a"] == pytest.approx(trees.Tajimas_D(windows=windows)[::2].mean())
    spectrum = trees.allele_frequency_spectrum(windows=windows, span_normalise=False)[::2].sum(0)
    assert [found[f"fSFS_a_{n}of16"] for n in range(1, 9)] == pytest.approx(spectrum[1:9] / 7e5)


def test_windows_give_what_unlinked_loci_give(tmp_path):
    genome = random_genome(np.random.default_rng(5), LENGTHS, 300, 15, missing=0.02)
    data = write_genome(tmp_path, genome, {"a": 6, "b": 6, "o": 3}, LENGTHS, info="AA=C")
    sets = ["sequence", "spread", "shared_sites", "unfolded_joint_sfs", "folded_binned_sfs"]
    options = {"markers": {"errors": {}, "maf": 0.1}, "projection": 4}
    found = statistics_of(data, sets, **options)
    expected = statistics_of(data | {"mask": None, "accept": ["doubtful_loci"]}, sets, **options)
    assert len(found) > 100
    assert found == pytest.approx({name: expected[name] for name in found})


def test_blocks_batches_and_the_sample_of_sites_change_nothing(tmp_path, monkeypatch):
    genome = random_genome(np.random.default_rng(6), LENGTHS, 500, 10)
    mask = [(name, start, start + 700) for name in LENGTHS for start in range(0, 20_000, 1000)]
    data = write_genome(tmp_path, genome, {"a": 5, "b": 5}, LENGTHS, mask) | {"thin": 500}
    arguments = data, ["spread", "folded_sfs", "ld", "ibs"], {"length": 4000}
    whole = summary_of(*arguments, projection=6)
    monkeypatch.setattr(vcf, "_BLOCK_BYTES", 3000)
    monkeypatch.setattr(layout, "_BATCH", 100_000)
    monkeypatch.setattr(spool, "SAMPLED_CALLS", 0)
    monkeypatch.setattr(spool, "SAMPLED_SITES", 100)
    parts = summary_of(*arguments, projection=6)
    assert parts.observations.values == pytest.approx(whole.observations.values)
    assert (parts.skipped, parts.report[0]) == (whole.skipped, whole.report[0])
    assert sum(whole.skipped.values()) + int(whole.report[0].split()[1]) == 1000
