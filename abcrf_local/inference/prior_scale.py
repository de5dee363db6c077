"""The scale on which parameters are learned: that on which their prior is a standard normal."""

from statistics import NormalDist

import numpy as np

_N_KNOTS = 33
_MAX_LEVELS = 100  # a prior with no more values than this is taken as discrete
_POINT_MASS = 0.01


def _before_gaps(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The levels after which the prior has a gap: three times as wide as twenty steps beside it."""
    steps, below = np.arange(len(levels) - 1), counts.cumsum()[:-1]
    widths = np.diff(levels)
    around = levels[(steps + 11).clip(max=len(steps))] - levels[(steps - 10).clip(0)] - widths
    return steps[(widths > 3 * around) & (np.minimum(below, counts.sum() - below) >= 5)]


class PriorScale:
    """A map from a parameter's prior onto a standard normal, and back.

    It is read off the simulations, so it suits any prior, logarithmic or conditioned. What is
    mapped back lies within the simulated range, hence within the bounds. A value with a mass of
    its own, such as a small whole number or a rate of zero, owns an interval of the normal.
    """

    def __init__(self, values: np.ndarray, log_share: float = 0.0) -> None:
        """A positive parameter's scores take `log_share` from its standardised logarithm."""
        normal, ordered, n = NormalDist(), np.sort(values), len(values)
        levels, counts = np.unique(ordered, return_counts=True)
        is_atom = counts > (
            0 if len(levels) <= min(_MAX_LEVELS, n // 5) else max(_POINT_MASS * n, 4)
        )
        self.atoms, ends = levels[is_atom], counts.cumsum()[is_atom]
        self.shares = np.column_stack([ends - counts[is_atom], ends]).clip(0.5, n - 0.5) / n
        reach = normal.inv_cdf(1 - 0.5 / n)
        evenly = np.array([normal.cdf(score) for score in np.linspace(-reach, reach, _N_KNOTS)])
        before = _before_gaps(levels, counts)
        self.gaps = np.column_stack([levels[before], levels[before + 1]])
        edges, starts = counts.cumsum()[before], ends - counts[is_atom]
        ranks = np.unique([*edges, *(edges - 1), *(evenly * n).astype(int), *starts, *(ends - 1)])
        self.knots = ordered[ranks]
        self.scores = np.array([normal.inv_cdf((rank + 0.5) / n) for rank in ranks])
        if levels[0] > 0 and not is_atom.any():
            logs = np.log(ordered)
            self.scores += log_share * ((logs[ranks] - logs.mean()) / logs.std() - self.scores)
        self.is_whole, self.is_discrete = bool((levels % 1 == 0).all()), bool(is_atom.all())

    def forward(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A value with a mass of its own gets a random place in its interval."""
        from scipy.special import ndtri

        scores, tied = np.interp(values, self.knots, self.scores), np.isin(values, self.atoms)
        scores[tied] = ndtri(rng.uniform(*self.shares[np.searchsorted(self.atoms, values[tied])].T))
        return scores

    def back(self, scores: np.ndarray) -> np.ndarray:
        """NaN beyond the simulated range, and in its gaps."""
        values = np.interp(scores, self.scores, self.knots)
        if self.is_discrete:
            values = self.atoms[np.searchsorted(self.atoms[:-1] / 2 + self.atoms[1:] / 2, values)]
        inside = (self.scores[0] <= scores) & (scores <= self.scores[-1])
        for low, high in self.gaps:
            inside &= (values <= low) | (high <= values)
        return np.where(inside, values.round() if self.is_whole else values, np.nan)
