"""Choosing loci that lie far enough apart to be unlinked."""

import numpy as np

from abcrf_local.jit import kernel

_STRIDE_GROWTH = 1.05
NEIGHBOURING = 20  # bases: within one locus, however short its reads


def thin(contigs: np.ndarray, starts: np.ndarray, ends: np.ndarray, distance: float) -> np.ndarray:
    """Indices of loci that lie `distance` apart or on different contigs, taken from the left."""
    order = np.lexsort((starts, contigs))
    kept = np.zeros(len(order), bool)
    _keep_apart(order, np.array([contigs, starts, ends], np.int64), float(distance), kept)
    return np.flatnonzero(kept)


@kernel
def _keep_apart(order: np.ndarray, loci: np.ndarray, distance: float, kept: np.ndarray) -> None:
    current, free_from = -1, 0.0
    for index in order:
        if loci[0, index] != current or loci[1, index] >= free_from:
            kept[index], current, free_from = True, loci[0, index], loci[2, index] + distance


def thin_evenly(
    contigs: np.ndarray, positions: np.ndarray, distance: float
) -> tuple[np.ndarray, float]:
    """Indices of SNPs that lie `distance` apart, and have the expected spectrum of them all; and k.

    One SNP from each locus would favour short genealogies, which have more rare alleles. Every
    k-th SNP favours none. Of those n SNPs, the ones still too close are dropped; k is the least
    for which they are at most the root of n, which keeps their effect below the sampling error.
    """
    order = np.lexsort((positions, contigs))
    stride = 1.0
    while True:
        taken = order[np.arange(0, len(order), stride).astype(np.int64).clip(max=len(order) - 1)]
        apart = thin(contigs[taken], positions[taken], positions[taken], distance)
        if len(taken) - len(apart) <= np.sqrt(len(taken)):
            return np.sort(taken[apart]), float(stride)
        stride = max(stride * _STRIDE_GROWTH, len(order) / (len(apart) + np.sqrt(len(taken))))


def spread(n: int, most: int) -> np.ndarray:
    """Up to `most` of n indices, evenly spaced."""
    return np.arange(n) if n <= most else np.arange(most) * n // most


def count_neighbours(places: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(places, kind="stable")) <= NEIGHBOURING))


def seems_thinned(n_snps: int, n_neighbours: int, reach: float, bases: float) -> bool:
    """Whether neighbouring SNPs are all but absent, though so many in `bases` would have them."""
    # Half, since a SNP near the end of a short locus has little room for a neighbour.
    expected = -n_snps * np.expm1(-reach * n_snps / bases) / 2
    return bool(expected > 5 + 50 * n_neighbours)
