"""The reported prior error and the calibration on tables whose rows are not independent."""

import argparse
import logging
from dataclasses import replace

import numpy as np

import abcrf_local
from abcrf_local.inference.scores import score
from abcrf_local.tables.selection import take_rows
from benchmarks.timing import compare
from tests.truth.problems import as_observations, as_table


def hierarchical(rng, n_draws, replicates=1, whole=False):
    """Six parameters, whose prior means differ between two models, seen with a little noise."""
    labels = rng.integers(2, size=n_draws).repeat(replicates)
    parameters = rng.normal(size=(n_draws, 6)).repeat(replicates, axis=0) + 0.4 * labels[:, None]
    statistics = rng.normal(parameters, 0.15)
    table = as_table(labels, (3 * statistics).round() if whole else statistics)
    return replace(table, parameter_names=tuple("abcdef"), parameters=parameters)


def undeclared(table):
    return replace(table, parameter_names=(), parameters=table.parameters[:, :0])


def repeated(rng, rows, whole=False):
    return undeclared(take_rows(hierarchical(rng, 1500, whole=whole), rng.permutation(rows)))


def with_counter(table):
    statistics = np.column_stack([table.statistics, np.arange(len(table))])
    return replace(table, statistic_names=(*table.statistic_names, "s7"), statistics=statistics)


def partly_rounded(table):
    rounded = np.arange(len(table))[:, None] % 2
    return replace(table, statistics=np.where(rounded, table.statistics.round(3), table.statistics))


TWICE = np.tile(np.arange(1500), 2)
TABLES = {
    "independent": lambda rng: repeated(rng, np.arange(1500)),
    "twice": lambda rng: repeated(rng, TWICE),
    "a third twice": lambda rng: repeated(rng, TWICE[:2000]),
    "twice, with a counter": lambda rng: with_counter(repeated(rng, TWICE)),
    "twice, whole numbers": lambda rng: repeated(rng, TWICE, whole=True),
    "clock-seeded": lambda rng: repeated(rng, np.arange(1500).repeat(rng.integers(1, 8, 1500))),
    "ten per draw": lambda rng: take_rows(hierarchical(rng, 400, 10), rng.permutation(4000)),
    "ten per draw, undeclared": lambda rng: undeclared(hierarchical(rng, 400, 10)),
    "ten per draw, undeclared and shuffled": lambda rng: undeclared(TABLES["ten per draw"](rng)),
    "twice, once rounded": lambda rng: partly_rounded(repeated(rng, TWICE)),
}


def reported_and_fresh(name, seed, n_fresh=5000, **options):
    """A fit, and its scores on independent rows."""
    rng = np.random.default_rng(seed)
    table = TABLES[name](rng)
    fit = abcrf_local.fit(table, out=None, seed=seed, **options)
    fresh = hierarchical(rng, n_fresh, whole="whole" in name)
    counter = rng.integers(len(table), size=(n_fresh, int("counter" in name)))
    observed = as_observations(np.hstack([fresh.statistics, counter]))
    found = abcrf_local.choose(observed, fit, out=None).prediction.posterior
    return fit, score(found, fresh.labels, np.full(n_fresh, 1 / n_fresh))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--tables", type=int, default=5)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in TABLES:
        figures = []
        for seed in range(given.seed, given.seed + given.tables):
            fit, fresh = reported_and_fresh(name, seed, n_trees=100)
            z = abs(fit.prior_error - fresh.error) / fit.held_out.scores.error_se
            rows = fit.training.n_effective_rows
            figures.append(
                [rows, fit.prior_error, fresh.error, fresh.log_loss, fresh.calibration_error, z]
            )
        rows, reported, error, log_loss, calibration, _ = np.mean(figures, axis=0)
        print(
            f"{name}: {rows:.0f} effective rows; error {reported:.1%} reported, {error:.1%} fresh; "
            f"log-loss {log_loss:.3f}; calibration error {calibration:.3f}"
        )
        compare("  largest gap, in standard errors", np.max(figures, axis=0)[-1], at_most=3)


if __name__ == "__main__":
    main()
