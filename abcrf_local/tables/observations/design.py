"""The sampling design of observed data, kept beside `obs.txt` and checked against the table's."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local import upgrade
from abcrf_local.errors import InputError, listing
from abcrf_local.json_values import differences
from abcrf_local.stamps import path_from
from abcrf_local.tables.atomic import write_text
from abcrf_local.tables.observations.observations import Observations, Origin

FORMAT_VERSION = 3
_FACTS = ("design", "provenance", "origin")

Reader = Callable[[Sequence[str]], Observations]  # given the statistics that are wanted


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


def read_design(path: str | Path, read: Reader) -> tuple[dict[str, Any], list[bool]]:
    """The facts recorded beside a file of observations, and which of its rows they are about.

    The file may have been replaced since.
    """
    record_path = _beside(path)
    if not record_path.is_file():
        return {}, []
    folder = record_path.parent.resolve()
    try:
        record = json.loads(record_path.read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise ValueError("a newer abclocal wrote it")
        facts: dict[str, Any] = {k: dict(record[k]) for k in _FACTS if record.get(k) is not None}
        origin = upgrade.summary_origin(facts.get("origin"))
        facts["origin"] = _with_paths(origin, lambda f: os.path.normpath(folder / f))
        statistics, fingerprints = list(record["statistics"]), set(record["fingerprints"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{record_path}: cannot read the design ({error}); run `abclocal summarize` again"
        ) from None
    with suppress(InputError):  # other statistics: the record is about an earlier file
        if any(rows := [_fingerprint(row) in fingerprints for row in read(statistics).values]):
            return facts, rows
    return {}, []


def _with_paths(origin: Any, convert: Callable[[str], str]) -> Origin | None:
    """Paths are absolute in memory, and start at the file's folder on disk."""
    if not origin or "files" not in origin:
        return origin
    return origin | {
        "given": {key: convert(path) for key, path in origin["given"].items()},
        "files": {
            convert(name): [each | {"path": convert(each["path"])} for each in stamps]
            for name, stamps in origin["files"].items()
        },
    }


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
