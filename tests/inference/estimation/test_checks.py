from types import SimpleNamespace

import pytest

from abcrf_local.inference.estimation.checks import Informative


@pytest.mark.parametrize(("vague", "passed"), [(["mu"], True), (["mu", "t"], False)])
def test_a_mutation_rate_need_not_be_learned(vague, passed):
    outcome = Informative({"mu"}).run(SimpleNamespace(uninformative=vague, set_by_prior=[]))
    assert outcome.passed == passed == ("The exception is mu" in outcome.answer)
