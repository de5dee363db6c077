"""Loci that differ, against theory and msprime; and their statistics, against tskit and loops."""

import itertools
from collections import Counter
from fractions import Fraction

import msprime
import numpy as np
import pytest
from scipy import stats

from abcrf_local import InputError, summarize
from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.inheritance import INHERITANCES
from abcrf_local.popgen.markers.sequence.statistics import QUANTILES, SharedSites, Spread
from abcrf_local.popgen.statistics.spectra import SPECTRA, BinnedSpectrum
from tests.popgen.builders import TWO, coalescent, config_with, largest_z, replicates, simulate_data

COUNTS = {"numba": 30_000, "msprime": 400}  # of loci
SEQUENCES = {"type": "sequence", "count": 10, "length": 100, "mutation_rate": 1e-6}
PAIR = {"samples": {"a": 2, "b": 2}, **TWO}
FLOW = [{"between": ["a", "b"], "rate": 1e-3}]


def pair_times(engine, copies, **options):
    """When two gene copies met, at each locus."""
    model = coalescent(**options, markers=SEQUENCES, engine=engine, generations="continuous")
    trees = model.engine(INHERITANCES["autosomal"]).trees(
        model.demography({}), np.array(copies, np.int32), COUNTS[engine], np.random.default_rng(1)
    )
    return trees.lengths.sum(axis=1) / 2


@pytest.mark.parametrize("engine", COUNTS)
@pytest.mark.parametrize(
    ("size", "factor"),
    [
        ({"gamma": 0.6}, stats.gamma(0.6, scale=1 / 0.6)),
        ({"gamma": 3, "share": 0.5}, stats.gamma(3, scale=1 / 3)),
        ({"beta": [0.8, 4], "share": 0.7}, stats.beta(0.8, 4)),
    ],
)
def test_coalescence_times_are_exponential_given_each_locus_size(engine, size, factor):
    one = {"populations": {"a": 500}, "samples": {"a": 1}}
    times = pair_times(engine, [2], **one, among_loci={"size": size}) / 1000
    factors, share = factor.ppf(np.arange(0.5, 2000) / 2000), size.get("share", 1)
    grid = np.geomspace(1e-10, 1e3, 1000)
    later = share * np.exp(-grid[:, None] / factors).mean(axis=1) + (1 - share) * np.exp(-grid)
    assert stats.kstest(times, lambda t: np.interp(t, grid, 1 - later)).pvalue > 1e-3


@pytest.mark.parametrize("engine", COUNTS)
@pytest.mark.parametrize(
    ("flow", "crossing"),
    [
        ({"migration": [{"from": "a", "to": "b", "rate": 0.02}]}, lambda f: -np.expm1(-2 * f)),
        ({"events": [{"time": 50, "pulse": "b", "from": "a", "rate": 0.8}]}, lambda f: 0.8 * f),
    ],
)
def test_the_share_of_loci_that_cross_follows_their_factors(engine, flow, crossing):
    """A lineage that crosses into the tiny population meets the other one before the split."""
    times = pair_times(
        engine,
        [1, 1],
        populations={"a": 1e-6, "b": 1000},
        samples={"a": 1, "b": 1},
        events=[*flow.get("events", []), {"time": 100, "split": "b", "from": "a"}],
        migration=flow.get("migration", []),
        among_loci={"barrier_share": 0.3, "migration": {"beta": [1, 2], "share": 0.5}},
    )
    expected = 0.7 * (crossing(1) + stats.beta(1, 2).expect(crossing)) / 2
    assert stats.binomtest(int((times < 99.99).sum()), len(times), expected).pvalue > 1e-3


def test_barriers_leave_the_founding_of_a_hybrid_population_alone():
    times = pair_times(
        "numba",
        [1, 1],
        populations={"a": 1e-6, "b": 1000, "c": 1000},
        samples={"a": 1, "c": 1},
        events=[
            {"time": 50, "admixture": "c", "from": ["a", "b"], "rate": 0.4},
            {"time": 100, "split": "b", "from": "a"},
        ],
        among_loci={"barrier_share": 1},
    )
    assert (times < 99).mean() == pytest.approx(0.4, abs=0.012)


@pytest.mark.parametrize("engine", COUNTS)
def test_mutation_rates_of_sequences_follow_a_gamma_whose_shape_is_a_parameter(engine):
    """Every locus has the same genealogy, so its differences are negative binomial."""
    rate = {"mean": 1e-4, "shape": "k"}
    model = coalescent(
        parameters=["k"],
        populations={"a": 1e-6, "b": 1e-6},
        events=[{"time": 500, "split": "b", "from": "a"}],
        samples={"a": 1, "b": 1},
        markers=SEQUENCES | {"count": COUNTS[engine], "mutation_rate": rate},
        engine=engine,
        generations="continuous",
    )
    sites = np.bincount(simulate_data(model, {"k": 1.5}).loci, minlength=COUNTS[engine])
    edges = np.array([-1, 1, 4, 9, 19, np.inf])
    expected = np.diff(stats.nbinom(1.5, 1.5 / 11.5).cdf(edges)) * len(sites)
    assert stats.chisquare(np.histogram(sites, edges + 0.5)[0], expected).pvalue > 1e-3


def test_snps_come_from_loci_in_proportion_to_their_size():
    """Against a plain msprime loop. Small loci have more fixed differences, but few SNPs."""
    rng, spectra = np.random.default_rng(1), []
    for _ in range(1000):
        sizes = np.array([1000, 400]) * (rng.beta(1, 3) if rng.random() < 0.8 else 1)
        demography = msprime.Demography.island_model(sizes, 1e-3 * (rng.random() > 0.5))
        demography.add_mass_migration(300, source=1, dest=0, proportion=1)
        demography.add_migration_rate_change(300, rate=0)
        trees = msprime.sim_ancestry(
            {0: 1, 1: 1}, demography=demography, random_seed=rng.integers(1, 2**31)
        )
        joint = trees.allele_frequency_spectrum([[0, 1], [2, 3]], mode="branch", polarised=True)
        spectra.append(joint.ravel())
    among_loci = {"size": {"beta": [1, 3], "share": 0.8}, "barrier_share": 0.5}
    model = coalescent(
        **TWO,
        samples={"a": 1, "b": 1},
        migration=FLOW,
        markers={"count": 50_000},
        among_loci=among_loci,
    )
    ours = np.bincount(simulate_data(model).sites.counts @ [3, 1], minlength=9) / 50_000
    gaps = spectra - np.outer(np.sum(spectra, axis=1), ours)
    assert (np.abs(gaps.mean(axis=0)) <= 4 * gaps.std(axis=0) / np.sqrt(len(gaps))).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "markers",
    [
        SEQUENCES | {"mutation_rate": {"mean": 2e-5, "shape": 2}},
        {"type": "microsatellite", "count": 10, "mutation_rate": 1e-3},
    ],
)
def test_the_engines_agree_on_differing_loci_with_growth_and_a_pulse(markers):
    options = PAIR | {
        "populations": {"a": {"size": 3000, "growth": 0.004}, "b": 400},
        "events": [
            {"time": 80, "pulse": "a", "from": "b", "rate": 0.3},
            {"time": 300, "resize": "a", "growth": 0},
            {"time": 2000, "split": "b", "from": "a"},
        ],
        "migration": FLOW,
        "among_loci": {"size": {"gamma": 1}, "migration": {"gamma": 0.5}, "barrier_share": 0.3},
        "markers": markers,
        "generations": "continuous",
    }
    assert largest_z(*(replicates(coalescent(**options, engine=e), 300) for e in COUNTS)) < 4


def test_recombining_loci_keep_their_factor_along_their_length():
    """Recombination averages the genealogies, so diversity shows the factor itself."""
    markers = {"count": 60, "length": 1000, "mutation_rate": 5e-5, "recombination_rate": 2e-5}
    variation = []
    for among_loci in (None, {"size": {"gamma": 1}}):
        one = {"populations": {"a": 500}, "samples": {"a": 2}, "among_loci": among_loci}
        mean, variance = replicates(coalescent(**one, markers=SEQUENCES | markers), 1)[0, :2]
        variation.append(np.sqrt(variance) / mean)
    assert variation[0] < 0.4 and variation[1] > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"among_loci": {"size": {"share": 0.5}}}, "one distribution"),
        ({"among_loci": {"size": {"gamma": 1, "beta": [1, 1]}}}, "one distribution"),
        ({"among_loci": {"size": {"gamma": 0}}}, "among_loci.size.gamma has 0"),
        ({"among_loci": {"migration": {"beta": [1, -1]}}}, "among_loci.migration.beta has -1"),
        ({"among_loci": {"size": {"gamma": 1, "share": 2}}}, "size.share is 2"),
        ({"among_loci": {"barrier_share": -0.1}}, "barrier_share is -0.1"),
        ({"among_loci": {"barrier_share": "p"}}, "among_loci.barrier_share.*priors"),
        ({"among_loci": {"barrier_share": 0.1}, "events": [], "migration": FLOW}, "never meet"),
        ({"markers": SEQUENCES | {"mutation_rate": {"mean": 1e-6, "shape": 0}}}, "above 0"),
        ({"statistics": "shared_sites", "samples": {"a": 3}}, "two samples"),
        ({"statistics": "spread", "markers": {"count": 5}}, "set for snp markers"),
        ({"statistics": "folded_binned_sfs", "bins": 4}, "bins"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(InputError, match=message):
        simulate_data(coalescent(**PAIR | {"markers": SEQUENCES} | options))


def test_the_statistics_of_a_vcf_equal_tskits(tmp_path):
    demography = msprime.Demography.island_model([3000, 1000, 2000], 2e-5)
    genome = {"sequence_length": 1e6, "recombination_rate": 1e-9}
    trees = msprime.sim_ancestry({0: 4, 1: 3, 2: 2}, demography=demography, random_seed=3, **genome)
    trees = msprime.sim_mutations(trees, 3e-9, random_seed=4)
    trees = trees.delete_sites([site.id for site in trees.sites() if len(site.mutations) > 1])
    with (tmp_path / "data.vcf").open("w") as file:
        trees.write_vcf(file, position_transform=lambda x: np.array(x) + 1)
    (tmp_path / "map.txt").write_text("".join(f"tsk_{i} {n}\n" for i, n in enumerate("aaaabbbcc")))
    windows = [0, 1, *range(20_000, 500_000, 20_000), *range(500_000, 1_000_001, 50_000)]
    (tmp_path / "loci.bed").write_text(
        "".join(f"1\t{a}\t{b}\n" for a, b in itertools.pairwise(windows))
    )
    config = config_with(
        samples={"a": {}, "b": {}, "c": {"population": "b"}},
        markers={"type": "sequence", "mutation_rate": 1e-8, "errors": "none"},
        statistics=["spread", "shared_sites", "unfolded_binned_sfs"],
        bins=3,
        data={"regions": str(tmp_path / "loci.bed"), "unlinked": True, "ancestral": "reference"},
    )
    summary = summarize(tmp_path / "data.vcf", config, population_map=tmp_path / "map.txt")
    sets, classes, expected = {n: trees.samples(i) for i, n in enumerate("abc")}, {}, {}
    pi = {name: trees.diversity(each, windows) for name, each in sets.items()}
    spread = {f"PI_{name}": each for name, each in pi.items()}
    for a, b in itertools.combinations("abc", 2):
        pair, within = [sets[a], sets[b]], (pi[a] + pi[b]) / 2
        dxy, fst = trees.divergence(pair, windows=windows), trees.Fst(pair, windows=windows)
        spread |= {f"DXY_{a}.{b}": dxy, f"DA_{a}.{b}": dxy - within, f"FST_{a}.{b}": fst}
        related = {"pi": (pi[a], pi[b]), "dxypi": (dxy, within)}
        for name, (x, y) in (related | {"fstpi": (fst, within), "fstdxy": (fst, dxy)}).items():
            expected[f"COR{name}_{a}.{b}"] = np.corrcoef(x[~np.isnan(x)], y[~np.isnan(x)])[0, 1]
        joint = trees.allele_frequency_spectrum(pair, windows, polarised=True)
        classes[f"SHARED_{a}.{b}"] = joint[:, 1:-1, 1:-1].sum(axis=(1, 2))
        classes[f"FIXED_{a}.{b}"] = joint[:, 0, -1] + joint[:, -1, 0]
        classes[f"PRIVATE_{a}.{b}"] = joint[:, 1:-1, [0, -1]].sum(axis=(1, 2))
        classes[f"PRIVATE_{b}.{a}"] = joint[:, [0, -1], 1:-1].sum(axis=(1, 2))
    for (name, values), q in itertools.product(spread.items(), QUANTILES):
        expected[name.replace("_", f"q{q:02}_")] = np.nanpercentile(values, q)
    for name, values in classes.items():
        moments = {"m": values.mean(), "v": values.var(ddof=1), "p": np.mean(values > 0)}
        expected |= {name.replace("_", f"{key}_"): value for key, value in moments.items()}
    spectrum = trees.allele_frequency_spectrum(list(sets.values()), polarised=True)
    parts = [0], slice(1, -1), [-1]
    for i, j, k in list(itertools.product(range(3), repeat=3))[1:-1]:
        expected[f"BSFS3_a.b.c_{i}.{j}.{k}"] = spectrum[parts[i]][:, parts[j]][..., parts[k]].sum()
    assert np.isnan(fst).any() and classes["SHARED_a.b"].any() and classes["FIXED_a.b"].any()
    assert summary.as_dict()["statistics"] == pytest.approx(expected, rel=1e-9, abs=1e-18)


@pytest.mark.parametrize("kind", [Spread, SharedSites])
@pytest.mark.parametrize("n_loci", [1, 4])
def test_statistics_are_zero_without_any_site(kind, n_loci):
    none = np.zeros((0, 2), np.int32)
    statistics = kind("ab", np.full(n_loci, 100))
    assert statistics(Sites(none, none), none[:, 0]).tolist() == [0] * len(statistics.names)


def plain_class(count, copies, bins):
    if 2 * count > copies:
        return bins - 1 - plain_class(copies - count, copies, bins)
    return next(k for k in range(bins) if Fraction(count, copies) <= Fraction(k, bins - 2))


@pytest.mark.parametrize("name", ["folded_binned_sfs", "unfolded_binned_sfs"])
@pytest.mark.parametrize(("n_samples", "together", "bins"), [(1, 1, 7), (3, 3, 5), (8, 5, 3)])
def test_binned_spectra_with_missing_calls_follow_their_definition(name, n_samples, together, bins):
    rng, kind, names = np.random.default_rng(bins), SPECTRA[name], "abcdefgh"[:n_samples]
    copies = rng.integers(2, 16, (300, n_samples))
    counts = rng.binomial(copies, rng.choice([0, 0.1, 0.5, 1], copies.shape))
    expected = Counter()
    for site in zip(counts.tolist(), copies.tolist(), strict=True):
        classes = [plain_class(*each, bins) for each in zip(*site, strict=True)]
        for start in range(n_samples - together + 1):
            cell, members = classes[start : start + together], names[start : start + together]
            if set(cell) not in ({0}, {bins - 1}):
                cell = min(cell, [bins - 1 - k for k in cell]) if kind.folded else cell
                expected[f"{kind.prefix}{bins}_{'.'.join(members)}_{'.'.join(map(str, cell))}"] += 1
    spectrum = BinnedSpectrum(kind, names, bins, together)
    found = dict(zip(spectrum.names, spectrum(Sites(counts, copies)).tolist(), strict=True))
    assert +Counter(found) == expected


@pytest.mark.parametrize(
    ("n_samples", "cells"), [(1, 4), (2, 40), (3, 364), (4, 312), (5, 121), (7, 1093), (20, 1936)]
)
def test_the_binned_spectrum_of_snps_stays_small(n_samples, cells):
    options = {
        "populations": {"a": 1000},
        "samples": {f"s{i}": {"population": "a", "size": 200} for i in range(n_samples)},
        "markers": {"count": 20},
        "statistics": "folded_binned_sfs",
    }
    row = replicates(coalescent(**options), 1)[0]
    assert len(row) == cells
    assert n_samples > 7 or row.sum() == pytest.approx(1)
    if n_samples > 3:
        with pytest.raises(InputError, match="fewer classes"):
            replicates(coalescent(**options, bins=15), 1)
