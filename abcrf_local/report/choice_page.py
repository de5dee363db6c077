"""`report.html` for a model choice."""

import json
from pathlib import Path
from typing import Any

from abcrf_local.inference.choice.explanation import N_DETAILED, Explanation
from abcrf_local.inference.choice.verdicts import Choice
from abcrf_local.report import choice_charts
from abcrf_local.report.charts import write_page
from abcrf_local.report.scenario_chart import scenario_chart
from abcrf_local.report.wording import tally_sentence
from abcrf_local.settings import FitSettings

MAX_LISTED = 2000
_MAX_SCENARIOS = 30
_ALWAYS_SHOWN = ("method", "axes", "n_trees", "seed")  # other settings only if they were changed


def write_choice_report(
    folder: Path, choice: Choice, result: dict[str, Any], explanation: Explanation
) -> None:
    fit = choice.fit
    names, features = fit.comparison.names, fit.features.names
    observations = [verdict.name for verdict in choice.observations]
    table, medians = fit.provenance["table"], explanation.median_parameters
    described = table.get("simulators") or {}
    drawn = [model for model in medians if "scenario" in described.get(model, {})][:_MAX_SCENARIOS]
    charts = {
        "views": [
            choice_charts.view_chart(kind, view, names, observations)
            for kind, view in explanation.views.items()
        ],
        "quality": [
            choice_charts.confusion_chart(fit.held_out.scores.confusion, names),
            choice_charts.calibration_chart(fit.held_out),
            choice_charts.trees_chart(fit.held_out),
        ],
        "importance": [
            choice_charts.importance_chart(
                "importance",
                "Over the whole table",
                "The statistics that tell the models apart in general.",
                explanation.importance,
                explanation.noise_importance,
                features,
            ),
            *(
                choice_charts.importance_chart(
                    f"importance-{i + 1}",
                    f"For {observations[i]}",
                    "The statistics that settled the model along this observation's own branches.",
                    shares,
                    shares[:0],
                    features,
                )
                for i, shares in enumerate(explanation.local_importance)
            ),
        ],
        "scenarios": [
            scenario_chart(i, model, described[model]["scenario"], medians[model])
            for i, model in enumerate(drawn)
        ],
    }
    if explanation.learning_curve:
        charts["quality"].append(choice_charts.table_size_chart(explanation.learning_curve))
    settings = {
        key: value
        for key, value in vars(fit.settings).items()
        if key in _ALWAYS_SHOWN or value != getattr(FitSettings, key)
    }
    write_page(
        folder,
        "choice.html",
        charts,
        result=result,
        tally=tally_sentence(result),
        n_detailed=N_DETAILED,
        max_listed=MAX_LISTED,
        standard=explanation.standard and explanation.standard.to_json(),
        settings={
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in settings.items()
        },
        versions=fit.provenance["versions"],
        table=table,
    )
