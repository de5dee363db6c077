import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from abcrf_local import InputError
from abcrf_local.diyabc import reference_table as diyabc_tables
from abcrf_local.diyabc.header import Event, SnpLoci, read_diyabc_header

HEADER = """birds.mss
4 parameters and 3 summary statistics

2 scenarios: 4 5
scenario 1 [0.25] (3)
N1 Nc
0 sample 1
0 sample 2
t.1 merge 1 2
scenario 2 [0.75] (4)
N1 Nc
0 sample 1
0 sample 2
t.1-5 VarNe 2 Nb
t.1 merge 1 2

historical parameters priors (4,1)
Nb N LU[5,50,0.0,0.0]
t.1 T UN[100.0,200.0,0.0,0.0]
Nc N UN[700,700,0.0,0.0]
N1 N UN[1000,9000,0.0,0.0]
N1>=Nb
DRAW UNTIL

loci description (2)
A <A> [M] G1 2 40
B <X> [M] G1 3 30

group priors (1)
group G1 [M]
MEANMU UN[1.00E-004,1.00E-002,0.0005,2]
GAMMU GA[1.00E-005,1.00E-002,Mean_u,2]
MEANP UN[0.2,0.2,0.22,2]
GAMP GA[1.00E-002,9.00E-001,Mean_P,2]
MEANSNI LU[0,0,1.00E-007,2]
GAMSNI GA[1.00E-009,1.00E-004,Mean_u_SNI,2]

group summary statistics (3)
group G1 (3)
NAL 1 2
FST 1.2

scenario Nb t.1 N1 µmic_1 NAL_1_1 NAL_1_2 FST_1_1.2
"""
RATE = 2**-8
# In a record, parameters come in the order of the scenario's text: N1, t.1, Nb.
RECORDS = [(2, 2000, 150, 20, RATE, 3, 4, 0.25), (1, 3000, 110, RATE, 5, 6, 0.5)]
PARAMETERS = [[20, 150, 2000, RATE], [np.nan, 110, 3000, RATE]]


def binary(records):
    counts = [sum(record[0] == scenario for record in records) for scenario in (1, 2)]
    packed = (struct.pack(f"<i{len(record) - 1}f", *record) for record in records)
    return struct.pack("<7i", len(records), 2, *counts, 3, 4, 3) + b"".join(packed)


@pytest.fixture
def project(tmp_path):
    def write(header=HEADER, table=None):
        (tmp_path / "headerRF.txt").write_bytes(header.encode())
        (tmp_path / "reftableRF.bin").write_bytes(binary(RECORDS) if table is None else table)
        return tmp_path / "headerRF.txt", tmp_path / "reftableRF.bin"

    return write


def assert_is_the_table(table):
    assert table.parameter_names == ("Nb", "t.1", "N1", "µmic_1")
    assert table.statistic_names == ("NAL_1_1", "NAL_1_2", "FST_1_1.2")
    assert (table.models, table.labels.tolist()) == (("1", "2"), [1, 0])
    assert_array_equal(table.parameters, PARAMETERS)
    assert table.statistics.tolist() == [[3, 4, 0.25], [5, 6, 0.5]]


def test_header(project):
    header = read_diyabc_header(project(HEADER.replace("\n", " \r\n"))[0])
    assert header.scenarios[1].events[2] == Event("t.1-5", "varne", (2,), "Nb")
    assert header.table_parameters(header.scenarios[1]) == ("N1", "t.1", "Nb", "µmic_1")
    assert (header.conditions[0].operator, header.draw_until) == (">=", True)
    assert (header.loci[1].inheritance, header.loci[1].length) == ("X", 3)
    assert not header.old_style


def test_an_old_header_of_snps(project):
    rest = (
        "loci description (1)\n70 <A> 10 <X> G1 from 5\n\ngroup summary statistics (2)\n"
        "group G1 (2)\nHP0 1\nFM1 1&2\n\nscenario Nb t.1 N1 HP0_1_1 FM1_1_1&2\n"
    )
    header = read_diyabc_header(project(HEADER.split("loci description")[0] + rest)[0])
    assert header.snp_loci == (SnpLoci(70, "A", 1, 5), SnpLoci(10, "X", 1, 5))
    assert (header.old_style, header.statistic_names) == (True, ("HP0_1_1", "FM1_1_1&2"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("t.1 merge 1 2", "t.1 merge 1 3", "line 9: '3' is none of the 2"),
        ("VarNe 2 Nb", "VarNe 2 Nx", "Nx of scenario 2 has no prior"),
        ("LU[5,50", "LU[50,5", "line 18: the minimum"),
        ("description (2)", "description (3)", "3 lines of loci"),
        ("description (2)", "description (1)", "as many loci"),
        ("NAL 1 2", "NAL 1 2 3", "4 are listed"),
        (" FST_1_1.2", "", "column line"),
    ],
)
def test_faults_of_the_header(project, old, new, message):
    with pytest.raises(InputError, match=message):
        read_diyabc_header(project(HEADER.replace(old, new))[0])


def test_binary_table(project, imported):
    table, _ = imported(project()[1])
    assert_is_the_table(table)
    assert table.model_prior == (0.25, 0.75)
    assert table.metadata["priors"]["2"]["Nb"] == {"low": 5, "high": 50, "log": True}


@pytest.mark.parametrize("first_width", [5, 7])
@pytest.mark.parametrize("with_header", [True, False])
def test_text_table_with_blank_fields(project, imported, first_width, with_header):
    if with_header:
        project()
    rows = [(2, 20, 150, 2000, RATE, 3, 4, 0.25), (1, "", 110, 3000, RATE, 5, 6, 0.5)]
    lines = [f"{s:3}".ljust(first_width) + "".join(f"{v:>14}" for v in row) for s, *row in rows]
    assert_is_the_table(imported("\n".join([HEADER.splitlines()[-1], *lines]))[0])


@pytest.mark.parametrize(
    ("header", "table", "message"),
    [
        (HEADER.replace("UN[700,700", "UN[600,700"), None, "3 parameters in scenario 1"),
        (HEADER.replace("UN[100.0,200.0", "UN[10,20"), None, "t.1 is 150, outside its prior"),
        (HEADER, binary(RECORDS)[:-2], "ends after 1 of its 2 records"),
        (HEADER, binary([(9, 1), *RECORDS]), "record 1 names no scenario"),
        (HEADER, b"model,pi\n1,2\n", "does not start as"),
    ],
    ids=range(5),
)
def test_a_table_of_another_run(project, imported, header, table, message):
    with pytest.raises(InputError, match=message):
        imported(project(header, table)[1])


@given(st.lists(st.integers(0, 1), min_size=1), st.integers(2, 200))
def test_records_in_any_order_across_blocks(project, imported, monkeypatch, order, block_bytes):
    monkeypatch.setattr(diyabc_tables, "BLOCK_BYTES", block_bytes)
    table, _ = imported(project(table=binary([RECORDS[i] for i in order]))[1])
    assert_array_equal(table.parameters, np.array(PARAMETERS)[order])


@given(st.integers(0, len(HEADER)), st.integers(0, 30), st.text("019 \n[](),.-<e", max_size=3))
def test_any_edit_of_a_header_is_read_or_refused(project, imported, start, length, patch):
    with suppress(InputError):
        table, _ = imported(project(HEADER[:start] + patch + HEADER[start + length :])[1])
        assert table.statistics.tolist() == [[3, 4, 0.25], [5, 6, 0.5]]
