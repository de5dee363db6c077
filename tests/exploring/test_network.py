import numpy as np
import pytest

from abcrf_local.exploring.network import Pass, new_weights
from abcrf_local.exploring.targets import Head, Knowledge, Targets, loss
from abcrf_local.exploring.trees import proper_clades


def _network(n, rng):
    weights = new_weights(7, len(Head), n, rng)
    weights = {name: each + rng.normal(0, 0.05, each.shape) for name, each in weights.items()}
    return weights, rng.normal(size=(7, n, n, 3))


@pytest.mark.parametrize("n", [2, 4])
def test_gradients_match_finite_differences(n):
    rng = np.random.default_rng(n)
    weights, inputs = _network(n, rng)
    wanted = rng.integers(2, size=(len(Head), n, n, 3)).astype(float)
    wanted[rng.random(wanted.shape) < 0.3] = np.nan
    targets = Targets(wanted, np.array([[3, 3, 3], [7, 12, 11]])[: n - 2])
    knowledge = Knowledge("abcd"[:n], [3])

    def loss_at(name, change):
        found = Pass(weights | {name: weights[name] + change}, inputs)
        return loss(found.heads, found.scores, targets, knowledge)[0]

    found = Pass(weights, inputs)
    gradients = found.gradients(*loss(found.heads, found.scores, targets, knowledge)[1:])
    assert gradients.keys() == weights.keys()
    for name, gradient in gradients.items():
        direction = rng.normal(size=gradient.shape)
        slope = (loss_at(name, 1e-6 * direction) - loss_at(name, -1e-6 * direction)) / 2e-6
        assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-5, abs=1e-6), name


def test_renaming_the_samples_renames_the_answers():
    rng = np.random.default_rng(0)
    weights, inputs = _network(4, rng)
    weights["cells"][:] = 0
    order, clades = np.array([2, 0, 3, 1]), proper_clades(4)
    first = Pass(weights, inputs)
    second = Pass(weights, np.ascontiguousarray(inputs[:, order][:, :, order]))
    assert second.heads == pytest.approx(first.heads[:, order][:, :, order])
    renamed = (clades[:, None] >> np.arange(4) & 1) @ (1 << order)
    assert second.scores == pytest.approx(first.scores[np.searchsorted(clades, renamed)])
