"""Kernels that read a grown tree."""

import numpy as np

from abcrf_local.forest.grower import END, LEFT, PARENT, START, STATISTIC, THRESHOLD
from abcrf_local.jit import kernel, step


@step
def _holding(nodes: np.ndarray, node: int, size: int) -> int:
    """The last node on the path to `node` that holds at least `size` rows, else the root."""
    while node > 0 and nodes[node, END] - nodes[node, START] < size:
        node = nodes[node, PARENT]
    return node


@kernel
def add_means(
    number: int, nodes: np.ndarray, rows: np.ndarray, weights: np.ndarray, leaves: np.ndarray,
    values: np.ndarray, sizes: np.ndarray, tree_weights: np.ndarray,
    sums: np.ndarray, votes: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    """Add, for each query and size, the mean of `values` in its node of that size.

    The vote goes to the largest of the first columns in the first size's node; ties go to the
    next class from the tree's `number` on, so that no class wins them all.
    """
    width, n_classes = values.shape[1], votes.shape[1]
    first_class = number % max(n_classes, 1)
    means = np.empty((len(nodes), width), np.float64)
    known = np.zeros(len(nodes), np.uint32)
    for query in range(len(leaves)):
        if leaves[query] < 0:
            continue
        share = tree_weights[query]
        totals[query] += share
        for scale in range(len(sizes)):
            node = np.uint64(_holding(nodes, np.int64(leaves[query]), sizes[scale]))
            if not known[node]:
                total = 0.0
                for column in range(width):
                    means[node, column] = 0.0
                for row in rows[nodes[node, START] : nodes[node, END]]:
                    weight = weights[row]
                    total += weight
                    for column in range(width):
                        means[node, column] += weight * values[row, column]
                for column in range(width):
                    means[node, column] /= total
                winner = first_class
                for turn in range(n_classes):
                    if means[node, (first_class + turn) % n_classes] > means[node, winner]:
                        winner = (first_class + turn) % n_classes
                known[node] = winner + 1
            for column in range(width):
                sums[query, scale, column] += share * means[node, column]
            if scale == 0 and n_classes:
                votes[query, known[node] - 1] += share


@kernel
def leaf_members(
    nodes: np.ndarray, rows: np.ndarray, weights: np.ndarray, leaves: np.ndarray
) -> tuple:
    """The rows of the queries' leaves, each one's share of its leaf, and each query's span."""
    members, shares = np.empty(len(rows), np.uint32), np.empty(len(rows), np.float32)
    spans, ends = np.zeros((len(leaves), 2), np.int64), np.zeros(len(nodes), np.int64)
    size = 0
    for query, leaf in enumerate(leaves):
        if leaf < 0:
            continue
        own = rows[nodes[leaf, START] : nodes[leaf, END]]
        if not ends[leaf]:
            total = 0.0
            for row in own:
                total += weights[row]
            for row in own:
                members[size], shares[size] = row, weights[row] / total
                size += 1
            ends[leaf] = size
        spans[query, 0], spans[query, 1] = ends[leaf] - len(own), ends[leaf]
    return members[:size].copy(), shares[:size].copy(), spans


@kernel
def sum_shares(
    members: np.ndarray, shares: np.ndarray, spans: np.ndarray, n_rows: int
) -> np.ndarray:
    """Per row of the table, the sum of its shares in these spans."""
    sums = np.zeros(n_rows, np.float32)
    for span in range(len(spans)):
        for i in range(spans[span, 0], spans[span, 1]):
            sums[members[i]] += shares[i]
    return sums


@kernel
def add_paths(nodes: np.ndarray, credits: np.ndarray, leaves: np.ndarray, uses: np.ndarray) -> None:
    """Add to `uses[query, statistic]` the credit of each split on the query's path."""
    for query in range(len(leaves)):
        node = leaves[query]
        while node > 0:
            node = nodes[node, PARENT]
            uses[query, nodes[node, STATISTIC]] += credits[node]


@kernel
def descend(nodes: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The last grown node that each of `rows` reaches."""
    reached = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        node = 0
        while nodes[node, LEFT] >= 0:
            goes_right = codes[nodes[node, STATISTIC], rows[i]] > nodes[node, THRESHOLD]
            node = nodes[node, LEFT] + goes_right
        reached[i] = node
    return reached


@kernel
def sum_by_code(codes: np.ndarray, lookup: np.ndarray) -> np.ndarray:
    """For each row, the sum over statistics of `lookup[statistic, code]`."""
    sums = np.zeros(codes.shape[1], np.float64)
    for j in range(len(codes)):
        for row in range(codes.shape[1]):
            sums[row] += lookup[j, codes[j, row]]
    return sums
