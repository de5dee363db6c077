"""Fayyad and Irani's discretisation: cut where the gain in information pays for the cut."""

import numpy as np


def discretise(codes: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """For one statistic, the codes at which a new interval starts."""
    n_levels = int(codes.max()) + 1
    counts = np.bincount(labels * n_levels + codes, minlength=n_classes * n_levels)
    cumulative = np.insert(counts.reshape(n_classes, n_levels).cumsum(axis=1), 0, 0, axis=1)
    cuts, intervals = [], [(0, n_levels)]
    while intervals:
        start, end = intervals.pop()
        if end - start < 2:
            continue
        left = cumulative[:, start + 1 : end] - cumulative[:, start, None]
        whole = cumulative[:, end] - cumulative[:, start]
        best = int((_bits(left) + _bits(whole[:, None] - left)).argmin())
        if _pays(np.column_stack([whole, left[:, best], whole - left[:, best]])):
            cuts.append(start + 1 + best)
            intervals += [(start, cuts[-1]), (cuts[-1], end)]
    return np.sort(cuts)


def _bits(counts: np.ndarray) -> np.ndarray:
    """Rows × entropy of each column of class counts."""
    sizes = counts.sum(axis=0)
    return sizes * np.log2(sizes.clip(1)) - (counts * np.log2(counts.clip(1))).sum(axis=0)


def _pays(counts: np.ndarray) -> bool:
    """The minimum-description-length test; the columns count the whole, left and right."""
    sizes, bits, present = counts.sum(axis=0), _bits(counts), (counts > 0).sum(axis=0)
    if sizes.min() == 0:
        return False
    signs = np.array([1, -1, -1])
    cost = np.log2((sizes[0] - 1) * (3.0 ** present[0] - 2)) - signs @ (present * bits / sizes)
    return bool(signs @ bits > cost)
