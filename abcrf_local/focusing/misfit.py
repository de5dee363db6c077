"""The goodness of fit of one observation, without a fit."""

import numpy as np

from abcrf_local.inference.choice.comparison import MIN_ROWS
from abcrf_local.inference.dependence.clusters import find_clusters, require_independent_rows
from abcrf_local.inference.diagnostics import Judgement, judge
from abcrf_local.inference.features import Features, find_features
from abcrf_local.inference.goodness_of_fit import fit_test
from abcrf_local.inference.standardizer import fit_standardizer
from abcrf_local.tables.table import Table


def judge_table(
    table: Table, values: np.ndarray, seed: int, features: Features | None = None
) -> Judgement:
    features = features or find_features(table.statistic_names, table.statistics)
    standardizer = fit_standardizer(columns := features.columns(table.statistics))
    rows = require_independent_rows(table, find_clusters(table), MIN_ROWS, "`focus`")
    prior = np.array(table.model_prior or [*map(len, rows)])
    test = fit_test(standardizer(columns), rows, prior / prior.sum(), np.random.default_rng(seed))
    point = standardizer(features.columns(values[None]), clamp=False)
    placement = test.place(point)
    return judge(test, placement, point, values[None], table.statistics, features, table.models)[0]
