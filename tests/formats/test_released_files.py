"""Files written by each released format version still open, whole. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

import abcrf_local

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
    assert choice.observations[0].posterior["left"] == pytest.approx(expected, abs=0.03)
    assert choice.to_json()["model_prior"] == {"left": 0.25, "right": 0.75}
