"""The reference table on disk, whole or block by block. docs/formats.md gives the layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import h5py
import numpy as np

from abcrf_local import upgrade
from abcrf_local.errors import InputError
from abcrf_local.stamps import place_of_file
from abcrf_local.tables import hdf5
from abcrf_local.tables.limits import MAX_COLUMNS, MAX_MODELS, check_limit
from abcrf_local.tables.table import Focus, Round, Table, TableMetadata

FORMAT_VERSION = 3
BLOCK_BYTES = 16 * hdf5.CHUNK_BYTES
_NAME_LISTS = ("models", "statistic_names", "parameter_names")
_DTYPES = {
    "labels": "<i4",
    "parameters": "<f8",
    "statistics": "<f8",
    "indices": "<i8",
    "facts": "<f4",
}
_FOCUS_ROWS = ("near", "outside", "draws")


@dataclass(frozen=True)
class TableHeader:
    """All of a table but its rows."""

    models: tuple[str, ...]
    statistic_names: tuple[str, ...]
    parameter_names: tuple[str, ...]
    model_prior: tuple[float, ...] | None = None
    metadata: TableMetadata = field(default_factory=TableMetadata)
    counts: tuple[int, ...] = ()  # rows of each model; the writer counts them itself
    fact_names: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return sum(self.counts)


class TableWriter:
    """Takes rows in blocks of any size. `metadata` may be changed until the file is closed."""

    def __init__(self, file: h5py.Group, header: TableHeader | Table) -> None:
        self.metadata = dict(header.metadata)
        self.counts = np.zeros(len(header.models), np.int64)
        self.clusters = header.clusters if isinstance(header, Table) else None  # of all the rows
        self._file = file
        self._header = header
        self._datasets = {
            name: hdf5.GrowingDataset(file, name, _DTYPES[name], shape[1:], name == "facts")
            for name, shape in _shapes(header, 0).items()
        }

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    def append(
        self,
        labels: np.ndarray,
        parameters: np.ndarray,
        statistics: np.ndarray,
        indices: np.ndarray | None = None,
        facts: np.ndarray | None = None,
    ) -> None:
        """Add rows. Without `indices`, they are numbered by their place in the table."""
        if indices is None:
            indices = np.arange(self.n_rows, self.n_rows + len(labels))
        block = dict(zip(_DTYPES, (labels, parameters, statistics, indices, facts), strict=True))
        shapes = _shapes(self._header, len(labels))
        for name, dataset in self._datasets.items():
            rows = np.asarray(block[name])
            if rows.shape != shapes[name]:
                raise ValueError(f"{name} has the shape {rows.shape}, not {shapes[name]}")
            dataset.append(rows)
        self.counts += np.bincount(np.asarray(labels, np.intp), minlength=len(self.counts))

    def finish(self) -> None:
        for dataset in self._datasets.values():
            dataset.flush()
        for name in _NAME_LISTS:
            hdf5.write_names(self._file, name, getattr(self._header, name))
        if self._header.fact_names:
            hdf5.write_names(self._file, "fact_names", self._header.fact_names)
        if self._header.model_prior is not None:
            hdf5.write_array(self._file, "model_prior", np.array(self._header.model_prior, float))
        if self.clusters is not None:
            hdf5.write_array(self._file, "clusters", self.clusters)
        hdf5.write_json(self._file, "metadata", self.metadata)
        hdf5.write_array(self._file, "counts", self.counts)


@contextmanager
def create_table(
    path: str | Path, header: TableHeader | Table, *, force: bool = True
) -> Iterator[TableWriter]:
    """Yield a writer. The file appears, or replaces the old one, when the block ends well."""
    _check_size(header, path)
    with hdf5.create_hdf5(path, "table", FORMAT_VERSION, force=force) as file:
        writer = TableWriter(file, header)
        yield writer
        writer.finish()
        if isinstance(header, Table) and header.focus:
            write_focus(file, header.focus)


def write_table(path: str | Path, table: Table, *, force: bool = True) -> None:
    """Store a table. Without `force`, an existing file is refused."""
    metadata = table.metadata.copy()
    metadata.pop("focus", None)
    if table.focus:
        metadata["focus"] = table.focus.summary()
    with create_table(path, replace(table, metadata=metadata), force=force) as writer:
        writer.append(table.labels, table.parameters, table.statistics, table.indices, table.facts)


def read_header(path: str | Path) -> TableHeader:
    """Names, counts and metadata, at a cost that does not depend on the number of rows."""
    with hdf5.open_hdf5(path, "table", FORMAT_VERSION) as file:
        return _read_header(file)


def read_table(path: str | Path) -> Table:
    """Load a whole table, verifying its checksums. Focused rows are under its `focus`."""
    table = read_rows(path)
    if "focus_round" in table.metadata:
        require_prior_rows(table.metadata, path, "analysed")
    return table


def read_rows(path: str | Path) -> Table:
    """Like `read_table`, but the rows need not follow the prior."""
    with hdf5.open_hdf5(path, "table", FORMAT_VERSION) as file:
        table = _read_rows(file, _read_header(file), slice(None))
        return replace(
            table, path=place_of_file(Path(path)), focus=read_focus(file, table.metadata)
        )


def require_prior_rows(metadata: TableMetadata, path: str | Path, done: str) -> None:
    if "focus_round" in metadata:
        raise InputError(
            f"{path} is part of a round of `abclocal focus`, so it cannot be {done}; run that "
            "command again, which joins the parts"
        )
    if "focus" in metadata:
        raise InputError(
            f"{path} is focused on one observation, so it cannot be {done} as if its rows came "
            "from the prior; use the table that `abclocal focus` started from"
        )


def write_focus(file: h5py.File, focus: Focus) -> None:
    group = file.create_group("focus")
    facts = {key: value for key, value in vars(focus).items() if key not in _FOCUS_ROWS}
    hdf5.write_json(group, "facts", facts | {"rounds": [*map(vars, focus.rounds)]})
    for name in _FOCUS_ROWS:
        rows = getattr(focus, name)
        writer = TableWriter(group.create_group(name), replace(rows, metadata={}))
        writer.append(rows.labels, rows.parameters, rows.statistics, rows.indices, rows.facts)
        writer.finish()


def read_focus(file: h5py.File, metadata: TableMetadata) -> Focus | None:
    """The focused rows were simulated like the table's, so they share its `metadata`."""
    if "focus" not in file:
        return None
    parts = hdf5.read_json(file["focus"], "facts")
    parts["rounds"] = [Round(**each) for each in parts["rounds"]]
    for name in _FOCUS_ROWS:
        group = file["focus"][name]
        header = replace(_read_header(group), metadata=metadata)
        parts[name] = _read_rows(group, header, slice(None))
    return Focus(**parts)


def read_blocks(path: str | Path, block_rows: int | None = None) -> Iterator[Table]:
    """The rows in their stored order, as tables of `block_rows` rows (by default about 8 MB)."""
    with hdf5.open_hdf5(path, "table", FORMAT_VERSION) as file:
        header = _read_header(file)
        step = block_rows or _block_rows(header)
        for start in range(0, header.n_rows, step):
            yield _read_rows(file, header, slice(start, start + step))


def _read_header(file: h5py.Group) -> TableHeader:
    models, statistic_names, parameter_names = (hdf5.read_names(file, name) for name in _NAME_LISTS)
    for name in ("counts", "model_prior"):
        if name in file and file[name].shape != (len(models),):
            raise hdf5.damaged(file.file.filename, f"{name} does not match the models")
    header = TableHeader(
        models,
        statistic_names,
        parameter_names,
        tuple(file["model_prior"][:].tolist()) if "model_prior" in file else None,
        upgrade.table_metadata(hdf5.read_json(file, "metadata")),
        tuple(file["counts"][:].tolist()),
        hdf5.read_names(file, "fact_names") if "fact_names" in file else (),
    )
    _check_size(header, file.file.filename)
    if "clusters" in file and file["clusters"].shape != (header.n_rows,):
        raise hdf5.damaged(file.file.filename, "clusters does not match the rows")
    for name, shape in _shapes(header, header.n_rows).items():
        dataset = file[name]
        if dataset.shape != shape or dataset.dtype != _DTYPES[name]:
            raise hdf5.damaged(
                file.file.filename, f"{name} should be {_DTYPES[name]} of shape {shape}"
            )
        # HDF5 would invent zeros. Facts are compressed, but no longer than the other rows.
        if name != "facts" and dataset.nbytes > file.file.id.get_filesize():
            raise hdf5.damaged(file.file.filename, f"rows of {name} were never written")
    return header


def _read_rows(file: h5py.Group, header: TableHeader, rows: slice) -> Table:
    arrays = {name: file[name][rows] for name in (*_DTYPES, "clusters") if name in file}
    if ((arrays["labels"] < 0) | (arrays["labels"] >= len(header.models))).any():
        raise hdf5.damaged(file.file.filename, "a label names no model")
    return Table(
        models=header.models,
        statistic_names=header.statistic_names,
        parameter_names=header.parameter_names,
        model_prior=header.model_prior,
        metadata=header.metadata,
        fact_names=header.fact_names,
        **arrays,
    )


def _shapes(header: TableHeader | Table, n_rows: int) -> dict[str, tuple[int, ...]]:
    return {
        "labels": (n_rows,),
        "parameters": (n_rows, len(header.parameter_names)),
        "statistics": (n_rows, len(header.statistic_names)),
        "indices": (n_rows,),
    } | ({"facts": (n_rows, len(header.fact_names))} if header.fact_names else {})


def _block_rows(header: TableHeader) -> int:
    width = max(1, len(header.statistic_names), len(header.parameter_names))
    return hdf5.CHUNK_BYTES // (8 * width) * (BLOCK_BYTES // hdf5.CHUNK_BYTES)


def _check_size(header: TableHeader | Table, path: str | Path) -> None:
    check_limit(len(header.models), MAX_MODELS, "models", path)
    n_columns = len(header.statistic_names) + len(header.parameter_names)
    check_limit(n_columns, MAX_COLUMNS, "columns", path)
    check_limit(len(header.fact_names), 2 * MAX_COLUMNS, "facts", path)
