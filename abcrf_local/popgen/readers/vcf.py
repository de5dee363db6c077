"""The biallelic SNPs of a VCF or BCF file.

Text is parsed here rather than by htslib, which takes quadratic time over undeclared contigs and,
through cyvcf2, can crash on a malformed genotype.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.findings import Finding, Skips
from abcrf_local.popgen.readers.vcf_columns import ALT, CHROM, FILTER, ID, QUAL, REF, Columns
from abcrf_local.popgen.readers.vcf_genotypes import CallReader, malformed
from abcrf_local.tables.limits import check_limit
from abcrf_local.tables.text.input_files import open_bytes

MAX_POSITION = 2**40 - 1
MAX_LINE_BYTES = 64 << 20
_BLOCK_BYTES, _BCF_LINES = 2**20, 500
_REASONS = ("with a FILTER other than PASS", "multiallelic", "monomorphic", "not SNPs")
_FAILED, _MULTIALLELIC, _MONOMORPHIC, _NO_SNP = range(1, 5)
_BASES = frozenset("ACGTacgt")
_ANY_OTHER_ALLELE = ("<NON_REF>", "<*>", ".")
_CONTIG = re.compile(r"##contig=<(?:.*?,)??\s*ID=([^,>]+)")
_LENGTH = re.compile(r"[<,]\s*length=([0-9]{1,13})\s*[,>]")
_IMPUTER = re.compile(r'##source="?(beagle|minimac|impute|glimpse|stitch)', re.I)
_STACKS_LOCUS = re.compile(r"([0-9]+)[_:][0-9]+")
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


@dataclass(frozen=True, eq=False)
class VcfSites:
    """`calls` and `depths` are as in `Genotypes`, and count ALT alleles."""

    calls: np.ndarray
    depths: np.ndarray | None
    contigs: np.ndarray  # indices into `contig_names`
    contig_names: list[str]
    contig_lengths: dict[str, int]  # as declared, with 0 for an unstated length
    from_plink: bool
    imputed: bool  # by the header, or by calls without reads that were kept
    positions: np.ndarray  # from 0
    ancestral: np.ndarray  # by the AA tag: 0 REF, 1 ALT, -1 unknown
    other_ploidy: np.ndarray  # whether someone's call has another number of alleles
    split: np.ndarray  # whether another record gives the site another allele
    repeated: np.ndarray  # whether an earlier record has the same site and alleles
    skipped: Skips  # records
    findings: list[Finding]


def is_vcf(path: Path) -> bool:
    with open_bytes(path) as stream:
        start = stream.read(9).removeprefix(b"\xef\xbb\xbf")
    return start.startswith((b"##", b"#CHROM", b"BCF\2")) or ".vcf" in path.suffixes


class Records(NamedTuple):
    """A block of a file's SNPs. A place is a contig's number, and then 40 bits of POS."""

    calls: np.ndarray
    depths: np.ndarray  # without rows, until the file has stated a depth
    places: np.ndarray
    alleles: np.ndarray  # the letters of REF and ALT, as one number
    ancestral: np.ndarray
    other_ploidy: np.ndarray
    other_places: np.ndarray  # of the records that have an allele but are not used

    def rows(self, chosen: np.ndarray) -> "Records":
        """Without the other records."""
        parts = (each[chosen] if len(each) else each for each in self[:-1])
        return Records._make([*parts, self.other_places[:0]])

    def between(self, start: int, end: int) -> "Records":
        """From one place up to another, if the records are in order."""
        others = self.other_places[(self.other_places >= start) & (self.other_places < end)]
        rows = np.arange(*self.places.searchsorted([start, end]))
        return self.rows(rows)._replace(other_places=others)


class Vcf:
    """Opening reads the header; `read` then reads the records, once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.contig_lengths: dict[str, int] = {}
        self.from_plink = self.imputed = False
        self.contigs: dict[str, int] = {}  # in the order of the records
        self.skipped: Skips = Counter()
        self._text = _text_blocks(path)
        line = ""
        for line in self._header():
            if not line.startswith("##"):
                break
            self.from_plink |= line.startswith("##source=PLINK")
            self.imputed |= bool(_IMPUTER.match(line))
            if contig := _CONTIG.match(line):
                length = _LENGTH.search(line)
                self.contig_lengths[contig[1].strip()] = int(length[1]) if length else 0
        if not line.startswith("#CHROM\t"):
            raise InputError(
                f"{path} cannot be read as a VCF: its ## lines must be followed by #CHROM and the "
                f"other headings, separated by tabs, not by {line[:40]!r}"
            )
        self.individuals = [name.strip() for name in line.split("\t")[9:]]
        if not self.individuals:
            raise InputError(f"{path} has no genotype columns; export it with them")
        name, count = Counter(self.individuals).most_common(1)[0]
        if count > 1:
            raise InputError(f"{path}: {count} columns are headed {name!r}; rename all but one")

    def _header(self) -> Iterator[str]:
        """Lines that are not blank. `_rest` holds what follows the latest one in its block."""
        self._next_line = 1
        for block in self._text:
            self._rest = BytesIO(block)
            for line in self._rest:
                self._next_line += 1
                if stripped := line.decode("utf-8-sig", "replace").strip():
                    yield stripped

    def read(
        self,
        columns: np.ndarray,
        ploidy: int | np.ndarray,
        options: Data,
        keep_imputed: bool = False,
    ) -> VcfSites:
        """The genotypes of the individuals in `columns`, each of whom may have its own `ploidy`."""
        self._calls = CallReader(self.path, self.individuals, columns, ploidy, options)
        records = self.gather(self._records(options))
        self._calls.finish(keep_imputed)
        return self.sites(records)

    def gather(self, parts: Iterable[Records]) -> Records:
        """The records that `read` returns: all."""
        return join(parts)

    def sites(self, records: Records) -> VcfSites:
        """Once the whole file has been read. The records' calls are changed in place."""
        calls, places = self._calls, records.places
        return VcfSites(
            *calls.settle(records.calls, records.depths),
            places >> 40,
            list(self.contigs),
            self.contig_lengths,
            self.from_plink,
            calls.imputed or (self.imputed and not calls.options.min_depth),
            ((places & MAX_POSITION) - 1).clip(0),
            records.ancestral,
            records.other_ploidy,
            *_shared_positions(places, records.alleles, records.other_places),
            self.skipped,
            calls.findings,
        )

    def _records(self, options: Data) -> Iterator[Records]:
        for block in chain([self._rest.read()], self._text):
            lines = Columns(block, self._next_line)
            self._next_line += lines.n_lines
            for number in lines.numbers[lines.positions < 0][:1]:
                cause = "expected a contig, a position and eight more columns"
                raise malformed(self.path, number, cause)
            places = self._contigs_of(lines) << 40 | lines.positions
            texts, kinds = lines.distinct(REF, ALT)
            pairs = [_alleles(*text.split("\t")) for text in texts]
            reasons, alleles = np.array(pairs, np.int16).reshape(-1, 2)[kinds].T
            varies = reasons != _MONOMORPHIC
            reasons[lines.mapped(FILTER, lambda text: text not in ("PASS", ".")) > 0] = _FAILED
            for reason, why in enumerate(_REASONS, 1):
                self.skipped += Counter({why: int(np.count_nonzero(reasons == reason))})
            used = reasons == 0
            if options.min_qual is not None:
                used[used] = self._good_enough(lines, used, options.min_qual)
            calls, depths, other_ploidy = self._calls.parse(lines, np.flatnonzero(used))
            of_sites = (each[used] for each in (places, alleles, _ancestral(lines, alleles)))
            yield Records._make([calls, depths, *of_sites, other_ploidy, places[varies & ~used]])

    def _contigs_of(self, lines: Columns) -> np.ndarray:
        names, codes = lines.distinct(CHROM, CHROM)
        if "un" in names:  # older Stacks strings all its loci together
            names, codes = [names[code] for code in codes], np.arange(len(codes))
            for line, name in enumerate(names):
                if name == "un" and (locus := _STACKS_LOCUS.match(lines.cell(line, ID))):
                    names[line] = locus[1]
        numbers = [self.contigs.setdefault(name, len(self.contigs)) for name in names]
        return np.array(numbers, np.int64)[codes]

    def _good_enough(self, lines: Columns, used: np.ndarray, least: float) -> np.ndarray:
        qualities = lines.mapped(QUAL, _number)[used]
        for line in np.flatnonzero(used)[np.isneginf(qualities)][:1]:
            raise InputError(
                f"{self.path}, line {lines.numbers[line]}: QUAL is "
                f"{lines.cell(line, QUAL)[:20]!r}; remove `data.min_qual`"
            )
        good = qualities >= least
        self.skipped += Counter({f"with a QUAL below {least:g}": int(np.count_nonzero(~good))})
        return good


def join(parts: Iterable[Records]) -> Records:
    """Buffers grow in place, so the calls are never held twice. There is at least one part."""
    calls, depths, *_ = buffers = [bytearray() for _ in Records._fields]
    for part in parts:
        if len(part.depths):
            depths += bytes(len(calls) - len(depths))
        for buffer, values in zip(buffers, part, strict=True):
            buffer += values.tobytes()
    return Records._make(
        np.frombuffer(buffer, like.dtype).reshape(-1, *like.shape[1:])
        for buffer, like in zip(buffers, part, strict=True)
    )


def _alleles(ref: str, alt: str) -> tuple[int, int]:
    """Why a record is not used, or 0; and its letters."""
    alts = [each for each in alt.split(",") if each not in _ANY_OTHER_ALLELE]
    if len(alts) != 1:
        return _MULTIALLELIC if alts else _MONOMORPHIC, 0
    if ref not in _BASES or alts[0] not in _BASES:
        return _NO_SNP, 0
    return 0, ord(ref.upper()) << 8 | ord(alts[0].upper())


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return -np.inf


def _ancestral(lines: Columns, alleles: np.ndarray) -> np.ndarray:
    tags, codes = lines.ancestral_tags()
    letters = np.array([ord(tag.upper()) if tag in _BASES else -1 for tag in tags], int)[codes]
    return np.select([letters == alleles >> 8, letters == alleles & 255], [0, 1], -1).astype("i1")


def _shared_positions(
    places: np.ndarray, alleles: np.ndarray, other_places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which SNPs are one line of a multiallelic site, and which repeat an earlier line."""
    if (places[1:] > places[:-1]).all():  # the usual case needs no sorting
        split = np.isin(places, other_places) & (places & MAX_POSITION > 0)
        return split, np.zeros(len(places), bool)
    unique, first, site, counts = np.unique(
        places, return_index=True, return_inverse=True, return_counts=True
    )
    split = np.isin(unique, other_places)
    split[site[alleles != alleles[first][site]]] = True
    # A site has at most three other bases, so more lines mean that positions are placeholders.
    located = ((counts <= 3) & (unique & MAX_POSITION > 0))[site]
    return located & split[site], located & (first[site] != np.arange(len(places)))


def _text_blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, each ending in LF alone."""
    with path.open("rb") as file:
        start = file.read(14)
        if start.startswith(_BGZF_END[:4]) and start.endswith(b"BC"):
            file.seek(max(path.stat().st_size - len(_BGZF_END), 0))
            if file.read() != _BGZF_END:
                raise InputError(f"{path} is cut short: bgzip's end mark is missing; copy it again")
    with open_bytes(path) as stream:
        if stream.peek(4).startswith(b"BCF\2"):
            lines = _bcf_lines(path)
            while some := list(islice(lines, _BCF_LINES)):
                yield "\n".join([*some, ""]).encode()
            return
        rest = b""
        while read := stream.read(_BLOCK_BYTES):
            if b"\0" in read:
                raise InputError(f"{path} is not UTF-8 text; save it as such")
            block = rest + read
            end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1  # never within a CRLF
            block, rest = block[:end], block[end:]
            check_limit(len(rest), MAX_LINE_BYTES, "characters on a line", str(path))
            yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
        yield rest.replace(b"\r", b"") + b"\n"


def _bcf_lines(path: Path) -> Iterator[str]:
    try:
        import cyvcf2
    except ImportError:
        raise InputError(f"{path}: BCF needs cyvcf2, which Windows lacks; convert to VCF") from None
    try:
        file = cyvcf2.VCF(str(path.absolute()), lazy=True)
        yield from file.raw_header.splitlines()
        yield from (str(variant).strip() for variant in file)
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path} is cut short or damaged ({error}); export it again") from None
