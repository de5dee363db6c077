"""Motifs and ranges that the config leaves unstated come from the alleles."""

import numpy as np
import pytest

from abcrf_local import InputError, summarize
from abcrf_local.popgen.markers.microsatellite.marker_set import infer_motifs
from tests.popgen.builders import config_with
from tests.truth import genotype_generator as generator

SAMPLES = {"a": 15}


def summary(tmp_path, lengths, **markers):
    data = generator.write_genepop(lengths, SAMPLES, tmp_path)
    config = config_with(
        samples=["a"],
        markers={"type": "microsatellite", "mutation_rate": 5e-4, **markers},
        data=data | {"individuals": {"screen": False}},
    )
    return summarize(data["file"], config).as_dict()


def repeats():
    rng = np.random.default_rng(1)
    return generator.microsatellites(generator.one_population(), {"A": 15}, 24, 5e-4, rng) // 2 - 70


def test_statistics_count_repeats_whatever_their_length(tmp_path):
    motifs = np.resize([1, 2, 3, 4, 5, 6], 24)[:, None, None]
    expected = summary(tmp_path, 100 + 2 * repeats(), motif=2)["statistics"]
    found = summary(tmp_path, 100 + motifs * repeats())
    assert found["statistics"] == pytest.approx(expected) and not found["warnings"]
    assert "4 bases at 4 loci" in " ".join(found["report"])


def test_a_stray_allele_or_a_locus_with_few_does_not_mislead():
    loci = [[100, 104, 108, 112, 113], [200, 204, 208, 212], [100, 112], [150], [100, 103]]
    assert infer_motifs([np.array(each) for each in loci], 2).tolist() == [4, 4, 4, 4, 3]


def test_only_an_unstated_range_is_widened(tmp_path):
    lengths = 100 + 2 * repeats()
    lengths[0, 0, 0] += 120
    assert summary(tmp_path, lengths)["design"]["loci"] == 24
    with pytest.raises(InputError, match="a range of 40 cannot simulate"):
        summary(tmp_path, lengths, range=40)


def numbered(first):
    """Each locus's alleles by their order of appearance."""
    codes = [np.unique(each, return_inverse=True)[1] for each in repeats()]
    order = np.random.default_rng(2)
    return np.array([first + order.permutation(each.max() + 1)[each] for each in codes])


@pytest.mark.parametrize(("first", "markers"), [(1, {}), (101, {}), (1, {"motif": 2})])
def test_numbered_alleles_are_not_taken_for_lengths(tmp_path, first, markers):
    with pytest.raises(InputError, match="seem to be numbered"):
        summary(tmp_path, numbered(first), **markers)


def test_numbers_of_repeats_can_be_declared(tmp_path):
    counts = repeats() - repeats().min() + 5
    expected = summary(tmp_path, 100 + 2 * counts, motif=2)["statistics"]
    assert summary(tmp_path, counts, motif=1)["statistics"] == pytest.approx(expected)


@pytest.mark.parametrize("codes", [(1, 2), (1, 3), (100, 120)])
def test_snps_are_not_taken_for_microsatellites(tmp_path, codes):
    with pytest.raises(InputError, match=r"holds SNPs.*write `snp`"):
        summary(tmp_path, np.array(codes)[repeats() % 2])


def test_haploids_may_be_written_twice(tmp_path):
    found = []
    for lengths in (["100", "104", "102"], ["100100", "104104", "102102"]):
        lines = [f"x{i}, {each}" for i, each in enumerate(lengths)]
        (tmp_path / "x.gen").write_text("\n".join(["title", "L1", "POP", *lines]))
        markers = {"type": "microsatellite", "mutation_rate": 5e-4}
        config = config_with(samples=["a"], ploidy=1, markers=markers, data=str(tmp_path / "x.gen"))
        found.append(summarize(None, config).as_dict()["statistics"])
    assert found[0] == found[1]
