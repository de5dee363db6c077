"""The sampling design of observed data, kept beside `obs.txt` and checked against the table's."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.json_values import differences
from abcrf_local.stamps import path_from
from abcrf_local.tables.atomic import write_text
from abcrf_local.tables.observations.observations import Observations, Origin

FORMAT_VERSION = 2


@dataclass(frozen=True)
class DesignRecord:
    """The content of `obs.txt.design.json`. Version 1 has no provenance and no origin."""

    statistics: list[str]
    fingerprints: set[str]
    design: dict[str, Any] | None
    provenance: dict[str, Any] | None
    origin: Origin | None

    def describes(self, values: np.ndarray) -> list[bool]:
        """Whether each row is a recorded one: the file may have been replaced since."""
        return [_fingerprint(row) in self.fingerprints for row in values]

    def attached_to(self, observations: Observations) -> Observations:
        return replace(
            observations, design=self.design, provenance=self.provenance, origin=self.origin
        )


def write_design(path: str | Path, observations: Observations) -> None:
    """Record what is known of the observations in the file `path`, or that nothing is."""
    if (observations.design, observations.provenance, observations.origin) == (None, None, None):
        _beside(path).unlink(missing_ok=True)
        return
    folder = Path(path).parent
    record = {
        "format_version": FORMAT_VERSION,
        "design": observations.design,
        "provenance": observations.provenance,
        "origin": _with_paths(observations.origin, lambda file: path_from(folder, Path(file))),
        "statistics": observations.statistic_names,
        "fingerprints": [_fingerprint(row) for row in observations.values],
    }
    write_text(_beside(path), json.dumps(record) + "\n")


def read_design(path: str | Path) -> DesignRecord | None:
    """The record beside a file of observations, if it has one."""
    record_path = _beside(path)
    if not record_path.is_file():
        return None
    folder = record_path.parent.resolve()
    try:
        record = json.loads(record_path.read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise ValueError("a newer abclocal wrote it")
        design, provenance, origin = (
            None if record.get(key) is None else dict(record[key])
            for key in ("design", "provenance", "origin")
        )
        return DesignRecord(
            list(record["statistics"]),
            set(record["fingerprints"]),
            design,
            provenance,
            _with_paths(origin, lambda file: os.path.normpath(folder / file)),
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{record_path}: cannot read the design ({error}); run `abclocal summarize` again"
        ) from None


def _with_paths(origin: Any, convert: Callable[[str], str]) -> Origin | None:
    """Paths are absolute in memory, and start at the file's folder on disk."""
    if not origin or "files" not in origin:
        return origin
    return origin | {"files": [file | {"path": convert(file["path"])} for file in origin["files"]]}


def check_design(observed: dict[str, Any] | None, table: dict[str, Any] | None, place: str) -> None:
    """Refuse observed data that were sampled otherwise than the simulations."""
    if observed is None or table is None:
        return
    ours, theirs = ({k: each[k] for k in observed if k in table} for each in (observed, table))
    if changes := listing(differences(ours, theirs, wording="{} is {} here and {} there"), 4):
        raise InputError(
            f"{place}: the data's design differs from the simulations': {changes}. "
            "Their statistics are not comparable; summarize the data with the table's config, "
            "or simulate with the data's design"
        )


def _beside(path: str | Path) -> Path:
    return Path(f"{path}.design.json")


def _fingerprint(row: np.ndarray) -> str:
    return hashlib.sha256(repr(row.astype(float).tolist()).encode()).hexdigest()[:16]
