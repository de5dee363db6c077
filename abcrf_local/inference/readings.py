"""What a geneticist would make of statistics that lie outside the simulations."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_AGREEMENT = 0.8  # of the weight of a trait's statistics must point one way
_SHARE = 0.25  # of the weight of all faulty statistics must be that trait's


class Reading(NamedTuple):
    finding: str
    advice: str

    def __str__(self) -> str:
        return f"{self.finding}: {self.advice}"


class _Trait(NamedTuple):
    """Something that data can have too much or too little of. Patterns match names' beginnings."""

    rising: str  # the statistics that rise with it
    falling: str
    too_much: Reading | None
    too_little: Reading | None
    also_falling: str = "$"  # these fall for other reasons too, so alone they say nothing


_DIVERGENCE = _Trait(
    r"(FST[1-4G]?m?|FST[2-4G]vp?|NEI[mv]|DMU?2|LIK|HST)_"
    r"|RARE_.*_(0\.[a-z]\w+|(low|mid)\.0|\w+\.all)$",
    r"DAS_",
    Reading(
        "samples are more distinct than any scenario allows",
        "allow older splits, smaller sizes, a bottleneck or less migration; check for a cryptic "
        "species, and for samples that were genotyped in separate batches",
    ),
    Reading(
        "samples are more alike than any scenario allows",
        "allow more recent splits, larger sizes or more migration; check the population map",
    ),
    also_falling=r"RARE_.*_(1|2|low)\.(1|2|low)$",  # rare alleles that samples share
)
_HETEROZYGOTES = _Trait(
    r"HEX_",
    r"FISm?_",
    Reading(
        "too many heterozygotes",
        "look for merged paralogs, contaminated DNA, first-generation hybrids or clones; remove "
        "loci at which most individuals are heterozygous",
    ),
    Reading(
        "too few heterozygotes",
        "look for selfing, for several populations in one sample, and for low depth or null "
        "alleles; split such samples, raise `data.min_depth`, or widen the prior of "
        "`dropout_rate` or `null_allele_rate`",
    ),
)
_RARE_ALLELES = _Trait(
    r"RARE_.*_(1|0\.1|1\.0)$|f?SFS_.*_1of\d+$|f?JSFS_.*_(0of\d+\.1|1of\d+\.0)of\d+$",
    r"(TAJDm|HB[mv])_",
    Reading(
        "too many rare alleles",
        "add growth, of the ancestral population too; if the calls may be at fault, raise "
        "`markers.min_count` or widen the prior of `false_snp_share`",
    ),
    Reading(
        "too few rare alleles",
        "if the SNPs were filtered or chosen for being common, state the filter in `markers.maf`; "
        "otherwise add a decline or older structure, or look for merged paralogs",
    ),
    also_falling=r"HW[mv]_",
)
_OTHERS = [
    _Trait(
        r"(PIm?|SEGm?|HET|NAL|VAR|[HNV]2P|NHA|NSS|MPD|HAD|N[HS]2|MP2)_",
        "$",
        Reading(
            "more diversity than any scenario allows",
            "allow larger sizes or a higher mutation rate; check the number of bases, or the motif",
        ),
        Reading(
            "less diversity than any scenario allows",
            "allow smaller sizes, a bottleneck or a lower mutation rate; check that all the bases "
            "counted could be called",
        ),
    ),
    _Trait(
        r"MGW_",
        "$",
        None,
        Reading(
            "wide gaps among the allele lengths",
            "add a bottleneck, or allow longer steps with `multistep`; check `markers.motif`",
        ),
    ),
    _Trait(
        r"F3m_",
        "$",
        None,
        Reading(
            "a sample is more admixed than any scenario allows",
            "add an admixture for the sample that the F3 statistic names first",
        ),
    ),
]


def readings(z_scores: Mapping[str, float]) -> list[Reading]:
    """From each faulty statistic's own signed distance to the simulations. Empty if unclear."""
    first = [_read(trait, z_scores) for trait in (_DIVERGENCE, _HETEROZYGOTES)]
    # Divergence and paralogs shift the frequencies of the SNPs too.
    explained = first[0] or first[1] is _HETEROZYGOTES.too_much
    rest = _OTHERS if explained else [_RARE_ALLELES, *_OTHERS]
    return [each for each in (*first, *(_read(trait, z_scores) for trait in rest)) if each]


def _read(trait: _Trait, z_scores: Mapping[str, float]) -> Reading | None:
    def matching(pattern: str, sign: int) -> list[float]:
        return [sign * z for name, z in z_scores.items() if re.match(pattern, name)]

    telling = matching(trait.rising, 1) + matching(trait.falling, -1)
    votes = telling + matching(trait.also_falling, -1)
    above, below = sum(z for z in votes if z > 0), -sum(z for z in votes if z < 0)
    least = max(_AGREEMENT * (above + below), _SHARE * sum(map(abs, z_scores.values())))
    if not any(telling) or max(above, below) < least:
        return None
    return trait.too_much if above > below else trait.too_little
