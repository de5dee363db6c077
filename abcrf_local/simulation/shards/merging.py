"""`merge`: joining shards into their run's table, and adding up runs with different seeds."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from abcrf_local.errors import AbclocalError
from abcrf_local.simulation.checkpoint import arrange
from abcrf_local.simulation.outcome import TableOutcome
from abcrf_local.simulation.shards.checks import ShardFile, check_shards
from abcrf_local.simulation.shards.shard import DEFAULT_TABLE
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
    header = _merged_header(runs, out)
    first = 2 + len(header.parameter_names)
    with create_table(out, header, force=force) as writer:
        for shards in runs:
            for rows in _interleave(shards, header, out.parent):
                writer.append(rows[:, 1], rows[:, 2:first], rows[:, first:], rows[:, 0])
    return TableOutcome.read(out)


def _merged_header(runs: list[list[ShardFile]], out: Path) -> TableHeader:
    first = runs[0][0]
    header = read_header(first.path)
    metadata = {key: value for key, value in header.metadata.items() if key != "shard"}
    config = first.path.parent.resolve() / metadata["config_path"]
    metadata["config_path"] = os.path.relpath(config, out.parent.resolve())
    metadata["runs"] = [run for shards in runs for run in shards[0].runs]
    if len(metadata["runs"]) > 1:
        metadata["seed"] = [run["seed"] for run in metadata["runs"]]
    named = (file.statistic_names for shards in runs for file in shards)
    return replace(header, statistic_names=next(filter(None, named), ()), metadata=metadata)


def _read_matrices(path: Path, names: tuple[str, ...]) -> Iterator[np.ndarray]:
    """A table's rows in blocks: index, model, parameters, then the statistics in this order."""
    for block in read_blocks(path):
        assert block.indices is not None
        statistics = arrange(block.statistics, block.statistic_names, names)
        yield np.column_stack([block.indices, block.labels, block.parameters, statistics])


def _interleave(shards: list[ShardFile], header: TableHeader, folder: Path) -> Iterator[np.ndarray]:
    """The run's rows in order. A scratch copy spares opening every shard for every window."""
    if len(shards) == 1:
        yield from _read_matrices(shards[0].path, header.statistic_names)
        return
    width = 2 + len(header.parameter_names) + len(header.statistic_names)
    n_rows, n_shards = shards[0].size, len(shards)
    rounds = max(1, _WINDOW_VALUES // (n_shards * width))
    with tempfile.TemporaryFile(dir=folder) as scratch:
        offsets = []
        for file in shards:
            offsets.append(scratch.tell())
            for matrix in _read_matrices(file.path, header.statistic_names):
                scratch.write(np.ascontiguousarray(matrix).data)
        for first in range(0, n_rows, rounds * n_shards):
            window = np.empty((min(rounds * n_shards, n_rows - first), width))
            for number, offset in enumerate(offsets):
                places = window[number::n_shards]
                scratch.seek(offset + first // n_shards * width * window.itemsize)
                places[:] = np.frombuffer(scratch.read(places.nbytes)).reshape(places.shape)
            if not np.array_equal(window[:, 0], np.arange(first, first + len(window))):
                raise AbclocalError("a shard changed while it was being merged; merge again")
            yield window
