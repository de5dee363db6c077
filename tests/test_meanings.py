"""Data with a known fault, made apart from the simulator, get the reading of that fault."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from abcrf_local import summarize
from abcrf_local.meanings import readings
from tests.popgen.builders import coalescent, replicates
from tests.truth import genotype_generator as generator

SAMPLES = {"A": 12, "B": 12}
SPLIT = {
    "samples": SAMPLES,
    "populations": dict.fromkeys(["A", "B", "ancestor"], 10_000),
    "events": [{"time": 5000, "split": ["A", "B"], "from": "ancestor"}],
    "data": {"individuals": {"screen": False}},
}
NO_ERRORS = dict.fromkeys(
    ["miscall_rate", "dropout_rate", "false_snp_share", "singleton_loss", "paralog_share"], 0
)


@cache
def snps(time=5000):
    demography = generator.two_populations(time)
    return generator.unlinked_snps(demography, SAMPLES, 700, np.random.default_rng(1))


def findings(data, markers, statistics, rates):
    """Of the 20 statistics farthest from the simulations, those beyond 4 SD."""
    options = SPLIT | {"markers": markers | {"errors": {}}, "statistics": statistics}
    config = {"simulator": "coalescent", "options": options, "models": {"x": {}, "y": {}}}
    summary = summarize(data["file"], config, population_map=data.get("population_map"))
    simulated = replicates(
        coalescent(**options), 60, rates | {"imputed_share": 0, "error_spread": 0}
    )
    z = (summary.observations.values[0] - simulated.mean(axis=0)) / (simulated.std(axis=0) + 1e-3)
    names = summary.observations.statistic_names
    faulty = {names[j]: z[j] for j in np.argsort(-abs(z))[:20] if abs(z[j]) > 4}
    return [each.finding for each in readings(faulty)]


def common(calls):
    return calls.sites(abs(calls.copies.sum(axis=1) - 24) < 22)


FAULTS = {
    "": lambda rng: snps(),
    "samples are more distinct than any scenario allows": lambda rng: snps(40_000),
    "samples are more alike than any scenario allows": lambda rng: snps(1),
    "too many rare alleles": lambda rng: generator.false_singletons(snps(), 0.5, rng),
    "too few rare alleles": lambda rng: common(snps()),
    "too few heterozygotes": lambda rng: generator.lost_heterozygotes(snps(), 0.4, rng),
    "too many heterozygotes": lambda rng: generator.merged_paralogs(snps(), 0.15, rng),
}


@pytest.mark.parametrize(
    ("statistics", "fault"),
    [("snp", fault) for fault in FAULTS]
    + [("diyabc", fault) for fault in FAULTS if "heterozygotes" not in fault],
)
def test_faulty_snps_get_their_reading(tmp_path, statistics, fault):
    data = generator.write(FAULTS[fault](np.random.default_rng(2)).variable(), tmp_path)
    found = findings(data, {"count": 400, "min_count": 1}, statistics, NO_ERRORS)
    assert found[:1] == ([fault] if fault else [])


@pytest.mark.parametrize("statistics", ["microsatellite", "diyabc"])
def test_microsatellites_that_mutate_too_slowly_have_too_little_diversity(tmp_path, statistics):
    rng = np.random.default_rng(3)
    lengths = generator.microsatellites(generator.two_populations(), SAMPLES, 30, 2e-5, rng)
    data = generator.write_genepop(lengths, SAMPLES, tmp_path)
    markers = {"type": "microsatellite", "count": 30, "mutation_rate": 3e-4}
    found = findings(data, markers, statistics, {"miscall_rate": 0, "null_allele_rate": 0})
    assert "less diversity than any scenario allows" in found


@pytest.mark.parametrize(
    "z_scores",
    [
        {},
        {"mean": 9},
        {"FIS_A": 6, "FIS_B": -6},
        {"HWm_A": -7},
        {"FIS_A": 4.1, "AMLv_A.B.C": 9, "AMLv_B.A.C": 9},
    ],
)
def test_an_unclear_pattern_gets_no_reading(z_scores):
    assert readings(z_scores) == []


def test_readings_need_no_heavy_library():
    code = "import sys, abcrf_local.meanings; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
