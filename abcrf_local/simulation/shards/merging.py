"""`merge`: joining shards into their run's table, and adding up runs with different seeds."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.errors import AbclocalError
from abcrf_local.simulation.checkpoint import arranged
from abcrf_local.simulation.outcome import TableOutcome
from abcrf_local.simulation.shards.checks import ShardFile, check_shards
from abcrf_local.simulation.shards.shard import DEFAULT_TABLE
from abcrf_local.stamps import distinct, path_beside, path_from
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.store import TableHeader, create_table, read_blocks, read_header

_WINDOW_VALUES = 1_000_000  # numbers held at once


def merge(
    tables: Iterable[str | Path], *, out: str | Path = DEFAULT_TABLE, force: bool = False
) -> TableOutcome:
    """Join all shards of a run into exactly that run's table. Runs follow in order of seed."""
    out = Path(out)
    paths = [Path(tables)] if isinstance(tables, str | os.PathLike) else [*map(Path, tables)]
    runs = check_shards(paths)
    check_output(out, paths, force, kind="table")
    return join_shards(runs, out, force)


def join_shards(runs: list[list[ShardFile]], out: Path, force: bool) -> TableOutcome:
    header = _merged_header(runs, out)
    with create_table(out, header, force=force) as writer:
        for shards in runs:
            for rows in _interleave(shards, header, out.parent):
                writer.append(**{name: rows[name] for name in rows.dtype.names or ()})
    return TableOutcome.read(out)


def _merged_header(runs: list[list[ShardFile]], out: Path) -> TableHeader:
    first = runs[0][0]
    header = read_header(first.path)
    metadata = header.metadata.copy()
    metadata.pop("shard", None)
    config = path_beside(first.path, metadata["config_path"])
    metadata["config_path"] = path_from(out.parent, config)
    metadata["runs"] = [run for shards in runs for run in shards[0].runs]
    # So that an edit between two shards shows, whichever came first.
    recorded = dict.fromkeys(file.inputs for shards in runs for file in shards)
    metadata["inputs"] = distinct(each for text in recorded for each in json.loads(text))
    if len(metadata["runs"]) > 1:
        metadata["seed"] = [run["seed"] for run in metadata["runs"]]
    named = (file.statistic_names for shards in runs for file in shards)
    return replace(header, statistic_names=next(filter(None, named), ()), metadata=metadata)


def _row_type(header: TableHeader) -> np.dtype:
    parameters = ("parameters", float, (len(header.parameter_names),))
    statistics = ("statistics", float, (len(header.statistic_names),))
    facts = ("facts", np.float32, (len(header.fact_names),))
    return np.dtype([("indices", int), ("labels", int), parameters, statistics, facts])


def _interleave(shards: list[ShardFile], header: TableHeader, folder: Path) -> Iterator[np.ndarray]:
    """The run's rows in order. A scratch copy spares opening every shard for every window."""
    row_type, n_rows, n_shards = _row_type(header), shards[0].size, len(shards)

    def blocks(path: Path) -> Iterator[np.ndarray]:
        for rows in read_blocks(path):
            statistics = arranged(rows, header.statistic_names)
            fields: Any = [rows.indices, rows.labels, rows.parameters, statistics, rows.facts]
            yield np.rec.fromarrays(fields, row_type, len(rows))

    if n_shards == 1:
        yield from blocks(shards[0].path)
        return
    rounds = max(1, _WINDOW_VALUES * 8 // (n_shards * row_type.itemsize))
    with tempfile.TemporaryFile(dir=folder) as scratch:
        offsets = []
        for file in shards:
            offsets.append(scratch.tell())
            scratch.writelines(block.tobytes() for block in blocks(file.path))
        for first in range(0, n_rows, rounds * n_shards):
            window = np.empty(min(rounds * n_shards, n_rows - first), row_type)
            for number, offset in enumerate(offsets):
                places = window[number::n_shards]
                scratch.seek(offset + first // n_shards * row_type.itemsize)
                places[:] = np.frombuffer(scratch.read(places.nbytes), row_type)
            if not np.array_equal(window["indices"], np.arange(first, first + len(window))):
                raise AbclocalError("a shard changed while it was being merged; merge again")
            yield window
