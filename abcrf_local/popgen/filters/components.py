"""Principal components of the screened individuals, for the report."""

from collections.abc import Container
from typing import Any

import numpy as np

from abcrf_local.popgen.filters.genotypes import MISSING
from abcrf_local.popgen.filters.screening import Panel


def principal_components(panel: Panel, left_out: Container[str]) -> dict[str, Any] | None:
    """The first two, of centred allele counts; a missing call counts as the mean."""
    from scipy.sparse.linalg import svds

    called, copies = panel.calls != MISSING, panel.calls.clip(0)
    means = copies.sum(axis=1, keepdims=True) / called.sum(axis=1, keepdims=True).clip(1)
    centred = (copies - means) * called
    total = np.vdot(centred, centred)
    if min(centred.shape) < 3 or not total:
        return None
    start = np.random.default_rng(0).normal(size=min(centred.shape))
    _, sizes, axes = svds(centred, k=2, v0=start, tol=1e-4)
    order = np.argsort(-sizes)
    places = (sizes[:, None] * axes)[order] / np.sqrt(len(panel.starts))
    places *= np.where(places[:, :1] > 0, -1, 1)  # the sign is arbitrary; put the first on the left
    return {
        "n_loci": len(panel.starts),
        "variance_shares": (sizes[order] ** 2 / total).round(4).tolist(),
        "individuals": panel.names,
        "samples": [panel.sample_names[each] for each in panel.samples],
        "left_out": [name in left_out for name in panel.names],
        "places": places.T.round(4).tolist(),
    }
