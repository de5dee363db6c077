"""The same genotypes give the same statistics, whichever program wrote them."""

import numpy as np
import pytest

from abcrf_local import summarize
from abcrf_local.popgen.readers import vcf
from tests.popgen.builders import config_with
from tests.popgen.readers import dialects
from tests.popgen.readers.dialects import CALLED, DIALECTS, N_CONTIGS, WITH_INVARIANT_SITES

STUDIES = {
    "snps": ({"type": "snp"}, ["snp", "folded_sfs"]),
    "loci": ({"type": "sequence"}, ["sequence", "folded_sfs", "fis"]),
    "windows": (
        {"type": "sequence", "length": CALLED, "recombination_rate": 1e-8},
        ["sequence", "ld", "ibs"],
    ),
}


def summary_of(path, study, lists_all_sites=False):
    """A file of SNPs alone is told which bases were called."""
    markers, statistics = STUDIES[study]
    markers = markers | {"mutation_rate": 1e-8, "min_count": 1}
    data = {"file": str(path), "population_map": str(path.parent / "map.txt"), "thin": 1}
    if not lists_all_sites and study == "snps":
        markers["bases"] = N_CONTIGS * CALLED
    elif not lists_all_sites:
        data["regions" if study == "loci" else "mask"] = str(path.parent / "called.bed")
    return summarize(None, config_with(data=data, markers=markers, statistics=statistics))


@pytest.fixture(scope="module", params=range(2))
def truth(request, tmp_path_factory):
    snps, path = dialects.draw(np.random.default_rng(request.param)), tmp_path_factory.mktemp("vcf")
    dialects.write(path / "plain.vcf", dialects.plain(snps, None))
    return snps, {study: summary_of(path / "plain.vcf", study) for study in STUDIES}


def test_the_plain_file_gives_the_diversity_of_its_genotypes(truth):
    snps, expected = truth
    first = [snp.alleles[:5][snp.alleles[:5] >= 0] for snp in snps]
    for study, name, ddof in ("snps", "PI_a", 0), ("loci", "PIm_a", 1), ("windows", "PIm_a", 1):
        diversity = sum(2 * each.var(ddof=ddof) for each in first) / (N_CONTIGS * CALLED)
        assert expected[study].as_dict()["statistics"][name] == pytest.approx(diversity)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_statistics_of_the_plain_file(tmp_path, monkeypatch, truth, dialect):
    monkeypatch.setattr(vcf, "_BLOCK_BYTES", 9973)
    snps, expected = truth
    dialects.write(tmp_path / "data.vcf", dialect(snps, np.random.default_rng(0)))
    for study in STUDIES:
        found = summary_of(tmp_path / "data.vcf", study, dialect in WITH_INVARIANT_SITES)
        assert found.observations.values == pytest.approx(expected[study].observations.values)


def test_a_file_for_each_contig_gives_them_too(tmp_path, truth):
    snps, expected = truth
    for contig in range(1, N_CONTIGS + 1):
        own = [snp for snp in snps if snp.contig == contig]
        dialects.write(tmp_path / f"part{contig}.vcf", dialects.plain(own, None))
    for study in STUDIES:
        found = summary_of(tmp_path / "part*.vcf", study)
        assert np.array_equal(found.observations.values, expected[study].observations.values)


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize("dialect", [dialects.split, *WITH_INVARIANT_SITES])
def test_every_line_is_kept_or_skipped_once(tmp_path, truth, dialect, study):
    lines = list(dialect(truth[0], np.random.default_rng(0)))
    dialects.write(tmp_path / "data.vcf", lines)
    found = summary_of(tmp_path / "data.vcf", study, dialect in WITH_INVARIANT_SITES)
    assert int(found.report[0].split()[1]) + sum(found.skipped.values()) == len(lines)
