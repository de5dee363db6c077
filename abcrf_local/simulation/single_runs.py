"""Simulations outside a table: replaying a row, given parameters, and pseudo-observations."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from abcrf_local.config.document import DEFAULT_CONFIG, Config, ConfigSource, load_config
from abcrf_local.errors import InputError, listing
from abcrf_local.simulation.checkpoint import arranged
from abcrf_local.simulation.execution.batches import simulate_row
from abcrf_local.simulation.execution.dispatch import Dispatcher
from abcrf_local.simulation.execution.executors import open_executor
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.provenance import definition_changes, refuse_older_simulator
from abcrf_local.simulation.runner import SimulationError
from abcrf_local.tables.selection import columns_by_name, take_rows
from abcrf_local.tables.table import Table


def replay(
    config: ConfigSource = DEFAULT_CONFIG,
    *,
    row: int,
    seed: int | None = None,
    model: str | None = None,
) -> dict[str, Any]:
    """Simulate one row (from 1) in this process, letting the simulator's exceptions through."""
    config = load_config(config).overridden(seed=seed)
    if row < 1:
        raise InputError(f"row is {row}; rows count from 1")
    plan = SimulationPlan(config, config.seed, model)
    return {"row": row, "seed": config.seed, **simulate_row(plan, row - 1)}


def simulate_at(
    config: ConfigSource,
    model: str,
    parameter_rows: Mapping[str, Any] | Sequence[Mapping[str, float]],
    seed: int = 1,
    jobs: int | None = None,
) -> Table:
    """Simulate one data set for each set of parameters, given as columns or as rows.

    Constants and derived values are filled in, and names that the model lacks are ignored.
    Parameters with a default prior, such as rates of error, are drawn unless they are given.
    """
    config = load_config(config)
    plan = SimulationPlan(config, seed, model, purpose="given parameters")
    drawn = _complete(plan, parameter_rows)
    rows, parts = range(len(drawn)), {}
    with closing(open_executor(plan, len(rows), jobs)) as executor:
        dispatcher = Dispatcher(executor, rows, [rows], config.document.timeout, drawn)
        for start, batch in dispatcher.batches():
            if failure := batch.failure:
                at = plan.describe_row(take_rows(drawn, np.array([start + failure.offset])))
                raise SimulationError(f"a simulation failed: {failure.cause}\n{at}")
            if batch.rows:
                parts[start] = batch.rows
    names = parts[0].statistic_names
    statistics = np.vstack([arranged(parts[start], names) for start in sorted(parts)])
    return replace(drawn, statistic_names=names, statistics=statistics)


def plan_like(table: Table, config: Config, seed: int) -> SimulationPlan:
    """The config's plan, if its rows would be of this table's kind. Weights do not matter."""
    then = table.metadata["definition"]
    plan = SimulationPlan(config, seed, then["--model"])
    models = {
        name: model | {"weight": then["models"].get(name, model)["weight"]}
        for name, model in plan.definition["models"].items()
    }
    if changes := definition_changes(then, plan.definition | {"models": models}):
        refuse_older_simulator(table.metadata, plan, table.path or "the table")
        raise InputError(f"{config.name} has changed since the table was made: {changes}")
    return plan


def simulator_like(
    table: Table, config: Config, seed: int, jobs: int | None
) -> Callable[[str, Mapping[str, np.ndarray]], np.ndarray]:
    """A function from a model and its parameters to further statistics like those of this table."""
    plan_like(table, config, seed)

    def simulate(model: str, parameters: Mapping[str, np.ndarray]) -> np.ndarray:
        rows = simulate_at(config, model, parameters, seed, jobs)
        return columns_by_name(rows.statistics, rows.statistic_names, table.statistic_names)

    return simulate


def _complete(plan: SimulationPlan, given: Any) -> Table:
    """The given parameters in the form of `SimulationPlan.draw`."""
    prior = plan.models[0].prior
    if not hasattr(given, "keys"):
        n_rows = len(given)
        given = {name: [row[name] for row in given] for name in (given[0] if given else ())}
    else:
        n_rows = max((np.size(given[name]) for name in given), default=0)
    if not n_rows:
        raise InputError("no parameters to simulate at; give at least one row")
    columns: dict[str, Any] = {n: m.low for n, m in prior.marginals.items() if m.low == m.high}
    columns |= {name: given[name] for name in prior.marginals if name in given}
    rng = np.random.default_rng(plan.seed)
    for name in plan.models[0].simulator.default_priors():
        if name in prior.marginals and name not in columns:
            columns[name] = prior.marginals[name].draw(rng, n_rows)
    if lacking := [name for name in prior.marginals if name not in columns]:
        raise InputError(f"{prior.place}: no values were given for {listing(lacking)}")
    columns |= {name: np.rint(columns[name]) for name in prior.whole_names}
    for name, expression in prior.derived.items():
        columns[name] = expression(columns)
    drawn = plan.blank_rows(np.zeros(n_rows, np.int32))
    for column, name in enumerate(prior.names):
        drawn.parameters[:, column] = columns[name]
    return drawn
