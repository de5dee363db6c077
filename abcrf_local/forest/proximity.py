"""How near each row of the table lies to a query."""

import numpy as np

from abcrf_local.forest import reading
from abcrf_local.forest.binning import Binned, some_rows
from abcrf_local.forest.tally import tree_votes
from abcrf_local.forest.trees import ForestSpec, Queries
from abcrf_local.parallel.threads import ordered_map

_SAMPLE = 10_000  # rows that set a bandwidth or a scale


def _sampled(binned: Binned, by_level: np.ndarray) -> np.ndarray:
    """Turn values per statistic and level into values per statistic and sampled row."""
    codes = binned.codes.take(some_rows(binned.codes.shape[1], _SAMPLE), axis=1)
    return np.take_along_axis(by_level, codes, axis=1)


def _offsets(binned: Binned, point: np.ndarray) -> np.ndarray:
    return binned.levels - binned.levels[np.arange(len(point)), point][:, None]


def log_kernel(binned: Binned, point: np.ndarray, alpha: float) -> np.ndarray:
    """−(x − x*)² / 2h² per statistic and level; h is the `alpha` quantile of |x − x*|."""
    offsets = _offsets(binned, point)
    bandwidths = widest = np.maximum(-offsets[:, 0], offsets[:, -1])
    if alpha < 1:
        quantiles = np.quantile(abs(_sampled(binned, offsets)), alpha, axis=1)
        bandwidths = np.maximum(quantiles, 1e-9 * widest)
    offsets /= np.where(widest > 0, bandwidths, 1)[:, None]
    return offsets.astype(np.float32) ** 2 / -2


def kernel_weights(
    binned: Binned, point: np.ndarray, alpha: float, excluded: np.ndarray
) -> np.ndarray:
    """The product of the kernels over all statistics, scaled so that the nearest row weighs 1."""
    logs = reading.sum_by_code(binned.codes, log_kernel(binned, point, alpha))
    logs[excluded] = -np.inf
    return np.exp(np.maximum(logs - logs.max(), -150))  # gains raise weights to the third power


def deviation_scales(binned: Binned) -> np.ndarray:
    """Each statistic's median absolute deviation, or the mean one where most rows are tied."""
    values = _sampled(binned, binned.levels)
    deviations = abs(values - np.median(values, axis=1, keepdims=True))
    medians, means = np.median(deviations, axis=1), deviations.mean(axis=1)
    return np.where(medians > 0, medians, np.where(means > 0, means, np.inf))


def squared_distances(binned: Binned, point: np.ndarray, scales: np.ndarray) -> np.ndarray:
    scaled = (_offsets(binned, point) / scales[:, None]).clip(-1e15, 1e15).astype(np.float32)
    return reading.sum_by_code(binned.codes, scaled**2)


class LeafMates:
    """Which of `rows` share each query's leaf, and how each tree classifies them out of bag."""

    def __init__(
        self,
        spec: ForestSpec,
        queries: Queries,
        rows: np.ndarray,
        n_trees: int,
        judged: bool,
        jobs: int,
    ) -> None:
        """With `judged`, trees are grown whole, to fill `margins`."""
        self.query_leaves = np.empty((n_trees, len(queries.rows)), np.int32)
        self.row_leaves = np.empty((n_trees, len(rows)), np.int32)
        #: (trees, rows): +1 right, −1 wrong, 0 in bag
        self.margins = np.zeros((n_trees, len(rows) * judged), np.float32)
        n_queries = len(queries.rows)
        if judged:
            others = Queries.held_out(spec.codes, rows)
            queries = Queries(*(np.hstack(pair) for pair in zip(queries, others, strict=True)))
            onehot = np.eye(spec.n_classes, dtype=np.float32)[spec.labels]

        def read(number: int) -> None:
            tree = spec.tree(number, queries)
            self.query_leaves[number] = tree.leaves[:n_queries]
            self.row_leaves[number] = reading.descend(tree.nodes, spec.codes, rows)
            if judged:
                votes = tree_votes(number, tree, onehot)[n_queries:]
                self.margins[number] = 2 * votes[
                    np.arange(len(rows)), spec.labels[rows]
                ] - votes.sum(1)

        list(ordered_map(read, range(n_trees), jobs))

    def counts(self, query: int) -> np.ndarray:
        """Per row, the number of trees in which it shares this query's leaf."""
        shared = self.row_leaves == self.query_leaves[:, query, None]
        return shared.sum(axis=0, dtype=np.int32)
