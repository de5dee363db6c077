"""Rows waiting on disk: a column's role is known only once every row has been seen."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import IO

import numpy as np

from abcrf_local.tables.selection import columns_by_name

_SAMPLE_CELLS = 1_000_000
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class ColumnSummary:
    """What the roles of the columns are judged by."""

    n_rows: int
    present: list[set[str]]  # for each model with rows, the columns in which it has a value
    labels: np.ndarray  # of the sample
    sample: dict[str, np.ndarray]  # by column: runs of consecutive rows from all over the table


class Spool:
    """Blocks of rows, each of which may hold other columns."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self.n_rows = 0
        self.counts: dict[int, int] = defaultdict(int)  # rows of each model
        self._present: dict[int, set[str]] = defaultdict(set)
        self._scratch = scratch
        self._blocks: list[tuple[int, int, list[str]]] = []  # offset, rows and columns

    def append(self, labels: np.ndarray, names: list[str], values: np.ndarray) -> None:
        self._blocks.append((self._scratch.tell(), len(labels), names))
        self._scratch.writelines([labels.data, np.ascontiguousarray(values).data])
        self.n_rows += len(labels)
        for model, count in enumerate(np.bincount(labels).tolist()):
            self.counts[model] += count
            if count and (unseen := [name for name in names if name not in self._present[model]]):
                empty = np.isnan(columns_by_name(values, names, unseen)[labels == model])
                self._present[model].update(compress(unseen, ~empty.all(axis=0)))

    def blocks(self, wanted: Sequence[str], share: float = 1) -> Iterator[tuple[np.ndarray, ...]]:
        """Labels and values of each block, or of its first `share` of rows; NaN where absent."""
        for offset, n_rows, names in self._blocks:
            length = min(n_rows, math.ceil(share * n_rows))
            self._scratch.seek(offset)
            labels = np.frombuffer(self._scratch.read(4 * n_rows), np.int32)[:length].copy()
            values = np.frombuffer(self._scratch.read(8 * length * len(names))).reshape(length, -1)
            if absent := list(set(wanted).difference(names)):
                values = np.hstack([values, np.full((length, len(absent)), np.nan)])
            held = names + absent
            yield labels, values if wanted == held else columns_by_name(values, held, wanted)

    def summary(self, names: Sequence[str]) -> ColumnSummary:
        share = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(names)) / self.n_rows
        labels, values = map(np.concatenate, zip(*self.blocks(names, share), strict=True))
        sample = dict(zip(names, values.T.copy(), strict=True))
        return ColumnSummary(self.n_rows, list(self._present.values()), labels, sample)
