"""DIYABC-RF's statistics of SNPs: means and variances over loci, for every tuple of samples."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.statistics.sample_tuples import (
    Members,
    admixture_triples,
    label,
    numbers,
    quartets,
    subsets,
)
from abcrf_local.popgen.statistics.sets import Statistics
from abcrf_local.popgen.variants import Variants

# With more samples the default has no triples or quartets. Their f3 and f4 are sums of the pairs'
# heterozygosities, and `_carriers` stands in for the rest: see `benchmarks.many_samples`.
MOST_WITH_ALL_TUPLES = 5
_CARRYING = 2, 3, 4  # samples
_FIXED, _WITHIN, _BETWEEN, _FST, _NEI, _ADMIXTURE, _F3, _F4 = range(8)


class SnpStatistics:
    """Every sample needs two gene copies, and two reads if pooled, at every site.

    Where a tuple is monomorphic, DIYABC repeats the previous locus's FST, so its variance (`v`)
    depends on the order of the loci. Unless `diyabc` is set, such loci are left out, and the
    variance over polymorphic loci is named `vp`.
    """

    def __init__(self, sample_names: Sequence[str], diyabc: bool = False) -> None:
        n_samples = len(sample_names)
        self.diyabc = diyabc
        self.names: list[str] = []
        shown = numbers(n_samples) if diyabc else sample_names
        jobs: list[list[int]] = []
        columns: list[int] = []  # in the flattened (jobs, 2) array of means and variances
        self.rows: dict[str, slice] = {}
        self.only_pairs = n_samples > MOST_WITH_ALL_TUPLES and not diyabc
        for family, kind, tuples in _families(n_samples, self.only_pairs):
            rows = range(len(jobs), len(jobs) + len(tuples))
            self.rows[family] = slice(rows.start, rows.stop)
            jobs += [[kind, len(each), *each] + [0] * (n_samples - len(each)) for each in tuples]
            variance = "vp" if kind == _FST and not diyabc else "v"
            everyone = "0" if diyabc else "all"
            for offset, suffix in enumerate(["p"] if kind == _FIXED else ["m", variance]):
                columns += [2 * row + offset for row in rows]
                labels = [everyone if family == "FSTG" else label(each, shown) for each in tuples]
                self.names += [f"{family}{suffix}_{each}" for each in labels]
        self.jobs = np.array(jobs, np.int64)
        self.columns = np.array(columns)
        if self.only_pairs:
            labels = [*shown, *(label(pair, shown) for pair in subsets(n_samples, 2))]
            self.names += [f"CARRY1_{name}" for name in shown]
            self.names += [f"CARRY{number}_{each}" for number in _CARRYING for each in labels]

    def __call__(self, sites: Sites) -> np.ndarray:
        counts, totals = (np.array(a.T, float, order="C") for a in (sites.counts, sites.totals))
        # Reads are draws from the pool, so each tells less than a called gene copy does.
        if sites.depths is None:
            redundancy = np.ones_like(totals)
        else:
            redundancy = np.ascontiguousarray((sites.depths - 1).T / sites.copies.T + 1)
        moments = np.empty((len(self.jobs), 2))
        scratch = np.empty((7, len(sites)))
        data = counts, totals, counts / totals, redundancy
        _compute(self.jobs, *data, self.diyabc, scratch, moments)
        specific = moments[self.rows["FST1"]]
        between = moments[self.rows["HB"], 0]
        if between.any():
            specific[:, 0] = 1 - specific[:, 0] / between.mean()
            specific[:, 1] /= between.mean() ** 2
        else:
            specific[:] = 0
        values = moments.ravel()[self.columns]
        return np.append(values, _carriers(counts, totals)) if self.only_pairs else values


def _carriers(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Per SNP, the alleles found in just 1, 2, 3 or 4 samples, by the samples and pairs among them.

    Gene flow shows in the rare alleles that it shares. Both arrays are (samples, sites).
    """
    present = np.hstack([counts > 0, counts < totals])
    n_carrying, pairs = present.sum(axis=0), np.triu_indices(len(counts), 1)
    parts = [present[:, n_carrying == 1].sum(axis=1)]
    for number in _CARRYING:
        carried = present[:, n_carrying == number].astype(float)
        together = carried @ carried.T
        parts += [together.diagonal(), together[pairs]]
    return np.concatenate(parts) / max(counts.shape[1], 1)


def diversity_per_base(sample_names: Sequence[str]) -> Statistics:
    """The SNPs per base, and each sample's diversity from them: these fix the absolute scale."""

    def compute(data: Variants) -> np.ndarray:
        assert data.density is not None
        p = data.sites.counts / data.sites.totals
        return data.density * np.append(1, 2 * np.einsum("ls,ls->s", p, 1 - p) / len(p))

    return Statistics(["SEG_all", *(f"PI_{name}" for name in sample_names)], compute)


def _families(n: int, only_pairs: bool) -> Iterator[tuple[str, int, list[Members]]]:
    triples = [] if only_pairs else admixture_triples(n)
    for size in range(1, min(3 if only_pairs else 5, n)):
        yield f"ML{size}", _FIXED, subsets(n, size)
    yield "HW", _WITHIN, subsets(n, 1)
    yield "HB", _BETWEEN, subsets(n, 2)
    yield "FST1", _WITHIN, subsets(n, 1)  # rescaled afterwards
    yield "FST2", _FST, subsets(n, 2)
    yield "NEI", _NEI, subsets(n, 2)
    yield "AML", _ADMIXTURE, triples
    yield "FST3", _FST, [] if only_pairs else subsets(n, 3)
    yield "FST4", _FST, [] if only_pairs else subsets(n, 4)
    yield "FSTG", _FST, subsets(n, n) if n > 4 else []
    yield "F3", _F3, triples
    yield "F4", _F4, [] if only_pairs else quartets(n)


@step
def _moments(x: np.ndarray) -> tuple[float, float]:
    """The mean and variance of the values that are not NaN."""
    total = count = squares = 0.0
    for i in range(x.size):
        total += x[i] if x[i] == x[i] else 0.0
        count += 1.0 if x[i] == x[i] else 0.0
    mean = total / count if count else 0.0
    for i in range(x.size):
        squares += (x[i] - mean) * (x[i] - mean) if x[i] == x[i] else 0.0
    return mean, squares / (count - 1) if count > 1 else 0.0


@step
def _fst(
    members: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    p: np.ndarray,
    redundancy: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """Analysis of variance. Writes each locus's ratio to `scratch[0]`; returns that of the sums."""
    x, w, ww, wp = scratch[0], scratch[1], scratch[2], scratch[3]
    wpp, d, wd = scratch[4], scratch[5], scratch[6]  # sums of products over the members
    for row in range(1, 7):
        for i in range(x.size):
            scratch[row, i] = 0.0
    for member in members:
        for i in range(x.size):
            w[i] += totals[member, i]
            ww[i] += totals[member, i] * totals[member, i]
        for i in range(x.size):
            wp[i] += counts[member, i]
            wpp[i] += counts[member, i] * p[member, i]
        for i in range(x.size):
            d[i] += redundancy[member, i]
            wd[i] += redundancy[member, i] * totals[member, i]
    numerators = denominators = 0.0
    for i in range(x.size):
        scale = 1 / (d[i] * w[i] - wd[i])
        within = (wp[i] - wpp[i]) / (w[i] - d[i])
        among = (wpp[i] * w[i] - wp[i] * wp[i]) * scale
        denominator = among + ((w[i] * w[i] - ww[i]) * scale - 1) * within
        polymorphic = (wp[i] > 0) & (wp[i] < w[i])
        numerators += among - within if polymorphic else 0.0
        denominators += denominator if polymorphic else 0.0
        x[i] = (among - within) / denominator if polymorphic else math.nan
    return numerators / denominators if denominators else 0.0


@step
def _repeat_previous(x: np.ndarray) -> None:
    previous = 0.0
    for i in range(x.size):
        previous = x[i] if x[i] == x[i] else previous
        x[i] = previous


@step
def _per_locus(
    kind: int,
    members: np.ndarray,
    totals: np.ndarray,
    p: np.ndarray,
    redundancy: np.ndarray,
    x: np.ndarray,
) -> None:
    last = members.size - 1
    a, b = p[members[0]], p[members[min(1, last)]]
    c, d = p[members[min(2, last)]], p[members[last]]
    n, r = totals[members[0]], redundancy[members[0]]
    if kind == _FIXED:
        for i in range(x.size):
            total = a[i] + b[i] + c[i] + d[i]
            x[i] = 1.0 if (total == 0) | (total == 4) else 0.0
    elif kind == _WITHIN:
        for i in range(x.size):
            x[i] = 2 * a[i] * (1 - a[i]) * n[i] / (n[i] - r[i])
    elif kind == _BETWEEN:
        for i in range(x.size):
            x[i] = a[i] + b[i] - 2 * a[i] * b[i]
    elif kind == _NEI:
        for i in range(x.size):
            norms = (1 - 2 * a[i] * (1 - a[i])) * (1 - 2 * b[i] * (1 - b[i]))
            x[i] = 1 - (a[i] * b[i] + (1 - a[i]) * (1 - b[i])) / math.sqrt(norms)
    elif kind == _ADMIXTURE:
        for i in range(x.size):
            share = min(max((a[i] - c[i]) / (b[i] - c[i]), 0.0), 1.0)
            x[i] = share if b[i] != c[i] else math.nan
    elif kind == _F3:
        for i in range(x.size):
            x[i] = (a[i] - b[i]) * (a[i] - c[i]) - a[i] * (1 - a[i]) * r[i] / (n[i] - r[i])
    else:
        for i in range(x.size):
            x[i] = (a[i] - b[i]) * (c[i] - d[i])


# Sums may be reordered so that they vectorise; NaN keeps its meaning.
_kernel: Callable = partial(kernel, _nrt=False, fastmath={"reassoc"})


@_kernel
def _compute(
    jobs: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    p: np.ndarray,
    redundancy: np.ndarray,
    diyabc: bool,
    scratch: np.ndarray,
    moments: np.ndarray,
) -> None:
    x = scratch[0]
    for row in range(jobs.shape[0]):
        kind, members = jobs[row, 0], jobs[row, 2 : 2 + jobs[row, 1]]
        if kind == _FST:
            moments[row, 0] = _fst(members, counts, totals, p, redundancy, scratch)
            if diyabc:
                _repeat_previous(x)
            moments[row, 1] = _moments(x)[1]
        else:
            _per_locus(kind, members, totals, p, redundancy, x)
            moments[row, 0], moments[row, 1] = _moments(x)
