"""Projected spectra, against the hypergeometric distribution."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from abcrf_local.popgen.statistics.spectra import SPECTRA, Spectra
from tests.popgen.builders import random_sites


def test_projection_averages_over_all_subsamples():
    sites = random_sites(np.random.default_rng(1), 2)
    expected = np.zeros((5, 4))
    for counts, copies in zip(sites.counts, sites.copies, strict=True):
        if (copies >= [4, 3]).all():
            expected += np.outer(
                *(
                    hypergeom.pmf(range(m + 1), copies[i], counts[i], m)
                    for i, m in enumerate((4, 3))
                )
            )
    assert Spectra(SPECTRA["unfolded_joint_sfs"], "ab", [4, 3])(sites) == pytest.approx(
        expected.ravel()
    )
