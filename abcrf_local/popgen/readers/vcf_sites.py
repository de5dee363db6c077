"""What becomes of each site and base of a VCF.

A site has one class, which `classify` gives. The bases of every class but SNP and INVARIANT leave
the loci, so whatever is skipped is missing from the denominators too.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.findings import Reason, Skips
from abcrf_local.popgen.readers.stretches import POSITION_BITS, Stretches
from abcrf_local.popgen.readers.vcf_alleles import NO_VARIANT, OTHER_VARIANT, SUBSTITUTION
from abcrf_local.popgen.readers.vcf_calls import WITHOUT_BASE, Calls

SNP, INVARIANT, UNCALLED, NO_SNP, MULTIALLELIC, FAILED, LOW_QUAL = CLASSES = range(7)
# Of bases alone: SNPs with too few calls, and those of no record, where invariant ones have theirs.
_UNCALLED_SNP, _UNLISTED = len(CLASSES), len(CLASSES) + 1
REASONS: dict[int, str | Reason] = {
    INVARIANT: "monomorphic",
    UNCALLED: "with too few calls",
    NO_SNP: "not SNPs",
    MULTIALLELIC: "multiallelic",
    FAILED: "with a FILTER other than PASS",
    LOW_QUAL: Reason("with too low a QUAL", "data.min_qual"),
    _UNCALLED_SNP: "with too few calls",
    _UNLISTED: "without a record",
}
_MAY_BE_SNPS = MULTIALLELIC, FAILED, LOW_QUAL


def classify(offered: np.ndarray, found: Calls, failed: np.ndarray, low: np.ndarray) -> np.ndarray:
    """By the first rule that holds. Only alleles that the individuals in use carry count."""
    rules = {
        FAILED: failed,
        LOW_QUAL: low,
        MULTIALLELIC: found.n_carried > 2,
        SNP: offered == SUBSTITUTION,
        NO_SNP: (offered == OTHER_VARIANT) & (found.classes[:, WITHOUT_BASE] > 0),
        INVARIANT: found.enough,
    }
    return np.select(list(rules.values()), list(rules), UNCALLED)


@dataclass(frozen=True, eq=False)
class Coverage:
    """The bases at which the file could not show a SNP, by class."""

    skipped: dict[int, Stretches]
    lost: dict[int, np.ndarray]  # the places of skipped sites that vary

    @property
    def all_sites(self) -> bool:
        """Whether the file lists its invariant bases, and so says which were called."""
        return _UNLISTED in self.skipped

    @cached_property
    def callable(self) -> Stretches:
        return ~Stretches.union(*self.skipped.values())

    def account(self, loci: Stretches) -> Skips:
        """The bases of `loci` that are not callable, each under its first class."""
        counts = Skips()
        for kind, bases in self.skipped.items():
            rest = loci & ~bases
            counts[REASONS[kind]] += loci.n_bases - rest.n_bases
            loci = rest
        return counts

    def losses(self, loci: Stretches) -> tuple[Skips, int]:
        """The skipped sites of `loci` that may be true SNPs, and all bases of their classes."""
        counts = {REASONS[k]: int(loci.contains(own).sum()) for k, own in self.lost.items()}
        bases = Stretches.union(*(self.skipped[kind] for kind in _MAY_BE_SNPS))
        return +Skips(counts), (loci & bases).n_bases


class SiteCounter:
    """`add` each block's sites. Only what is no plain SNP is kept, and that as stretches."""

    def __init__(self, options: Data) -> None:
        self._unlinked = options.unlinked
        self.counts = np.zeros(len(CLASSES), np.int64)
        self._bases: dict[int, list[Stretches]] = defaultdict(list)
        self._lost: dict[int, list[np.ndarray]] = {k: [np.zeros(0, np.int64)] for k in _MAY_BE_SNPS}
        self._n_invariant = self.n_variable = 0  # bases

    @property
    def skipped(self) -> Skips:
        return +Skips({REASONS[kind]: int(self.counts[kind]) for kind in CLASSES if kind != SNP})

    def add(
        self,
        classes: np.ndarray,
        offered: np.ndarray,
        found: Calls,
        places: np.ndarray,
        records: tuple[np.ndarray, np.ndarray],
    ) -> None:
        """`records` are the starts and ends of the sites' records."""
        self.counts += np.bincount(classes, minlength=len(CLASSES))
        starts, ends = records
        self._n_invariant += int((ends - starts)[offered == NO_VARIANT].sum())
        snps, varies = classes == SNP, found.n_carried > 1
        self.n_variable += int(np.sum(snps & varies & found.enough))
        if not self._unlinked:  # or else SNPs that do not vary may lie at made-up positions
            self._n_invariant += int(np.sum(snps & ~varies))
        classes = np.where(snps & ~found.enough, _UNCALLED_SNP, classes)
        noted = (classes != SNP) | (ends - starts > 1)
        for kind in np.flatnonzero(np.bincount(classes[noted])).tolist():
            own = noted & (classes == kind)
            if kind == MULTIALLELIC:
                self.lose(places[own])
                continue
            self._bases[kind].append(Stretches.of(starts[own], ends[own]))
            if kind in self._lost:
                self._lost[kind].append(places[own & varies])

    def lose(self, multiallelic: np.ndarray) -> None:
        self._bases[MULTIALLELIC].append(Stretches.of(multiallelic, multiallelic + 1))
        self._lost[MULTIALLELIC].append(multiallelic)

    @property
    def may_list_all_sites(self) -> bool:
        return bool(self._n_invariant > 2 * self.n_variable)

    def coverage(self, snps: np.ndarray) -> Coverage:
        """`snps` are the places of all, if the file `may_list_all_sites`."""
        bases = {kind: Stretches.union(*self._bases[kind]) for kind in range(_UNLISTED)}
        skipped = {kind: bases[kind] for kind in CLASSES if kind not in (SNP, INVARIANT)}
        if self.may_list_all_sites:
            listed = Stretches.union(Stretches.of(snps, snps + 1), *bases.values())
            # A file that was cut down from a larger sample has invariant sites too, but scattered.
            beside = listed.contains(snps - 1) | listed.contains(snps + 1)
            if 2 * beside.sum() > len(snps):
                skipped |= {_UNCALLED_SNP: bases[_UNCALLED_SNP], _UNLISTED: ~listed}
        lost = {kind: np.unique(np.concatenate(own)) for kind, own in self._lost.items()}
        return Coverage(skipped, lost)


def shared_positions(
    places: np.ndarray, letters: np.ndarray, calls: np.ndarray, unlinked: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which SNPs are one line of a multiallelic site, and which repeat an earlier line.

    `letters` are as in `Records`. Lines whose ALT nobody has are neither.
    """
    split, repeated = np.zeros((2, len(places)), bool)
    if (places[1:] > places[:-1]).all():  # the usual case needs no sorting
        return split, repeated
    _, site, counts = np.unique(places, return_inverse=True, return_counts=True)
    # A site has at most three other bases, so more lines mean that positions are placeholders.
    shared = (counts[site] > 1) & (counts[site] <= 3) & (letters[:, 0] > 0)
    rows = np.flatnonzero(shared)
    rows = rows[calls[rows].max(axis=1) > 0]
    _, firsts, site = np.unique(places[rows], return_index=True, return_inverse=True)
    first = rows[firsts][site]
    later = rows != first
    own, earlier = calls[rows], calls[first]
    alike = (np.sort(letters[rows, 1:]) == np.sort(letters[first, 1:])).all(axis=1)
    uncalled = (own < 0) | (earlier < 0)
    # Where nobody has REF, the two lines of a split site mirror each other.
    mirrored = ~alike & ((own + earlier == 2) | uncalled).all(axis=1)
    # Positions are placeholders, too, on a contig with several lines that cannot be of one site.
    # Overlapping loci of Stacks may call a site twice, so other calls alone do not show that.
    differ = ((own != earlier) & ~uncalled).any(axis=1)
    clash = np.where(alike, differ & unlinked, letters[rows, 0] != letters[first, 0])
    contigs = places[rows] >> POSITION_BITS
    n_clashes, n_later = np.bincount(contigs, clash), np.bincount(contigs, later)
    located = (n_clashes < np.maximum(n_later / 4, 3))[contigs]
    split[rows] = located & (np.bincount(site, ~alike & ~mirrored) > 0)[site]
    repeated[rows] = located & later
    return split, repeated
