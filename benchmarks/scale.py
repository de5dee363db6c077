"""Default `fit` and `choose` as tables grow in rows, statistics, models and observations."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from abcrf_local.tables.observations.files import write_observations
from abcrf_local.tables.store import write_table
from benchmarks.timing import ABCLOCAL, compare, run_process
from tests.truth.problems import as_observations, as_table

#: rows, statistics, models, observations
SHAPES = {
    "rows": [(10_000, 130, 6, 1), (100_000, 130, 6, 1), (1_000_000, 130, 6, 1)],
    "shapes": [(300, 3, 2, 1), (10_000, 2000, 3, 1), (20_000, 50, 20, 1), (10_000, 130, 6, 10_000)],
}


def bent(rng, n_rows, n_statistics, n_models):
    """Correlated statistics that are noisy, non-linear views of eight hidden values."""
    design = np.random.default_rng(0)
    labels = rng.integers(n_models, size=n_rows)
    hidden = rng.normal(size=(n_rows, 8)) + 0.7 * design.normal(size=(n_models, 8))[labels]
    hidden[:, :4] *= np.sign(hidden[:, 4:])
    statistics = np.empty((n_rows, n_statistics))
    for j in range(n_statistics):
        statistics[:, j] = np.tanh(hidden @ design.normal(0, 0.4, 8)) + rng.normal(0, 0.1, n_rows)
    return labels, statistics


def measure(folder, n_rows, n_statistics, n_models, n_observations):
    rng = np.random.default_rng(2027)
    write_table(folder / "reference.h5", as_table(*bent(rng, n_rows, n_statistics, n_models)))
    write_observations(
        folder / "obs.txt", as_observations(bent(rng, n_observations, n_statistics, n_models)[1])
    )
    fit = run_process(ABCLOCAL, "fit", "--quiet", "--json", cwd=folder)
    choose, report = (
        run_process(ABCLOCAL, "choose", "obs.txt", "--quiet", flag, cwd=folder)
        for flag in ("--no-report", "--report")
    )
    print(
        f"{n_rows:,} × {n_statistics:,}, {n_models} models, {n_observations:,} observations: "
        f"fit {fit.seconds:.1f} s, {fit.peak_megabytes:.0f} MB; choose {choose.seconds:.1f} s, "
        f"with the report {report.seconds:.1f} s; error "
        f"{json.loads(fit.output)['prior_error']:.1%}",
        flush=True,
    )
    return fit, choose, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SHAPES, action="append")
    for name in parser.parse_args().only or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            runs = [measure(Path(folder), *shape) for shape in SHAPES[name]]
        if name == "rows":
            (_, _, usual), (smaller, _, _), (fit, _, choose) = runs
            compare("fit on a million rows, MB", fit.peak_megabytes, at_most=4000)
            compare("its time over that on 100,000", fit.seconds / smaller.seconds, at_most=12)
            compare("its report over that on 10,000", choose.seconds / usual.seconds, at_most=8)


if __name__ == "__main__":
    main()
