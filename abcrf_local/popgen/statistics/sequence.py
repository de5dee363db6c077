"""Statistics of DNA sequence loci, with tskit's definitions."""

from collections.abc import Sequence

import numpy as np

from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.statistics.sample_tuples import label, subsets


class SequenceStatistics:
    """Means (`m`) and variances (`v`) over loci. Each is 0 where no locus defines it.

    `copies` (loci, samples) are the sample sizes that Tajima's D assumes.
    """

    def __init__(self, sample_names: Sequence[str], lengths: np.ndarray, copies: np.ndarray):
        self.lengths = lengths[:, None]
        pairs = subsets(len(sample_names), 2)
        self.first, self.second = np.array(pairs, np.int64).reshape(-1, 2).T
        self.tajima = tajima_constants(copies)
        paired = [label(pair, sample_names) for pair in pairs]
        families = {"PI": sample_names, "SEG": sample_names, "TAJD": sample_names}
        families |= {"DXY": paired, "FST": paired}
        self.names = [
            f"{family}{moment}_{each}"
            for family, labels in families.items()
            for moment in "mv"
            for each in labels
        ]

    def __call__(self, sites: Sites, loci: np.ndarray) -> np.ndarray:
        """`loci` holds the locus of each site."""

        def per_locus(values: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(self.lengths), values.shape[1]))
            for column in range(values.shape[1]):
                sums[:, column] = np.bincount(loci, values[:, column], len(sums))
            return sums

        p = sites.counts / sites.copies
        diversity = per_locus(2 * p * (1 - p) * sites.copies / (sites.copies - 1))
        segregating = per_locus((p > 0) & (p < 1))
        a, b = p[:, self.first], p[:, self.second]
        divergence = per_locus(a + b - 2 * a * b)
        within = diversity[:, self.first] + diversity[:, self.second]
        excess, total = 2 * divergence - within, 2 * divergence + within
        harmonic, linear, quadratic = self.tajima
        spread = np.sqrt(linear * segregating + quadratic * segregating * (segregating - 1))
        return np.concatenate(
            [
                *_moments(diversity / self.lengths),
                *_moments(segregating / self.lengths),
                *_moments(_ratio(diversity - segregating / harmonic, spread)),
                *_moments(divergence / self.lengths),
                np.nan_to_num(_ratio(excess.sum(axis=0), total.sum(axis=0))),
                _moments(_ratio(excess, total))[1],
            ]
        )


def tajima_constants(copies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tajima's a1, e1 and e2. His D is undefined for fewer than four copies."""
    n = copies.astype(float)
    inverses = 1 / np.arange(1, copies.max())
    a1, a2 = np.cumsum(inverses)[copies - 2], np.cumsum(inverses**2)[copies - 2]
    c1 = (n + 1) / (3 * (n - 1)) - 1 / a1
    c2 = 2 * (n**2 + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2
    return a1, np.where(n > 3, c1 / a1, 0), np.where(n > 3, c2 / (a1**2 + a2), 0)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    defined = ~np.isnan(values)
    count = defined.sum(axis=0)
    mean = values.sum(axis=0, where=defined) / np.maximum(count, 1)
    return mean, ((values - mean) ** 2).sum(axis=0, where=defined) / np.maximum(count - 1, 1)
