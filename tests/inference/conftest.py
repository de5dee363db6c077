import pytest

import abcrf_local
from tests.truth.problems import as_observations, as_table


@pytest.fixture(scope="session")
def answer():
    """Fit arrays and choose for other arrays, with few trees."""

    def answer(labels, statistics, observed, **options):
        options = {"n_trees": 50, "jobs": 1, **options}
        fit = abcrf_local.fit(as_table(labels, statistics), out=None, **options)
        return abcrf_local.choose(as_observations(observed), fit, out=None, jobs=options["jobs"])

    return answer
