"""Whatever is skipped leaves the denominator, and a loss that would show is asked about."""

from itertools import product

import numpy as np
import pytest

from abcrf_local import InputError, summarize
from abcrf_local.popgen.filters.loci import odd_invariant_loci
from tests.popgen.builders import config_with, write_vcf

SNP, THREE = "A C . . 0/0 0/1 1/1 0/0", "A C,G . . 0/2 0/1 1/1 0/0"
FAILED, INVARIANT = "A C q10 . 0/0 0/1 1/1 0/0", "A . . . 0/0 0/0 0/0 0/0"
SEQUENCE = {"type": "sequence", "mutation_rate": 1e-8}
WINDOWS = SEQUENCE | {"recombination_rate": 1e-8}
SCALED = {"type": "snp", "mutation_rate": 1e-8}


def write(folder, lines, n_contigs=10, length=100):
    """Each contig has the same `lines`, by position."""
    records = [f"c{n} {at} {line}" for n in range(n_contigs) for at, line in sorted(lines)]
    header = [f"##contig=<ID=c{n},length={length}>" for n in range(n_contigs)]
    return write_vcf(folder, records, header=header)


def summary_of(data, markers):
    data = data | {"mask": False} if markers is WINDOWS else data
    return summarize(None, config_with(data=data, markers=markers | {"min_count": 1}))


def density(data, markers):
    """Of the SNPs in sample a, which are all."""
    statistics = summary_of(data, markers).as_dict()["statistics"]
    return statistics["SEG_all" if markers["type"] == "snp" else "SEGm_a"]


@pytest.mark.parametrize("markers", [SEQUENCE, WINDOWS])
@pytest.mark.parametrize(
    ("skipped", "n_bases"),
    [
        ([THREE], 1),
        ([SNP, "A G . . 0/1 0/0 0/0 0/0"], 1),
        ([FAILED], 1),
        (["ATT A . . 0/1 0/0 0/0 0/0"], 3),
        (["A <NON_REF> . END=94 0/0 0/0 ./. ./."], 5),
    ],
)
def test_skipped_bases_leave_the_loci(tmp_path, markers, skipped, n_bases):
    data = write(tmp_path, [*((2 * i + 1, SNP) for i in range(40)), *((90, s) for s in skipped)])
    assert density(data, markers) == pytest.approx(40 / (100 - n_bases))
    lines = summary_of(data, markers).report
    assert any(line.startswith(f"skipped {10 * n_bases} bases") for line in lines)


@pytest.mark.parametrize("markers", [SEQUENCE, WINDOWS, SCALED | {"bases": 1000}])
@pytest.mark.parametrize(("lost", "why"), [(THREE, "multiallelic"), (FAILED, "with a FILTER")])
def test_a_loss_of_many_snps_stops(tmp_path, markers, lost, why):
    data = write(tmp_path, [(1, lost), *((3 + 2 * i, SNP) for i in range(4))])
    with pytest.raises(InputError, match=rf"20% of the variable .*10 {why}.*0.81 .*skipped_snps"):
        summary_of(data, markers)
    assert density(data | {"accept": "skipped_snps"}, markers) == pytest.approx(0.04, rel=0.011)
    assert summary_of(data, {"type": "snp"}).observations.design["loci"] > 0


@pytest.mark.parametrize("markers", [SEQUENCE, SCALED])
def test_a_filter_that_takes_invariant_sites_alike_loses_nothing(tmp_path, markers):
    lines = [(at, INVARIANT if at % 10 else SNP) for at in range(1, 101)]
    data = write(
        tmp_path, [(at, s.replace(" . . 0", " q10 . 0") if at > 60 else s) for at, s in lines]
    )
    assert density(data, markers) == pytest.approx(0.1)


@pytest.mark.parametrize("markers", [SEQUENCE, SCALED])
def test_snps_and_invariant_sites_need_the_same_calls(tmp_path, markers):
    lines = [(at, INVARIANT if at % 10 else SNP) for at in range(1, 101)]
    data = write(tmp_path, [(at, f"{s[:-3]}./." if at > 60 else s) for at, s in lines])
    assert density(data | {"max_missing": 0.2}, markers) == pytest.approx(0.1)


def test_bases_must_agree_with_a_file_of_all_sites_and_are_needed_without_one(tmp_path):
    data = write(tmp_path, [(at, INVARIANT if at % 10 else SNP) for at in range(1, 51)])
    with pytest.raises(InputError, match=r"markers.bases: .* has 500 called bases"):
        summary_of(data, SCALED | {"bases": 1000})
    with pytest.raises(InputError, match=r"markers.bases: .* does not list its invariant sites"):
        summary_of(write(tmp_path, [(5, SNP)]), SCALED)


def test_scattered_invariant_sites_do_not_make_a_file_of_all_sites(tmp_path):
    data = write(tmp_path, [(at, INVARIANT if at % 25 else SNP) for at in range(5, 96, 5)])
    assert density(data, SEQUENCE) == pytest.approx(0.03)


def test_snps_are_taken_from_the_regions(tmp_path):
    (tmp_path / "x.bed").write_text("c1\t0\t10\nc2\t0\t4\nc3\t4\t5\n")
    data = write(tmp_path, [(5, SNP)]) | {"regions": str(tmp_path / "x.bed")}
    assert summary_of(data, {"type": "snp"}).observations.design["loci"] == 2


def test_a_region_that_may_be_misspelt_is_asked_about(tmp_path):
    data = write_vcf(tmp_path, [f"scaffold_{n} 5 {SNP}" for n in (1, 2)])
    data["regions"] = str(tmp_path / "x.bed")
    (tmp_path / "x.bed").write_text("scaffold_1 0 10\nscafold_2 0 10\n")
    with pytest.raises(InputError, match=r"scafold_2, which .* on scaffold_2.*unknown_contigs"):
        summary_of(data, SEQUENCE)
    assert density(data | {"accept": "unknown_contigs"}, SEQUENCE) == pytest.approx(0.05)
    (tmp_path / "x.bed").write_text("".join(f"scaffold_{n} 0 10\n" for n in range(1, 5)))
    assert density(data, SEQUENCE) == pytest.approx(0.05)


def test_a_contig_that_was_not_called_is_no_invariant_locus(tmp_path):
    header = [f"##contig=<ID=c{n},length=100>" for n in (1, 2)]
    data = write_vcf(tmp_path, [f"c1 {3 * i + 1} {SNP}" for i in range(30)], header=header)
    assert density(data, SEQUENCE) == pytest.approx(0.3)


def test_snps_beyond_the_stated_length_of_a_locus_are_refused(tmp_path):
    data = write_vcf(tmp_path, [f"c {at} {SNP}" for at in (5, 70)], header=["##contig=<ID=c>"])
    with pytest.raises(InputError, match="does not declare its contigs' lengths"):
        summary_of(data, SEQUENCE | {"length": 50})


def test_invariant_sites_that_are_never_called_are_refused(tmp_path):
    uncalled = INVARIANT.replace("0/0", "./.")
    data = write(tmp_path, [(at, uncalled if at % 10 else SNP) for at in range(1, 101)])
    with pytest.raises(InputError, match="hardly any has enough calls"):
        summary_of(data, SEQUENCE)


@pytest.mark.parametrize("markers", [SEQUENCE, SCALED | {"bases": 400}])
def test_a_locus_that_only_others_were_called_at_is_not_invariant(tmp_path, markers):
    lines = [SNP, SNP, "A C . . ./. ./. ./. ./.", "A C . . 0/0 0/0 ./. ./."]
    header = [f"##contig=<ID=c{n},length=100>" for n in range(4)]
    data = write_vcf(tmp_path, [f"c{n} 5 {line}" for n, line in enumerate(lines)], header=header)
    assert density(data, markers) == pytest.approx(0.01)


def write_counts(folder, counts, length=100):
    """Each declared contig has its number of SNPs."""
    header = [f"##contig=<ID=c{n},length={length}>" for n in range(len(counts))]
    records = [f"c{n} {at + 1} {SNP}" for n, count in enumerate(counts) for at in range(count)]
    return write_vcf(folder, records, header=header)


COUNTS = np.random.default_rng(0).poisson(1.5, 400)


@pytest.mark.parametrize(
    ("counts", "length", "sign"),
    [
        (COUNTS[:30], 5000, "contigs of over 2,000 bases"),  # tags on a draft genome
        ([*COUNTS, *[0] * 2000], 100, "far more"),  # most of a catalogue was filtered out
        (COUNTS[COUNTS > 0], 100, "far fewer"),  # only the loci with a SNP are listed
        (COUNTS.clip(max=1), 100, "far fewer"),  # one SNP was kept of each
    ],
)
def test_loci_that_cannot_be_those_sequenced_are_asked_about(tmp_path, counts, length, sign):
    data = write_counts(tmp_path, counts, length)
    with pytest.raises(InputError, match=f"{sign}.*data.regions.*doubtful_loci"):
        summary_of(data, SEQUENCE)
    accepted = density(data | {"accept": "doubtful_loci"}, SEQUENCE)
    assert accepted == pytest.approx(np.mean(counts) / length)


def test_a_stated_length_vouches_for_long_contigs(tmp_path):
    data = write_counts(tmp_path, [3, 4], 5000)
    assert density(data, SEQUENCE | {"length": 5000}) == pytest.approx(3.5 / 5000)


def test_loci_that_differ_in_diversity_are_no_sign():
    rng = np.random.default_rng(1)
    for n_loci, mean, shape in product([10, 50, 300, 20_000], [0.05, 0.5, 2, 10], [0.7, 2, 1e3]):
        for _ in range(20):
            assert not odd_invariant_loci(rng.poisson(rng.gamma(shape, mean / shape, n_loci)))
