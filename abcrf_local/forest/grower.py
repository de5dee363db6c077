"""The one tree grower.

A tree is grown only where a query goes: one query gives its branch, many give the whole tree.
Each node's draws depend on the tree's seed and the node's path alone, so a query meets the same
splits whatever other queries come along.

Regression is classification with two soft classes, weighing 1 − y and y: their Gini gain is twice
the fall in variance. Indices are unsigned to spare Numba's test for negative ones.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64 as index

from abcrf_local.jit import kernel, step

# Split rules.
GINI, KERNEL, LAZY = range(3)
# Columns of a tree's node table. A node holds `rows[START:END]`; its right child is `LEFT + 1`.
PARENT, LEFT, STATISTIC, THRESHOLD, START, END, _FIRST_QUERY, _END_QUERY = range(8)

# A node's own range of codes is cut into this many buckets, so resolution grows with depth.
BUCKETS = 64
_LAZY_MARGIN = 0.9
_GOLDEN = index(0x9E3779B97F4A7C15)


@step
def _mix(state: np.uint64) -> np.uint64:
    """The SplitMix64 output function."""
    state = (state ^ (state >> index(30))) * index(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> index(27))) * index(0x94D049BB133111EB)
    return state ^ (state >> index(31))


@step
def _draw_below(seed: np.uint64, turn: int, bound: int) -> np.uint64:
    return ((_mix(seed + index(turn + 3) * _GOLDEN) >> index(32)) * index(bound)) >> index(32)


@step
def _draw_bag(
    population: np.ndarray, n_draws: int, seed: np.uint64, counts: np.ndarray, rows: np.ndarray
) -> int:
    """Draw with replacement; list the distinct rows in order and return their number."""
    for turn in range(n_draws):
        counts[population[_draw_below(seed, turn, len(population))]] += 1
    size = 0
    for row in range(len(counts)):
        rows[index(size)] = row
        size += counts[index(row)] > 0
    return size


@step
def _load_classes(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray,
    slot_of: np.ndarray, slots: np.ndarray, amounts: np.ndarray, totals: np.ndarray,
) -> int:  # fmt: skip
    """Lay out a node's rows, numbering only the classes present. Return how many there are."""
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


@step
def _load_targets(
    rows: np.ndarray, targets: np.ndarray, weights: np.ndarray,
    amounts: np.ndarray, moments: np.ndarray, totals: np.ndarray,
) -> int:  # fmt: skip
    """Lay out a node's rows as two soft classes. Return 1 if the target is constant, else 2."""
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


@step
def _gather(codes: np.ndarray, j: np.uint64, rows: np.ndarray, values: np.ndarray) -> tuple:
    """Copy a statistic's codes in a node; return the lowest and the buckets per code × 2¹⁶."""
    low, high = 1 << 16, 0
    for i in range(len(rows)):
        code = np.int64(codes[j, rows[i]])
        values[i] = code
        low, high = min(low, code), max(high, code)
    return index(low), index(np.uint32(BUCKETS << 16) // np.uint32(high - low + 1)), high > low


@step
def _bucket(code: np.uint16, low: np.uint64, scale: np.uint64) -> np.uint64:
    return ((index(code) - low) * scale) >> index(16)


@step
def _scan(
    histogram: np.ndarray, filled: np.uint64, n_slots: int, totals: np.ndarray, left: np.ndarray,
    min_leaf: float, to_beat: float, own_bucket: int,
) -> tuple:  # fmt: skip
    """Find the cut after a filled bucket that gains most, and clear the histogram.

    With `own_bucket` ≥ 0 only the side holding that bucket counts: the lazy rule.
    """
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


@step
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


@step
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


@kernel
def grow(
    codes: np.ndarray, labels: np.ndarray, n_classes: int,
    outputs: np.ndarray, direction: np.ndarray,
    population: np.ndarray, n_draws: int, row_weights: np.ndarray,
    tickets: np.ndarray, n_candidates: int, min_split: int, min_leaf: float,
    rule: int, closeness: np.ndarray, variant: int,
    query_codes: np.ndarray, query_rows: np.ndarray, seed: np.uint64,
) -> tuple:  # fmt: skip
    """Grow one tree; `forest.trees.Plan` and `Tree` describe the arguments and the results."""
    n_rows, n_queries, regression = codes.shape[1], len(query_rows), n_classes == 0
    counts = np.zeros(n_rows, np.uint32)
    rows = np.empty(n_rows + 1, np.uint32)
    size = _draw_bag(population, n_draws, _mix(seed), counts, rows)
    weights, targets = np.zeros(n_rows, np.float64), np.empty(n_rows, np.float32)
    for row in rows[:size]:
        weights[row] = counts[row] * row_weights[row] if len(row_weights) else counts[row]
        if regression:
            target = np.float32(0)
            for output in range(len(direction)):
                target += outputs[row, output] * direction[output]
            targets[row] = target

    leaves = np.empty(n_queries, np.int32)
    queries = np.empty(n_queries, np.uint32)
    n_active = 0
    for query in range(n_queries):
        leaves[query] = -1
        queries[n_active] = query
        n_active += query_rows[query] < 0 or counts[query_rows[query]] == 0

    nodes = np.empty((2 * size, 8), np.int32)
    node_gains = np.empty(2 * size, np.float64)
    seeds = np.empty(2 * size, np.uint64)
    stack = np.empty(size + 1, np.int32)
    spare = np.empty(max(size, n_queries), np.uint32)
    values, slots = np.empty(size, np.uint16), np.empty(size, np.uint16)
    amounts, moments = np.empty(size, np.float64), np.empty(size, np.float64)
    width = max(n_classes, 2)
    slot_of = np.empty(width, np.int32)
    totals, left = np.empty(width, np.float64), np.empty(width, np.float64)
    histogram = np.empty((width, BUCKETS + 8), np.float64)  # padded against cache aliasing
    for slot in range(width):
        for bucket in range(BUCKETS):
            histogram[slot, bucket] = 0.0
    urn, swaps = np.empty(len(tickets), np.uint32), np.empty(len(tickets), np.uint32)
    for turn in range(len(tickets)):
        urn[turn] = tickets[turn]
    tried_at = np.zeros(len(codes), np.uint32)
    found_gains = np.empty(len(codes), np.float64)
    found_splits = np.empty((len(codes), 2), np.int32)

    nodes[0, PARENT], nodes[0, START], nodes[0, END] = -1, 0, size
    nodes[0, _FIRST_QUERY], nodes[0, _END_QUERY] = 0, n_active
    nodes[0, LEFT], seeds[0], stack[0] = -1, seed, 0
    n_nodes, depth = 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        members = rows[nodes[node, START] : nodes[node, END]]
        guests = queries[nodes[node, _FIRST_QUERY] : nodes[node, _END_QUERY]]
        if regression:
            n_slots = _load_targets(members, targets, weights, amounts, moments, totals)
        else:
            n_slots = _load_classes(members, labels, weights, slot_of, slots, amounts, totals)
        draws = 0
        for i in range(min(len(members), min_split)):
            draws += counts[members[i]]
        if rule == LAZY:
            for i in range(len(members)):
                amounts[i] /= totals[slots[i]]
            for slot in range(n_slots):
                totals[slot] = 1.0

        # Try statistics until enough were seen and one of them varied.
        best, n_found, n_tried, n_varied, turn = -1.0, 0, 0, 0, 0
        splittable = n_slots > 1 and draws >= min_split and len(guests) > 0
        while splittable and turn < len(urn) and (n_tried < n_candidates or n_varied == 0):
            swaps[turn] = index(turn) + _draw_below(seeds[node], turn, len(urn) - turn)
            urn[turn], urn[swaps[turn]] = urn[swaps[turn]], urn[turn]
            j = index(urn[turn])
            turn += 1
            if tried_at[j] == node + 1:
                continue
            tried_at[j] = node + 1
            n_tried += 1
            low, scale, varies = _gather(codes, j, members, values)
            if not varies:
                continue
            n_varied += 1

            filled = index(0)
            if regression:
                for i in range(len(members)):
                    bucket = _bucket(values[i], low, scale)
                    filled |= index(1) << bucket
                    histogram[0, bucket] += amounts[i]
                    histogram[1, bucket] += moments[i]
            elif rule == KERNEL:
                for i in range(len(members)):
                    bucket = _bucket(values[i], low, scale)
                    filled |= index(1) << bucket
                    histogram[slots[i], bucket] += amounts[i] * closeness[j, values[i]]
                for slot in range(n_slots):
                    total = 0.0
                    for column in range(BUCKETS):
                        total += histogram[slot, column]
                    totals[slot] = total
            else:
                for i in range(len(members)):
                    bucket = _bucket(values[i], low, scale)
                    filled |= index(1) << bucket
                    histogram[slots[i], bucket] += amounts[i]

            to_beat, own_bucket = best, -1
            if rule == LAZY:
                own_code = max(query_codes[j, guests[0]], np.uint16(low))
                to_beat, own_bucket = 1e-9, np.int64(_bucket(own_code, low, scale))
            gain, cut = _scan(
                histogram, filled, n_slots, totals, left, min_leaf, to_beat, own_bucket
            )
            if cut >= 0:
                found_gains[n_found], found_splits[n_found, 0] = gain, j
                last_code = ((cut + 1 << 16) - 1) // np.int64(scale)
                found_splits[n_found, 1] = np.int64(low) + last_code
                best, n_found = max(best, gain), n_found + 1
        for undone in range(turn - 1, -1, -1):
            urn[undone], urn[swaps[undone]] = urn[swaps[undone]], urn[undone]

        if n_found == 0:
            for query in guests:
                leaves[query] = node
            continue
        chosen = n_found - 1
        if rule == LAZY:
            chosen, variant = _lazy_choice(found_gains, n_found, best, variant)
        j, threshold = index(found_splits[chosen, 0]), np.int64(found_splits[chosen, 1])
        n_left, middle = _partition(codes, j, threshold, members, spare)
        if rule != LAZY:  # that rule chose the query's side, which must not move
            threshold = middle
        guests_left, _ = _partition(query_codes, j, threshold, guests, spare)
        nodes[node, LEFT], nodes[node, STATISTIC], nodes[node, THRESHOLD] = n_nodes, j, threshold
        node_gains[node] = best
        for side in range(2):
            child = n_nodes + side
            for column in range(8):
                nodes[child, column] = nodes[node, column]
            nodes[child, PARENT], nodes[child, LEFT] = node, -1
            nodes[child, END - side] = nodes[node, START] + n_left
            nodes[child, _END_QUERY - side] = nodes[node, _FIRST_QUERY] + guests_left
            seeds[child] = _mix(seeds[node] + index(side + 1) * _GOLDEN)
            stack[depth] = child
            depth += nodes[child, _END_QUERY] > nodes[child, _FIRST_QUERY]
        n_nodes += 2
    return nodes[:n_nodes], node_gains[:n_nodes], rows[:size], weights, leaves, variant
