"""The statistics and spectra of sequences, against tskit."""

import itertools

import msprime
import numpy as np
import pytest

from abcrf_local import summarize
from abcrf_local.popgen.statistics.spectra import SPECTRA
from tests.popgen.builders import config_with


@pytest.mark.parametrize("ploidy", [1, 2])
def test_sequence_statistics_and_spectra_of_a_vcf_equal_tskits(tmp_path, ploidy):
    demography = msprime.Demography.island_model([3000, 1000], 1e-4)
    genome = {"sequence_length": 4e6, "recombination_rate": 1e-9, "ploidy": ploidy}
    trees = msprime.sim_ancestry({0: 6, 1: 4}, demography=demography, random_seed=3, **genome)
    trees = msprime.sim_mutations(trees, 3e-9, random_seed=4)
    trees = trees.delete_sites([site.id for site in trees.sites() if len(site.mutations) > 1])
    with (tmp_path / "data.vcf").open("w") as file:
        trees.write_vcf(file, position_transform=lambda x: np.array(x) + 1)
    (tmp_path / "map.txt").write_text("".join(f"tsk_{i} {'ab'[i >= 6]}\n" for i in range(10)))
    windows = [0, 500_000, 1_700_000, 3_000_000, 4_000_000]
    (tmp_path / "loci.bed").write_text(
        "".join(f"1\t{start}\t{end}\n" for start, end in itertools.pairwise(windows))
    )
    projected = {name: kind for name, kind in SPECTRA.items() if kind.n_samples}
    config = config_with(
        ploidy=ploidy,
        markers={"type": "sequence", "mutation_rate": 1e-8, "errors": "none"},
        statistics=["sequence", *projected],
        data={"regions": str(tmp_path / "loci.bed"), "unlinked": True, "ancestral": "reference"},
    )
    summary = summarize(tmp_path / "data.vcf", config, population_map=tmp_path / "map.txt")
    found, sets = summary.as_dict()["statistics"], [trees.samples(0), trees.samples(1)]

    one_way = {"PI": trees.diversity, "SEG": trees.segregating_sites, "TAJD": trees.Tajimas_D}
    per_locus = {"DXY_a.b": trees.divergence(sets, windows=windows)}
    for family, method in one_way.items():
        per_locus |= {f"{family}_{n}": method(s, windows) for n, s in zip("ab", sets, strict=True)}
    expected = {
        "FSTm_a.b": trees.Fst(sets),
        "FSTv_a.b": trees.Fst(sets, windows=windows).var(ddof=1),
    }
    for name, values in per_locus.items():
        expected |= {
            name.replace("_", "m_"): values.mean(),
            name.replace("_", "v_"): values.var(ddof=1),
        }
    for kind in projected.values():
        for members in itertools.combinations(range(2), kind.n_samples):
            chosen = [sets[member] for member in members]
            spectrum = trees.allele_frequency_spectrum(chosen, polarised=not kind.folded)
            for cell, value in np.ndenumerate(spectrum):
                counts = ".".join(f"{k}of{len(s)}" for k, s in zip(cell, chosen, strict=True))
                name = f"{kind.prefix}_{'.'.join('ab'[m] for m in members)}_{counts}"
                if value or name in found:
                    expected[name] = value
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-20)
