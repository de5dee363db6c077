"""Files written by each released format version still open, whole. Never regenerate them."""

import logging
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pytest

import abcrf_local
from abcrf_local.tables.hdf5 import write_json
from abcrf_local.tables.selection import select

HERE = Path(__file__).parent


def test_table_version_1():
    table = abcrf_local.read_table(HERE / "table-1.h5")
    assert (table.models, table.statistic_names) == (("left", "right"), ("x1", "x2"))
    assert (len(table), table.model_prior) == (200, (0.25, 0.75))
    assert table.statistics.sum() == pytest.approx(117.638751)
    assert table.metadata["config"]["seed"] == 1


@pytest.mark.parametrize(("axes", "expected"), [("learned", 0.543), ("lda", 0.416)])
def test_fit_version_1(axes, expected):
    choice = abcrf_local.choose(np.array([-0.5, 0.0]), HERE / f"fit-1-{axes}.h5", out=None)
    (verdict,) = choice.observations  # 200 rows leave a wide Monte Carlo interval
    assert verdict.posterior["left"] == pytest.approx(expected, abs=0.15)
    assert verdict.interval["left"][0] < expected < verdict.interval["left"][1]
    assert choice.fit.table.statistics.sum() == pytest.approx(117.638751)
    assert choice.to_json()["model_prior"] == {"left": 0.25, "right": 0.75}


ODD = np.array([[1.5, -0.7, np.nan, np.inf, 2, np.nan, np.nan], [1, 0, 0.3, 0, 2, 0.3, np.nan]])


@pytest.mark.parametrize("version", [1, 2])
def test_a_fit_of_another_release_holds_its_rows_and_its_question(version, caplog):
    """Made from table-1-odd.h5, whose statistics are missing, infinite, constant and repeated."""
    logging.getLogger("abcrf_local").propagate = True
    fit = abcrf_local.read_fit(HERE / f"fit-{version}-groups.h5")
    assert "its rows are fitted again" in caplog.text
    source = select(abcrf_local.read_table(HERE / "table-1-odd.h5"), drop="noise", models="a,b,c")
    assert fit.table.statistic_names == source.statistic_names
    np.testing.assert_array_equal(fit.table.labels, source.labels)
    np.testing.assert_array_equal(fit.table.statistics, source.statistics)
    result = abcrf_local.choose(ODD, fit, out=None).to_json()
    assert result["groups"] == {"low": ["a", "b"], "high": ["c"]}
    assert result["model_prior"] == pytest.approx({"low": 0.3, "high": 0.7})
    assert result["dropped_statistics"] == ["flat", "never", "twin"]
    assert (result["method"], result["axes"], result["n_trees"]) == ("global", "none", 300)
    high = [each["posterior"]["high"] for each in result["observations"]]
    assert high == pytest.approx([0.936, 0.618], abs=0.05)  # as the first release answered


def test_the_cache_is_used_only_by_the_code_that_wrote_it(tmp_path):
    path, point = tmp_path / "fit.h5", np.array([-0.5, 0.0])
    fit = abcrf_local.fit(HERE / "table-1.h5", out=path, n_trees=20)
    expected = abcrf_local.choose(point, fit, out=None).to_json()
    with patch("abcrf_local.fit_file.learn", side_effect=AssertionError):
        assert abcrf_local.choose(point, path, out=None).to_json() == expected
    with h5py.File(path, "r+") as file:
        del file["cache/0"], file["cache/stamp"]
        write_json(file["cache"], "stamp", "of another release")
    assert abcrf_local.choose(point, path, out=None).to_json() == expected
