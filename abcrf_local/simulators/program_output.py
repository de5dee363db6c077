"""Reading the statistics at the end of another program's output."""

import json
import re
from itertools import takewhile

from abcrf_local.errors import AbclocalError, InputError, listing
from abcrf_local.tables.text import cells

# The name is as short as may be, so `s1 0,5` is s1 with a decimal comma.
_NAME_AND_VALUE = re.compile(r'"?(?P<name>.+?)"?(?P<sign>\s*[=:;,]\s*|\s+)(?P<value>[^\s=:;]+)')
_ABOUT_THE_RUN = re.compile(
    r"(^|[\W_])(elapsed|(run|cpu|wall|total).?time|time.taken|took|memory.used?)([\W_]|$)"
    r"|^(time|seconds|cpu|memory|version|(random.)?seed)( ?\(\w+\))?$",
    re.I,
)

_Pairs = list[tuple[str, str]]


def read_statistics(output: str, names: list[str] | None = None) -> dict[str, float]:
    """Whatever precedes the statistics is ignored. `names` picks them, or names bare numbers."""
    lines = [line.strip(" \r") for line in output.split("\n") if line.strip()] or [""]
    pairs = _json_object(lines) or _header_and_values(lines) or _name_value_lines(lines, names)
    if names is not None:
        picked = [(name, value) for name, value in pairs if name in names]
        pairs = picked if len(picked) >= len(names) else _bare_numbers(lines, names)
    if not pairs or len(dict(pairs)) < len(pairs) or not all(_is_value(v) for _, v in pairs):
        expected = (
            "a line of names and a line of values, `name value` lines, or a JSON object, "
            "with each name once (for bare numbers, list the names under `statistics`)"
        )
        expected = f"{len(names)} numbers, for {listing(names)}" if names else expected
        raise AbclocalError(f"the output must end with {expected}, not {output.strip()[-200:]!r}")
    row = cells.Row(len(lines), [value for _, value in pairs])
    decimal = cells.choose_decimal([row], cells.SPACES, "the output")
    values = cells.parse_numbers(row.cells, decimal, lambda i: f"the output's {pairs[i][0]}")
    return dict(zip(dict(pairs), values, strict=True))


def _bare_numbers(lines: list[str], names: list[str]) -> _Pairs:
    """On the last line, or one a line."""
    across, down = _cells(lines[-1], len(names)), lines[-len(names) :]
    if across and len(names) == len(down) > 1 and all(map(cells.is_number, down)):
        return []  # is 0,5 two numbers or one?
    values = across or down
    return list(zip(names, values, strict=True)) if len(values) == len(names) else []


def _json_object(lines: list[str]) -> _Pairs:
    starts = [index for index, line in enumerate(lines) if line.startswith("{")]
    try:
        pairs = json.loads("".join(lines[starts[-1] :]), object_pairs_hook=list)
    except (IndexError, ValueError, RecursionError):
        return []
    return [(name, str(value)) for name, value in pairs]


def _header_and_values(lines: list[str]) -> _Pairs:
    if len(lines) < 2:
        return []
    separator = cells.choose_separator(lines[-2:])
    header, values = (cells.split_line(line, separator) for line in lines[-2:])
    fits = len(header) == len(values) and all(map(_is_value, values))
    return (
        list(zip(header, values, strict=True)) if fits and not any(map(_is_value, header)) else []
    )


def _name_value_lines(lines: list[str], names: list[str] | None) -> _Pairs:
    """The last run of such lines, without those that report on the program's run."""
    short = takewhile(lambda line: len(line) < 500, map(str.strip, reversed(lines)))
    matches = map(_NAME_AND_VALUE.fullmatch, short)
    found = [m for m in takewhile(_is_name_and_value, matches) if m][::-1]
    if names is None:
        found = [match for match in found if not _ABOUT_THE_RUN.search(match["name"])]
        if len({match["sign"].strip() for match in found}) > 1:
            raise InputError(
                f"the output ends with lines of several forms ({listing(m[0] for m in found)}), "
                "so some may be no statistics; list the statistics' names under `statistics`"
            )
    return [(match["name"], match["value"]) for match in found]


def _is_name_and_value(match: re.Match[str] | None) -> bool:
    if not match or not cells.is_value(match["value"]) or _is_value(match["name"]):
        return False
    if "," in match["sign"] and "," in match["value"]:
        return False
    return bool(match["sign"].strip(" ")) or " " not in match["name"] or match[0].startswith('"')


def _cells(line: str, width: int) -> list[str]:
    row = cells.split_line(line, cells.choose_separator([line]))
    return row if len(row) == width and all(map(_is_value, row)) else []


def _is_value(cell: str) -> bool:
    return not cell or cells.is_value(cell)
