import numpy as np
import pytest
from scipy import stats

from abcrf_local import simulate
from abcrf_local.config.models import build_simulators
from abcrf_local.simulation.templates import template_folder
from abcrf_local.tables.store import read_table


def test_draws_and_evidence_follow_the_stated_law(tmp_path):
    options = {"means": [1, -2], "variances": [4, 0.25], "noise": {"count": 1, "high": 5}}
    config = {"models": {"a": {"simulator": "gaussian", "options": options}}}
    rows = read_table(simulate(config, out=tmp_path / "t.h5")).statistics
    laws = list(
        zip(rows.T, [stats.norm(1, 2), stats.norm(-2, 0.5), stats.uniform(0, 5)], strict=True)
    )
    assert all(stats.kstest(column, law.cdf).pvalue > 1e-3 for column, law in laws)
    expected = sum(law.logpdf(column) for column, law in laws)
    np.testing.assert_allclose(build_simulators(config)["a"].log_evidence(rows), expected)


@pytest.mark.parametrize(
    ("template", "tested", "published"),
    [("gaussian", 0, 0.146), ("gaussian-balanced", 0, 0.146), ("gaussian-unbalanced", 2, 0.255)],
)
def test_the_templates_have_the_published_bayes_error(tmp_path, template, tested, published):
    config = template_folder() / f"{template}.yaml"
    table = read_table(simulate(config, n_simulations=30_000, out=tmp_path / "t.h5"))
    evidence = [each.log_evidence(table.statistics) for each in build_simulators(config).values()]
    wrong = (np.array(evidence).T + np.log(table.model_prior)).argmax(axis=1) != table.labels
    wrong = wrong[table.labels >= tested]
    assert wrong.mean() == pytest.approx(published, abs=4 * stats.sem(wrong))
