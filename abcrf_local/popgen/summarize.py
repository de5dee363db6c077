"""`summarize`: the observed statistics of a genotype file, as a config defines them."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from abcrf_local.config.data_files import data_files, origin_of_summary
from abcrf_local.config.document import DEFAULT_CONFIG, ConfigSource, load_config
from abcrf_local.config.models import build_simulators
from abcrf_local.errors import InputError
from abcrf_local.popgen.simulator import Coalescent, marker_set_class
from abcrf_local.tables.observations.files import holds_only_recorded, write_observations
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.outputs import check_output

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    observations: Observations
    report: list[str]  # what was kept and skipped, and by which rules
    skipped: dict[str, int]
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        observed = self.observations
        values = observed.values[0].tolist()
        return {
            **(observed.provenance or {}),
            "design": observed.design,
            "report": self.report,
            "warnings": self.warnings,
            "statistics": dict(zip(observed.statistic_names, values, strict=True)),
        }


def summarize(
    data: str | Path,
    config: ConfigSource = DEFAULT_CONFIG,
    *,
    out: str | Path | None = None,
    population_map: str | Path | None = None,
    force: bool = False,
) -> Summary:
    """Summarise a VCF, `.snp` or Genepop file, and write the statistics to `out` if given.

    Only `force` replaces a file that is not an earlier summary, and nothing replaces an input.
    """
    loaded, path = load_config(config), Path(data)
    models = [each for each in build_simulators(loaded).values() if isinstance(each, Coalescent)]
    if not models:
        raise InputError(f"{loaded.name}: `summarize` needs a config with `simulator: coalescent`")
    model, setup = models[0], models[0].setup
    if population_map is not None:
        options = setup.options.model_copy(deep=True)
        options.data.population_map = str(Path(population_map).absolute())
        setup = replace(setup, options=options)
    named = (setup.options.data.population_map, setup.options.data.regions)
    files = [path, *(setup.folder / name for name in named if name)]
    if out is not None and Path(out).is_file():
        inputs = [*files, loaded.path, *data_files(loaded)]
        check_output(out, inputs, force or holds_only_recorded(out))
    marker_set = marker_set_class(setup.options).read(setup, path)
    design, report, lines = marker_set.design(), marker_set.filter_report, marker_set.report()
    warnings = list(report.warnings)
    own_file = setup.options.data.file and setup.folder / setup.options.data.file
    if not (own_file and own_file.resolve() == path.resolve()):
        warnings += _mismatch(model, design, loaded.name)
    for warning in warnings:
        log.warning(f"warning: {path}: {warning}")
    values = marker_set.summarize(marker_set.observed)[None]
    observations = Observations(
        (path.name,),
        tuple(marker_set.statistic_names),
        values,
        design,
        provenance=report.provenance(lines),
        origin=origin_of_summary(loaded, [file for file in files if file.is_file()]),
    )
    if out is not None:
        write_observations(out, observations)
    return Summary(observations, lines, dict(report.skipped), warnings)


def _mismatch(model: Coalescent, design: dict[str, Any], config_name: str) -> list[str]:
    remedy = "name this file under `options.data` so that the simulations copy its design"
    try:
        simulated = model.marker_set.design()
    except InputError:
        return [f"{config_name} has no complete design to compare it with; {remedy}"]
    differences = "; ".join(
        f"{key} is {found} here but {simulated.get(key)} there"
        for key, found in design.items()
        if found != simulated.get(key)
    )
    refusal = f"its design differs from that of {config_name}, so `choose` will refuse it"
    return [f"{refusal} ({differences}); {remedy}"] if differences else []
