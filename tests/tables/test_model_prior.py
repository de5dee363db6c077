import pytest

from abcrf_local import InputError
from abcrf_local.tables.model_prior import parse_model_prior


@pytest.mark.parametrize("prior", ["0.75,0.25", "3/4, 1/4", "a=.25, b=.75", [0.75, 0.25]])
def test_weights_without_names_follow_the_order_given(prior):
    assert parse_model_prior(prior, ["b", "a"]) == {"b": 0.75, "a": 0.25}


def test_weights_cover_the_groups_or_else_the_models():
    choices = ["a+b", "c"], ["a", "b", "c"]
    assert parse_model_prior("uniform", *choices) == {"a+b": 1, "c": 1}
    assert parse_model_prior("1,2,3", *choices) == {"a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize("prior", ["1", "1,0", "1,x", "1,1/0", "1,inf", "a=1,c=1", {"a": 1}])
def test_other_priors_are_refused(prior):
    with pytest.raises(InputError, match="positive weight for each of a, b"):
        parse_model_prior(prior, ["a", "b"])
