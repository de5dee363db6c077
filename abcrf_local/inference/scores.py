"""How good probabilities are, on rows whose model is known."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

N_BINS = 10


@dataclass(frozen=True, eq=False)
class Scores:
    """All but `confusion` weigh each model by its prior, whatever its count of rows."""

    n_rows: int
    error: float
    error_se: float
    log_loss: float
    calibration_error: float
    calibration: np.ndarray  # (bins, 3): weight, mean probability of the choice, share right
    confusion: np.ndarray  # row counts (true, chosen)


def prior_weights(models: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """A weight per row under which the models present have their prior shares."""
    weights = prior[models] / np.bincount(models)[models]
    return weights / weights.sum()


def score(
    posterior: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray | None = None,
) -> Scores:
    """`posterior` is (rows, groups); `weights` sum to one; `clusters` gives each row's."""
    n, k = posterior.shape
    chosen, confidence = posterior.argmax(axis=1), posterior.max(axis=1)
    wrong = chosen != truth
    error = float(weights @ wrong)
    bins = np.minimum(confidence * N_BINS, N_BINS - 1).astype(int)
    mass, claimed, right = (np.bincount(bins, weights * x, N_BINS) for x in (1, confidence, ~wrong))
    used = mass > 0
    # Half a row either way keeps the standard error above zero when nothing went wrong.
    clusters = np.arange(n) if clusters is None else clusters
    variance = (np.bincount(clusters, weights * (wrong - error)) ** 2).sum() + (
        weights**2
    ).mean() / 2
    return Scores(
        n_rows=n,
        error=error,
        error_se=float(np.sqrt(variance)),
        log_loss=float(-weights @ np.log(posterior[np.arange(n), truth].clip(1e-300))),
        calibration_error=float(abs(claimed - right).sum()),
        calibration=np.column_stack(
            [mass[used], claimed[used] / mass[used], right[used] / mass[used]]
        ),
        confusion=np.bincount(truth * k + chosen, minlength=k * k).reshape(k, k),
    )


def vote_error(votes: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    """The error of the majority vote, with ties split evenly."""
    winners = votes == votes.max(axis=1, keepdims=True)
    return float(1 - weights @ (winners[np.arange(len(truth)), truth] / winners.sum(axis=1)))


def inseparable_pairs(posterior: np.ndarray, truth: np.ndarray) -> list[list[int]]:
    """Pairs whose rows the odds between them rank no better than chance (Mann–Whitney, 3 SE)."""
    by_truth = [np.log(posterior[truth == group]) for group in range(posterior.shape[1])]
    pairs = []
    for a, b in combinations(range(len(by_truth)), 2):
        first, second = (
            np.sort((rows[:, a] - rows[:, b]).round(5)) for rows in (by_truth[a], by_truth[b])
        )
        below = np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")
        m, n = len(first), len(second)
        if below.mean() / 2 / n - 0.5 < 3 * np.sqrt((m + n + 1) / (12 * m * n)):
            pairs.append([a, b])
    return pairs
