"""From a genotype file to statistics, and the mismatches that must not pass unseen."""

import json

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

import abcrf_local as abc
from abcrf_local import InputError, summarize
from abcrf_local.cli import main
from tests.popgen.builders import coalescent, config_with, simulate_data, write_vcf

CALLS = "0/0 0/1 1/1 0/0"
UNSCREENED = {"individuals": {"screen": False}}
AA = '##INFO=<ID=AA,Number=1,Type=String,Description="Ancestral allele">'


def summary_of(data, **options):
    return summarize(data["file"], config_with(data=data, **options))


def model_of(data, **options):
    return coalescent(**config_with(data=data, **options)["options"])


def test_the_command_says_what_it_kept_and_skipped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [
        f"1 10 A C PASS . {CALLS}",
        f"1 20 A C . . {CALLS}",
        f"1 200000 A C . . {CALLS}",
        "2 10 A C,G . . 0/1 0/2 0/0 0/0",
        f"3 10 A AT . . {CALLS}",
        f"4 10 A C q10 . {CALLS}",
        "5 10 A C . . 1/1 1/1 1/1 ./.",
        "6 10 A C . . 0/1 0/0 ./. ./1",
        f"chrX 10 A C . . {CALLS}",
    ]
    write_vcf(tmp_path, records)
    config = config_with(samples={"a": 2, "b": 2}, markers={"count": 2})
    (tmp_path / "abclocal.yaml").write_text(yaml.safe_dump(config))
    command = ["summarize", "data.vcf", "--population-map", "map.txt"]
    text = CliRunner().invoke(main, command).stdout
    assert "kept 2 SNPs" in text and "thinned to loci 100,000 bases apart" in text
    result = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    reasons = [
        "thinning",
        "multiallelic",
        "not SNPs",
        "FILTER",
        "monomorphic",
        "under 2",
        "chrX",
    ]
    for reason in reasons:
        assert [count for why, count in result["skipped"].items() if reason in why] == [1]
    assert result["warnings"] == []
    assert abc.read_observations("obs.txt", ["HWm_a"]).values[0, 0] == pytest.approx(0.5)


def test_a_file_of_the_users_is_not_replaced(tmp_path):
    data = write_vcf(tmp_path, [f"1 10 A C . . {CALLS}"])
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        summarize(data["file"], config_with(data=data), out=tmp_path / "notes.txt")
    for own in data.values():
        with pytest.raises(InputError, match="is an input"):
            summarize(data["file"], config_with(data=data), out=own, force=True)


@pytest.mark.parametrize(
    ("rule", "kept"), [({}, 3), ({"thin": "locus"}, 2), ({"thin": 50}, 4), ({"unlinked": True}, 5)]
)
def test_close_snps_are_kept_only_on_request(tmp_path, rule, kept):
    places = ["1 10", "1 20", "1 60", "2 20", "1 900000"]
    data = write_vcf(tmp_path, [f"{place} A C . . {CALLS}" for place in places])
    assert summary_of(data | rule).observations.design["loci"] == kept


def test_ref_is_never_taken_as_ancestral_unasked(tmp_path):
    data = write_vcf(tmp_path, [f"1 10 A C . . {CALLS}"])
    with pytest.raises(InputError, match="ancestral allele"):
        summary_of(data, statistics="unfolded_sfs")


@pytest.mark.parametrize(
    ("statement", "singletons"),
    [({}, 1 / 2), ({"outgroup": "o"}, 0), ({"ancestral": "reference"}, 1)],
)
def test_the_ancestral_allele_comes_from_a_tag_an_outgroup_or_a_statement(
    tmp_path, statement, singletons
):
    cases = [("AA=a|||", "1/1"), ("AA=C", "0/1"), ("AA=G", "./.")]
    records = [f"c{i} 10 A C . {tag} {CALLS} {call}" for i, (tag, call) in enumerate(cases)]
    data = write_vcf(tmp_path, records, ["a1", "a2", "b1", "b2", "o1"], [AA])
    found = summary_of(data | statement, statistics="unfolded_sfs").as_dict()["statistics"]
    assert (found["SFS_a_1of4"], found["SFS_a_3of4"]) == pytest.approx((singletons, 1 - singletons))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    config = config_with(samples={"a": 2, "b": 2}, markers={"count": 3})
    abc.simulate(config, n_simulations=200, out=folder / "table.h5", jobs=1)
    abc.fit(folder / "table.h5", out=folder / "fit.h5", method="global", axes="none", n_trees=10)
    return config, folder / "fit.h5"


@pytest.mark.parametrize(
    ("calls", "names", "markers", "difference"),
    [
        ([CALLS] * 2, "a1 a2 b1 b2", {}, "loci"),
        ([f"{CALLS} 0/0"] * 3, "a1 a2 b1 b2 b3", {}, "samples"),
        ([CALLS, CALLS, "0/1 ./. 0/0 0/0"], "a1 a2 b1 b2", {}, "missing_calls"),
        ([CALLS] * 3, "a1 a2 b1 b2", {"maf": 0.2}, "minor_allele_filter"),
    ],
)
def test_choose_refuses_data_of_another_design(tmp_path, fitted, calls, names, markers, difference):
    config, fit = fitted
    data = write_vcf(
        tmp_path, [f"c{i} 1 A C . . {row}" for i, row in enumerate(calls)], names.split()
    )
    config = config | {"options": config["options"] | {"markers": {"count": 3, **markers}}}
    summarize(data["file"], config, out=tmp_path / "obs.txt", population_map=data["population_map"])
    with pytest.raises(InputError, match=f"design differs.*{difference}"):
        abc.choose(tmp_path / "obs.txt", fit=fit, out=tmp_path / "results", report=False)


def test_simulations_copy_missing_calls_and_an_unstated_filter(tmp_path):
    rows = ["0/1 0/1 0/0 ./.", "0/0 ./1 1/1 0/0"] * 40
    data = write_vcf(tmp_path, [f"c{i} 1 A C . . {row}" for i, row in enumerate(rows)])
    model = model_of(data | UNSCREENED)
    simulated = simulate_data(model).sites
    assert simulated.copies.tolist() == [[4, 2], [2, 4]] * 40
    assert simulated.minor_counts().min() >= 2
    assert "seems to be filtered" in " ".join(map(str, model.study.findings))


def test_a_spectrum_is_projected_when_every_site_has_a_missing_call(tmp_path):
    data = write_vcf(tmp_path, ["c 1 A C . . 0/1 ./. 0/0 0/0", "d 1 A C . . ./. 0/0 0/1 0/0"])
    found = summary_of(data, statistics="folded_sfs").as_dict()["statistics"]
    assert found["fSFS_a_1of2"] == pytest.approx(0.5)
    with pytest.raises(InputError, match="no site has over 2 called gene copies in a"):
        summary_of(data, statistics="folded_sfs", projection=4)


def test_sequence_loci_without_variation_count_and_missing_calls_are_copied(tmp_path):
    header = [f"##contig=<ID={name},length=100>" for name in ("p", "q", "r", "MT")]
    records = ["p 5 A C . . 0/1 ./. 0/0 0/0", f"q 5 A C . . {CALLS}", f"q 9 A C . . {CALLS}"]
    markers = {"type": "sequence", "mutation_rate": 1e-4}
    model = model_of(write_vcf(tmp_path, records, header=header), markers=markers)
    assert model.observed()["SEGm_a"] == pytest.approx(3 / 300)
    simulated = simulate_data(model)
    called = [np.unique(simulated.sites.copies[simulated.loci == i, 0]).tolist() for i in range(3)]
    assert called == [[2], [4], [2, 4]]
    with pytest.raises(InputError, match="name a BED file"):
        model_of(write_vcf(tmp_path, records), markers=markers).design()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": {"a": 3, "b": 2}}, "3 individuals are stated, but .* has 2"),
        ({"markers": {"count": 2}}, "2 loci are stated, but .* has only 1"),
        ({"ploidy": 1}, "no locus is left"),
    ],
)
def test_a_config_that_contradicts_its_data_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        model_of(write_vcf(tmp_path, [f"1 10 A C . . {CALLS}"]), **options).design()


def test_pools_keep_their_read_depths_and_have_no_spectra(tmp_path):
    text = "<MRC=3>\nPOOL POP_NAME:HAPLOID_SAMPLE_SIZE b:20 a:30\n5 9 0 40\n1 9 1 9\n7 0 3 4\n"
    (tmp_path / "pools.snp").write_text(text)
    data, markers = {"file": str(tmp_path / "pools.snp")}, {"type": "pooled"}
    simulated = simulate_data(model_of(data, markers=markers)).sites
    assert simulated.depths.tolist() == [[40, 14], [7, 7]]
    assert simulated.minor_counts().min() >= 3
    with pytest.raises(InputError, match="set for pooled markers"):
        summary_of(data | {"ancestral": "reference"}, markers=markers, statistics="unfolded_sfs")


@pytest.mark.parametrize(
    ("spectrum", "markers", "n_kept"),
    [
        ((120, 60, 40, 30), {}, 250),
        ((8, 30, 90, 70), {}, 70),
        ((0, 4, 90, 70), {}, 70),
        ((60, 60, 120, 70), {"errors": {}}, 310),
        ((60, 60, 120, 70), {"errors": "none"}, 70),
        ((8, 30, 90, 70), {"min_count": 1}, 198),
    ],
)
def test_partly_lost_rare_alleles_are_filtered_on_both_sides(tmp_path, spectrum, markers, n_kept):
    names = [f"{population}{i}" for population in "ab" for i in range(8)]
    counts = np.repeat([1, 2, 3, 4], spectrum)
    records = [f"c{i} 10 A C . . " + "0/1 " * n + "0/0 " * (16 - n) for i, n in enumerate(counts)]
    model = model_of(write_vcf(tmp_path, records, names) | UNSCREENED, markers=markers)
    assert model.design()["loci"] == n_kept
    rates = dict.fromkeys(model.used_parameters(), 0.0)
    assert simulate_data(model, rates).sites.minor_counts().min() == (4 if n_kept == 70 else 1)


def test_the_start_of_a_long_name_gets_the_whole_one_as_a_hint(tmp_path):
    names = ["a1", "a2", "b1", "b73637:D2AFVACXX:6:250215313"]
    data = write_vcf(tmp_path, [f"1 10 A C . . {CALLS}"], names)
    with pytest.raises(InputError, match=f"did you mean '{names[-1]}'"):
        summary_of(data | {"individuals": {"drop": ["b73637"]}})


def test_a_joint_spectrum_with_more_cells_than_snps_is_advised_against(tmp_path):
    names = [f"{sample}{i}" for sample in "ab" for i in range(20)]
    data = write_vcf(tmp_path, [f"1 10 A C . . {' '.join([CALLS] * 10)}"], names) | UNSCREENED
    whole = summary_of(data, statistics=["folded_joint_sfs"])
    assert any("841 cells for 1 SNPs" in each for each in whole.warnings)
    projected = summary_of(data, statistics=["folded_joint_sfs"], projection=10)
    assert not any("cells" in each for each in projected.warnings)
