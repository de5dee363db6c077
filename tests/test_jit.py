import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from abcrf_local.jit import kernel

@kernel
def double(x):
    return x + x

values = [{"i": 3, "f": 0.25, "c": 1j}[letter] for letter in sys.argv[1]]
assert [double(value) for value in values] == [2 * value for value in values]
print(sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run_at_once(tmp_path):
    """Start one job for each list of signatures, and return how many each found in the cache."""
    (tmp_path / "job.py").write_text(SCRIPT)

    def run(*signatures, cache=tmp_path / "cache"):
        env = os.environ | {
            "NUMBA_CACHE_DIR": str(cache),
            "XDG_CACHE_HOME": str(cache),
            "HOME": str(cache),
        }
        jobs = [
            subprocess.Popen(
                [sys.executable, tmp_path / "job.py", each], env=env, stdout=subprocess.PIPE
            )
            for each in signatures
        ]
        return [int(job.communicate()[0]) for job in jobs]

    return run


def test_racing_jobs_lose_no_entry_and_damage_is_repaired(run_at_once, tmp_path):
    assert run_at_once("i", "f", "c") == [0, 0, 0]
    assert run_at_once("ifc") == [3]
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:30])
    assert run_at_once("i") == [0]
    assert run_at_once("i") == [1]


def test_no_cache_folder_can_be_written(run_at_once, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the way stops even root
    assert run_at_once("i", cache=tmp_path / "__pycache__") == [0]
