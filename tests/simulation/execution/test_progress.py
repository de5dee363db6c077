"""A long run says so before its rows are done."""

import logging
import re

import pytest

import abcrf_local
from abcrf_local.config.models import build_models
from abcrf_local.simulation import runner
from abcrf_local.simulation.execution import progress
from tests.popgen.builders import CONFIGS


class Started(Exception):
    pass


def genome(size=None, **markers):
    config = abcrf_local.load_config(CONFIGS / "genome.yaml").resolved()
    config["options"]["markers"] |= markers
    if size:
        config["priors"]["N"] = {"uniform": [0.9 * size, size]}
    return config


def said_before_the_first_row(config, tmp_path, caplog, monkeypatch):
    def stop(*_):
        raise Started

    monkeypatch.setattr(runner, "open_executor", stop)
    caplog.clear()
    with caplog.at_level(logging.INFO, "abcrf_local"), pytest.raises(Started):
        abcrf_local.simulate(config, out=tmp_path / "table.h5", force=True)
    return caplog.text


@pytest.mark.parametrize(
    ("size", "markers", "key"),
    [(100_000, {}, "length"), (None, {"count": 2000, "length": 100_000}, "count")],
)
def test_a_costly_genome_is_stated_with_a_cheap_one(
    size, markers, key, tmp_path, caplog, monkeypatch
):
    config = genome(size, **markers)
    said = said_before_the_first_row(config, tmp_path, caplog, monkeypatch)
    assert re.search(r"1,500 rows will take roughly [\d.]+ (hours|days) of processor time", said)
    cheap = {name: int(value) for name, value in re.findall(r"`(\w+): (\d+)`", said)}
    assert [name for name in cheap if cheap[name] != config["options"]["markers"][name]] == [key]
    said = said_before_the_first_row(genome(size, **cheap), tmp_path, caplog, monkeypatch)
    assert re.search(r"minutes of processor time, (0\.\d+|1) s each$", said)


def test_a_short_run_says_nothing(caplog):
    with caplog.at_level(logging.INFO, "abcrf_local"):
        progress.state_cost(build_models(abcrf_local.load_config(genome())), 20)
    assert not caplog.text
