"""Files that are open elsewhere."""

import subprocess
import sys

import h5py
import pytest

from abcrf_local import read_table, write_table


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_table_that_this_process_has_open_is_read(tmp_path, table, mode):
    write_table(tmp_path / "t.h5", table)
    with h5py.File(tmp_path / "t.h5", mode) as file:
        assert len(read_table(tmp_path / "t.h5")) == len(file["labels"][:]) == len(table)


def test_a_table_that_another_process_may_write_is_not_called_damaged(tmp_path, table):
    write_table(tmp_path / "t.h5", table)
    with h5py.File(tmp_path / "t.h5", "r+"):
        script = "import abcrf_local; abcrf_local.read_table('t.h5')"
        reader = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"InputError: t.h5 is open for writing in another program" in reader.stderr
