"""What row `i` of a table is: its model, its parameters and its random stream."""

import shlex
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from abcrf_local.config.document import Config
from abcrf_local.config.models import build_models
from abcrf_local.simulation.streams import Streams

# Models and parameters are drawn for whole blocks of rows at a time.
_BLOCK_ROWS = 1024
_BLOCK_CANDIDATES = 16384  # blocks are shorter where conditions hold rarely


class SimulationPlan:
    """A config's models, or just one of them, with a seed.

    A row of `draw` holds the model's index, then a value or NaN for each of `parameter_names`.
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
        names = dict.fromkeys(name for model in self.models for name in model.prior.names)
        self.parameter_names = tuple(names)
        column_of = {name: column for column, name in enumerate(names, start=1)}
        self.columns = [[column_of[name] for name in model.prior.names] for model in self.models]
        weights = np.array([model.weight for model in self.models])
        self.model_prior = weights / weights.sum()
        self.row_streams = self._streams("data")

    def _streams(self, *use: str) -> Streams:
        return Streams(self.seed, self.only, self.purpose, *use)

    def draw(self, rows: range) -> np.ndarray:
        """The models and parameters of these rows."""
        indices = np.arange(rows.start, rows.stop, rows.step)
        drawn = np.full((len(rows), 1 + len(self.parameter_names)), np.nan)
        drawn[:, 0] = _pick(indices, _BLOCK_ROWS, self._streams("models"), self._draw_labels)
        for label, model in enumerate(self.models):
            own = np.flatnonzero(drawn[:, 0] == label)
            if len(own) and model.prior.names:
                size = int(np.clip(model.prior.acceptance * _BLOCK_CANDIDATES, 1, _BLOCK_ROWS))
                streams = self._streams("parameters", model.name)
                values = _pick(indices[own], size, streams, model.prior.draw)
                drawn[own[:, np.newaxis], self.columns[label]] = values
        return drawn

    def _draw_labels(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return np.searchsorted(self.model_prior.cumsum()[:-1], rng.random(size), side="right")

    def unpack(self, drawn: np.ndarray) -> Iterator[tuple[int, dict[str, float]]]:
        """Each row's model index, and its parameters as the simulator takes them."""
        for row in drawn.tolist():
            label = int(row[0])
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

    def describe_row(self, drawn: np.ndarray) -> str:
        """The model and parameters of one row of `draw`, for a message."""
        ((label, parameters),) = self.unpack(drawn[np.newaxis])
        values = ", ".join(f"{name}={value!r}" for name, value in parameters.items()) or "none"
        return f"  model: {self.models[label].name}\n  parameters: {values}\n  seed: {self.seed}"

    def replay_command(self, row: int) -> str:
        model = [] if self.only is None else ["--model", self.only]
        options = [*model, "--seed", str(self.seed), "--replay", str(row + 1)]
        return shlex.join(["abclocal", "simulate", self.config.name, *options])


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
