"""The genotype files that a config names, known without building its models."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abcrf_local.errors import InputError
from abcrf_local.json_values import with_plain_keys
from abcrf_local.stamps import stamp
from abcrf_local.tables.observations.observations import Origin

if TYPE_CHECKING:
    from abcrf_local.config.document import Config

_FILE_KEYS = ("file", "population_map", "regions", "mask", "recombination_map")


def matching_files(folder: Path, name: str) -> list[Path]:
    """The file, or those that a `*` in its name stands for, spelt from `folder` as `name` is."""
    path = Path(name)
    if "*" not in path.name or (folder / path).exists():
        return [path]
    found = (folder / path.parent).glob(path.name)
    names = sorted(file.name for file in found if file.is_file() and file.name[0] != ".")
    if not names:
        raise InputError(f"no file matches {folder / path}; correct the name under `data`")
    return [path.parent / each for each in names]


def _data_of_sets(config: "Config") -> dict[str, dict[str, Any]]:
    """`data` of the first coalescent model's marker sets, as written. A single one has no name."""

    def own(options: Any) -> dict[str, Any]:
        data = with_plain_keys(options).get("data")
        return with_plain_keys(data) or ({"file": data} if data else {})

    for model in config.models:
        if config.simulator_of(model).lower() == "coalescent":
            options = config.options_of(model)
            sets = with_plain_keys(options).get("marker_sets")
            named = sets if sets and isinstance(sets, dict) else {"": {}}
            return {str(name): own(options) | own(each) for name, each in named.items()}
    return {"": {}}


def data_options(config: "Config") -> dict[str, Any]:
    """`data` of the first marker set."""
    return next(iter(_data_of_sets(config).values()))


def data_files(config: "Config") -> list[Path]:
    """Each set's genotypes, then the files that go with them; none if no genotypes are named."""
    sets = [data for data in _data_of_sets(config).values() if data.get("file")]
    names = dict.fromkeys(data[key] for data in sets for key in _FILE_KEYS if data.get(key))
    return [config.folder / file for name in names for file in matching_files(config.folder, name)]


def data_filters(config: "Config") -> dict[str, Any]:
    """Of several sets, also which files each one reads."""
    sets = _data_of_sets(config)
    if "" not in sets:
        return sets
    return {key: value for key, value in sets[""].items() if key not in _FILE_KEYS}


def origin_of_summary(config: "Config", files: Iterable[Path]) -> Origin:
    """What observed statistics record when they are computed from these files."""
    return Origin(
        files=[stamp(file.absolute()) for file in files],
        filters=data_filters(config),
        config_data=data_options(config).get("file"),
    )
