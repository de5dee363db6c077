"""`init --from-diyabc`: writes the config, the observed statistics and a copy of the data."""

import shutil
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from abcrf_local.config.data_files import origin_of_summary
from abcrf_local.config.document import load_config
from abcrf_local.config.validation import parse_options
from abcrf_local.diyabc import markers, scenarios
from abcrf_local.diyabc.header import Header, read_diyabc_header
from abcrf_local.diyabc.layout import OneLine, config_text
from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.markers.marker_set import MarkerSet
from abcrf_local.popgen.options import CoalescentOptions
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.study import Study
from abcrf_local.tables.atomic import replacing, write_text
from abcrf_local.tables.observations.files import read_observations, write_observations
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.outputs import check_output

ROWS_PER_SCENARIO = 2000


def convert_project(
    header: str | Path, folder: str | Path = ".", force: bool = False, exact: bool = False
) -> list[str]:
    """Convert the project whose header is given. Returns notes on what was changed or left out.

    `exact` simulates just what DIYABC does: no errors in the genotypes, and nobody left out.
    """
    project, folder = read_diyabc_header(header), Path(folder)
    data = project.path.with_name(PureWindowsPath(project.data_file).name or "data")
    if not data.is_file():
        raise InputError(
            f"{project.path} names the data file {data.name}, which is not beside it; put it "
            "there, since the simulations copy its sample sizes and missing calls"
        )
    config, obs, copy = folder / "abclocal.yaml", folder / "obs.txt", folder / data.name
    in_place = copy.exists() and copy.samefile(data)
    for path in (config, obs) if in_place else (config, obs, copy):
        check_output(path, [project.path, data], force)

    notes: list[str] = []
    convert = markers.snp_options if project.snp_loci else markers.microsatellite_options
    options = convert(project, data, notes) | {"statistics": "diyabc", "generations": "diyabc"}
    _choose_observation(options, exact, notes)
    models = scenarios.model_entries(project, notes)
    marker_set = _read_data(project, options, data, notes)
    values = marker_set.summarize(marker_set.observed)
    notes += _compare_statistics(project, marker_set.statistics[0].names, values)
    priors = dict(project.priors)
    for group in project.groups:
        priors |= group.parameters if group.marker == "M" else {}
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
        tuple(marker_set.statistic_names),
        values[None],
        marker_set.design(),
        provenance=Study([marker_set]).provenance(),
        origin=origin_of_summary(load_config(config), [copy]),
    )
    write_observations(obs, observed)
    return notes


def _choose_observation(options: dict[str, Any], exact: bool, notes: list[str]) -> None:
    kind = options["markers"]["type"]
    if exact:
        options["markers"]["errors"] = "none"
        options["data"]["individuals"] = OneLine(screen=False)
        return
    options["statistics"] = ["diyabc"]
    options["statistics"] += ["fis"] * (kind != "pooled" and options["ploidy"] == 2)
    options["statistics"] += ["rare_alleles"] * (kind != "microsatellite")
    notes.append(
        "Unlike DIYABC, this simulates errors in the data, adds statistics that show them, and "
        "screens individuals. To compare with a DIYABC table, convert with --exact."
    )


def _read_data(project: Header, options: dict[str, Any], data: Path, notes: list[str]) -> MarkerSet:
    """Read the data as the config will, and lower the number of SNPs to those that are usable."""
    place = f"{project.path}: converted options"
    settings = parse_options(CoalescentOptions, options | {"populations": {"any": 1}}, place)
    marker_set = Study.of(Setup(settings, data.parent, place), data).sets[0]
    notes.append(f"{data.name}: {'; '.join(marker_set.report())}.")
    notes += [f"Warning: {warning}." for warning in marker_set.filter_report.warnings]
    wanted, found = settings.markers.count, marker_set.design()["loci"]
    if wanted and found < wanted:
        options["markers"]["count"] = found
        notes.append(f"Only {found:,} of the {wanted:,} SNPs asked for are usable, and are used.")
    return marker_set


def _compare_statistics(project: Header, names: list[str], values: np.ndarray) -> list[str]:
    if project.old_style:
        return [
            f"Replaced the {len(project.statistic_names)} old-style statistics by DIYABC-RF's "
            f"{len(names)}, so tables simulated with the old ones are not comparable."
        ]
    notes = []
    written = {name.replace("&", "."): name for name in project.statistic_names}
    if lost := [name for name in written if name not in names]:
        notes.append(f"These statistics of the header are not computed: {listing(lost)}.")
    shared = [name for name in written if name in names]
    if len(shared) < len(names):
        notes.append(
            f"Added {len(names) - len(shared)} statistics to the header's, as DIYABC-RF does."
        )
    if shared and (path := project.path.with_name("statobsRF.txt")).is_file():
        try:
            theirs = read_observations(path, [written[name] for name in shared]).values[0]
        except InputError as error:
            return [*notes, f"Could not compare the statistics with DIYABC's: {error}"]
        gaps = np.abs(theirs - values[[*map(names.index, shared)]])
        if gaps.max() < 1e-6:
            notes.append(f"All {len(shared)} observed statistics equal those of {path.name}.")
        else:
            notes.append(
                f"The observed statistics differ from {path.name}, most of all "
                f"{shared[gaps.argmax()]} (by {gaps.max():.3g}). Use that file with DIYABC's "
                "table, and obs.txt with a new one."
            )
    return notes
