"""A fit as an HDF5 file: each dataclass is a group, each array a dataset, the rest JSON."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import h5py
import numpy as np

from abcrf_local.inference.choice.fitting import Fit
from abcrf_local.inference.choice.verdicts import describe_fit
from abcrf_local.tables.hdf5 import create_hdf5, open_hdf5, read_json, write_array, write_json

#: The layout follows the fields of `Fit`. Changing them means a new version and a migration.
FORMAT_VERSION = 1
_PLAIN = "plain"


def write_fit(path: str | Path, fit: Fit) -> None:
    summary = describe_fit(fit)
    del summary["confusion"]
    summary["warnings"] = [warning["code"] for warning in summary["warnings"]]
    with create_hdf5(path, "fit", FORMAT_VERSION) as file:
        write_json(file, "summary", summary)
        _write(file, "fit", fit)


def read_fit(path: str | Path) -> Fit:
    """Load a fit that `fit` saved."""
    with open_hdf5(path, "fit", FORMAT_VERSION) as file:
        return _read(file["fit"], Fit)


def _is_plain(value: Any) -> bool:
    item = value[0] if isinstance(value, list) and value else value
    return not (is_dataclass(item) or isinstance(item, np.ndarray))


def _write(parent: h5py.Group, name: str, value: Any) -> None:
    if isinstance(value, np.ndarray):
        write_array(parent, name, value)
        return
    group = parent.create_group(name)
    if isinstance(value, list):
        for number, item in enumerate(value):
            _write(group, str(number), item)
        return
    parts = {field.name: getattr(value, field.name) for field in fields(value)}
    plain = {key: part for key, part in parts.items() if _is_plain(part)}
    if plain:
        write_json(group, _PLAIN, plain)
    for key in parts:
        if key not in plain:
            _write(group, key, parts[key])


def _read(node: Any, kind: Any) -> Any:
    """The classes come from our annotations, never from the file."""
    if get_origin(kind) is UnionType:
        kind = get_args(kind)[0]  # None is stored as a plain value
    if kind is np.ndarray:
        return node[...]
    if get_origin(kind) is list:
        return [_read(node[str(number)], get_args(kind)[0]) for number in range(len(node))]
    plain = read_json(node, _PLAIN) if _PLAIN in node else {}
    stored = {f.name: _read(node[f.name], f.type) for f in fields(kind) if f.name not in plain}
    return kind(**plain, **stored)
