"""The genotype files that a config names, known without building its models."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abcrf_local.stamps import stamp
from abcrf_local.tables.observations.observations import Origin

if TYPE_CHECKING:
    from abcrf_local.config.document import Config

_FILE_KEYS = ("file", "population_map", "regions")


def data_options(config: "Config") -> dict[str, Any]:
    """`options.data` of the first coalescent model, as written."""
    for model in config.models:
        if config.simulator_of(model).lower() == "coalescent":
            data = config.options_of(model).get("data")
            return data if isinstance(data, dict) else {"file": data}
    return {}


def data_files(config: "Config") -> list[Path]:
    """The genotypes, then the files that go with them; none if no genotypes are named."""
    data = data_options(config)
    return [config.folder / data[key] for key in _FILE_KEYS if data.get(key) and data.get("file")]


def data_filters(config: "Config") -> dict[str, Any]:
    return {key: value for key, value in data_options(config).items() if key not in _FILE_KEYS}


def origin_of_summary(config: "Config", files: Iterable[Path]) -> Origin:
    """What observed statistics record when they are computed from these files."""
    return Origin(
        files=[stamp(file.absolute()) for file in files],
        filters=data_filters(config),
        config_data=data_options(config).get("file"),
    )
