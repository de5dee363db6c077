import numpy as np
import pytest

from abcrf_local.popgen.filters.components import principal_components
from abcrf_local.popgen.filters.genotypes import MISSING
from abcrf_local.popgen.filters.screening import Panel


def panel_of(calls):
    n_loci, n = calls.shape
    names = [f"i{each}" for each in range(n)]
    return Panel(calls.astype(np.int8), np.arange(n_loci), 2, np.arange(n) % 2, names, ["a", "b"])


@pytest.mark.parametrize("shape", [(300, 24), (8, 40), (3, 3)])
def test_components_equal_scikit_learns(shape):
    decomposition = pytest.importorskip("sklearn.decomposition")
    rng = np.random.default_rng(3)
    calls = rng.binomial(2, rng.random((shape[0], 3))[:, np.arange(shape[1]) % 3])
    calls[1:][rng.random(calls[1:].shape) < 0.1] = MISSING
    filled = np.where(calls == MISSING, np.nan, calls)
    filled = np.where(np.isnan(filled), np.nanmean(filled, axis=1, keepdims=True), filled)
    exact = decomposition.PCA(2, svd_solver="full").fit(filled.T)
    found = principal_components(panel_of(calls), {"i1"})
    assert found["variance_shares"] == pytest.approx(exact.explained_variance_ratio_, abs=1e-3)
    expected = abs(exact.transform(filled.T)) / np.sqrt(shape[0])
    assert np.abs(found["places"]) == pytest.approx(expected, abs=2e-3)
    assert np.flatnonzero(found["left_out"]).tolist() == [1]


@pytest.mark.parametrize("calls", [np.ones((9, 6)), np.eye(2), np.zeros((0, 5))])
def test_too_little_variation_has_no_components(calls):
    assert principal_components(panel_of(calls), ()) is None
