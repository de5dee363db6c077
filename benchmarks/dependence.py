"""The reported prior error and the calibration on tables whose rows are not independent."""

import argparse
import logging

import numpy as np

from abcrf_local.tables.dependence.clusters import look_for_clusters
from benchmarks.timing import compare
from tests.truth.dependent_tables import ASKED_ABOUT, HONEST, TABLES, reported_and_fresh
from tests.truth.problems import as_table


def questions(seed, n_tables=40):
    """How often `import` asks about replicates, or clusters rows: rightly, then wrongly."""
    rng = np.random.default_rng(seed)
    makers = dict(ASKED_ABOUT)
    for name, make in HONEST.items():
        labels = rng.integers(2, size=1500)
        makers[name] = lambda rng, make=make, m=labels: as_table(m, make(rng, m[:, None]))
    for name, make in makers.items():
        tables = [make(rng) for _ in range(n_tables)]
        found = [look_for_clusters(lambda table=table: [table], len(table)) for table in tables]
        asked = sum(bool(sign) for _, sign in found)
        clustered = sum(len(set(clusters)) < len(clusters) for clusters, _ in found)
        print(f"{name}: of {n_tables} tables, {asked} asked about and {clustered} clustered")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--tables", type=int, default=5)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    questions(given.seed)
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
