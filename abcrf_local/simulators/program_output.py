"""Reading the statistics at the end of another program's output."""

import csv
import json
import math
import re
from itertools import takewhile
from typing import Any

from abcrf_local.errors import AbclocalError

_MISSING = ("na", "null", "none", "")

_Pairs = list[tuple[str, Any]]


def read_statistics(output: str, names: list[str] | None = None) -> dict[str, float]:
    """Whatever precedes the statistics is ignored. With `names`, they are bare numbers."""
    lines = [line.strip(" \r") for line in output.split("\n") if line.strip()] or [""]
    if names is not None:
        pairs, expected = _bare_numbers(lines, names), f"{len(names)} numbers"
    else:
        pairs = _json_object(lines) or _header_and_values(lines) or _name_value_lines(lines)
        expected = (
            "a line of names and a line of values, `name value` lines, or a JSON object, "
            "with each name once (for bare numbers, list the names under `statistics`)"
        )
    if not pairs or len(dict(pairs)) < len(pairs) or not all(_is_number(v) for _, v in pairs):
        raise AbclocalError(f"the output must end with {expected}, not {output.strip()[-200:]!r}")
    return {name: _number(value) for name, value in pairs}


def _bare_numbers(lines: list[str], names: list[str]) -> _Pairs:
    """On the last line, or one a line."""
    values = _words(lines[-1])
    if len(values) == 1:
        values = lines[-len(names) :]
    return list(zip(names, values, strict=True)) if len(values) == len(names) else []


def _json_object(lines: list[str]) -> _Pairs:
    starts = [index for index, line in enumerate(lines) if line.startswith("{")]
    if not starts or not lines[-1].endswith("}"):
        return []
    try:
        return json.loads("".join(lines[starts[-1] :]), object_pairs_hook=list)
    except (ValueError, RecursionError):
        return []


def _header_and_values(lines: list[str]) -> _Pairs:
    if len(lines) < 2:
        return []
    header, values = _words(lines[-2]), _words(lines[-1])
    if len(header) != len(values) or any(map(_is_number, header)):
        return []
    return list(zip(header, values, strict=True)) if all(map(_is_number, values)) else []


def _name_value_lines(lines: list[str]) -> _Pairs:
    rows = (_words(re.sub(r"[=:](?=[^=:]*$)", "\t", line)) for line in reversed(lines))
    tail = takewhile(_is_name_and_value, rows)
    return [(name, value) for name, value in tail][::-1]


def _is_name_and_value(row: list[str]) -> bool:
    return len(row) == 2 and not _is_number(row[0]) and bool(row[1]) and _is_number(row[1])


def _words(line: str) -> list[str]:
    separator = next((each for each in "\t;," if each in line), " ")
    try:
        (row,) = csv.reader([line], delimiter=separator, skipinitialspace=separator == " ")
    except csv.Error:  # not a line of a table
        return []
    return [word.strip() for word in row]


def _number(value: Any) -> float:
    return math.nan if str(value).strip().lower() in _MISSING else float(str(value))


def _is_number(value: Any) -> bool:
    try:
        _number(value)
    except ValueError:
        return False
    return True
