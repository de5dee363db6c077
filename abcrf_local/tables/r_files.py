"""Tables saved by R with `saveRDS` or `save`.

rdata parses the file. Its converter is not used: it merges columns that share a name, misreads
64-bit integers and fails on objects that are no concern here, such as functions.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.selection import Patterns, match_patterns
from abcrf_local.tables.sources import Frame
from abcrf_local.tables.text.input_files import open_bytes
from abcrf_local.tables.text.names import match_names, numbered_names

_PARAMETER_OBJECT = re.compile(r"(par|params?|parameters?|priors?)([._].*)?", re.I)
_STATISTIC_OBJECT = re.compile(r"(sumsta|sumstats?|stats?|statistics)([._].*)?", re.I)
_OBSERVED_OBJECT = re.compile(
    r"(.*[._]|stat|sumstats?)?(obs|observed|observations?|target)([._].*)?", re.I
)
_OF_BYTECODE = (2, 6, 21, 239, 240, 243, 244)  # R's codes of calls, lists and nested code
_VECTORS = ("LGL", "INT", "REAL", "STR")

RObject = Any  # a node of rdata's parse tree
RTables = tuple[str, list[tuple[str, Frame]]]  # an object's name, and the named tables within it


def read_r_objects(path: Path) -> list[RTables]:
    """The tables and vectors in each member of a workspace or a list."""
    root = _parse(path)
    is_list = _kind(root) in ("LIST", "VEC") and "data.frame" not in _texts(root, "class")
    members = _members(root) if is_list else [("x", root)]
    return [(name, list(_frames(name, member))) for name, member in members]


def read_r_frame(path: Path, objects: Patterns = None) -> Frame:
    """The file's table, or that of some of its objects."""
    members = read_r_objects(path)
    chosen = match_patterns(objects, [name for name, _ in members], "R object")
    frames = [found for name, own in members if name in chosen or not chosen for found in own]
    if chosen and len({len(frame) for _, frame in frames}) > 1:
        sizes = listing(f"{name} has {len(frame)}" for name, frame in frames)
        raise InputError(f"{path}: the objects differ in their rows ({sizes}); choose others")
    return _side_by_side(frames, path)


def observed_frame(members: list[RTables], wanted: Sequence[str], place: str) -> Frame:
    """The observations, which a workspace may hold beside simulations of the same statistics."""
    holders = {
        name: own
        for name, own in members
        if any(match_names(wanted, [*frame.names, *frame.row_names]) for _, frame in own)
    }
    observed = [name for name, own in members if own and _OBSERVED_OBJECT.fullmatch(name)]
    if len(named := holders.keys() & observed) == 1:
        return _side_by_side(holders[named.pop()], place)
    if len(match_names(wanted, list(holders))) == len(holders):  # an object for each statistic
        return _side_by_side([found for _, own in members for found in own], place)
    if len(rivals := dict.fromkeys([*holders, *observed])) > 1:
        raise InputError(
            f"{place}: which of {listing(rivals)} holds the observed statistics? Call it `obs`, "
            "with the statistics' names, or save it alone with saveRDS()"
        )
    return _side_by_side(next(iter(holders.values())), place)


def _side_by_side(frames: list[tuple[str, Frame]], place: str | Path) -> Frame:
    """Those with as many rows as the longest table.

    abcrf and abc keep labels, parameters and statistics in separate objects or in a list.
    """
    if not frames:
        raise InputError(f"{place} holds no data frame or matrix; save one with saveRDS()")
    n_rows = len(max((frame for _, frame in frames), key=lambda f: (len(f.names) > 1, len(f))))
    frames = [(name, frame) for name, frame in frames if len(frame) == n_rows]
    names = [name for _, frame in frames for name in frame.names]
    if len(set(names)) < sum(len(set(frame.names)) for _, frame in frames):
        raise InputError(
            f"{place} holds several tables ({listing(name for name, _ in frames)}); "
            "choose one with `abclocal import --object NAME`"
        )
    parameters, statistics = (
        tuple(n for name, frame in frames if kind.fullmatch(name) for n in frame.names)
        for kind in (_PARAMETER_OBJECT, _STATISTIC_OBJECT)
    )
    columns = [column for _, frame in frames for column in frame.columns]
    row_names = frames[0][1].row_names if len(frames) == 1 else ()
    return Frame(names, columns, row_names, parameters, () if parameters else statistics)


def _parse(path: Path) -> RObject:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data  # it loads pandas, which takes a while
    from rdata.parser._xdr import ParserXDR

    class MendedParser(ParserXDR):
        """rdata reads every constant of a compiled function as code, even another function."""

        def _parse_bytecode_constant(self, references: Any, calls: Any = None) -> RObject:
            if (kind := self.parse_int()) in _OF_BYTECODE:
                return self.parse_R_object(references, calls, kind)
            return self.parse_R_object(references)

    with open_bytes(path) as stream:
        content = stream.read()
    try:
        with warnings.catch_warnings(action="ignore"):  # about the name's ending
            if start := re.match(rb"(RDX\d\n)?X\n", content):  # R's default format
                options: Any = {
                    "expand_altrep": True,
                    "altrep_constructor_dict": DEFAULT_ALTREP_MAP,
                }
                return (
                    MendedParser(memoryview(content)[start.end() :], **options).parse_all().object
                )
            return parse_data(content).object
    except MemoryError:
        raise
    except Exception as error:  # rdata has no error class of its own
        raise InputError(
            f"{path}: cannot read it as an R file ({str(error)[:200] or 'it is damaged'}); load() "
            "it in R, and save the table alone with saveRDS() or write.csv()"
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
