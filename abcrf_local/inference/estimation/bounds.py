"""Posteriors that an end of their prior cuts off."""

from collections.abc import Container, Mapping

import numpy as np

from abcrf_local.inference.estimation.estimates import Bound, Marginal
from abcrf_local.tables.table import Table

_NEAR = 0.15  # at most this share of the prior lies between the bound and the posterior's median
# The 5% point's distance from the bound, over the median's: 0.07 if the density rises
# exponentially toward the bound, 0.1 if it is flat, and 0.26 for a bell two SDs away.
_UNBROKEN = 0.2
_LEVELS = np.array([0.05, 0.5, 0.95])


def reached(
    marginals: Mapping[str, Marginal],
    parameters: Container[str],
    nuisance: Container[str],
    table: Table,
    n_observations: int,
) -> list[dict[str, Bound]]:
    """Per observation. A rate of error is welcome to lie at its lowest."""
    found: list[dict[str, Bound]] = [{} for _ in range(n_observations)]
    for name, marginal in marginals.items():
        if name not in parameters or not marginal.accuracy:
            continue
        quantiles = np.array([sample.quantiles(_LEVELS) for sample in marginal.posteriors])
        for side, sign in (("lower", 1), ("upper", -1))[name in nuisance :]:
            prior = np.sort(sign * marginal.prior)
            if (end := _end(table, name, sign, prior)) is not None:
                for i in np.flatnonzero(_piles_up(prior, np.sort(sign * quantiles))):
                    found[i][name] = Bound(side, end)
    return found


def _end(table: Table, name: str, sign: int, prior: np.ndarray) -> float | None:
    """Where the prior ends, if it does. An imported table shows that only by its values."""
    priors = table.metadata.get("priors") or {}
    stated = [priors[model][name] for model in table.models if name in priors.get(model, {})]
    ends = [each["low" if sign > 0 else "high"] for each in stated]
    if None in ends or (0 in ends and stated[0]["log"]):
        return None
    return sign * float(min((sign * end for end in ends), default=prior[0]))


def _piles_up(prior: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """At the low end. Distances are shares of the sorted `prior`, which suit any scale."""
    tail, median = np.searchsorted(prior, quantiles[:, :2].T)
    median = (median + np.searchsorted(prior, quantiles[:, 1], "right")) / 2
    # Among the last few simulations, gaps are chance.
    return (median < _NEAR * len(prior)) & (tail <= _UNBROKEN * median + 2)
