"""A table from before errors were simulated is never extended with rows of another kind."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import abcrf_local as abc
from abcrf_local import InputError


@pytest.fixture(params=["planned", "vcf"])
def project(request, tmp_path, monkeypatch):
    """Release 0.1 wrote the tables: 6 rows, and 10 of the same run."""
    shutil.copytree(Path(__file__).with_name("first_release") / request.param, tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")
    return request.param


def test_the_message_names_the_settings_that_give_the_same_rows(project):
    with pytest.raises(InputError, match=r"`errors: none` under `options.markers`") as refusal:
        abc.simulate(n_simulations=10, jobs=1)
    assert ("`thinning: first`" in str(refusal.value)) == (project == "vcf")
    assert "`batches: false` under `options`" in str(refusal.value)
    config = Path("abclocal.yaml")
    data = "{thinning: first, min_depth: 0, individuals: {screen: false}, file:"
    text = config.read_text().replace("{type:", "{errors: none, type:").replace("{file:", data)
    config.write_text(text.replace("options:\n", "options:\n  batches: false\n", 1))
    abc.simulate(n_simulations=10, jobs=1)
    extended, expected = abc.read_table("reference.h5"), abc.read_table("longer.h5")
    assert extended.statistic_names == expected.statistic_names
    assert np.array_equal(extended.parameters, expected.parameters)
    assert extended.statistics == pytest.approx(expected.statistics, rel=1e-6)


def test_new_rows_are_not_merged_with_it(project):
    abc.simulate(n_simulations=4, seed=9, out="new.h5", jobs=1)
    with pytest.raises(InputError, match="before genotyping errors were simulated"):
        abc.merge(["reference.h5", "new.h5"], out="both.h5")
