"""Statistics as sums over batches of windows, so that no more than one batch is ever held."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from abcrf_local.popgen.markers.windows.layout import USUAL_RATE, GenomeLayout
from abcrf_local.popgen.variants import Variants

N_CLASSES = 10  # of distance


class Called(NamedTuple):
    """The sites of a batch that pass the filters."""

    variants: Variants
    calls: np.ndarray
    distances: np.ndarray  # of each site from its window's start
    firsts: np.ndarray  # each window's first site, and then the number of sites
    spans: np.ndarray  # of each window


Sums = Sequence[np.ndarray]


class Tally(NamedTuple):
    names: list[str]
    sums: Callable[[Called], Sums]
    finish: Callable[[Sums], np.ndarray]  # of all batches' sums, added up


def distance_classes(layout: GenomeLayout) -> tuple[np.ndarray, list[str]]:
    """Their limits, which run 1, 2, 5, 10... up to the windows' usual span, and their names."""
    steps = np.outer(10.0 ** np.arange(10), [1, 2, 5]).ravel()
    usual = max(np.quantile(layout.spans, 0.75, method="higher") * (1 + 1e-9), 2)
    limits = steps[steps <= usual][-N_CLASSES - 1 :]
    return limits, [_centimorgans(each) if layout.mapped else _bases(each) for each in limits[:-1]]


def _bases(distance: float) -> str:
    power = min(int(np.log10(distance + 0.5)) // 3, 2)
    return f"{distance / 1000**power:g}{('bp', 'kb', 'Mb')[power]}"


def _centimorgans(distance: float) -> str:
    return f"{distance * USUAL_RATE * 100:.6f}".rstrip("0").rstrip(".") + "cM"
