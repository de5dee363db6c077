"""The experiments of Cleynen, Raynal and Marin: vote errors with 100 trees and no added axes.

python -m benchmarks.published talk    # the 2018 talk
python -m benchmarks.published paper   # the 2023 paper's table
"""

import argparse

import numpy as np

import abcrf_local
from tests.truth.problems import as_observations, draw

COLUMNS = ("balanced-clean", "balanced", "unbalanced-clean", "unbalanced", "sphere")
PAPER = {
    "global": (19.8, 21.6, 40.3, 49.0, 31.6),
    "bagging": (21.6, 24.2, 39.8, 44.0, 26.4),
    "nearest-neighbours": (18.7, 21.4, 38.3, 50.7, 43.8),
    "dynamic-voting": (20.0, 22.1, 40.4, 49.4, 30.9),
    "kernel-voting": (19.8, 21.6, 40.2, 48.8, 31.5),
    "local-individuals": (22.6, 23.6, 41.9, 46.8, 27.9),
    "local-predictors": (20.8, 21.6, 42.2, 42.3, 27.8),
    "local-split": (None, None, None, 50.8, None),
    "local-split-multi": (None, None, None, 49.6, None),
}


def errors(method, problem, seed, n_test):
    """The votes' error and the exact posterior's, in percent."""
    table, truth, statistics, exact = draw(problem, seed, n_test)
    options = {"method": method}
    if method == "bagging":
        options = {"method": "global", "n_candidates": statistics.shape[1]}
    # Votes need no calibration, so few rows are held out.
    fit = abcrf_local.fit(
        table, out=None, axes="none", n_trees=100, n_held_out=1, seed=seed, **options
    )
    votes = abcrf_local.choose(as_observations(statistics), fit, out=None).prediction.votes
    return [100 * np.mean(scores.argmax(1) != truth) for scores in (votes, exact)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["talk", "paper"])
    parser.add_argument("--method", action="append")
    parser.add_argument("--tables", type=int, default=3)
    parser.add_argument("--n-test", type=int, help="default: 500 for the talk, 5000 for the paper")
    given = parser.parse_args()
    if given.experiment == "talk":
        cells = [(m, "talk", 22.4 if m == "global" else None) for m in [*PAPER, "lazy"]]
    else:
        cells = [
            (m, p, cell) for m in PAPER for p, cell in zip(COLUMNS, PAPER[m], strict=True) if cell
        ]
    n_test = given.n_test or {"talk": 500, "paper": 5000}[given.experiment]
    for method, problem, published in cells:
        if not given.method or method in given.method:
            runs = [errors(method, problem, 2027 + i, n_test) for i in range(given.tables)]
            ours, bayes = np.mean(runs, axis=0)
            against = f"  published {published:4.1f} ({ours - published:+.1f})" if published else ""
            print(f"{method:19}{problem:17}{ours:5.1f}  Bayes {bayes:4.1f}{against}", flush=True)


if __name__ == "__main__":
    main()
