"""Faults of a scenario get a message before any simulation, and the templates run."""

import numpy as np
import pytest

import abcrf_local as abc
from abcrf_local import InputError
from abcrf_local.config.expressions import parse_expression
from abcrf_local.config.models import build_models
from tests.popgen.builders import CONFIGS, coalescent, config_with, replicates

BASE = {
    "samples": {"a": 2, "b": 2},
    "markers": {"count": 5},
    "populations": {"a": 50, "b": 50, "c": 50},
}
JOIN = {"time": 100, "split": "b", "from": "a"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": []}, "a, b have no common ancestor"),
        ({"events": [JOIN | {"time": "t - 20"}]}, "at t=10: an event of b falls at time -10"),
        ({"events": [JOIN | {"time": "tt"}]}, r"events\[0\].time: unknown parameter 'tt'"),
        ({"events": [JOIN | {"from": "z"}]}, r"events\[0\]: unknown population 'z'"),
        ({"events": [JOIN | {"rate": 1}]}, "split cannot have `rate`"),
        ({"events": [JOIN | {"form": 1}]}, "unknown key 'form'.*'from'"),
        (
            {"events": [JOIN | {"from": "c"}, {"time": "t", "split": "c", "from": "a"}]},
            "c takes part in an event 100 generations ago, but was founded only 10",
        ),
        (
            {"events": [{"time": 5, "admixture": "b", "from": ["a", "c"], "rate": 1.5}]},
            r"admixture rate \(1.5\)",
        ),
        ({"samples": {"a": 2, "b": {"size": 2, "time": 200}}}, "b is sampled 200 generations ago"),
        ({"populations": {"a": "t - 10", "b": 5}}, "a has size 0"),
        ({"populations": {"a": {"size": 5, "growth": -0.1}, "b": 5}}, "negative growth"),
        ({"migration": [{"between": ["a", "b"], "rate": 0.1}] * 2}, "overlap"),
        ({"markers": {"count": 5, "inheritance": "maternal"}}, "inheritance 'maternal'"),
        ({"markers": {"count": 5, "length": 9}}, "key for snp markers 'length'"),
        ({"markers": {}}, "markers.count: give a number"),
        ({"statistics": "sequence"}, "set for snp markers 'sequence'"),
        ({"engine": "msprime", "generations": "diyabc"}, "continuous time"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(InputError, match=f"config: models.m.*{message}"):
        coalescent(parameters=["t"], **(BASE | {"events": [JOIN]} | options)).check({"t": 10})


@pytest.mark.parametrize("engine", ["numba", "msprime"])
def test_tied_events_run_in_the_order_that_makes_sense(engine):
    events = [JOIN | {"split": "c"}, JOIN | {"from": "c"}]
    assert np.isfinite(replicates(coalescent(**BASE, events=events, engine=engine), 1)).all()


def test_migration_with_an_ancestor_begins_only_before_its_split():
    model = coalescent(
        **(BASE | {"populations": {"a": 50, "b": 50, "c": 50, "ghost": 50}}),
        events=[{"time": 70, "split": ["a", "b"], "from": "c"}],
        migration=[{"between": ["ghost", "c"], "rate": 0.01}],
    )
    assert {event.time for event in model.demography({}).events if hasattr(event, "rate")} == {70}


def test_units_follow_from_where_a_parameter_stands():
    def units(**changes):
        options = {
            "populations": {"a": "N", "b": {"size": "2 * N", "growth": "g"}, "unused": 50},
            "events": [
                {"time": "t", "bottleneck": "b", "size": 5, "duration": 3},
                {"time": "t", "pulse": "b", "from": "a", "rate": "r"},
                JOIN | {"time": "t + gap"},
            ],
            "migration": [{"between": ["a", "b"], "rate": "m", "since": "share * t"}],
        }
        names = ["N", "g", "t", "r", "gap", "m", "share"]
        return coalescent(parameters=names, **(BASE | options | changes)).describe()["units"]

    found = units(generation_time=2.5)
    assert found["parameters"] == {
        "N": "individuals",
        **dict.fromkeys(["t", "gap"], "generations"),
        **dict.fromkeys(["g", "m"], "per generation"),
    }
    assert found["generation_time"] == 2.5 and not found["scale_fixed"]
    assert units(populations={"a": "N", "b": 900})["scale_fixed"]
    assert units(markers={"type": "microsatellite", "mutation_rate": 1e-4})["scale_fixed"]


def test_overlapping_time_priors_stop_a_run_at_once(tmp_path):
    events = [JOIN | {"time": "t1", "from": "c"}, JOIN | {"time": "t2", "split": "c"}]
    priors = {name: {"uniform": [10, 100]} for name in ("t1", "t2")}
    config = config_with(**BASE, events=events) | {"priors": priors}
    with pytest.raises(InputError, match=r"models.x, at t1=.*t2=.*add a condition"):
        abc.simulate(config, out=tmp_path / "table.h5", jobs=1)


@pytest.mark.parametrize(
    "name", ["coalescent", "collin", "isolation-migration", "invasion", "demes", "phylogeography"]
)
def test_templates_simulate_and_describe_their_scenarios(tmp_path, name):
    abc.init(name, tmp_path)
    abc.simulate(tmp_path / "abclocal.yaml", n_simulations=12, out=tmp_path / "table.h5", jobs=1)
    table = abc.read_table(tmp_path / "table.h5")
    assert np.isfinite(table.statistics).all()
    abc.read_observations(tmp_path / "obs.txt", table.statistic_names, table.metadata["design"])
    for model in build_models(abc.load_config(CONFIGS / f"{name}.yaml")):
        facts = table.metadata["simulators"][model.name]
        assert facts["engine"] == "numba" and facts["scenario"]["events"]
        for event in facts["scenario"]["events"]:
            assert set(parse_expression(event["time"]).names) <= set(model.prior.names)
