"""The slowest corners outside the coalescent engine, as whole commands on all cores.

python -m benchmarks.corners [--only start|observations|statistics|rows]
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import abcrf_local as abc
from abcrf_local.tables.observations.files import write_observations
from benchmarks.scale import measure
from benchmarks.timing import ABCLOCAL, best_seconds, compare, in_turns, run_process
from tests.truth.problems import as_observations

USUAL = 10_000, 130, 6, 1  # rows, statistics, models, observations


def start(folder):
    """The first run fills Numba's cache, and is never the best."""
    run_process(ABCLOCAL, "init", "coalescent", folder, "--quiet")
    commands = ("simulate", "-n", 2, "--force", "--quiet"), ("info",)
    ours, least = in_turns([partial(run_process, ABCLOCAL, *c, cwd=folder) for c in commands], 4)
    compare(f"two coalescent simulations, {ours:.2f} s / `info`", ours / least, at_most=8.5)


def observations(folder):
    _, one, _ = measure(folder, *USUAL)
    _, choose, _ = measure(folder, 10_000, 130, 6, 10_000)
    table = abc.read_table(folder / "reference.h5")
    ours = best_seconds(lambda: abc.read_observations(folder / "obs.txt", table.statistic_names))
    peer = best_seconds(lambda: pd.read_csv(folder / "obs.txt", sep="\t"))

    parameters = table.statistics[:, :7] + np.random.default_rng(1).normal(0, 0.3, (len(table), 7))
    table = replace(table, parameter_names=tuple("abcdefg"), parameters=parameters)
    abc.write_table(folder / "reference.h5", table)
    write_observations(folder / "obs.txt", as_observations(table.statistics[:1000]))
    command = ABCLOCAL, "estimate", "obs.txt", "--model", "1", "--no-report", "--quiet"
    estimate = run_process(*command, cwd=folder)
    print(f"estimate, 7 parameters of 1,000 observations: {estimate.seconds:.1f} s")
    compare("reading 10,000 observations / pandas", ours / peer, at_most=7.7)
    compare("answering them / answering one", choose.seconds / one.seconds, at_most=6)


def statistics(folder):
    usual, _, _ = measure(folder, *USUAL)
    fit, _, _ = measure(folder, 10_000, 2000, 3, 1)
    compare("fit on 2,000 statistics / on 130", fit.seconds / usual.seconds, at_most=2.5)


def rows(folder):
    _, usual, _ = measure(folder, *USUAL)
    _, choose, _ = measure(folder, 1_000_000, 130, 6, 1)
    compare("choose on a million rows / on 10,000", choose.seconds / usual.seconds, at_most=5)


def main():
    parts = {part.__name__: part for part in (start, observations, statistics, rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    chosen = parser.parse_args().only or parts
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), 300, 3, 2, 1)  # fills Numba's cache
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
