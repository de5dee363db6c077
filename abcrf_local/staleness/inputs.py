"""Opening one command's inputs: refusing stale ones, and settling which settings apply."""

import logging
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from abcrf_local.errors import InputError
from abcrf_local.settings import FitSettings
from abcrf_local.staleness.configs import TableConfig, config_of
from abcrf_local.staleness.fits import check_fit, weights_of
from abcrf_local.staleness.observations import check_observations
from abcrf_local.tables.observations.design import check_design
from abcrf_local.tables.observations.files import read_observations
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.store import read_table
from abcrf_local.tables.table import Table, TableMetadata, is_explored

log = logging.getLogger(__name__)

COMMAND = "the command"


@dataclass
class Inputs:
    allow_stale: bool
    config: TableConfig = field(default_factory=TableConfig)
    files: list[object] = field(default_factory=list)  # which no output may replace
    record: dict[str, Any] = field(default_factory=dict)  # `stale` and `data`, for the results

    def table(self, source: Table | str | Path, needs_models: bool = True) -> Table:
        table = source if isinstance(source, Table) else read_table(source)
        if needs_models and is_explored(table.metadata):
            raise InputError(
                f"{table.path or 'the table'} holds the random histories of `explore`, and no "
                "scenarios; run its scenarios.yaml in a folder of its own, and use that table"
            )
        self._adopt(config_of(table.metadata, table.path), table.path)
        self.accept(self.config.stale)
        return replace(table, metadata=self.config.presented(table.metadata))

    def fit(self, source: object, provenance: dict[str, Any]) -> None:
        config, reasons = check_fit(provenance)
        self._adopt(config, source)
        if provenance.get("stale") and not reasons:  # it was made with --allow-stale
            self.record["stale"] = list(provenance["stale"])
        self.accept(reasons)

    def observations(self, source: Any, names: Sequence[str], table: TableMetadata) -> Observations:
        observed = read_observations(source, names, None, table)
        self.files.append(source)
        self.accept(check_observations(source, observed, self.config.current, table))
        place = str(source) if isinstance(source, str | Path) else "the observed data"
        check_design(observed.design, table.get("design"), place)
        if observed.provenance:
            self.record["data"] = observed.provenance
        return observed

    def accept(self, reasons: list[str]) -> None:
        for reason in reasons:
            if not self.allow_stale:
                raise InputError(f"{reason}, or give --allow-stale to go on regardless")
            log.warning(f"warning: [stale] {reason}")
            self.record.setdefault("stale", []).append(reason)

    def settings(
        self, options: dict[str, Any], place: str = COMMAND, only: Container[str] = ()
    ) -> FitSettings:
        """The config's `fit:` section under these options. One line tells where each is from."""
        applying = {
            key: (where, value)
            for where, layer in (self.config.fit_section(), (place, options))
            for key, value in layer.items()
            if value is not None
        }
        shown = {key: each for key, each in applying.items() if key in only or not only}
        if any(where != COMMAND for where, _ in shown.values()):
            told = (f"{key}={value} from {where}" for key, (where, value) in shown.items())
            log.info("settings: %s", "; ".join(told))
        return FitSettings(**{key: value for key, (_, value) in applying.items()})

    def weighted(self, table: Table) -> Table:
        """Edited weights apply to finished simulations too."""
        then, now = (weights_of(c, table.models) for c in (self.config.stored, self.config.content))
        return replace(table, model_prior=tuple(now.values())) if now and now != then else table

    def _adopt(self, config: TableConfig, source: object) -> None:
        self.config = config
        self.files += [source, *config.files]
        if config.unreadable:
            log.warning(f"warning: {config.unreadable}\nGoing on with the models as simulated.")
