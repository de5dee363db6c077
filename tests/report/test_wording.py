"""Codes, priors and names in words."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from markupsafe import escape

import abcrf_local
from abcrf_local.config.models import build_models
from abcrf_local.config.priors.distributions import BUILT_IN_PRIORS
from abcrf_local.meanings import Meanings
from abcrf_local.report import pages, prior_words, wording

CONFIGS = Path(__file__).parents[2] / "configs"
SPECTRA = [
    f"{fold}_{kind}sfs" for fold in ("folded", "unfolded") for kind in ("", "joint_", "binned_")
]
RATE = {"mutation_rate": 1e-8}
SETS = [
    ({"type": "snp", "bases": 1e6, **RATE}, ["snp", *SPECTRA]),
    ({"type": "snp"}, ["diyabc"]),
    ({"type": "sequence", "length": 100, **RATE}, ["sequence", "spread", "shared_sites"]),
    *(({"type": "microsatellite", **RATE}, [name]) for name in ("microsatellite", "diyabc")),
    *(({"type": "dna", "length": 100, **RATE}, [name]) for name in ("dna", "diyabc")),
]


def unexplained(config):
    names = build_models(abcrf_local.load_config(config))[0].simulator.statistic_names
    meanings = Meanings(names)
    return {name.partition("_")[0] for name in names if not meanings.of(name)}


@pytest.mark.parametrize(("markers", "statistics"), SETS)
def test_every_statistic_of_every_marker_is_explained(markers, statistics):
    options = {
        "samples": dict.fromkeys("abcde", 3),
        "markers": markers | {"count": 3},
        "statistics": statistics,
        "populations": dict.fromkeys("abcde", 100),
        "events": [{"time": 9, "split": [*"bcde"], "from": "a"}],
    }
    assert not unexplained({"simulator": "coalescent", "options": options, "models": {"x": {}}})


def test_every_statistic_of_every_template_is_explained():
    paths = [path for path in CONFIGS.glob("*.yaml") if "simulator: coalescent" in path.read_text()]
    assert len(paths) >= 7
    assert not set().union(*map(unexplained, paths))


def test_codes_are_not_mistaken_for_each_other():
    names = ["FST1m_a", "FST2vp_a.b", "FST_a.b", "FSTq05_a.b", "DAS_a.b", "DAq50_a.b", "HMO_1"]
    assert [*map(Meanings(names).of, names)] == [
        "FST specific to the sample (mean over loci)",
        "FST: differentiation among these samples (variance over polymorphic loci)",
        "FST: differentiation among these samples",
        "FST: differentiation among these samples (5% quantile over loci)",
        "allele sharing between the two samples",
        "net divergence per base between the two samples (50% quantile over loci)",
        "gene diversity (mean over loci)",
    ]
    assert not Meanings(["VAR_height", "MEAN_height", "SKEW_height"]).glossary()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (12000, "fixed at 12,000"),
        ({"Log-Uniform": [1e-5, 0.03]}, "log-uniform from 1e-05 to 0.03"),
        ({"normal": {"sd": 2, "mean": 0}, "low": 0}, "normal, with mean 0 and SD 2, at least 0"),
        ({"gamma": [2, 50], "round": True}, "gamma, with shape 2 and scale 50, rounded"),
        ({"constant": 0}, "fixed at 0"),
        ({"own.py:spike": {"at": 1}}, "own.py:spike(at = 1)"),
        ({"own.py:spike": None}, "own.py:spike()"),
    ],
)
def test_priors_in_words(entry, words):
    assert prior_words.prior_in_words(entry) == words


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ((57345.2, 89773.9, 172607.7), ["57,000", "90,000", "170,000"]),
        ((1001.23, 1002.56, 1004.01), ["1,001.2", "1,002.6", "1,004.0"]),
        ((-1.64, -0.0003, 1.66), ["-1.6", "0.0", "1.7"]),
        ((9.97e-6, 2.022e-5, 0.00296), ["1.0e-05", "2.0e-05", "0.0030"]),
        ((2.0, 3.0, 5.0), ["2", "3", "5"]),
        ((1234.0, 1234.0, 1234.0), ["1,234"] * 3),
    ],
)
def test_estimates_have_the_digits_that_their_interval_supports(values, shown):
    summary = dict(zip(("q05", "median", "q95"), values, strict=True))
    assert [*wording.estimated(summary).values()] == shown


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    strategies.lists(strategies.integers(-9999, 9999), min_size=3, max_size=3, unique=True),
    strategies.integers(-30, 30),
)
def test_rounding_moves_no_estimate_by_over_a_twentieth_of_its_interval(digits, power):
    values = np.sort(digits) * 10.0**power
    shown = wording.estimated(dict(zip(("q05", "median", "q95"), values.tolist(), strict=True)))
    read = [float(text.replace(",", "")) for text in shown.values()]
    assert read == pytest.approx(values, rel=0, abs=0.051 * np.ptp(values))


def test_every_built_in_prior_has_words():
    assert prior_words._PRIOR_WORDS.keys() == BUILT_IN_PRIORS.keys()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(strategies.text("ab1_.:/ <&`\n", max_size=70))
def test_names_and_messages_stay_text(text):
    assert str(pages._name(text)).replace("<wbr>", "") == escape(text)
    plain = str(pages._prose(text)).replace("<code>", "`").replace("</code>", "`")
    assert plain == escape(text)
