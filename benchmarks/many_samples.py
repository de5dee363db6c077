"""With over five samples: do SNP statistics of pairs answer as well as those of all tuples?

python -m benchmarks.many_samples [--rows N] [--jobs N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import abcrf_local as abc
from abcrf_local.tables.selection import take_rows
from benchmarks.as_written import NONE
from benchmarks.timing import compare

N_TESTS = 3000
TIMES = {"t0": [10, 200], "t4": [800, 1500], "t5": [1500, 3000], "t6": [3000, 5000]}
TIMES |= {"t1": [200, 600], "t2": [200, 600], "t3": [200, 600], "tm": [600, 800]}


def splits(*rows):
    return [{"time": time, "split": new, "from": old} for time, new, old in map(str.split, rows)]


def pulse(time, into, source):
    return [{"time": time, "pulse": into, "from": source, "rate": "r"}]


TREE = splits("t1 b a", "t2 d c", "t3 f e", "t4 c a", "t5 e a")
#: the samples, the range of the admixture rate, the shared events, and each model's own
PROBLEMS = {
    "the second source of an admixed sample": (
        "abcdefg",
        [0.03, 0.3],
        TREE,
        {"none": splits("t0 g b")}
        | {x: [{"time": "t0", "admixture": "g", "from": [x, "b"], "rate": "r"}] for x in "cdea"},
    ),
    "the place and direction of a pulse": (
        "abcdefgh",
        [0.02, 0.25],
        TREE + splits("t4 g e", "t6 h a"),
        {"none": [], "df": pulse("t0", "d", "f")}
        | {pair: pulse("tm", *pair) for pair in ("ce", "ec", "gh")},
    ),
}


def config_of(samples, rates, shared, models, statistics):
    priors = {f"N{each}": {"log_uniform": [1000, 20_000]} for each in samples}
    priors |= {name: {"uniform": bounds} for name, bounds in (TIMES | {"r": rates}).items()}
    options = {
        "samples": dict.fromkeys(samples, 8),
        "populations": {each: f"N{each}" for each in samples},
        "markers": {"type": "snp", "count": 2000, "errors": "none"},
        "statistics": statistics,
    }
    models = {name: {"options": {"events": shared + own}} for name, own in models.items()}
    return {
        "simulator": "coalescent",
        "priors": priors,
        "options": options | NONE,
        "models": models,
    }


def losses(config, n_rows, jobs):
    """Of each test row. The seed gives the same genotypes whatever the statistics."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.h5")
        abc.simulate(config, n_simulations=n_rows + N_TESTS, seed=1, out=path, jobs=jobs)
        whole = abc.read_table(path)
    table, tests = take_rows(whole, slice(n_rows)), take_rows(whole, slice(n_rows, None))
    fit = abc.fit(table, out=None, n_trees=100, n_held_out=300, jobs=jobs)
    observed = dict(zip(tests.statistic_names, tests.statistics.T, strict=True))
    verdicts = abc.choose(observed, fit, out=None, jobs=jobs).observations
    chances = np.array([[each.posterior[name] for name in tests.models] for each in verdicts])
    found = -np.log(chances[np.arange(N_TESTS), tests.labels].clip(1e-4))
    error = (chances.argmax(axis=1) != tests.labels).mean()
    print(f"  {len(observed):,} statistics: error {error:.1%}, log-loss {found.mean():.3f}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=2)
    given, met = parser.parse_args(), []
    for name, problem in PROBLEMS.items():
        print(name)
        configs = (config_of(*problem, [each]) for each in ("snp", "diyabc"))
        lost = np.subtract(*(losses(each, given.rows, given.jobs) for each in configs))
        z = lost.mean() / lost.std() * np.sqrt(N_TESTS)
        met.append(compare("  log-loss added by pairs, in standard errors", z, at_most=2))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
