"""What the terminal says of the data: once, and without checksums."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from abcrf_local.cli import main
from tests.popgen.builders import config_with, write_vcf


def said(*arguments):
    return CliRunner().invoke(main, arguments).output


def write_data(folder, gaps):
    calls = np.random.default_rng(0).choice(["0/0", "0/1", "1/1"], (40, 4))
    calls[:, 1] = "0/1"
    calls[gaps] = "./."
    return write_vcf(folder, [f"c{i} 9 A C . . {' '.join(row)}" for i, row in enumerate(calls)])


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = config_with(
        data=write_data(tmp_path, ([0, 0], [0, 2])), populations={"a": "N", "b": 400}
    )
    config |= {"priors": {"N": {"uniform": [100, 2000]}}, "models": {"x": {}}}
    (tmp_path / "abclocal.yaml").write_text(json.dumps(config))
    return tmp_path


def test_the_data_are_described_by_simulate_but_not_by_estimate(study):
    assert "missing calls: 1.25%\n" in said("simulate", "-n", "200", "--jobs", "1")
    said("summarize")
    (study / "data.vcf").touch()  # so that it is read anew, as by another process
    options = ["--n-predictive", "200", "--n-trees", "10", "--jobs", "1", "--no-report"]
    text = said("estimate", "obs.txt", *options)
    assert "predictive check" in text and "kept 40 SNPs" not in text


def test_designs_that_differ_only_by_locus_are_told_apart(study):
    (study / "other").mkdir()
    text = said("summarize", write_data(study / "other", ([0, 1], [0, 2]))["file"])
    assert 'missing_calls is "1.25% (pattern ' in text and 'here but "1.25% (pattern ' in text
