"""Biallelic sites as allele counts, and the rules that decide which of them are used."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from abcrf_local.popgen.findings import AlleleFilter, Reason, Skips
from abcrf_local.popgen.markers.options import BiallelicOptions

MIN_COPIES = 2  # in each sample; unbiased diversity is undefined below it


@dataclass(frozen=True, eq=False)
class Sites:
    """Arrays are int32 (sites, samples)."""

    counts: np.ndarray  # copies of one allele, the derived one if known; reads if pooled
    copies: np.ndarray  # gene copies called, or pooled
    depths: np.ndarray | None = None  # reads, if pooled

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: np.ndarray) -> "Sites":
        depths = None if self.depths is None else self.depths[rows]
        return Sites(self.counts[rows], self.copies[rows], depths)

    @property
    def totals(self) -> np.ndarray:
        """What `counts` are counted among."""
        return self.copies if self.depths is None else self.depths

    def minor_counts(self) -> np.ndarray:
        count = self.counts.sum(axis=1)
        return np.minimum(count, self.totals.sum(axis=1) - count)


@dataclass(frozen=True)
class FrequencyFilter:
    """How rare the minor allele may be, over all samples together."""

    maf: float = 0.0
    min_count: int = 1

    def least(self, totals: np.ndarray) -> np.ndarray:
        """The smallest minor count that passes at each site."""
        by_frequency = np.ceil(self.maf * totals.sum(axis=1) - 1e-9)
        return np.maximum(by_frequency, self.min_count).astype(np.int32)

    def __str__(self) -> str:
        return AlleleFilter(self.maf, self.min_count).limits() or "none"


def stated_filter(markers: BiallelicOptions) -> FrequencyFilter | None:
    if markers.maf is None and markers.min_count is None:
        return None
    return FrequencyFilter(markers.maf or 0.0, markers.min_count or 1)


def earlier_filter(sites: Sites, known: FrequencyFilter) -> FrequencyFilter | None:
    """The stricter filter that `sites` have been through, if none comes near the `known` one."""
    minor = sites.minor_counts()
    if len(minor) < 50 or (minor < 2 * known.least(sites.totals)).any():
        return None
    totals = sites.totals.sum(axis=1)
    by_count = FrequencyFilter(min_count=int(minor.min()))
    both = FrequencyFilter(float((minor / totals).min()), by_count.min_count)
    return both if (both.least(sites.totals) > by_count.min_count).any() else by_count


def depleted_filter(
    sites: Sites, sample_copies: np.ndarray, known: FrequencyFilter, tolerated: float
) -> FrequencyFilter | None:
    """A stricter filter, if the rarest class that passes `known` is under `tolerated` of the peak.

    The rarest class is the commonest under nearly any history. Divergence adds a peak at a
    sample's size, so only counts well below that are compared with it.
    """
    least = known.least(sites.totals)
    highest = int(least.max(initial=1))
    width = int(np.clip(max(sample_copies.min() // 4, 2) - highest + 1, 1, 10))
    spectrum = np.bincount(sites.minor_counts() - least, minlength=width)[:width]
    rarest, peak = spectrum[0], spectrum.max()
    if sample_copies.min() < 6 or rarest >= tolerated * (peak - 2.5 * np.sqrt(rarest + peak)):
        return None
    return FrequencyFilter(
        min_count=highest + int(spectrum.argmax()) + 1
    )  # the peak has losses too


class SiteMask:
    """Narrows down sites, counting each one under the first rule that it fails."""

    def __init__(self, n_sites: int, skipped: Skips) -> None:
        self.kept = np.ones(n_sites, bool)
        self.skipped = skipped.copy()

    def require(self, passed: np.ndarray, otherwise: str | Reason) -> None:
        self.skipped += Counter({otherwise: int((self.kept & ~passed).sum())})
        self.kept &= passed

    def choose(self, among_kept: np.ndarray, otherwise: str | Reason) -> None:
        """Keep these, given as indices among the sites that are still kept."""
        passed = np.zeros_like(self.kept)
        passed[np.flatnonzero(self.kept)[among_kept]] = True
        self.require(passed, otherwise)

    def require_calls(self, sites: Sites, full: np.ndarray, max_missing: float) -> None:
        """`full` holds each sample's gene copies when no call is missing."""
        few = f"with under {MIN_COPIES} {'called copies' if sites.depths is None else 'reads'}"
        self.require(sites.totals.min(axis=1) >= MIN_COPIES, f"{few} in some sample")
        complete = (sites.copies / full).min(axis=1) >= 1 - max_missing - 1e-9
        self.require(complete, f"with over {max_missing:.0%} of some sample missing")

    def require_frequency(self, sites: Sites, rule: FrequencyFilter) -> None:
        minor = sites.minor_counts()
        self.require(minor > 0, "monomorphic")
        self.require(minor >= rule.least(sites.totals), f"below minor allele {rule}")

    def reasons(self) -> str:
        return "; ".join(f"{count:,} {why}" for why, count in self.skipped.items()) or "none"
