"""Each reader gives back what was written, and answers damaged files with a message."""

from collections import Counter

import numpy as np
import pytest

from abcrf_local import InputError
from abcrf_local.popgen.filters.sites import FrequencyFilter
from abcrf_local.popgen.readers.bases import ALPHABET
from abcrf_local.popgen.readers.genepop import read_genepop
from abcrf_local.popgen.readers.population_map import read_population_map
from abcrf_local.popgen.readers.regions import Region, read_regions
from abcrf_local.popgen.readers.snp_file import read_snp_file

SEEDS = range(12)


def save(path, lines, rng):
    """With any line end, blank lines here and there, and perhaps a byte order mark."""
    end = str(rng.choice(["\n", "\r\n", "\r"]))
    text = "".join(line + end * rng.choice([1, 1, 1, 2]) for line in lines)
    path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig"])))
    return path


def assert_survives_damage(records, path, rng, first):
    """Damage to a line gives a message, or leaves what every other line says as it was.

    `records` reads the file as one item per line of data, and the data begin with `first`.
    """
    content, intact = path.read_bytes(), Counter(records(path))
    for _ in range(60):
        start, removed = rng.integers(len(content)), rng.choice([0, 0, 1, 1, 5, 10**6])
        insert = rng.choice([b"", b" ", b"\n", b",", b"9", b"-", b"\xff", b'"', b"POP", b":", b"<"])
        path.write_bytes(content[:start] + insert + content[start + removed :])
        try:
            found = Counter(records(path))
        except InputError:
            continue
        if start >= content.index(first.encode()):
            touched = len((b"." + content[start : start + removed] + b".").splitlines())
            assert (intact - found).total() <= touched
            assert (found - intact).total() <= 2


@pytest.mark.parametrize("seed", SEEDS)
def test_indseq_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice([0, 1, 2, 9], (7, rng.integers(1, 9)))
    labels, gap = np.array(["z", "z", "é", "z", "é", "1", "1"]), rng.choice([" ", "\t", "  "])
    lines = [f"i{i} F {labels[i]} {gap.join(map(str, row))}" for i, row in enumerate(codes)]
    heading = gap.join(["IND", "SEX", "POP", *"A" * codes.shape[1]])
    path = save(tmp_path / "x.snp", ["title <NM=0.5NF> <MAF=0.05>", heading, *lines], rng)
    file = read_snp_file(path)
    assert file.labels == ["z", "é", "1"]
    assert (file.males_per_female, file.frequency_filter) == (0.5, FrequencyFilter(0.05))
    order = [0, 1, 3, 2, 4, 5, 6]
    assert file.content.names == [f"i{i}" for i in order]
    assert file.content.samples.tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert np.array_equal(file.content.calls.T, np.where(codes == 9, -1, codes)[order])

    def individuals(path):
        file = read_snp_file(path)
        labels = [file.labels[each] for each in file.content.samples]
        return zip(file.content.names, labels, map(tuple, file.content.calls.T), strict=True)

    assert_survives_damage(individuals, path, rng, "i0")


@pytest.mark.parametrize("seed", SEEDS)
def test_poolseq_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    reads = rng.integers(0, 300, (rng.integers(1, 6), 4))
    heading = ["<NM=1NF> <MRC=5>", "POOL POP_NAME:HAPLOID_SAMPLE_SIZE A:20 B:31"]
    path = save(tmp_path / "x.snp", heading + [" ".join(map(str, row)) for row in reads], rng)
    file = read_snp_file(path)
    assert (file.content.copies[0].tolist(), file.frequency_filter.min_count) == ([20, 31], 5)
    assert np.array_equal(file.content.counts, reads[:, [0, 2]])
    assert np.array_equal(file.content.depths, reads[:, [0, 2]] + reads[:, [1, 3]])

    def snps(path):
        sites = read_snp_file(path).content
        return map(tuple, np.hstack([sites.counts, sites.depths]))

    assert_survives_damage(snps, path, rng, " ".join(map(str, reads[0])))


@pytest.mark.parametrize("seed", SEEDS)
def test_genepop_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    digits = rng.choice([2, 3])
    genotypes = rng.integers(1, 10**digits, (3, 5, 2)) * (rng.random((3, 5, 1)) > 0.2)
    lines = ["title", *([["L1, L 2, popA"], ["L1 <A>", "L 2", "popA<a>"]][seed % 2])]
    for individual in range(5):
        words = [f"{a:0{digits}}{b:0{digits}}" for a, b in genotypes[:, individual]]
        lines += [rng.choice(["POP", "Pop", "pop"])] * (individual in (0, 2))
        lines.append(f"pop {individual} , " + rng.choice([" ", "\t", "\n"]).join(words))
    path = save(tmp_path / "x.gen", lines, rng)
    file = read_genepop(path)
    assert (file.loci, file.populations.tolist()) == (["L1", "L 2", "popA"], [0, 0, 1, 1, 1])
    assert np.array_equal(file.genotypes, genotypes)

    def individuals(path):
        return (each.tobytes() for each in read_genepop(path).genotypes.swapaxes(0, 1))

    assert_survives_damage(individuals, path, rng, "pop 0")


@pytest.mark.parametrize("top", ["\nL1\nL2", "\nL1, L2", "\n\ntitle\nL1\nL2", "title\nL1,L2"])
def test_a_genepop_title_may_be_blank(tmp_path, top):
    (tmp_path / "x.gen").write_text(f"{top}\nPop\nx, 100102\n200204\nx, 100100 200200\n, 0 0\n")
    file, line = read_genepop(tmp_path / "x.gen"), top.count("\n") + 3
    assert file.loci == ["L1", "L2"]
    assert file.genotypes[:, 0].tolist() == [[100, 102], [200, 204]]
    assert file.individuals == [f"x@{line}", f"x@{line + 2}", f"line@{line + 3}"]


@pytest.mark.parametrize("seed", SEEDS)
def test_population_map(tmp_path, seed):
    rng = np.random.default_rng(seed)
    names, labels = [f"ind-{i}" for i in range(9)], rng.permutation(["north", "south", "far"] * 3)
    rows = [[n, rng.choice([p, p.upper()]), "F"] for n, p in zip(names, labels, strict=True)]
    rows = [["sample", "pop", "sex"], *rng.permutation(rows)]
    gap, order = rng.choice(["\t", ",", ";", " ", "   ", ", "]), rng.permutation(3)
    lines = ["Birds of 2020", *(gap.join(np.array(row)[order]) for row in rows)]
    path = save(tmp_path / "map.txt", lines, rng)

    def read(path):
        return read_population_map(path, [*names, "stray"], ["south", "north"])

    found = read(path)
    assert found.members == [np.flatnonzero(labels == each).tolist() for each in ("south", "north")]
    assert (len(found.others), found.unmapped, found.absent) == (3, ["stray"], [])

    def pairs(path):
        return ((i, each) for i, members in enumerate(read(path).members) for each in members)

    assert_survives_damage(pairs, path, rng, lines[2])


@pytest.mark.parametrize("gap", ["\t\t", ",,", "\t \t"])
def test_repeated_separators_in_a_map_only_align(tmp_path, gap):
    (tmp_path / "map.txt").write_text(f"w{gap[0]}1\nx{gap}1\ny{gap[0]}2\nz{gap}2\nv{gap}\n")
    found = read_population_map(tmp_path / "map.txt", list("vwxyz"), ["1", "2"])
    assert (found.members, found.unmapped) == ([[1, 2], [3, 4]], ["v"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x 1\ny 2\nx 2\n", "line 3: x is in '2' here but in '1' on line 1"),
        ("x 1 2\ny 2 1\n", "columns 2, 3 could each hold the populations"),
        ("x 1\ny 3\n", "no individual of the data in 2, only in 1, 3"),
        ("x,1,F\ny,2,M\nz,,2,M\n", "line 3: the population of z is not in column 2"),
        ("x 1\ny 2\nz b 2\n", "line 3: the population of z is not in column 2"),
        ("x\ny\n", "no line holds an individual"),
    ],
)
def test_ambiguous_population_maps_are_refused(tmp_path, text, message):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_population_map(tmp_path / "map.txt", ["x", "y", "z"], ["1", "2"])


@pytest.mark.parametrize("seed", SEEDS)
def test_bed_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    regions = [Region(f"c{i}", a, a + b) for i, (a, b) in enumerate(rng.integers(1, 999, (4, 2)))]
    lines = [f"{each.contig}\t{each.start}\t{each.end}\tname" for each in regions]
    path = save(tmp_path / "x.bed", ["# loci 1", "chrom start end", *lines], rng)
    assert read_regions(path) == regions
    assert_survives_damage(read_regions, path, rng, "c0")


def test_a_bed_file_as_r_writes_it(tmp_path):
    (tmp_path / "x.bed").write_text('"chrom" "start" "end"\n"c1" 2e+05 1.2e+07\n')
    assert read_regions(tmp_path / "x.bed") == [Region("c1", 200_000, 12_000_000)]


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
    assert "".join(ALPHABET[code] for code in file.sequences[3][:2].ravel()) == "ACGTACGNACGANNNN"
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
    (tmp_path / "x.snp").write_text(text.replace("Q 2 1", "Q 2 2"))
    with pytest.raises(InputError, match=r"line 3, locus 2.*X-linked"):
        read_snp_file(tmp_path / "x.snp")
