"""VCFs as the common programs write them."""

import gzip
import re

import cyvcf2
import numpy as np
import pytest

from abcrf_local import InputError, summarize
from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.readers import vcf
from abcrf_local.popgen.readers.vcf_genotypes import CallReader
from tests.popgen.builders import config_with, write_vcf

CALLS = "0/0 0/1 1/1 0/0"
PLINK = "##source=PLINKv1.90"
SEQUENCE = {"type": "sequence", "mutation_rate": 1e-8}
FORMATS = [
    f'##FORMAT=<ID={key},Number={count},Type=Integer,Description="">'
    for key, count in [("DP", 1), ("GQ", 1), ("AD", "R")]
]


def write(folder, rows, keys="GT", header=()):
    """A SNP on a contig of its own for each row of calls."""
    records = [f"c{i} 7 A C . . {row}" for i, row in enumerate(rows)]
    write_vcf(folder, records, header=[*FORMATS, *header])
    path = folder / "data.vcf"
    path.write_text(path.read_text().replace("\tGT\t", f"\t{keys}\t"))
    return path


def read(path, columns=(), **options):
    file = vcf.Vcf(path)
    columns = np.array(columns or range(len(file.individuals)))
    design = np.full_like(columns, 2), np.zeros_like(columns), [2]
    return file.read(CallReader(file.individuals, columns, *design, Data(**options)))


def summary_of(data, **options):
    return summarize(data["file"], config_with(data=data, **options))


@pytest.mark.parametrize("seed", range(6))
def test_calls_and_depths_are_those_that_htslib_reads(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(vcf, "_BLOCK_BYTES", 40 * seed + 7)
    rng = np.random.default_rng(seed)
    genotypes = rng.choice(["0/0", "0|1", "1/0", "1/1", "./.", ".", "0/.", "./1"], (11, 4))
    rows = [
        " ".join(call + rng.choice(["", ":9:.", f":9:{rng.integers(1, 400)}"]) for call in row)
        for row in genotypes
    ]
    path = write(tmp_path, rows, "GT:GQ:DP", [f"##contig=<ID=c{i}>" for i in range(11)])
    records = list(cyvcf2.VCF(str(path)))
    alleles = [[each[:-1] for each in record.genotypes] for record in records]
    calls = np.array([[-1 if -1 in each else sum(each) for each in row] for row in alleles])
    depths = np.array([record.format("DP")[:, 0] for record in records]).clip(0, 255) * (calls >= 0)
    if seed % 3 == 1:
        path.write_bytes(gzip.compress(path.read_bytes()))
    elif seed % 3 == 2:
        source, path = cyvcf2.VCF(str(path)), tmp_path / "data.bcf"
        writer = cyvcf2.Writer(str(path), source, "wb")
        for record in source:
            writer.write_record(record)
        writer.close()
    found = read(path, [3, 0, 2])
    assert np.array_equal(found.calls, calls[:, [3, 0, 2]])
    assert np.array_equal(found.depths, depths[:, [3, 0, 2]])
    assert found.other_ploidy is None
    if seed % 3:
        path.write_bytes(path.read_bytes()[:-28])
        with pytest.raises(InputError, match="cut short"):
            read(path)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_genotype_is_refused_or_read_as_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        cell = "".join(rng.choice([*"0011//|.", "N", "-", ",", "é"], rng.integers(1, 5)))
        path = write(tmp_path, [CALLS, f"0/1 {cell} 0/0 1/1"])
        alleles = [-9 if each == "." else int(each) for each in re.findall(r"\d+|\.", cell)]
        if not re.fullmatch(r"[/|]?(\d+|\.)([/|](\d+|\.))*", cell):
            with pytest.raises(InputError, match=r"line 8: a2 has .* not a genotype"):
                read(path)
            continue
        if max(alleles) > 1:  # an allele that ALT does not name
            assert read(path).file.skipped == {"multiallelic": 1}
            continue
        expected = sum(alleles) if len(alleles) == 2 and min(alleles) >= 0 else -1
        assert read(path).calls[1].tolist() == [1, expected, 0, 2]


def test_no_damage_gives_anything_but_a_message(tmp_path):
    rng = np.random.default_rng(0)
    path = write(tmp_path, ["0/1:3,4:7 0/0:9,0:9 ./. 1/1:0,2:2"] * 3, "GT:AD:DP")
    content, n_refused = path.read_bytes(), 0
    for _ in range(500):
        start = rng.integers(content.index(b"#CHROM"), len(content))
        insert = rng.choice([b"", b"\t", b"\n", b":", b"\xff", b"9" * 30, b"\r", b"#"])
        path.write_bytes(content[:start] + insert + content[start + rng.choice([0, 1, 9, 999]) :])
        try:
            assert read(path).calls.max(initial=0) <= 2
        except InputError:
            n_refused += 1
    assert n_refused > 200


@pytest.mark.parametrize(
    ("keys", "called", "empty"),
    [
        ("GT:DP", ":8", ":0"),
        ("GT:LAD", ":4,4", ":0"),
        ("GT:DP:PL", ":8:0,0,9", ":1:0,0,0"),
        ("GT:DP:GL", ":8:.,.,.", ":1:-0.48,-0.48,-0.48"),
        ("GT:AD:DP", ":4,4:.", ":0,0:."),
        ("GT:DP:GQ", ":8:30", ":2:0"),
    ],
)
def test_a_homozygote_without_reads_is_no_call(tmp_path, keys, called, empty):
    path = write(tmp_path, [f"0/1{called} 0/0{called} 0/0{empty} 1/1{called}"], keys)
    assert read(path).calls.tolist() == [[1, 0, -1, 2]]
    assert read(path).depths.tolist() == [[8, 8, 0, 8]]
    assert read(path, min_depth=0).calls.tolist() == [[1, 0, 0, 2]]


def test_imputed_calls_without_reads_are_missing_unless_no_call_has_any(tmp_path):
    path = write(tmp_path, ["0/1:5 0/0:0 0/1:0 0/0:6"], "GT:DP")
    assert read(path).calls.tolist() == [[1, -1, -1, 0]] and not read(path).file.imputed
    assert read(path, min_depth=0).calls.tolist() == [[1, 0, 1, 0]]
    path = write(tmp_path, ["0/1:0 0/0:0 0/1:0 0/0:0"], "GT:DP")
    assert read(path).calls.tolist() == [[1, 0, 1, 0]] and read(path).file.imputed
    data = write_vcf(tmp_path, [f"c 1 A C . . {CALLS}"], header=['##source="beagle.22Jul22.jar"'])
    assert "seem imputed" in summary_of(data).warnings[0]


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({"min_depth": 5}, [-1, 1, 1, -1]),
        ({"max_depth": 299}, [1, 1, -1, 1]),
        ({"min_gq": 20}, [1, -1, 1, -1]),
    ],
)
def test_filters_on_depth_and_quality(tmp_path, options, calls):
    path = write(tmp_path, ["0/1:4:20 0/1:5:19.9 0/1:300:99 0/1"], "GT:DP:GQ")
    assert read(path, **options).calls.tolist() == [calls]
    with pytest.raises(InputError, match=r"has no (DP|GQ)"):
        read(write(tmp_path, [CALLS]), **options)


def test_the_filter_on_site_quality(tmp_path):
    path = write(tmp_path, [CALLS] * 2)
    with pytest.raises(InputError, match=r"line 7: QUAL is '\.'"):
        read(path, min_qual=30)
    path.write_text(path.read_text().replace("C\t.", "C\t29.5", 1).replace("C\t.", "C\t3e1"))
    assert read(path, min_qual=30).contigs.tolist() == [1]


@pytest.mark.parametrize(
    ("second", "n_kept"),
    [("c 5 A T", 1), ("c 5 AT A", 2), ("c 5 A C", 2), ("c 5 A .", 2), ("c 6 A T,<NON_REF>", 3)],
)
def test_lines_at_one_position_are_one_site(tmp_path, second, n_kept):
    records = [f"{start} . . {CALLS}" for start in ("c 5 A C", "d 5 A C", second)]
    data = write_vcf(tmp_path, records) | {"unlinked": True}
    assert summary_of(data).observations.design["loci"] == n_kept


def test_placeholders_are_no_positions(tmp_path):
    records = [f"{place} A {alt} . . {CALLS}" for place in ("0 0", "1 1", "1 1") for alt in "CG"]
    data = write_vcf(tmp_path, records) | {"unlinked": True}
    assert summary_of(data).observations.design["loci"] == 6


def test_older_stacks_names_the_locus_in_the_id(tmp_path):
    path = write(tmp_path, [CALLS] * 3)
    text = path.read_text()
    for i, name in enumerate(["4_10", "4_52", "9_3"]):
        text = text.replace(f"c{i}\t7\t.", f"un\t{50 * i + 1}\t{name}")
    path.write_text(text)
    assert read(path).contigs.tolist() == [0, 0, 1]


def test_plinks_numbers_for_sex_chromosomes_must_be_explained(tmp_path):
    records = [f"{contig} 5 A C . . {CALLS}" for contig in (1, 23, 26)]
    assert summary_of(write_vcf(tmp_path, records)).observations.design["loci"] == 3
    data = write_vcf(tmp_path, records, header=[PLINK])
    with pytest.raises(InputError, match=r"exclude_contigs: PLINK.*23, 26"):
        summary_of(data)
    for excluded, n_kept in ([23, 26], 1), ([], 3):
        found = summary_of(data | {"exclude_contigs": excluded})
        assert found.observations.design["loci"] == n_kept


@pytest.mark.parametrize("source", [[PLINK], []])
def test_contigs_that_end_at_their_last_snp_are_no_loci(tmp_path, source):
    header = source + [f"##contig=<ID=c{i},length={i + 11}>" for i in range(4)]
    data = write_vcf(tmp_path, [f"c{i} {i + 10} A C . . {CALLS}" for i in range(4)], header=header)
    with pytest.raises(InputError, match="name a BED file"):
        summary_of(data, markers=SEQUENCE)
    (tmp_path / "x.bed").write_text("".join(f"c{i}\t0\t100\n" for i in range(10)))
    found = summary_of(data | {"regions": str(tmp_path / "x.bed")}, markers=SEQUENCE)
    assert found.as_dict()["statistics"]["SEGm_a"] == pytest.approx(4 / 1000)


@pytest.mark.parametrize(
    ("declared", "bed", "message"),
    [
        (True, "chr1 0 50\nchr7 0 50", "no contig 'chr7'"),
        (True, "chr1 0 501", "chr1 has only 500 bases"),
        (False, "chr1 0 50\n2 0 50", "write 'chr2'"),
        (False, "NC_1 0 50", "no contig 'NC_1'"),
    ],
)
def test_loci_that_the_vcf_cannot_hold_are_refused(tmp_path, declared, bed, message):
    header = [f"##contig=<ID=chr{i},length=500>" for i in (1, 2) if declared]
    data = write_vcf(tmp_path, [f"chr{i} 9 A C . . {CALLS}" for i in (1, 2)], header=header)
    (tmp_path / "x.bed").write_text(bed)
    with pytest.raises(InputError, match=message):
        summary_of(data | {"regions": str(tmp_path / "x.bed")}, markers=SEQUENCE)


def test_likelihoods_without_calls_are_named_as_such(tmp_path):
    with pytest.raises(InputError, match=r"line 7: .* no genotypes were called; call them"):
        read(write(tmp_path, ["0,3,9 " * 4], "PL"))


def test_flat_likelihoods_are_missing_even_if_imputation_is_ruled_out(tmp_path):
    write(tmp_path, ["0/1:9,0,9 1/1:0,0,0 0/0:0,3,9 0/1:9,0,9"] * 3, "GT:PL")
    data = {"file": str(tmp_path / "data.vcf"), "population_map": str(tmp_path / "map.txt")}
    found = summary_of(data, markers={"errors": "none"}).as_dict()["samples"]
    assert [each["missing"] for each in found] == [0.5, 0]


@pytest.mark.parametrize("alleles", [["A C"], ["A C", "A G", "T C", "G A"]])
def test_unlinked_tags_may_share_positions(tmp_path, alleles):
    rng = np.random.default_rng(0)
    calls = rng.choice(["0/0", "0/1", "1/1"], (60, 3))
    starts = [f"0 {i // 2 + 1} {rng.choice(alleles)} . ." for i in range(60)]
    records = [f"{start} 0/1 {' '.join(row)}" for start, row in zip(starts, calls, strict=True)]
    data = write_vcf(tmp_path, records) | {"unlinked": True}
    assert summary_of(data).observations.design["loci"] == 60


def test_overlapping_loci_give_each_site_once(tmp_path):
    lines = "A C . . 0/0 0/1 1/1 0/0", "C A . . 1/1 0/1 0/0 0/1"
    data = write_vcf(tmp_path, [f"c {9 * i + 1} {line}" for i in range(20) for line in lines])
    assert summary_of(data | {"thin": 1}).observations.design["loci"] == 20


def test_files_for_each_chromosome_need_the_same_individuals(tmp_path):
    write_vcf(tmp_path, [f"2 5 A C . . {CALLS}"], ("a1", "a2", "b2", "b1"), file="chr2.vcf")
    data = write_vcf(tmp_path, [f"1 5 A C . . {CALLS}"], file="chr1.vcf")
    with pytest.raises(
        InputError, match=r"chr2.vcf and .* differ in their individuals .their order"
    ):
        summary_of(data | {"file": str(tmp_path / "chr*.vcf")})


def test_a_table_with_other_columns_is_no_vcf(tmp_path):
    path = write(tmp_path, [CALLS])
    path.write_text(path.read_text().replace("\tID\t", "\t"))
    with pytest.raises(InputError, match="ninth heading is not FORMAT"):
        read(path)
