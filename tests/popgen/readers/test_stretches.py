"""Stretches against Python's sets."""

import numpy as np
import pytest

from abcrf_local.popgen.readers.stretches import Stretches

FAR = 2**62  # where floats no longer tell places apart


@pytest.mark.parametrize("seed", range(20))
def test_stretches_behave_as_sets_of_bases(seed):
    rng, origin, sets = np.random.default_rng(seed), FAR * (seed % 2), []
    for count in rng.integers(8, size=2):
        starts = origin + rng.integers(40, size=count)
        ends = starts + rng.integers(9, size=count)
        bases = {base for bounds in zip(starts, ends, strict=True) for base in range(*bounds)}
        sets.append((Stretches.of(starts, ends), bases))
    (one, of_one), (two, of_two) = sets
    places = origin + np.arange(50)
    start, end = np.sort(rng.choice(places, 2, replace=False))
    for found, expected in (
        (one & two, of_one & of_two),
        (one & ~two, of_one - of_two),
        (Stretches.union(one, two), of_one | of_two),
    ):
        assert set(places[found.contains(places)]) == expected and found.n_bases == len(expected)
        within = expected & set(range(start, end))
        assert found.count([start], [end]) == [len(within)]
        assert {base for each in found.between(start, end) for base in range(*each)} == within
