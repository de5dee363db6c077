"""Whether a file of observed statistics still stands for the study's data."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.json_values import describe_changes, in_same_order
from abcrf_local.settings import DEFAULT_CONFIG, DEFAULT_OBSERVATIONS
from abcrf_local.staleness.configs import command, shown, unless
from abcrf_local.tables.observations.observations import Observations, Origin
from abcrf_local.tables.table import TableMetadata

if TYPE_CHECKING:
    from abcrf_local.config.document import Config

log = logging.getLogger(__name__)


def check_observations(
    source: object, observed: Observations, config: "Config | None", table: TableMetadata
) -> list[str]:
    """Why the observations that were read from `source` are out of date."""
    if not (isinstance(source, str | os.PathLike) and observed.origin):
        return []
    from abcrf_local.config.data_files import genetic_model, touched_files

    path, origin = Path(source), observed.origin
    model = config and genetic_model(config)
    options = config.options_of(model) if config and model else {}
    is_edited = bool(model) and not in_same_order(origin.get("options"), options)
    if origin.get("example"):
        return _example_misused(path, config, is_edited) if config else []
    given = origin["given"]
    # Summaries under other names may be of further data sets, which the config need not name.
    if config and _is_main(path, config) and given and _names_data(config, origin, is_edited):
        given, is_edited = {}, True
    touched = touched_files(origin["files"], Path())
    reason = f"{shown(touched[0])} has changed since {path} was made" if touched else ""
    remedy = _summarize_command(path, config, given)
    if config and model and (touched or is_edited):
        reason, design = _recomputed(path, observed, config, given, reason)
        simulated = table.get("design") or {}
        if not given and any(design.get(key, then) != then for key, then in simulated.items()):
            remedy += f" and {command('simulate', unless(DEFAULT_CONFIG, config.path), '--force')}"
    return [f"{reason}; run {remedy}"] if reason else []


def _recomputed(
    path: Path, observed: Observations, config: "Config", given: dict[str, str], touched: str
) -> tuple[str, dict[str, Any]]:
    """Why `summarize` would now write other statistics, if it would, and with which design."""
    from abcrf_local.config.data_files import genetic_settings, holds_same_data
    from abcrf_local.config.roles import Shapes
    from abcrf_local.config.study import file_names, how_read
    from abcrf_local.popgen.summarize import summarize

    edits, design, origin = "", None, observed.origin or Origin()
    try:
        settings = genetic_settings(config)
        names = [*given.values(), *file_names(settings, Shapes.DATA_FILE)]
        then, now = origin.get("settings"), how_read(settings)
        if in_same_order(then, now) and holds_same_data(origin["files"], config.folder, names):
            return "", {}
        edits = "" if then is None else describe_changes(then, now)
        log.info("reading the data again, to see whether %s still stands for them", path)
        fresh = summarize(given.get("data"), config, population_map=given.get("population_map"))
        if _holds(observed, fresh.observations):
            return "", {}
        design = fresh.observations.design
    except InputError as error:  # so only the records can tell
        if not (edits or touched or "settings" in origin):
            log.warning(f"warning: {path} is from an earlier release, and is unchecked: {error}")
        if not edits:
            return touched, {}
    if edits:
        return f"{config.name} has changed ({edits}) since {path} was made", design or {}
    return touched or f"{path} is not what {config.name} and its data give now", design or {}


def _holds(observed: Observations, fresh: Observations) -> bool:
    """Whether any of the observations is the fresh one."""
    values = dict(zip(fresh.statistic_names, fresh.values[0], strict=True))
    shared = [name in values for name in observed.statistic_names]
    # The default statistics of an earlier release may no longer all be computed.
    if not all(shared) and "settings" in (observed.origin or {}):
        return False
    row = [values[name] for name in observed.statistic_names if name in values]
    alike = np.isclose(observed.values[:, shared], row, 1e-9, 1e-15, equal_nan=True)
    return bool(row and alike.all(axis=1).any())


def _example_misused(path: Path, config: "Config", is_edited: bool) -> list[str]:
    from abcrf_local.config.data_files import data_files

    example = f"{path} is the template's example, but {config.name} names"
    if config.observed and not _is_main(path, config):
        return [f"{example} {shown(config.observed)}; give that file instead"]
    named = data_files(config) if is_edited else []
    return [f"{example} {shown(f)}; run {_summarize_command(path, config, {})}" for f in named[:1]]


def _is_main(path: Path, config: "Config") -> bool:
    """Whether the file stands for the data that the config names."""
    return path.resolve() == (config.observed or config.folder / DEFAULT_OBSERVATIONS).resolve()


def _names_data(config: "Config", origin: Origin, is_edited: bool) -> bool:
    from abcrf_local.config.data_files import genetic_settings
    from abcrf_local.config.study import how_read

    settings = how_read(genetic_settings(config)) if is_edited else origin.get("settings", {})
    return any(place.endswith("data.file") for place in settings)


def _summarize_command(path: Path, config: "Config | None", given: dict[str, str]) -> str:
    files = {key: shown(Path(file)) for key, file in given.items()}
    options = {
        "config": config and unless(DEFAULT_CONFIG, config.path),
        "population-map": files.get("population_map"),
        "out": unless(DEFAULT_OBSERVATIONS, path),
    }
    return command("summarize", files.get("data"), **options)
