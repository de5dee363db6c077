"""Our HDF5 files: versioned, checksummed, written atomically and opened with distrust."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from abcrf_local.errors import AbclocalError, InputError
from abcrf_local.tables.atomic import replacing
from abcrf_local.tables.limits import MAX_TEXT_BYTES, check_limit

CHUNK_BYTES = 1 << 19
_PREFIX = "abclocal "
_MAKERS = {"table": "`abclocal simulate` or `abclocal import`", "fit": "`abclocal fit`"}
# From 1.10 on, HDF5 checksums its own structures, such as the index of a dataset's chunks.
_LIBRARY_VERSIONS = ("v110", "v110")
_DAMAGE = (OSError, KeyError, RuntimeError, UnicodeError, json.JSONDecodeError)


@contextmanager
def create_hdf5(
    path: str | Path, kind: str, version: int, *, force: bool = True
) -> Iterator[h5py.File]:
    """Yield a new file, which appears at `path` only once it is complete."""
    with replacing(path, force=force) as draft:
        # Without a chunk cache, a full disk fails the write that meets it and not the close.
        file = h5py.File(draft, "w", libver=_LIBRARY_VERSIONS, locking=False, rdcc_nbytes=0)
        try:
            file.attrs["format"] = np.bytes_(_PREFIX + kind)
            file.attrs["format_version"] = version
            yield file
            file.close()
        except BaseException as error:
            with suppress(OSError, RuntimeError):
                file.close()
            if isinstance(error, OSError) and error.errno and not error.filename:
                raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
            raise


@contextmanager
def open_hdf5(path: str | Path, kind: str, version: int) -> Iterator[h5py.File]:
    """Yield a file of this kind, up to this version. A failed read becomes an `InputError`."""
    with _opened(path, _MAKERS[kind]) as file:
        found = _kind(file, path)
        if found != kind:
            maker = _MAKERS[kind]
            raise InputError(f"{path} is a {found}, not a {kind}; a {kind} comes from {maker}")
        if (stored := int(file.attrs["format_version"])) > version:
            raise InputError(
                f"{path} has {kind} format {stored}, newer than the {version} that this "
                "abclocal reads; upgrade abclocal"
            )
        yield file


def file_kind(path: str | Path) -> str:
    """Which kind of our files this is, such as "table" or "fit"."""
    with _opened(path, _MAKERS["table"]) as file:
        return _kind(file, path)


def verify_checksums(file: h5py.File) -> None:
    """Read every value, a chunk at a time."""

    def read(_name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.chunks and item.size:
            for chunk in item.iter_chunks():
                item[chunk]

    file.visititems(read)


def write_array(group: h5py.Group, name: str, array: np.ndarray, compress: bool = False) -> None:
    """Store an array with checksums."""
    if array.ndim == 0 or array.size == 0:  # HDF5 checksums only chunks, which cannot be empty
        group[name] = array
        return
    n_chunks = -(-array.nbytes // CHUNK_BYTES)
    chunks = (-(-len(array) // n_chunks), *array.shape[1:])
    group.create_dataset(name, data=array, chunks=chunks, **_filters(compress))


def _filters(compress: bool) -> dict[str, Any]:
    return {"fletcher32": True} | ({"compression": 1, "shuffle": True} if compress else {})


class GrowingDataset:
    """A checksummed dataset that takes rows in blocks of any size, until `flush`."""

    def __init__(
        self,
        group: h5py.Group,
        name: str,
        dtype: str,
        row_shape: tuple[int, ...],
        compress: bool = False,
    ):
        self._group, self._name, self._compress = group, name, compress
        self._chunk_rows = CHUNK_BYTES // (8 * max((1, *row_shape)))
        # HDF5 rereads a chunk to add to it, so rows wait here until they fill whole ones.
        self._waiting = np.empty((2 * self._chunk_rows, *row_shape), dtype)
        self._n_waiting = 0

    def append(self, rows: np.ndarray) -> None:
        while len(rows):
            taken = rows[: len(self._waiting) - self._n_waiting]
            self._waiting[self._n_waiting : self._n_waiting + len(taken)] = taken
            self._n_waiting += len(taken)
            rows = rows[len(taken) :]
            if self._n_waiting == len(self._waiting):
                self.flush()

    def flush(self) -> None:
        rows, self._n_waiting = self._waiting[: self._n_waiting], 0
        if self._name not in self._group:
            self._group.create_dataset(
                self._name,
                data=rows,
                maxshape=(None, *(size or None for size in rows.shape[1:])),
                chunks=tuple(size or 1 for size in rows[: self._chunk_rows].shape),
                **_filters(self._compress),
            )
        else:
            dataset = self._group[self._name]
            start = len(dataset)
            dataset.resize(start + len(rows), axis=0)
            dataset[start:] = rows


def write_names(group: h5py.Group, name: str, names: Iterable[str]) -> None:
    """Store strings at a fixed width, which unlike variable widths can be checksummed."""
    encoded = np.array([text.encode() for text in names], dtype=bytes)
    write_array(group, name, encoded.astype(h5py.string_dtype("utf-8", encoded.itemsize)))


def read_names(group: h5py.Group, name: str) -> tuple[str, ...]:
    """The strings of a dataset, which may also be a single one."""
    check_limit(group[name].nbytes, MAX_TEXT_BYTES, f"bytes in {name}", group.file.filename)
    return tuple(np.atleast_1d(group[name].asstr("utf-8")[...]).tolist())


def write_json(group: h5py.Group, name: str, value: Any) -> None:
    write_names(group, name, [json.dumps(value)])


def read_json(group: h5py.Group, name: str) -> Any:
    return json.loads("".join(read_names(group, name)))


def damaged(path: str | Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}); copy it again from its source, or remake it")


@contextmanager
def _opened(path: str | Path, maker: str) -> Iterator[h5py.File]:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; it comes from {maker}")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it")
    try:
        if not h5py.is_hdf5(path):
            raise InputError(f"{path} is not an HDF5 file; the file needed comes from {maker}")
        with _read_only(path) as file:
            _refuse_outside_data(file, path)
            yield file
    except AbclocalError:
        raise
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.filename:  # about another file of the caller's
            raise
        wrong_sum = "filter returned failure" in str(error)
        raise damaged(path, "its values fail their checksum" if wrong_sum else error) from error


def _read_only(path: str | Path) -> h5py.File:
    """Without a lock, which many clusters' file systems refuse."""
    try:
        return h5py.File(path, "r", locking=False, rdcc_nbytes=0)
    except OSError as error:
        if "locking flag" in str(error):  # this process has it open, as in a notebook
            return h5py.File(path, "r")
        if "already open for write" in str(error):
            raise InputError(
                f"{path} is open for writing in another program, such as a notebook; close it "
                f"there. If that program has died, run `h5clear -s {path}`"
            ) from None
        raise


def _kind(file: h5py.File, path: str | Path) -> str:
    label = file.attrs.get("format")
    if not isinstance(label, bytes) or not label.startswith(_PREFIX.encode()):
        raise InputError(
            f"{path} is an HDF5 file that abclocal did not write; save its table as CSV and use "
            "`abclocal import`"
        )
    return label.decode().removeprefix(_PREFIX)


def _refuse_outside_data(file: h5py.File, path: str | Path) -> None:
    names: list[str] = []
    file.visit_links(names.append)
    for name in names:
        linked = not isinstance(file.get(name, getlink=True), h5py.HardLink)
        item = None if linked else file[name]
        if linked or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise InputError(
                f"{path}: {name!r} links to data stored elsewhere, which abclocal never writes "
                "or follows; use the original file"
            )
