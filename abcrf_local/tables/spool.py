"""Rows waiting on disk: a column's role is known only once every row has been seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

_SAMPLE_CELLS = 1_000_000
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Profile:
    """What the roles of the columns are judged by."""

    present: np.ndarray  # bool (models, columns): has the model any value there?
    counts: np.ndarray  # rows of each model
    labels: np.ndarray  # of the sample
    sample: np.ndarray  # (columns, rows): runs of consecutive rows from all over the table


class Spool:
    """Blocks of rows in a scratch file. Each block may hold other columns."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self.n_rows = 0
        self._scratch = scratch
        self._blocks: list[tuple[Sequence[int], int]] = []
        self._present: dict[int, set[int]] = {}
        self._counts: dict[int, int] = {}

    def append(self, labels: np.ndarray, columns: Sequence[int], values: np.ndarray) -> None:
        self._scratch.write(labels.astype(np.int32).data)
        self._scratch.write(np.ascontiguousarray(values, float).data)
        self._blocks.append((columns, len(labels)))
        self.n_rows += len(labels)
        for model, count in zip(*np.unique(labels, return_counts=True), strict=True):
            self._counts[model] = self._counts.get(model, 0) + count
            seen = self._present.setdefault(model, set())
            unseen = [place for place, column in enumerate(columns) if column not in seen]
            filled = ~np.isnan(values[unseen][:, labels == model]).all(axis=1)
            seen.update(columns[place] for place in np.compress(filled, unseen))

    def blocks(self, n_columns: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Labels and values (columns, rows), with NaN in the columns that a block lacks."""
        self._scratch.seek(0)
        for columns, n_rows in self._blocks:
            labels = np.frombuffer(self._scratch.read(4 * n_rows), np.int32)
            values = np.frombuffer(self._scratch.read(8 * n_rows * len(columns))).reshape(
                -1, n_rows
            )
            if list(columns) != list(range(n_columns)):
                stored, values = values, np.full((n_columns, n_rows), np.nan)
                values[list(columns)] = stored
            yield labels, values

    def profile(self, n_models: int, n_columns: int) -> Profile:
        present = np.zeros((n_models, n_columns), bool)
        for model, columns in self._present.items():
            present[model, list(columns)] = True
        counts = np.array([self._counts.get(model, 0) for model in range(n_models)])
        share = min(_SAMPLE_ROWS, _SAMPLE_CELLS // n_columns) / self.n_rows
        runs = []
        for labels, values in self.blocks(n_columns):
            length = int(np.ceil(share * len(labels)))
            runs.append((labels[:length].copy(), values[:, :length].copy()))
        labels, sample = (np.concatenate(parts, axis=-1) for parts in zip(*runs, strict=True))
        return Profile(present, counts, labels, sample)
