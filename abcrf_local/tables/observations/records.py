"""Observations held in JSON or in Python's containers, laid out as a grid."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from abcrf_local.errors import InputError
from abcrf_local.tables.observations.grid import Grid
from abcrf_local.tables.text.cells import Row


def json_grid(text: str, place: str) -> Grid:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{place}: the key {key!r} is given twice; keep one")
        return record

    try:
        return container_grid(
            json.loads(text, object_pairs_hook=without_repeats, parse_int=str, parse_float=str),
            place,
        )
    except json.JSONDecodeError as error:
        raise InputError(f"{place}, line {error.lineno}: invalid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{place}: the JSON is nested too deeply to be observations") from None


def container_grid(data: Any, place: str) -> Grid:
    """Mappings, lists, arrays and pandas objects, as they would look in a text file."""
    lines = _lines(data, place)
    rows = [Row(n, [_cell(value) for value in line]) for n, line in enumerate(lines, 1)]
    return Grid([row for row in rows if any(row.cells)], "\t", place)


def _lines(data: Any, place: str) -> list[list[Any]]:
    if hasattr(data, "itertuples"):  # a data frame
        names = data.index if data.index.dtype.kind == "O" else [""] * len(data)
        rows = zip(names, data.itertuples(index=False), strict=True)
        return [["", *data.columns], *([name, *row] for name, row in rows)]
    data = _plain(data)
    if isinstance(data, Mapping):
        return _mapping_lines({key: _plain(value) for key, value in data.items()}, place)
    items = [_plain(item) for item in data] if _is_list(data) else [data]
    if items and all(isinstance(item, Mapping) for item in items):
        return _record_lines([("", item) for item in items], place)
    return items if all(map(_is_list, items)) else [items]


def _mapping_lines(data: dict[Any, Any], place: str) -> list[list[Any]]:
    if data and all(isinstance(value, Mapping) for value in data.values()):
        return _record_lines(list(data.items()), place)
    lists = {key: value for key, value in data.items() if _is_list(value)}
    if len(lists) == 1 and all(isinstance(item, Mapping) for item in next(iter(lists.values()))):
        return _lines(next(iter(lists.values())), place)  # {"observations": [...]}
    if lists and len(lists) == len(data):
        if len({len(value) for value in lists.values()}) > 1:
            raise InputError(f"{place}: the lists differ in length; give one value per observation")
        return [list(lists), *map(list, zip(*lists.values(), strict=True))]
    return _record_lines([("", data)], place)


def _record_lines(records: list[tuple[Any, Mapping[Any, Any]]], place: str) -> list[list[Any]]:
    """One line per record. The keys that only some have are left out, and so found missing."""
    flat = [(name, _flattened(record, place)) for name, record in records]
    keys = [key for key in flat[0][1] if all(key in record for _, record in flat)]
    return [["", *keys], *([name, *(record[key] for key in keys)] for name, record in flat)]


def _flattened(record: Mapping[Any, Any], place: str) -> dict[Any, Any]:
    """{"name": "a", "statistics": {"pi": 1}} has the keys name and pi."""
    flat = {key: value for key, value in record.items() if not isinstance(value, Mapping)}
    for inner in (value for value in record.values() if isinstance(value, Mapping)):
        for key in flat.keys() & inner.keys():
            raise InputError(f"{place}: the key {key!r} is given twice; keep one")
        flat |= inner
    return flat


def _plain(data: Any) -> Any:
    if hasattr(data, "to_dict"):  # a series
        return data.to_dict() if data.index.dtype.kind == "O" else data.tolist()
    return data.tolist() if hasattr(data, "tolist") else data


def _is_list(data: Any) -> bool:
    return isinstance(data, list | tuple)


def _cell(value: Any) -> str:
    return "NA" if value is None else str(value).strip()
