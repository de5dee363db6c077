"""Workspaces that hold more than the table."""

import struct

import pandas as pd
import pytest
import rdata

from abcrf_local import InputError, import_table, read_observations
from abcrf_local.tables.r_files import read_r_frame

SIMULATED = pd.DataFrame({"m": [0.5, 1.5, 0.75], "v": [2.5, 3.5, 1.25]})
OBSERVED = pd.DataFrame({"v": [9.5], "m": [7.5]})


@pytest.fixture
def saved(tmp_path):
    def save(objects):
        rdata.write_rda(tmp_path / "all.RData", objects)
        return tmp_path / "all.RData"

    return save


@pytest.mark.parametrize(
    "objects",
    [
        {"stat.sim": SIMULATED, "stat.obs": OBSERVED},
        {"sims": SIMULATED, "n.obs": 50.0, "target": {"m": 7.5, "v": 9.5}},
        {"priors": pd.DataFrame({"N": [1.0, 2.0], "t": [1.0, 2.0]}), "lizards": OBSERVED},
        {"m": 7.5, "v": 9.5},
    ],
)
def test_the_observation_is_found_in_a_workspace(saved, objects):
    assert read_observations(saved(objects), ["m", "v"]).values.tolist() == [[7.5, 9.5]]


@pytest.mark.parametrize("others", [{"lizards": OBSERVED}, {"obs": 7.5}, {"m": 7.5, "v": 9.5}])
def test_simulations_are_not_taken_for_the_observation_beside_them(saved, others):
    with pytest.raises(InputError, match=r"which of sims.* holds the observed"):
        read_observations(saved({"sims": SIMULATED, **others}), ["m", "v"])


def test_an_object_named_for_the_statistics_needs_no_question(saved, tmp_path):
    path = saved({"theta": pd.DataFrame({"N": [5.5, 2.5, 7.5]}), "sumsta": SIMULATED})
    account = import_table(path, tmp_path / "t.h5", models="one")
    assert (account.parameters, account.statistics) == (["N"], ["m", "v"])


def test_a_compiled_function_within_another_is_passed_over(tmp_path):
    def compiled(*constants):  # its type, one shared call, and one instruction
        return [21, 1, 13, 1, 12, len(constants), *(word for each in constants for word in each)]

    closure = [3, 3 | 1 << 10, 253, 254, *compiled()]  # in the global environment, no arguments
    words = [2, 0x40300, 0x20300, 19, 2, *compiled(closure), 13, 2, 7, 8]  # list(code, 7:8)
    (tmp_path / "t.rds").write_bytes(b"X\n" + struct.pack(f">{len(words)}i", *words))
    assert read_r_frame(tmp_path / "t.rds").columns[0].tolist() == [7, 8]
