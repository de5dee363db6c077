"""Observed statistics beside simulated ones."""

import numpy as np


def among_simulations(simulated: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per statistic: the simulations' 2.5%, 50% and 97.5% points, and their share below `values`.

    Undefined simulations do not count, and ties count half.
    """
    n_defined = np.count_nonzero(~np.isnan(simulated), axis=0).clip(1)
    ranks = np.outer([0.025, 0.5, 0.975], n_defined).astype(int)
    below = (simulated < values).sum(axis=0) + (simulated == values).sum(axis=0) / 2
    quantiles = np.take_along_axis(np.sort(simulated, axis=0), ranks, axis=0)
    return quantiles, np.where(np.isnan(values), np.nan, below / n_defined)
