"""Whole processes beside abcrf and abcranger, and a further observation beside scikit-learn.

The peers are run if RSCRIPT (with abcrf) and ABCRANGER_PYTHON (with pyabcranger) are set.
"""

import json
import os
import tempfile
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

import abcrf_local
from abcrf_local.parallel.cores import resolve_jobs
from abcrf_local.settings import METHODS
from benchmarks.timing import ABCLOCAL, best_seconds, chosen_parts, compare, run_process
from tests.truth.problems import as_observations, draw, published

PEERS = Path(__file__).with_name("peers")


def prepare(frame, first, n_rows, folder):
    """Write a table and an observation from beyond it, for the peers and for us."""
    frame[:n_rows].to_csv(folder / "table.csv", index=False)
    frame.iloc[-1:, first:].to_csv(folder / "obs.csv", index=False)
    parameters = ",".join(frame.columns[1:first])
    run_process(ABCLOCAL, "import", "table.csv", "--parameters", parameters, "--quiet", cwd=folder)


def ours(folder, *arguments):
    """The faster of two runs, the first of which may have had to compile."""
    runs = [run_process(ABCLOCAL, *arguments, "--quiet", "--json", cwd=folder) for _ in range(2)]
    return min(runs, key=lambda run: run.seconds)


def peers(folder, job):
    files = ("table.csv", "obs.csv", resolve_jobs(None))
    commands = {"abcrf": (os.environ.get("RSCRIPT"), PEERS / "abcrf.R", job)}
    if job == "choose":
        commands["abcranger"] = (os.environ.get("ABCRANGER_PYTHON"), PEERS / "abcranger.py")
    runs = {
        name: run_process(*command, *files, cwd=folder)
        for name, command in commands.items()
        if command[0]
    }
    for name, run in runs.items():
        print(
            f"{name}: {run.seconds:.1f} s, {run.peak_megabytes:.0f} MB, prints "
            f"{run.output.split()[-1]}"
        )
    return min(runs.values(), key=lambda run: run.seconds, default=None)


def choice(data, folder):
    prepare(*published(data, "collin"), 12_000, folder)
    peer = peers(folder, "choose")
    for options, target in ((("--method", "global", "--axes", "lda"), 15), ((), 10)):
        fit, choose = (
            ours(folder, "fit", *options),
            ours(folder, "choose", "obs.csv", "--no-report"),
        )
        result = json.loads(choose.output)
        error = result.get("vote_error", result["prior_error"])
        print(
            f"{result['method']}: fit {fit.seconds:.2f} s, {fit.peak_megabytes:.0f} MB; choose "
            f"{choose.seconds:.2f} s; error {error:.4f}"
        )
        if peer:
            compare(
                "  times faster", peer.seconds / (fit.seconds + choose.seconds), at_least=target
            )
        if peer and options:
            compare(
                "  points of error apart",
                100 * abs(error - float(peer.output.split()[-1])),
                at_most=0.7,
            )
    compare(
        "seconds that the report adds",
        ours(folder, "choose", "obs.csv").seconds - choose.seconds,
        at_most=5,
    )


def estimation(data, folder):
    frame, first = published(data, "pudlo")
    prepare(frame[frame["model"] == 3], first, 2500, folder)
    peer, run = peers(folder, "estimate"), ours(folder, "estimate", "obs.csv", "--no-report")
    print(
        f"estimate: {run.seconds:.2f} s; with the report "
        f"{ours(folder, 'estimate', 'obs.csv').seconds:.2f} s"
    )
    if peer:
        compare("  times faster", peer.seconds / run.seconds, at_least=5)


def further_observations(_data, _folder, n_trees=100, n_more=20):
    table, _, statistics, _ = draw("balanced", 2027, 1 + n_more)
    forest = RandomForestClassifier(n_trees, n_jobs=resolve_jobs(None))
    peer = best_seconds(lambda: forest.fit(table.statistics, table.labels), 1)
    print(f"scikit-learn, {n_trees} trees on 10,000 × 120: {peer:.2f} s")
    for method in METHODS:
        fit = abcrf_local.fit(
            table, out=None, method=method, axes="none", n_trees=n_trees, n_held_out=1
        )
        one, many = (
            best_seconds(
                lambda rows=rows, fit=fit: abcrf_local.choose(as_observations(rows), fit, out=None),
                2,
            )
            for rows in (statistics[:1], statistics)
        )
        name = f"{method} (the first takes {one:.2f} s): further observations per forest"
        compare(name, peer * n_more / max(many - one, 1e-3), at_least=50)


def main():
    parts = {"choice": choice, "estimation": estimation, "observations": further_observations}
    chosen, data = chosen_parts(__doc__, parts, ["observations"])
    for part in chosen:
        with tempfile.TemporaryDirectory() as folder:
            part(data, Path(folder))


if __name__ == "__main__":
    main()
