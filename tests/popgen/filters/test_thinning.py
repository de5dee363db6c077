"""Thinning leaves loci apart, and the spectrum as it was."""

import numpy as np
import pytest

from abcrf_local import InputError, summarize
from abcrf_local.popgen.filters.thinning import thin, thin_evenly
from tests.popgen.builders import config_with, write_vcf
from tests.truth import genotype_generator as make


@pytest.mark.parametrize("seed", range(12))
def test_thinning_keeps_loci_apart_and_drops_none_needlessly(seed):
    contigs, positions = np.random.default_rng(seed).integers(0, [[3], [500]], (2, 60))
    close = (contigs[:, None] == contigs) & (abs(positions[:, None] - positions) < 40)
    first, even = thin(contigs, positions, positions, 40), thin_evenly(contigs, positions, 40)[0]
    assert close[:, first].any(axis=1).all()
    assert all(close[np.ix_(kept, kept)].sum() == len(kept) for kept in (first, even))


@pytest.mark.parametrize("along_a_chromosome", [False, True])
def test_loci_with_many_snps_keep_their_weight(along_a_chromosome):
    rng = np.random.default_rng(1)
    n_snps = rng.poisson(rng.gamma(3, 1.5, 30_000))
    loci = np.repeat(np.arange(len(n_snps)), n_snps)
    positions = 1000 * loci + rng.integers(150, size=len(loci))
    kept, _ = thin_evenly(loci * (not along_a_chromosome), positions, 500)
    weights = n_snps[loci]  # one SNP per locus would bring their mean from 7 to under 5
    assert weights[kept].mean() == pytest.approx(weights.mean(), rel=0.03)
    assert len(kept) > len(n_snps) / 4


def test_thinned_rad_loci_have_the_neutral_spectrum(tmp_path):
    """After a crash, genealogies differ most in length, and so does one SNP from each."""
    history = make.one_population(1000, before=10_000, since=5000)
    calls = make.short_loci(history, {"A": 6}, 8000, 8e-7, np.random.default_rng(1))
    data = make.write(calls, tmp_path)
    options = {"samples": {"a": {"label": "A"}}, "populations": {"a": 1}, "events": []}

    def diversity(rule):
        found = summarize(data["file"], config_with(data=data | rule, **options))
        return found.as_dict()["statistics"]["HWm_a"]

    derived = calls.copies.sum(axis=1)
    expected = np.mean(2 * derived * (12 - derived) / (12 * 11))
    assert diversity({}) == pytest.approx(expected, abs=0.008)
    assert diversity({"thinning": "first"}) < expected - 0.012


def test_thinning_to_almost_nothing_stops(tmp_path):
    data = write_vcf(tmp_path, [f"1 {9 * i + 1} A C . . 0/0 0/1 1/1 0/0" for i in range(200)])
    with pytest.raises(InputError, match=r"of 200 loci are left.*data.thin.*data.unlinked"):
        summarize(data["file"], config_with(data=data))


@pytest.mark.parametrize("one_per_locus", [False, True])
@pytest.mark.parametrize(("n_loci", "length", "density"), [(2000, 36, 0.01), (300, 300, 0.002)])
def test_one_snp_per_locus_stops_where_snps_are_counted(
    tmp_path, one_per_locus, n_loci, length, density
):
    rng = np.random.default_rng(1)
    loci, positions = np.nonzero(rng.random((n_loci, length)) < density)
    chosen = np.unique(loci, return_index=True)[1] if one_per_locus else range(len(loci))
    records = [f"c{loci[i]} {positions[i] + 1} A C . . 0/1 0/0 1/1 0/0" for i in chosen]
    data = write_vcf(tmp_path, records) | {"individuals": {"screen": False}}
    markers = {"mutation_rate": 1e-8, "bases": n_loci * length}
    if one_per_locus:
        with pytest.raises(InputError, match=r"one SNP per locus.*accept: \[sparse_snps\]"):
            summarize(data["file"], config_with(data=data, markers=markers))
        data["accept"] = "sparse_snps"
    summary = summarize(data["file"], config_with(data=data, markers=markers))
    assert any("linkage: none removed" in each for each in summary.report) == one_per_locus


@pytest.mark.parametrize("gap", [5, 1000])
def test_made_up_positions_get_a_hint(tmp_path, gap):
    positions = [2000 * i + offset for i in range(1, 200) for offset in (0, gap)]
    data = write_vcf(tmp_path, [f"1 {each} A C . . 0/1 0/0 1/1 0/0" for each in positions])
    data |= {"thin": 1500, "individuals": {"screen": False}}
    report = summarize(data["file"], config_with(data=data)).report
    assert any("made up" in line for line in report) == (gap == 1000)
