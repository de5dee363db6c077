"""What `focus` gains over as many simulations from the prior, where the exact answer is known.

TV is the total-variation distance to the exact model posterior. W is the Wasserstein distance to
the exact marginal posteriors under the true model, in their SD, averaged over its parameters.
"""

import logging
import os
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import wasserstein_distance
from tqdm import tqdm

import abcrf_local
from abcrf_local.focusing.region import regions_of
from abcrf_local.focusing.start import OutOfReach
from abcrf_local.tables.selection import columns_by_name, take_rows
from benchmarks.as_written import init_as_written
from benchmarks.exact_models import PROBLEMS
from benchmarks.timing import ABCLOCAL, chosen_parts, compare, run_process

SEED, JOBS = 2701, 2
N_PRIOR, N_FOCUSED = 4000, 8000
ESTIMATORS = {
    "default": {},
    "global forest": {"method": "global", "axes": "lda"},
    "local-split forest": {"method": "local-split", "axes": "lda"},
}
RATIOS = [("N2", "N1"), ("N3", "N1"), ("N4", "N1"), ("ta", "N3"), ("ts", "N1")]  # of the template
N_TENFOLD = 8  # observations, the first of the 60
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


def share_held(problem, focus, row, points):
    """Of these points, in the regions of the row's model."""
    model, rows = row.models[row.labels[0]], take_rows(row, np.zeros(len(points), int))
    names = problem.names(model)
    rows.parameters[:, [*map(row.parameter_names.index, names)]] = problem.values(points, names)
    regions = regions_of(focus, model) if focus else []
    return np.all([region.holds(rows) for region in regions], axis=0).mean()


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
        except OutOfReach:  # one in a hundred fails the goodness of fit by chance
            print(f"observation {number} is answered from its prior rows")
        found, (draws,) = answers(problem, table, row)
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    truth, exact_draws = true_point(problem, row), exact_draws[row.models[row.labels[0]]]
    exact_low, exact_high = np.quantile(exact_draws, [0.05, 0.95], axis=0)
    return {
        "exact": exact,
        "exact draws": exact_draws,
        "TV": abs(found.posterior[0] - exact).sum() / 2,
        "W": distance(draws, exact_draws),
        "covered": (low <= truth) & (truth <= high),
        "exactly covered": (exact_low <= truth) & (truth <= exact_high),
        "mass covered": ((low <= exact_draws) & (exact_draws <= high)).mean(axis=0),
        "held": share_held(problem, table.focus, row, truth[None]),
        "mass held": share_held(problem, table.focus, row, exact_draws),
        "in interval": (found.low[0] - 0.01 <= exact) & (exact <= found.high[0] + 0.01),
    }


def against_exact(name, _data, n_observations=60, scale=1):
    problem = PROBLEMS[name]
    with tempfile.TemporaryDirectory() as folder:
        rows = simulated(problem.config(), n_observations, SEED, folder)
        table = simulated(problem.config(), scale * (N_PRIOR + N_FOCUSED), SEED + 1, folder)
        from_prior, prior_draws = answers(problem, table, rows)
    tasks = [(i, take_rows(rows, slice(i, i + 1))) for i in range(len(rows))]
    with ProcessPoolExecutor(JOBS) as pool:
        results = [*tqdm(pool.map(partial(focus_on, problem, scale), tasks), name, len(tasks))]
    found = {key: [each[key] for each in results] for key in results[0]}
    before = {
        "TV": abs(from_prior.posterior - found["exact"]).sum(axis=1) / 2,
        "W": [*map(distance, prior_draws, found["exact draws"])],
    }
    print(f"\n{name}, {scale * N_PRIOR:,} + {scale * N_FOCUSED:,} rows, {len(rows)} observations")
    for key, on_growth in (("TV", 0.05), ("W", 0.2)):
        now, then = np.mean(found[key]), np.mean(before[key])
        print(f"{key}: prior {then:.3f}; first {N_TENFOLD}: {np.mean(found[key][:N_TENFOLD]):.3f}")
        compare(f"{key}, focused", now, at_most=on_growth if name == "growth" else 0.6 * then)
    compare("largest TV", max(found["TV"]), at_most=0.3)
    compare("regions that hold the true parameters", np.mean(found["held"]), at_least=0.99)
    coverage = np.concatenate(found["covered"]).mean()
    compare("coverage of 90% intervals", coverage, at_least=0.87, at_most=0.93)
    print(f"  the exact posterior's own: {np.concatenate(found['exactly covered']).mean():.3f}")
    # The same two, averaged over the true values that the observations allow: far less noisy.
    compare("exact posterior within the regions", np.mean(found["mass held"]), at_least=0.99)
    coverage = np.concatenate(found["mass covered"]).mean()
    compare("exact posterior within 90% intervals", coverage, at_least=0.87, at_most=0.93)
    print(f"exact probabilities within 0.01 of the interval: {np.mean(found['in interval']):.1%}")


def focused_if_in_reach(row, table):
    out = table.with_name(f"focused-{row.indices[0]}-{table.name}")
    with suppress(OutOfReach):
        table = abcrf_local.focus(row, table, n_simulations=N_FOCUSED, out=out, jobs=1).path
    return table


def focus_on_coalescent(task):
    row, table = task
    return posterior_from(row, focused_if_in_reach(row, table))[0]


def posterior_from(rows, table):
    return abcrf_local.choose(
        rows, abcrf_local.fit(table, **QUIETLY), **QUIETLY
    ).prediction.posterior


def coalescent(_data, n_observations=8, n_runs=3, n_large=150_000):
    """No exact answer is known, so runs are compared with each other and with a large table."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(JOBS) as pool:
        init_as_written("coalescent", folder)
        sizes = [n_large, 100, *[N_PRIOR] * n_runs, *[N_PRIOR + N_FOCUSED] * 2 * n_runs]
        config = Path(folder, "abclocal.yaml")
        made = [
            abcrf_local.simulate(
                config, n_simulations=n, seed=SEED + i, out=Path(folder, f"{i}.h5"), jobs=JOBS
            ).path
            for i, n in enumerate(sizes)
        ]
        rows = abcrf_local.read_table(made[1])
        large, *prior = pool.map(partial(posterior_from, rows), [made[0], *made[2 + n_runs :]])
        chosen = np.flatnonzero(large.max(axis=1) < 0.9)[:n_observations]
        tasks = [(take_rows(rows, [i]), table) for table in made[2 : 2 + n_runs] for i in chosen]
        focused = np.reshape([*pool.map(focus_on_coalescent, tasks)], (n_runs, len(chosen), -1))
    large, prior = large[chosen], np.array(prior)[:, chosen]
    print(f"coalescent, {len(chosen)} observations that the large table leaves below 0.9")
    spreads = {}
    for name, runs in (("from the prior", prior), ("focused", focused)):
        spreads[name] = np.sqrt(runs.var(axis=0, ddof=1).sum(axis=1).mean() / 2)
        gap = abs(runs.mean(axis=0) - large).sum(axis=1).mean() / 2
        shift = (runs.mean(axis=0) - large).mean(axis=0).round(3)
        print(f"{name}: spread {spreads[name]:.3f}; TV of the mean from the large table {gap:.3f}")
        print(f"  TV of a run from the large table {abs(runs - large).sum(axis=2).mean() / 2:.3f}")
        print(f"  mean shift by model {shift}; runs {runs.round(2).tolist()}")
    print(f"large table: {large.round(2).tolist()}; true models {rows.labels[chosen]}")
    compare("spread, focused ÷ prior", spreads["focused"] / spreads["from the prior"], at_most=0.5)


def ratios_from(task):
    """The logarithms of `RATIOS`: (5%, median, 95%, truth) under the row's own model."""
    row, table, focused = task
    if focused:
        table = focused_if_in_reach(row, table)
    model = row.models[row.labels[0]]
    true = dict(zip(row.parameter_names, row.parameters[0], strict=True))
    draws = abcrf_local.estimate(row, table, model=model, **QUIETLY).draws
    found = np.quantile([draws[a][0] / draws[b][0] for a, b in RATIOS], [0.05, 0.5, 0.95], axis=1)
    return np.log([*found, [true[a] / true[b] for a, b in RATIOS]])


def coalescent_estimates(_data, n_observations=16):
    """The true values are known, and the exact posterior is not."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(JOBS) as pool:
        init_as_written("coalescent", folder)
        rows, small, large = (
            simulated(Path(folder, "abclocal.yaml"), n, SEED + 100 + i, folder)
            for i, n in enumerate([n_observations, N_PRIOR, N_PRIOR + N_FOCUSED])
        )
        for name, table, focused in (("from the prior", large, False), ("focused", small, True)):
            tasks = [(take_rows(rows, [i]), table.path, focused) for i in range(len(rows))]
            low, median, high, true = np.stack([*pool.map(ratios_from, tasks)], axis=1)
            print(
                f"{name}: 90% intervals span a factor of {np.exp((high - low).mean()):.2f} and "
                f"cover {np.mean((low <= true) & (true <= high)):.0%}; the median is off by a "
                f"factor of {np.exp(abs(median - true).mean()):.2f}"
            )


def estimators_at(task):
    number, row = task
    problem, found = PROBLEMS["growth"], {}
    exact = problem.exact(row.statistics[0], np.random.default_rng([SEED, number]))[0]
    with tempfile.TemporaryDirectory() as folder:
        table = simulated(problem.config(), N_PRIOR, SEED + 10 + number, folder)
        out = abcrf_local.focus(
            row, table, n_simulations=N_FOCUSED, out=Path(folder, "f.h5"), jobs=1
        )
        table = abcrf_local.read_table(out)
    for name, options in ESTIMATORS.items():
        fit = abcrf_local.fit(table, **options, **QUIETLY)
        if fit.near is None:
            return {}
        posterior = abcrf_local.choose(row, fit, **QUIETLY).prediction.posterior[0]
        near = fit.near.fit
        found[name] = abs(posterior - exact).sum() / 2, near.held_out.scores.log_loss, near.is_local
    return found


def estimators(_data, n_observations=10):
    """On `growth`: the learners, and what the local forests add, within the regions."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(JOBS) as pool:
        rows = simulated(PROBLEMS["growth"].config(), n_observations, SEED, folder)
        tasks = [(i, take_rows(rows, [i])) for i in range(len(rows))]
        results = [*filter(None, pool.map(estimators_at, tasks))]
    for name in ESTIMATORS:
        distance, loss, share = np.mean([each[name] for each in results], axis=0)
        print(
            f"{name}: TV {distance:.3f}, log-loss in the regions {loss:.3f}; neighbourhoods count "
            f"for {share:.0%} of {len(results)} observations"
        )


def overhead(_data):
    """The whole command, less what `simulate` needs for each further row."""
    with tempfile.TemporaryDirectory() as folder:
        init_as_written("coalescent", folder, seed=SEED)

        def seconds(*words):
            return run_process(ABCLOCAL, *words, "-q", "-j", 2, cwd=folder).seconds

        start = seconds("simulate", "-n", 2, "--out", "two.h5")
        per_row = (seconds("simulate", "-n", N_PRIOR) - start) / N_PRIOR
        whole = min(seconds("focus", "obs.txt", "-n", N_FOCUSED, "--force") for _ in range(2))
    print(f"focus on the coalescent template: {whole:.1f} s")
    compare("seconds outside the simulator", whole - per_row * N_FOCUSED, at_most=15)


def sbi(_data, n_observations=2):
    """The logistic model's parameters, on one core. SBI_PYTHON names a Python that has sbi."""
    problem, model = PROBLEMS["growth"], "logistic"
    config = problem.config()
    config["models"] = {model: config["models"][model]}
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        rows = simulated(config, n_observations, SEED, folder)
        np.save(Path(folder, "observed.npy"), rows.statistics)
        script = Path(__file__).parent / "peers/sbi_posteriors.py"
        run_process(os.environ["SBI_PYTHON"], script, folder, N_PRIOR, N_FOCUSED)
        theirs = np.load(Path(folder, "draws.npz"))
        for i, values in enumerate(rows.statistics):
            exact = problem.exact(values, np.random.default_rng(SEED))[1][model]
            start, out = time.process_time(), Path(folder, f"focused-{i}.h5")
            table = simulated(config, N_PRIOR, SEED + 1 + i, folder)
            abcrf_local.focus(values, table, n_simulations=N_FOCUSED, out=out, jobs=1)
            draws = abcrf_local.estimate(values, out, **QUIETLY).draws
            ours = np.log([draws[name][0] for name in problem.names(model)]).T
            found["focus"].append((distance(ours, exact), time.process_time() - start))
            for name in ("NPE", "SNPE"):
                found[name].append((distance(theirs[name][i], exact), theirs[f"{name} seconds"][i]))
    for name, figures in found.items():
        print("{}: W {:.2f}, in {:.0f} core-seconds".format(name, *np.mean(figures, axis=0)))


def main():
    parts = {name: partial(against_exact, name) for name in PROBLEMS}
    parts["tenfold"] = partial(against_exact, "growth", n_observations=N_TENFOLD, scale=10)
    parts |= {"coalescent": coalescent, "coalescent-estimates": coalescent_estimates}
    parts |= {"estimators": estimators, "overhead": overhead}
    usual = [*parts, *["sbi"] * ("SBI_PYTHON" in os.environ)]
    chosen, data = chosen_parts(__doc__, parts | {"sbi": sbi}, usual)
    for part in chosen:
        part(data)


if __name__ == "__main__":
    main()
