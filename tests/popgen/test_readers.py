"""Each reader gives back what was written, and answers damaged files with a message."""

import contextlib

import numpy as np
import pytest

from abcrf_local import InputError
from abcrf_local.popgen.filters.sites import FrequencyFilter
from abcrf_local.popgen.filters.thinning import thin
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


def assert_survives_damage(read, path, rng):
    content = path.read_bytes()
    for _ in range(40):
        start = rng.integers(len(content))
        insert = rng.choice([b"", b" ", b"\n", b",", b"9", b"-", b"\xff", b'"', b"POP", b":", b"<"])
        path.write_bytes(content[:start] + insert + content[start + rng.choice([0, 1, 5, 10**6]) :])
        with contextlib.suppress(InputError):
            read(path)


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
    assert_survives_damage(read_snp_file, path, rng)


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
    assert_survives_damage(read_snp_file, path, rng)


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
    assert (file.loci, file.sizes) == (["L1", "L 2", "popA"], [2, 3])
    assert np.array_equal(file.genotypes, genotypes)
    assert_survives_damage(read_genepop, path, rng)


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
    assert_survives_damage(read, path, rng)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x 1\ny 2\nx 2\n", "line 3: x is in '2' here but in '1' on line 1"),
        ("x 1 2\ny 2 1\n", "columns 2, 3 could each hold the populations"),
        ("x 1\ny 3\n", "no individual of the VCF in 2, only in 1, 3"),
        ("x\ny\n", "no line holds an individual"),
    ],
)
def test_ambiguous_population_maps_are_refused(tmp_path, text, message):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_population_map(tmp_path / "map.txt", ["x", "y"], ["1", "2"])


@pytest.mark.parametrize("seed", SEEDS)
def test_bed_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    regions = [Region(f"c{i}", a, a + b) for i, (a, b) in enumerate(rng.integers(1, 999, (4, 2)))]
    lines = [f"{each.contig}\t{each.start}\t{each.end}\tname" for each in regions]
    path = save(tmp_path / "x.bed", ["# loci 1", "chrom start end", *lines], rng)
    assert read_regions(path) == regions
    assert_survives_damage(read_regions, path, rng)


@pytest.mark.parametrize("seed", SEEDS)
def test_thinning_keeps_loci_apart_and_drops_none_needlessly(seed):
    contigs, positions = np.random.default_rng(seed).integers(0, [[3], [500]], (2, 60))
    kept = thin(contigs, positions, positions, 40)
    close = (contigs[:, None] == contigs[kept]) & (abs(positions[:, None] - positions[kept]) < 40)
    assert close.any(axis=1).all() and (close[kept].sum(axis=1) == 1).all()
