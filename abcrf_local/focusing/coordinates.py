"""Smooth coordinates for a model's parameters, in which posteriors are close to Gaussian."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from abcrf_local.inference.prior_scale import PriorScale
from abcrf_local.tables.table import Focus, Table

_WIDE = 5  # the ratio of a prior's ends past which it is taken in logarithms
_HEAVY = 7  # SD from the mean, which only a heavy tail reaches


@dataclass(frozen=True)
class Coordinate:
    """One parameter as it is, as log(value + shift), or else by interpolation. All plain JSON."""

    shift: float | None
    knots: list[float]
    scores: list[float]
    widths: list[float]  # per knot: of the interval that a value with a mass of its own stands for

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.knots:
            return np.interp(values, self.knots, self.scores)
        return values if self.shift is None else np.log((values + self.shift).clip(1e-300))

    def blurred(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For fitting a density, which would otherwise collapse on the tied values."""
        offsets = rng.uniform(-0.5, 0.5, len(values))
        if self.knots:
            widths = np.interp(values, self.knots, self.widths) * np.isin(values, self.knots)
            return self(values) + offsets * widths
        return self(values + offsets * (values % 1 == 0).all())

    def bounds(self, ends: np.ndarray) -> list[float]:
        """The values between two coordinates."""
        if self.knots:
            return np.interp(ends, self.scores, self.knots, -np.inf, np.inf).tolist()
        return (ends if self.shift is None else np.exp(ends.clip(max=700)) - self.shift).tolist()


Coordinates = Mapping[str, Coordinate]


def find_coordinates(table: Table) -> dict[str, Any]:
    """As JSON, for the parameters that are drawn and vary, from prior rows of one model."""
    derived = table.metadata["definition"]["models"][table.models[0]].get("derived", ())
    return {
        name: asdict(coordinate_of(values))
        for name, values in zip(table.parameter_names, table.parameters.T, strict=True)
        if name not in derived and np.ptp(values) > 0
    }


def coordinates_of(focus: Focus, model: str) -> Coordinates:
    return {name: Coordinate(**each) for name, each in focus.coordinates[model].items()}


def located(
    coordinates: Coordinates, table: Table, blur: np.random.Generator | None = None
) -> np.ndarray:
    """(rows, coordinates)"""
    points = np.empty((len(table), len(coordinates)))
    for j, (name, coordinate) in enumerate(coordinates.items()):
        values = table.parameters[:, table.parameter_names.index(name)]
        points[:, j] = coordinate.blurred(values, blur) if blur else coordinate(values)
    return points


def coordinate_of(values: np.ndarray) -> Coordinate:
    smooth, scale = Coordinate(None, [], [], []), PriorScale(values)
    if (least := values.min()) > 0:
        # The shift draws in the long left tail that a uniform prior has in logarithms.
        logarithm = Coordinate(max(float(np.quantile(values, 0.01) - 3 * least), 0), [], [], [])
        skewness = [abs((_z(each(values)) ** 3).mean()) for each in (logarithm, smooth)]
        if values.max() > _WIDE * least or skewness[0] < skewness[1]:
            smooth = logarithm
    if not len(scale.atoms) and abs(_z(smooth(values))).max() < _HEAVY:
        return smooth
    knots, first = np.unique(scale.knots, return_index=True)
    scores, widths, normal = scale.scores[first], np.zeros(len(knots)), NormalDist()
    for at, shares in zip(np.searchsorted(knots, scale.atoms), scale.shares, strict=True):
        ends = [normal.inv_cdf(share) for share in shares]
        scores[at] = normal.inv_cdf(shares.mean())
        widths[at] = 2 * min(scores[at] - ends[0], ends[1] - scores[at])
    return Coordinate(None, knots.tolist(), scores.tolist(), widths.tolist())


def _z(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()
