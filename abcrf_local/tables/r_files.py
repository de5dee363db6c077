"""Data frames saved by R with `saveRDS` or `save`."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
import xarray

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.selection import Patterns, match_patterns
from abcrf_local.tables.sources import Frame, from_pandas
from abcrf_local.tables.text.names import numbered_names

_PARAMETER_OBJECT = re.compile(r"(par|params?|parameters?|priors?)([._].*)?", re.I)


def read_r_frame(path: Path, objects: Patterns = None) -> Frame:
    """The file's table, and those of its columns that came from an object named as parameters.

    abcrf and abc keep labels, parameters and statistics in separate objects or in a list, so the
    objects with the most rows are put side by side.
    """
    content = _load(path)
    if not isinstance(content, Mapping):
        content = {"model": content}  # a lone vector can only be labels
    chosen = match_patterns(objects, [str(name) for name in content], "R object") or list(content)
    frames = [found for name in chosen for found in _frames(str(name), content[name])]
    if not frames:
        raise InputError(f"{path} holds no data frame or matrix; save one with saveRDS()")
    n_rows = max(len(frame) for _, frame in frames)
    if objects and any(len(frame) < n_rows for _, frame in frames):
        sizes = listing(f"{name} has {len(frame)}" for name, frame in frames)
        raise InputError(f"{path}: the objects differ in their rows ({sizes}); choose others")
    frames = [(name, frame) for name, frame in frames if len(frame) == n_rows]
    if len(frames) == 1:
        return from_pandas(frames[0][1])
    table = pd.concat([frame.reset_index(drop=True) for _, frame in frames], axis=1)
    if max(Counter(table.columns).values()) > 1:
        raise InputError(
            f"{path} holds several tables ({listing(name for name, _ in frames)}); "
            "choose one with `abclocal import --object NAME`"
        )
    parameters = [frame for name, frame in frames if _PARAMETER_OBJECT.fullmatch(name)]
    return replace(from_pandas(table), parameters=tuple(str(n) for f in parameters for n in f))


def _load(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about classes, such as tibbles, read as their base
            return rdata.read_rds(path)  # an RData file comes back as a dict of its objects
    except MemoryError:
        raise
    except Exception as error:  # rdata has no error class of its own
        raise InputError(
            f"{path}: cannot read it as an R file ({str(error)[:200]}); save it with write.csv()"
        ) from None


def _frames(name: str, value: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each data frame, matrix or vector in an R object."""
    if isinstance(value, pd.DataFrame):
        yield name, value
    elif isinstance(value, Mapping):
        for member, inner in value.items():
            yield from _frames(str(member), inner)
    elif isinstance(value, xarray.DataArray) and value.ndim == 2:
        frame = pd.DataFrame(value.to_pandas())
        if value.dims[1] not in value.coords:
            frame.columns = numbered_names(value.shape[1])
        yield name, frame
    elif isinstance(value, np.ndarray) and value.ndim == 2:
        yield name, pd.DataFrame(value, columns=numbered_names(value.shape[1]))
    elif isinstance(value, np.ndarray | pd.Categorical) and value.ndim == 1:
        yield name, pd.DataFrame({name: value})
    elif isinstance(value, xarray.DataArray) and value.ndim == 1:  # a named vector
        yield name, pd.DataFrame({name: value.to_pandas()})
