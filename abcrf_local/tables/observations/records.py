"""Observations held in JSON, in Python's containers or in a data frame."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.tables.observations import matching
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.sources import Frame, from_pandas
from abcrf_local.tables.text.cells import is_value
from abcrf_local.tables.text.names import match_names, numbered_names


def json_observations(text: str, place: str, wanted: Sequence[str]) -> Observations:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{place}: the key {key!r} is given twice; keep one")
        return record

    try:
        data = json.loads(text, object_pairs_hook=without_repeats, parse_int=str)
        return held_observations(data, place, wanted)
    except json.JSONDecodeError as error:
        raise InputError(f"{place}, line {error.lineno}: invalid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{place}: the JSON is nested too deeply to be observations") from None


def held_observations(data: Any, place: str, wanted: Sequence[str]) -> Observations:
    """The statistics may name the columns, the rows, or nothing."""
    frame = _frame(data, place)
    if not len(frame):
        raise InputError(f"{place} is empty; it needs statistics' names and their values")
    every = range(len(frame.names))
    words = [i for i in every[: matching.NAME_COLUMNS] if frame.columns[i].dtype.kind not in "biuf"]
    n_across = len(match_names(wanted, frame.names))
    for titles in (frame.row_names, *map(frame.texts, words)) if n_across < len(wanted) else ():
        if len(match_names(wanted, titles)) > n_across:
            columns = [i for i in every if any(map(is_value, frame.texts(i)))] or every
            rows = matching.locate(wanted, titles, place)
            names = matching.names_from_headings([frame.names[i] for i in columns])
            return matching.named(names, wanted, frame.numbers(columns, place, rows).T, place)
    numbered = frame.names in (numbered_names(len(every)), list(map(str, every)))
    if numbered and n_across < len(wanted):
        return matching.unnamed(frame.numbers(every, place), wanted, place)
    columns = matching.locate(wanted, frame.names, place)
    column = matching.name_column(frame.names, frame.texts, columns)
    row_names = frame.row_names or (() if column is None else frame.texts(column))
    return matching.named(row_names, wanted, frame.numbers(columns, place), place)


def _frame(data: Any, place: str) -> Frame:
    if isinstance(data, Frame):
        return data
    if hasattr(data, "columns"):
        return from_pandas(data)
    if hasattr(data, "to_frame"):  # a series
        return from_pandas(data.to_frame(0))
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    elif isinstance(data, np.ndarray) and data.dtype.kind in "iuf":
        data = np.asarray(np.ma.filled(data.astype(float), np.nan))
    if isinstance(data, Mapping):
        data = {key: _plain(value) for key, value in data.items()}
        if all(map(_is_list, data.values())):
            return _from_columns(list(data), list(data.values()), place)
        if _all_mappings(data.values()):
            return _from_records(list(data.values()), place, list(map(str, data)))
        return _from_records([data], place)
    rows: Any = data if _is_list(data) else [data]
    rows = rows if isinstance(rows, np.ndarray) else list(map(_plain, rows))
    if _all_mappings(rows):
        return _from_records(rows, place)
    rows = rows if all(map(_is_list, rows)) else [rows]
    if len(set(map(len, rows))) > 1:
        raise InputError(f"{place}: the lists differ in length; give each all the statistics")
    columns = list(rows.T if isinstance(rows, np.ndarray) else zip(*rows, strict=True))
    return _from_columns(numbered_names(len(columns)), columns, place)


def _from_records(records: list[Any], place: str, row_names: Sequence[str] = ()) -> Frame:
    """The keys that only some records have are left out, and so found missing."""
    keys = [key for key in records[0] if all(key in record for record in records)]
    columns = [[record[key] for record in records] for key in keys]
    return _from_columns(keys, columns, place, row_names)


def _from_columns(
    keys: list[Any], columns: list[Any], place: str, row_names: Sequence[str] = ()
) -> Frame:
    if len(set(map(len, columns))) > 1:
        raise InputError(f"{place}: the lists differ in length; give one value per observation")
    arrays = [_array(column) for column in columns]
    return Frame([str(key).strip() for key in keys], arrays, row_names)


def _array(column: Any) -> np.ndarray:
    numeric = getattr(column, "ndim", 0) == 1 or all(isinstance(item, float) for item in column)
    return np.asarray(column) if numeric else np.fromiter(column, object)


def _plain(data: Any) -> Any:
    """A series with named values as a mapping."""
    return data.to_dict() if hasattr(data, "to_frame") and data.index.dtype.kind == "O" else data


def _is_list(data: Any) -> bool:
    return isinstance(data, list | tuple) or getattr(data, "ndim", 0) > 0


def _all_mappings(items: Any) -> bool:
    return len(items) > 0 and all(isinstance(item, Mapping) for item in items)
