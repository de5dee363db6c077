"""Whether the intervals, the goodness-of-fit test and the parameter posteriors keep their word."""

import re
from dataclasses import replace

import numpy as np
from scipy.stats import kstest

import abcrf_local
from abcrf_local.tables.selection import take_rows
from benchmarks.timing import chosen_parts, compare
from tests.truth.problems import (
    as_observations,
    as_table,
    cross_validation,
    draw,
    growth,
    published,
)


def predictions(table, statistics, **options):
    fit = abcrf_local.fit(table, out=None, **options)
    return abcrf_local.choose(as_observations(statistics), fit, out=None).prediction


def spread_over_tables(name, tables, statistics, **options):
    """The winner's interval beside its spread over independent tables."""
    runs = [predictions(table, statistics, seed=i, **options) for i, table in enumerate(tables)]
    rows, winner = np.arange(len(statistics)), np.mean([run.posterior for run in runs], 0).argmax(1)
    p, low, high = (
        np.array([getattr(run, part)[rows, winner] for run in runs])
        for part in ("posterior", "low", "high")
    )
    others = (p.sum(0) - p) / (len(runs) - 1)
    covered = np.mean((low - 1e-4 <= others) & (others <= high + 1e-4))
    ratio = np.sqrt(np.mean((high - low) ** 2) / p.var(0, ddof=1).mean()) / 3.92
    print(f"{name} {options}: covers {covered:.1%}; width {ratio:.2f} × spread", flush=True)
    return covered


def _tables(name, seed):
    """Eight independent tables, and 300 observations."""
    if name == "growth":
        *tables, last = (growth(np.random.default_rng([seed, i]), 6000) for i in range(9))
        return tables, last.statistics[:300]
    return [draw(name, seed + i, 1)[0] for i in range(8)], draw(name, 1, 300)[2]


def constants(_data):
    """The problems on which the intervals' scale constants are set."""
    for name, options in [
        ("talk", {}), ("counts", {}), ("skewed", {}), ("tiny", {}), ("growth", {}),
        ("talk", {"method": "global", "axes": "lda"}),
        ("counts", {"method": "global", "axes": "none"}),
    ]:  # fmt: skip
        spread_over_tables(name, *_tables(name, 100), **options)


def intervals(data):
    """How often an interval covers the mean of the other tables' answers, on other problems."""
    names = ("balanced-clean", "sphere", "many-models", "interactions", "wide-sparse")
    cases = {name: _tables(name, 2027) for name in names}
    for name in ("pudlo", "collin") if data else ():
        table, _, statistics, _ = cross_validation(data, name, 2027, 300)[0]
        cases[name] = [take_rows(table, slice(i, None, 6)) for i in range(6)], statistics
    for name, case in cases.items():
        compare("  from 93.5%", abs(spread_over_tables(name, *case) - 0.935), at_most=0.035)


def goodness_of_fit(data):
    rng = np.random.default_rng(2027)
    table, _, statistics, _ = cross_validation(data, "pudlo", 2027, 2500)[0]
    fit = abcrf_local.fit(table, out=None, n_trees=50)

    def placed(values):
        return abcrf_local.choose(as_observations(values), fit, out=None).prediction.placement

    usual = placed(statistics)
    compare("share flagged among the prior's own draws", usual.outside.mean(), at_most=0.02)
    compare(
        "their p-values' distance from uniform",
        kstest(usual.p_values, "uniform").statistic,
        at_most=0.04,
    )
    chosen = rng.random(statistics.shape).argsort(1) < 10
    shifted = statistics + chosen * 5 * table.statistics.std(0)
    compare(
        "share flagged, ten statistics shifted by 5 SD",
        placed(shifted).outside.mean(),
        at_least=0.95,
    )
    compare(
        "share flagged, statistics from different rows",
        placed(rng.permuted(statistics, axis=0)).outside.mean(),
        at_least=0.95,
    )


def joint_coverage(draws, truth):
    """How often the truth lies in the ellipsoid that holds 90% of the draws (points, draws, …)."""
    centre = draws.mean(axis=1, keepdims=True)
    deviations = np.concatenate([truth[:, None], draws], axis=1) - centre
    whitened = np.linalg.solve(
        deviations.swapaxes(1, 2)[..., 1:] @ deviations[:, 1:], deviations.swapaxes(1, 2)
    ).swapaxes(1, 2)
    distances = (deviations * whitened).sum(axis=2)
    return np.mean((distances[:, 1:] < distances[:, :1]).mean(axis=1) < 0.9)


def parameters(data):
    frame, first = published(data, "pudlo")
    frame = frame[frame["model"] == 3]
    values, statistics = frame.iloc[:, 1:first].to_numpy(float), frame.iloc[:, first:].to_numpy()
    table = as_table(np.zeros(2500, int), statistics[:2500])
    table = replace(table, parameter_names=tuple(frame.columns[1:first]), parameters=values[:2500])
    for method, seeds in (("forest", [1]), ("adjusted", range(1, 6))):
        figures, joint = [], []
        for seed in seeds:
            found = abcrf_local.estimate(
                as_observations(statistics[2500:]), table, out=None, method=method, seed=seed
            )
            joint.append(joint_coverage(np.dstack([*found.draws.values()]), values[2500:]))
            for marginal, truth in zip(found.marginals.values(), values[2500:].T, strict=True):
                means = np.array([sample.mean for sample in marginal.posteriors])
                low, high = np.transpose([s.quantiles([0.05, 0.95]) for s in marginal.posteriors])
                sd, covered = marginal.prior.std(), (low <= truth) & (truth <= high)
                figures.append(
                    [
                        np.sqrt(np.mean((means - truth) ** 2)) / sd,
                        covered.mean(),
                        (high - low).mean() / sd,
                    ]
                )
        rmse, coverage, width = np.mean(figures, axis=0)
        print(f"{method}: RMSE {rmse:.3f}, coverage {coverage:.3f}, width {width:.3f}", flush=True)
    compare("RMSE in prior SD", rmse, at_most=0.408)
    compare("coverage's distance from 90.5%", abs(coverage - 0.905), at_most=0.025)
    compare("width in prior SD", width, at_most=1.35)
    compare(
        f"joint coverage {np.mean(joint):.3f}, from 90%", abs(np.mean(joint) - 0.9), at_most=0.03
    )


def known_truth(data):
    """Collin's example data beside the values that its first line says it was simulated at."""
    project = data / "collin" / "indseq"
    title = next(project.glob("*.snp")).read_text().partition("\n")[0].replace("t431", "t4")
    truth = {name: float(value) for name, value in re.findall(r" (\w+)=([\d.]+)", title)}
    frame, first = published(data, "collin")
    frame = frame[frame["model"] == 3]
    table = replace(
        as_table(np.zeros(len(frame), int), frame.iloc[:, first:].to_numpy()),
        statistic_names=tuple(frame.columns[first:]),
        parameter_names=tuple(frame.columns[1:first]),
        parameters=frame.iloc[:, 1:first].to_numpy(float),
    )
    truth |= {
        f"{t}/{n}": truth[t] / truth[n] for t, n in (("t4", "N4"), ("t32", "N3"), ("t21", "N2"))
    }
    found = abcrf_local.estimate(project / "statobsRF.txt", table, parameters=list(truth), out=None)
    for name, value in truth.items():
        low, median, high = found.marginals[name].posteriors[0].quantiles([0.05, 0.5, 0.95])
        verdict = "inside" if low <= value <= high else "OUTSIDE"
        print(f"{name}: {value:.4g} is {verdict} {low:.4g} to {high:.4g} (median {median:.4g})")


def main():
    parts = {
        "constants": constants,
        "intervals": intervals,
        "fit": goodness_of_fit,
        "parameters": parameters,
        "truth": known_truth,
    }
    chosen, data = chosen_parts(__doc__, parts, ["intervals"])
    for part in chosen:
        part(data)


if __name__ == "__main__":
    main()
