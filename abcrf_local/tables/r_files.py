"""Tables saved by R with `saveRDS` or `save`.

rdata parses the file. Its converter is not used: it merges columns that share a name, misreads
64-bit integers and fails on objects that are no concern here, such as functions.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.selection import Patterns, match_patterns
from abcrf_local.tables.sources import Frame
from abcrf_local.tables.text.input_files import open_bytes
from abcrf_local.tables.text.names import numbered_names

_PARAMETER_OBJECT = re.compile(r"(par|params?|parameters?|priors?)([._].*)?", re.I)
_VECTORS = ("LGL", "INT", "REAL", "STR")

RObject = Any  # a node of rdata's parse tree


def read_r_frame(path: Path, objects: Patterns = None) -> Frame:
    """The file's table.

    abcrf and abc keep labels, parameters and statistics in separate objects or in a list, so the
    objects with as many rows as the longest table are put side by side.
    """
    root = _parse(path)
    is_list = _kind(root) in ("LIST", "VEC") and "data.frame" not in _texts(root, "class")
    members = _members(root) if is_list else [("x", root)]
    chosen = match_patterns(objects, [name for name, _ in members], "R object")
    members = [(name, member) for name, member in members if name in chosen or not chosen]
    frames = [found for name, member in members for found in _frames(name, member)]
    if not frames:
        raise InputError(f"{path} holds no data frame or matrix; save one with saveRDS()")
    n_rows = len(max((frame for _, frame in frames), key=lambda f: (len(f.names) > 1, len(f))))
    if objects and any(len(frame) != n_rows for _, frame in frames):
        sizes = listing(f"{name} has {len(frame)}" for name, frame in frames)
        raise InputError(f"{path}: the objects differ in their rows ({sizes}); choose others")
    frames = [(name, frame) for name, frame in frames if len(frame) == n_rows]
    if len(frames) == 1:
        return frames[0][1]
    names = [name for _, frame in frames for name in frame.names]
    if len(set(names)) < sum(len(set(frame.names)) for _, frame in frames):
        raise InputError(
            f"{path} holds several tables ({listing(name for name, _ in frames)}); "
            "choose one with `abclocal import --object NAME`"
        )
    columns = [column for _, frame in frames for column in frame.columns]
    parameters = (n for name, f in frames if _PARAMETER_OBJECT.fullmatch(name) for n in f.names)
    return Frame(names, columns, parameters=tuple(parameters))


def _parse(path: Path) -> RObject:
    from rdata.parser import parse_data  # it loads pandas, which takes a while

    with open_bytes(path) as stream:
        content = stream.read()
    try:
        with warnings.catch_warnings(action="ignore"):  # about the name's ending
            return parse_data(content).object
    except MemoryError:
        raise
    except Exception as error:  # rdata has no error class of its own
        raise InputError(
            f"{path}: cannot read it as an R file ({str(error)[:200] or 'it is damaged'}); save "
            "the table alone, with saveRDS() or write.csv()"
        ) from None


def _frames(name: str, item: RObject) -> Iterator[tuple[str, Frame]]:
    """Each data frame, matrix or vector, but not those inside a fitted model or a function."""
    classes = _texts(item, "class")
    if name.startswith("."):  # hidden, as is a workspace's .Random.seed
        return
    if "data.frame" in classes or _kind(item) in _VECTORS:
        yield name, _frame(name, item)
    elif _kind(item) == "VEC" and set(classes) <= {"list", "AsIs"}:
        for member in _members(item):
            yield from _frames(*member)


def _frame(name: str, item: RObject) -> Frame:
    if "data.frame" in _texts(item, "class"):
        names, columns = [], []
        for heading, member in _members(item):
            part = _frame(heading, member)  # a matrix among the columns, named as by write.csv
            names += [heading] if len(part.names) == 1 else [f"{heading}.{n}" for n in part.names]
            columns += part.columns
        return Frame(names, columns, _texts(item, "row.names"))
    if _kind(item) not in _VECTORS:  # a column of lists, say, which is then left out as text
        return Frame([name], [np.full(len(item.value), "not a number", object)])
    attributes, values = _attributes(item), _values(item)
    if "dim" not in attributes or len(shape := attributes["dim"].value) != 2:
        return Frame([name], [values], _texts(item, "names"))
    frame = Frame(numbered_names(shape[1]), list(values.reshape(shape[::-1])))
    if "dimnames" not in attributes:
        return frame
    row_names, names = map(_strings, attributes["dimnames"].value)
    return replace(frame, names=names or frame.names, row_names=row_names)


def _values(vector: RObject) -> np.ndarray:
    classes = _texts(vector, "class")
    if _kind(vector) == "STR":
        return np.array(_strings(vector), object)
    if "factor" in classes:
        return np.array(["", *_texts(vector, "levels")], object)[np.ma.filled(vector.value, 0)]
    if "integer64" in classes:  # bit64 keeps integers in the bits of doubles
        whole = vector.value.astype(float).view(np.int64)
        return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
    return np.ma.filled(vector.value.astype(float, copy=False), np.nan)


def _members(item: RObject) -> list[tuple[str, RObject]]:
    """The named members of a list, or of the linked list that holds a workspace or attributes."""
    if _kind(item) == "VEC":
        return list(
            zip(_texts(item, "names") or numbered_names(len(item.value)), item.value, strict=True)
        )
    members = []
    while item is not None and _kind(item) == "LIST":
        symbol = item.tag and (item.tag.referenced_object or item.tag)
        members.append((_string(symbol.value) if symbol else "", item.value[0]))
        item = item.value[1]
    return members


def _attributes(item: RObject) -> dict[str, RObject]:
    return dict(_members(item.attributes)) if item.attributes else {}


def _texts(item: RObject, attribute: str) -> list[str]:
    found = _attributes(item).get(attribute)
    return _strings(found) if found else []


def _strings(vector: RObject) -> list[str]:
    return list(map(_string, vector.value)) if _kind(vector) == "STR" else []


def _string(item: RObject) -> str:
    is_latin1 = item.info.gp & 4  # R's own flag
    return (item.value or b"").decode("latin-1" if is_latin1 else "utf-8", "replace").strip()


def _kind(item: RObject) -> str:
    return item.info.type.name
