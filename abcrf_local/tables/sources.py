"""What every reader of other tools' tables hands to `import`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
    values: np.ndarray  # float64 (columns, rows)


@dataclass(frozen=True)
class Source:
    """An open table whose columns have no roles yet."""

    place: str
    names: list[str]  # "" for a column without one
    #: Given the column of labels, if any, and the columns of numbers, yields all rows.
    read: Callable[[int | None, Sequence[int]], Iterator[Block]]
    text_columns: frozenset[int] = frozenset()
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


def numbered_names(count: int) -> list[str]:
    """The names that R gives to the columns of a file without a header."""
    return [f"V{number + 1}" for number in range(count)]


def frame_source(frame: Any, place: str, parameters: tuple[str, ...] = ()) -> Source:
    """A pandas data frame as a source."""
    names = [str(name).strip() for name in frame.columns]

    def numbers(column: Any, name: str) -> Any:
        if column.dtype.kind in "biuf":
            return column.to_numpy(float, na_value=np.nan)
        return cells.parse_numbers(as_texts(column), [name] * len(column), ".", place)

    def read(label_column: int | None, columns: Sequence[int]) -> Iterator[Block]:
        step = max(1, BLOCK_BYTES // (8 * len(names)))
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            labels = None
            if label_column is not None:
                labels = encode_labels(as_texts(part.iloc[:, label_column]))
            yield Block(labels, np.array([numbers(part.iloc[:, i], names[i]) for i in columns]))

    text_columns = frozenset(
        index for index in range(len(names)) if cells.holds_text(as_texts(frame.iloc[:200, index]))
    )
    return Source(place, names, read, text_columns, parameters=parameters)


def as_texts(column: Any) -> list[str]:
    """A pandas series as the cells of a text file."""
    return [str(value).strip() for value in column.astype(object).where(column.notna(), "")]
