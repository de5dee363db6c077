"""The tuples of samples that statistics are computed on, in DIYABC's order."""

from collections.abc import Mapping, Sequence
from itertools import combinations

Members = tuple[int, ...]


def subsets(n_samples: int, size: int) -> list[Members]:
    return list(combinations(range(n_samples), size))


def admixture_triples(n_samples: int) -> list[Members]:
    """Each sample first, followed by each pair of the others."""
    return [t for a, b, c in subsets(n_samples, 3) for t in ((a, b, c), (b, a, c), (c, a, b))]


def quartets(n_samples: int) -> list[Members]:
    """The three ways of splitting each four samples into two pairs."""
    fours = subsets(n_samples, 4)
    return [t for a, b, c, d in fours for t in ((a, b, c, d), (a, c, b, d), (a, d, b, c))]


def label(members: Members, sample_names: Sequence[str]) -> str:
    return ".".join(sample_names[member] for member in members)


def numbers(n_samples: int) -> list[str]:
    """DIYABC's names for the samples."""
    return [str(index + 1) for index in range(n_samples)]


def columns(
    families: Mapping[str, list[Members]], sample_names: Sequence[str], group: str, diyabc: bool
) -> list[str]:
    """Such as `FST_north.south` or, with a group of loci and DIYABC's numbers, `FST_2_1.3`."""
    shown = numbers(len(sample_names)) if diyabc else sample_names
    return [
        "_".join(filter(None, [family, group, label(members, shown)]))
        for family, tuples in families.items()
        for members in tuples
    ]
