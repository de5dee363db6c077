"""`import`: other tools' reference tables into ours."""

import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from abcrf_local.cores import resolve_jobs
from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.importer import DATA_FRAME, TableImporter, open_source
from abcrf_local.import_export.options import ImportOptions, as_list, model_list, parse_weights
from abcrf_local.import_export.roles import (
    Roles,
    assign_roles,
    repeated_share,
    suspected_parameters,
)
from abcrf_local.import_export.spool import ColumnSummary, Spool
from abcrf_local.tables.atomic import replacing
from abcrf_local.tables.hdf5 import create_hdf5
from abcrf_local.tables.selection import Patterns
from abcrf_local.tables.store import FORMAT_VERSION, TableHeader, TableWriter, create_table
from abcrf_local.tables.text.names import as_option

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imported:
    """What `import_table` took each column for."""

    table: str
    rows: int
    models: dict[str, int]  # rows of each
    labels_from: str
    parameters: list[str]
    statistics: list[str]
    left_out: dict[str, str]  # with the reason
    suspected_parameters: dict[str, str]  # statistics that look like parameters, with the reason
    warnings: list[str]


def import_table(
    files: Any,
    out: str | Path = "reference.h5",
    *,
    model_column: str | int | None = None,
    parameters: Patterns = None,
    statistics: Patterns = None,
    drop: Patterns = None,
    labels: str | Path | None = None,
    models: Patterns = None,
    model_prior: str | Iterable[float] | None = None,
    header: str | Path | None = None,
    objects: Patterns = None,
    jobs: int | None = None,
    force: bool = False,
) -> Imported:
    """Turn text, R or DIYABC files, or pandas data frames, into a reference table.

    `files` is one path or data frame, or a list of them. Columns are given by name, glob or
    position from 1. docs/importing.md explains each option.
    """
    options = ImportOptions(
        model_column=None if model_column is None else str(model_column),
        parameters=as_list(parameters),
        statistics=as_list(statistics),
        drop=as_list(drop),
        labels=Path(labels) if labels else None,
        models=model_list(models),
        model_prior=parse_weights(model_prior),
        header=Path(header) if header else None,
        objects=as_list(objects),
    )
    single = isinstance(files, str | os.PathLike) or hasattr(files, "iloc")
    inputs = [
        file if hasattr(file, "iloc") else str(file) for file in ([files] if single else files)
    ]
    places = [file if isinstance(file, str) else DATA_FRAME for file in inputs]
    _check_paths(places, out)
    with (
        replacing(out, force=force) as draft,
        tempfile.TemporaryDirectory(".tmp", f".{Path(out).name}.", draft.parent) as folder,
        tempfile.TemporaryFile(dir=folder) as scratch,
    ):
        guessed, corrected = Path(folder, "guessed.h5"), Path(folder, "corrected.h5")
        with create_hdf5(guessed, "table", FORMAT_VERSION) as file:
            gathered = TableImporter(places, options, Spool(file, scratch))
            for each in inputs:
                with open_source(each, options, resolve_jobs(jobs)) as source:
                    gathered.add(source)
            account, table, order = _settle(gathered, options, places, out)
            guess_held = _write(file, corrected, table, gathered, order)
        (guessed if guess_held else corrected).replace(draft)
    for warning in account.warnings:
        log.warning(f"warning: {warning}")
    return account


def _settle(
    gathered: TableImporter, options: ImportOptions, places: list[str], out: str | Path
) -> tuple[Imported, TableHeader, list[int]]:
    """With every row seen, decide the columns' roles and the models' order."""
    profile = gathered.spool.profile(len(gathered.models.names), len(gathered.names))
    roles = assign_roles(gathered.names, profile, gathered.parameters, gathered.statistics)
    gathered.check_complete(roles.statistics)
    if not roles.statistics:
        raise InputError(
            f"{listing(places)}: no column is left as a statistic (parameters: "
            f"{listing(roles.parameters) or 'none'}); name them with --statistics"
        )
    suspects = {}
    if not gathered.statistics:
        suspects = suspected_parameters(gathered.names, profile, roles, not gathered.parameters)
    order = gathered.models.final_order(profile.counts, listing(places))
    counts = {gathered.models.names[code]: int(profile.counts[code]) for code in order}
    command = options.command(places, out)
    record = {"command": command, "files": places, "suspected_parameters": suspects}
    table = TableHeader(
        models=tuple(counts),
        statistic_names=tuple(roles.statistics),
        parameter_names=tuple(roles.parameters),
        model_prior=_model_prior(options.model_prior, gathered, counts),
        metadata={**_shared(source.metadata for source in gathered.sources), "import": record},
    )
    account = Imported(
        table=str(out),
        rows=sum(counts.values()),
        models=counts,
        labels_from=gathered.label_origin,
        parameters=roles.parameters,
        statistics=roles.statistics,
        left_out=gathered.left_out | roles.left_out,
        suspected_parameters=suspects,
        warnings=_warnings(roles, suspects, profile, counts, command),
    )
    return account, table, order


def by_reason(reasons: Mapping[str, str]) -> str:
    """Such as "a, b (text); c (row numbers)"."""
    groups = defaultdict(list)
    for name, reason in reasons.items():
        groups[reason].append(name)
    return "; ".join(f"{listing(names, 30)} ({reason})" for reason, names in groups.items())


def _check_paths(places: list[str], out: str | Path) -> None:
    if not places:
        raise InputError("no file to import; name at least one")
    if Path(out).resolve() in {Path(place).resolve() for place in places}:
        raise InputError(f"{out} is both read and written; give another --out")
    if Path(out).exists() and not Path(out).is_file():
        raise InputError(f"{out} is no regular file, which a table must be; give another --out")


def _shared(values: Iterable[Any]) -> Any:
    """What all files say alike, or else nothing."""
    first, *others = values
    return first if first and all(other == first for other in others) else {}


def _model_prior(
    weights: Sequence[float], gathered: TableImporter, counts: dict[str, int]
) -> tuple[float, ...] | None:
    stated = _shared(source.model_prior for source in gathered.sources)
    if not weights and stated.keys() == counts.keys():
        weights = [stated[model] for model in counts]
    if not weights:
        return None
    if len(weights) != len(counts):
        raise InputError(f"--model-prior has {len(weights)} weights for models {listing(counts)}")
    total = 1 if abs(sum(weights) - 1) < 1e-12 else sum(weights)  # an exported prior stays exact
    return tuple(weight / total for weight in weights)


def _write(
    file: h5py.File, other_path: Path, table: TableHeader, gathered: TableImporter, order: list[int]
) -> bool:
    """Complete `file` if it holds the right statistics. If not, write the table elsewhere."""
    places = {name: place for place, name in enumerate(gathered.names)}
    parameters = [places[name] for name in table.parameter_names]
    statistics = [places[name] for name in table.statistic_names]
    new_codes = np.argsort(order)
    if statistics == gathered.spool.expected:
        writer = TableWriter(file, table)
        for codes, values in gathered.spool.blocks(parameters):
            writer.append(new_codes[codes], values.T, None)
        writer.finish()
        return True
    with create_table(other_path, table) as writer:
        for codes, values in gathered.spool.blocks(parameters + statistics):
            writer.append(new_codes[codes], *np.hsplit(values.T, [len(parameters)]))
    return False


def _warnings(
    roles: Roles,
    suspects: dict[str, str],
    profile: ColumnSummary,
    counts: dict[str, int],
    command: str,
) -> list[str]:
    warnings = []
    if roles.inferred:
        remedy = f"--statistics '*' {as_option('--drop', roles.left_out)}".strip()
        warnings.append(
            f"taken as parameters, since whole models have no value there: "
            f"{listing(roles.inferred, 30)}. If any is a statistic, declare the real parameters "
            f"with --parameters and add {remedy}"
        )
    if suspects:
        names = [name for name in roles.statistics if name in suspects]
        warnings.append(
            f"kept as statistics, but they look like parameters: {by_reason(suspects)}. "
            f"If they are, run\n  {command} {as_option('--parameters', names)} --force"
        )
    most = max(counts.values())
    if rare := [f"{name!r} ({n})" for name, n in counts.items() if n < 5 and most > 2 * n]:
        warnings.append(f"models with hardly any rows: {listing(rare)}. Is a label mistyped?")
    if len(counts) == 1:
        warnings.append("there is only one model, which serves `estimate` but not `choose`")
    if (share := repeated_share(profile)) > 0.01:
        warnings.append(
            f"about {share:.0%} of the rows repeat another, which makes errors look smaller than "
            "they are. Did several runs share a seed?"
        )
    return warnings
