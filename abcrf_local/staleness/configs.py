"""From a simulated table back to its config, which may have been edited since."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abcrf_local.errors import InputError, listing
from abcrf_local.json_values import merged
from abcrf_local.settings import DEFAULT_CONFIG, DEFAULT_TABLE
from abcrf_local.stamps import has_content, path_beside
from abcrf_local.tables.table import TableMetadata, is_simulated

if TYPE_CHECKING:
    from abcrf_local.config.document import Config


@dataclass(frozen=True)
class TableConfig:
    """The config behind a table. An imported table has only `files`."""

    stored: dict[str, Any] = field(default_factory=dict)  # as the table recorded it
    current: "Config | None" = None  # if it is still there
    files: list[Path] = field(default_factory=list)  # the config, its plugins and its data
    stale: list[str] = field(default_factory=list)  # why the table no longer matches them
    unreadable: InputError | None = None
    generation_times: dict[str, float | None] = field(default_factory=dict)  # if it was edited

    def presented(self, metadata: TableMetadata) -> TableMetadata:
        """With the config's present values of what changes no row."""
        if not self.generation_times:
            return metadata
        units = {m: {"units": {"generation_time": t}} for m, t in self.generation_times.items()}
        return metadata | {"simulators": merged(metadata["simulators"], units)}

    @property
    def content(self) -> dict[str, Any]:
        """The config whose `fit:` section and weights apply."""
        return self.current.resolved() if self.current else self.stored

    def fit_section(self) -> tuple[str, dict[str, Any]]:
        """Where the `fit:` section comes from, and its keys. Faults elsewhere are no obstacle."""
        if self.current:
            return self.current.name, self.current.fit
        if self.unreadable:
            from abcrf_local.config.document import parse_config
            from abcrf_local.config.yaml_reader import read_yaml

            path, content = self.files[0], None
            with suppress(InputError):
                content = read_yaml(path)
            if isinstance(content, dict):
                readable = self.stored | {"fit": content.get("fit")}
                return shown(path), parse_config(readable, shown(path), path).fit
        return "the config stored in the table", self.stored.get("fit", {})


def config_of(metadata: TableMetadata, table: Path | None) -> TableConfig:
    """Find the config of the table that is, or was, at this path. No plugin is run."""
    if metadata.get("source") == "imported" and table is not None:
        return _imported(metadata, table)
    if not is_simulated(metadata):
        return TableConfig(metadata.get("config", {}))
    first_place = Path(metadata["config_location"]) if "config_location" in metadata else None
    if table is not None:
        path = path_beside(table, metadata["config_path"])
        if path == first_place or path.is_file():
            found = _compared(metadata, table, path)
            # A table that was moved may lie beside the config of another study.
            models = found.content["models"].keys()
            if path == first_place or models & metadata["config"]["models"].keys():
                return found
    if first_place is not None:
        found = _compared(metadata, table or Path(DEFAULT_TABLE), first_place)
        if not found.stale:
            return found
    return TableConfig(metadata["config"])


def shown(path: Path) -> str:
    return os.path.relpath(path)


def command(name: str, *arguments: object, **options: object) -> str:
    """A command line for a message, without the words that are None."""
    words = [str(word) for word in arguments if word is not None]
    words += [w for key, v in options.items() if v is not None for w in (f"--{key}", str(v))]
    return f"`{shlex.join(['abclocal', name, *words])}`"


def unless(default: str, path: Path) -> str | None:
    return None if shown(path) == default else shown(path)


def _imported(metadata: TableMetadata, table: Path) -> TableConfig:
    inputs = {path_beside(table, each["path"]): each for each in metadata.get("inputs", [])}
    stale = [
        f"{shown(file)} has changed since {shown(table)} was imported; "
        f"run `{metadata['import']['command']} --force`"
        for file, recorded in inputs.items()
        if file.is_file() and not has_content(file, recorded)
    ]
    return TableConfig(files=list(inputs), stale=stale[:1])


def _compared(metadata: TableMetadata, table: Path, path: Path) -> TableConfig:
    from abcrf_local.config.document import load_config
    from abcrf_local.config.edits import Edits, edited_files, edits_since, recorded_files

    config, unreadable = None, None
    try:
        config = load_config(shown(path)) if path.is_file() else None
    except InputError as error:
        unreadable = error
    edits = edits_since(metadata, config) if config else Edits(edited_files(metadata, path.parent))
    stale = (
        f"{listing(edits.changes, 3)} since {shown(table)} was simulated; "
        f"run {_simulate_command(metadata, table, path)}"
    )
    files = [path, *(path.parent / each["path"] for each in recorded_files(metadata)), *edits.files]
    reasons = [stale] if edits.changes else []
    return TableConfig(
        metadata["config"], config, files, reasons, unreadable, edits.generation_times
    )


def _simulate_command(metadata: TableMetadata, table: Path, config: Path) -> str:
    model = metadata["definition"]["--model"]
    out = None if "focus" in metadata else unless(DEFAULT_TABLE, table)
    again = command("simulate", unless(DEFAULT_CONFIG, config), "--force", model=model, out=out)
    return again + ", then your `abclocal focus` command with --force" * ("focus" in metadata)
