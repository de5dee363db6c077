"""The sampling design of observed data, kept beside `obs.txt` and checked against the table's."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.atomic import write_text
from abcrf_local.tables.observations.observations import Observations

FORMAT_VERSION = 1


def write_design(path: str | Path, observations: Observations) -> None:
    """Record the design of the observations in the file `path`, or that none is known."""
    if observations.design is None:
        _beside(path).unlink(missing_ok=True)
        return
    record = {
        "format_version": FORMAT_VERSION,
        "design": observations.design,
        "statistics": observations.statistic_names,
        "fingerprints": [_fingerprint(row) for row in observations.values],
    }
    write_text(_beside(path), json.dumps(record) + "\n")


def read_design(path: str | Path) -> tuple[dict[str, Any], list[str], set[str]] | None:
    """The design recorded beside a file, with the statistics and the rows that it describes."""
    record_path = _beside(path)
    if not record_path.is_file():
        return None
    try:
        record = json.loads(record_path.read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise ValueError("a newer abclocal wrote it")
        return dict(record["design"]), list(record["statistics"]), set(record["fingerprints"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{record_path}: cannot read the design ({error}); run `abclocal summarize` again"
        ) from None


def describes(fingerprints: set[str], values: np.ndarray) -> bool:
    """Whether any row is one whose design was recorded: the file may have been replaced since."""
    return any(_fingerprint(row) in fingerprints for row in values)


def check_design(observed: dict[str, Any] | None, table: dict[str, Any] | None, place: str) -> None:
    """Refuse observed data that were sampled otherwise than the simulations."""
    if observed is None or table is None:
        return
    plain = json.loads(json.dumps([observed, table]))  # tuples and lists are then alike
    if differences := list(_differences(*plain)):
        raise InputError(
            f"{place}: the data's design differs from the simulations': {listing(differences, 4)}. "
            "Their statistics are not comparable; summarize the data with the table's config, "
            "or simulate with the data's design"
        )


def _differences(observed: Any, table: Any, key: str = "") -> Iterator[str]:
    if isinstance(observed, dict) and isinstance(table, dict):
        shared = [name for name in observed if name in table]
        if not key or len(shared) == len(observed) == len(table):
            for name in shared:
                yield from _differences(observed[name], table[name], f"{key}.{name}".lstrip("."))
            return
    if observed != table:
        yield f"{key} is {json.dumps(observed)[:80]} here and {json.dumps(table)[:80]} there"


def _beside(path: str | Path) -> Path:
    return Path(f"{path}.design.json")


def _fingerprint(row: np.ndarray) -> str:
    return hashlib.sha256(repr(row.astype(float).tolist()).encode()).hexdigest()[:16]
