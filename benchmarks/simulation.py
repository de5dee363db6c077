"""What `simulate` and `merge` add to the simulations themselves, and how they scale.

Usage: python -m benchmarks.simulation [overhead] [scale]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import ABCLOCAL, compare, run_process

PLUGIN = """
def model(parameters, rng, size):
    values = rng.normal(parameters["t0"], 1, size)
    return {"mean": values.mean(), "sd": values.std()}
"""
# What a user would write instead: one process, one generator, nothing saved until the end.
PLAIN_LOOP = """
import sys, numpy as np
from plugin import model
n_rows, size, n_times = map(int, sys.argv[1:])
rng, rows = np.random.default_rng(1), []
while len(rows) < n_rows:
    times = rng.random((1000, n_times)) * (1 + np.arange(n_times) / 100)
    for draw in times[(np.diff(times) > 0).all(axis=1)]:
        rows.append([*draw, *model({"t0": draw[0]}, rng, size).values()])
np.save("rows.npy", rows)
"""
MAKE_SHARDS = """
import sys, abcrf_local
for number in range(1, 21):
    abcrf_local.simulate(n_simulations=int(sys.argv[1]), shard=(number, 20))
"""


def plugin_config(size, n_times):
    return {
        "simulator": "plugin.py:model",
        "options": {"size": size},
        "priors": {f"t{i}": {"uniform": [0, 1 + i / 100]} for i in range(n_times)},
        "conditions": [f"t{i} < t{i + 1}" for i in range(n_times - 1)],
        "models": {"a": None, "b": None},
    }


def overhead(folder):
    """Whole processes, against a plain loop over the same function on one core; best of two."""
    (folder / "plugin.py").write_text(PLUGIN)
    (folder / "loop.py").write_text(PLAIN_LOOP)
    for name, n_rows, size, n_times, jobs, target in [
        ("a function of microseconds", 200_000, 10, 1, 1, 1.6),
        ("a function of milliseconds", 2000, 200_000, 1, 1, 1.25),
        ("the same on two cores", 2000, 200_000, 1, 2, 0.75),
        ("eight ordered times with unlike priors", 1000, 10, 8, 1, 1.0),
    ]:
        (folder / "abclocal.yaml").write_text(json.dumps(plugin_config(size, n_times)))
        commands = [
            (ABCLOCAL, "simulate", "-n", n_rows, "-j", jobs, "--force", "-q"),
            (sys.executable, "loop.py", n_rows, size, n_times),
        ]
        seconds = [run_process(*command, cwd=folder).seconds for command in commands * 2]
        ours, plain = min(seconds[::2]), min(seconds[1::2])
        print(f"{name}, {n_rows:,} rows: {ours:.2f} s; plain loop {plain:.2f} s")
        yield compare("  time against the plain loop", ours / plain, at_most=target)


def scale(folder):
    """Tables of 130 statistics."""
    models = {str(i): {"options": {"means": [i] * 20}} for i in range(4)}
    config = {"simulator": "gaussian", "options": {"noise": {"count": 110}}, "models": models}
    (folder / "abclocal.yaml").write_text(json.dumps(config))
    runs = {"simulate": [], "merge": []}
    for n_rows in (100_000, 1_000_000):
        command = "simulate", "-n", n_rows, "--force", "-q", "-j", 2
        runs["simulate"].append(run_process(ABCLOCAL, *command, cwd=folder))
        run_process(sys.executable, "-c", MAKE_SHARDS, n_rows, cwd=folder)
        shards = folder.glob("reference.shard-*.h5")
        runs["merge"].append(run_process(ABCLOCAL, "merge", *shards, "--force", cwd=folder))
    for name, (small, large) in runs.items():
        for rows, run in (("100,000", small), ("1,000,000", large)):
            print(f"{name}, {rows} rows: {run.seconds:.2f} s, {run.peak_megabytes:.0f} MB")
        yield compare(
            "  growth of memory", large.peak_megabytes / small.peak_megabytes, at_most=1.25
        )
        yield compare("  growth of time", large.seconds / small.seconds, at_most=12)


def main():
    parts = {"overhead": overhead, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help="overhead, scale")
    parser.add_argument("--data", help="not needed here")
    met = []
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            met += parts[name](Path(folder))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
