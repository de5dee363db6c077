"""SNPs in a Genepop file give what the same genotypes give in a VCF."""

import numpy as np
import pytest

from abcrf_local import InputError, summarize
from tests.popgen.builders import config_with, write_vcf

NAMES = [f"{sample}{i}" for sample in "ab" for i in range(6)]


def write_genepop(folder, loci, alleles, digits=2):
    """`alleles` are (loci, individuals, 2)."""
    rows = [
        " ".join(f"{a:0{digits}}{b:0{digits}}" for a, b in own) for own in alleles.swapaxes(0, 1)
    ]
    lines = [f"{name}, {row}" for name, row in zip(NAMES, rows, strict=True)]
    text = ["title", ",".join(loci), "pop", *lines[6:], "pop", *lines[:6]]
    (folder / "snps.gen").write_text("\n".join(text))
    return {"file": str(folder / "snps.gen")}


def statistics(data):
    return summarize(None, config_with(data=data, markers={"min_count": 1})).as_dict()


@pytest.mark.parametrize("seed", range(4))
def test_the_statistics_are_those_of_a_vcf(tmp_path, seed):
    rng = np.random.default_rng(seed)
    codes = [[1, 2, 3, 4], [100, 110, 120, 130]][seed % 2]
    pairs = np.sort([rng.choice(codes, 2, replace=False) for _ in range(150)])
    states, missing = rng.binomial(1, 0.3, (150, 12, 2)), rng.random((150, 12)) < 0.1
    places = [(i // 3, 10 + 7 * (i % 3)) for i in range(150)]
    records = [
        f"L{locus} {base} A C . . "
        + " ".join("./." if lost else f"{a}/{b}" for (a, b), lost in zip(own, gaps, strict=True))
        for (locus, base), own, gaps in zip(places, states, missing, strict=True)
    ]
    expected = statistics(write_vcf(tmp_path, records, NAMES))
    alleles = np.where(states, pairs[:, 1, None, None], pairs[:, 0, None, None])
    alleles[missing] = 0
    loci = [f"{locus}_{base}" for locus, base in places]
    found = statistics(write_genepop(tmp_path, loci, alleles, 2 + seed % 2))
    assert found["statistics"] == pytest.approx(expected["statistics"])
    assert found["skipped"] == expected["skipped"] and found["skipped"]["by thinning"] >= 90


def test_names_without_positions_are_a_question_and_third_alleles_are_counted(tmp_path):
    alleles = np.random.default_rng(0).integers(1, 3, (40, 12, 2))
    alleles[0, 0] = 3
    data = write_genepop(tmp_path, [f"SNP_{i}" for i in range(40)], alleles)
    with pytest.raises(InputError, match=r"data\.unlinked: .*which SNPs are linked"):
        statistics(data)
    found = statistics(data | {"unlinked": True})
    assert found["design"]["loci"] == 39 and found["skipped"] == {"multiallelic": 1}


def test_microsatellites_are_not_taken_for_snps(tmp_path):
    alleles = np.random.default_rng(0).integers(100, 106, (5, 12, 2))
    with pytest.raises(InputError, match="write `microsatellite`"):
        statistics(write_genepop(tmp_path, list("vwxyz"), alleles, 3) | {"unlinked": True})
