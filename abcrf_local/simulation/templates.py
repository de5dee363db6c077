"""`init`: a runnable project from one of the shipped configs."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.config.data_files import origin_of_summary
from abcrf_local.config.document import DEFAULT_CONFIG, load_config
from abcrf_local.errors import InputError, unknown
from abcrf_local.settings import DEFAULT_OBSERVATIONS
from abcrf_local.simulation.execution.batches import simulate_row
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.tables.atomic import refuse_existing, replacing
from abcrf_local.tables.observations.files import write_observations
from abcrf_local.tables.observations.observations import Observations

_PACKAGE = Path(__file__).parents[1]


def template_folder() -> Path:
    """In a wheel the configs are inside the package; in a checkout they are beside it."""
    packaged = _PACKAGE / "_configs"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "configs"


def template_names() -> list[str]:
    return sorted(path.stem for path in template_folder().glob("*.yaml"))


def init(
    template: str, folder: str | Path = ".", *, seed: int | None = None, force: bool = False
) -> dict[str, Any]:
    """Write `abclocal.yaml`, the files that it names, and an `obs.txt` simulated from it.

    Returns the files, and the model and parameters behind the observation.
    """
    if template not in template_names():
        raise InputError(unknown("template", template, template_names()))
    folder = Path(folder)
    config = load_config(template_folder() / f"{template}.yaml")
    plan = SimulationPlan(config, config.seed if seed is None else seed, purpose="observation")
    copies = {folder / DEFAULT_CONFIG: config.path} | {
        folder / file.relative_to(config.folder): file for file in plan.files
    }
    files = [*copies, folder / DEFAULT_OBSERVATIONS]
    for file in files:
        refuse_existing(file, force, "another folder")
    truth = simulate_row(plan, 0)
    statistics = truth.pop("statistics")
    for copy, original in copies.items():
        with replacing(copy) as draft:
            shutil.copyfile(original, draft)
    values = np.array([list(statistics.values())])
    provenance = {"report": ["This observation is the template's example, not real data."]}
    observations = Observations(
        ("example",),
        tuple(statistics),
        values,
        plan.design,
        provenance,
        {"example": True, "options": origin_of_summary(config)["options"]},
    )
    write_observations(folder / DEFAULT_OBSERVATIONS, observations)
    return {"files": [str(file) for file in files], **truth}
