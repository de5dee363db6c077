import subprocess
import sys

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from abcrf_local import InputError, describe, read_table, write_table
from abcrf_local.tables.atomic import replacing
from abcrf_local.tables.hdf5 import create_hdf5, write_json
from abcrf_local.tables.store import create_table, read_blocks, read_header

ARRAYS = ("labels", "parameters", "statistics", "indices")
FACTS = ("models", "statistic_names", "parameter_names", "model_prior", "metadata")


@pytest.fixture
def path(tmp_path, table):
    write_table(tmp_path / "t.h5", table)
    return tmp_path / "t.h5"


def assert_same(found, table):
    for name in ARRAYS:
        assert_array_equal(getattr(found, name), getattr(table, name))
    for name in FACTS:
        assert getattr(found, name) == getattr(table, name)


def test_a_table_reads_back(path, table):
    assert_same(read_table(path), table)
    assert read_header(path).counts == tuple(np.bincount(table.labels))
    assert_array_equal(np.vstack([b.statistics for b in read_blocks(path, 77)]), table.statistics)


@pytest.mark.parametrize("step", [1, 327, 500])
def test_the_size_of_appended_blocks_does_not_matter(tmp_path, table, step):
    with create_table(tmp_path / "t.h5", table) as writer:
        for start in range(0, len(table), step):
            writer.append(*(getattr(table, name)[start : start + step] for name in ARRAYS))
    assert_same(read_table(tmp_path / "t.h5"), table)


def test_a_failed_write_leaves_the_old_table(path, table):
    with pytest.raises(KeyboardInterrupt), create_table(path, table):
        raise KeyboardInterrupt
    assert_same(read_table(path), table)
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_is_one_message_and_leaves_the_old_table(path, table):
    script = (
        "import resource, sys, abcrf_local as abc\n"
        "table = abc.read_table(sys.argv[1])\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))\n"
        "try: abc.write_table(sys.argv[1], table)\n"
        "except OSError as error: print(error)"
    )
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert "File too large" in run.stdout
    assert_same(read_table(path), table)
    assert list(path.parent.iterdir()) == [path]


def test_without_force_the_slower_of_two_writers_is_refused(tmp_path):
    with pytest.raises(InputError, match="--force"), replacing(tmp_path / "f", force=False):
        (tmp_path / "f").write_text("first")
    assert (tmp_path / "f").read_text() == "first"


def test_no_flipped_bit_changes_what_is_read(path, table):
    original = path.read_bytes()
    rng = np.random.default_rng(0)
    ends = np.r_[rng.integers(6000, size=80), len(original) - 1 - rng.integers(6000, size=40)]
    refused = 0
    for offset in [*ends, *rng.integers(len(original), size=30)]:
        damaged = bytearray(original)
        damaged[offset] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            assert_same(read_table(path), table)
        except InputError:
            refused += 1
    assert refused > 30


def test_info_finds_damaged_values_when_asked(path):
    assert describe(path, verify=True)["checksums"] == "correct"
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="checksum"):
        describe(path, verify=True)


@pytest.mark.parametrize(
    ("size", "message"), [(0, "not an HDF5"), (30, "damaged"), (-1, "damaged")]
)
def test_a_truncated_file(path, size, message):
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match=message):
        read_header(path)


def test_foreign_newer_and_other_files(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] += 1
    with pytest.raises(InputError, match="upgrade abclocal"):
        describe(path)
    with create_hdf5(path, "fit", 1) as file:
        write_json(file, "summary", {"method": "global"})
    assert describe(path)["method"] == "global"
    with pytest.raises(InputError, match="is a fit, not a table"):
        read_table(path)
    h5py.File(path, "w").close()
    with pytest.raises(InputError, match="did not write"):
        read_table(path)


@pytest.mark.parametrize("how", ["link", "storage", "virtual"])
def test_data_in_other_files_is_refused(path, how):
    other = str(path.with_name("other"))
    with h5py.File(path, "r+") as file:
        del file["labels"]
        if how == "link":
            file["labels"] = h5py.ExternalLink(other, "labels")
        elif how == "storage":
            file.create_dataset("labels", (900,), "i4", external=[(other, 0, 3600)])
        else:
            layout = h5py.VirtualLayout((900,), "i4")
            layout[:] = h5py.VirtualSource(other, "labels", (900,))
            file.create_virtual_dataset("labels", layout)
    with pytest.raises(InputError, match="stored elsewhere"):
        read_table(path)


def test_rows_that_were_never_written_are_not_read_as_zeros(path):
    with h5py.File(path, "r+") as file:
        file["counts"][0] += 10**9
        for name in ARRAYS:
            file[name].resize(900 + 10**9, axis=0)
    with pytest.raises(InputError, match="never written"):
        read_table(path)


def test_reading_loads_no_heavy_library(path):
    path.with_name("obs.txt").write_text("s0\ts1\n1\t2\n")
    script = (
        "import sys, abcrf_local as abc\n"
        "abc.read_table('t.h5'), abc.describe('t.h5'), abc.read_observations('obs.txt', ['s0'])\n"
        "print({'pandas', 'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=path.parent) == b"set()\n"
