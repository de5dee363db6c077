"""The calls of a VCF's records, and the filters on single calls."""

from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.filters.genotypes import MAX_DEPTH, MISSING, blocks
from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.findings import Finding, Note, SetMissing
from abcrf_local.popgen.readers.vcf_calls import FIELDS, UNKNOWN, parse_calls
from abcrf_local.popgen.readers.vcf_columns import CALLS, FORMAT, Columns

_UNSUPPORTED = 3  # added to a call that no read supports, until the whole file says what it means


def malformed(path: Path, line: int, cause: str) -> InputError:
    return InputError(
        f"{path}, line {line}: {cause}; the file is cut short or malformed there, so correct that "
        "line or export the file again"
    )


class CallReader:
    """`parse` each block, `finish` the file, and only then `settle` any of its calls."""

    def __init__(
        self,
        path: Path,
        individuals: list[str],
        columns: np.ndarray,
        ploidy: int | np.ndarray,
        options: Data,
    ) -> None:
        self.path, self.individuals = path, individuals
        self.columns, self.options = columns, options
        self.ploidy = np.zeros(len(individuals), np.int64)
        self.ploidy[columns] = ploidy
        self.stated = np.zeros(2, bool)  # whether any call has a depth, and a quality
        self.counts = np.zeros((2, 2), np.int64)  # supported or not: all calls, and those with ALT
        self.n_filtered, self.imputed = 0, False
        self.findings: list[Finding] = []

    def parse(self, lines: Columns, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The calls, depths and `other_ploidy` of some lines, as `Records` has them."""
        values, other_ploidy = self._values(lines, rows)
        calls = values[0].astype(np.int8).take(self.columns, axis=1)
        options, depths = self.options, np.empty((0, len(self.columns)), np.uint8)
        filters = options.min_depth or options.max_depth or options.min_gq
        if filters or self.stated.any() or values[1:].max(initial=UNKNOWN) > UNKNOWN:
            reads, qualities = stated = values[1:].take(self.columns, axis=2)
            self.stated |= stated.max(axis=(1, 2), initial=UNKNOWN) > UNKNOWN
            if filters:
                poor = reads.clip(0) < (options.min_depth or 0)
                poor |= reads > (options.max_depth or np.inf)
                poor |= qualities.clip(0) < (options.min_gq or 0)
                self.n_filtered += int(np.count_nonzero(poor & (calls != MISSING)))
                calls[poor] = MISSING
            if options.min_depth != 0:
                unsupported = ((reads == 0) | ((qualities == 0) & (calls == 0))) & (calls >= 0)
                calls[unsupported] += _UNSUPPORTED
            if self.stated[0]:
                depths = reads.clip(0, MAX_DEPTH).astype(np.uint8)
        at_least = [np.count_nonzero(calls >= n) for n in (0, 1, _UNSUPPORTED, _UNSUPPORTED + 1)]
        self.counts += [np.subtract(at_least[:2], at_least[2]), at_least[2:]]
        return calls, depths, np.asarray(other_ploidy.take(self.columns, axis=1).any(axis=1))

    def _values(self, lines: Columns, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fields = lines.mapped(FORMAT, _field_places).reshape(-1, len(FIELDS)).astype(int)[rows]
        for row in rows[fields[:, 0] < 0][:1]:
            cause = f"the FORMAT {lines.cell(row, FORMAT)[:40]!r} has no GT"
            raise malformed(self.path, lines.numbers[row], cause)
        names, starts = self.individuals, lines.starts[rows, CALLS]
        values = np.empty((3, len(rows), len(names)), np.int32)
        other_ploidy = np.empty(values.shape[1:], bool)
        if (cell := parse_calls(lines.text, starts, fields, self.ploidy, values, other_ploidy)) < 0:
            return values, other_ploidy
        record, column = divmod(cell, len(names))
        cells = lines.cell(rows[record], CALLS).split("\t")
        cause = f"{len(cells)} genotypes for {len(names)} individuals"
        if len(cells) == len(names):
            cause = f"{names[column]} has {cells[column][:20]!r}, not a genotype like 0/1 or ./."
        raise malformed(self.path, lines.numbers[rows[record]], cause)

    def finish(self, keep_imputed: bool) -> None:
        """Without reads, GATK and GLnexus write 0/0, whereas imputation gives any genotype."""
        options, path = self.options, self.path
        if (options.min_depth or options.max_depth) and not self.stated[0]:
            raise InputError(f"{path} has no DP or AD; remove `data.min_depth` and `max_depth`")
        if options.min_gq and not self.stated[1]:
            raise InputError(f"{path} has no GQ; remove `data.min_gq`")
        if self.n_filtered:
            stated = {
                "least depth": options.min_depth,
                "most depth": options.max_depth,
                "least GQ": options.min_gq,
            }
            limits = ", ".join(f"{words} {limit:g}" for words, limit in stated.items() if limit)
            why = f"that fail the filters on depth or quality ({limits})"
            self.findings.append(SetMissing(int(self.n_filtered), why))
        if n_unsupported := self.counts[1, 0]:
            usual_share, share = self.counts[:, 1] / self.counts[:, 0].clip(1)
            placeholders = not self.counts[0, 0]  # no call at all has reads
            self.imputed = bool(share > usual_share / 4) and (keep_imputed or placeholders)
            why = "that no read supports"
            self.findings.append(
                Note("unsupported-calls", f"{n_unsupported:,} calls {why} are kept")
                if self.imputed
                else SetMissing(int(n_unsupported), why, "data.min_depth")
            )

    def settle(self, calls: np.ndarray, depths: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        for rows in blocks(calls) if self.counts[1, 0] else ():
            block = calls[rows]
            marked = block >= _UNSUPPORTED
            block[marked] = block[marked] - _UNSUPPORTED if self.imputed else MISSING
        if not depths.any():
            return calls, None
        for rows in blocks(calls):
            depths[rows] *= calls[rows] != MISSING
        return calls, depths


def _field_places(keys: str) -> list[int]:
    names = keys.split(":")
    return [names.index(name) if name in names else -1 for name in FIELDS]
