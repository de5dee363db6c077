"""What each step of the default method adds: the rise in held-out log-loss without it."""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np

import abcrf_local
from abcrf_local.inference.choice import fitting
from abcrf_local.inference.learners import axes
from abcrf_local.inference.learners import stacking as blending
from abcrf_local.inference.learners import standardizer as standardizer
from benchmarks.problems import PROBLEMS, cross_validation, draw

LEARNERS = {"discriminant": [0], "network": [2], "forest": [3]}
CORRECTIONS = {"plateau": [1], "local step": [2, 3, 4]}


def log_loss(table):
    return abcrf_local.fit(table, out=None).held_out.scores.log_loss


def without_sources(blend_call, omitted):
    """The rise in a blend's held-out log-loss when it is fitted again without some sources."""
    sources, labels, frequencies, guess, folds = blend_call.args

    def loss(kept):
        scores = blending.cross_blend(sources[kept], labels, frequencies, guess[kept], folds)[1]
        return -scores[labels, np.arange(len(labels))].mean()

    everything = np.arange(len(sources))
    return {
        name: loss(np.delete(everything, left)) - loss(everything) for name, left in omitted.items()
    }


def ablate(table):
    with (
        patch.object(axes, "cross_blend", wraps=blending.cross_blend) as first,
        patch.object(fitting, "cross_blend", wraps=blending.cross_blend) as second,
    ):
        whole = log_loss(table)
    rises = {}
    with patch.object(standardizer, "MAX_SKEWNESS", np.inf):
        rises["standardizer"] = log_loss(table) - whole
    with patch.object(
        axes, "informative", lambda standardized, *_: np.arange(standardized.shape[1])
    ):
        rises["screening"] = log_loss(table) - whole
    fit_logit = axes.fit_sparse_logit
    with patch.object(axes, "fit_sparse_logit", lambda x, y, columns: fit_logit(x, y, columns[:0])):
        rises["logit"] = log_loss(table) - whole
    return whole, rises | without_sources(first.call_args, LEARNERS) | without_sources(
        second.call_args, CORRECTIONS
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "problems",
        nargs="*",
        default=["talk", "skewed", "sphere", "thresholds", "wide-dense", "pudlo", "collin"],
    )
    parser.add_argument("--data", type=Path, help="holds pudlo/ and collin/")
    given = parser.parse_args()
    for name in given.problems:
        if name in PROBLEMS or given.data:
            case = (
                draw(name, 1, 1)
                if name in PROBLEMS
                else cross_validation(given.data, name, 1, 1)[0]
            )
            whole, rises = ablate(case[0])
            print(
                f"{name}: {whole:.3f};",
                ", ".join(f"{step} {rise:+.3f}" for step, rise in rises.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
