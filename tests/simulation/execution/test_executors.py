import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from abcrf_local import InputError, focus, load_config, read_table, simulate
from abcrf_local.errors import AbclocalError
from abcrf_local.simulation.execution.batches import BatchSimulator, Task
from abcrf_local.simulation.execution.worker import Recipe, Worker
from abcrf_local.simulation.plan import SimulationPlan


@pytest.fixture
def cluster(tmp_path_factory):
    """A Dask scheduler and two workers on loopback, started outside the project's folder."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("dask")
    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", protocol="tcp"
        ) as scheduler,
        distributed.Client(scheduler) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += [
            "--host=127.0.0.1",
            "--dashboard-address=127.0.0.1:0",
            "--no-nanny",
            "--nthreads=1",
        ]
        workers = [
            subprocess.Popen(
                command, cwd=folder, env=os.environ | {"SLOW": "2"}, stderr=subprocess.DEVNULL
            )
            for _ in range(2)
        ]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_dask_gives_the_same_table_and_survives_a_lost_worker(project, cluster):
    client, workers = cluster
    run = project.start("simulate", "--scheduler", client.scheduler.address)
    project.wait_until(lambda: project.journal_bytes() or run.poll() is not None)
    project.wait_until(lambda: all(client.processing().values()) or run.poll() is not None)
    assert run.poll() is None, run.communicate()
    workers[0].kill()
    message = run.communicate(timeout=120)[1]
    assert run.returncode == 0, message
    project.assert_same("reference.h5", simulate(out="whole.h5"))

    observed = read_table("reference.h5").statistics[0]
    foci = [
        read_table(focus(observed, n_simulations=400, out=out, scheduler=address)).focus
        for out, address in (("dask.h5", client.scheduler.address), ("local.h5", None))
    ]
    np.testing.assert_array_equal(*(each.near.statistics for each in foci))

    project.edit("plugin.py", "    if mu > 0.98:", "    assert mu < 0.9\n    if mu > 0.98:")
    with pytest.raises(AbclocalError, match=r"row \d+ failed: AssertionError"):
        simulate(scheduler=client.scheduler.address, force=True)


def recipe_and_plan(path):
    plan = SimulationPlan(load_config(path), 1)
    return Recipe.of(plan), plan


def test_plugins_reach_a_worker_that_lacks_their_folder(project):
    Path("elsewhere").mkdir()
    for name in ("abclocal.yaml", "plugin.py"):
        shutil.move(name, "elsewhere")
    recipe, plan = recipe_and_plan("elsewhere/abclocal.yaml")
    shutil.rmtree("elsewhere")
    with closing(Worker(recipe)) as worker:
        batch = worker.run(Task(range(5)))
    np.testing.assert_array_equal(
        batch.rows.statistics, BatchSimulator(plan).run(Task(range(5))).rows.statistics
    )


def test_a_plugin_edited_during_a_run_is_noticed(project):
    recipe, _ = recipe_and_plan("abclocal.yaml")
    project.edit("plugin.py", "mu, 1, 5", "mu, 2, 5")
    with closing(Worker(recipe)) as worker, pytest.raises(InputError, match="content of plugin"):
        worker.run(Task(range(5)))
