"""Rows waiting on disk: the table's models and columns are known only after its last file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import IO

import numpy as np

from abcrf_local.tables.selection import columns_by_name


class Spool:
    """Blocks of rows, each of which may hold other columns."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self.n_rows = 0
        self.counts: dict[int, int] = defaultdict(int)  # rows of each model
        self.present: dict[int, set[str]] = defaultdict(set)  # each model's columns with values
        self._scratch = scratch
        self._blocks: list[tuple[int, int, list[str]]] = []  # offset, rows and columns

    def append(self, labels: np.ndarray, names: list[str], values: np.ndarray) -> None:
        self._blocks.append((self._scratch.tell(), len(labels), names))
        self._scratch.writelines([labels.data, np.ascontiguousarray(values).data])
        self.n_rows += len(labels)
        for model, count in enumerate(np.bincount(labels).tolist()):
            self.counts[model] += count
            if count and (unseen := [name for name in names if name not in self.present[model]]):
                empty = np.isnan(columns_by_name(values, names, unseen)[labels == model])
                self.present[model].update(compress(unseen, ~empty.all(axis=0)))

    def blocks(self, wanted: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Labels and values of each block, with NaN for the columns that it lacks."""
        for offset, n_rows, names in self._blocks:
            self._scratch.seek(offset)
            labels = np.frombuffer(self._scratch.read(4 * n_rows), np.int32)
            values = np.frombuffer(self._scratch.read(8 * n_rows * len(names))).reshape(n_rows, -1)
            if absent := list(set(wanted).difference(names)):
                values = np.hstack([values, np.full((n_rows, len(absent)), np.nan)])
            held = names + absent
            yield labels, values if wanted == held else columns_by_name(values, held, wanted)
