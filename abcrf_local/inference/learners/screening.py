"""Which statistics are more than noise, by tests that cost a few matrix products."""

import numpy as np

from abcrf_local.inference.learners.linear import inverse_root
from abcrf_local.inference.learners.logit import CLIP, centred_squares

_FALSE_DISCOVERIES = 0.05
_FALSE_ALARM = 0.002  # the chance that pure noise yields anything at all
_MAX_ROWS = 20_000
_COLUMNS = 200  # at a time, so that their copies stay in the cache
_MAX_DIRECTIONS = 3
_NEAR = 0.75  # of the critical z-score
_REDUNDANT = 0.9  # the share of a statistic's variance that others explain
_ROWS_PER_STATISTIC = 5  # on which that is judged


def informative(standardized: np.ndarray, responses: np.ndarray, most: int) -> np.ndarray:
    """Statistics whose mean or spread varies with the responses (rows, outputs), best first.

    Those correlated with one of them follow: they say nothing alone but explain its noise.
    """
    from scipy.special import chdtrc

    standardized, basis = standardized[:_MAX_ROWS], _directions(responses[:_MAX_ROWS])
    strength = np.concatenate(
        [
            _strengths(standardized[:, start : start + _COLUMNS], basis)
            for start in range(0, standardized.shape[1], _COLUMNS)
        ]
    )
    order = np.argsort(-strength, kind="stable")
    p_values = 2 * chdtrc(basis.shape[1], strength[order])
    passing = p_values <= _FALSE_DISCOVERIES * np.arange(1, len(order) + 1) / len(order)
    n_found = np.flatnonzero(passing).max(initial=-1) + 1  # Benjamini and Hochberg's rule
    if p_values[0] * len(order) > _FALSE_ALARM:
        n_found = 0
    found, rest = order[: min(n_found, most)], order[n_found:]
    if len(found) == most:
        return found
    unit = _unit_columns(standardized)
    correlations = unit.take(rest, axis=1).T @ unit.take(found, axis=1)
    least = _critical_z(_FALSE_ALARM, correlations.size) / np.sqrt(len(standardized))
    related = (abs(correlations) > least).any(axis=1)
    return np.append(found, rest[related])[:most]


def _strengths(standardized: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The larger χ² of each statistic and of its square."""
    terms = standardized, centred_squares(standardized)
    shares = [((basis.T @ _unit_columns(term)) ** 2).sum(axis=0) for term in terms]
    return len(standardized) * np.maximum(*shares)


def with_interacting(
    standardized: np.ndarray, residuals: np.ndarray, known: np.ndarray, is_full: bool = False
) -> np.ndarray:
    """Add the statistics that, alone or times another, predict what a fit left unexplained.

    The tests are blind to interactions of three or more, so finding nothing means keeping all.
    If `known` `is_full`, it had no room for its like, which are then not tested either.
    """
    rest = np.setdiff1d(np.arange(standardized.shape[1]), known)
    if is_full:
        rest = rest[~_redundant(standardized, known)[rest]]
    if not len(rest):
        return np.sort(known)
    # The products of `rest` with itself, with the known statistics, and with a constant.
    factors = standardized[:_MAX_ROWS].take([*rest, *known, 0], axis=1).clip(-CLIP, CLIP)
    factors[:, -1] = 1
    squares, n_rest = factors**2, len(rest)
    found, level = np.zeros(n_rest, bool), _FALSE_DISCOVERIES if len(known) else _FALSE_ALARM
    least = _critical_z(level, n_rest * factors.shape[1])
    step = max(len(factors), _COLUMNS)  # so that the products do not outgrow the table
    for direction in _directions(residuals[:_MAX_ROWS]).T[:_MAX_DIRECTIONS]:
        sizes = np.sqrt(direction**2 @ squares)
        for start in range(0, n_rest, step):
            block = slice(start, min(start + step, n_rest))
            sums = abs(_weighted_products(factors, block, direction))
            # Their spread is worked out only where that of independent factors nearly passes.
            near = (sums > _NEAR * least * np.outer(sizes[block], sizes)).any(axis=1)
            near = np.flatnonzero(near & ~found[block])
            weighted = squares.take(start + near, axis=1) * direction[:, None] ** 2
            spread = np.sqrt(weighted.T @ squares)
            found[start + near] = (sums[near] > least * (spread + 1e-12)).any(axis=1)
    return np.union1d(known, rest[found]) if len(known) or found.any() else rest


def _redundant(standardized: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Per statistic, whether it is nearly a linear function of the known ones."""
    values = _unit_columns(standardized[: _ROWS_PER_STATISTIC * len(known)])
    products = values.take(known, axis=1).T @ values
    root = inverse_root(products[:, known] + 1e-3 * np.eye(len(known)))
    unexplained = 1 - ((root @ products) ** 2).sum(axis=0)
    return unexplained < (1 - _REDUNDANT) * (1 - (len(known) + 1) / len(values))  # adjusted R²


def _weighted_products(factors: np.ndarray, block: slice, weights: np.ndarray) -> np.ndarray:
    """Σ weight × product, of a block of columns with all. The block's symmetric half is spared."""
    total = np.zeros((block.stop - block.start, factors.shape[1]), np.float32)
    for sign in (1, -1):
        rows = np.flatnonzero(sign * weights > 0)
        scaled = factors[rows]
        scaled *= np.sqrt(sign * weights[rows, None])
        before, own, after = np.hsplit(scaled, [block.start, block.stop])
        total += sign * np.hstack([own.T @ before, own.T @ own, own.T @ after])
    return total


def _critical_z(level: float, n_tests: int) -> float:
    """Bonferroni's rule."""
    from scipy.special import ndtri

    return -float(ndtri(level / 2 / max(n_tests, 1)))


def _unit_columns(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred)) + 1e-6
    return centred


def _directions(responses: np.ndarray) -> np.ndarray:
    """An orthonormal basis (rows, directions) of the centred responses, the largest first."""
    basis, sizes, _ = np.linalg.svd(responses - responses.mean(axis=0), full_matrices=False)
    return basis[:, sizes > 1e-4 * sizes[0]].astype(np.float32)
