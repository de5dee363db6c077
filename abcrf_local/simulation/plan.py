"""What row `i` of a table is: its model, its parameters and its random stream."""

import json
import shlex
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.config.data_files import files_named
from abcrf_local.config.document import Config
from abcrf_local.config.models import build_models
from abcrf_local.config.study import file_names
from abcrf_local.errors import InputError
from abcrf_local.json_values import describe_changes
from abcrf_local.simulation.streams import STREAM_VERSION, Streams
from abcrf_local.stamps import digest
from abcrf_local.tables.selection import take_rows
from abcrf_local.tables.table import Definition, Table

# Models and parameters are drawn for whole blocks of rows at a time.
_BLOCK_ROWS = 1024
_BLOCK_CANDIDATES = 16384  # blocks are shorter where conditions hold rarely


class SimulationPlan:
    """A config's models, or just one of them, with a seed.

    Tables made for different purposes from one seed have unrelated rows.
    """

    def __init__(
        self, config: Config, seed: int, only: str | None = None, purpose: str = "table"
    ) -> None:
        if only is not None:
            config.check_model(only)
        self.config, self.seed, self.only, self.purpose = config, seed, only, purpose
        self.all_models = build_models(config)
        self.models = [model for model in self.all_models if only in (None, model.name)]
        self.files = list(dict.fromkeys(file for model in self.models for file in model.files))
        named = files_named(config.folder, file_names(s for m in self.models for s in m.settings))
        self.plugin_files = [file for file in self.files if file not in named]  # every byte counts
        self.model_names = tuple(model.name for model in self.models)
        names = dict.fromkeys(name for model in self.models for name in model.prior.names)
        self.parameter_names = tuple(names)
        column_of = {name: column for column, name in enumerate(names)}
        self.columns = [[column_of[name] for name in model.prior.names] for model in self.models]
        weights = np.array([model.weight for model in self.models])
        self.model_prior = weights / weights.sum()
        self.row_streams = self._streams("data")
        self.planned: Table | None = None  # models and parameters, in place of the prior's

    def with_rows(self, planned: Table) -> "SimulationPlan":
        """For simulating at just these parameters, with noise unrelated to that of any others."""
        drawn = planned.labels.astype("<i4").tobytes() + planned.parameters.astype("<f8").tobytes()
        plan = copy(self)
        plan.config = self.config.overridden(n_simulations=len(planned))
        plan.planned, plan.purpose = planned, f"rows {sha256(drawn).hexdigest()[:16]}"
        plan.row_streams = plan._streams("data")
        return plan

    @property
    def fact_names(self) -> tuple[str, ...]:
        """Those of all models. Planned rows have none."""
        names = (name for model in self.models for name in model.simulator.fact_names)
        return tuple(dict.fromkeys(names)) if self.planned is None else ()

    @cached_property
    def definition(self) -> Definition:
        """What decides the rows, but for seed and size. It holds no folder: a project can move."""
        digests = {model.name: model.simulator.design_digest() for model in self.models}
        definition = {
            "stream version": STREAM_VERSION,
            "--model": self.only,
            "order of models": self.model_names,
            "models": {model.name: model.definition for model in self.models},
            "order of parameters": [model.prior.names for model in self.models],
            "design": self.design,
            "number of facts": sum(len(m.simulator.fact_names) for m in self.models) or None,
            "digest of the design": {name: each for name, each in digests.items() if each},
            "content of": {_short(f, self.config.folder): digest(f) for f in self.plugin_files},
        }
        return json.loads(json.dumps(definition))

    @cached_property
    def design(self) -> dict[str, Any] | None:
        designs = {model.name: model.simulator.design() for model in self.models}
        known = [(name, design) for name, design in designs.items() if design is not None]
        for name, design in known[1:]:
            if difference := describe_changes(known[0][1], design):
                raise InputError(
                    f"{self.config.name}: models {known[0][0]} and {name} simulate different "
                    f"data ({difference}); give all models the same samples and loci"
                )
        return known[0][1] if known else None

    def _streams(self, *use: str) -> Streams:
        return Streams(self.seed, self.only, self.purpose, *use)

    def blank_rows(self, labels: np.ndarray) -> Table:
        """Rows of these models, whose parameters are still NaN and which have no statistics."""
        parameters = np.full((len(labels), len(self.parameter_names)), np.nan)
        statistics = np.empty((len(labels), 0))
        return Table(self.model_names, labels, (), statistics, self.parameter_names, parameters)

    def draw(self, rows: range) -> Table:
        """The models and parameters of these rows."""
        indices = np.arange(rows.start, rows.stop, rows.step)
        if self.planned is not None:
            return take_rows(self.planned, indices)
        drawn = self.blank_rows(
            _pick(indices, _BLOCK_ROWS, self._streams("models"), self._draw_labels)
        )
        for label, model in enumerate(self.models):
            own = np.flatnonzero(drawn.labels == label)
            if len(own) and model.prior.names:
                size = int(np.clip(model.prior.acceptance * _BLOCK_CANDIDATES, 1, _BLOCK_ROWS))
                streams = self._streams("parameters", model.name)
                values = _pick(indices[own], size, streams, model.prior.draw)
                drawn.parameters[own[:, np.newaxis], self.columns[label]] = values
        return drawn

    def _draw_labels(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return np.searchsorted(self.model_prior.cumsum()[:-1], rng.random(size), side="right")

    def unpack(self, drawn: Table) -> Iterator[tuple[int, dict[str, float]]]:
        """Each row's model index, and its parameters as the simulator takes them."""
        for label, row in zip(drawn.labels.tolist(), drawn.parameters.tolist(), strict=True):
            yield label, {name: kind(row[column]) for name, column, kind in self._layouts[label]}

    @cached_property
    def _layouts(self) -> list[list[tuple[str, int, type]]]:
        return [
            [
                (name, column, int if name in model.prior.whole_names else float)
                for name, column in zip(model.prior.names, columns, strict=True)
            ]
            for model, columns in zip(self.models, self.columns, strict=True)
        ]

    def describe_row(self, drawn: Table) -> str:
        """The model and parameters of a single row, for a message."""
        ((label, parameters),) = self.unpack(drawn)
        values = ", ".join(f"{name}={value!r}" for name, value in parameters.items()) or "none"
        return f"  model: {self.models[label].name}\n  parameters: {values}\n  seed: {self.seed}"

    def replay_command(self, row: int) -> str:
        model = [] if self.only is None else ["--model", self.only]
        options = [*model, "--seed", str(self.seed), "--replay", str(row + 1)]
        return shlex.join(["abclocal", "simulate", self.config.name, *options])


def _short(file: Path, folder: Path) -> str:
    """Enough of a path to tell it from its neighbours, wherever it is installed."""
    return file.relative_to(
        folder if file.is_relative_to(folder) else file.parent.parent
    ).as_posix()


def _pick(
    indices: np.ndarray,
    block_size: int,
    streams: Streams,
    draw: Callable[[np.random.Generator, int], np.ndarray],
) -> np.ndarray:
    """These items of an endless sequence that is drawn in blocks, each from its own stream."""
    blocks, offsets = np.divmod(indices, block_size)
    numbers, starts = np.unique(blocks, return_index=True)
    wanted = zip(numbers.tolist(), np.split(offsets, starts[1:]), strict=True)
    return np.concatenate([draw(streams.at(number), block_size)[own] for number, own in wanted])
