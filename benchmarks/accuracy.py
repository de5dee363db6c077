"""Accuracy and calibration of the default method, beside the exact posterior and ABC-RF.

python -m benchmarks.accuracy --data DIR                  # the targets
python -m benchmarks.accuracy --rival counts tiny ...     # against global --axes lda
"""

import argparse
from pathlib import Path

import numpy as np

import abcrf_local
from abcrf_local.inference.scores import score
from benchmarks.timing import compare
from tests.truth.problems import PROBLEMS, as_observations, cross_validation, draw

#: Most error (%) and log-loss above the exact posterior's, and abcrf's error in the winner's
#: probability. For the two real tables the first two are absolute.
TARGETS = {
    "talk": (1.5, 0.03, 0.18),
    "unbalanced": (2.5, 0.04, 0.26),
    "skewed": (1.2, 0.03, 0.22),
    "sphere": (4.5, 0.08, 0.17),
    "pudlo": (14.2, 0.295, None),
    "collin": (19.9, 0.475, None),
}


def measure(table, truth, statistics, exact, **options):
    fit = abcrf_local.fit(table, out=None, **options)
    found = abcrf_local.choose(as_observations(statistics), fit, out=None).prediction
    equal = np.full(len(truth), 1 / len(truth))
    ours = score(found.posterior, truth, equal)
    figures = {
        "error": 100 * ours.error,
        "log_loss": ours.log_loss,
        "calibration": ours.calibration_error,
        "prior_error": 100 * fit.prior_error,
        "prior_error_z": (fit.prior_error - ours.error)
        / np.hypot(fit.held_out.scores.error_se, ours.error_se),
        "vote_error": 100 * np.mean(found.votes.argmax(1) != truth),
        "outside": 100 * found.placement.outside.mean(),
    }
    shares = (found.votes + 0.5) / (found.votes + 0.5).sum(1, keepdims=True)
    figures["vote_log_loss"] = score(shares, truth, equal).log_loss
    if exact is not None:
        bayes = score(exact, truth, equal)
        winner = np.arange(len(truth)), found.posterior.argmax(1)
        figures["bayes_error"], figures["bayes_log_loss"] = 100 * bayes.error, bayes.log_loss
        figures["winner_gap"] = abs(found.posterior[winner] - exact[winner]).mean()
    return figures


def summarise(name, runs):
    mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
    mean["worst_prior_error_z"] = max(abs(run["prior_error_z"]) for run in runs)
    print(name, " ".join(f"{key}={value:.3f}" for key, value in mean.items()), flush=True)
    return mean


def check_targets(name, mean):
    error, log_loss, winner_gap = TARGETS[name]
    compare("  error", mean["error"] - mean.get("bayes_error", 0), at_most=error)
    compare("  log-loss", mean["log_loss"] - mean.get("bayes_log_loss", 0), at_most=log_loss)
    if winner_gap:
        compare("  error in the winner's probability", mean["winner_gap"], at_most=winner_gap / 2)
    if name != "unbalanced":  # its test rows do not follow the prior
        compare("  calibration error", mean["calibration"], at_most=0.02)
        compare("  prior error − error", abs(mean["prior_error"] - mean["error"]), at_most=1)
        compare("  prior error, in standard errors", mean["worst_prior_error_z"], at_most=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(TARGETS))
    parser.add_argument("--data", type=Path, help="holds pudlo/ and collin/")
    parser.add_argument("--method", default="local-logit")
    parser.add_argument("--axes", default="learned")
    parser.add_argument("--n-trees", type=int, default=500)
    parser.add_argument("--rival", action="store_true", help="also run global --axes lda")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--tables", type=int, default=5)
    parser.add_argument("--n-test", type=int, default=10_000)
    given = parser.parse_args()
    for name in given.problems:
        if name in PROBLEMS:
            cases = [draw(name, given.seed + i, given.n_test) for i in range(given.tables)]
        elif given.data:
            cases = cross_validation(given.data, name, given.seed, given.n_test)[: given.tables]
        else:
            continue
        options = {
            "method": given.method,
            "axes": given.axes,
            "seed": given.seed,
            "n_trees": given.n_trees,
        }
        mean = summarise(name, [measure(*case, **options) for case in cases])
        if given.rival:
            summarise(
                "  global, lda", [measure(*case, method="global", axes="lda") for case in cases]
            )
        elif name in TARGETS and given.method == "local-logit":
            check_targets(name, mean)


if __name__ == "__main__":
    main()
