"""`export`: a reference table as CSV."""

import gzip
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.options import NONE, Command, ImportOptions
from abcrf_local.parallel.cores import resolve_jobs
from abcrf_local.parallel.threads import ordered_map
from abcrf_local.tables.atomic import replacing
from abcrf_local.tables.model_prior import as_text
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.selection import columns_by_name
from abcrf_local.tables.store import TableHeader, read_blocks, read_header, require_prior_rows
from abcrf_local.tables.table import Table, is_simulated
from abcrf_local.tables.text.blocks import MAX_THREADS
from abcrf_local.tables.text.delimited import format_numbers, format_rows, protect

_BLOCK_CELLS = 1 << 17
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    file: str
    rows: int
    columns: list[str]
    import_command: str | None  # reads a full export back exactly


def export_table(
    table: str | Path = "reference.h5",
    out: str | Path = "-",
    *,
    statistics_only: bool = False,
    jobs: int | None = None,
    force: bool = False,
) -> Exported:
    """Write `model`, the parameters and the statistics as CSV; "-" is standard output.

    A name that ends in .tsv gives tabs, and one that ends in .gz is compressed.
    `statistics_only` gives a table that abcrf can use as it is.
    """
    header = read_header(table)
    require_prior_rows(header.metadata, table, "exported")
    if str(out) != "-":
        check_output(out, [table], force)
    name = str(out).lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    statistics = _finite_statistics(table, header) if statistics_only else header.statistic_names
    others = ["model"] if statistics_only else ["model", *header.parameter_names]
    n_clusters = header.metadata.get("import", {}).get("n_clusters", header.n_rows)
    has_clusters = n_clusters < header.n_rows and not statistics_only
    model, *parameters = _distinct([*others, "cluster"] if has_clusters else others, statistics)
    columns = [model, *parameters, *statistics]
    replicates = [parameters.pop()] if has_clusters else []
    n_threads = min(resolve_jobs(jobs), MAX_THREADS)
    pack = partial(gzip.compress, compresslevel=1, mtime=0) if name.endswith(".gz") else bytes

    def encode(block: Table) -> bytes:
        kept = columns_by_name(block.statistics, header.statistic_names, statistics)
        clusters: list[Any] = [block.clusters] if has_clusters else []
        values = np.column_stack([block.parameters[:, : len(parameters)], *clusters, kept])
        return pack(_format(block, values, separator))

    blocks = read_blocks(table, 1 + _BLOCK_CELLS // len(columns))
    with _output(out, force) as stream:
        stream.write(pack(format_rows([columns], separator).encode()))
        stream.writelines(ordered_map(encode, blocks, n_threads))
    command = (
        None if statistics_only else _import_command(header, model, parameters, replicates, out)
    )
    return Exported(str(out), header.n_rows, columns, command)


@contextmanager
def _output(out: str | Path, force: bool) -> Iterator[BinaryIO]:
    if str(out) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(out, force=force) as draft, draft.open("wb") as stream:
            yield stream


def _finite_statistics(table: str | Path, header: TableHeader) -> list[str]:
    """abcrf cannot use missing values, and dropping their rows would bias its answer."""
    finite = np.ones(len(header.statistic_names), bool)
    for block in read_blocks(table):
        finite &= np.isfinite(block.statistics).all(axis=0)
    names = np.array(header.statistic_names, object)
    if not finite.any():
        raise InputError(f"{table}: every statistic has missing values, which abcrf cannot use")
    if not finite.all():
        log.warning(
            "warning: left out, since abcrf cannot use their missing or infinite values: "
            + listing(names[~finite], 30)
        )
    return names[finite].tolist()


def _distinct(names: Sequence[str], statistics: Sequence[str]) -> list[str]:
    """The names, with an underscore after those that another column has."""
    taken = set(statistics)
    result = []
    for name in names:
        while name in taken:
            log.warning(f"warning: two columns are named {name}; the first becomes {name}_")
            name += "_"
        taken.add(name)
        result.append(name)
    return result


def _format(block: Table, values: np.ndarray, separator: str) -> bytes:
    quoted = [protect(model).replace('"', '""') for model in block.models]
    starts = np.array([f'"{model}"{separator}'.encode() for model in quoted], object)
    parts = [b"\n"] * (3 * len(block))
    parts[::3], parts[1::3] = starts[block.labels], format_numbers(values, separator, missing=b"")
    return b"".join(parts)


def _import_command(
    header: TableHeader, model: str, parameters: list[str], replicates: list[str], out: str | Path
) -> str:
    # An earlier release's import, or a table made in Python, has not been looked at.
    is_known = is_simulated(header.metadata) or "n_clusters" in header.metadata.get("import", {})
    options = ImportOptions(
        model_column=None if model == "model" else "1",
        parameters=parameters,
        statistics=["*"],
        replicates=replicates or ([NONE] if is_known else []),
        models=list(header.models),
        model_prior=as_text(header.model_prior or ()),
    )
    if str(out) == "-":
        return str(Command(["FILE"], "imported.h5", options))
    return str(Command([str(out)], Path(out).with_name("imported.h5"), options))
