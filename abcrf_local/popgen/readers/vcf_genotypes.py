"""The calls of a VCF's records, and what became of each."""

from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.filters.genotypes import MISSING, blocks
from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.findings import Finding, Note, SetMissing
from abcrf_local.popgen.readers import vcf_calls
from abcrf_local.popgen.readers.vcf_alleles import AlleleTable
from abcrf_local.popgen.readers.vcf_calls import (
    CALLED,
    CLASSES,
    DOUBTED,
    FIELDS,
    FLAT,
    OF_OTHER_PLOIDY,
    UNSUPPORTED,
    CallRules,
    Calls,
)
from abcrf_local.popgen.readers.vcf_columns import CALLS, FORMAT, Columns


def malformed(path: Path, line: int, cause: str) -> InputError:
    return InputError(
        f"{path}, line {line}: {cause}; the file is cut short or malformed there, so correct that "
        "line or export the file again"
    )


class CallReader:
    """`parse` and `count` each block, `finish` the file, and only then `settle` any calls."""

    def __init__(
        self,
        individuals: list[str],
        columns: np.ndarray,
        ploidies: np.ndarray,
        samples: np.ndarray,
        needed: np.ndarray,
        options: Data,
    ) -> None:
        """`ploidies`, `samples` and `needed` are as in `CallRules`, for those in `columns`."""
        self.individuals, self.options = individuals, options
        self.used = [individuals[column] for column in columns]
        places = np.full(len(individuals), -1)
        places[columns] = np.arange(len(columns))
        arrays = (np.array(each, np.int64) for each in (places, ploidies, samples, needed))
        min_depth = -1 if options.min_depth is None else options.min_depth
        limits = min_depth, options.max_depth or 10**9, options.min_gq or 0
        self.rules = CallRules._make([*arrays, *(min(each, 10**9) for each in limits)])
        self.stated = np.zeros(2, bool)  # whether any call has a depth, and a quality
        self.classes = np.zeros(len(CLASSES), np.int64)  # of the SNPs' calls
        self.with_alt = np.zeros(2, np.int64)  # calls that reads support, and those that none does
        self.imputed = False

    def parse(self, path: Path, lines: Columns, table: AlleleTable) -> Calls:
        fields = lines.mapped(FORMAT, _field_places).reshape(-1, len(FIELDS)).astype(np.int64)
        for line in np.flatnonzero(fields[:, 0] < 0)[:1]:
            raise InputError(
                f"{path}, line {lines.numbers[line]}: the FORMAT {lines.cell(line, FORMAT)[:40]!r} "
                "has no GT, so no genotypes were called; call them from the likelihoods, as with "
                "`bcftools call -m` or ANGSD's `-doGeno`"
            )
        n_sites, n_individuals = len(table.lines), len(self.rules.ploidies)
        found = Calls(
            np.empty((n_sites, n_individuals), np.int8),
            np.empty((n_sites, n_individuals), np.uint8),
            np.zeros((n_sites, len(CLASSES)), np.int32),
            np.zeros((n_sites, 2), np.int8),
            np.empty(n_sites, np.int8),
            np.empty(n_sites, bool),
        )
        cells = lines.text, lines.starts[table.lines, CALLS], fields.take(table.lines, axis=0)
        if (cell := vcf_calls.parse_calls(*cells, table, self.rules, found, self.stated)) < 0:
            return found
        site, column = divmod(cell, len(self.individuals))
        line = table.lines[site]
        written = lines.cell(line, CALLS).split("\t")
        cause = f"{len(written)} genotypes for {len(self.individuals)} individuals"
        if len(written) == len(self.individuals):
            name = self.individuals[column]
            cause = f"{name} has {written[column][:20]!r}, not a genotype like 0/1 or ./."
        raise malformed(path, lines.numbers[line], cause)

    def count(self, calls: np.ndarray, classes: np.ndarray) -> None:
        """The SNPs' rows of what `parse` found."""
        counts = classes.sum(axis=0)
        counts[CALLED] = calls.size - counts.sum()
        self.classes += counts
        doubted_alts = np.count_nonzero(calls > DOUBTED) if counts[UNSUPPORTED:].any() else 0
        self.with_alt[0] += np.count_nonzero(calls > 0) - counts[UNSUPPORTED:].sum()
        self.with_alt[1] += doubted_alts

    def finish(self, path: Path, keep_imputed: bool) -> list[Finding]:
        """Without reads, GATK and GLnexus write 0/0, whereas imputation gives any genotype."""
        options, classes = self.options, self.classes
        if (options.min_depth or options.max_depth) and not self.stated[0]:
            raise InputError(f"{path} has no DP or AD; remove `data.min_depth` and `max_depth`")
        if options.min_gq and not self.stated[1]:
            raise InputError(f"{path} has no GQ; remove `data.min_gq`")
        n_doubted = int(classes[UNSUPPORTED:].sum())
        usual_share, share = self.with_alt / np.maximum([classes[CALLED], n_doubted], 1)
        placeholders = not classes[CALLED]  # no call at all has reads
        trusted = placeholders or (keep_imputed and not classes[FLAT])
        self.imputed = bool(trusted and share > usual_share / 4)
        stated = {
            "least depth": options.min_depth,
            "most depth": options.max_depth,
            "least GQ": options.min_gq,
        }
        limits = ", ".join(f"{words} {limit:g}" for words, limit in stated.items() if limit)
        reasons = {
            OF_OTHER_PLOIDY: ["of another ploidy"],
            vcf_calls.WITHOUT_BASE: ["with an indel, or an unnamed allele, at a SNP"],
            vcf_calls.POOR: [f"that fail the filters on depth or quality ({limits})"],
        }
        findings: list[Finding] = []
        if self.imputed:
            kept = f"{n_doubted:,} calls that no read supports are kept"
            findings.append(Note("unsupported-calls", kept))
        else:
            reasons[UNSUPPORTED] = ["that no read supports", "data.min_depth"]
            reasons[FLAT] = ["whose likelihoods are all equal", "data.min_depth"]
        return findings + [
            SetMissing(int(classes[kind]), *why) for kind, why in reasons.items() if classes[kind]
        ]

    def settle(
        self, calls: np.ndarray, depths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Calls and depths as in `Genotypes`, and which calls were of another ploidy, if any."""
        other_ploidy = None
        if self.classes[OF_OTHER_PLOIDY]:
            other_ploidy = calls == vcf_calls.OTHER_PLOIDY
            calls[other_ploidy] = MISSING
        for rows in blocks(calls) if self.classes[UNSUPPORTED:].any() else ():
            block = calls[rows]
            marked = block >= DOUBTED
            block[marked] = block[marked] - DOUBTED if self.imputed else MISSING
        if not depths.any():
            return calls, None, other_ploidy
        for rows in blocks(calls):
            depths[rows] *= calls[rows] != MISSING
        return calls, depths, other_ploidy


def _field_places(keys: str) -> list[int]:
    names = keys.split(":")
    return [next((names.index(key) for key in own if key in names), -1) for own in FIELDS]
