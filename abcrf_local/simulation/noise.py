"""Stopping a simulator whose noise does not come from the row's seed.

Rows that share their noise look far more informative than they are, and since their parameters
differ, nothing in the finished table shows it. So a suspect model is run in two fresh processes,
at the same parameters but with other seeds. Honest noise tells them apart at the first row.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from abcrf_local.config.models import Model
from abcrf_local.errors import InputError
from abcrf_local.simulation.execution.batches import Task, TaskResult
from abcrf_local.simulation.execution.source_code import fixed_seeds, may_be_random
from abcrf_local.simulation.execution.worker import Recipe, Worker
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.tables.selection import take_rows

log = logging.getLogger(__name__)

_CONTINUOUS_TRIALS, _DISCRETE_TRIALS = 8, 64  # whole numbers often agree by chance


def check_noise(plan: SimulationPlan, label: int, seconds: float) -> None:
    """Raise `InputError` if this model's rows, which take about `seconds`, would share noise."""
    model, recipe = plan.models[label], Recipe.of(plan)
    first, second = (Worker(replace(recipe, purpose=f"noise {number}")) for number in (1, 2))
    timeout = plan.config.document.timeout or max(60, 100 * seconds)
    agreed: list[tuple[Task, TaskResult]] = []
    n_failed = 0
    with ThreadPoolExecutor(2) as threads, closing(first), closing(second):
        for task in _trials(plan, label, timeout):
            one, other = threads.map(Worker.run, (first, second), (task, task))
            if one.failure or other.failure:  # the run itself reports failures
                if (n_failed := n_failed + 1) > len(agreed) + 2:
                    return
                continue
            if one.global_states & other.global_states:
                raise _shared_noise(model, "draws on a generator with a fixed seed")
            if not _same(one, other):
                _check_fixed_seeds(model, first, task)
                if not takes_seed(model) and not _same(one, first.run(task)):
                    _check_own_generator(model, first.recipe, task, _variety([one, other])[1])
                return
            agreed.append((task, one))
            n_distinct, whole = _variety([batch for _, batch in agreed])
            if not whole and n_distinct >= _CONTINUOUS_TRIALS:
                break
        if whole and n_distinct == 1:  # as for a rare event
            return
        task, before = agreed[0]
        if not (again := first.run(task)).failure and not _same(before, again):
            raise _shared_noise(model, "repeats the same noise in different processes")
    if may_be_random(model):
        raise _shared_noise(model, "gives the same statistics whatever the seed")


def _check_fixed_seeds(model: Model, worker: Worker, task: Task) -> None:
    """A fixed seed may serve part of the noise, such as the genealogy and not the mutations.

    The worker has run before, so whatever the plugin prepares only once is not reached again.
    """
    watched = frozenset(fixed_seeds(model.files))
    if watched and (line := worker.run(replace(task, watched=watched)).reached):
        raise _shared_noise(model, f"has a fixed seed ({Path(line[0]).name}, line {line[1]})")


def _check_own_generator(model: Model, recipe: Recipe, task: Task, is_discrete: bool) -> None:
    """The row's seed leaves some noise open. It must not run the same course in each process."""
    with closing(Worker(recipe)) as first, closing(Worker(recipe)) as second:
        n_trials = _DISCRETE_TRIALS if is_discrete else 1
        if all(_same(first.run(task), second.run(task)) for _ in range(n_trials)):
            raise _shared_noise(model, "repeats the same noise in different processes")
    log.warning(f"warning: the rows of model {model.name} cannot be repeated")


def _trials(plan: SimulationPlan, label: int, timeout: float) -> list[Task]:
    drawn = plan.blank_rows(np.full(_DISCRETE_TRIALS, label))
    rng = np.random.default_rng(plan.seed)
    drawn.parameters[:, plan.columns[label]] = plan.models[label].prior.draw(rng, len(drawn))
    return [
        Task(range(i, i + 1), take_rows(drawn, slice(i, i + 1)), timeout) for i in range(len(drawn))
    ]


def _variety(batches: list[TaskResult]) -> tuple[int, bool]:
    """How many different results there are, and whether all are whole numbers."""
    results = np.nan_to_num([each.rows.statistics[0] for each in batches if each.rows])
    return len(np.unique(results, axis=0)), not (results % 1).any()


def takes_seed(model: Model) -> bool:
    return "seed" in getattr(model.simulator, "placeholders", ())


def _same(one: TaskResult, other: TaskResult) -> bool:
    if not (one.rows and other.rows):
        return False
    return np.array_equal(one.rows.statistics, other.rows.statistics, equal_nan=True)


def _shared_noise(model: Model, finding: str) -> InputError:
    remedy = (
        "Pass {seed} to the program, and have it seed its generator with that"
        if not model.is_plugin
        else "Draw on `rng`, or seed the generator from it in each call, as in "
        "seed=int(rng.integers(1, 2**32))"
    )
    return InputError(
        f"{model.prior.place}: the simulator {finding}, so the rows would share their noise and "
        f"the probabilities would be overconfident. {remedy}. If all its randomness is meant to "
        "come from the priors, write `check_noise: false` in the config"
    )
