"""`import`: other tools' reference tables into ours."""

import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.cores import resolve_jobs
from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.formats import DATA_FRAME, open_source
from abcrf_local.import_export.importer import TableImporter
from abcrf_local.import_export.options import ImportOptions, as_list, model_list, parse_weights
from abcrf_local.import_export.roles import (
    Roles,
    assign_roles,
    repeated_share,
    suspected_parameters,
)
from abcrf_local.import_export.spool import ColumnSummary, Spool
from abcrf_local.tables.atomic import replacing
from abcrf_local.tables.selection import Patterns
from abcrf_local.tables.store import TableHeader, create_table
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
        jobs=resolve_jobs(jobs),
    )
    single = isinstance(files, str | os.PathLike) or hasattr(files, "iloc")
    inputs = [
        file if hasattr(file, "iloc") else str(file) for file in ([files] if single else files)
    ]
    places = [file if isinstance(file, str) else DATA_FRAME for file in inputs]
    _check_paths(places, out)
    with replacing(out, force=force) as draft, tempfile.TemporaryFile(dir=draft.parent) as scratch:
        importer = TableImporter(places, options, Spool(scratch))
        for each in inputs:
            with open_source(each, options) as source:
                importer.add(source)
        account, table = _settle(importer, options, places, out)
        new_codes = np.array([table.models.index(name) for name in importer.models.names])
        with create_table(draft, table) as writer:
            for codes, values in importer.spool.blocks(account.parameters + account.statistics):
                writer.append(new_codes[codes], *np.hsplit(values, [len(account.parameters)]))
    for warning in account.warnings:
        log.warning(f"warning: {warning}")
    return account


def _settle(
    importer: TableImporter, options: ImportOptions, places: list[str], out: str | Path
) -> tuple[Imported, TableHeader]:
    """With every row seen, decide the columns' roles and the models' order."""
    summary = importer.spool.summary(importer.names)
    roles = assign_roles(summary, importer.parameters, importer.statistics)
    importer.check_complete(roles.statistics)
    if not roles.statistics:
        raise InputError(
            f"{listing(places)}: no column is left as a statistic (parameters: "
            f"{listing(roles.parameters) or 'none'}); name them with --statistics"
        )
    suspects = {}
    if not importer.statistics:
        suspects = suspected_parameters(summary, roles, not importer.parameters)
    counts = importer.models.in_order(importer.spool.counts, listing(places))
    command = options.command(places, out)
    record = {"command": command, "files": places, "suspected_parameters": suspects}
    table = TableHeader(
        models=tuple(counts),
        statistic_names=tuple(roles.statistics),
        parameter_names=tuple(roles.parameters),
        model_prior=_model_prior(options.model_prior, importer, counts),
        metadata={**_shared(source.metadata for source in importer.sources), "import": record},
    )
    account = Imported(
        table=str(out),
        rows=sum(counts.values()),
        models=counts,
        labels_from=importer.label_origin,
        parameters=roles.parameters,
        statistics=roles.statistics,
        left_out=importer.left_out | roles.left_out,
        suspected_parameters=suspects,
        warnings=_warnings(roles, suspects, summary, counts, command),
    )
    return account, table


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
    weights: Sequence[float], importer: TableImporter, counts: dict[str, int]
) -> tuple[float, ...] | None:
    stated = _shared(source.model_prior for source in importer.sources)
    if not weights and stated.keys() == counts.keys():
        weights = [stated[model] for model in counts]
    if not weights:
        return None
    if len(weights) != len(counts):
        raise InputError(f"--model-prior has {len(weights)} weights for models {listing(counts)}")
    total = 1 if abs(sum(weights) - 1) < 1e-12 else sum(weights)  # an exported prior stays exact
    return tuple(weight / total for weight in weights)


def _warnings(
    roles: Roles,
    suspects: dict[str, str],
    summary: ColumnSummary,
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
    if (share := repeated_share(summary)) > 0.01:
        warnings.append(
            f"about {share:.0%} of the rows repeat another, which makes errors look smaller than "
            "they are. Did several runs share a seed?"
        )
    return warnings
