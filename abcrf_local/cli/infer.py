"""`fit`, `choose`, `evaluate`, `estimate` and `run`."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import abcrf_local
from abcrf_local.cli import options, summaries
from abcrf_local.settings import AXES, ESTIMATORS, METHODS, EstimateSettings, FitSettings

log = logging.getLogger(__name__)

_METHOD = click.Choice(METHODS, case_sensitive=False)
_COUNT = click.IntRange(min=1)
_SHARE = click.FloatRange(0, 1, min_open=True)


def _several(*decorators: Callable) -> Callable:
    def decorate(command: Callable) -> Callable:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _setting(flag: str, text: str, **details: Any) -> Callable:
    """An option whose default stays unset here, so that the config's value can apply."""
    default = getattr(FitSettings, flag[2:].replace("-", "_"))
    if details.get("multiple"):
        details["callback"] = lambda _context, _option, values: list(values) or None
    return click.option(
        flag, help=text + f"  [default: {default}]" * (default is not None), **details
    )


method = _setting("--method", "How neighbourhoods are found.", type=_METHOD)
statistics = _several(
    _setting(
        "--keep", "Use only these statistics: names or globs.", multiple=True, metavar="PATTERN"
    ),
    _setting("--drop", "Leave these statistics out.", multiple=True, metavar="PATTERN"),
)
settings = _several(
    _setting("--n-trees", "Trees per forest.", type=_COUNT),
    _setting(
        "--axes", "Axes added to the statistics.", type=click.Choice(AXES, case_sensitive=False)
    ),
    _setting("--groups", 'Compare sets of models: "1,2,3;4,5" or "old=1,2;new=3".'),
    _setting("--model-prior", 'Prior over models: "uniform", "0.5,0.3,0.2" or "a=2,b=1".'),
    statistics,
    _setting("--models", "Use only these models.", multiple=True, metavar="NAMES"),
    _setting("--rows", "Use only this many rows.", type=_COUNT),
    _setting("--n-held-out", "Rows on which the prior error is measured.", type=_COUNT),
    _setting("--n-candidates", "Statistics tried per split.  [default: √statistics]", type=_COUNT),
    _setting("--alpha", "Kernel methods: the bandwidth's quantile.", type=_SHARE),
    _setting("--min-node", "local-individuals: the first forest's node size.", type=_COUNT),
    _setting(
        "--n-neighbours", "For nearest-neighbours (1000), dynamic-voting (3000).", type=_COUNT
    ),
    _setting("--n-branches", "lazy: the most branches followed per tree.", type=_COUNT),
    _setting("--tree-share", "Voting methods: the share of best trees that vote.", type=_SHARE),
)
allow_stale = click.option(
    "--allow-stale", is_flag=True, help="Go on with files that no longer match their sources."
)
common = _several(allow_stale, options.seed, options.jobs, options.quiet, options.as_json)
report = click.option("--report/--no-report", default=True, help="Write report.html.")
full_report = click.option(
    "--full-report", is_flag=True, help="Add the checks that need further fits."
)


def _out(default: str, kind: click.Path, text: str) -> Callable:
    return click.option("--out", "-o", type=kind, default=default, show_default=True, help=text)


def _conclude(result: dict[str, Any], text: str, as_json: bool, out: Path) -> None:
    options.show(result, text, as_json)
    for line in summaries.warning_lines(result):
        log.warning("%s", line)
    log.info("wrote %s", out)


@click.command()
@click.argument("table", type=options.FILE, default="reference.h5")
@_several(
    method, settings, _out("fit.h5", options.FILE, "The fit to write."), options.force, common
)
def fit(table: Path, out: Path, as_json: bool, **given: Any) -> None:
    """Learn from a reference table, and measure the prior error.

    \b
    Example:
      abclocal fit reference.h5 --groups "1,2,3;4,5,6" --out groups.h5
    """
    from abcrf_local.inference.choice.verdicts import describe_fit

    fitted = abcrf_local.fit(table, out=out, **given)
    result = describe_fit(fitted)
    if stale := fitted.provenance["stale"]:
        result["stale"] = stale
    _conclude(result, summaries.fit_summary(result), as_json, out)


@click.command()
@click.argument("obs")
@click.option("--fit", type=options.FILE, default="fit.h5", show_default=True, help="From `fit`.")
@_several(
    _out("results", options.FOLDER, "The folder to write."),
    report,
    full_report,
    options.force,
    common,
)
def choose(obs: str, out: Path, as_json: bool, **given: Any) -> None:
    """Posterior probabilities and a report, for one observation or many.

    OBS is a file of observed statistics, or - for standard input.

    \b
    Example:
      abclocal choose obs.txt --fit groups.h5 --out results-groups
    """
    result = abcrf_local.choose(obs, out=out, **given).to_json()
    _conclude(result, summaries.choice_summary(result), as_json, out)


@click.command()
@click.argument("table", type=options.FILE, default="reference.h5")
@click.option(
    "--method", "methods", metavar="METHOD[:AXES]", multiple=True, show_default=True,
    default=("local-logit", "global:lda"), help="Repeat for each method; `fit --help` lists them.",
)  # fmt: skip
@click.option("--test", type=options.FILE, help="A table to test on.  [default: a fifth of TABLE]")
@_several(settings, common)
def evaluate(table: Path, as_json: bool, **given: Any) -> None:
    """Compare methods on held-out simulations.

    \b
    Example:
      abclocal evaluate --method local-logit --method local-split --method global:lda
    """
    lines = [asdict(line) for line in abcrf_local.evaluate(table, **given)]
    options.show({"methods": lines}, summaries.evaluation_summary(lines), as_json)


def _levels(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(","))) if text else ()
    except ValueError:
        raise click.BadParameter("write numbers with commas between, as in 0.025,0.975") from None


@click.command()
@click.argument("obs")
@click.option(
    "--table", type=options.FILE, default="reference.h5", show_default=True, help="The simulations."
)
@click.option("--model", help="The model; needed if the table has several.")
@click.option(
    "--parameter",
    "parameters",
    multiple=True,
    help="A parameter, or an expression such as t/N.  [default: all]",
)
@click.option(
    "--quantiles", callback=_levels, help="Quantiles beside 5%, 50% and 95%: 0.025,0.975."
)
@click.option(
    "--method", type=click.Choice(ESTIMATORS), default=EstimateSettings.method, show_default=True,
    help="`forest` is Raynal's; `adjusted` adds learned axes and a local regression.",
)  # fmt: skip
@click.option(
    "--n-trees",
    type=_COUNT,
    default=EstimateSettings.n_trees,
    show_default=True,
    help="Trees per forest.",
)
@click.option(
    "--n-predictive",
    type=_COUNT,
    help="Run a posterior predictive check with this many simulations.",
)
@_several(
    statistics,
    _out("estimates", options.FOLDER, "The folder to write."),
    report,
    options.force,
    common,
)
def estimate(obs: str, out: Path, as_json: bool, **given: Any) -> None:
    """Posteriors of one model's parameters.

    \b
    Example:
      abclocal estimate obs.txt --model 3 --parameter r --parameter "ta/N3"
    """
    given = {key: value for key, value in given.items() if value is not None}
    result = abcrf_local.estimate(obs, out=out, **given).to_json()
    _conclude(result, summaries.estimate_summary(result), as_json, out)


@click.command()
@click.argument("config", type=options.FILE, default="abclocal.yaml")
@click.option("-n", "--n-simulations", type=_COUNT, help="Rows of the reference table.")
@_several(
    method,
    settings,
    _out("results", options.FOLDER, "The folder to write."),
    report,
    full_report,
    options.force,
    common,
)
def run(config: Path, out: Path, as_json: bool, **given: Any) -> None:
    """Simulate, fit and choose in one go.

    It writes reference.h5 and fit.h5 too, and a rerun resumes the table.
    --force replaces the fit and the results, but never the table.

    \b
    Example:
      abclocal run abclocal.yaml -n 20000
    """
    result = abcrf_local.run(config, out=out, **given).to_json()
    _conclude(result, summaries.choice_summary(result), as_json, out)
