"""Rows waiting on disk: a column's role is known only once every row has been seen."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import h5py
import numpy as np

from abcrf_local.tables.hdf5 import GrowingDataset

_SAMPLE_CELLS = 1_000_000
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class ColumnSummary:
    """What the roles of the columns are judged by."""

    present: np.ndarray  # bool (models, columns): has the model any value there?
    counts: np.ndarray  # rows of each model
    labels: np.ndarray  # of the sample
    sample: np.ndarray  # (columns, rows): runs of consecutive rows from all over the table


def block_profile(labels: np.ndarray, values: np.ndarray) -> ColumnSummary:
    counts = np.bincount(labels)
    filled = ~np.isnan(values)
    present = np.array([filled[:, labels == model].any(axis=1) for model in range(len(counts))])
    return ColumnSummary(present, counts, labels, values)


class Spool:
    """Blocks of rows, each of which may hold other columns.

    The columns expected to be the statistics go straight into the table's file, which saves
    writing them twice if the guess holds. The others wait in a scratch file.
    """

    def __init__(self, file: h5py.File, scratch: IO[bytes]) -> None:
        self.n_rows = 0
        self.expected: list[int] = []
        self._file = file
        self._scratch = scratch
        self._blocks: list[tuple[list[int], int]] = []  # the scratch file's columns, and rows
        self._present: dict[int, set[int]] = {}
        self._counts: Counter[int] = Counter()

    def expect(self, statistics: list[int]) -> None:
        """Make the guess, before the first block."""
        self.expected = statistics
        self._statistics = GrowingDataset(self._file, "statistics", "<f8", (len(statistics),))

    def append(self, labels: np.ndarray, columns: Sequence[int], values: np.ndarray) -> None:
        others = sorted(set(columns) - set(self.expected))
        self._statistics.append(_pick(values, columns, self.expected).T)
        self._scratch.write(labels.astype(np.int32).tobytes())
        self._scratch.write(_pick(values, columns, others).tobytes())
        self._blocks.append((others, len(labels)))
        self.n_rows += len(labels)
        counts = np.bincount(labels)
        for model in np.flatnonzero(counts).tolist():
            self._counts[model] += counts[model]
            seen = self._present.setdefault(model, set())
            unseen = [place for place, column in enumerate(columns) if column not in seen]
            filled = ~np.isnan(values[unseen][:, labels == model]).all(axis=1)
            seen.update(columns[place] for place in np.compress(filled, unseen))

    def blocks(
        self, wanted: Sequence[int], share: float = 1.0
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Labels and values (wanted, rows) of each block, or of its first `share` of rows."""
        self._statistics.flush()
        self._scratch.seek(0)
        in_file = not set(wanted).isdisjoint(self.expected)
        start = 0
        for columns, n_rows in self._blocks:
            length = min(n_rows, math.ceil(share * n_rows))
            labels = np.frombuffer(self._scratch.read(4 * n_rows), np.int32)
            values = np.frombuffer(self._scratch.read(8 * n_rows * len(columns)))
            values = values.reshape(len(columns), n_rows)[:, :length]
            if in_file:
                values = np.vstack([values, self._file["statistics"][start : start + length].T])
            held = columns + self.expected if in_file else columns
            yield labels[:length].copy(), _pick(values, held, wanted)
            start += n_rows

    def profile(self, n_models: int, n_columns: int) -> ColumnSummary:
        present = np.zeros((n_models, n_columns), bool)
        for model, columns in self._present.items():
            present[model, list(columns)] = True
        counts = np.array([self._counts[model] for model in range(n_models)])
        share = min(_SAMPLE_ROWS, _SAMPLE_CELLS // n_columns) / self.n_rows
        runs = [(a, b.copy()) for a, b in self.blocks(range(n_columns), share)]
        labels, sample = (np.concatenate(parts, axis=-1) for parts in zip(*runs, strict=True))
        return ColumnSummary(present, counts, labels, sample)


def _pick(values: np.ndarray, held: Sequence[int], wanted: Sequence[int]) -> np.ndarray:
    """The wanted columns of a block that holds others, with NaN for those that it lacks."""
    places = {column: place for place, column in enumerate(held)}
    rows = [places.get(column, -1) for column in wanted]
    if -1 in rows:
        return np.vstack([values, np.full(values.shape[1], np.nan)])[rows]
    if rows and rows == list(range(rows[0], rows[0] + len(rows))):
        return values[rows[0] : rows[0] + len(rows)]  # no copy
    return values[rows]
