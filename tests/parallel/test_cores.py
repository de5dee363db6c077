import os

import pytest

from abcrf_local.parallel.cores import cgroup_quotas, resolve_jobs, scheduler_allocation


def test_a_slurm_allocation_limits_the_default_only(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert (resolve_jobs(None), resolve_jobs(5)) == (1, 5)
    assert scheduler_allocation({"SLURM_CPUS_ON_NODE": "64", "SLURM_CPUS_PER_TASK": "4"}) == [4]
    assert scheduler_allocation({"NSLOTS": "many"}) == []


def test_affinity_limits_the_default(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "64")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3}, raising=False)
    assert resolve_jobs(None) == 1


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, [3]),
        ("0::/", {"cpu.max": "50000 100000"}, [1]),
        (
            "5:memory:/a\n4:cpu,cpuacct:/a",
            {
                "cpu,cpuacct/a/cpu.cfs_quota_us": "400000",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            },
            [4],
        ),
        (
            "4:cpuacct,cpu:/",
            {
                "cpuset/cpuset.cpus": "0-7",
                "cpu,cpuacct/cpu.cfs_quota_us": "200000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
            [2],
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_cgroup_quotas(tmp_path, membership, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(cgroup_quotas(tmp_path)) == expected
