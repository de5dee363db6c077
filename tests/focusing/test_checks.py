from types import SimpleNamespace

import numpy as np
import pytest

from abcrf_local.focusing.checks import Settled


@pytest.mark.parametrize(
    ("first_model", "margin", "passed", "words"),
    [
        ([0.2, 0.75, 0.8], 0.05, True, "took a from 0.200 to 0.800, past b"),
        ([0.99, 0.13, 0.57], 0.05, False, "by up to 0.44"),
        ([0.6, 0.6, 0.6], 0.3, False, "reach ±0.30"),
    ],
)
def test_a_last_step_or_a_wide_interval_is_not_settled(first_model, margin, passed, words):
    posteriors = [np.array([[p, 1 - p]]) for p in first_model]
    answers = [SimpleNamespace(posterior=p, low=p - margin, high=p + margin) for p in posteriors]
    outcome = Settled(["a", "b"], in_doubt=True).run(answers)
    assert outcome.passed == passed
    assert words in outcome.answer
