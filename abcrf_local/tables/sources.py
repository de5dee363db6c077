"""What readers of other tools' tables hand over: a stream of rows, or columns in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from abcrf_local.tables.store import BLOCK_BYTES
from abcrf_local.tables.text import cells


class Labels(NamedTuple):
    """The model of each row, as written in the file."""

    texts: list[str]
    codes: np.ndarray  # (rows,), indices into `texts`


class Block(NamedTuple):
    labels: Labels | None
    values: np.ndarray  # float64 (rows, columns)


@dataclass(frozen=True)
class Source:
    """An open table whose columns have no roles yet."""

    place: str
    names: list[str]  # "" for a column without one
    #: Given the column of labels, if any, and the columns of numbers, yields all rows.
    read: Callable[[int | None, Sequence[int]], Iterator[Block]]
    first_cells: Callable[[int], list[str]] = lambda column: []  # to tell columns of words
    has_header: bool = True
    #: What the format itself says.
    parameters: tuple[str, ...] = ()
    statistics: tuple[str, ...] = ()
    model_prior: dict[str, float] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


def encode_labels(texts: Iterable[str]) -> Labels:
    codes: dict[str, int] = {}
    coded = np.fromiter((codes.setdefault(text, len(codes)) for text in texts), np.int32)
    return Labels(list(codes), coded)


@dataclass(frozen=True)
class Frame:
    """Columns in memory, each of numbers or of other objects."""

    names: list[str]
    columns: list[np.ndarray]
    row_names: Sequence[str] = ()
    parameters: tuple[str, ...] = ()
    statistics: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def texts(self, column: int, rows: slice | list[int] = slice(None)) -> list[str]:
        values = self.columns[column][rows].tolist()
        if self.columns[column].dtype.kind == "f":
            return ["" if np.isnan(value) else str(value).removesuffix(".0") for value in values]
        return ["" if value is None else str(value).strip() for value in values]

    def numbers(
        self, columns: Sequence[int], place: str, rows: slice | list[int] = slice(None)
    ) -> np.ndarray:
        def convert(column: int) -> Any:
            if self.columns[column].dtype.kind in "biuf":
                return self.columns[column][rows]
            texts = self.texts(column, rows)
            return cells.parse_numbers(texts, ".", lambda _: f"{place}, {self.names[column]}")

        return np.array([convert(column) for column in columns], float).T

    def source(self, place: str) -> Source:
        def read(label_column: int | None, columns: Sequence[int]) -> Iterator[Block]:
            step = max(1, BLOCK_BYTES // (8 * len(self.names)))
            for rows in (slice(start, start + step) for start in range(0, len(self), step)):
                texts = None if label_column is None else self.texts(label_column, rows)
                yield Block(
                    encode_labels(texts) if texts else None, self.numbers(columns, place, rows)
                )

        first_cells = partial(self.texts, rows=slice(200))
        return Source(place, self.names, read, first_cells, True, self.parameters, self.statistics)


def from_pandas(data: Any) -> Frame:
    columns = [
        column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind in "iuf"
        else column.astype(object).where(column.notna(), None).to_numpy()
        for _, column in data.items()
    ]
    row_names = list(map(str, data.index)) if data.index.dtype.kind == "O" else ()
    return Frame([str(name).strip() for name in data.columns], columns, row_names)
