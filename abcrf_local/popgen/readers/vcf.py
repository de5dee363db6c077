"""Allele counts per population from a VCF or BCF file, read a block at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.filters.sites import Sites

_BLOCK_CALLS = 2**20
_BASES = frozenset("ACGTacgt")
_PADDING = -2  # fills a call with fewer alleles than the site's others; -1 is a missing allele


@dataclass(frozen=True, eq=False)
class VcfSites:
    """The biallelic SNPs of a file. `sites` counts ALT alleles."""

    sites: Sites
    contigs: np.ndarray  # indices into `contig_names`
    contig_names: list[str]
    positions: np.ndarray  # from 0
    ancestral: np.ndarray  # by the AA tag: 0 REF, 1 ALT, -1 unknown
    other_ploidy: np.ndarray  # whether someone's call has another number of alleles
    skipped: Counter[str]


class Vcf:
    def __init__(self, path: Path) -> None:
        try:
            import cyvcf2
        except ImportError:
            raise InputError("reading a VCF needs cyvcf2, which Windows lacks; use WSL") from None
        cyvcf2.cyvcf2.set_htslib_log_level(1)  # errors only: it warns of each undeclared contig
        self.path = path
        try:
            self.file = cyvcf2.VCF(str(path.absolute()), lazy=True)
        except Exception as error:  # cyvcf2 raises nothing more specific
            raise InputError(
                f"{path} cannot be read as a VCF ({error}); check its header"
            ) from None
        self.individuals = [name.strip() for name in self.file.samples]
        if not self.individuals:
            raise InputError(f"{path} has no genotype columns; export it with them")

    def contig_lengths(self) -> dict[str, int]:
        """The contigs that the header declares, with 0 for an unstated length."""
        entries = (entry.info(extra=True) for entry in self.file.header_iter())
        contigs = (entry for entry in entries if entry.get("HeaderType") == "CONTIG")
        return {entry["ID"]: int(entry.get(b"length", 0)) for entry in contigs}

    def read(self, members: Sequence[Sequence[int]], ploidy: int, with_aa: bool) -> VcfSites:
        """Count alleles in each group of individuals."""
        columns = np.concatenate(members)
        starts = np.cumsum([0, *map(len, members[:-1])])
        n_rows = max(_BLOCK_CALLS // len(self.individuals), 1)
        calls: np.ndarray = np.full((n_rows, len(self.individuals), 3), _PADDING, np.int16)
        contigs: dict[str, int] = {}
        skipped: Counter[str] = Counter()
        blocks = []
        places: list[tuple[int, int, int]] = []

        def close_block() -> None:
            tallies = _tally(calls[: len(places), columns], starts, ploidy)
            blocks.append((*tallies, *np.array(places, np.int64).reshape(-1, 3).T))
            calls.fill(_PADDING)
            places.clear()

        for variant, alleles in self._snps(skipped):
            width = min(alleles.shape[1] - 1, 3)  # the last column is the phase
            calls[len(places), :, :width] = alleles[:, :width]
            contig = contigs.setdefault(variant.CHROM, len(contigs))
            places.append((contig, variant.start, _ancestral(variant) if with_aa else -1))
            if len(places) == n_rows:
                close_block()
        close_block()
        counts, copies, odd, indices, positions, ancestral = map(
            np.concatenate, zip(*blocks, strict=True)
        )
        sites = Sites(counts, copies)
        return VcfSites(sites, indices, list(contigs), positions, ancestral, odd, skipped)

    def _snps(self, skipped: Counter[str]) -> Iterator[tuple[Any, np.ndarray]]:
        n_read = 0
        try:
            for variant in self.file:
                alternatives = variant.ALT
                if variant.FILTER is not None:
                    skipped["with a FILTER other than PASS"] += 1
                elif len(alternatives) != 1:
                    skipped["multiallelic" if alternatives else "monomorphic"] += 1
                elif variant.REF not in _BASES or alternatives[0] not in _BASES:
                    skipped["not SNPs"] += 1
                else:
                    yield variant, variant.genotype.array()
                n_read += 1
        except Exception as error:  # cyvcf2 raises nothing more specific
            raise InputError(
                f"{self.path}: cannot read the genotypes of record {n_read + 1:,} ({error}); "
                "the file is cut short there, or has a blank or malformed line, or no GT field"
            ) from None


def _ancestral(variant: Any) -> int:
    base = str(variant.INFO.get("AA", "")).split("|")[0].upper()
    return 0 if base == variant.REF.upper() else 1 if base == variant.ALT[0].upper() else -1


def _tally(calls: np.ndarray, starts: np.ndarray, ploidy: int) -> tuple[np.ndarray, ...]:
    """ALT and called copies per group, and whether a site has calls of another ploidy."""
    slots = [np.ascontiguousarray(calls[..., slot]) for slot in range(3)]
    alt = sum((slot == 1).view(np.int8) for slot in slots)
    called = sum(((slot == 0) | (slot == 1)).view(np.int8) for slot in slots)
    written = sum((slot != _PADDING).view(np.int8) for slot in slots)
    odd = np.any((written != ploidy) & (called > 0), axis=1)
    return *(np.add.reduceat(each, starts, axis=1, dtype=np.int32) for each in (alt, called)), odd
