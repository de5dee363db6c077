from types import SimpleNamespace

import numpy as np
import pytest

from abcrf_local.inference.estimation.checks import Informative
from abcrf_local.inference.estimation.estimates import Marginal
from abcrf_local.inference.estimation.samples import WeightedSample


@pytest.mark.parametrize(("vague", "passed"), [(["mu"], True), (["mu", "t"], False)])
def test_a_mutation_rate_need_not_be_learned(vague, passed):
    prior, accuracy = np.linspace(0, 1, 100), SimpleNamespace(gain=0)
    marginals = dict.fromkeys(vague, Marginal(prior, [WeightedSample.of(prior)], accuracy))
    estimates = SimpleNamespace(marginals=marginals, nuisance=[], set_by_prior=[], observations="x")
    outcome = Informative({"mu"}).run(estimates)
    assert [*outcome.quantities[0]] == vague
    assert outcome.passed == passed == ("The exception is mu" in outcome.answer)
