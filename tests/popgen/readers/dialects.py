"""One set of genotypes, written as many programs would.

Two samples of five, and a last individual who is in neither. Bases from `CALLED` on have no calls.
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np

NAMES = [f"{sample}{number}" for sample in "ab" for number in range(5)] + ["z0"]
N_CONTIGS, LENGTH, CALLED = 30, 150, 120


class Snp(NamedTuple):
    contig: int
    position: int  # from 1
    ref: str
    alt: str
    unused: str  # a third base
    alleles: np.ndarray  # (individuals, 2): 0, 1, or -1 twice for a missing call


def draw(rng):
    snps = []
    for contig, position in np.argwhere(rng.random((N_CONTIGS, CALLED)) < 0.08) + 1:
        alleles = (rng.random((len(NAMES), 2)) < rng.random() ** 3).astype(int)
        alleles[rng.integers(len(NAMES))] = -1
        snps.append(Snp(contig, position, *rng.permutation(list("ACGT"))[:3], alleles))
    return snps


def cells(alleles, indices=(0, 1), missing="./.", extras=("", "", ""), mark="/"):
    """`extras` follow calls with 0, 1 and 2 copies of ALT."""
    return [
        missing if one < 0 else f"{indices[one]}{mark}{indices[two]}{extras[one + two]}"
        for one, two in alleles
    ]


def line(snp, ref=None, alt=None, keys="GT", calls=None, info=".", shift=0):
    start = f"c{snp.contig}", snp.position + shift, ".", ref or snp.ref, alt or snp.alt
    return "\t".join(map(str, [*start, 50, "PASS", info, keys, *(calls or cells(snp.alleles))]))


def invariant(contig, position, cell, alt=".", keys="GT", info="."):
    start = f"c{contig}", position, ".", "A", alt, ".", ".", info, keys
    return "\t".join(map(str, [*start, *[cell] * len(NAMES)]))


def plain(snps, rng):
    return map(line, snps)


def bcftools(snps, rng):
    """`call -c` gives a genotype to those without reads."""
    extras = ":0,30,90", ":30,0,30", ":90,30,0"
    for snp in snps:
        yield line(snp, keys="GT:PL", calls=cells(snp.alleles, missing="0/1:0,0,0", extras=extras))


def angsd(snps, rng):
    extras = ":0.000,-1.2,-9", ":-3,0.000,-3", ":-9,-1.2,0.000"
    for snp in snps:
        calls = cells(snp.alleles, missing="1/1:-0.000,0.000,0.000", extras=extras)
        yield line(snp, keys="GT:GL", calls=calls)


def gatk(snps, rng):
    """A no-call is 0/0, and a deletion of the last individual spans some sites."""
    for snp in snps:
        calls = cells(snp.alleles, (0, 2), "0/0:0,0,0:0:0", [":4,0,4:8:40"] * 3)
        yield line(snp, alt=f"*,{snp.alt}", keys="GT:AD:DP:GQ", calls=[*calls[:-1], "0/1"])


def stacks(snps, rng):
    """REF is the commoner allele."""
    for snp in snps:
        swapped = snp.alleles.sum() > len(NAMES)
        calls = cells(snp.alleles, (1, 0) if swapped else (0, 1), "./.:.:.", [":9:5,4"] * 3)
        yield line(snp, *((snp.alt, snp.ref) if swapped else ()), keys="GT:DP:AD", calls=calls)


def ipyrad(snps, rng):
    """Only the last individual has the third base, which may be REF."""
    for snp in snps:
        order = rng.permutation(3)
        ref, *alts = np.array([snp.ref, snp.alt, snp.unused])[order]
        indices = np.argsort(order)
        calls = cells(snp.alleles, indices, "./.:0:0,0,0,0", [":9:5,4,0,0"] * 3)
        calls[-1] = f"{indices[2]}/{indices[2]}"
        yield line(snp, ref, ",".join(alts), "GT:DP:CATG", calls)


def split(snps, rng):
    """As `ipyrad`, after `bcftools norm -m-`, with an insertion of the last individual."""
    for snp in snps:
        absent = cells(snp.alleles, (0, 0))[:-1]
        if rng.random() < 0.5:
            yield line(snp, alt=snp.unused, calls=[*absent, "1/1"])
            yield line(snp)
        else:
            yield line(snp, snp.unused, snp.ref, calls=cells(snp.alleles, (1, 0)))
            yield line(snp, snp.unused, snp.alt)
        yield line(snp, alt=f"{snp.ref}TT", calls=[*absent, "0/1"])


def plink(snps, rng):
    return (line(snp, "2", "1", calls=cells(snp.alleles, (1, 0)), info="PR") for snp in snps)


def tskit(snps, rng):
    return (line(snp, "0", "1", calls=cells(snp.alleles, missing=".|.", mark="|")) for snp in snps)


def lower_case_and_half_calls(snps, rng):
    for snp in snps:
        calls = cells(snp.alleles, missing=str(rng.choice(["./1", "0/.", "."])))
        yield line(snp, snp.ref.lower(), snp.alt.lower(), calls=calls)


def freebayes(snps, rng):
    """Neighbours make haplotypes. A gap at one of them is written as an N."""
    for _, group in groupby(snps, lambda snp: (snp.contig, (snp.position - 1) // 6)):
        first, *_ = group = list(group)
        start = (first.position - 1) // 6 * 6 + 1
        haplotypes = np.full((2 * len(NAMES) + 1, 6), "T")
        for snp in group:
            letters = np.array([snp.ref, snp.alt, "N"])
            haplotypes[:, snp.position - start] = letters[[0, *snp.alleles.ravel()[:-2], 1, 1]]
        ref, *copies = map("".join, haplotypes)
        alleles = list(dict.fromkeys([ref, *copies]))
        pairs = np.reshape([*map(alleles.index, copies)], (-1, 2))
        calls = [f"{one}/{two}" for one, two in pairs]
        yield line(first, ref, ",".join(alleles[1:]), calls=calls, shift=start - first.position)


def all_sites(snps, rng, alt="."):
    """Sites without calls have ./., or no line."""
    at = {snp[:2]: snp for snp in snps}
    for contig, position in np.argwhere(np.ones((N_CONTIGS, LENGTH))) + 1:
        if (contig, position) in at:
            yield line(at[contig, position])
        elif position <= CALLED or contig % 2:
            yield invariant(contig, position, "0/0" if position <= CALLED else "./.", alt)


def all_sites_with_alt(snps, rng):
    """As ANGSD and simulators write them."""
    return all_sites(snps, rng, "T")


def merged_gvcf(snps, rng):
    def block(contig, start, end, cell="0/0:9:30"):
        return invariant(contig, start, cell, "<NON_REF>", "GT:MIN_DP:GQ", f"END={end}")

    for contig in range(1, N_CONTIGS + 1):
        start = 1
        for snp in (snp for snp in snps if snp.contig == contig):
            if snp.position > start:
                yield block(contig, start, snp.position - 1)
            yield line(snp, alt=f"<NON_REF>,{snp.alt}", calls=cells(snp.alleles, (0, 2)))
            start = snp.position + 1
        if start <= CALLED:
            yield block(contig, start, CALLED)
        yield block(contig, CALLED + 1, LENGTH, "0/0:0:0")


WITH_INVARIANT_SITES = [all_sites, all_sites_with_alt, merged_gvcf]
DIALECTS = [bcftools, angsd, gatk, stacks, ipyrad, split, plink, tskit, lower_case_and_half_calls]
DIALECTS += [freebayes, *WITH_INVARIANT_SITES]


def write(path, lines):
    header = [f"##contig=<ID=c{each + 1},length={LENGTH}>" for each in range(N_CONTIGS)]
    columns = "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *NAMES])
    path.write_text("\n".join(["##fileformat=VCFv4.3", *header, columns, *lines, ""]))
    (path.parent / "map.txt").write_text("".join(f"{name} {name[0]}\n" for name in NAMES))
    bed = "".join(f"c{each + 1}\t0\t{CALLED}\n" for each in range(N_CONTIGS))
    (path.parent / "called.bed").write_text(bed)
