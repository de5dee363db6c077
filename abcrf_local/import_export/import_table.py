"""`import`: other tools' reference tables into ours."""

import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.diyabc.reference_table import HEADER_NAMES
from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.formats import DATA_FRAME, open_source
from abcrf_local.import_export.importer import BY_FILE, TableImporter
from abcrf_local.import_export.options import NONE, Command, ImportOptions, as_list, model_list
from abcrf_local.import_export.spool import Spool
from abcrf_local.parallel.cores import resolve_jobs
from abcrf_local.parallel.threads import check_cancelled, side_by_side
from abcrf_local.stamps import Stamp, path_from, stamp
from abcrf_local.tables.atomic import replacing
from abcrf_local.tables.dependence.clusters import (
    independent_rows,
    look_for_clusters,
    replicates_question,
)
from abcrf_local.tables.dependence.ties import row_keys
from abcrf_local.tables.model_prior import ModelPrior, as_text, parse_model_prior
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.selection import Patterns
from abcrf_local.tables.store import TableHeader, TableWriter, create_table
from abcrf_local.tables.table import Table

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
    independent_rows: int
    warnings: list[str]


def import_table(
    files: Any,
    out: str | Path = "reference.h5",
    *,
    model_column: str | int | None = None,
    parameters: Patterns = None,
    statistics: Patterns = None,
    drop: Patterns = None,
    replicates: Patterns = None,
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
        replicates=as_list(replicates),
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
    command = Command(places, out, options, force)
    with replacing(out, force=force) as draft, tempfile.TemporaryFile(dir=draft.parent) as scratch:
        importer = TableImporter(command, Spool(scratch))
        for each in inputs:
            with open_source(each, options) as source:
                importer.add(source)
        table = _header(importer, replace(command, force=False))
        with create_table(draft, table) as writer:
            # Hashing the files takes as long as writing the table, so they go side by side.
            stamping = partial(_stamps, places, options, out)
            writing = partial(_write, importer, table, writer, command)
            writer.metadata["inputs"], n_clusters = side_by_side(stamping, writing, options.jobs)
    counts = dict(zip(table.models, table.counts, strict=True))
    for warning in (warnings := _warnings(counts, n_clusters, bool(options.replicates))):
        log.warning(f"warning: {warning}")
    return Imported(
        table=str(out),
        rows=table.n_rows,
        models=counts,
        labels_from=importer.label_origin,
        parameters=list(table.parameter_names),
        statistics=list(table.statistic_names),
        left_out=importer.left_out,
        independent_rows=n_clusters,
        warnings=warnings,
    )


def _header(importer: TableImporter, command: Command) -> TableHeader:
    """With every row seen, settle the columns' roles and the models' order."""
    counts = importer.models.in_order(importer.spool.counts, listing(command.files))
    parameters, statistics = importer.roles()
    record: dict[str, Any] = {"command": str(command), "files": command.files}
    if not importer.sources[0].has_header:  # an observation may be one more such line
        record["columns"] = importer.sources[0].names
    return TableHeader(
        models=tuple(counts),
        statistic_names=tuple(statistics),
        parameter_names=tuple(parameters),
        model_prior=_model_prior(command.options.model_prior, importer, list(counts)),
        metadata=_shared(source.metadata for source in importer.sources)
        | {"source": "imported", "import": record},
        counts=tuple(counts.values()),
    )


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


def _write(
    importer: TableImporter, header: TableHeader, writer: TableWriter, command: Command
) -> int:
    """Store the rows and their clusters, and return how many of those there are."""
    new_codes = np.array([header.models.index(name) for name in importer.models.names])
    spool, names = importer.spool, [*header.parameter_names, *header.statistic_names]

    def blocks() -> Iterator[Table]:
        for codes, values in spool.blocks(names):
            check_cancelled()
            drawn, found = np.hsplit(values, [len(header.parameter_names)])
            yield Table(header.models, new_codes[codes], (), found, (), drawn)

    if NONE in command.options.replicates and not importer.replicates:
        writer.clusters = np.arange(spool.n_rows)
    else:
        numbering = spool.blocks(sorted(importer.replicates)) if importer.replicates else ()
        draws = [row_keys([*values.T], len(values)) for _, values in numbering]
        writer.clusters, sign = look_for_clusters(
            blocks, spool.n_rows, np.concatenate(draws) if draws else None
        )
        if sign:
            bare = replace(command, options=replace(command.options, replicates=()))
            raise InputError(f"{listing(command.files)}: {replicates_question(sign, str(bare))}")
    for block in blocks():
        writer.append(block.labels, block.parameters, block.statistics)
    header.metadata["import"]["n_clusters"] = n_clusters = len(independent_rows(writer.clusters))
    return n_clusters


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


def _warnings(counts: dict[str, int], n_clusters: int, declared: bool) -> list[str]:
    warnings = []
    if n_clusters < (n_rows := sum(counts.values())) and not declared:
        warnings.append(
            f"only {n_clusters:,} of the {n_rows:,} rows are independent; the others repeat them "
            "or their draw of the parameters. If those are ties by chance, add --replicates none"
        )
    most = max(counts.values())
    if rare := [f"{name!r} ({n})" for name, n in counts.items() if n < 5 and most > 2 * n]:
        warnings.append(f"models with hardly any rows: {listing(rare)}. Is a label mistyped?")
    if len(counts) == 1:
        warnings.append("there is only one model, which serves `estimate` but not `choose`")
    return warnings
