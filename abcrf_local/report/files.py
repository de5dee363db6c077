"""The result files that programs read: JSON and TSV."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abcrf_local.errors import InputError
from abcrf_local.tables.atomic import write_text
from abcrf_local.tables.text.delimited import write_tsv

if TYPE_CHECKING:
    from abcrf_local.inference.estimation.estimates import Estimates

POSTERIOR, ESTIMATES = "posterior.tsv", "estimates.tsv"
RESULT, REPORT, FIGURES = "result.json", "report.html", "figures"
_PREDICTIVE = "predictive.tsv"
FIGURE_PREFIX = "abclocal-"


def check_folder(folder: str | Path | None, own_file: str, force: bool) -> None:
    """A command replaces its own earlier results, but not the other command's."""
    for other in {POSTERIOR, ESTIMATES} - {own_file}:
        if folder is not None and not force and (Path(folder) / other).exists():
            raise InputError(
                f"{folder} holds {other} from another command, whose {RESULT} and {REPORT} would "
                "be replaced; give another --out, or --force"
            )


def _start(folder: Path, result: dict[str, Any]) -> None:
    """Write the result, and remove any report of an earlier one, which might contradict it."""
    for stale in [
        folder / REPORT,
        folder / _PREDICTIVE,
        *folder.glob(f"{FIGURES}/{FIGURE_PREFIX}*"),
    ]:
        stale.unlink(missing_ok=True)
    write_text(folder / RESULT, json.dumps(result, indent=2, allow_nan=False) + "\n")


def _codes(warnings: Iterable[Mapping[str, str]]) -> str:
    return ",".join(warning["code"] for warning in warnings) or "none"


def write_choice(folder: Path, result: dict[str, Any]) -> None:
    _start(folder, result)
    names = result["models"]
    header = ["observation", "model"]
    header += [f"{part}_{name}" for part in ("posterior", "low", "high", "votes") for name in names]
    rows = (
        [
            verdict["name"],
            verdict["model"],
            *verdict["posterior"].values(),
            *(interval[end] for end in (0, 1) for interval in verdict["interval"].values()),
            *verdict["votes"].values(),
            verdict["goodness_of_fit"]["p_value"],
            _codes(verdict["warnings"]),
        ]
        for verdict in result["observations"]
    )
    write_tsv(folder / POSTERIOR, [*header, "goodness_of_fit", "warnings"], rows)


def write_estimates(folder: Path, estimates: "Estimates") -> None:
    result = estimates.to_json()
    _start(folder, result)
    summaries = [
        {
            "observation": observation["name"],
            "parameter": parameter,
            **summary,
            "goodness_of_fit": observation["goodness_of_fit"]["p_value"],
            "warnings": _codes(
                [
                    *observation["warnings"],
                    *[{"code": "uninformative"}] * (parameter in estimates.uninformative),
                ]
            ),
        }
        for observation in result["observations"]
        for parameter, summary in observation["parameters"].items()
    ]
    write_tsv(folder / ESTIMATES, list(summaries[0]), (summary.values() for summary in summaries))
    write_tsv(
        folder / "samples.tsv", ["observation", "parameter", "value", "weight"], _samples(estimates)
    )
    if estimates.predictive:
        header = ["observation", "statistic", "observed", "q02.5", "median", "q97.5", "share_below"]
        by_name = zip(estimates.observations.names, estimates.predictive_rows(), strict=True)
        write_tsv(
            folder / _PREDICTIVE, header, ((name, *row) for name, rows in by_name for row in rows)
        )


def _samples(estimates: "Estimates") -> Iterator[tuple]:
    for i, observation in enumerate(estimates.observations.names):
        for parameter, marginal in estimates.marginals.items():
            sample = marginal.posteriors[i]
            for value, weight in zip(sample.values.tolist(), sample.weights.tolist(), strict=True):
                yield observation, parameter, value, weight
