"""X-linked microsatellites whose males are written as homozygotes."""

import numpy as np
import pytest

import abcrf_local as abc
from abcrf_local import InputError
from tests.popgen.builders import config_with
from tests.truth import genotype_generator as generator

SAMPLES = {"a": 20, "b": 20}
MALES = np.arange(40) % 2 == 0


def warnings_of(folder, seed, n_loci, males, sexes="", **markers):
    rng = np.random.default_rng(seed)
    samples = {name.upper(): size for name, size in SAMPLES.items()}
    lengths = generator.microsatellites(generator.two_populations(), samples, n_loci, 5e-4, rng)
    lengths[:, males, 1] = lengths[:, males, 0]
    data = generator.write_genepop(lengths, SAMPLES, folder)
    lines = (path := folder / "genotypes.gen").read_text().splitlines()
    path.write_text("".join(f"{line}{' <X>' * line.startswith('L')}\n" for line in lines))
    if sexes:
        rows = (f"{'ab'[i // 20]}{i} {sexes[int(male)]}\n" for i, male in enumerate(males))
        (folder / "sexes.txt").write_text("".join(rows))
        data["population_map"] = str(folder / "sexes.txt")
    markers |= {"type": "microsatellite", "inheritance": "X", "mutation_rate": 1e-4}
    return abc.summarize(config=config_with(markers=markers, data=data)).warnings


@pytest.mark.parametrize("n_loci", [1, 2, 8])
def test_they_are_refused_until_the_sexes_are_given(tmp_path, n_loci):
    with pytest.raises(InputError, match=r"homozygous at every X locus.*column of F and M"):
        warnings_of(tmp_path, 1, n_loci, MALES)
    assert not warnings_of(tmp_path, 1, n_loci, MALES, "FM")
    assert "written twice" in warnings_of(tmp_path, 1, n_loci, MALES, errors="none")[0]


def test_females_pass_with_a_warning_only_if_one_could_be_male(tmp_path):
    nobody = np.zeros(40, bool)
    assert all(warnings_of(tmp_path, seed, 1, nobody) for seed in range(10))
    assert not warnings_of(tmp_path, 0, 1, nobody, "FM")
    assert not warnings_of(tmp_path, 0, 12, nobody)
