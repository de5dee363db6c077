"""Individuals that do not belong are left out and named, unless the config says otherwise."""

import numpy as np
import pytest

import abcrf_local as abc
from abcrf_local import InputError
from tests.popgen.builders import config_with, write_vcf
from tests.truth import genotype_generator as make

SAMPLES = {"a": {"label": "A"}, "b": {"label": "B"}}
FIRST = np.arange(24) == 0


@pytest.fixture(scope="module")
def pool():
    """Ten individuals of each population are used, and two are spare."""
    return make.unlinked_snps(make.two_populations(), {"A": 12, "B": 12}, 1800, rng())


def rng():
    return np.random.default_rng(3)


def summary_of(data, samples=SAMPLES, options=None, **individuals):
    data = data | {"individuals": individuals}
    return abc.summarize(data["file"], config_with(data=data, samples=samples, **options or {}))


def left_out(summary):
    return {each["name"]: each["reason"] for each in summary.as_dict()["left_out"]}


@pytest.mark.parametrize(
    ("fault", "involved", "n_gone", "reason"),
    [
        (lambda c: c, 0, 0, ""),
        (lambda c: make.sequenced(c, 4, rng(), least=0), 0, 0, ""),
        (lambda c: make.lost_heterozygotes(c, 0.6 * (np.arange(24) > 1), rng()), 0, 0, ""),
        (lambda c: make.merged_paralogs(c, 0.2, rng()), 0, 0, "paralogs"),
        (
            lambda c: make.flipped(c.with_individual(0, c.copies[:, 1]), 0.01, rng()),
            2,
            1,
            "duplicate",
        ),
        (lambda c: c.with_individual(0, make.child(c, 1, 2, rng())), 1, 1, "close relative"),
        (lambda c: make.full_sibs(c, "A", 4, rng()), 4, 3, "close relative"),
        (lambda c: make.mislabelled(c, "B", "A"), 1, 1, "belong to b"),
        (lambda c: c.with_individual(0, c.copies[:, 15]), 1, 1, "belong to b"),
        (lambda c: make.contaminated(c, 0, 11), 1, 1, "heterozygosity"),
        (lambda c: make.lost_heterozygotes(c, 0.9 * FIRST, rng()), 1, 1, "heterozygosity"),
        (lambda c: make.missing(c, 0.9 * FIRST, rng()), 1, 1, "missing"),
    ],
)
def test_only_the_faulty_are_left_out(tmp_path, pool, fault, involved, n_gone, reason):
    summary = summary_of(make.write(fault(pool).first(10), tmp_path))
    found = left_out(summary)
    assert len(found) == n_gone and found.keys() <= {f"A{i}" for i in range(involved)}
    assert all(reason in why for why in found.values())
    assert all(name in " ".join(summary.warnings) for name in found)
    others = [each for each in summary.warnings if "heterozygotes are scarce" not in each]
    assert involved or bool(others) == (reason == "paralogs")
    is_scarce = any(each["fis"] > 0.25 for each in summary.observations.provenance["samples"])
    assert (others != summary.warnings) == is_scarce
    assert summary.observations.design["samples"] == f"a {10 - n_gone}, b 10"


def test_hybrids_are_named_but_kept(tmp_path, pool):
    calls = pool.with_individual(0, make.child(pool, 11, 23, rng())).first(10)
    summary = summary_of(make.write(calls, tmp_path))
    assert not left_out(summary) and "A0 of a (its genotypes lie" in summary.warnings[0]


def test_hybrids_are_not_taken_for_relatives(tmp_path):
    random = rng()
    pool = make.unlinked_snps(make.two_populations(30_000), {"A": 12, "B": 12}, 1000, random)
    for column in range(6):
        pool = pool.with_individual(column, make.child(pool, column, 18 + column, random))
    assert not left_out(summary_of(make.write(pool.individuals(np.arange(18)), tmp_path)))


def test_the_config_has_the_last_word(tmp_path, pool):
    calls = make.mislabelled(pool, "B", "A").first(10)
    data = make.write(calls, tmp_path)
    for choice, samples in [
        ({"screen": False}, "a 10, b 10"),
        ({"keep": "A0"}, "a 10, b 10"),
        ({"relabel": {"A0": "b"}}, "a 9, b 11"),
        ({"drop": ["B12"]}, "a 9, b 9"),
    ]:
        assert summary_of(data, **choice).observations.design["samples"] == samples
    without = make.write(calls.individuals(np.arange(1, 20)), tmp_path / "without")
    assert np.array_equal(*(summary_of(each).observations.values for each in (data, without)))
    for choice, message in [
        ({"drop": "A00"}, "did you mean 'A0'"),
        ({"relabel": {"A0": "c"}}, "unknown sample 'c'"),
        ({"drop": calls.names[:10]}, "nobody is left in a"),
        ({"drop": "A0", "keep": "A0"}, "also kept"),
    ]:
        with pytest.raises(InputError, match=message):
            summary_of(data, **choice)


def test_keeping_one_of_two_duplicates_drops_the_other(tmp_path, pool):
    data = make.write(pool.with_individual(0, pool.copies[:, 1]), tmp_path)
    assert [[*left_out(summary_of(data, keep=name))] for name in ("A0", "A1")] == [["A1"], ["A0"]]


@pytest.mark.parametrize("ploidy", [1, 2])
def test_a_snp_file_is_screened(tmp_path, pool, ploidy):
    calls = make.mislabelled(pool.with_individual(2, pool.copies[:, 1]), "B", "A").first(10)
    copies = calls.copies if ploidy == 2 else rng().binomial(1, calls.copies / 2)
    copies[:, 2] = copies[:, 1]
    lines = ["title", "IND SEX POP " + " ".join("HA"[ploidy - 1] * len(copies))]
    for name, column in zip(calls.names, copies.T, strict=True):
        lines.append(f"{name} 9 {name[0]} " + " ".join(map(str, column)))
    (tmp_path / "x.snp").write_text("\n".join(lines))
    found = left_out(summary_of({"file": str(tmp_path / "x.snp")}, options={"ploidy": ploidy}))
    assert found == {"A0": "its genotypes belong to b", "A2": "it is a duplicate of A1"}


@pytest.mark.parametrize(("n_loci", "expected"), [(3, []), (25, ["A0", "A2"])])
def test_microsatellites_are_screened_if_there_are_enough(tmp_path, n_loci, expected):
    lengths = make.microsatellites(
        make.two_populations(30_000), {"A": 15, "B": 16}, 25, 1e-4, rng()
    )
    lengths[:, 0], lengths[:, 2] = lengths[:, -1], lengths[:, 1]
    data = make.write_genepop(lengths[:n_loci, :-1], {"A": 15, "B": 15}, tmp_path)
    markers = {"type": "microsatellite", "mutation_rate": 1e-4}
    assert sorted(left_out(summary_of(data, ["a", "b"], {"markers": markers}))) == expected


def test_fis_and_missing_calls_by_sample(tmp_path):
    data = write_vcf(tmp_path, ["c 1 A C . . 0/0 1/1 0/1 0/1", "d 1 A C . . 0/1 0/0 ./. 0/1"])
    report = summary_of(data, ["a", "b"]).report
    # Expected heterozygotes, unbiased: 4/3 + 1 in a, where 1 is seen; 4/3 in b, where 2 are.
    assert "a: 0.0% of calls missing, FIS 0.571" in report
    assert "b: 25.0% of calls missing, FIS -0.500" in report


def test_who_was_left_out_reaches_the_results(tmp_path, pool, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = make.write(make.mislabelled(pool, "B", "A").first(10), tmp_path)
    samples = {name: sample | {"size": 10} for name, sample in SAMPLES.items()}
    config = config_with(data=data, samples=samples, markers={"count": 20})
    settings = {"method": "global", "axes": "none", "n_trees": 10, "jobs": 1}
    result = abc.run(config, n_simulations=200, **settings).to_json()
    assert [each["name"] for each in result["data"]["left_out"]] == ["A0"]
    assert "Individuals left out: 1" in (tmp_path / "results/report.html").read_text()


def test_a_shared_haplotype_makes_no_duplicate(tmp_path):
    records = [
        f"c {i + 1} A C . . " + ["1 1 0 0 0 0 1 0", "0 0 1 0 1 0 0 0"][i % 2] for i in range(200)
    ]
    names = [f"{label}{i}" for label in "ab" for i in range(4)]
    data = write_vcf(tmp_path, records, names, ["##contig=<ID=c,length=500>"]) | {"unlinked": True}
    options = {"ploidy": 1, "markers": {"type": "sequence", "mutation_rate": 1e-8}}
    assert not left_out(summary_of(data, ["a", "b"], options))
