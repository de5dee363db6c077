"""A table from before imputation was simulated still answers, and takes no rows with it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import abcrf_local as abc
from abcrf_local import InputError

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Release 0.2 wrote the table, of 80 rows, from the first release's config and VCF."""
    shutil.copytree(HERE / "first_release" / "vcf", tmp_path / "old")
    shutil.copy(HERE / "second_release" / "reference.h5", tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")


def rule_out_imputation():
    config = Path("abclocal.yaml")
    config.write_text(config.read_text().replace("{type:", "{errors: {imputed_share: 0}, type:"))


def rule_out_batches():
    config = Path("abclocal.yaml")
    config.write_text(config.read_text().replace("options:\n", "options:\n  batches: false\n", 1))


def test_it_answers_from_its_vcf():
    before = Path("reference.h5").read_bytes()
    ran = abc.run(n_simulations=80, report=False, n_trees=20, jobs=1).to_json()
    abc.summarize(out="obs.txt")
    chosen = abc.choose(out=None, jobs=1).to_json()
    assert chosen["observations"][0]["posterior"] == ran["observations"][0]["posterior"]
    assert Path("reference.h5").read_bytes() == before


def test_new_rows_neither_extend_it_nor_merge_with_it():
    with pytest.raises(InputError, match=r"errors: \{imputed_share: 0\}"):
        abc.simulate(n_simulations=90, jobs=1)
    abc.simulate(n_simulations=4, seed=9, out="new.h5", jobs=1)
    with pytest.raises(InputError, match="before imputed calls were simulated"):
        abc.merge(["reference.h5", "new.h5"], out="both.h5")


def test_the_settings_that_the_message_names_give_the_same_rows():
    old = abc.read_table("reference.h5")
    rule_out_imputation()
    with pytest.raises(InputError, match="`batches: false`"):
        abc.simulate(n_simulations=90, jobs=1)
    rule_out_batches()
    abc.fit(n_trees=20, out=None, jobs=1)  # the edits have not made it stale
    abc.simulate(n_simulations=80, out="again.h5", jobs=1)
    again = abc.read_table("again.h5")
    assert again.statistic_names == old.statistic_names
    assert np.array_equal(again.parameters, old.parameters)
    assert again.statistics == pytest.approx(old.statistics, rel=1e-6, abs=1e-9)
    abc.simulate(n_simulations=90, jobs=1)
    assert len(abc.read_table("reference.h5")) == 90


def test_rows_drawn_singly_do_not_extend_those_drawn_in_batches():
    abc.simulate(n_simulations=4, force=True, jobs=1)
    rule_out_batches()
    with pytest.raises(InputError, match="drawn in batches"):
        abc.simulate(n_simulations=8, jobs=1)


def test_that_setting_is_a_change_to_a_table_with_imputed_calls():
    abc.simulate(n_simulations=4, force=True, jobs=1)
    rule_out_imputation()
    with pytest.raises(InputError, match="imputed_share"):
        abc.simulate(n_simulations=8, jobs=1)
    with pytest.raises(InputError, match="has changed"):
        abc.fit(out=None, jobs=1)
