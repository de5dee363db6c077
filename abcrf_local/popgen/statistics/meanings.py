"""What the codes of statistics stand for. A new family of statistics needs a line here.

A name is a code, an underscore, and then the samples. A code is a family and perhaps a suffix.
"""

import re
from collections.abc import Sequence

_RECOGNISED = 0.8  # with a smaller share of known codes, a table's names are someone else's

_FAMILIES = {
    # SNPs
    r"ML[1-4]p": "share of loci at which these samples are fixed for one allele",
    "HW": "heterozygosity within the sample",
    "HB": "heterozygosity between the two samples",
    "FST1": "FST specific to the sample",
    "FST[2-4]?": "FST: differentiation among these samples",
    "FSTG": "FST among all samples",
    "NEI": "Nei's distance",
    "AML|SML": "admixture: the second sample's share in the first, the rest being the third's",
    "F3": "f3, negative if the first sample is a mixture of the other two",
    "F4": "f4, zero if the first two samples are related to the last two by a tree",
    # Sequences
    "PI": "nucleotide diversity per base",
    "SEG": "segregating sites per base",
    "TAJD|DTA": "Tajima's D, negative when rare alleles abound",
    "DXY": "divergence per base between the two samples",
    "DA": "net divergence per base between the two samples",
    "SHARED": "sites per base that vary in both samples",
    "FIXED": "sites per base at which the two samples are fixed for different alleles",
    "PRIVATE": "sites per base that vary in the first sample and not in the second",
    "CORpi": "correlation over loci of the two samples' diversities",
    "CORdxypi": "correlation over loci of divergence and diversity",
    "CORfstpi": "correlation over loci of FST and diversity",
    "CORfstdxy": "correlation over loci of FST and divergence",
    "NHA": "number of haplotypes",
    "HAD": "haplotype diversity",
    "NSS": "number of segregating sites",
    "PSS": "number of sites that segregate in this sample alone",
    "MPD": "mean number of pairwise differences",
    "VPD": "variance of the pairwise differences",
    "MNS": "mean count of a segregating site's rarest base",
    "VNS": "variance of the count of a segregating site's rarest base",
    "NH2": "number of haplotypes in the two samples together",
    "NS2": "number of segregating sites in the two samples together",
    "MP2": "mean pairwise differences within the two samples",
    "MPB": "mean pairwise differences between the two samples",
    "HST": "Hudson's FST",
    "HAB": "chance that haplotypes from the two samples differ",
    # Linkage
    "LD": "linkage disequilibrium, r², at this distance",
    "ALD": "the first sample's linkage disequilibrium that admixture of the next two would leave",
    "ROH": "share of the genome in runs of homozygosity at least this long",
    "IBS": "share of the genome in stretches this long where two individuals may share a haplotype",
    # Microsatellites
    "NAL": "number of alleles",
    "HET": "gene diversity",
    "VAR": "variance of allele length",
    "MGW": "Garza and Williamson's M, low after a bottleneck",
    "N2P": "number of alleles in the two samples together",
    "H2P": "gene diversity of the two samples together",
    "V2P": "variance of allele length in the two samples together",
    "LIK": "how unlikely the first sample's genotypes are in the second",
    "DAS": "allele sharing between the two samples",
    "DMU?2": "(δμ)², the squared difference in mean allele length",
    # Errors and spectra
    "FIS": "FIS, the deficit of heterozygotes",
    "FISdepth": "FIS in shallow calls less that in deep ones",
    "HEX": "share of sites at which over three in four individuals are heterozygous",
    "FHOMG?": "excess of homozygotes for other samples' alleles, as imputed calls leave (z-score)",
    "LEAK1G?": "share of other samples' alleles of which this one has a single copy",
    "LEAK2G?": "share of other samples' alleles of which this one has two copies",
    "LEAKlowG?": "share of other samples' alleles of which this one has a few copies",
    "RARE": "sites by an allele's copies in each sample",
    "fSFS": "folded site frequency spectrum",
    "SFS": "spectrum of the derived allele's frequency",
    "fJSFS": "folded joint spectrum of the two samples",
    "JSFS": "joint spectrum of the derived allele in the two samples",
    r"fBSFS\d+": "folded spectrum of these samples, in classes of frequency",
    r"BSFS\d+": "spectrum of the derived allele in these samples, in classes of frequency",
}
_SUFFIXES = {
    "": "",
    "m": "mean over loci",
    "v": "variance over loci",
    "vp": "variance over polymorphic loci",
    "p": "share of loci with any",
    r"q0?(\d+)": r"\1% quantile over loci",
}
# DIYABC 2 named its SNP statistics by a letter and one of four summaries.
_OLD_FAMILIES = {"H": "gene diversity", "F": "FST", "N": "Nei's distance", "A": "admixture"}
_OLD_SUMMARIES = {
    "P0": "share of loci at which it is zero",
    "M1": "mean over loci at which it is not zero",
    "V1": "variance over loci at which it is not zero",
    "MO": "mean over loci",
}
# How a name ends, where that is more than its samples.
_ENDINGS = {
    "RARE": "It ends in the copies: 0, 1, 2, low (up to a quarter), mid, high, all but2, all but1, "
    "or all. So 1.0 is one copy in the first sample and none in the second.",
    "A?LD": "It ends in the least distance of its class.",
    r"(FHOM|LEAK\w+)G": "Over all samples together.",
    "f?J?SFS": "An ending such as 3of20 counts the sites with 3 copies among 20.",
    r"f?BSFS\d+": "It ends in each sample's class, from 0 (absent) to the last (fixed).",
}


def _meaning(code: str) -> str:
    for family, words in _FAMILIES.items():
        if start := re.match(f"(?:{family})(?![A-Z\\d])", code):
            for suffix, summary in _SUFFIXES.items():
                if end := re.fullmatch(suffix, code[start.end() :]):
                    return f"{words} ({end.expand(summary)})" if summary else words
    if code[:1] in _OLD_FAMILIES and code[1:] in _OLD_SUMMARIES:
        return f"{_OLD_FAMILIES[code[0]]} ({_OLD_SUMMARIES[code[1:]]})"
    return ""


def _code(name: str) -> str:
    code, separator, _ = name.partition("_")
    return code if separator else ""


class Meanings:
    """Of one table's statistics; none if they do not follow our names, or DIYABC's."""

    def __init__(self, names: Sequence[str]) -> None:
        codes = [*map(_code, names)]
        known = {code: words for code in dict.fromkeys(codes) if (words := _meaning(code))}
        n_known = sum(code in known for code in codes)
        self._by_code = known if n_known >= _RECOGNISED * len(codes) else {}

    def of(self, name: str) -> str:
        return self._by_code.get(_code(name), "")

    def glossary(self) -> list[tuple[str, str, str]]:
        """Each code, its meaning, and how to read the end of its names."""
        return [
            (
                code,
                words,
                "".join(e for family, e in _ENDINGS.items() if re.fullmatch(family, code)),
            )
            for code, words in self._by_code.items()
        ]
