"""The statistics of DNA follow their definitions."""

from collections import Counter
from itertools import combinations, product

import msprime
import numpy as np
import pytest

from abcrf_local.popgen.markers.dna.statistics import DnaStatistics
from abcrf_local.popgen.readers.bases import encode_bases


def test_statistics_equal_tskits():
    demography = msprime.Demography.island_model([3000, 1000], 1e-4)
    trees = msprime.sim_ancestry(
        {0: 6, 1: 4}, demography=demography, sequence_length=5000, random_seed=3
    )
    trees = msprime.sim_mutations(trees, 2e-7, random_seed=4)
    trees = trees.delete_sites([site.id for site in trees.sites() if len(site.mutations) > 1])
    bases = trees.genotype_matrix(alleles=tuple("ACGT"))
    statistics = DnaStatistics("ab", [12, 8], np.ones((1, 20), bool))
    found = dict(zip(statistics.names, statistics(bases, [0, len(bases)]), strict=True))
    a, b, whole = trees.samples(0), trees.samples(1), {"span_normalise": False}
    expected = {
        "NSS_a": trees.segregating_sites(a, **whole),
        "NS2_a.b": trees.num_sites,
        "MPD_b": trees.diversity(b, **whole),
        "DTA_a": trees.Tajimas_D(a),
        "MPB_a.b": trees.divergence([a, b], **whole),
        "NHA_a": len(set(trees.haplotypes(samples=a))),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def distance(x, y):
    return sum(a != b and "N" not in (a, b) for a, b in zip(x, y, strict=True))


def segregating(copies):
    return {i for i, site in enumerate(zip(*copies, strict=True)) if len(set(site) - {"N"}) > 1}


def haplotypes(copies, fill=False):
    founders, joined = [], []
    for copy in copies:
        fits = [i for i, each in enumerate(founders) if not distance(copy, each)]
        joined.append(fits[0] if fits else len(founders))
        if not fits:
            founders.append(copy)
        elif fill:
            pairs = zip(founders[fits[0]], copy, strict=True)
            founders[fits[0]] = "".join(b if a == "N" else a for a, b in pairs)
    return joined


def plain_value(family, chosen, others):
    """At one locus, where every sample has four copies or more."""
    pooled = [copy for each in chosen for copy in each]
    within = [distance(*pair) for each in chosen for pair in combinations(each, 2)]
    between = [distance(*pair) for pair in product(chosen[0], chosen[-1])]
    tallies = [Counter(b for b in site if b in "ACGT") for site in zip(*pooled, strict=True)]
    rarest = [min(each.values()) for each in tallies if len(each) > 1] or [0]
    n, s = len(pooled), len(segregating(pooled))
    a1, a2 = (sum(1 / k**power for k in range(1, n)) for power in (1, 2))
    e1 = ((n + 1) / (3 * (n - 1)) - 1 / a1) / a1
    e2 = (2 * (n * n + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2) / (a1**2 + a2)
    return {
        **dict.fromkeys(["NHA", "NH2"], len(set(haplotypes(pooled, family == "NH2")))),
        **dict.fromkeys(["NSS", "NS2"], s),
        **dict.fromkeys(["MPD", "MP2"], np.mean(within)),
        "VPD": np.var(within, ddof=1),
        "DTA": s and (np.mean(within) - s / a1) / np.sqrt(e1 * s + e2 * s * (s - 1)),
        "PSS": len(segregating(pooled).difference(*map(segregating, others))),
        "MNS": np.mean(rarest),
        "VNS": np.var(rarest),
        "MPB": np.mean(between),
        "HAD": np.mean(np.array(within) > 0),
        "HAB": np.mean(np.array(between) > 0),
    }[family]


def plain_statistic(family, members, loci):
    if family == "HST":
        return 1 - plain_statistic("MP2", members, loci) / plain_statistic("MPB", members, loci)
    if family != "SML":
        others = [i for i in range(3) if i not in members]
        parts = (([each[i] for i in members], [each[i] for i in others]) for each in loci)
        return np.mean([plain_value(family, *each) for each in parts])
    grid, likelihood = np.arange(1, 1000) / 1000, np.zeros(999)
    for a, b, c in ([locus[i] for i in members] for locus in loci):
        a, b, c = np.split(haplotypes(a + b + c), [len(a), len(a + b)])
        for each in a[np.isin(a, [*b, *c])]:
            likelihood += np.log(grid * np.mean(b == each) + (1 - grid) * np.mean(c == each))
    return {0: 0, 998: 1}.get(likelihood.argmax(), (likelihood.argmax() + 1) / 1000)


@pytest.mark.parametrize("diyabc", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_statistics_follow_their_definitions(seed, diyabc):
    rng = np.random.default_rng(seed)
    samples, starts = np.repeat(range(3), [9, 8, 10]), [0, 7, 9, 14]
    bases = rng.choice(list("ACGT"), (14, 5), p=[0.6, 0.2, 0.1, 0.1])[:, rng.integers(5, size=27)]
    bases = np.where(rng.random(bases.shape) < 0.08, rng.choice(list("NNN-RT"), bases.shape), bases)
    present = rng.random((3, 27)) > 0.1
    codes = encode_bases("".join(bases.ravel()), "").reshape(bases.shape)
    seen = bases if diyabc else np.where(np.isin(bases, ["-", "R"]), "N", bases)
    loci = [
        [["".join(copy) for copy in part.T[typed & (samples == i)]] for i in range(3)]
        for part, typed in zip(np.split(seen, starts[1:-1]), present, strict=True)
    ]
    statistics = DnaStatistics("123", [9, 8, 10], present, diyabc=diyabc)
    for name, value in zip(statistics.names, statistics(codes, starts), strict=True):
        members = [int(each) - 1 for each in name[4:].split(".")]
        assert value == pytest.approx(plain_statistic(name[:3], members, loci)), name


def test_diyabcs_variant_skips_unmutated_simulated_loci_and_is_never_random():
    present = np.ones((2, 6), bool)
    statistics = DnaStatistics("123", [2, 2, 2], present, diyabc=True)
    bases = np.array([[0, 1, 2, 2, 3, 3]])
    observed, simulated = (
        dict(zip(statistics.names, statistics(bases, [0, 1, 1], each), strict=True))
        for each in (False, True)
    )
    assert (observed["MPD_1"], simulated["MPD_1"], observed["SML_1.2.3"]) == (0.5, 1, 0.5)
    for diyabc in (False, True):
        few = DnaStatistics("123", [0, 1, 5], present & [[True], [False]], diyabc=diyabc)
        assert np.isfinite(few(bases, [0, 1, 1])).all()
