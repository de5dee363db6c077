"""Sequences: their readers give back what was written, and their statistics follow definitions."""

from collections import Counter
from itertools import combinations, product

import msprime
import numpy as np
import pytest

from abcrf_local import InputError
from abcrf_local.popgen.markers.dna.statistics import DnaStatistics
from abcrf_local.popgen.readers.bases import ALPHABET, encode_bases
from abcrf_local.popgen.readers.fasta import read_alignments
from abcrf_local.popgen.readers.genepop import read_genepop
from abcrf_local.popgen.readers.snp_file import read_snp_file


def letters(codes):
    return "".join(ALPHABET[code] for code in codes)


def read(folder, texts, ploidy=1, population_map="x north\ny north\nz south\n"):
    paths = [folder / f"locus{i}.fasta" for i in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    (folder / "map.txt").write_text(population_map, "utf-8")
    return read_alignments(paths, folder / "map.txt", ["north", "south"], ploidy)


@pytest.mark.parametrize("seed", range(24))
def test_fasta_files(tmp_path, seed):
    rng = np.random.default_rng(seed)
    ploidy, layout = 1 + seed % 2, ("files", "one file", "stacks")[seed % 3]
    names, endings = ["é1", "i_1", "i_2", "b"], [["_a", "_b"], [".1", ".2"], ["A", "B"]][seed // 8]
    truth, texts = {}, []
    for locus in range(3):
        lines, length, width = [], rng.integers(1, 30), rng.integers(1, 40)
        for name in rng.permutation(names)[: 4 if layout == "one file" or locus == 0 else 3]:
            for copy in range(ploidy):
                bases = "A" + letters(rng.integers(16, size=length))
                truth.setdefault((locus, name), []).append(bases)
                title = f"{name}{endings[copy] * (ploidy - 1)}" + " some species" * (seed % 5 == 0)
                if layout == "stacks":
                    title = f"CLocus_{locus}_Sample_1_Locus_{locus}_Allele_{copy} [{name}]"
                bases = bases.lower() if rng.random() < 0.5 else bases
                lines += [f">{title}", *(bases[i : i + width] for i in range(0, len(bases), width))]
        texts.append("".join(line + rng.choice(["\n", "\r\n", " \n\n"]) for line in lines))
    texts = texts if layout == "files" else ["\ufeff" + "".join(texts)]
    file = read(tmp_path, texts, ploidy, "é1,north\ni_1,north\ni_2,south\nb,east\n")
    found = {
        (locus, name): [letters(each) for each in file.sequences[locus][i, : file.copies[locus, i]]]
        for locus, (i, name) in product(range(3), enumerate(file.individuals))
        if file.copies[locus, i]
    }
    assert found == truth and file.membership.others == {"b": "east"}
    assert [file.individuals[each] for each in file.membership.members[1]] == ["i_2"]


@pytest.mark.parametrize(
    ("text", "ploidy", "message"),
    [
        (">x\nACG\n>y\nAC\n>z\nACG", 1, "y has 2 sites, and most sequences have 3"),
        (">x\nACG\n>w\nACG\n>z\nACG", 1, "does not name w;"),
        (">x\nACG\n>y\nA.G\n>z\nACG", 1, "sequence y: '.' at site 2"),
        (">x\nACG\n>x\nACG\n>z\nACG", 1, "several sequences are named 'x'"),
        (">x_a\nACG\n>x_b\nACG\n>z\nACG", 1, "x has more than 1 sequence;"),
        (">x\nARG\n>z\nACG", 2, "phase them"),
        ("#NEXUS\nbegin data;", 1, "save the alignment as FASTA"),
        (">\nACG", 1, "no name"),
    ],
)
def test_faulty_fasta_files_are_refused(tmp_path, text, ploidy, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [text], ploidy)


MIXED = """title
a
x <X>
y <Y>
nuclear <A>
mito <M>
POP
male , 100102 200 300 <[ACGT][acgN]> <[A-]>
female , 100100 200204 000 <[][ACGA]> <[]>
untyped male , 000000 000 000 <[][]> <[AR]>
"""


def test_a_genepop_file_with_sexes_and_sequences(tmp_path):
    (tmp_path / "x.mss").write_text(MIXED)
    file = read_genepop(tmp_path / "x.mss")
    assert file.marks == ["", "X", "Y", "A", "M"] and file.males.tolist() == [True, False, True]
    assert file.genotypes[1].tolist() == [[200, 0], [200, 204], [0, 0]]
    assert file.copies.tolist() == [[2, 2, 0], [1, 2, 0], [1, 0, 0], [2, 1, 0], [1, 0, 1]]
    assert letters(file.sequences[3][:2].ravel()) == "ACGTACGNACGANNNN"
    for old, new, message in (
        ("[AR]", "[ARG]", "mito, line 10: a sequence has 3 sites"),
        ("[A-]", "[A-][AA]", "two alleles at a mitochondrial locus"),
        ("<[]>", "000", "mito, line 9: cannot read"),
        ("100100", "100", "locus a, line 9"),
    ):
        (tmp_path / "x.mss").write_text(MIXED.replace(old, new))
        with pytest.raises(InputError, match=message):
            read_genepop(tmp_path / "x.mss")


def test_a_snp_file_with_sexes(tmp_path):
    text = "IND SEX POP A X Y M\na F P 2 2 0 1\nb M Q 2 1 1 0\nc 9 P 1 0 9 1\n"
    (tmp_path / "x.snp").write_text(text)
    file = read_snp_file(tmp_path / "x.snp")
    assert file.sexes.tolist() == ["F", "", "M"] and file.content.calls[2].tolist() == [-1, -1, 1]
    assert file.ploidy.T.tolist() == [[2, 2, 0, 1], [2, 1, 1, 1], [2, 1, 1, 1]]
    (tmp_path / "x.snp").write_text(text.replace("Q 2 1", "Q 2 2"))
    with pytest.raises(InputError, match=r"line 3, locus 2.*X-linked"):
        read_snp_file(tmp_path / "x.snp")


def test_statistics_equal_tskits():
    demography = msprime.Demography.island_model([3000, 1000], 1e-4)
    trees = msprime.sim_ancestry(
        {0: 6, 1: 4}, demography=demography, sequence_length=5000, random_seed=3
    )
    trees = msprime.sim_mutations(trees, 2e-7, random_seed=4)
    trees = trees.delete_sites([site.id for site in trees.sites() if len(site.mutations) > 1])
    bases = trees.genotype_matrix(alleles=tuple("ACGT"))
    statistics = DnaStatistics("ab", [12, 8], np.ones((1, 20), bool))
    found = dict(zip(statistics.names, statistics(bases, [0, len(bases)]), strict=True))
    a, b, whole = trees.samples(0), trees.samples(1), {"span_normalise": False}
    expected = {
        "NSS_a": trees.segregating_sites(a, **whole),
        "NS2_a.b": trees.num_sites,
        "MPD_b": trees.diversity(b, **whole),
        "DTA_a": trees.Tajimas_D(a),
        "MPB_a.b": trees.divergence([a, b], **whole),
        "NHA_a": len(set(trees.haplotypes(samples=a))),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def distance(x, y):
    return sum(a != b and "N" not in (a, b) for a, b in zip(x, y, strict=True))


def segregating(copies):
    return {i for i, site in enumerate(zip(*copies, strict=True)) if len(set(site) - {"N"}) > 1}


def haplotypes(copies, fill=False):
    founders, joined = [], []
    for copy in copies:
        fits = [i for i, each in enumerate(founders) if not distance(copy, each)]
        joined.append(fits[0] if fits else len(founders))
        if not fits:
            founders.append(copy)
        elif fill:
            pairs = zip(founders[fits[0]], copy, strict=True)
            founders[fits[0]] = "".join(b if a == "N" else a for a, b in pairs)
    return joined


def plain_value(family, chosen, others):
    """At one locus, where every sample has four copies or more."""
    pooled = [copy for each in chosen for copy in each]
    within = [distance(*pair) for each in chosen for pair in combinations(each, 2)]
    between = [distance(*pair) for pair in product(chosen[0], chosen[-1])]
    tallies = [Counter(b for b in site if b in "ACGT") for site in zip(*pooled, strict=True)]
    rarest = [min(each.values()) for each in tallies if len(each) > 1] or [0]
    n, s = len(pooled), len(segregating(pooled))
    a1, a2 = (sum(1 / k**power for k in range(1, n)) for power in (1, 2))
    e1 = ((n + 1) / (3 * (n - 1)) - 1 / a1) / a1
    e2 = (2 * (n * n + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2) / (a1**2 + a2)
    return {
        **dict.fromkeys(["NHA", "NH2"], len(set(haplotypes(pooled, family == "NH2")))),
        **dict.fromkeys(["NSS", "NS2"], s),
        **dict.fromkeys(["MPD", "MP2"], np.mean(within)),
        "VPD": np.var(within, ddof=1),
        "DTA": s and (np.mean(within) - s / a1) / np.sqrt(e1 * s + e2 * s * (s - 1)),
        "PSS": len(segregating(pooled).difference(*map(segregating, others))),
        "MNS": np.mean(rarest),
        "VNS": np.var(rarest),
        "MPB": np.mean(between),
        "HAD": np.mean(np.array(within) > 0),
        "HAB": np.mean(np.array(between) > 0),
    }[family]


def plain_statistic(family, members, loci):
    if family == "HST":
        return 1 - plain_statistic("MP2", members, loci) / plain_statistic("MPB", members, loci)
    if family != "SML":
        others = [i for i in range(3) if i not in members]
        parts = (([each[i] for i in members], [each[i] for i in others]) for each in loci)
        return np.mean([plain_value(family, *each) for each in parts])
    grid, likelihood = np.arange(1, 1000) / 1000, np.zeros(999)
    for a, b, c in ([locus[i] for i in members] for locus in loci):
        a, b, c = np.split(haplotypes(a + b + c), [len(a), len(a + b)])
        for each in a[np.isin(a, [*b, *c])]:
            likelihood += np.log(grid * np.mean(b == each) + (1 - grid) * np.mean(c == each))
    return {0: 0, 998: 1}.get(likelihood.argmax(), (likelihood.argmax() + 1) / 1000)


@pytest.mark.parametrize("diyabc", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_statistics_follow_their_definitions(seed, diyabc):
    rng = np.random.default_rng(seed)
    samples, starts = np.repeat(range(3), [9, 8, 10]), [0, 7, 9, 14]
    bases = rng.choice(list("ACGT"), (14, 5), p=[0.6, 0.2, 0.1, 0.1])[:, rng.integers(5, size=27)]
    bases = np.where(rng.random(bases.shape) < 0.08, rng.choice(list("NNN-RT"), bases.shape), bases)
    present = rng.random((3, 27)) > 0.1
    codes = encode_bases("".join(bases.ravel()), "").reshape(bases.shape)
    seen = bases if diyabc else np.where(np.isin(bases, ["-", "R"]), "N", bases)
    loci = [
        [["".join(copy) for copy in part.T[typed & (samples == i)]] for i in range(3)]
        for part, typed in zip(np.split(seen, starts[1:-1]), present, strict=True)
    ]
    statistics = DnaStatistics("123", [9, 8, 10], present, diyabc=diyabc)
    for name, value in zip(statistics.names, statistics(codes, starts), strict=True):
        members = [int(each) - 1 for each in name[4:].split(".")]
        assert value == pytest.approx(plain_statistic(name[:3], members, loci)), name


def test_diyabcs_variant_skips_unmutated_simulated_loci_and_is_never_random():
    present = np.ones((2, 6), bool)
    statistics = DnaStatistics("123", [2, 2, 2], present, diyabc=True)
    bases = np.array([[0, 1, 2, 2, 3, 3]])
    observed, simulated = (
        dict(zip(statistics.names, statistics(bases, [0, 1, 1], each), strict=True))
        for each in (False, True)
    )
    assert (observed["MPD_1"], simulated["MPD_1"], observed["SML_1.2.3"]) == (0.5, 1, 0.5)
    for diyabc in (False, True):
        few = DnaStatistics("123", [0, 1, 5], present & [[True], [False]], diyabc=diyabc)
        assert np.isfinite(few(bases, [0, 1, 1])).all()
