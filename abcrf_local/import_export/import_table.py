"""`import`: other tools' reference tables into ours."""

import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.diyabc.reference_table import HEADER_NAMES
from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.formats import DATA_FRAME, open_source
from abcrf_local.import_export.importer import BY_FILE, TableImporter
from abcrf_local.import_export.options import ImportOptions, as_list, model_list
from abcrf_local.import_export.roles import Roles, assign_roles
from abcrf_local.import_export.spool import Spool
from abcrf_local.parallel.cores import resolve_jobs
from abcrf_local.parallel.threads import check_cancelled, side_by_side
from abcrf_local.stamps import Stamp, path_from, stamp
from abcrf_local.tables.atomic import replacing
from abcrf_local.tables.model_prior import ModelPrior, as_text, parse_model_prior
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.selection import Patterns
from abcrf_local.tables.store import TableHeader, TableWriter, create_table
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
    inferred_parameters: dict[str, str]  # those that nobody declared, with the reason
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
    model_prior: ModelPrior | None = None,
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
        model_prior=None if model_prior is None else as_text(model_prior),
        header=Path(header) if header else None,
        objects=as_list(objects),
        jobs=resolve_jobs(jobs),
    )
    single = isinstance(files, str | os.PathLike) or hasattr(files, "iloc")
    inputs = [
        file if hasattr(file, "iloc") else str(file) for file in ([files] if single else files)
    ]
    places = [file if isinstance(file, str) else DATA_FRAME for file in inputs]
    _check_paths(places, options, out, force)
    with replacing(out, force=force) as draft, tempfile.TemporaryFile(dir=draft.parent) as scratch:
        importer = TableImporter(places, options, Spool(scratch))
        for each in inputs:
            with open_source(each, options) as source:
                importer.add(source)
        account, table = _settle(importer, options, places, out)
        with create_table(draft, table) as writer:
            # Hashing the files takes as long as writing the table, so they go side by side.
            stamping = partial(_stamps, places, options, out)
            writing = partial(_write, importer, table, writer)
            writer.metadata["inputs"], _ = side_by_side(stamping, writing, options.jobs)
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
    counts = importer.models.in_order(importer.spool.counts, listing(places))
    # Remedies add --parameters to this command, and then names no longer count as a sign.
    command = replace(options, parameters=[*options.parameters, *roles.inferred]).command(
        places, out
    )
    record: dict[str, Any] = {
        "command": command,
        "files": places,
        "suspected_parameters": roles.doubtful,
    }
    if not importer.sources[0].has_header:  # an observation may be one more such line
        record["columns"] = importer.sources[0].names
    metadata = _shared(source.metadata for source in importer.sources)
    table = TableHeader(
        models=tuple(counts),
        statistic_names=tuple(roles.statistics),
        parameter_names=tuple(roles.parameters),
        model_prior=_model_prior(options.model_prior, importer, list(counts)),
        metadata=metadata | {"import": record},
    )
    declared = [name for name in roles.parameters if name not in roles.inferred]
    undo = replace(
        options, parameters=declared, statistics=["*"], drop=[*options.drop, *roles.left_out]
    )
    account = Imported(
        table=str(out),
        rows=sum(counts.values()),
        models=counts,
        labels_from=importer.label_origin,
        parameters=roles.parameters,
        statistics=roles.statistics,
        left_out=importer.left_out | roles.left_out,
        inferred_parameters=roles.inferred,
        suspected_parameters=roles.doubtful,
        warnings=_warnings(roles, counts, command, undo.command(places, out)),
    )
    return account, table


def by_reason(reasons: Mapping[str, str]) -> str:
    """Such as "a, b (text); c (row numbers)"."""
    groups = defaultdict(list)
    for name, reason in reasons.items():
        groups[reason].append(name)
    return "; ".join(f"{listing(names, 30)} ({reason})" for reason, names in groups.items())


def _check_paths(places: list[str], options: ImportOptions, out: str | Path, force: bool) -> None:
    if not places:
        raise InputError("no file to import; name at least one")
    headers = [Path(place).parent / name for place in places for name in HEADER_NAMES]
    check_output(out, [*places, *headers, options.labels, options.header], force, "table")
    if Path(out).exists() and not Path(out).is_file():
        raise InputError(f"{out} is no regular file, which a table must be; give another --out")


def _write(importer: TableImporter, header: TableHeader, writer: TableWriter) -> None:
    new_codes = np.array([header.models.index(name) for name in importer.models.names])
    for codes, values in importer.spool.blocks([*header.parameter_names, *header.statistic_names]):
        check_cancelled()
        writer.append(new_codes[codes], *np.hsplit(values, [len(header.parameter_names)]))


def _stamps(places: list[str], options: ImportOptions, out: str | Path) -> list[Stamp]:
    """A pipe, or whatever standard input is just now, cannot be looked at again."""
    files = [Path(file) for file in (*places, options.labels, options.header) if file]
    stored = [file for file in files if file.is_file() and not file.is_relative_to("/dev")]
    folder = Path(out).resolve().parent
    return [stamp(path_from(folder, file), folder) for file in stored]


def _shared(values: Iterable[Any]) -> Any:
    """What all files say alike, or else nothing."""
    first, *others = values
    return first if first and all(other == first for other in others) else {}


def _model_prior(
    given: str | None, importer: TableImporter, models: list[str]
) -> tuple[float, ...] | None:
    stated = _shared(source.model_prior for source in importer.sources)
    if given is not None:
        stated = parse_model_prior(given, models)
        by_file = importer.label_origin == BY_FILE
        if by_file and stated != parse_model_prior(given, importer.models.names):
            raise InputError(
                f"--model-prior {given} may follow the files or the sorted models; name each "
                f"weight's model, as in {models[0]}=1,{models[1]}=3, or give --models"
            )
    if stated.keys() != set(models):
        return None
    weights = [stated[model] for model in models]
    total = 1 if abs(sum(weights) - 1) < 1e-12 else sum(weights)  # an exported prior stays exact
    return tuple(weight / total for weight in weights)


def _warnings(roles: Roles, counts: dict[str, int], command: str, undo: str) -> list[str]:
    warnings = []
    if roles.inferred:
        warnings.append(
            f"taken as parameters: {by_reason(roles.inferred)}. If any is a statistic, run this, "
            f"with --parameters for the others:\n  {undo} --force"
        )
    if roles.doubtful:
        warnings.append(
            f"kept as statistics, but they could be parameters: {by_reason(roles.doubtful)}. If "
            f"they are, run\n  {command} {as_option('--parameters', roles.doubtful)} --force"
        )
    most = max(counts.values())
    if rare := [f"{name!r} ({n})" for name, n in counts.items() if n < 5 and most > 2 * n]:
        warnings.append(f"models with hardly any rows: {listing(rare)}. Is a label mistyped?")
    if len(counts) == 1:
        warnings.append("there is only one model, which serves `estimate` but not `choose`")
    return warnings
