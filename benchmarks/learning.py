"""How the default method gains from larger tables: `growth`, and the `coalescent` template."""

import tempfile
from pathlib import Path

import numpy as np

import abcrf_local
from abcrf_local.inference.scores import score
from abcrf_local.tables.selection import take_rows
from benchmarks.as_written import as_written
from benchmarks.timing import chosen_parts, compare
from tests.truth.problems import as_observations, growth, growth_posterior

SEED = 2027


def growth_curves(_data, n_observations=150):
    """The total-variation distance to the exact model posterior."""
    rng = np.random.default_rng(SEED)
    observed = growth(rng, n_observations).statistics
    exact = np.array([growth_posterior(rng, curve) for curve in observed])
    for n_rows, n_tables, target in ((12_000, 3, 0.105), (120_000, 1, 0.06)):
        distances = []
        for _ in range(n_tables):
            fit = abcrf_local.fit(growth(rng, n_rows), out=None)
            found = abcrf_local.choose(as_observations(observed), fit, out=None).prediction
            distances.append(abs(found.posterior - exact).sum(axis=1).mean() / 2)
        compare(f"growth, {n_rows:,} rows: TV", np.mean(distances), at_most=target)


def coalescent(_data, n_test=20_000):
    config = as_written(Path(__file__).parents[1] / "configs/coalescent.yaml")
    options = config.document.options
    config = config.overridden(
        options=options | {"markers": options["markers"] | {"errors": "none"}}
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reference.h5")
        abcrf_local.simulate(config.resolved(), n_simulations=200_000 + n_test, seed=SEED, out=path)
        table = abcrf_local.read_table(path)
        test = take_rows(table, slice(n_test))
        for n_rows in (12_000, 200_000):
            fit = abcrf_local.fit(take_rows(table, slice(n_test, n_test + n_rows)), out=None)
            found = abcrf_local.choose(test, fit, out=None).prediction.posterior
            scores = score(found, test.labels, np.full(n_test, 1 / n_test))
            print(f"{n_rows:,} rows: error {scores.error:.1%}, log-loss {scores.log_loss:.3f}")


def main():
    parts = {"growth": growth_curves, "coalescent": coalescent}
    chosen, data = chosen_parts(__doc__, parts, list(parts))
    for part in chosen:
        part(data)


if __name__ == "__main__":
    main()
