"""The biallelic SNPs of a VCF or BCF file.

Text is parsed here rather than by htslib, which takes quadratic time over undeclared contigs and,
through cyvcf2, can crash on a malformed genotype.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.filters.genotypes import MAX_DEPTH, MISSING, blocks
from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.readers.text import numbered_lines
from abcrf_local.popgen.readers.vcf_calls import FIELDS, UNKNOWN, parse_calls
from abcrf_local.tables.text.input_files import open_bytes

MAX_POSITION = 2**40 - 1
_BLOCK_CALLS = 2**18
_BASES = frozenset("ACGTacgt")
_ANY_OTHER_ALLELE = ("<NON_REF>", "<*>", ".")
_CONTIG = re.compile(r"##contig=<(?:.*?,)??\s*ID=([^,>]+)")
_LENGTH = re.compile(r"[<,]\s*length=([0-9]{1,13})\s*[,>]")
_IMPUTER = re.compile(r'##source="?(beagle|minimac|impute|glimpse|stitch)', re.I)
_STACKS_LOCUS = re.compile(r"([0-9]+)[_:][0-9]+")
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_UNSUPPORTED = 3  # added to a call that no read supports, until the whole file says what it means


@dataclass(frozen=True, eq=False)
class VcfSites:
    """`calls` and `depths` are as in `Genotypes`, and count ALT alleles."""

    calls: np.ndarray
    depths: np.ndarray | None
    contigs: np.ndarray  # indices into `contig_names`
    contig_names: list[str]
    contig_lengths: dict[str, int]  # as declared, with 0 for an unstated length
    from_plink: bool
    imputed: bool  # by the header, or by calls without reads
    positions: np.ndarray  # from 0
    ancestral: np.ndarray  # by the AA tag: 0 REF, 1 ALT, -1 unknown
    other_ploidy: np.ndarray  # whether someone's call has another number of alleles
    split: np.ndarray  # whether another record gives the site another allele
    repeated: np.ndarray  # whether an earlier record has the same site and alleles
    skipped: Counter[str]  # records
    notes: list[str]


def is_vcf(path: Path) -> bool:
    with open_bytes(path) as stream:
        start = stream.read(9).removeprefix(b"\xef\xbb\xbf")
    return start.startswith((b"##", b"#CHROM", b"BCF\2")) or ".vcf" in path.suffixes


class Vcf:
    """Opening reads the header; `read` then reads the records, once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.contig_lengths: dict[str, int] = {}
        self.from_plink = self.imputed = False
        self._lines = _lines(path)
        line = ""
        for _, line in self._lines:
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

    def read(self, columns: np.ndarray, ploidy: int | np.ndarray, options: Data) -> VcfSites:
        """The genotypes of the individuals in `columns`, each of whom may have its own `ploidy`."""
        calls = _Calls(self, columns, ploidy, options)
        contigs: dict[str, int] = {}
        skipped: Counter[str] = Counter()
        places, other_places, alleles, ancestral = array("q"), array("q"), array("h"), array("b")
        for number, line in self._lines:
            cells = line.split("\t", 9)
            if len(cells) < 10 or not (cells[1].isdecimal() and len(cells[1]) < 13):
                raise self.fault(number, "expected a contig, a position and eight more columns")
            contig, position, name, ref, alt, quality, passed, info, keys, genotypes = cells
            if contig == "un" and (locus := _STACKS_LOCUS.match(name)):
                contig = locus[1]  # older Stacks strings all its loci together
            place = contigs.setdefault(contig, len(contigs)) << 40 | int(position)
            alts = [each for each in alt.split(",") if each not in _ANY_OTHER_ALLELE]
            if why := _unusable(ref, alts, passed) or self._poor(number, quality, options.min_qual):
                skipped[why] += 1
                if alts:
                    other_places.append(place)
                continue
            ref, alt = ref.upper(), alts[0].upper()
            places.append(place)
            alleles.append(ord(ref) << 8 | ord(alt))
            ancestral.append(_ancestral(info, ref, alt) if "AA=" in info else -1)
            calls.add(number, keys, genotypes)
        where = np.array(places)
        return VcfSites(
            *calls.finish(),
            where >> 40,
            list(contigs),
            self.contig_lengths,
            self.from_plink,
            calls.imputed or (self.imputed and not options.min_depth),
            ((where & MAX_POSITION) - 1).clip(0),
            np.array(ancestral),
            np.frombuffer(calls.other_ploidy, bool),
            *_shared_positions(where, np.array(alleles), np.array(other_places)),
            skipped,
            calls.notes,
        )

    def _poor(self, number: int, quality: str, least: float | None) -> str | None:
        if least is None:
            return None
        try:
            return None if float(quality) >= least else f"with a QUAL below {least:g}"
        except ValueError:
            raise InputError(
                f"{self.path}, line {number}: QUAL is {quality[:20]!r}; remove `data.min_qual`"
            ) from None

    def fault(self, number: int, cause: str) -> InputError:
        return InputError(
            f"{self.path}, line {number}: {cause}; the file is cut short or malformed there, so "
            "correct that line or export the file again"
        )


class _Calls:
    """Collects the records' genotypes, and applies the filters on single calls."""

    def __init__(
        self, file: Vcf, columns: np.ndarray, ploidy: int | np.ndarray, options: Data
    ) -> None:
        self.file, self.columns, self.options = file, columns, options
        self.ploidy = np.zeros(len(file.individuals), np.int64)
        self.ploidy[columns] = ploidy
        self.pending: list[tuple[int, tuple[int, ...], str]] = []
        self.block_size = max(_BLOCK_CALLS // len(file.individuals), 1)
        self.calls, self.depths, self.other_ploidy = bytearray(), bytearray(), bytearray()
        self.stated = np.zeros(2, bool)  # whether any call has a depth, and a quality
        self.n_filtered, self.imputed = 0, False
        self.notes: list[str] = []

    def add(self, number: int, keys: str, genotypes: str) -> None:
        fields = _field_places(keys)
        if fields[0] < 0:
            raise self.file.fault(number, f"the FORMAT {keys[:40]!r} has no GT")
        self.pending.append((number, fields, genotypes))
        if len(self.pending) == self.block_size:
            self._flush()

    def _parse(self) -> np.ndarray:
        numbers, fields, lines = zip(*self.pending, strict=True)
        self.pending.clear()
        names = self.file.individuals
        values = np.empty((3, len(lines), len(names)), np.int32)
        other_ploidy = np.empty(values.shape[1:], bool)
        text = np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)
        if (cell := parse_calls(text, np.array(fields), self.ploidy, values, other_ploidy)) >= 0:
            record, column = divmod(cell, len(names))
            cells = lines[record].split("\t")
            cause = f"{names[column]} has {cells[column][:20]!r}, not a genotype like 0/1 or ./."
            if len(cells) != len(names):
                cause = f"{len(cells)} genotypes for {len(names)} individuals"
            raise self.file.fault(numbers[record], cause)
        self.other_ploidy += other_ploidy[:, self.columns].any(axis=1).tobytes()
        return values.take(self.columns, axis=2)

    def _flush(self) -> None:
        options, (calls, depths, qualities) = self.options, self._parse()
        self.stated |= [depths.max() > UNKNOWN, qualities.max() > UNKNOWN]
        if options.min_depth or options.max_depth or options.min_gq:
            poor = depths.clip(0) < (options.min_depth or 0)
            poor |= depths > (options.max_depth or np.inf)
            poor |= qualities.clip(0) < (options.min_gq or 0)
            self.n_filtered += int(np.count_nonzero(poor & (calls != MISSING)))
            calls[poor] = MISSING
        if self.stated.any() and options.min_depth != 0:
            unsupported = (depths == 0) | ((qualities == 0) & (calls == 0))
            calls[unsupported & (calls != MISSING)] += _UNSUPPORTED
        if self.stated[0]:
            self.depths += bytes(len(self.calls) - len(self.depths))
            self.depths += depths.clip(0, MAX_DEPTH).astype(np.uint8).tobytes()
        self.calls += calls.astype(np.int8).tobytes()

    def finish(self) -> tuple[np.ndarray, np.ndarray | None]:
        if self.pending:
            self._flush()
        options, path = self.options, self.file.path
        if (options.min_depth or options.max_depth) and not self.stated[0]:
            raise InputError(f"{path} has no DP or AD; remove `data.min_depth` and `max_depth`")
        if options.min_gq and not self.stated[1]:
            raise InputError(f"{path} has no GQ; remove `data.min_gq`")
        if self.n_filtered:
            self.notes.append(f"{self.n_filtered:,} calls fail the filters on depth or quality")
        calls = np.frombuffer(self.calls, np.int8).reshape(-1, len(self.columns))
        if self.stated.any():
            self._settle_unsupported(calls)
        depths = np.frombuffer(self.depths, np.uint8).reshape(-1, len(self.columns))
        if not depths.any():
            return calls, None
        for rows in blocks(calls):
            depths[rows] *= calls[rows] != MISSING
        return calls, depths

    def _settle_unsupported(self, calls: np.ndarray) -> None:
        """Without reads, GATK and GLnexus write 0/0, whereas imputation gives any genotype."""
        counts = sum(np.bincount(calls[rows].ravel() + 1, minlength=7) for rows in blocks(calls))
        supported, unsupported = np.broadcast_to(counts, 7)[1:].reshape(2, _UNSUPPORTED)
        if not unsupported.any():
            return
        usual_share = supported[1:].sum() / max(supported.sum(), 1)
        self.imputed = bool(unsupported[1:].sum() / unsupported.sum() > usual_share / 4)
        for rows in blocks(calls):
            block = calls[rows]
            marked = block >= _UNSUPPORTED
            block[marked] = block[marked] - _UNSUPPORTED if self.imputed else MISSING
        fate = "kept" if self.imputed else "taken as missing (`data.min_depth: 0` keeps them)"
        self.notes.append(f"{unsupported.sum():,} calls that no read supports are {fate}")


@lru_cache(maxsize=64)
def _field_places(keys: str) -> tuple[int, ...]:
    names = keys.split(":")
    return tuple(names.index(name) if name in names else -1 for name in FIELDS)


def _unusable(ref: str, alts: list[str], passed: str) -> str | None:
    if passed not in ("PASS", "."):
        return "with a FILTER other than PASS"
    if len(alts) != 1:
        return "multiallelic" if alts else "monomorphic"
    return None if ref in _BASES and alts[0] in _BASES else "not SNPs"


def _ancestral(info: str, ref: str, alt: str) -> int:
    tag = re.search(r"(?:^|;)AA=([^;|]*)", info)
    return {ref: 0, alt: 1}.get(tag[1].upper(), -1) if tag else -1


def _shared_positions(
    places: np.ndarray, alleles: np.ndarray, other_places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which SNPs are one line of a multiallelic site, and which repeat an earlier line."""
    unique, first, site, counts = np.unique(
        places, return_index=True, return_inverse=True, return_counts=True
    )
    split = np.isin(unique, other_places)
    split[site[alleles != alleles[first][site]]] = True
    # A site has at most three other bases, so more lines mean that positions are placeholders.
    located = ((counts <= 3) & (unique & MAX_POSITION > 0))[site]
    return located & split[site], located & (first[site] != np.arange(len(places)))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open("rb") as file:
        start = file.read(14)
        if start.startswith(_BGZF_END[:4]) and start.endswith(b"BC"):
            file.seek(max(path.stat().st_size - len(_BGZF_END), 0))
            if file.read() != _BGZF_END:
                raise InputError(f"{path} is cut short: bgzip's end mark is missing; copy it again")
    with open_bytes(path) as stream:
        binary = stream.read(4) == b"BCF\2"
    return enumerate(_bcf_lines(path), 1) if binary else numbered_lines(path)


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
