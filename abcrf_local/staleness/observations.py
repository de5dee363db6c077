"""Whether a file of observed statistics still stands for the study's data."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from abcrf_local.config.data_files import data_files, data_filters, data_options
from abcrf_local.json_values import describe_changes
from abcrf_local.settings import DEFAULT_CONFIG, DEFAULT_OBSERVATIONS
from abcrf_local.staleness.configs import command, shown, unless
from abcrf_local.stamps import changed_files, has_content
from abcrf_local.tables.observations.observations import Observations, Origin

if TYPE_CHECKING:
    from abcrf_local.config.document import Config


def check_observations(
    source: object, observed: Observations, config: "Config | None"
) -> list[str]:
    """Why the observations that were read from `source` are out of date."""
    if not isinstance(source, str | os.PathLike):
        return []
    path, origin = Path(source), observed.origin or Origin()
    named = data_files(config) if config else []
    summarized = origin.get("files", [])

    def stale(reason: str, data: Path) -> list[str]:
        own = config and unless(DEFAULT_CONFIG, config.path)
        out = unless(DEFAULT_OBSERVATIONS, path)
        return [f"{reason}; run {command('summarize', shown(data), config=own, out=out)}"]

    if config and origin.get("example"):
        example = f"{path} is the template's example, but {config.name} names"
        if config.observed and config.observed.resolve() != path.resolve():
            return [f"{example} {shown(config.observed)}; give that file instead"]
        return stale(f"{example} {shown(named[0])}", named[0]) if named else []
    # Summaries under other names may be of further data sets, which the config need not name.
    if config and named and origin and _is_main(path, origin, config):
        for file in filter(Path.is_file, named):
            if not any(has_content(file, recorded) for recorded in summarized):
                reason = f"{path} was not made from {shown(file)} as it is now"
                return stale(f"{reason}, which {config.name} names", named[0])
    for file in changed_files(summarized):
        reason = f"{shown(file)} has changed since {path} was made"
        return stale(reason, Path(summarized[0]["path"]))
    if (
        config
        and summarized
        and (edits := describe_changes(origin["filters"], data_filters(config)))
    ):
        reason = f"`data` in {config.name} has changed ({edits}) since {path} was made"
        return stale(reason, Path(summarized[0]["path"]))
    return []


def _is_main(path: Path, origin: Origin, config: "Config") -> bool:
    """Whether the file stands for the data that the config names."""
    main = config.observed or config.folder / DEFAULT_OBSERVATIONS
    named_then = origin.get("config_data")
    if path.resolve() == main.resolve() or not named_then:
        return path.resolve() == main.resolve()
    was_named = (config.folder / named_then).resolve() == Path(origin["files"][0]["path"]).resolve()
    return was_named and data_options(config).get("file") != named_then
