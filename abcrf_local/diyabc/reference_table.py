"""DIYABC's reference tables: `reftableRF.bin` and its text form."""

import logging
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from abcrf_local.diyabc.header import Header, read_diyabc_header
from abcrf_local.errors import InputError, listing
from abcrf_local.tables.limits import MAX_MODELS
from abcrf_local.tables.sources import Block, Labels, Source
from abcrf_local.tables.store import BLOCK_BYTES
from abcrf_local.tables.text.cells import SPACES
from abcrf_local.tables.text.layout import TextLayout

HEADER_NAMES = ("headerRF.txt", "header.txt")
_STATISTIC = re.compile(r"[A-Z][A-Z0-9]{1,3}[mvp]?_\d[\d_.&]*")
_FIELD = 14  # characters in the text table, after about 5 for the scenario
log = logging.getLogger(__name__)


def binary_source(stream: BinaryIO, path: Path, header_path: Path | None) -> Source:
    """The records of a `reftableRF.bin`, named by the header beside it."""
    header = _header(path, header_path)
    if header is None:
        raise InputError(
            f"{path}: its names are in DIYABC's headerRF.txt, which is not beside it; put it "
            "there, or give --header"
        )
    n_records = _check_preamble(stream, path, header)
    names = ["scenario", *header.table_parameters(), *header.statistic_names]

    def read(_label_column: int | None, columns: Sequence[int]) -> Iterator[Block]:
        for labels, values in _records(stream, path, header, n_records):
            _check_priors(values, path, header)
            yield Block(labels, values.take(columns, axis=1))

    return _described(Source(str(path), names, read), header)


def is_text_table(layout: TextLayout) -> bool:
    """Whether the fields have DIYABC's fixed positions, so that an absent value is blank."""
    end = len(layout.sample_text.partition("\n")[0].rstrip())
    in_place = _field_at(end) == len(layout.names) - 1
    return layout.separator == SPACES and layout.names[0] == "scenario" and in_place


def fill_blanks(text: bytes, width: int) -> bytes:
    return b"\n".join(_fill_line(line, width) for line in text.split(b"\n"))


def _fill_line(line: bytes, width: int) -> bytes:
    """Write NA in the blank fields of a line of DIYABC's, which are known by their position."""
    n_blanks = width - len(line.split())
    if not 0 < n_blanks < width or _field_at(len(line.rstrip())) < width - 1:
        return line
    fields: list[bytes] = []
    for word in re.finditer(rb"\S+", line):
        gap = max(0, _field_at(word.end()) - len(fields))
        fields += [b"NA"] * gap + [word[0]]
        n_blanks -= gap
        if n_blanks <= 0:  # a long statistic further on may overflow its field
            return b" ".join(fields) + line[word.end() :]
    return line


def _field_at(end: int) -> int:
    return round((end - 5) / _FIELD)


def described_text_source(source: Source, path: Path, header_path: Path | None) -> Source:
    """Tell the parameters of DIYABC's text table from its statistics."""
    header = _header(path, header_path)
    if header is None:
        first = next((i for i, name in enumerate(source.names) if _STATISTIC.fullmatch(name)), 1)
        return replace(source, parameters=tuple(source.names[1:first]))
    expected = [*header.table_parameters(), *header.statistic_names]
    if differing := sorted(set(expected) ^ set(source.names[1:])):
        raise _mismatch(path, header, f"only one of them has {listing(differing)}")
    return _described(source, header)


def _header(path: Path, given: Path | None) -> Header | None:
    beside = (path.with_name(name) for name in HEADER_NAMES)
    found = given or next((candidate for candidate in beside if candidate.is_file()), None)
    return read_diyabc_header(found) if found else None


def _described(source: Source, header: Header) -> Source:
    weights = {scenario.name: scenario.weight or 0.0 for scenario in header.scenarios}
    bounds = {
        name: {"low": prior.low, "high": prior.high, "log": prior.law in ("LU", "LN")}
        for name, prior in header.varying_priors().items()
    }
    priors = {
        scenario.name: {name: bounds[name] for name in header.table_parameters(scenario)}
        for scenario in header.scenarios
    }
    return replace(
        source,
        parameters=header.table_parameters(),
        statistics=header.statistic_names,
        # Other weights are not what DIYABC drew from, so the rows' frequencies stand.
        model_prior=weights
        if all(weights.values()) and abs(sum(weights.values()) - 1) < 0.01
        else None,
        metadata={"priors": priors},
    )


def _check_preamble(stream: BinaryIO, path: Path, header: Header) -> int:
    """Compare the table's counts with the header's, and return the number of records."""

    def integers(count: int) -> tuple[int, ...]:
        if len(data := stream.read(4 * count)) < 4 * count:
            raise InputError(f"{path} ends before its first record; copy it again")
        return struct.unpack(f"<{count}i", data)

    n_records, n_scenarios = integers(2)
    if n_records < 0 or not 0 < n_scenarios <= MAX_MODELS:
        raise InputError(f"{path} does not start as a DIYABC reference table does")
    *n_parameters, n_statistics = integers(2 * n_scenarios + 1)[n_scenarios:]
    counts = [
        ("scenarios", n_scenarios, len(header.scenarios)),
        ("statistics", n_statistics, len(header.statistic_names)),
    ] + [
        (f"parameters in scenario {scenario.name}", count, len(header.table_parameters(scenario)))
        for scenario, count in zip(header.scenarios, n_parameters, strict=False)
    ]
    for what, found, expected in counts:
        if found != expected:
            raise _mismatch(path, header, f"the table has {found} {what}, the header {expected}")
    return n_records


def _records(
    stream: BinaryIO, path: Path, header: Header, n_records: int
) -> Iterator[tuple[Labels, np.ndarray]]:
    """Blocks of shape (rows, columns), with the columns of the header's column line."""
    columns = {name: place for place, name in enumerate(header.table_parameters(), 1)}
    statistics = range(1 + len(columns), 1 + len(columns) + len(header.statistic_names))
    targets = [
        [*(columns[name] for name in header.table_parameters(scenario)), *statistics]
        for scenario in header.scenarios
    ]
    sizes = {number: 1 + len(target) for number, target in enumerate(targets, 1)}
    n_read, data = 0, b""
    while n_read < n_records:
        if not (more := stream.read(BLOCK_BYTES // 2)):
            raise InputError(
                f"{path} ends after {n_read:,} of its {n_records:,} records; copy it again"
            )
        data += more
        words = np.frombuffer(data, "<i4", len(data) // 4)
        starts, end = _record_starts(words, sizes, n_records - n_read)
        n_read += len(starts)
        if n_read < n_records and end < len(words) and words[end] not in sizes:
            raise _mismatch(path, header, f"record {n_read + 1} names no scenario")
        codes = words[starts] - 1
        values = np.full((len(starts), statistics.stop), np.nan)
        for code, target in enumerate(targets):
            rows = np.flatnonzero(codes == code)
            fields = starts[rows, None] + np.arange(1, 1 + len(target))
            values[rows[:, None], target] = words.view("<f4")[fields]
        yield Labels([scenario.name for scenario in header.scenarios], codes), values
        data = data[4 * end :]
    if data or stream.read(1):
        log.warning(f"warning: {path} goes on after the {n_records:,} records that it counts")


def _record_starts(words: np.ndarray, sizes: dict[int, int], most: int) -> tuple[np.ndarray, int]:
    """Where the whole records start, and where they end. Each one's length follows its scenario."""
    starts: list[int] = []
    end = 0
    while len(starts) < most and end < len(words):
        size = sizes.get(words.item(end))
        if size is None or end + size > len(words):
            break
        starts.append(end)
        end += size
    return np.array(starts, np.intp), end


def _check_priors(values: np.ndarray, path: Path, header: Header) -> None:
    """Counts can agree by chance; a header of another run then shows in the parameters."""
    for column, (name, prior) in enumerate(header.varying_priors().items(), 1):
        slack = 0.5 if prior.kind in ("N", "T") else 1e-6 * prior.high
        drawn = values[:, column]
        for found in drawn[(drawn < prior.low - slack) | (drawn > prior.high + slack)]:
            cause = f"{name} is {found:g}, outside its prior [{prior.low:g}, {prior.high:g}]"
            raise _mismatch(path, header, cause)


def _mismatch(path: Path, header: Header, cause: str) -> InputError:
    return InputError(
        f"{path} does not match {header.path}: {cause}; give the header of the run that wrote "
        "the table, with --header"
    )
