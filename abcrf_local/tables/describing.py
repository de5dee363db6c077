"""`info`: what a table or a fit holds."""

import sys
from pathlib import Path
from typing import Any

from abcrf_local.tables import hdf5
from abcrf_local.tables.store import read_header


def describe(path: str | Path = "reference.h5", *, verify: bool = False) -> dict[str, Any]:
    """The facts of a table or a fit, as JSON values. `verify` also tests every checksum."""
    kind = hdf5.file_kind(path)
    with hdf5.open_hdf5(path, kind, sys.maxsize) as file:  # a fit of any version has its summary
        facts = {
            "file": str(path),
            "kind": kind,
            "format_version": int(file.attrs["format_version"]),
        }
        facts |= _table_facts(path) if kind == "table" else hdf5.read_json(file, "summary")
        if verify:
            hdf5.verify_checksums(file)
            facts["checksums"] = "correct"
    return facts


def _table_facts(path: str | Path) -> dict[str, Any]:
    header = read_header(path)
    prior = header.model_prior or [count / max(1, header.n_rows) for count in header.counts]
    return {
        "rows": header.n_rows,
        "models": list(header.models),
        "rows_per_model": dict(zip(header.models, header.counts, strict=True)),
        "model_prior": dict(zip(header.models, prior, strict=True)),
        "parameters": list(header.parameter_names),
        "statistics": list(header.statistic_names),
        "metadata": header.metadata,
    }
