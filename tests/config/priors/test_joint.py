import itertools

import numpy as np
import pytest
from scipy import stats

from abcrf_local import load_config
from abcrf_local.config.expressions import parse_condition
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.streams import Streams


def plan(**model):
    config = {"simulator": "gaussian", "options": {"means": [0]}, "models": {"a": model}}
    return SimulationPlan(load_config(config), seed=5)


def draw(n_rows, **model):
    return plan(**model).draw(range(n_rows)).parameters


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        ({"uniform": [2, 5]}, stats.uniform(2, 3)),
        ({"log_uniform": {"low": 1e-3, "high": 10}}, stats.loguniform(1e-3, 10)),
        ({"normal": [1, 2]}, stats.norm(1, 2)),
        ({"truncated_normal": [1, 2, 0, 7]}, stats.truncnorm(-0.5, 3, 1, 2)),
        ({"normal": [0, 1], "low": 2.5}, stats.truncnorm(2.5, np.inf)),
        ({"log_normal": [1, 0.5]}, stats.lognorm(0.5, scale=np.e)),
        ({"gamma": [2, 3]}, stats.gamma(2, scale=3)),
        ({"beta": [2, 5]}, stats.beta(2, 5)),
    ],
)
def test_priors_follow_their_laws(prior, law):
    assert stats.kstest(draw(20_000, priors={"x": prior})[:, 0], law.cdf).pvalue > 1e-3


def test_integers_include_both_ends_and_reach_simulators_as_such():
    built = plan(priors={"n": {"integer": [1, 3]}, "k": 4, "x": 4.0})
    drawn = built.draw(range(9000))
    assert (
        stats.chisquare(np.bincount(drawn.parameters[:, 0].astype(int))[1:], [3000] * 3).pvalue
        > 1e-3
    )
    _, parameters = next(built.unpack(drawn))
    assert [type(value) for value in parameters.values()] == [int, int, float]


def test_conditions_see_rounded_values():
    rounded = {"uniform": [0, 3], "round": True}
    values = draw(2000, priors={"a": rounded, "b": rounded}, conditions=["b > a"])
    assert set(values[:, 1] - values[:, 0]) == {1, 2, 3}


@pytest.mark.parametrize(
    ("size", "sign", "n_rows"), [(3, "<=", 20_000), (7, "<=", 300), (15, "<", 5000)]
)
def test_ordered_times_are_order_statistics(size, sign, n_rows):
    priors = {f"t{i}": {"uniform": [0, 1]} for i in range(size)}
    conditions = [f"t{i} {sign} t{i + 1}" for i in range(size - 1)]
    values = draw(n_rows, priors=priors, conditions=conditions, derived={"gap": "t1 - t0"})
    for rank in range(size):
        assert stats.kstest(values[:, rank], stats.beta(rank + 1, size - rank).cdf).pvalue > 1e-3
    np.testing.assert_array_equal(values[:, -1], values[:, 1] - values[:, 0])


@pytest.mark.parametrize(
    "condition",
    [
        "a < b < c",
        "c > a and b > a",
        "a <= b < c",
        "a < b or c < b",
        "not a < b",
        "a < b < d",
        "a < b and a + b < c",
    ],
)
def test_conditions_leave_every_allowed_draw_equally_likely(condition):
    priors = {name: {"integer": [1, 5 if name == "d" else 4]} for name in "abcd"}
    grid = np.array(list(itertools.product(*[range(1, 5)] * 3, range(1, 6))))
    allowed = grid[parse_condition(condition)(dict(zip("abcd", grid.T, strict=True)))]
    seen, counts = np.unique(
        draw(20_000, priors=priors, conditions=[condition]), axis=0, return_counts=True
    )
    np.testing.assert_array_equal(seen, allowed)
    assert stats.chisquare(counts).pvalue > 1e-3


def test_conditions_leave_the_models_weights_alone(instant):
    instant["conditions"] = ["v < mu / 4"]
    labels = SimulationPlan(load_config(instant), 1).draw(range(20_000)).labels
    assert stats.binomtest(int(labels.sum()), len(labels), 0.75).pvalue > 1e-3


def test_a_row_does_not_depend_on_the_others_drawn(instant):
    built = SimulationPlan(load_config(instant), 1)
    np.testing.assert_array_equal(
        built.draw(range(5000)).parameters[1001::7], built.draw(range(1001, 5000, 7)).parameters
    )


def test_neighbouring_seeds_and_rows_share_nothing():
    streams = [Streams(seed) for seed in range(12)]
    first = np.array([[each.at(row).random() for row in range(2000)] for each in streams])
    assert len(np.unique(first)) == first.size
    assert stats.kstest(first.ravel(), "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(first[:, 1:].ravel(), first[:, :-1].ravel())[0, 1]) < 0.025


def test_spawned_generators_follow_the_row():
    streams = Streams(1)
    first, other, again = (streams.at(row).spawn(1)[0].random() for row in (3, 4, 3))
    assert first == again != other
