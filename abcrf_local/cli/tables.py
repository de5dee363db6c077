"""The commands `import`, `export` and `info`."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import abcrf_local
from abcrf_local.cli import options
from abcrf_local.errors import InputError, listing
from abcrf_local.settings import DEFAULT_FIT, DEFAULT_TABLE

_TABLE = Path(DEFAULT_TABLE)


def _columns(flag: str, text: str) -> Any:
    return click.option(flag, multiple=True, metavar="COLUMNS", help=text)


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False, allow_dash=True))
@options.out(DEFAULT_TABLE, options.FILE, "The table.")
@click.option("--model-column", metavar="COLUMN", help="The column of labels.  [default: model]")
@_columns("--parameters", "The columns that are parameters, or none.")
@_columns("--statistics", "The columns that are statistics; no others then are.")
@_columns("--drop", "Columns to leave out.")
@_columns("--replicates", "Columns that are equal among the rows of one draw, or none.")
@click.option("--labels", type=options.FILE, help="A file with the model of each row.")
@click.option(
    "--models",
    multiple=True,
    metavar="NAMES",
    help="The models in order; with one file per model, the model of each file.",
)
@click.option(
    "--model-prior",
    metavar="WEIGHTS",
    help="uniform, a=1,b=3, or weights in the order of --models.  [default: shares of the rows]",
)
@click.option("--header", type=options.FILE, help="DIYABC's header, if not beside its table.")
@click.option("--object", "objects", multiple=True, metavar="NAMES", help="What to take of RData.")
@options.jobs
@options.writing
def import_(files: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Turn text, R or DIYABC tables into a reference table.

    COLUMNS are names, globs or positions, separated by commas: N1,t*,4-8.

    \b
    Examples:
      abclocal import reference.csv.gz --parameters N1,N2,ta
      abclocal import split.txt admixed.txt --parameters 1-4
      abclocal import project/reftableRF.bin
    """
    from abcrf_local.import_export.import_table import by_reason

    result = abcrf_local.import_table(files, **given)
    lines = {
        "table": f"{result.table}, {result.rows:,} rows",
        "models": f"{_text(result.models)}, from {result.labels_from}",
        "parameters": _names(result.parameters, 100),
        "statistics": _names(result.statistics, 20),
    }
    if result.independent_rows < result.rows:
        lines["table"] += f" in {result.independent_rows:,} clusters"
    if result.left_out:
        lines["left out"] = by_reason(result.left_out)
    options.show(asdict(result), _aligned(lines), as_json)


@click.command()
@click.argument("table", type=options.FILE, default=_TABLE)
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="A .csv or .tsv file, gzipped if it ends in .gz.  [default: standard output]",
)
@click.option("--statistics-only", is_flag=True, help="No parameters: ready for abcrf.")
@options.jobs
@options.writing
def export(table: Path, out: str, as_json: bool, **given: Any) -> None:
    """Write a reference table as CSV: model, parameters, statistics.

    \b
    Example:
      abclocal export reference.h5 --out reference.csv.gz
    """
    if as_json and out == "-":
        raise InputError("--json and the table cannot share standard output; give --out")
    result = abcrf_local.export_table(table, out, **given)
    text = f"Wrote {result.rows:,} rows of {len(result.columns):,} columns."
    if result.import_command:
        text += f" To read them back:\n  {result.import_command}"
    else:
        text += ' Read them for abcrf with\n  read.csv(FILE, colClasses = c(model = "factor"))'
    if out == "-":
        logging.getLogger(__name__).info(text)
    else:
        options.show(asdict(result), text, as_json)


@click.command()
@click.argument("file", type=options.FILE, required=False)
@click.option("--verify", is_flag=True, help="Read all values and test their checksums.")
@options.printing
def info(file: Path | None, verify: bool, as_json: bool) -> None:
    """Describe a table or a fit (by default reference.h5, or else fit.h5).

    \b
    Example:
      abclocal info fit.h5
    """
    file = file or next((path for path in (_TABLE, Path(DEFAULT_FIT)) if path.exists()), _TABLE)
    facts = abcrf_local.describe(file, verify=verify)
    shown = dict(facts)
    metadata = shown.pop("metadata", {})
    shown |= {key: metadata[key] for key in ("seed", "versions") if key in metadata}
    if focus := metadata.get("focus"):
        shown["focused on"] = (
            f"{focus['observation']}, with {focus['n_simulations']:,} further simulations"
        )
    if "import" in metadata:
        shown["made by"] = metadata["import"]["command"]
    lines = {key.replace("_", " "): _text(value) for key, value in shown.items()}
    options.show(facts, _aligned(lines), as_json)


def _aligned(lines: dict[str, str]) -> str:
    width = max(map(len, lines)) + 2
    return "\n".join(f"{key + ':':<{width}}{text}" for key, text in lines.items())


def _names(names: list[str], limit: int) -> str:
    return f"{len(names):,} ({listing(names, limit)})" if names else "none"


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return listing((f"{key} = {_text(inner)}" for key, inner in value.items()), 30) or "none"
    if isinstance(value, list):
        return _names([_text(item) for item in value], 20)
    if isinstance(value, float):
        return f"{value:.4g}"
    return "none" if value is None else str(value)
