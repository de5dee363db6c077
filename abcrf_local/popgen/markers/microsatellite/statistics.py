"""DIYABC-RF's statistics of microsatellites."""

import math
from collections.abc import Sequence

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.statistics.admixture import likeliest_share
from abcrf_local.popgen.statistics.sample_tuples import admixture_triples, columns, subsets

_COPIES, _HOMOZYGOTES, _HAPLOIDS = range(3)  # what is tallied for each sample and allele


class MicrosatelliteStatistics:
    """For one group of loci. A mean over no loci is 0.

    Where a sample is untyped, DIYABC's DM2 reuses the previous locus. Unless `diyabc` is set, such
    loci are left out, and the statistic is named DMU2.
    """

    def __init__(
        self,
        sample_names: Sequence[str],
        individuals: Sequence[int] | np.ndarray,
        motifs: np.ndarray,
        group: str = "",
        diyabc: bool = False,
    ) -> None:
        n_samples = len(sample_names)
        self.bounds = np.cumsum([0, *individuals], dtype=np.int64)
        self.motifs = np.array(motifs, float)
        self.diyabc = diyabc
        singles, pairs = subsets(n_samples, 1), subsets(n_samples, 2)
        triples = admixture_triples(n_samples)
        self.triples = np.array(triples, np.int64).reshape(-1, 3)
        families = {
            **dict.fromkeys(["NAL", "HET", "VAR", "MGW"], singles),
            **dict.fromkeys(["N2P", "H2P", "V2P", "FST"], pairs),
            "LIK": [each for pair in pairs for each in (pair, pair[::-1])],
            **dict.fromkeys(["DAS", "DM2" if diyabc else "DMU2"], pairs),
            "AML": triples,
        }
        self.names = columns(families, sample_names, group, diyabc)

    def __call__(self, genotypes: np.ndarray) -> np.ndarray:
        """`genotypes` (loci, individuals, ploidy) holds lengths, or 0 for an untyped individual.

        Among diploids, a haploid individual's second allele is 0.
        """
        genotypes, values = np.ascontiguousarray(genotypes, np.int32), np.empty(len(self.names))
        _compute(genotypes, self.bounds, self.motifs, self.triples, self.diyabc, values)
        return values


@step
def _tally(genotypes: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tallies (3, samples, alleles), each allele's length, and each locus's first allele."""
    n_loci, n_individuals, ploidy = genotypes.shape
    flat, longest = genotypes.reshape(n_loci, n_individuals * ploidy), 0
    for locus in range(n_loci):
        for i in range(flat.shape[1]):
            longest = max(longest, flat[locus, i])
    slots = np.full(longest + 1, -1)
    alleles, lengths = np.empty(flat.shape, np.int64), np.empty(flat.size)
    starts, n_alleles = np.zeros(n_loci + 1, np.int64), 0
    for locus in range(n_loci):
        for i in range(flat.shape[1]):
            length = flat[locus, i]
            if length > 0 and slots[length] < starts[locus]:
                slots[length], lengths[n_alleles] = n_alleles, length
                n_alleles += 1
            alleles[locus, i] = slots[length] if length > 0 else -1
        starts[locus + 1] = n_alleles
    tallies = np.zeros((3, len(bounds) - 1, n_alleles))
    for locus in range(n_loci):
        for sample in range(len(bounds) - 1):
            for i in range(bounds[sample], bounds[sample + 1]):
                first = alleles[locus, i * ploidy]
                second = alleles[locus, 2 * i + 1] if ploidy == 2 else -1
                if first < 0:
                    continue
                tallies[_COPIES, sample, first] += 1
                if second < 0:
                    tallies[_HAPLOIDS, sample, first] += 1
                else:
                    tallies[_COPIES, sample, second] += 1
                    tallies[_HOMOZYGOTES, sample, first] += first == second
    return tallies, lengths, starts


@step
def _add(sums: np.ndarray, column: int, above: float, below: float) -> None:
    """Every statistic but AML is a ratio of two sums over loci."""
    sums[0, column] += above
    sums[1, column] += below


@step
def _diversity(
    a: np.ndarray, b: np.ndarray, repeats: np.ndarray, sums: np.ndarray, column: int, stride: int
) -> None:
    """The number of alleles, gene diversity and variance of length, of the counts a + b."""
    n = n_alleles = identical = total = squares = 0.0
    for i in range(len(repeats)):
        count = a[i] + b[i]
        n += count
        n_alleles += count > 0
        identical += count * count
        total += count * repeats[i]
        squares += count * repeats[i] * repeats[i]
    if n > 0:
        _add(sums, column, n_alleles, 1.0)
    if n > 1:
        _add(sums, column + stride, (n - identical / n) / (n - 1), 1.0)
        _add(sums, column + 2 * stride, (squares - total * total / n) / (n - 1), 1.0)


@step
def _garza_williamson(counts: np.ndarray, repeats: np.ndarray) -> tuple[float, float]:
    n_alleles, shortest, longest = 0.0, math.inf, -math.inf
    for i in range(len(repeats)):
        if counts[i]:
            n_alleles += 1
            shortest, longest = min(shortest, repeats[i]), max(longest, repeats[i])
    return n_alleles, 1 + longest - shortest if n_alleles else 0.0


@step
def _fst(tallies: np.ndarray, a: int, b: int, start: int, end: int) -> tuple[float, float]:
    """Weir and Cockerham's components, in which haploids count as homozygotes."""
    in_a = in_b = squares_a = squares_b = pooled = homozygotes = 0.0
    for i in range(start, end):
        x = tallies[_COPIES, a, i] + tallies[_HAPLOIDS, a, i]
        y = tallies[_COPIES, b, i] + tallies[_HAPLOIDS, b, i]
        in_a, in_b, pooled = in_a + x / 2, in_b + y / 2, pooled + (x + y) * (x + y)
        squares_a, squares_b = squares_a + x * x, squares_b + y * y
        for sample in (a, b):
            homozygotes += tallies[_HOMOZYGOTES, sample, i] + tallies[_HAPLOIDS, sample, i]
    both = in_a + in_b
    if both <= 2:
        return 0.0, 0.0
    squares = squares_a / (2 * in_a) + squares_b / (2 * in_b)
    gametes = (both - homozygotes) / both
    individuals = (both + homozygotes - squares) / (both - 2)
    among = squares - pooled / (2 * both) - individuals
    return among, among + 2 * in_a * in_b / both * (individuals + gametes)


@step
def _assignment(tallies: np.ndarray, a: int, b: int, start: int, end: int, n_b: float) -> float:
    """Minus the log likelihood of a's genotypes under b's allele frequencies."""
    total = copies = haploids = homozygotes = 0.0
    for i in range(start, end):
        count = tallies[_COPIES, a, i]
        if count:
            smoothed = tallies[_COPIES, b, i] + 1 / (end - start)
            total += count * math.log(smoothed)
            if tallies[_HOMOZYGOTES, a, i]:
                total += tallies[_HOMOZYGOTES, a, i] * math.log(1 + 1 / smoothed)
            copies += count
            haploids += tallies[_HAPLOIDS, a, i]
            homozygotes += tallies[_HOMOZYGOTES, a, i]
    diploids = (copies - haploids) / 2
    total += (diploids - homozygotes) * math.log(2.0) - diploids * math.log(n_b + 2)
    return ((diploids + haploids) * math.log(n_b + 1) - total) / math.log(10.0)


@step
def _admixture_terms(
    counts: np.ndarray, copies: np.ndarray, starts: np.ndarray, triple: np.ndarray, out: np.ndarray
) -> int:
    a, b, c, n_terms = triple[0], triple[1], triple[2], 0
    for locus in range(len(copies)):
        if copies[locus, b] and copies[locus, c]:
            for i in range(starts[locus], starts[locus + 1]):
                if counts[a, i] and counts[b, i] + counts[c, i]:
                    out[0, n_terms] = counts[a, i]
                    out[1, n_terms] = counts[b, i] / copies[locus, b]
                    out[2, n_terms] = counts[c, i] / copies[locus, c]
                    n_terms += 1
    return n_terms


@kernel
def _compute(
    genotypes: np.ndarray,
    bounds: np.ndarray,
    motifs: np.ndarray,
    triples: np.ndarray,
    diyabc: bool,
    values: np.ndarray,
) -> None:
    tallies, repeats, starts = _tally(genotypes, bounds)
    counts, n_samples = tallies[_COPIES], len(bounds) - 1
    n_pairs = n_samples * (n_samples - 1) // 2
    sums, nobody = np.zeros((2, len(values) - len(triples))), np.zeros(counts.shape[1])
    copies, means = np.zeros((len(motifs), n_samples)), np.zeros(n_samples)
    differences = np.zeros(n_pairs)  # of mean lengths, at the latest locus that has one
    for locus in range(len(motifs)):
        start, end, n = starts[locus], starts[locus + 1], copies[locus]
        for i in range(end - 1, start - 1, -1):
            repeats[i] = (repeats[i] - repeats[start]) / motifs[locus]
        sizes = repeats[start:end]
        for a in range(n_samples):
            own, total = counts[a, start:end], 0.0
            for i in range(end - start):
                n[a] += own[i]
                total += own[i] * sizes[i]
            means[a] = total / n[a]
            _diversity(own, nobody, sizes, sums, a, n_samples)
            above, below = _garza_williamson(own, sizes)
            _add(sums, 3 * n_samples + a, above, below)
        pair = 0
        for a in range(n_samples):
            for b in range(a + 1, n_samples):
                column, typed = 4 * n_samples + pair, n[a] * n[b] > 0
                _diversity(counts[a, start:end], counts[b, start:end], sizes, sums, column, n_pairs)
                if typed:
                    above, below = _fst(tallies, a, b, start, end)
                    _add(sums, column + 3 * n_pairs, above, below)
                    for way, (x, y) in enumerate(((a, b), (b, a))):
                        above = _assignment(tallies, x, y, start, end, n[y])
                        below = float(bounds[x + 1] - bounds[x])
                        _add(sums, column + 4 * n_pairs + pair + way, above, below)
                    shared = 0.0
                    for i in range(start, end):
                        shared += counts[a, i] * counts[b, i]
                    _add(sums, column + 6 * n_pairs, shared, n[a] * n[b])
                    differences[pair] = (means[a] - means[b]) * motifs[locus]
                if typed or diyabc:
                    distance = (differences[pair] / motifs[locus]) ** 2
                    _add(sums, column + 7 * n_pairs, distance, 1.0 * typed)
                pair += 1
    for column in range(sums.shape[1]):
        values[column] = sums[0, column] / sums[1, column] if sums[1, column] > 1e-9 else 0.0
    terms = np.empty((3, counts.shape[1]))
    if_empty, if_level = (0.5, 0.998) if diyabc else (0.0, 0.0)
    for row in range(len(triples)):
        n_terms = _admixture_terms(counts, copies, starts, triples[row], terms)
        values[sums.shape[1] + row] = likeliest_share(terms, n_terms, if_empty, if_level)
