"""Alignments as Stacks exports them, and the unknown bases that simulations copy."""

import numpy as np
import pytest

from tests.popgen.builders import TWO, coalescent, simulate_data

NAMES = [f"{sample}{i}" for sample in "ab" for i in range(6)]


def genotypes(rng):
    """Letters (loci, individuals, 2, sites), with SNPs at every 25th site."""
    letters = np.full((30, len(NAMES), 2, 100), "A")
    letters[..., 10::25] = rng.choice(["A", "C"], letters[..., 10::25].shape)
    return letters


def model(folder, letters, distinct=False, **options):
    lines = []
    for locus, who in np.ndindex(letters.shape[:2]):
        alleles = [*map("".join, letters[locus, who])]
        for copy, text in enumerate(dict.fromkeys(alleles) if distinct else alleles):
            lines += [
                f">CLocus_{locus}_Sample_{who}_Locus_{locus}_Allele_{copy} [{NAMES[who]}]",
                text,
            ]
    (folder / "loci.fa").write_text("\n".join(lines))
    (folder / "map.txt").write_text("".join(f"{name} {name[0]}\n" for name in NAMES))
    markers = {"type": "dna", "inheritance": "autosomal", "mutation_rate": 1e-5}
    data = {"file": "loci.fa", "population_map": "map.txt"}
    return coalescent(folder, samples=["a", "b"], markers=markers, data=data, **TWO, **options)


@pytest.mark.parametrize(("at_snps", "ragged"), [(0.2, 0), (0, 0.3), (0.2, 0.3)])
def test_simulated_snps_are_unknown_as_often_as_the_datas(tmp_path, at_snps, ragged):
    rng = np.random.default_rng(1)
    letters = genotypes(rng)
    uncalled = rng.random((30, len(NAMES), 1, 4)) < at_snps
    letters[..., 10::25] = np.where(uncalled, "N", letters[..., 10::25])
    letters[rng.random((30, len(NAMES))) < ragged, :, 50:] = "N"
    simulator = model(tmp_path, letters)
    shares = [np.mean(simulate_data(simulator, seed=seed).bases > 3) for seed in range(30)]
    # With both kinds, the uncalled genotypes under a ragged end cannot be seen.
    observed, hidden = np.mean(letters[..., 10::25] == "N"), at_snps * ragged / 2
    assert abs(np.mean(shares) - observed) < hidden + 4 * np.std(shares) / np.sqrt(30)


def test_a_homozygote_that_stacks_lists_once_has_two_copies(tmp_path):
    letters = genotypes(np.random.default_rng(2))
    letters[:, ::2, 1] = letters[:, ::2, 0]
    expected = model(tmp_path, letters).observed()
    assert model(tmp_path, letters, distinct=True).observed() == expected


def test_a_haploid_that_stacks_lists_twice_has_one_copy(tmp_path):
    letters = genotypes(np.random.default_rng(3))
    expected = model(tmp_path, letters[:, :, :1], ploidy=1).observed()
    assert model(tmp_path, letters[:, :, [0, 0]], ploidy=1).observed() == expected
