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
