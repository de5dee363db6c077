"""The one tree grower.

A tree is grown only where a query goes: one query gives its branch, many give the whole tree.
Each node's draws depend on the tree's seed and the node's path alone, so a query meets the same
splits whatever other queries come along.

Regression is classification with two soft classes, weighing 1 − y and y: their Gini gain is twice
the fall in variance. Indices are unsigned to spare Numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index

from abcrf_local.jit import inlined, kernel, prefetch, trailing_zeros

# Split rules.
GINI, KERNEL, LAZY = range(3)
# Columns of a tree's node table. A node holds `rows[START:END]`; its right child is `LEFT + 1`.
PARENT, LEFT, STATISTIC, THRESHOLD, START, END, _FIRST_QUERY, _END_QUERY = range(8)

# A node's own range of codes is cut into this many buckets, so resolution grows with depth.
BUCKETS = 64
_LAZY_MARGIN = 0.9
_CACHED_CODES = 2_000_000  # more than these wait in main memory
_GOLDEN = index(0x9E3779B97F4A7C15)


class Responses(NamedTuple):
    """What the splits predict. `ForestSpec` describes these fields and the next two classes'."""

    labels: np.ndarray
    n_classes: int  # 0 for regression
    targets: np.ndarray


class Sampling(NamedTuple):
    row_pool: np.ndarray
    n_draws: int
    row_weights: np.ndarray
    clusters: np.ndarray
    feature_pool: np.ndarray


class Splitting(NamedTuple):
    rule: int
    n_candidates: int
    min_split: int
    min_leaf: float
    closeness: np.ndarray


class _Node(NamedTuple):
    """Buffers for the rows of the node at hand. Its classes are renumbered as slots."""

    values: np.ndarray  # per row: the candidate statistic's code
    slots: np.ndarray
    amounts: np.ndarray  # per row: its weight in its slot
    moments: np.ndarray  # regression: its weight in the second slot
    slot_of: np.ndarray  # per class
    totals: np.ndarray  # per slot
    left: np.ndarray
    histogram: np.ndarray  # (slots, buckets)


class _Search(NamedTuple):
    """Buffers for the search among statistics."""

    urn: np.ndarray  # the feature pool, shuffled as far as it is drawn
    swaps: np.ndarray  # which undo that
    tried_at: np.ndarray  # per statistic: one more than the last node that tried it
    gains: np.ndarray  # of each split found
    statistics: np.ndarray
    thresholds: np.ndarray


@inlined
def _mix(state: np.uint64) -> np.uint64:
    """The SplitMix64 output function."""
    state = (state ^ (state >> index(30))) * index(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> index(27))) * index(0x94D049BB133111EB)
    return state ^ (state >> index(31))


@inlined
def _draw_below(seed: np.uint64, turn: int, bound: int) -> np.uint64:
    return ((_mix(seed + index(turn + 3) * _GOLDEN) >> index(32)) * index(bound)) >> index(32)


@inlined
def _draw_bag(sampling: Sampling, n_rows: int, seed: np.uint64) -> tuple:
    """Draw with replacement. Return each row's count and weight, and the distinct rows in order."""
    pool, row_weights = sampling.row_pool, sampling.row_weights
    counts, weights = np.zeros(n_rows, np.uint32), np.zeros(n_rows, np.float64)
    for turn in range(sampling.n_draws):
        counts[pool[_draw_below(seed, turn, len(pool))]] += 1
    for row, first in enumerate(sampling.clusters):
        counts[row] = counts[first]
    rows, size = np.empty(n_rows + 1, np.uint32), 0
    for row in range(n_rows):
        rows[index(size)] = row
        size += counts[index(row)] > 0
    for row in rows[:size]:
        weights[row] = counts[row] * row_weights[row] if len(row_weights) else counts[row]
    return counts, weights, rows[:size]


@inlined
def _project(targets: np.ndarray, direction: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The one combination of the targets that this tree fits."""
    projected = np.empty(len(targets), np.float32)
    for row in rows[: len(rows) * (len(direction) > 0)]:
        total = np.float32(0)
        for output in range(len(direction)):
            total += targets[row, output] * direction[output]
        projected[row] = total
    return projected


@inlined
def _out_of_bag(query_rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    queries, size = np.empty(len(query_rows), np.uint32), 0
    for query in range(len(query_rows)):
        queries[size] = query
        size += query_rows[query] < 0 or counts[query_rows[query]] == 0
    return queries[:size]


@inlined
def _allocate(size: int, n_slots: int, n_statistics: int, feature_pool: np.ndarray) -> tuple:
    node = _Node(
        np.empty(size, np.uint16), np.empty(size, np.uint16), np.empty(size, np.float64),
        np.empty(size, np.float64), np.empty(n_slots, np.int32), np.empty(n_slots, np.float64),
        np.empty(n_slots, np.float64),
        np.zeros((n_slots, BUCKETS + 8), np.float64),  # padded against cache aliasing
    )  # fmt: skip
    search = _Search(
        feature_pool.copy(), np.empty(len(feature_pool), np.uint32),
        np.zeros(n_statistics, np.uint32), np.empty(n_statistics, np.float64),
        np.empty(n_statistics, np.int32), np.empty(n_statistics, np.int32),
    )  # fmt: skip
    return node, search


@inlined
def _load_classes(node: _Node, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> int:
    """Lay out a node's rows, numbering only the classes present. Return how many there are."""
    slot_of, slots, amounts, totals = node.slot_of, node.slots, node.amounts, node.totals
    for label in range(len(slot_of)):
        slot_of[label] = -1
        totals[label] = 0.0
    n_slots = 0
    for i in range(len(rows)):
        label = index(labels[rows[i]])
        if slot_of[label] < 0:
            slot_of[label] = n_slots
            n_slots += 1
        slots[i] = slot_of[label]
        amounts[i] = weights[rows[i]]
        totals[slots[i]] += amounts[i]
    return n_slots


@inlined
def _load_targets(node: _Node, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> int:
    """Lay out a node's rows as two soft classes. Return 1 if the target is constant, else 2."""
    amounts, moments, totals = node.amounts, node.moments, node.totals
    origin = targets[rows[0]]  # keeps the sums small, so that they cancel well
    first, second, varies = 0.0, 0.0, False
    for i in range(len(rows)):
        target = targets[rows[i]] - origin
        moments[i] = weights[rows[i]] * target
        amounts[i] = weights[rows[i]] - moments[i]
        first += amounts[i]
        second += moments[i]
        varies |= target != 0
    totals[0], totals[1] = first, second
    return 1 + varies


@inlined
def _balance_classes(node: _Node, size: int, n_slots: int) -> None:
    for i in range(size):
        node.amounts[i] /= node.totals[node.slots[i]]
    for slot in range(n_slots):
        node.totals[slot] = 1.0


@inlined
def _has_draws(rows: np.ndarray, counts: np.ndarray, least: int) -> bool:
    draws = 0
    for row in rows[:least]:
        draws += counts[row]
    return draws >= least


@inlined
def _gather(codes: np.ndarray, j: np.uint64, rows: np.ndarray, values: np.ndarray) -> tuple:
    """Copy a statistic's codes in a node; return the lowest and the buckets per code × 2¹⁶."""
    low, high = 1 << 16, 0
    for i in range(len(rows)):
        code = np.int64(codes[j, rows[i]])
        values[i] = code
        low, high = min(low, code), max(high, code)
    return index(low), index(np.uint32(BUCKETS << 16) // np.uint32(high - low + 1)), high > low


@inlined
def _prefetch(codes: np.ndarray, j: np.uint64, rows: np.ndarray) -> None:
    for row in rows:
        prefetch(codes, j * index(codes.shape[1]) + row)


@inlined
def _bucket(code: np.uint16, low: np.uint64, scale: np.uint64) -> np.uint64:
    return ((index(code) - low) * scale) >> index(16)


@inlined
def _fill(node: _Node, size: int, low: np.uint64, scale: np.uint64, regression: bool) -> np.uint64:
    """Fill the histogram; return a bit for each bucket that holds a row."""
    filled, histogram = index(0), node.histogram
    for i in range(size):
        bucket = _bucket(node.values[i], low, scale)
        filled |= index(1) << bucket
        if regression:
            histogram[0, bucket] += node.amounts[i]
            histogram[1, bucket] += node.moments[i]
        else:
            histogram[node.slots[i], bucket] += node.amounts[i]
    return filled


@inlined
def _fill_by_closeness(
    node: _Node, size: int, low: np.uint64, scale: np.uint64, n_slots: int, closeness: np.ndarray
) -> np.uint64:
    """Likewise under the kernel rule, where weights and so totals depend on the statistic."""
    filled, histogram = index(0), node.histogram
    for i in range(size):
        bucket = _bucket(node.values[i], low, scale)
        filled |= index(1) << bucket
        histogram[node.slots[i], bucket] += node.amounts[i] * closeness[node.values[i]]
    for slot in range(n_slots):
        total = 0.0
        for column in range(BUCKETS):
            total += histogram[slot, column]
        node.totals[slot] = total
    return filled


@inlined
def _scan(
    node: _Node, filled: np.uint64, n_slots: int, min_leaf: float, to_beat: float, own_bucket: int
) -> tuple:
    """Find the cut after a filled bucket that gains most, and clear the histogram.

    With `own_bucket` ≥ 0 only the side holding that bucket counts: the lazy rule.
    """
    histogram, totals, left = node.histogram, node.totals, node.left
    weight, squares = 0.0, 0.0
    for slot in range(n_slots):
        left[slot] = 0.0
        weight += totals[slot]
        squares += totals[slot] ** 2
    purity = squares / weight**2
    least = max(min_leaf, 1e-12 * weight)  # less than that is rounding error
    best, cut = to_beat + purity, -1
    # The first two slots, often the only ones, stay in registers.
    first, second, first_total, second_total = 0.0, 0.0, totals[0], totals[1]
    while filled:
        bucket = trailing_zeros(filled)
        filled &= filled - index(1)
        first += histogram[0, bucket]
        second += histogram[1, bucket]
        histogram[0, bucket], histogram[1, bucket] = 0.0, 0.0
        left_weight, left_squares = first + second, first**2 + second**2
        right_squares = (first_total - first) ** 2 + (second_total - second) ** 2
        other = index(2)
        while other < index(n_slots):
            below = left[other] + histogram[other, bucket]
            histogram[other, bucket], left[other] = 0.0, below
            left_weight += below
            left_squares += below**2
            right_squares += (totals[other] - below) ** 2
            other += index(1)
        right_weight = weight - left_weight
        if own_bucket < 0:
            mixed = left_squares * right_weight + right_squares * left_weight
            score = mixed / (left_weight * right_weight * weight)
        elif own_bucket <= np.int64(bucket):
            score = left_squares / left_weight**2
        else:
            score = right_squares / right_weight**2
        score = score if (min(left_weight, right_weight) >= least) & (filled != 0) else -1.0
        cut = np.int64(bucket) if score > best else cut
        best = score if score > best else best
    return best - purity, cut


@inlined
def _find_splits(
    codes: np.ndarray, rows: np.ndarray, node: _Node, n_slots: int, search: _Search,
    splitting: Splitting, regression: bool, query: np.ndarray, number: int, seed: np.uint64,
) -> tuple:  # fmt: skip
    """Try statistics until enough were seen and one of them varied.

    Return how many splits were noted in `search`, and the best gain.
    """
    urn, swaps = search.urn, search.swaps
    best, n_found, n_tried, n_varied, turn = -1.0, 0, 0, 0, 0
    while turn < len(urn) and (n_tried < splitting.n_candidates or n_varied == 0):
        swaps[turn] = index(turn) + _draw_below(seed, turn, len(urn) - turn)
        urn[turn], urn[swaps[turn]] = urn[swaps[turn]], urn[turn]
        j = index(urn[turn])
        turn += 1
        if search.tried_at[j] == number + 1:
            continue
        search.tried_at[j] = number + 1
        n_tried += 1
        low, scale, varies = _gather(codes, j, rows, node.values)
        if codes.size > _CACHED_CODES and turn < len(urn):  # the next statistic loads meanwhile
            upcoming = urn[index(turn) + _draw_below(seed, turn, len(urn) - turn)]
            _prefetch(codes, index(upcoming), rows)
        if not varies:
            continue
        n_varied += 1
        if splitting.rule == KERNEL:
            closeness = splitting.closeness[j]
            filled = _fill_by_closeness(node, len(rows), low, scale, n_slots, closeness)
        else:
            filled = _fill(node, len(rows), low, scale, regression)
        to_beat, own_bucket = best, -1
        if splitting.rule == LAZY:
            to_beat, own_bucket = 1e-9, np.int64(_bucket(max(query[j], np.uint16(low)), low, scale))
        gain, cut = _scan(node, filled, n_slots, splitting.min_leaf, to_beat, own_bucket)
        if cut >= 0:
            search.gains[n_found], search.statistics[n_found] = gain, j
            search.thresholds[n_found] = np.int64(low) + ((cut + 1 << 16) - 1) // np.int64(scale)
            best, n_found = max(best, gain), n_found + 1
    for undone in range(turn - 1, -1, -1):
        urn[undone], urn[swaps[undone]] = urn[swaps[undone]], urn[undone]
    return n_found, best


@inlined
def _partition(
    codes: np.ndarray, j: np.uint64, threshold: int, members: np.ndarray, spare: np.ndarray
) -> tuple:
    """Move members with codes ≤ threshold to the front, keeping their order, without branches.

    Return their number and the middle of the gap between the two sides.
    """
    n_left, n_right, below, above = index(0), index(0), 0, 1 << 16
    for i in range(len(members)):
        member = members[i]
        code = np.int64(codes[j, member])
        goes_left = code <= threshold
        members[n_left] = member
        spare[n_right] = member
        n_left += index(goes_left)
        n_right += index(not goes_left)
        below = max(below, code * goes_left)
        above = min(above, code + (goes_left << 16))
    for i in range(n_right):
        members[n_left + index(i)] = spare[i]
    return np.int64(n_left), (below + above - 1) // 2


@inlined
def _lazy_choice(gains: np.ndarray, n_found: int, best: float, variant: int) -> tuple:
    """Pick among the splits near the best by the lowest digit of `variant`; return the rest."""
    n_near = 0
    for found in range(n_found):
        n_near += gains[found] >= _LAZY_MARGIN * best
    chosen = 0
    for _ in range(variant % n_near + 1):
        for found in range(n_found):
            if gains[found] > gains[chosen]:
                chosen = found
        gains[chosen] = -1.0
    return chosen, variant // n_near


@inlined
def _add_children(nodes: np.ndarray, parent: int, first: int, n_rows: int, n_queries: int) -> None:
    """The left child takes the parent's first `n_rows` rows and `n_queries` queries."""
    for side in range(2):
        child = first + side
        for column in range(8):
            nodes[child, column] = nodes[parent, column]
        nodes[child, PARENT] = parent
        nodes[child, END - side] = nodes[parent, START] + n_rows
        nodes[child, _END_QUERY - side] = nodes[parent, _FIRST_QUERY] + n_queries
    nodes[parent, LEFT] = first


@kernel
def grow(
    codes: np.ndarray, responses: Responses, sampling: Sampling, splitting: Splitting,
    query_codes: np.ndarray, query_rows: np.ndarray,
    direction: np.ndarray, variant: int, seed: np.uint64,
) -> tuple:  # fmt: skip
    """Grow one tree, depth first. The results are the fields of `forest.trees.Tree`."""
    regression = responses.n_classes == 0
    counts, weights, rows = _draw_bag(sampling, codes.shape[1], _mix(seed))
    targets = _project(responses.targets, direction, rows)
    queries, leaves = _out_of_bag(query_rows, counts), np.full(len(query_rows), -1, np.int32)
    size = len(rows)
    node, search = _allocate(size, max(responses.n_classes, 2), len(codes), sampling.feature_pool)
    nodes, gains = np.empty((2 * size, 8), np.int32), np.empty(2 * size, np.float64)
    seeds, stack = np.empty(2 * size, np.uint64), np.empty(size + 1, np.int32)
    spare = np.empty(max(size, len(queries)), np.uint32)

    nodes[0, PARENT], nodes[0, LEFT], nodes[0, START], nodes[0, END] = -1, -1, 0, size
    nodes[0, _FIRST_QUERY], nodes[0, _END_QUERY] = 0, len(queries)
    seeds[0], stack[0] = seed, 0
    n_nodes, depth = 1, min(len(queries), 1)
    while depth:
        depth -= 1
        at = stack[depth]
        members = rows[nodes[at, START] : nodes[at, END]]
        node_queries = queries[nodes[at, _FIRST_QUERY] : nodes[at, _END_QUERY]]
        if regression:
            n_slots = _load_targets(node, members, targets, weights)
        else:
            n_slots = _load_classes(node, members, responses.labels, weights)
        if splitting.rule == LAZY:
            _balance_classes(node, len(members), n_slots)
        n_found, best = 0, -1.0
        if n_slots > 1 and _has_draws(members, counts, splitting.min_split):
            query = query_codes[:, node_queries[0]]
            n_found, best = _find_splits(
                codes, members, node, n_slots, search, splitting, regression, query, at, seeds[at]
            )
        if n_found == 0:
            for query_number in node_queries:
                leaves[query_number] = at
            continue

        chosen = n_found - 1
        if splitting.rule == LAZY:
            chosen, variant = _lazy_choice(search.gains, n_found, best, variant)
        j, threshold = index(search.statistics[chosen]), np.int64(search.thresholds[chosen])
        n_left, middle = _partition(codes, j, threshold, members, spare)
        if splitting.rule != LAZY:  # that rule chose the query's side, which must not move
            threshold = middle
        nodes[at, STATISTIC], nodes[at, THRESHOLD], gains[at] = j, threshold, best
        n_queries_left, _ = _partition(query_codes, j, threshold, node_queries, spare)
        _add_children(nodes, at, n_nodes, n_left, n_queries_left)
        for side in range(2):
            seeds[n_nodes] = _mix(seeds[at] + index(side + 1) * _GOLDEN)
            stack[depth] = n_nodes
            depth += nodes[n_nodes, _END_QUERY] > nodes[n_nodes, _FIRST_QUERY]
            n_nodes += 1
    return nodes[:n_nodes], gains[:n_nodes], rows, weights, leaves, variant
