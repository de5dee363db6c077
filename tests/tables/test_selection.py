from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from abcrf_local import InputError
from abcrf_local.tables.selection import select


def test_nothing_is_copied_for_nothing(table):
    assert select(table, keep="*", rows=len(table)) is table


def test_statistics_by_pattern(table):
    part = select(table, keep=["s19?,s3"], drop="s19[1-9]")
    assert part.statistic_names == ("s3", "s190")
    assert_array_equal(part.statistics, table.statistics[:, [3, 190]])


def test_models_keep_their_rows_and_relative_prior(table):
    part = select(table, models="10,split")
    assert part.models == ("split", "10")
    assert part.model_prior == pytest.approx((2 / 7, 5 / 7))
    assert_array_equal(part.parameters[part.labels == 1], table.parameters[table.labels == 2])


def test_rows_of_a_sorted_table_keep_the_models_shares(table):
    part = select(replace(table, labels=np.repeat([0, 1, 2], [600, 200, 100])), rows=90)
    assert np.bincount(part.labels).tolist() == [60, 20, 10]


@pytest.mark.parametrize(
    ("wish", "message"),
    [({"drop": "S1"}, "unknown"), ({"drop": "*"}, "no statistic"), ({"rows": 901}, "900")],
)
def test_impossible_wishes(table, wish, message):
    with pytest.raises(InputError, match=message):
        select(table, **wish)
