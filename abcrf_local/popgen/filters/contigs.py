"""Which of a VCF's contigs a marker set uses, and whether those taken for autosomes are."""

import re
from collections.abc import Iterable

import numpy as np
import scipy  # which loads `special` only when it is used

from abcrf_local.errors import listing
from abcrf_local.popgen.filters.genotypes import MISSING, Genotypes
from abcrf_local.popgen.filters.options import SEX_LINKED
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.filters.sites import SiteMask, Sites
from abcrf_local.popgen.filters.thinning import spread
from abcrf_local.popgen.findings import Reason
from abcrf_local.popgen.readers.text import plain_contig
from abcrf_local.popgen.readers.vcf import VcfSites
from abcrf_local.popgen.setup import Setup

_SUGGESTIVE_NAME = re.compile(
    r"(chr|chrom|chromosome|lg|super|scaffold|group)[_.-]?[xyzw][0-9lr]?(?![a-z0-9])"
    r"|[_.|-][xyzw]$|^[xyzw]([lr]|het)?($|[_.|-][a-z])"
    r"|(^|chr|[_.|-])(mt|mtdna|mito)(?![a-z0-9])|mitochondri|mitogenome|chloroplast|plastid",
    re.I,
)
_NOTABLE_SHARE = 0.01  # of the SNPs; fewer move no statistic
_WHOLE_GENOME = 0.6  # a share that no sex chromosome has
_LONG = 100_000  # bases; over fewer, two alike haplotypes leave anyone homozygous
_FEW_HETEROZYGOTES, _EXPECTED_HETEROZYGOTES = 0.2, 4  # times those expected; the least to tell by
_DEFICIT = 0.75  # times those expected
_HOMOZYGOUS_BY_CHANCE = 0.03  # share of the individuals, at the least
_FALSE_ALARMS = 1e-3
_TESTED_CALLS = 2_000_000


def excluded_contigs(setup: Setup, names: Iterable[str]) -> set[str]:
    data = setup.options.data
    wanted = data.contigs or setup.inheritances[0].contigs
    patterns = (re.sub(r"^chr(?!\*)", "", each.lower()) for each in wanted or data.exclude_contigs)
    spellings = (f"(chr)?{re.escape(each)}".replace(r"\*", ".*") for each in patterns)
    listed = re.compile("|".join(spellings), re.I)
    return {name for name in names if bool(listed.fullmatch(name)) != bool(wanted)}


def require_contigs(setup: Setup, vcf: VcfSites, mask: SiteMask) -> None:
    data, file = setup.options.data, vcf.file
    excluded = excluded_contigs(setup, file.contigs)
    used = ~np.isin(vcf.contigs, [file.contigs[name] for name in excluded])
    if wanted := data.contigs or setup.inheritances[0].contigs:
        if len(excluded) == len(file.contigs):
            names = f"{listing(wanted)}, only on {listing(file.contigs, 5)}"
            cause = f"{file.path} has no record on {names}"
            raise setup.fault("data.contigs", f"{cause}; list these markers' contigs here")
        mask.require(used, Reason("on other contigs", "data.contigs"))
        return
    numbers = [int(name) for name in file.contigs if name.isdecimal() and len(name) < 9]
    stated = "exclude_contigs" in data.model_fields_set
    # PLINK has at most 95 autosomes, and numbers X, Y, XY and MT after the last one.
    if file.from_plink and not (stated or excluded) and 23 <= max(numbers, default=0) <= 99:
        raise setup.fault(
            "data.exclude_contigs",
            f"PLINK wrote {file.path}, and numbers X, Y and MT after the autosomes (23, 24 and 26 "
            f"in humans); list those of {listing(sorted(n for n in numbers if n >= 23))} that are "
            "not autosomes here, or write [] if all are",
        )
    why = f"on {listing(sorted(excluded), 5)}, taken as sex-linked or an organelle's"
    mask.require(used, Reason(why, "data.exclude_contigs"))


def question_autosomes(
    setup: Setup,
    vcf: VcfSites,
    genotypes: Genotypes,
    sites: Sites,
    kept: np.ndarray,
    report: FilterReport,
) -> None:
    """Ask about contigs that were taken for autosomes only because nothing else was said."""
    data, names = setup.options.data, list(vcf.file.contigs)
    if data.contigs or setup.inheritances[0].contigs or not data.exclude_contigs:
        return
    n_sites = np.bincount(vcf.contigs[kept], minlength=len(names))
    usual = {plain_contig(name) for name in SEX_LINKED}  # if these are in use, the config says so
    named = [
        each for each in np.flatnonzero(n_sites).tolist() if _SUGGESTIVE_NAME.search(names[each])
    ]
    signs = {"by name": [each for each in named if plain_contig(names[each]) not in usual]}
    if vcf.other_ploidy is not None:
        odd = np.bincount(vcf.contigs[kept], vcf.other_ploidy[kept].any(axis=1), len(names))
        mostly = 2 * odd > n_sites
        if _NOTABLE_SHARE < n_sites[mostly].sum() / max(kept.sum(), 1) < _WHOLE_GENOME:
            signs["by calls of another ploidy"] = np.flatnonzero(mostly).tolist()
    if genotypes.ploidy == 2:
        rows = np.flatnonzero(kept & (sites.minor_counts() > 0))
        rows = rows[spread(len(rows), _TESTED_CALLS // len(genotypes.names))]
        homozygous = _homozygous_contigs(vcf.places[rows], vcf.contigs[rows], genotypes[rows])
        signs["by individuals with hardly a heterozygous call there"] = homozygous
    found = (f"{listing(names[n] for n in own)} ({how})" for how, own in signs.items() if own)
    if suspects := " and ".join(found):
        before = listing(sorted(excluded_contigs(setup, names)))
        report.ask(
            setup,
            "odd_contigs",
            f"{vcf.file.path} seems to have sex chromosomes or organelles: {suspects}",
            "list them under `data.exclude_contigs`, where * stands for any letters"
            + (f", along with {before}" if before else "")
            + "; or, if they are autosomes",
        )


def _homozygous_contigs(places: np.ndarray, contigs: np.ndarray, snps: Genotypes) -> list[int]:
    """Those on which far more individuals lack heterozygotes than on the others, as one sex does.

    Each individual is held to its sample's allele frequencies, and to its own rate elsewhere.
    """
    notable = np.flatnonzero(np.bincount(contigs) >= _NOTABLE_SHARE * len(contigs))
    if not (long := [each for each in notable if np.ptp(places[contigs == each]) >= _LONG]):
        return []
    sites = snps.sites()
    pairs = (sites.copies * (sites.copies - 1.0)).clip(1)
    chances = (2 * sites.counts * (sites.copies - sites.counts) / pairs).astype(np.float32)
    parts = np.array([*(contigs == each for each in long), np.ones(len(contigs))], np.float32)
    found = parts @ (snps.calls == 1)
    outbred = parts @ (chances[:, snps.samples] * (snps.calls != MISSING))
    expected = outbred[:-1] * (found[-1] - found[:-1]) / (outbred[-1] - outbred[:-1]).clip(1)
    judged = expected >= _EXPECTED_HETEROZYGOTES
    n_judged = judged.sum(axis=1)
    n_homozygous = (judged & (found[:-1] < _FEW_HETEROZYGOTES * expected)).sum(axis=1)
    # Where haplotypes are few, those with a clear deficit on other contigs show what chance can do.
    low = np.maximum(_FEW_HETEROZYGOTES * expected, _DEFICIT * expected - np.sqrt(expected))
    shares, odd = (judged & (found[:-1] < low)).sum(axis=1) / n_judged.clip(1), []
    for each in np.flatnonzero(5 * n_homozygous > n_judged):
        others = np.delete(shares, each)[np.delete(n_judged, each) > 0]
        usual = max(np.median(others) if len(others) else 0, _HOMOZYGOUS_BY_CHANCE)
        chance = scipy.special.bdtrc(n_homozygous[each] - 1, n_judged[each], usual)
        if chance < _FALSE_ALARMS / len(long):
            odd.append(int(long[each]))
    return odd
