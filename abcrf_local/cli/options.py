"""Options that several commands share, declared once."""

import json
import logging
from pathlib import Path
from typing import Any

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def _silence(_context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        logging.getLogger("abcrf_local").setLevel(logging.WARNING)


seed = click.option("--seed", type=click.IntRange(min=0), help="Seed of all random draws.")
jobs = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="Cores to use.  [default: all allocated]"
)
force = click.option("--force", is_flag=True, help="Replace an existing output.")
quiet = click.option(
    "--quiet", "-q", is_flag=True, expose_value=False, callback=_silence, help="Hide progress."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def show(result: dict[str, Any], text: str, as_json: bool) -> None:
    """Print a command's result for a program or for a person."""
    click.echo(json.dumps(result, indent=2, allow_nan=False) if as_json else text)
