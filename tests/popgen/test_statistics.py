"""The statistics against plain loops over their definitions, and against tskit."""

import itertools
from collections import Counter

import msprime
import numpy as np
import pytest
from scipy.stats import hypergeom

from abcrf_local import summarize
from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.markers.microsatellite.statistics import MicrosatelliteStatistics
from abcrf_local.popgen.markers.snp.statistics import SnpStatistics
from abcrf_local.popgen.statistics.spectra import SPECTRA, Spectra
from tests.popgen.builders import config_with


def random_sites(rng, n_samples, pooled=False, n_sites=60):
    copies = rng.integers(2, 12, (n_sites, n_samples))
    totals = rng.integers(2, 30, copies.shape) if pooled else copies
    counts = rng.binomial(totals, rng.choice([0, 0.05, 0.4, 1], (n_sites, 1)))
    return Sites(counts, copies, totals if pooled else None)


def plain_snp_statistic(name, sites):
    stem, members = name.split("_")
    family, moment = stem[:-1], stem[-1]
    everyone = range(sites.counts.shape[1])
    members = list(everyone) if members == "0" else [int(m) - 1 for m in members.split(".")]
    if family == "FST1":
        pairs = itertools.combinations(everyone, 2)
        between = np.mean([plain_snp_statistic(f"HBm_{a + 1}.{b + 1}", sites) for a, b in pairs])
        within = plain_snp_statistic(name.replace("FST1", "HW"), sites)
        return 1 - within / between if moment == "m" else within / between**2
    pooled, values, parts = sites.depths is not None, [], []
    for counts, n, w in zip(
        *(each[:, members] for each in (sites.counts, sites.copies, sites.totals)), strict=True
    ):
        p, q = counts / w, 1 - counts / w
        if family.startswith("ML"):
            values.append(all(p == 0) or all(p == 1))
        elif family == "HW":
            values.append(
                2 * p[0] * q[0] * n[0] / (n[0] - 1) * (w[0] / (w[0] - 1) if pooled else 1)
            )
        elif family == "HB":
            values.append(p[0] * q[1] + q[0] * p[1])
        elif family == "NEI":
            values.append(1 - (p.prod() + q.prod()) / np.sqrt((p**2 + q**2).prod()))
        elif family == "AML" and p[1] != p[2]:
            values.append(np.clip((p[0] - p[2]) / (p[1] - p[2]), 0, 1))
        elif family == "F3":
            h = 1 + n[0] / (w[0] - 1) if pooled else 1
            values.append((p[0] - p[1]) * (p[0] - p[2]) - h * p[0] * q[0] / (n[0] - 1))
        elif family == "F4":
            values.append((p[0] - p[1]) * (p[2] - p[3]))
        elif family.startswith("FST"):
            d = (w + n - 1) / n if pooled else np.ones(len(w))
            freedom = d.sum() - w @ d / w.sum()
            msi = 2 * (w * p * q).sum() / (w.sum() - d.sum())
            msp = 2 * w @ (p - w @ p / w.sum()) ** 2 / freedom
            parts.append((msp - msi, msp + ((w.sum() - w @ w / w.sum()) / freedom - 1) * msi))
            values.append(parts[-1][0] / parts[-1][1] if parts[-1][1] else [0, *values][-1])
    if moment == "v":
        return np.var(values, ddof=1)
    return np.divide(*np.sum(parts, axis=0)) if parts else np.mean(values)


@pytest.mark.parametrize(("n_samples", "pooled"), [(2, False), (5, False), (4, True)])
def test_snp_statistics_follow_their_definitions(n_samples, pooled):
    sites = random_sites(np.random.default_rng(n_samples), n_samples, pooled)
    statistics = SnpStatistics("abcde"[:n_samples], diyabc=True)
    expected = [plain_snp_statistic(name, sites) for name in statistics.names]
    assert statistics(sites) == pytest.approx(expected, abs=1e-12)
    assert n_samples != 4 or len(expected) == 130


def test_only_diyabcs_statistics_depend_on_locus_order_and_they_have_other_names():
    rng = np.random.default_rng(0)
    sites = random_sites(rng, 5)
    shuffled = sites[rng.permutation(len(sites))]
    ours, theirs = SnpStatistics("12345"), SnpStatistics("12345", diyabc=True)
    assert ours(shuffled) == pytest.approx(ours(sites))
    differs = ~np.isclose(theirs(shuffled), theirs(sites)) | ~np.isclose(theirs(sites), ours(sites))
    assert differs.any() and not set(np.array(theirs.names)[differs]) & set(ours.names)


def test_statistics_are_defined_without_any_variation():
    copies = np.full((3, 4), 6)
    assert np.isfinite(SnpStatistics("abcd")(Sites(0 * copies, copies))).all()
    microsatellites = MicrosatelliteStatistics("abc", [2, 2, 2], np.array([2, 2]))
    assert np.isfinite(microsatellites(np.full((2, 6, 2), 100))).all()


def test_projection_averages_over_all_subsamples():
    sites = random_sites(np.random.default_rng(1), 2)
    expected = np.zeros((5, 4))
    for counts, copies in zip(sites.counts, sites.copies, strict=True):
        if (copies >= [4, 3]).all():
            expected += np.outer(
                *(
                    hypergeom.pmf(range(m + 1), copies[i], counts[i], m)
                    for i, m in enumerate((4, 3))
                )
            )
    assert Spectra(SPECTRA["unfolded_joint_sfs"], "ab", [4, 3])(sites) == pytest.approx(
        expected.ravel()
    )


def plain_microsatellite_statistic(name, samples, motifs):
    """`samples[s][locus]` lists the typed genotypes, and `samples[s][-1]` is the sample's size."""
    family, members = name.split("_")
    chosen = [samples[int(member)] for member in members.split(".")]
    values, above, below, likelihood = [], 0, 0, np.zeros(999)
    for locus, motif in enumerate(motifs):
        genotypes = [each[locus] for each in chosen]
        c = [Counter(itertools.chain(*each)) for each in genotypes]
        n, pooled = [each.total() for each in c], list(sum(c, Counter()).elements())
        if family in ("NAL", "N2P") and pooled:
            values.append(len(set(pooled)))
        elif family in ("HET", "H2P") and len(pooled) > 1:
            values.append(np.mean([x != y for x, y in itertools.combinations(pooled, 2)]))
        elif family in ("VAR", "V2P") and len(pooled) > 1:
            values.append(np.var(pooled, ddof=1) / motif**2)
        elif not all(n):
            continue
        elif family == "MGW":
            above, below = above + len(c[0]), below + 1 + np.ptp(pooled) / motif
        elif family == "DAS":
            above, below = above + sum(c[0][x] * c[1][x] for x in c[0]), below + n[0] * n[1]
        elif family == "DMU2":
            values.append((np.diff([np.mean([*each.elements()]) for each in c])[0] / motif) ** 2)
        elif family == "LIK":
            prior = 1 / len({x for each in samples for pair in each[locus] for x in pair})
            chances = []
            for x, *rest in genotypes[0]:
                chances.append((c[1][x] + prior) / (n[1] + 1))
                for y in rest:
                    chances[-1] *= (c[1][y] + prior + (x == y)) * (1 + (x != y)) / (n[1] + 2)
            values.append(-np.log10(chances).sum() / chosen[0][-1])
        elif family == "FST":
            m = np.array([len(each) for each in genotypes])
            for x in set(pooled):
                copies = np.array([sum((g[0] == x) + (g[-1] == x) for g in s) for s in genotypes])
                homozygotes = sum(g[0] == x == g[-1] for s in genotypes for g in s)
                q, half = (copies**2 / (2 * m)).sum(), copies.sum() / 2
                msg, msi = (half - homozygotes) / m.sum(), (half + homozygotes - q) / (m.sum() - 2)
                among = q - 2 * half**2 / m.sum() - msi
                above, below = (
                    above + among,
                    below + among + (m.sum() - m @ m / m.sum()) * (msi + msg),
                )
        elif family == "AML":
            grid = np.arange(1, 1000) / 1000
            for x in c[0].keys() & (c[1] + c[2]).keys():
                likelihood += c[0][x] * np.log(grid * c[1][x] / n[1] + (1 - grid) * c[2][x] / n[2])
    if family == "AML":
        return {0: 0, 998: 1}.get(likelihood.argmax(), (likelihood.argmax() + 1) / 1000)
    return np.mean(values) if values else above / below


@pytest.mark.parametrize(("ploidy", "males"), [(1, 0), (2, 0), (2, 0.4)])
def test_microsatellite_statistics_follow_their_definitions(ploidy, males):
    rng = np.random.default_rng(ploidy)
    sizes, motifs = [9, 7, 8], np.array([2, 3, 4, 2])
    genotypes = 100 + rng.poisson(3, (4, 24, ploidy)) * motifs[:, None, None]
    genotypes[rng.random((4, 24)) < 0.15] = 0
    genotypes[1, :9] = 0
    genotypes[1:, rng.random(24) < males, 1:] = 0
    samples = [
        [
            *([tuple(filter(None, g)) for g in locus if g[0]] for locus in part.tolist()),
            part.shape[1],
        ]
        for part in np.split(genotypes, np.cumsum(sizes)[:-1], axis=1)
    ]
    statistics = MicrosatelliteStatistics("012", sizes, motifs)
    expected = [plain_microsatellite_statistic(n, samples, motifs) for n in statistics.names]
    assert statistics(genotypes) == pytest.approx(expected)


@pytest.mark.parametrize("ploidy", [1, 2])
def test_sequence_statistics_and_spectra_of_a_vcf_equal_tskits(tmp_path, ploidy):
    demography = msprime.Demography.island_model([3000, 1000], 1e-4)
    genome = {"sequence_length": 4e6, "recombination_rate": 1e-9, "ploidy": ploidy}
    trees = msprime.sim_ancestry({0: 6, 1: 4}, demography=demography, random_seed=3, **genome)
    trees = msprime.sim_mutations(trees, 3e-9, random_seed=4)
    trees = trees.delete_sites([site.id for site in trees.sites() if len(site.mutations) > 1])
    with (tmp_path / "data.vcf").open("w") as file:
        trees.write_vcf(file, position_transform=lambda x: np.array(x) + 1)
    (tmp_path / "map.txt").write_text("".join(f"tsk_{i} {'ab'[i >= 6]}\n" for i in range(10)))
    windows = [0, 500_000, 1_700_000, 3_000_000, 4_000_000]
    (tmp_path / "loci.bed").write_text(
        "".join(f"1\t{start}\t{end}\n" for start, end in itertools.pairwise(windows))
    )
    projected = {name: kind for name, kind in SPECTRA.items() if kind.n_samples}
    config = config_with(
        ploidy=ploidy,
        markers={"type": "sequence", "mutation_rate": 1e-8, "errors": "none"},
        statistics=["sequence", *projected],
        data={"regions": str(tmp_path / "loci.bed"), "unlinked": True, "ancestral": "reference"},
    )
    summary = summarize(tmp_path / "data.vcf", config, population_map=tmp_path / "map.txt")
    found, sets = summary.as_dict()["statistics"], [trees.samples(0), trees.samples(1)]

    one_way = {"PI": trees.diversity, "SEG": trees.segregating_sites, "TAJD": trees.Tajimas_D}
    per_locus = {"DXY_a.b": trees.divergence(sets, windows=windows)}
    for family, method in one_way.items():
        per_locus |= {f"{family}_{n}": method(s, windows) for n, s in zip("ab", sets, strict=True)}
    expected = {
        "FSTm_a.b": trees.Fst(sets),
        "FSTv_a.b": trees.Fst(sets, windows=windows).var(ddof=1),
    }
    for name, values in per_locus.items():
        expected |= {
            name.replace("_", "m_"): values.mean(),
            name.replace("_", "v_"): values.var(ddof=1),
        }
    for kind in projected.values():
        for members in itertools.combinations(range(2), kind.n_samples):
            chosen = [sets[member] for member in members]
            spectrum = trees.allele_frequency_spectrum(chosen, polarised=not kind.folded)
            for cell, value in np.ndenumerate(spectrum):
                counts = ".".join(f"{k}of{len(s)}" for k, s in zip(cell, chosen, strict=True))
                name = f"{kind.prefix}_{'.'.join('ab'[m] for m in members)}_{counts}"
                if value or name in found:
                    expected[name] = value
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-20)


@pytest.mark.parametrize("n_samples", [6, 15, 20])
def test_many_samples_have_the_statistics_of_pairs_alone(n_samples):
    names = [f"p{index}" for index in range(n_samples)]
    default = SnpStatistics(names)
    assert len(default.names) == 5 * n_samples + 7 * n_samples * (n_samples - 1) // 2 + 2
    sites = random_sites(np.random.default_rng(n_samples), n_samples)
    found = dict(zip(default.names, default(sites), strict=True))
    last = Sites(sites.counts[:, -4:], sites.copies[:, -4:])
    four = SnpStatistics(names[-4:])
    expected = dict(zip(four.names, four(last), strict=True))
    shared = [name for name in expected if name in found and not name.startswith("FST1")]
    assert len(shared) == 3 * 4 + 7 * 6
    assert [found[name] for name in shared] == pytest.approx([expected[name] for name in shared])
    a, b, c, d = names[-4:]
    f4 = sum(found[f"HBm_{x}.{y}"] - found[f"HBm_{x}.{z}"] for x, y, z in ((a, d, c), (b, c, d)))
    assert f4 / 2 == pytest.approx(expected[f"F4m_{a}.{b}.{c}.{d}"])


def test_diyabcs_set_has_every_tuple_of_many_samples():
    assert sum(name.startswith("F4m") for name in SnpStatistics("abcdefg", True).names) == 3 * 35
