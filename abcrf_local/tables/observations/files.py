"""Reading and writing observed statistics."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.limits import MAX_OBSERVATION_BYTES, MAX_OBSERVATION_LINES, check_limit
from abcrf_local.tables.observations.design import Reader, check_design, read_design, write_design
from abcrf_local.tables.observations.matching import MissingStatistics, locate
from abcrf_local.tables.observations.observations import Observations, default_names
from abcrf_local.tables.observations.records import held_observations, json_observations
from abcrf_local.tables.observations.text_forms import text_observations
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.r_files import observed_frame, read_r_objects
from abcrf_local.tables.store import read_table
from abcrf_local.tables.table import Table
from abcrf_local.tables.text.delimited import write_tsv
from abcrf_local.tables.text.input_files import is_r_file, open_text, place_of, refuse_project_file
from abcrf_local.tables.text.names import as_option

_IN_MEMORY = "the observed data"


def read_observations(
    source: Any,
    statistic_names: Sequence[str],
    design: dict[str, Any] | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> Observations:
    """Read observations, matching `statistic_names` by name and returning them in that order.

    `source` is a path, "-" for standard input, `Observations`, a `Table`, a mapping, a list, an
    array or a data frame. Data known to have another design than `design` are refused. The
    table's `metadata` lets a message repeat the command that imported it.
    """
    imported = (metadata or {}).get("import", {})
    is_file = isinstance(source, str | os.PathLike)
    place = place_of(source) if is_file else _IN_MEMORY
    try:
        if is_file and Path(source).is_file() and h5py.is_hdf5(source):
            source, is_file = read_table(source), False
        if isinstance(source, Table):
            names, own_design = default_names(len(source)), source.metadata.get("design")
            source = Observations(names, source.statistic_names, source.statistics, own_design)
        if isinstance(source, Observations):
            check_design(source.design, design, place)
            columns = locate(statistic_names, source.statistic_names, place)
            values = source.values[:, columns].astype(float)
            return replace(source, statistic_names=tuple(statistic_names), values=values)
        if not is_file:
            return held_observations(source, place, statistic_names)
        read = cache(_reader(source, imported.get("columns", ())))  # the design's check reads too
        facts, _ = read_design(source, lambda names: read(tuple(names)))
        check_design(facts.get("design"), design, place)
        return replace(read(tuple(statistic_names)), **facts)
    except MissingStatistics as error:
        raise InputError(_lack(error, len(statistic_names), place, metadata or {})) from None


def write_observations(path: str | Path, observations: Observations) -> None:
    """Write `obs.txt`, and beside it the data's design if that is known."""
    check_output(path, (), force=True)
    header = list(observations.statistic_names)
    rows = observations.values.tolist()
    if tuple(observations.names) != default_names(len(observations)):
        header.insert(0, "" if "name" in header else "name")
        rows = [[name, *row] for name, row in zip(observations.names, rows, strict=True)]
    write_tsv(path, header, rows)
    if Path(path).is_file():
        write_design(path, observations)


def _reader(path: str | Path, own_columns: Sequence[str]) -> Reader:
    """The file is read once, since it may be a pipe."""
    place = place_of(path)
    if is_r_file(path):
        objects = read_r_objects(Path(path))
        return lambda wanted: held_observations(
            observed_frame(objects, wanted, place), place, wanted
        )
    refuse_project_file(path)
    with open_text(path) as handle:
        text = handle.read(MAX_OBSERVATION_BYTES + 1)
    check_limit(len(text), MAX_OBSERVATION_BYTES, "characters of observations", place)
    if text.lstrip().startswith(("{", "[")) or Path(path).suffix.lower() == ".json":
        return partial(json_observations, text, place)
    check_limit(text.count("\n"), MAX_OBSERVATION_LINES, "lines of observations", place)
    return partial(text_observations, text, place, own_columns)


def holds_only_recorded(path: str | Path) -> bool:
    """Whether abclocal computed every observation in this file, so that it may replace them."""
    with suppress(InputError):
        facts, recorded = read_design(path, lambda names: _reader(path, ())(names))
        return bool(facts) and all(recorded)
    return False


def _lack(error: MissingStatistics, n_wanted: int, place: str, metadata: Mapping[str, Any]) -> str:
    others = f" It has instead: {listing(error.unused)}." if error.unused else ""
    if len(error.missing) == n_wanted:
        return (
            f"{place} names none of the table's statistics ({listing(error.missing)}).{others} "
            "Use the table's names, or give the numbers alone in the table's order"
        )
    message = (
        f"{place} lacks {len(error.missing)} of the table's {n_wanted} statistics: "
        f"{listing(error.missing, 100)}.{others}\nAdd them, or leave them out with\n"
        f"  abclocal fit {as_option('--drop', error.missing)}\n(`estimate` takes that option too)"
    )
    if "config" in metadata:  # simulated here, so they are no parameters
        return message
    command = metadata.get("import", {}).get("command", "abclocal import FILE...")
    return (
        f"{message}\nor, if they are parameters, declare them so and fit again:\n"
        f"  {command} {as_option('--parameters', error.missing)} --force"
    )
