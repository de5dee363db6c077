"""`init --from-diyabc` on small projects."""

import numpy as np
import pytest
from click.testing import CliRunner

import abcrf_local as abc
from abcrf_local import InputError, convert_project
from abcrf_local.cli import main
from abcrf_local.config.yaml_reader import read_yaml

HISTORY = """data.txt
9 parameters and 1 summary statistics

2 scenarios: 7 7
scenario 1 [0.25] (6)
N1 N.2 N1
0 sample 1
0 sample 2
5 sample 3
t1-db varNe 3 Nb
t1 split 3 1 2 r
t2 merge 1 2
scenario 2 [0.75] (4)
N1 N.2 N1
0 sample 1
0 sample 3
0 sample 2
t1 merge 1 3
t2 merge 1 2

historical parameters priors (7,0)
N1 N NO[100,900,500,100]
N.2 N LN[100,9000,1000,1.5]
Nb N UN[7,7,0,0]
t1 T UN[10,100,0,0]
db T UN[1,50,0,0]
t2 T GA[20,5000,800,4]
r A UN[0.1,0.9,0,0]

"""
SNP_LOCI = """loci description (1)
4 <A> 1 <X> G1 from 1

group summary statistics (1)
group G1 (1)
HP0 1
"""
SNP_DATA = """<NM=1NF> <MAF=hudson>
IND SEX POP A X A A A
a F P 1 0 0 2 9
b F P 0 1 0 1 9
c F Q 0 0 0 9 1
d F Q 2 0 0 1 0
e F R 0 0 0 0 1
"""
GROUP = """group G{} [M]
MEANMU UN[1.00E-004,1.00E-003,0.0005,2]
GAMMU GA[1.00E-005,1.00E-002,Mean_u,2]
MEANP UN[1.00E-001,3.00E-001,0.22,2]
GAMP GA[1.00E-002,9.00E-001,Mean_P,2]
MEANSNI UN[0,0,0,2]
GAMSNI GA[0,0,Mean_u_SNI,2]
"""
MICROSATELLITE_LOCI = f"""loci description (4)
L1 <A> [M] G1 2 40
L2 <A> [M] G1 2 3
L3 <A> [M] G2 4 40
L4 <M> [M] G2 4 40

group priors (2)
{GROUP.format(1)}{GROUP.format(2)}
group summary statistics (1)
group G2 (1)
NAL 1
"""
GENEPOP = "title\nL1\nL2\nL3\nL4 <M>\n" + (
    "POP\na , 100102 200210 300304 100\nb , 100100 000000 308304 104\n" * 3
)


def project(tmp_path, loci, data):
    (tmp_path / "header.txt").write_text(HISTORY + loci)
    (tmp_path / "data.txt").write_text(data)
    return tmp_path / "header.txt"


def converted_table(header, count):
    folder = header.parent / "new"
    notes = "\n".join(convert_project(header, folder))
    abc.simulate(folder / "abclocal.yaml", n_simulations=count, out=folder / "table.h5", jobs=1)
    table = abc.read_table(folder / "table.h5")
    abc.read_observations(folder / "obs.txt", table.statistic_names, table.metadata["design"])
    return notes, table, dict(zip(table.parameter_names, table.parameters.T, strict=True))


def test_a_snp_project_keeps_its_priors_and_names_every_change(tmp_path):
    notes, table, drawn = converted_table(project(tmp_path, SNP_LOCI, SNP_DATA), 1200)
    for change in (
        "t1 - db >= 0 to scenario 1, since this time could be negative. This changes the prior",
        "t2 >= t1 to scenario 1,",
        "Only 2 of the 4 autosomal SNPs",
        "old-style statistics",
    ):
        assert change in notes
    first = table.labels == 0
    assert first.mean() == pytest.approx(0.25, abs=0.05)
    assert (drawn["t1"] >= drawn["db"])[first].all() and (drawn["Nb"][first] == 7).all()
    assert (drawn["N1"].mean(), drawn["N1"].std()) == pytest.approx((500, 100), rel=0.08)
    assert np.log(drawn["N.2"]).std() == pytest.approx(np.log(1.5), rel=0.08)
    assert (drawn["t2"].mean(), drawn["t2"].std()) == pytest.approx((800, 400), rel=0.1)
    assert (drawn["t2"] % 1 == 0).all() and "FST2v_1.2" in table.statistic_names
    models = read_yaml(tmp_path / "new/abclocal.yaml")["models"]
    assert models["1"]["options"]["samples"] == {"pop3": {"time": 5}}
    assert models["1"]["options"]["events"][1:] == [
        {"time": "t1", "admixture": "pop3", "from": ["pop1", "pop2"], "rate": "r"},
        {"time": "t2", "split": "pop2", "from": "pop1"},
    ]
    assert models["2"]["options"]["samples"]["pop2"] == {"population": "pop3"}


def test_groups_of_microsatellites_keep_their_own_rates_and_statistics(tmp_path):
    notes, table, drawn = converted_table(project(tmp_path, MICROSATELLITE_LOCI, GENEPOP), 300)
    assert "Widened the range of L2 to 6" in notes
    for own, other in ("12", "21"):
        diversity = table.statistics[:, table.statistic_names.index(f"H2P_{own}_1.2")]
        with_own, with_other = (
            np.corrcoef(diversity, drawn[f"µmic_{g}"])[0, 1] for g in (own, other)
        )
        assert with_own > 0.25 > abs(with_other)


FOREIGN = [name + of for name in ("FHOM", "LEAK1", "LEAK2", "LEAKlow") for of in ("", "G")]


@pytest.mark.parametrize(
    ("loci", "data", "added"),
    [
        (SNP_LOCI.replace("1 <X> ", ""), SNP_DATA, {"FIS", "HEX", "RARE", *FOREIGN}),
        (MICROSATELLITE_LOCI, GENEPOP, {"FISm", "FISv"}),
    ],
)
def test_errors_are_simulated_unless_the_conversion_is_exact(tmp_path, loci, data, added):
    header, rows = project(tmp_path, loci, data), {}
    for name, flags in (("default", []), ("exact", ["--exact"])):
        words = ["init", "--from-diyabc", str(header), str(tmp_path / name), *flags]
        assert CliRunner().invoke(main, words).exit_code == 0
        rows[name] = abc.replay(tmp_path / name / "abclocal.yaml", row=1)
    default, exact = rows.values()
    assert any(
        "miscall_rate" in name for name in default["parameters"].keys() - exact["parameters"]
    )
    assert {
        name.split("_")[0] for name in default["statistics"].keys() ^ exact["statistics"]
    } == added
    options = read_yaml(tmp_path / "exact/abclocal.yaml")["options"]
    assert options["data"]["individuals"] == {"screen": False}


def test_nothing_is_replaced_without_force(tmp_path):
    header = project(tmp_path, SNP_LOCI, SNP_DATA)
    convert_project(header, tmp_path)
    with pytest.raises(InputError, match="--force"):
        convert_project(header, tmp_path)
    convert_project(header, tmp_path, force=True)
    assert (tmp_path / "data.txt").read_text() == SNP_DATA


@pytest.mark.parametrize(
    ("loci", "data", "message"),
    [
        (SNP_LOCI, SNP_DATA.replace(" R ", " Q "), "takes 3 samples, but .* has 2"),
        (SNP_LOCI.replace("<X>", "<Y>"), SNP_DATA, "asks for <Y> loci, but .* has none"),
        (
            MICROSATELLITE_LOCI,
            GENEPOP.replace(" 100\n", " <[A]>\n").replace(" 104\n", " <[C]>\n"),
            "L4 of .* is not of the kind",
        ),
        (MICROSATELLITE_LOCI, "title\nL1\nPOP\na , 100100\n", "describes 4 loci, but .* has 1"),
    ],
)
def test_a_header_that_does_not_fit_its_data_is_refused(tmp_path, loci, data, message):
    with pytest.raises(InputError, match=message):
        convert_project(project(tmp_path, loci, data), tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["abclocal.yaml", "obs.txt", "data.txt"])
def test_each_file_that_is_written_is_guarded(tmp_path, name):
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / name).write_text("mine")
    with pytest.raises(InputError, match="--force"):
        convert_project(project(tmp_path, SNP_LOCI, SNP_DATA), tmp_path / "new")
    assert [each.read_text() for each in (tmp_path / "new").iterdir()] == ["mine"]


@pytest.mark.parametrize(("date", "shift"), [("-30", 30), ("db-20", 19)])
def test_times_are_shifted_when_a_sample_is_younger_than_time_0(tmp_path, date, shift):
    header = project(tmp_path, SNP_LOCI, SNP_DATA)
    header.write_text(header.read_text().replace("5 sample 3", f"{date} sample 3"))
    notes, _, _ = converted_table(header, 20)
    options = read_yaml(tmp_path / "new/abclocal.yaml")["models"]["1"]["options"]
    assert f"Added {shift} generations" in notes and options["samples"]["pop1"] == {"time": shift}
    assert options["events"][2]["time"] == f"t2 + {shift}"


def test_a_scenario_that_no_draw_can_follow_is_refused(tmp_path):
    header = project(tmp_path, SNP_LOCI, SNP_DATA)
    header.write_text(header.read_text().replace("5 sample 3", "500 sample 3"))
    with pytest.raises(InputError, match=r"scenario 1: population 3 .* never give t1 >= 500"):
        convert_project(header, tmp_path / "new")


@pytest.mark.parametrize("labels", [("08", "8", "1e5"), ("nULL", "+09", "1_000")])
def test_labels_that_look_like_numbers_stay_text(tmp_path, labels):
    data = SNP_DATA
    for old, new in zip("PQR", labels, strict=True):
        data = data.replace(f" {old} ", f" {new} ")
    converted_table(project(tmp_path, SNP_LOCI, data), 4)
    samples = read_yaml(tmp_path / "new/abclocal.yaml")["options"]["samples"]
    assert tuple(each["label"] for each in samples.values()) == labels


def test_old_names_of_microsatellite_statistics_are_the_same_statistics(tmp_path):
    header = project(tmp_path, MICROSATELLITE_LOCI.replace("NAL 1", "N2P 1&2"), GENEPOP)
    (tmp_path / "statobsRF.txt").write_text("N2P_2_1&2\n\n  2.5  \n")
    notes = "\n".join(convert_project(header, tmp_path / "new"))
    assert "All 1 observed statistics equal" in notes and "not comp" not in notes


SEQUENCE_GROUP = """group G{} [S]
MEANMU LU[1e-7,1e-4,0,0]
GAMMU GA[1e-9,1e-3,Mean_u,2]
MEANK1 UN[1,10,0,0]
GAMK1 GA[0.05,20,Mean_k1,2]
MEANK2 UN[1,10,0,0]
GAMK2 GA[0.05,20,Mean_k2,2]
MODEL {}
"""
NO_STATISTICS = "group summary statistics (0)\n"


@pytest.mark.parametrize("exact", [False, True])
def test_a_mitochondrial_study_converts(tmp_path, exact):
    loci = "loci description (1)\nmt <M> [S] G1 8\ngroup priors (1)\n"
    loci += SEQUENCE_GROUP.format(1, "TN 25 2") + NO_STATISTICS
    data = "title\nmt <M>\n" + "POP\na, <[ACGTACGT]>\nb, <[ACGTACCA]>\nc, <[ACG-ACGT]>\n" * 3
    convert_project(project(tmp_path, loci, data), tmp_path / "new", exact=exact)
    observed = abc.read_observations(tmp_path / "new/obs.txt", ["NSS_1_1", "NHA_1_2"])
    assert observed.values[0].tolist() == ([3, 3] if exact else [2, 2])
    assert "data.txt" in str(observed.origin)
    markers = read_yaml(tmp_path / "new/abclocal.yaml")["options"]["markers"]
    assert (markers["inheritance"], markers["invariant_sites"]) == ("mitochondrial", 0.25)
    assert (markers["kappa"], markers["kappa2"]["mean"]) == ("k1seq_1", "k2seq_1")
    assert "k2seq_1" in abc.replay(tmp_path / "new/abclocal.yaml", row=1)["parameters"]


def test_every_kind_of_locus_converts_and_every_male_counts(tmp_path):
    loci = (
        "loci description (6)\na <A> [M] G1 2 40\nx <X> [M] G1 2 40\ny <Y> [M] G2 2 40\n"
        "h <H> [S] G3 4\nn <A> [S] G3 4\nz <A> [M] G0 2 40\ngroup priors (3)\n"
        f"{GROUP.format(1)}{GROUP.format(2)}{SEQUENCE_GROUP.format(3, 'JK 0 0')}{NO_STATISTICS}"
    )
    sample = (
        "POP\nf, 100102 200202 000 <[ACGT]> <[ACGT][ACGA]> 100100\n"
        "m, 100100 200 300 <[ACGA]> <[][]> 100100\nn, 102102 204 304 <[]> <[ACGT][ACGT]> 100100\n"
    )
    data = "title <NM=2NF>\na\nx <X>\ny <Y>\nh <H>\nn\nz\n" + sample * 3
    notes, table, _ = converted_table(project(tmp_path, loci, data), 10)
    assert "miscounts Y loci" in notes and "Left out group G0, as DIYABC does: z" in notes
    names = ["NAL_2_3", "HET_2_3", "HET_1_1", "MPD_3_1"]
    observed = abc.read_observations(tmp_path / "new/obs.txt", names).values[0]
    assert observed == pytest.approx([2, 1, (9 / 15 + 5 / 6) / 2, (1 + 0.5) / 2])
    assert np.isfinite(table.statistics).all()


@pytest.mark.parametrize(("exact", "fixed"), [(False, 0), (True, 2 / 3)])
def test_only_an_exact_conversion_keeps_the_monomorphic_snps_of_diyabc(tmp_path, exact, fixed):
    rows = ["0 1 9 0", "1 1 0 0"] + ["0 1 0 0", "1 1 0 0"] * 2
    data = "IND SEX POP M M M M\n" + "".join(
        f"i{i} F {'PPQQRR'[i]} {row}\n" for i, row in enumerate(rows)
    )
    loci = SNP_LOCI.replace("4 <A> 1 <X>", "4 <M>").replace("HP0", "ML1p")
    convert_project(
        project(tmp_path, loci, data + "j F P 0 1 0 0\n"), tmp_path / "new", exact=exact
    )
    observed = abc.read_observations(tmp_path / "new/obs.txt", ["ML1p_2"])
    assert observed.values[0, 0] == pytest.approx(fixed)


@pytest.mark.parametrize(("operator", "added"), [(">", False), (">=", True)])
def test_a_condition_that_whole_generations_imply_is_not_added(tmp_path, operator, added):
    header = project(tmp_path, MICROSATELLITE_LOCI, GENEPOP)
    text = header.read_text().replace("5 sample 3", "db+1 sample 3").replace("(7,0)", "(7,1)")
    last = "r A UN[0.1,0.9,0,0]\n"
    header.write_text(text.replace(last, f"{last}t1{operator}db\nDRAW UNTIL\n"))
    notes = "\n".join(convert_project(header, tmp_path / "new"))
    assert ("t1 >= db + 1" in notes) == added
