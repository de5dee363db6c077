import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import abcrf_local
from benchmarks.problems import as_table

MARKUP = '<img src=x onerror="document.title=1">$\\frac$'
FORMULA = "=1+1<script>alert(1)</script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    labels = np.arange(600) % 2
    table = as_table(
        labels, np.random.default_rng(0).normal(labels[:, None] * [2, 0], size=(600, 2))
    )
    table = replace(table, models=(MARKUP, FORMULA), statistic_names=("<b>s</b>", "_$t"))
    folder = tmp_path_factory.mktemp("results")
    fit = abcrf_local.fit(table, out=None, n_trees=20)
    abcrf_local.choose({"<b>s</b>": -1, "_$t": 0}, fit, out=folder, full_report=True)
    return folder


def test_the_report_is_complete_and_offline(folder):
    page = (folder / "report.html").read_text()
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "Standard ABC-RF chooses" in page
    names = {path.stem.removeprefix("abclocal-") for path in folder.glob("figures/*.svg")}
    assert names == {
        "lda",
        "pca",
        "confusion",
        "calibration",
        "trees",
        "table-size",
        "importance",
        "importance-1",
    }
    for figure in folder.glob("figures/*.svg"):
        ElementTree.parse(figure)
        assert not re.search(r"(^|\t)=", figure.with_suffix(".tsv").read_text(), re.MULTILINE)
    assert (
        (folder / "figures/abclocal-importance.tsv")
        .read_text()
        .splitlines()[1]
        .startswith("<b>s</b>\t")
    )


def test_markup_in_names_stays_text_in_a_browser(folder, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (
        os.geteuid() == 0
    )
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path}",
        (folder / "report.html").as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert (
        '<h1>Model &lt;img src=x onerror="document.title=1"&gt;$\\frac$ is the most probable'
        in page
    )
    assert "<title>abclocal: model choice</title>" in page
    assert "<script" not in page
    assert page.count("<img ") == 8


def test_each_scenario_is_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    abcrf_local.init("coalescent", tmp_path)
    config = tmp_path / "abclocal.yaml"
    text = config.read_text().replace("conditions: [ta < ts]", "").replace(" ts:", " t-split:")
    text = text.replace("time: ts", "time: t-split").replace("[10, 30000]", "[10, 300]", 1)
    config.write_text(text.replace("[10, 30000]", "[301, 30000]"))
    abcrf_local.run(n_simulations=90, n_trees=10, axes="none", jobs=1)
    drawings = sorted(tmp_path.glob("results/figures/*scenario*.tsv"))
    assert ["admixture" in drawing.read_text() for drawing in drawings] == [False, False, True]


def test_a_rounded_logarithmic_prior_is_drawn(tmp_path):
    rng = np.random.default_rng(1)
    count = rng.lognormal(size=(300, 1)).round()
    table = replace(
        as_table(np.zeros(300, int), rng.normal(count)),
        parameter_names=("count",),
        parameters=count,
        metadata={"priors": {"1": {"count": {"low": 0, "high": None, "log": True}}}},
    )
    abcrf_local.estimate({"s1": 2}, table, out=tmp_path, n_trees=20)
    assert "nan" not in (tmp_path / "figures/abclocal-density-1.tsv").read_text().lower()
