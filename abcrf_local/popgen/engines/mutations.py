"""Kernels that put mutations on whole genealogies, whichever engine drew them."""

import math
from typing import Any, NamedTuple

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.engines.draws import below, exponential, hypergeometric, int64, uniform
from abcrf_local.popgen.readers.bases import UNKNOWN

MAX_MUTATIONS = 2**25  # at a locus
MAX_TRIES = 100_000  # mutations for one SNP
STEPWISE = np.dtype([(name, float) for name in ("indel_share", "multistep", "motif", "longest")])


class Trees(NamedTuple):
    """A row for each locus, or one that all share. A node comes after its parent; 0 is the root."""

    parents: np.ndarray  # int32 (trees, nodes)
    lengths: np.ndarray  # (trees, nodes): of the branch above each, in generations
    tips: np.ndarray  # int32 (trees, gene copies): their nodes, sample after sample


class DnaLoci(NamedTuple):
    """Sequences under Tamura and Nei's model, of which the others are special cases."""

    lengths: np.ndarray  # int64 (loci,)
    rates: np.ndarray  # (3, loci): mutations per site, and the kappas of A-G and of C-T
    frequencies: np.ndarray  # (loci, 4): of the root's bases
    targets: np.ndarray  # (loci, 4): how each base attracts mutations
    invariant: float  # share of the sites
    shape: float  # of the gamma distribution of the others' rates; 0 if these are equal
    equally_mutable: bool  # DIYABC's rule, that all four bases change equally fast


@step
def change_length(seed: np.ndarray, allele: int, stepwise: Any) -> int:
    """One mutation of a microsatellite, by its STEPWISE record."""
    multistep = stepwise.multistep
    change = 1.0
    if uniform(seed) >= stepwise.indel_share:
        extra = exponential(seed) / -math.log(multistep) if multistep > 0 else 0.0
        change = stepwise.motif * (1 + math.floor(extra))
    if uniform(seed) < 0.5:
        change = -change
    return int(min(max(allele + change, 1.0), stepwise.longest))


@kernel
def linked_microsatellites(
    seed: np.ndarray, tree: Trees, spacings: np.ndarray, stepwise: np.ndarray, alleles: np.ndarray
) -> None:
    """Fill `alleles` (loci, gene copies) with lengths, on one tree."""
    parents, lengths, tips = tree.parents[0], tree.lengths[0], tree.tips[0]
    states = np.empty(parents.size, np.int64)
    for locus in range(spacings.size):
        states[0] = (int(stepwise[locus].longest) + 1) // 2
        ahead = spacings[locus] * exponential(seed)
        for node in range(1, parents.size):
            state = states[parents[node]]
            ahead -= lengths[node]
            while ahead < 0:
                state = change_length(seed, state, stepwise[locus])
                ahead += spacings[locus] * exponential(seed)
            states[node] = state
        for copy in range(tips.size):
            alleles[locus, copy] = states[tips[copy]]


@kernel
def linked_snps(
    seed: np.ndarray,
    tree: Trees,
    samples: np.ndarray,
    called: np.ndarray,
    least: np.ndarray,
    before_gaps: bool,
    counts: np.ndarray,
) -> bool:
    """Fill `counts` (loci, samples) with derived copies among the `called`, on one tree.

    Each locus's mutation is drawn until its minor allele has `least` copies; with `before_gaps`,
    one copy may be an uncalled one, as in DIYABC. Returns whether all loci found one.
    """
    parents, tips = tree.parents[0], tree.tips[0]
    carriers = np.zeros((parents.size, counts.shape[1]), np.int64)
    for copy in range(tips.size):
        carriers[tips[copy], samples[copy]] += 1
    for node in range(parents.size - 1, 0, -1):
        for sample in range(counts.shape[1]):
            carriers[parents[node], sample] += carriers[node, sample]
    reached, length = np.zeros(parents.size), 0.0
    for node in range(1, parents.size):
        length += tree.lengths[0, node] * (0 < carriers[node].sum() < tips.size)
        reached[node] = length
    for locus in range(least.size):
        tries = 0
        while least[locus]:
            tries += 1
            if tries > MAX_TRIES or length == 0:
                return False
            node = int64(np.searchsorted(reached, length * (1 - uniform(seed))))
            for sample in range(counts.shape[1]):
                counts[locus, sample] = hypergeometric(
                    seed, carriers[node, sample], carriers[0, sample], int64(called[locus, sample])
                )
            derived = counts[locus].sum()
            minor = min(derived, called[locus].sum() - derived)
            if max(minor, int64(before_gaps)) >= least[locus]:
                break
    return True


@step
def _group_tips(
    parents: np.ndarray, tips: np.ndarray, spans: np.ndarray, order: np.ndarray
) -> None:
    """Fill `order` with the gene copies, such that those below a node are its row of `spans`."""
    spans[:] = 0
    for copy in range(tips.size):
        spans[tips[copy], 1] = 1
    for node in range(parents.size - 1, 0, -1):
        spans[parents[node], 1] += spans[node, 1]
    spans[0, 1] = 0
    for node in range(1, parents.size):  # a parent's end grows as its children take their places
        start, size = spans[parents[node], 1], spans[node, 1]
        spans[parents[node], 1] = start + size
        spans[node, 0] = spans[node, 1] = start
    for copy in range(tips.size):
        order[spans[tips[copy], 0]] = copy
        spans[tips[copy], 1] += 1


@step
def _tabulate_changes(loci: DnaLoci, locus: int, chances: np.ndarray) -> float:
    """Fill `chances` (4, 4) that an event turns one base into another, or leaves it as it is.

    Returns the events per mutation.
    """
    fastest = mean = 0.0
    for old in range(4):
        for new in range(4):
            kappa = loci.rates[1 + old % 2, locus] if new == old ^ 2 else 1.0
            chances[old, new] = kappa * loci.targets[locus, new] * (new != old)
        leaving = chances[old].sum()
        fastest, mean = max(fastest, leaving), mean + loci.frequencies[locus, old] * leaving
    if mean == 0:
        return 0.0
    for old in range(4):
        leaving = chances[old].sum()
        whole = leaving if loci.equally_mutable and leaving > 0 else fastest
        chances[old, old] = whole - leaving
        for new in range(4):
            chances[old, new] /= whole
    return 1.0 if loci.equally_mutable else fastest / mean


@step
def _pick_base(seed: np.ndarray, chances: np.ndarray) -> int:
    position, base = uniform(seed), 0
    while base < 3 and position >= chances[base]:
        position -= chances[base]
        base += 1
    return base


@step
def _pick_site(
    seed: np.ndarray, rows: np.ndarray, n_used: int, among: int, frequencies: np.ndarray
) -> int:
    """One of `among` sites, of which `n_used` have a row. Any other takes the next row."""
    site = min(int64(below(seed, among)), n_used)
    if site == n_used:
        rows[site] = _pick_base(seed, frequencies)
    return site


@step
def _substitute(seed: np.ndarray, trees: Trees, loci: DnaLoci, locus: int, rows: np.ndarray) -> int:
    """Give each site that mutates a row. Returns their number, or -1 for too many mutations.

    Gamma rates are never drawn: given the earlier mutations, a site's chance to take the next one
    goes with the shape plus its own number of them (Pólya's urn).
    """
    tree, chances = min(locus, len(trees.tips) - 1), np.empty((4, 4))
    lengths, n_sites = trees.lengths[tree], loci.lengths[locus]
    rate = loci.rates[0, locus] * n_sites * _tabulate_changes(loci, locus, chances)
    if rate * lengths.sum() > MAX_MUTATIONS:
        return -1
    spans, order = np.empty((lengths.size, 2), np.int64), np.empty(rows.shape[1], np.int64)
    _group_tips(trees.parents[tree], trees.tips[tree], spans, order)
    n_variable = max(int(n_sites * (1 - loci.invariant) + 0.5), 1)
    hits, n_used, ahead = [int64(0) for _ in range(0)], int64(0), exponential(seed)
    for node in range(1, lengths.size):
        start, end = spans[node, 0], spans[node, 1]
        ahead -= rate * lengths[node] * (start < end)
        while ahead < 0:
            ahead += exponential(seed)
            if loci.shape and uniform(seed) * (len(hits) + loci.shape * n_variable) < len(hits):
                site = hits[int64(below(seed, len(hits)))]
            else:
                site = _pick_site(seed, rows, n_used, n_variable, loci.frequencies[locus])
            hits.append(site)
            n_used = max(n_used, site + 1)
            base = _pick_base(seed, chances[rows[site, order[start]]])
            for place in range(start, end):
                rows[site, order[place]] = base
    return n_used


@step
def _hide(seed: np.ndarray, rows: np.ndarray, unknown: np.ndarray) -> None:
    """Each row takes the unknown bases of a random site of its own."""
    sites = np.arange(len(unknown))
    for row in range(len(rows)):
        other = row + int64(below(seed, sites.size - row))
        site, sites[other] = sites[other], sites[row]
        for copy in range(rows.shape[1]):
            if unknown[site, copy]:
                rows[row, copy] = UNKNOWN


@kernel
def simulate_dna(
    seed: np.ndarray,
    trees: Trees,
    loci: DnaLoci,
    misread: np.ndarray,
    unknown: np.ndarray,
    bases: np.ndarray,
    starts: np.ndarray,
) -> bool:
    """Fill rows of `bases` (sites, gene copies) with the sites that mutated or were misread.

    `misread` holds each copy's errors per base, and `unknown` (sites or 0, copies) the data's
    gaps. `starts` (loci + 1,) receives each locus's first row. Returns whether that succeeded.
    """
    first_site = starts[0] = 0
    for locus in range(loci.lengths.size):
        rows, n_sites = bases[starts[locus] :], loci.lengths[locus]
        n_used = _substitute(seed, trees, loci, locus, rows)
        if n_used < 0:
            return False
        ahead = exponential(seed)
        for copy in range(misread.size):
            ahead -= misread[copy] * n_sites
            while ahead < 0:
                ahead += exponential(seed)
                site = _pick_site(seed, rows, n_used, n_sites, loci.frequencies[locus])
                n_used = max(n_used, site + 1)
                rows[site, copy] = (rows[site, copy] + 1 + int64(below(seed, 3))) % 4
        if unknown.size:
            _hide(seed, rows[:n_used], unknown[first_site : first_site + n_sites])
        starts[locus + 1] = starts[locus] + n_used
        first_site += n_sites
    return True
