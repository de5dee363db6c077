"""Tests for individuals that are no random draw from their sample's population.

Each asks for a large effect as well as significance: against the noise of unlinked loci, and
against the spread among the sample's other members. docs/genotypes.md gives the rules.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # which loads `special` only when individuals are screened

from abcrf_local.popgen.filters.genotypes import MISSING

FALSE_ALARMS = 1e-3  # for each test, over all individuals or pairs
MIN_MEMBERS = 4  # of a sample whose members are compared with each other
MAX_FOR_KINSHIP = 3000  # individuals; time and memory grow with the number of pairs
LOW_CALL_RATE = 0.3  # times the sample's median
HETEROZYGOSITY_RANGE = 0.4, 1.5  # times the sample's median
FOREIGN, MIXED = 0.75, 0.3  # share of the way to another sample
DUPLICATE, FIRST_DEGREE, SECOND_DEGREE = 0.354, 0.177, 0.125  # kinship
MIN_Z = 5.0
PEDIGREE_Z = 6.0  # kinship in a pedigree has a longer tail than noise has


class Suspect(NamedTuple):
    individual: int
    reason: str
    certain: bool = True


@dataclass(frozen=True, eq=False)
class Panel:
    """Unlinked loci. A SNP has a row for one of its alleles, and a microsatellite for each."""

    calls: np.ndarray  # (alleles, individuals): copies, or MISSING
    starts: np.ndarray  # each locus's first row
    ploidy: int
    samples: np.ndarray  # of each individual
    names: list[str]
    sample_names: list[str]

    def of_individuals(self, wanted: np.ndarray) -> "Panel":
        names = [self.names[each] for each in wanted]
        calls, samples = self.calls[:, wanted], self.samples[wanted]
        return Panel(calls, self.starts, self.ploidy, samples, names, self.sample_names)

    def members(self, at_least: int = 1) -> Iterator[np.ndarray]:
        everyone = (np.flatnonzero(self.samples == each) for each in range(len(self.sample_names)))
        return (each for each in everyone if len(each) >= at_least)

    def by_locus(self, values: np.ndarray) -> np.ndarray:
        return values if len(self.starts) == len(values) else np.add.reduceat(values, self.starts)

    @property
    def rows_per_difference(self) -> int:
        """How many rows change when one allele replaces another."""
        return 1 if len(self.starts) == len(self.calls) else 2

    @property
    def typed(self) -> np.ndarray:
        return self.calls[self.starts] != MISSING

    @property
    def heterozygous(self) -> np.ndarray:
        return self.by_locus(self.calls == 1) > 0


def poorly_called(panel: Panel) -> Iterator[Suspect]:
    n_loci, n_typed = len(panel.starts), panel.typed.sum(axis=0)
    for members in panel.members(at_least=2):
        usual = np.median(n_typed[members]) / n_loci
        for each in members[n_typed[members] < LOW_CALL_RATE * usual * n_loci]:
            if scipy.special.bdtr(n_typed[each], n_loci, min(usual, 0.9)) < FALSE_ALARMS / len(
                n_typed
            ):
                missing = f"{1 - n_typed[each] / n_loci:.0%} of its calls are missing"
                yield Suspect(each, f"{missing}, against {1 - usual:.0%} in its sample")


def misplaced(panel: Panel) -> Iterator[Suspect]:
    """Individuals that lie much nearer to another sample than their sample's other members do."""
    groups = list(panel.members(at_least=2))
    alleles = [_Alleles(panel.calls[:, members]) for members in groups]
    for members, own in zip(groups, alleles, strict=True):
        if len(members) < MIN_MEMBERS:
            continue
        nearest: dict[int, tuple[float, Suspect]] = {}
        for others, other in zip(groups, alleles, strict=True):
            if other is own:
                continue
            name = panel.sample_names[panel.samples[others[0]]]
            for each, share, gain, certain in _drawn_toward(panel, own, other):
                reason = f"its genotypes lie {share:.0%} of the way to {name}"
                if certain:
                    reason = f"its genotypes belong to {name}"
                if gain > nearest.get(each, (-np.inf,))[0]:
                    nearest[each] = gain, Suspect(members[each], reason, certain)
        yield from (suspect for _, suspect in nearest.values())


class _Alleles:
    """A sample's mean copies of each allele and their squared error; also without each member."""

    def __init__(self, calls: np.ndarray) -> None:
        self.called = calls != MISSING
        self.copies = calls.clip(0).astype(np.float32)
        terms = self.called.astype(np.float32), self.copies, self.copies**2
        sums = [term.sum(axis=1, keepdims=True) for term in terms]
        self.n = sums[0]
        self.mean, self.error = self._estimate(*sums)
        rest = (total - term for total, term in zip(sums, terms, strict=True))
        self.mean_of_rest, self.error_of_rest = self._estimate(*rest)

    @staticmethod
    def _estimate(
        n: np.ndarray, total: np.ndarray, squares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        n = n.clip(2)
        return total / n, (squares / n - (total / n) ** 2) / (n - 1)


def _drawn_toward(
    panel: Panel, own: _Alleles, other: _Alleles
) -> Iterator[tuple[int, float, float, bool]]:
    """Outliers on the line to the other sample: who, the share of the way, how much nearer it is
    to the other sample, and whether it surely belongs there."""
    used = own.called & (own.n > 2) & (other.n > 1)
    direction = (other.mean - own.mean_of_rest) * used
    # Without the errors of the means, a member expects 0 and one of the other sample `lengths`.
    steps = (own.copies - own.mean_of_rest) * direction - own.error_of_rest * used
    lengths = direction**2 - (own.error_of_rest + other.error) * used
    steps, lengths, used = panel.by_locus(steps), panel.by_locus(lengths), panel.by_locus(used) > 0
    length = lengths.sum(axis=0)
    if np.median(length) <= 0:
        return
    length = length.clip(np.median(length) * 1e-3)
    raw = steps.sum(axis=0) / length
    centre = np.median(raw)
    if centre >= FOREIGN:
        return
    shares = (raw - centre) / (1 - centre)
    rest = shares <= MIXED
    locus_variances = (steps[:, rest] ** 2).sum(axis=1) / used[:, rest].sum(axis=1).clip(1)
    variances = np.maximum(locus_variances @ used, ((steps - raw * lengths) ** 2).sum(axis=0))
    noise = np.sqrt(variances) / length
    few = bool(3 * np.count_nonzero(~rest) <= len(rest))
    for each in np.flatnonzero(~rest).tolist():
        nearer = raw[shares <= FOREIGN] if shares[each] > FOREIGN else raw[rest]
        spread, z = nearer.std(ddof=1), MIN_Z
        if spread > 2 * np.median(noise):  # ancestry varies, and few members say by how much
            z = max(z, -scipy.special.stdtrit(len(nearer) - 1, FALSE_ALARMS / len(raw)))
        if raw[each] - centre > z * max(noise[each], spread):
            pure = shares[each] > FOREIGN and raw[each] > min(0.9, 1 - 4 * noise[each])
            yield each, shares[each], (2 * raw[each] - 1) * length[each], few and pure


def odd_heterozygosity(panel: Panel) -> Iterator[Suspect]:
    """Far too many heterozygotes, as from mixed DNA, or far too few."""
    if panel.ploidy == 1:
        return
    low, high = HETEROZYGOSITY_RANGE
    all_typed, all_heterozygous = panel.typed, panel.heterozygous
    for members in panel.members(at_least=MIN_MEMBERS + 1):
        typed, heterozygous = all_typed[:, members], all_heterozygous[:, members]
        rates = heterozygous.sum(axis=1) / typed.sum(axis=1).clip(1)
        expected = (rates @ typed).clip(1e-9)
        ratios = heterozygous.sum(axis=0) / expected
        if not (usual := np.median(ratios)):
            continue
        ratios, noise = ratios / usual, 1 / np.sqrt(expected * usual)
        rest = (low <= ratios) & (ratios <= high)
        if 3 * np.count_nonzero(~rest) > len(rest):
            continue
        # Among inbred or thinly read individuals, a sound one is the most heterozygous.
        mean = _Alleles(panel.calls[:, members]).mean[:, 0]
        if_outbred = panel.by_locus(mean * (1 - mean / 2)) @ typed / panel.rows_per_difference
        sound = (ratios > 1) & (heterozygous.sum(axis=0) < 1.25 * if_outbred)
        for each in np.flatnonzero(~rest & ~sound):
            ratio = ratios[each]
            spread = max(noise[each] * np.sqrt(max(ratio, 1)), ratios[rest].std(ddof=1))
            if abs(ratio - 1) > MIN_Z * spread:
                reason = f"it has {ratio:.2f} times its sample's heterozygosity"
                yield Suspect(members[each], reason)


def related(panel: Panel, spared: np.ndarray, in_pedigree: bool = False) -> Iterator[Suspect]:
    """The fewest individuals, found greedily, without whom no duplicates or close kin remain."""
    typed = panel.typed.astype(np.float32)
    shared = (typed.T @ typed).clip(1)
    distances = _squared_distances(panel)
    identical = _identical(panel, typed, distances)
    raw, kinship, significant = _kinship(panel, typed, distances)
    kin = significant & (
        kinship > (_beyond_chance(panel, kinship) if in_pedigree else SECOND_DEGREE)
    )
    linked = identical | (kin & _unlike_hybrids(panel, distances / shared, kin | identical))
    doubtful = kin & (raw > FIRST_DEGREE) & ~linked

    def describe(each: int, partners: np.ndarray) -> str:
        partner = partners[np.argmin((distances[each] / shared[each])[partners])]
        if identical[each, partner] or kinship[each, partner] > DUPLICATE:
            return f"a duplicate of {panel.names[partner]}"
        return f"a close relative of {panel.names[partner]} (kinship {kinship[each, partner]:.2f})"

    n_links, n_typed = linked.sum(axis=1), typed.sum(axis=0)
    present = np.ones(len(n_links), bool)
    while (candidates := np.flatnonzero(present & ~spared & (n_links > 0))).size:
        each = candidates[np.lexsort((-n_typed[candidates], n_links[candidates]))[-1]]
        yield Suspect(each, f"it is {describe(each, np.flatnonzero(linked[each] & present))}")
        present[each] = False
        n_links -= linked[each]
    doubtful &= np.tril(np.outer(present, present))  # each pair is named once
    for each in np.flatnonzero(doubtful.any(axis=1)).tolist():
        reason = f"it seems {describe(each, np.flatnonzero(doubtful[each]))}"
        yield Suspect(each, f"{reason}, but so do hybrids and merged paralogs", certain=False)


def _beyond_chance(panel: Panel, kinship: np.ndarray) -> np.ndarray:
    """The least kinship of each pair that a simulated pedigree would not give by chance.

    A small population's sample has many relatives, and leaving them out would hide its size.
    """
    least = np.full(len(kinship), FIRST_DEGREE)
    for members in panel.members(at_least=MIN_MEMBERS):
        within = kinship[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        spread = 1.48 * np.median(np.abs(within - np.median(within)))  # a robust SD
        least[members] = max(FIRST_DEGREE, np.median(within) + PEDIGREE_Z * spread)
    return np.maximum.outer(least, least)


def _squared_distances(panel: Panel) -> np.ndarray:
    """Between individuals, over the loci typed in both. One differing allele counts 1."""
    called = (panel.calls != MISSING).astype(np.float32)
    copies = panel.calls.clip(0).astype(np.float32)
    squares = (copies**2).T @ called
    distances = squares + squares.T - 2 * (copies.T @ copies)
    return distances / panel.rows_per_difference


def _kinship(panel: Panel, typed: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, ...]:
    """KING's robust estimate, raw and against its sample, and whether that is clearly above 0."""
    heterozygous = panel.heterozygous.astype(np.float32).T @ typed * (panel.ploidy == 2)
    heterozygous = (heterozygous + heterozygous.T).clip(1)
    raw = (1 - distances / heterozygous) / 2
    # Lost heterozygotes and inbreeding put the whole sample below 0, and would hide its kin.
    usual = np.zeros(len(raw), np.float32)
    for members in panel.members(at_least=MIN_MEMBERS):
        within = raw[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        usual[members] = np.clip(np.quantile(within, 0.75), -0.25, 0)
    usual = np.maximum.outer(usual, usual)
    kinship = (raw - usual) / (1 - 2 * usual)
    error = np.sqrt(0.75 / heterozygous)  # at its greatest, when all alleles are common
    significant = (
        kinship > -scipy.special.ndtri(2 * FALSE_ALARMS / max(len(kinship), 4) ** 2) * error
    )
    np.fill_diagonal(significant, False)
    return raw, kinship, significant


def _identical(panel: Panel, typed: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Pairs with under a tenth of the expected mismatches, beyond chance by Chernoff's bound.

    This needs no heterozygotes and few loci, so it serves haploids, selfers and microsatellites.
    """
    weights = np.random.default_rng(0).integers(1, 2**40, (len(panel.calls), 1))
    chances = np.zeros_like(typed)  # that two members of an individual's sample differ
    for members in panel.members():
        codes = np.sort(panel.by_locus(panel.calls[:, members] * weights), axis=1)
        places = np.arange(len(members))
        run_starts = np.maximum.accumulate(places * (codes != np.roll(codes, 1, axis=1)), axis=1)
        matches = ((2 * (places - run_starts) + 1) * (codes >= 0)).sum(axis=1)
        chances[:, members] = 1 - (matches / (codes >= 0).sum(axis=1).clip(1) ** 2)[:, None]
    chances *= typed
    expected = chances.T @ typed
    log_chance = 3 * distances + np.log1p(chances * np.expm1(-3, dtype=np.float32)).T @ typed
    found = (distances <= expected / 10) & (log_chance < np.log(2 * FALSE_ALARMS / expected.size))
    np.fill_diagonal(found, False)
    return found & found.T


def _unlike_hybrids(panel: Panel, distances: np.ndarray, kin: np.ndarray) -> np.ndarray:
    """Hybrids share heterozygous sites as kin do. But kin are far closer than the closest tenth of
    the sample's other pairs, and no more heterozygous than its other members."""
    heterozygosity = panel.heterozygous.sum(axis=0) / panel.typed.sum(axis=0).clip(1)
    closest, excess = np.zeros((2, len(kin)))
    for members in panel.members():
        within = np.ix_(members, members)
        if (others := distances[within][np.triu(~kin[within], 1)]).size:
            closest[members] = np.quantile(others, 0.1)
        without_kin = members[~kin[within].any(axis=1)]
        usual = np.median(heterozygosity[without_kin if without_kin.size else members])
        excess[members] = heterozygosity[members] / max(usual, 1e-9) - 1
    close = distances < 0.7 * np.minimum.outer(closest, closest)
    return close & (np.minimum.outer(excess, excess) < 0.15)
