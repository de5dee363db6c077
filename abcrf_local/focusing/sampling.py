"""Drawing from one model's prior within its regions, and measuring how much of it they hold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from abcrf_local.config.priors.joint import JointPrior
from abcrf_local.focusing.region import Region
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.tables.selection import joined, take_rows
from abcrf_local.tables.table import Table

_CANDIDATES = 2**14  # drawn at once
_PILOT = 6000  # draws that show how much a new region would keep
_LEAST_SHARE, _WORTHWHILE = 1 / 300, 0.85  # of the last region, in the next
_REDRAWS = 60  # of one parameter alone, which cost as much as a candidate
_ROUNDING = 0.05  # of heights, which must not lose a whole number that lies just at the level
_MOST_COST = 500  # candidates per accepted draw


@dataclass(frozen=True, eq=False)
class TruncatedPrior:
    """Rejection needs no prior density, so it suits any plugin and any conditions."""

    plan: SimulationPlan
    label: int
    regions: list[Region]  # they are intersected

    @cached_property
    def _candidates(self) -> JointPrior:
        prior = self.plan.models[self.label].prior
        for region in self.regions:
            prior = prior.within(region.box)
        return prior

    def _sift(self, rng: np.random.Generator) -> Table:
        """Those of a batch of candidates that are inside."""
        drawn = self.plan.blank_rows(np.full(_CANDIDATES, self.label, np.int32))
        if self._candidates.names:
            drawn.parameters[:, self.plan.columns[self.label]] = self._candidates.draw(
                rng, _CANDIDATES
            )
        for region in reversed(self.regions):  # the last rejects the most
            drawn = take_rows(drawn, region.holds(drawn))
        return drawn

    def draw(self, size: int, rng: np.random.Generator, within: Region | None = None) -> "Draws":
        parts: list[Table] = []
        n_found = n_tried = 0
        while n_found < size:
            drawn = self._sift(rng)
            parts.append(take_rows(drawn, within.holds(drawn)) if within else drawn)
            n_found, n_tried = n_found + len(parts[-1]), n_tried + len(drawn)
        share, tries = n_found / n_tried, len(parts) * _CANDIDATES / n_found
        return Draws(take_rows(joined(parts), slice(size)), share, (1 - share) / n_found, tries)

    def _cost_of_a_candidate(self) -> float:
        """Beside that of a plain draw: rare conditions and narrow bounds mean redrawing."""
        rng, redraws = np.random.default_rng(0), 0.0
        for name, narrowed in self._candidates.marginals.items():
            values = self.plan.models[self.label].prior.marginals[name].draw(rng, 4 * _CANDIDATES)
            inside = int(((narrowed.low <= values) & (values <= narrowed.high)).sum())
            redraws += len(values) / max(inside, 1)
        return max(0.2 / self._candidates.acceptance, 1) * max(redraws / _REDRAWS, 1)

    def affordable(self, region: Region, rng: np.random.Generator) -> Region | None:
        """The region, widened until it holds enough of this prior to draw from; None if most.

        For a model that cannot reach the observation, it could otherwise be empty.
        """
        pilot = self.draw(_PILOT, rng)
        least = max(_LEAST_SHARE, pilot.tries * self._cost_of_a_candidate() / _MOST_COST)
        if least > _WORTHWHILE:
            return None
        heights = region.heights(pilot.rows)
        level = min(region.level, float(np.quantile(heights, 1 - least)) - _ROUNDING)
        return replace(region, level=level) if np.mean(heights >= level) < _WORTHWHILE else None


@dataclass(frozen=True, eq=False)
class Draws:
    rows: Table  # without statistics
    share: float  # of the truncated prior that lies within the further region
    variance: float  # of its logarithm
    tries: float  # candidates per draw
