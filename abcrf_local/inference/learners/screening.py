"""Which statistics are more than noise, by tests that cost a few matrix products."""

import numpy as np

from abcrf_local.inference.learners.logit import CLIP, centred_squares

_FALSE_DISCOVERIES = 0.05
_FALSE_ALARM = 0.002  # the chance that pure noise yields anything at all
_MAX_ROWS = 20_000
_MAX_DIRECTIONS = 3


def informative(standardized: np.ndarray, responses: np.ndarray, most: int) -> np.ndarray:
    """Statistics whose mean or spread varies with the responses (rows, outputs), best first.

    Those correlated with one of them follow: they say nothing alone but explain its noise.
    """
    from scipy.special import chdtrc

    standardized, basis = standardized[:_MAX_ROWS], _directions(responses[:_MAX_ROWS])
    terms = [_unit_columns(standardized), _unit_columns(centred_squares(standardized))]
    chi_squares = len(standardized) * np.array(
        [((basis.T @ term) ** 2).sum(axis=0) for term in terms]
    )
    strength = chi_squares.max(axis=0)
    order = np.argsort(-strength, kind="stable")
    p_values = 2 * chdtrc(basis.shape[1], strength[order])
    passing = p_values <= _FALSE_DISCOVERIES * np.arange(1, len(order) + 1) / len(order)
    n_found = np.flatnonzero(passing).max(initial=-1) + 1  # Benjamini and Hochberg's rule
    n_found *= p_values[0] * len(order) <= _FALSE_ALARM
    found, rest = order[: min(n_found, most)], order[n_found:]
    correlations = terms[0][:, rest].T @ terms[0][:, found]
    related = _stands_out(correlations * np.sqrt(len(standardized)), _FALSE_ALARM).any(axis=1)
    return np.append(found, rest[related])[:most]


def with_interacting(
    standardized: np.ndarray, residuals: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Add the statistics that, alone or times another, predict what a fit left unexplained.

    The tests are blind to interactions of three or more, so finding nothing means keeping all.
    """
    rest = np.setdiff1d(np.arange(standardized.shape[1]), known)
    factors = np.insert(
        standardized[:_MAX_ROWS].clip(-CLIP, CLIP), standardized.shape[1], 1, axis=1
    )
    found, level = np.zeros(len(rest), bool), _FALSE_DISCOVERIES if len(known) else _FALSE_ALARM
    for direction in _directions(residuals[:_MAX_ROWS]).T[:_MAX_DIRECTIONS] if len(rest) else ():
        scaled = factors[:, rest] * direction[:, None]
        spread = np.sqrt((scaled**2).T @ factors**2) + 1e-12
        found |= _stands_out(scaled.T @ factors / spread, level).any(axis=1)
    return np.union1d(known, rest[found]) if len(known) or found.any() else rest


def _stands_out(z_scores: np.ndarray, level: float) -> np.ndarray:
    """Bonferroni's rule."""
    from scipy.special import ndtri

    return abs(z_scores) > -ndtri(level / 2 / max(z_scores.size, 1))


def _unit_columns(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    return centred / (np.sqrt(np.einsum("ij,ij->j", centred, centred)) + 1e-6)


def _directions(responses: np.ndarray) -> np.ndarray:
    """An orthonormal basis (rows, directions) of the centred responses, the largest first."""
    basis, sizes, _ = np.linalg.svd(responses - responses.mean(axis=0), full_matrices=False)
    return basis[:, sizes > 1e-4 * sizes[0]].astype(np.float32)
