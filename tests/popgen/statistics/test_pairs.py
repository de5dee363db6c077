import numpy as np
import pytest

from abcrf_local.exploring.inputs import Inputs
from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.statistics.f_statistics import f_statistics
from abcrf_local.popgen.statistics.pairs import pair_statistics
from abcrf_local.popgen.variants import Variants

NAMES = ["a", "x_a", "c", "d", "e"]


def random_sites(n, rng):
    copies = rng.integers(2, 15, (500, n)).astype(np.int32)
    chances = (rng.beta(0.4, 1, (500, 1)) + rng.normal(0, 0.15, (500, n))).clip(0, 1)
    return Sites(rng.binomial(copies, chances).astype(np.int32), copies)


@pytest.mark.parametrize("n", [2, 3, 5])
def test_cells_follow_the_samples_and_ignore_which_allele_is_counted(n):
    rng = np.random.default_rng(n)
    sites, order, statistics = (
        random_sites(n, rng),
        np.roll(range(n), 1),
        pair_statistics(NAMES[:n]),
    )
    counts = np.where(rng.random((500, 1)) < 0.5, sites.counts, sites.copies - sites.counts)
    other = Sites(counts[:, order].copy(), sites.copies[:, order].copy())
    inputs = Inputs.of(statistics.names, rng.random((9, len(statistics.names))), NAMES[:n])
    assert len(inputs.used) == len(statistics.names)
    first, second = (
        np.append(statistics.compute(Variants(each)), 0)[inputs.columns] for each in (sites, other)
    )
    assert second == pytest.approx(first[:, order][:, :, order], abs=1e-7)


def test_f_statistics_agree_with_scikit_allel():
    allel = pytest.importorskip("allel")
    sites = random_sites(4, np.random.default_rng(0))
    found = f_statistics(sites, None, "abcd")
    counts = dict(
        zip(
            "abcd",
            np.dstack([sites.copies - sites.counts, sites.counts]).swapaxes(0, 1),
            strict=True,
        )
    )
    for each in found["fst"]:
        expected = allel.average_hudson_fst(*map(counts.get, each["samples"]), 10)[:2]
        assert (each["value"], each["se"]) == pytest.approx(expected)
    for each in found["f3"]:
        expected = allel.average_patterson_f3(*map(counts.get, each["samples"]), 10, normed=False)
        assert (each["value"], each["se"], each["z"]) == pytest.approx(expected[:3])
    for each in found["f4"]:
        assert each["value"] == pytest.approx(
            allel.patterson_d(*map(counts.get, each["samples"]))[0].mean()
        )
