"""What each step of the default method adds: the rise in held-out log-loss without it."""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np

import abcrf_local
from abcrf_local.inference import standardizer, targets
from abcrf_local.inference.choice import fitting, posterior
from abcrf_local.inference.learners import stacking, two_stage
from tests.truth.problems import PROBLEMS, cross_validation, draw, growth

LEARNERS = {name: [name] for name in ("discriminant", "network", "forest")}
CORRECTIONS = {"plateau": ["plateau"], "local step": posterior.LOCAL}


def log_loss(table):
    return abcrf_local.fit(table, out=None).held_out.scores.log_loss


def without(stacking_call, omitted):
    """The rise in held-out log-loss when the stacking is fitted again without some parts."""
    parts, labels, *rest = stacking_call.args

    def loss(left_out):
        kept = {name: part for name, part in parts.items() if name not in left_out}
        return -stacking.cross_stack(kept, labels, *rest)[1][np.arange(len(labels)), labels].mean()

    return {step: loss(names) - loss([]) for step, names in omitted.items()}


def ablate(table):
    with (
        patch.object(targets, "cross_stack", wraps=stacking.cross_stack) as first,
        patch.object(fitting, "cross_stack", wraps=stacking.cross_stack) as second,
    ):
        whole = log_loss(table)
    fit_logit = two_stage.fit_sparse_logit
    changes = {
        "logs": (standardizer, "MAX_SKEWNESS", np.inf),
        "screening": (two_stage, "informative", lambda x, *_: np.arange(x.shape[1])),
        "logit": (two_stage, "fit_sparse_logit", lambda x, y, kept: fit_logit(x, y, kept[:0])),
        "whitening": (two_stage, "_mixing", lambda x: np.eye(x.shape[1], dtype=np.float32)),
    }
    if table.parameter_names:
        changes["parameters"] = (two_stage, "_predictable", lambda *_: np.empty(0, int))
    rises = {}
    for step, change in changes.items():
        with patch.object(*change):
            rises[step] = log_loss(table) - whole
    return whole, rises | without(first.call_args, LEARNERS) | without(
        second.call_args_list[0], CORRECTIONS
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "problems",
        nargs="*",
        default=[
            "talk",
            "skewed",
            "sphere",
            "thresholds",
            "wide-dense",
            "growth",
            "pudlo",
            "collin",
        ],
    )
    parser.add_argument("--data", type=Path, help="holds pudlo/ and collin/")
    given = parser.parse_args()
    for name in given.problems:
        if name == "growth":
            table = growth(np.random.default_rng(1), 12_000)
        elif name in PROBLEMS:
            table = draw(name, 1, 1)[0]
        elif given.data:
            table = cross_validation(given.data, name, 1, 1)[0][0]
        else:
            continue
        whole, rises = ablate(table)
        listed = ", ".join(f"{step} {rise:+.3f}" for step, rise in rises.items())
        print(f"{name}: {whole:.3f}; {listed}", flush=True)


if __name__ == "__main__":
    main()
