"""DIYABC-RF's statistics of microsatellites."""

from collections.abc import Sequence

import numpy as np

from abcrf_local.popgen.statistics.sample_tuples import admixture_triples, label, numbers, subsets

_GRID = 1000  # admixture rates are multiples of its inverse


class MicrosatelliteStatistics:
    """For one group of loci. A mean over no loci is 0.

    Where a sample is untyped, DIYABC's DM2 reuses the previous locus. Unless `diyabc` is set, such
    loci are left out, and the statistic is named DMU2.
    """

    def __init__(
        self,
        sample_names: Sequence[str],
        individuals: Sequence[int],
        motifs: np.ndarray,
        group: str = "",
        diyabc: bool = False,
    ) -> None:
        n_samples = len(sample_names)
        self.individuals = np.array(individuals)
        self.motifs = motifs
        self.diyabc = diyabc
        singles, pairs = subsets(n_samples, 1), subsets(n_samples, 2)
        both_ways = [each for pair in pairs for each in (pair, pair[::-1])]
        triples = admixture_triples(n_samples)
        self.pairs, self.both_ways, self.triples = (
            np.array(tuples, np.int64).reshape(-1, size).T
            for tuples, size in ((pairs, 2), (both_ways, 2), (triples, 3))
        )
        families = {
            **dict.fromkeys(["NAL", "HET", "VAR", "MGW"], singles),
            **dict.fromkeys(["N2P", "H2P", "V2P", "FST"], pairs),
            "LIK": both_ways,
            **dict.fromkeys(["DAS", "DM2" if diyabc else "DMU2"], pairs),
            "AML": triples,
        }
        shown = numbers(n_samples) if diyabc else sample_names
        self.names = [
            "_".join(filter(None, [family, group, label(members, shown)]))
            for family, tuples in families.items()
            for members in tuples
        ]

    def __call__(self, genotypes: np.ndarray) -> np.ndarray:
        """`genotypes` (loci, individuals, ploidy) holds lengths, or 0 for an untyped individual."""
        alleles = _Alleles(genotypes, self.individuals, self.motifs)
        counts, (a, b) = alleles.counts, self.pairs
        with np.errstate(all="ignore"):
            shared = (counts[a] * counts[b]).sum(axis=1)
            return np.concatenate(
                [
                    *alleles.diversity(counts),
                    alleles.garza_williamson(),
                    *alleles.diversity(counts[a] + counts[b]),
                    alleles.fst(a, b),
                    alleles.assignment(*self.both_ways),
                    _ratio(shared, (alleles.copies[a] * alleles.copies[b]).sum(axis=1)),
                    alleles.squared_distance(a, b, self.diyabc),
                    alleles.admixture(*self.triples),
                ]
            )


class _Alleles:
    """Counts with a row per sample and a column per allele that occurs, locus after locus."""

    def __init__(self, genotypes: np.ndarray, individuals: np.ndarray, motifs: np.ndarray) -> None:
        n_loci, _, self.ploidy = genotypes.shape
        self.individuals, self.motifs = individuals, motifs
        n_samples, base = len(individuals), int(genotypes.max()) + 1
        sample = np.repeat(np.arange(n_samples), individuals)[:, None]
        keys = (sample * n_loci + np.arange(n_loci)[:, None, None]) * base + genotypes

        def tally(chosen: np.ndarray) -> np.ndarray:
            counts = np.bincount(chosen.ravel(), minlength=n_samples * n_loci * base)
            return counts.reshape(n_samples, -1)

        counts = tally(keys[genotypes > 0])
        occurs = np.flatnonzero(counts.any(axis=0))
        self.counts = counts[:, occurs].astype(float)
        self.homozygotes = tally(keys[keys[..., 0] == keys[..., -1], 0])[:, occurs]
        self.locus, lengths = np.divmod(occurs, base)
        self.starts = np.searchsorted(self.locus, np.arange(n_loci))
        self.repeats = (lengths - lengths[self.starts[self.locus]]) / motifs[self.locus]
        self.copies = self.per_locus(self.counts)

    def per_locus(self, values: np.ndarray) -> np.ndarray:
        """Every locus is typed in someone, so none is an empty range."""
        return np.add.reduceat(values, self.starts, axis=1, dtype=float)

    def diversity(self, counts: np.ndarray) -> list[np.ndarray]:
        """The number of alleles, gene diversity and variance of length."""
        n = self.per_locus(counts)
        total, squares = (self.per_locus(counts * self.repeats**power) for power in (1, 2))
        return [
            _mean(self.per_locus(counts > 0), n > 0),
            _mean((n - self.per_locus(counts**2) / n) / (n - 1), n > 1),
            _mean((squares - total**2 / n) / (n - 1), n > 1),
        ]

    def garza_williamson(self) -> np.ndarray:
        present = np.where(self.counts > 0, self.repeats, np.nan)
        longest, shortest = (f.reduceat(present, self.starts, axis=1) for f in (np.fmax, np.fmin))
        return _ratio((self.counts > 0).sum(axis=1), np.nansum(1 + longest - shortest, axis=1))

    def fst(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Weir and Cockerham's estimator, in which haploids count as homozygotes."""
        counts, typed = self.counts * (2 / self.ploidy), self.copies / self.ploidy
        both = typed[a] + typed[b]
        homozygotes = self.per_locus(self.homozygotes)
        homozygotes = homozygotes[a] + homozygotes[b]
        squares = self.per_locus(counts**2) / (2 * typed)
        squares = squares[a] + squares[b]
        gametes = (both - homozygotes) / both
        individuals = (both + homozygotes - squares) / (both - 2)
        among = squares - self.per_locus((counts[a] + counts[b]) ** 2) / (2 * both) - individuals
        total = among + 2 * typed[a] * typed[b] / both * (individuals + gametes)
        usable = (typed[a] > 0) & (typed[b] > 0) & (both > 2)
        return _ratio(among.sum(axis=1, where=usable), total.sum(axis=1, where=usable))

    def assignment(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Minus the log likelihood of a's genotypes under b's allele frequencies."""
        smoothed = self.counts + 1 / np.bincount(self.locus)[self.locus]
        typed, n = self.copies / self.ploidy, self.copies
        logs = self.counts[a] * np.log10(smoothed)[b]
        constants = -typed[a] * np.log10(n + 1)[b]
        if self.ploidy == 2:
            logs += self.homozygotes[a] * np.log10(1 + 1 / smoothed)[b]
            heterozygotes = typed - self.per_locus(self.homozygotes)
            constants += heterozygotes[a] * np.log10(2) - typed[a] * np.log10(n + 2)[b]
        usable = (n[a] > 0) & (n[b] > 0)
        return _mean(-(self.per_locus(logs) + constants), usable) / self.individuals[a]

    def squared_distance(self, a: np.ndarray, b: np.ndarray, diyabc: bool) -> np.ndarray:
        means = self.per_locus(self.counts * self.repeats) / self.copies
        difference = means[a] - means[b]
        usable = ~np.isnan(difference)
        if diyabc and not usable.all():
            latest = np.maximum.accumulate(usable * np.arange(usable.shape[1]), axis=1)
            difference = np.take_along_axis(difference * self.motifs, latest, 1) / self.motifs
        return _ratio(np.nansum(difference**2, axis=1), usable.sum(axis=1))

    def admixture(self, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
        """The most likely share of b in a. The log likelihood is concave, so bisection finds it."""
        frequencies = self.counts / self.copies[:, self.locus]
        usable = frequencies[b] + frequencies[c] > 0
        weights = self.counts[a] * usable
        base = np.where(usable, frequencies[c], 1)
        slope = np.where(usable, frequencies[b] - frequencies[c], 0) / _GRID
        low, high = np.ones(len(a), np.int64), np.full(len(a), _GRID - 1)
        while (low < high).any():
            middle = (low + high) // 2
            gain = (weights * np.log1p(slope / (base + slope * middle[:, None]))).sum(axis=1)
            rising = (gain > 0) & (low < high)
            low, high = np.where(rising, middle + 1, low), np.where(rising, high, middle)
        return np.where(low == 1, 0, np.where(low == _GRID - 1, 1, low / _GRID))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.where(below > 1e-9, above / below, 0.0)


def _mean(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    return _ratio(values.sum(axis=1, where=usable), usable.sum(axis=1))
