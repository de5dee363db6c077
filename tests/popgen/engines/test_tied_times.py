"""Samples dated at the very time of an event."""

import pytest

from tests.popgen.builders import coalescent, largest_z, replicates

SPLIT = {"time": 5000, "split": "B", "from": "A"}


def rows(engine, date, events):
    model = coalescent(
        engine=engine,
        samples={"A": 3, "old": {"population": "B", "size": 3, "time": date}},
        markers={"type": "microsatellite", "count": 10, "mutation_rate": 2e-4},
        populations={"A": 300, "B": 300, "C": 300},
        events=events,
    )
    return replicates(model, 40)


@pytest.mark.parametrize("engine", ["numba", "msprime"])
def test_a_pulse_does_not_reach_a_sample_of_its_own_date(engine):
    events = [{"time": 200, "pulse": "B", "from": "A", "rate": 0.8}, SPLIT]
    tied = rows(engine, 200, events)
    assert largest_z(tied, rows("numba", 200.001, events)) < 4
    assert largest_z(tied, rows("numba", 199.999, events)) > 6


@pytest.mark.parametrize("engine", ["numba", "msprime"])
@pytest.mark.parametrize(
    "founding", [{"split": "B", "from": "C"}, {"admixture": "B", "from": ["A", "C"], "rate": 0.5}]
)
def test_a_sample_dated_at_the_founding_holds_the_founders(engine, founding):
    events = [{"time": 200, **founding}, SPLIT | {"split": "C"}]
    assert largest_z(rows(engine, 200, events), rows("numba", 199.999, events)) < 4
