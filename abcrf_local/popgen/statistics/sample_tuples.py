"""The tuples of samples that statistics are computed on, in DIYABC's order."""

from collections.abc import Sequence
from itertools import combinations

Members = tuple[int, ...]


def subsets(n_samples: int, size: int) -> list[Members]:
    return list(combinations(range(n_samples), size))


def admixture_triples(n_samples: int) -> list[Members]:
    """Each sample first, followed by each pair of the others."""
    return [t for a, b, c in subsets(n_samples, 3) for t in ((a, b, c), (b, a, c), (c, a, b))]


def label(members: Members, sample_names: Sequence[str]) -> str:
    return ".".join(sample_names[member] for member in members)


def numbers(n_samples: int) -> list[str]:
    """DIYABC's names for the samples."""
    return [str(index + 1) for index in range(n_samples)]
