import pytest

from abcrf_local.config.document import load_config
from abcrf_local.errors import InputError


def test_factors_are_crossed_and_survive_a_round_trip():
    factors = {
        "tree": {"x": {"options": {"events": [{"time": 1}]}, "weight": 3}, "y": None},
        "flow": {"none": {}, "some": {"options": {"events": [{"time": 2}]}, "conditions": "a < b"}},
    }
    config = load_config({"simulator": "coalescent", "factors": factors}).overridden(seed=2)
    assert config.models == ("x+none", "x+some", "y+none", "y+some")
    both = config.document.models["x+some"]
    assert both.options == {"events": [{"time": 1}, {"time": 2}]}
    assert (both.weight, both.conditions) == (3, ["a < b"])
    assert both.levels == {"tree": "x", "flow": "some"}


def test_two_factors_cannot_set_one_prior():
    factors = {
        name: {"on": {"priors": {"N": {"uniform": [1, high]}}}}
        for name, high in zip("ab", (2, 3), strict=True)
    }
    with pytest.raises(InputError, match=r"factors\.b\.on\.priors\.N\.uniform: an earlier factor"):
        load_config({"factors": factors})
