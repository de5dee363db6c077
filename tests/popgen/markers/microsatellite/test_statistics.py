"""The statistics of microsatellites, against plain loops over their definitions."""

import itertools
from collections import Counter

import numpy as np
import pytest

from abcrf_local.popgen.markers.microsatellite.statistics import MicrosatelliteStatistics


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


def test_statistics_are_defined_without_any_variation():
    microsatellites = MicrosatelliteStatistics("abc", [2, 2, 2], np.array([2, 2]))
    assert np.isfinite(microsatellites(np.full((2, 6, 2), 100))).all()
