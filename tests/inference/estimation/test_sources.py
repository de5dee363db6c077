import numpy as np
import pytest

from abcrf_local.inference.estimation.sources import first_share


@pytest.mark.parametrize("separation", [0, 100])
@pytest.mark.parametrize(("widths", "share"), [((1, 2), 1), ((2, 1), 0), ((0.5, 1), 0)])
def test_the_source_of_the_right_width_gets_the_draws_however_far_apart_the_modes(
    separation, widths, share
):
    rng = np.random.default_rng(0)

    def draw(n, width):
        return rng.normal(separation * rng.choice([-1, 1], (4000, n, 1)), width)

    gaps = np.hstack([draw(100, width) for width in widths]) - draw(1, 1)
    assert first_share(gaps, gaps) == share
