"""`init --from-diyabc`: writes the config, the observed statistics and a copy of the data."""

import shutil
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from abcrf_local.config.data_files import origin_of_summary
from abcrf_local.config.document import load_config
from abcrf_local.config.validation import parse_options
from abcrf_local.diyabc import markers, scenarios
from abcrf_local.diyabc.comparison import compare_statistics
from abcrf_local.diyabc.header import Header, read_diyabc_header
from abcrf_local.diyabc.layout import OneLine, config_text
from abcrf_local.errors import InputError
from abcrf_local.popgen.findings import warnings_of
from abcrf_local.popgen.options import CoalescentOptions
from abcrf_local.popgen.readers.genepop import read_genepop
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.study import Study
from abcrf_local.settings import DEFAULT_CONFIG, DEFAULT_OBSERVATIONS
from abcrf_local.tables.atomic import replacing, write_text
from abcrf_local.tables.observations.files import write_observations
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.outputs import check_output

ROWS_PER_SCENARIO = 2000


def convert_project(
    header: str | Path, folder: str | Path = ".", force: bool = False, exact: bool = False
) -> list[str]:
    """Convert the project whose header is given. Returns notes on what was changed or left out.

    `exact` simulates just what DIYABC does: no background, no errors, and nobody left out.
    """
    project, folder = read_diyabc_header(header), Path(folder)
    data = project.path.with_name(PureWindowsPath(project.data_file).name or "data")
    if not data.is_file():
        raise InputError(
            f"{project.path} names the data file {data.name}, which is not beside it; put it "
            "there, since the simulations copy its sample sizes and missing calls"
        )
    config, obs, copy = folder / DEFAULT_CONFIG, folder / DEFAULT_OBSERVATIONS, folder / data.name
    if copy in (config, obs):
        raise InputError(
            f"{data} is named like a file of the new project; rename it, in the header too"
        )
    in_place = copy.exists() and copy.samefile(data)
    for path in (config, obs) if in_place else (config, obs, copy):
        check_output(path, [project.path, data], force)

    notes: list[str] = []
    file = None if project.snp_loci else read_genepop(data)
    if file is None:
        options = markers.snp_options(project, data, exact, notes)
    else:
        options = markers.genepop_options(project, file, data, exact, notes)
    options["generations"] = "diyabc"
    _describe_observation(project, options, exact, notes)
    models = scenarios.model_entries(project, notes)
    study = _read_data(project, options, data, notes)
    values = study.observed_statistics()
    by_name = dict(zip(study.statistic_names, values, strict=True))
    diyabcs = {name: by_name[name] for each in study.sets for name in each.statistics[0].names}
    notes += compare_statistics(project, file, diyabcs, exact)
    priors = dict(project.priors)
    for group in project.groups:
        priors |= group.parameters if any(e.group == group.number for e in project.loci) else {}
    content = {
        "simulator": "coalescent",
        "n_simulations": ROWS_PER_SCENARIO * len(models),
        "seed": 1,
        "options": options,
        "priors": {name: scenarios.prior_entry(prior) for name, prior in priors.items()},
        "conditions": scenarios.shared_conditions(project),
        "models": models,
    }
    comments = [f"Converted from DIYABC's {project.path.name}.", *(f"- {note}" for note in notes)]
    if not in_place:
        with replacing(copy) as draft:
            shutil.copyfile(data, draft)
    write_text(config, config_text(comments, content))
    observed = Observations(
        (data.name,),
        tuple(study.statistic_names),
        values[None],
        study.design(),
        provenance=study.provenance(),
        origin=origin_of_summary(load_config(config)),
    )
    write_observations(obs, observed)
    return notes


def _describe_observation(
    project: Header, options: dict[str, Any], exact: bool, notes: list[str]
) -> None:
    if exact:
        options["data"]["individuals"] = OneLine(screen=False)
        options["background"] = "none"
        return
    sequences = (
        " Sequences follow the standard substitution models, and their gaps are unknown bases."
    )
    notes.append(
        "Unlike DIYABC, this simulates unwritten history and errors in the data and, where the "
        "markers allow, adds statistics that show them and screens individuals."
        f"{sequences * any(group.marker == 'S' for group in project.groups)} To compare with a "
        "DIYABC table, convert with --exact."
    )


def _read_data(project: Header, options: dict[str, Any], data: Path, notes: list[str]) -> Study:
    """Read the data as the config will, and lower the numbers of SNPs to those that are usable."""
    place = f"{project.path}: converted options"
    settings = parse_options(CoalescentOptions, options | {"populations": {"any": 1}}, place)
    study = Study.of(Setup(settings, data.parent, place))
    for each in study.sets:
        group = f", group {each.setup.name}" if each.setup.name else ""
        lines = (finding.line() for finding in each.findings() if not finding.warns)
        notes.append(f"{data.name}{group}: {'; '.join(lines)}.")
    notes += [f"Warning: {warning}." for warning in warnings_of(study.findings)]
    if project.snp_loci:
        entry, usable = options["markers"], np.bincount(study.sets[0].sampled.kinds).tolist()
        counts, keys = (entry, ["count"]) if "count" in entry else (entry["inheritance"],) * 2
        for key, found in zip(list(keys), usable, strict=True):
            if found < counts[key]:
                asked = f"{counts[key]:,} {'SNPs' if key == 'count' else f'{key} SNPs'} asked for"
                notes.append(f"Only {found:,} of the {asked} are usable, and are used.")
                counts[key] = found
    return study
