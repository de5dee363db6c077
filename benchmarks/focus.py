"""What `focus` gains over as many simulations from the prior, where the exact answer is known.

TV is the total-variation distance to the exact model posterior. W is the Wasserstein distance to
the exact marginal posteriors under the true model, in their SD, averaged over its parameters.
"""

import logging
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import wasserstein_distance

import abcrf_local
from abcrf_local.inference.focus.coordinates import coordinates_of
from abcrf_local.inference.focus.region import Region
from abcrf_local.tables.selection import columns_by_name, take_rows
from benchmarks.exact_models import PROBLEMS
from benchmarks.timing import chosen_parts, compare

SEED = int(os.environ.get("SEED", 1902))
N_PRIOR, N_FOCUSED = 4000, 8000
QUIETLY = {"out": None, "jobs": 1}


def simulated(config, n_rows, seed, folder):
    path = Path(folder, f"{n_rows}-{seed}.h5")
    abcrf_local.simulate(config, n_simulations=n_rows, seed=seed, out=path, jobs=1)
    return abcrf_local.read_table(path)


def distance(draws, exact):
    pairs = zip(draws.T, exact.T, strict=True)
    return np.mean([wasserstein_distance(a, b) / max(b.std(), 1e-9) for a, b in pairs])


def answers(problem, table, rows):
    """For these simulations: the model posteriors, and draws under each one's true model."""
    posterior = abcrf_local.choose(rows, abcrf_local.fit(table, **QUIETLY), **QUIETLY)
    draws = {}
    for label in np.unique(rows.labels):
        own, model = np.flatnonzero(rows.labels == label), rows.models[label]
        found = abcrf_local.estimate(take_rows(rows, own), table, model=model, **QUIETLY).draws
        names = problem.names(model)
        draws |= zip(own, problem.points(np.dstack([found[n] for n in names]), names), strict=True)
    return posterior.prediction, [draws[i] for i in range(len(rows))]


def true_point(problem, row):
    names = problem.names(row.models[row.labels[0]])
    return problem.points(columns_by_name(row.parameters[0], row.parameter_names, names), names)


def is_held(focus, row):
    model = row.models[row.labels[0]]
    stored = (each["regions"][model] for each in focus.rounds if model in each["regions"])
    return all(
        Region.from_json(each, coordinates_of(focus, model)).holds(row)[0] for each in stored
    )


def focus_on(problem, scale, task):
    """One observation, with a table of its own."""
    number, row = task
    logging.getLogger("abcrf_local").setLevel(logging.ERROR)
    exact, exact_draws = problem.exact(row.statistics[0], np.random.default_rng([SEED, number]))
    with tempfile.TemporaryDirectory() as folder:
        table = simulated(problem.config(), scale * N_PRIOR, SEED + 10 + number, folder)
        try:
            out = Path(folder, "focused.h5")
            abcrf_local.focus(row, table, n_simulations=scale * N_FOCUSED, out=out, jobs=1)
            table = abcrf_local.read_table(out)
        except abcrf_local.InputError as error:  # one in a hundred fails the goodness of fit
            print(f"observation {number} is answered from its prior rows: {error}"[:150])
        found, (draws,) = answers(problem, table, row)
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    truth, exact_draws = true_point(problem, row), exact_draws[row.models[row.labels[0]]]
    print(".", end="", flush=True, file=sys.stderr)
    return {
        "exact": exact,
        "exact draws": exact_draws,
        "TV": abs(found.posterior[0] - exact).sum() / 2,
        "W": distance(draws, exact_draws),
        "covered": (low <= truth) & (truth <= high),
        "held": table.focus is None or is_held(table.focus, row),
        "in interval": (found.low[0] - 0.01 <= exact) & (exact <= found.high[0] + 0.01),
    }


def against_exact(name, _data, n_observations=60, scale=1):
    problem = PROBLEMS[name]
    n_observations = int(os.environ.get("OBSERVATIONS", n_observations))
    with tempfile.TemporaryDirectory() as folder:
        rows = simulated(problem.config(), n_observations, SEED, folder)
        table = simulated(problem.config(), scale * (N_PRIOR + N_FOCUSED), SEED + 1, folder)
        from_prior, prior_draws = answers(problem, table, rows)
    tasks = [(i, take_rows(rows, slice(i, i + 1))) for i in range(len(rows))]
    with ProcessPoolExecutor(int(os.environ.get("JOBS", 2))) as pool:
        results = list(pool.map(partial(focus_on, problem, scale), tasks))
    found = {key: [each[key] for each in results] for key in results[0]}
    before = {
        "TV": abs(from_prior.posterior - found["exact"]).sum(axis=1) / 2,
        "W": [*map(distance, prior_draws, found["exact draws"])],
    }
    print(f"\n{name}, {scale * N_PRIOR:,} + {scale * N_FOCUSED:,} rows, {len(rows)} observations")
    for key, on_growth in (("TV", 0.05), ("W", 0.2)):
        now, then = np.mean(found[key]), np.mean(before[key])
        print(f"{key}: {then:.3f} from the prior; each focused: {np.round(found[key], 2).tolist()}")
        compare(f"{key}, focused", now, at_most=on_growth if name == "growth" else 0.6 * then)
    compare("largest TV", max(found["TV"]), at_most=0.3)
    compare("regions that hold the true parameters", np.mean(found["held"]), at_least=0.99)
    coverage = np.concatenate(found["covered"]).mean()
    compare("coverage of 90% intervals", coverage, at_least=0.87, at_most=0.93)
    print(f"exact probabilities within 0.01 of the interval: {np.mean(found['in interval']):.1%}")


def main():
    parts = {name: partial(against_exact, name) for name in PROBLEMS}
    parts["tenfold"] = partial(against_exact, "growth", n_observations=12, scale=10)
    chosen, data = chosen_parts(__doc__, parts, list(parts))
    for part in chosen:
        part(data)


if __name__ == "__main__":
    main()
