"""Simulations outside a table: replaying a row, given parameters, and pseudo-observations."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from abcrf_local.config.document import DEFAULT_CONFIG, ConfigSource, load_config
from abcrf_local.errors import InputError, listing
from abcrf_local.simulation.checkpoint import arrange
from abcrf_local.simulation.execution.batches import BatchSimulator, name_statistics
from abcrf_local.simulation.execution.dispatch import Dispatcher
from abcrf_local.simulation.execution.executors import open_executor
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.provenance import definition_of
from abcrf_local.simulation.runner import SimulationError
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


def simulate_row(plan: SimulationPlan, row: int) -> dict[str, Any]:
    """The model, parameters and statistics of one row."""
    ((label, parameters),) = plan.unpack(plan.draw(range(row, row + 1)))
    model = plan.models[label]
    result = BatchSimulator(plan, seeds_globals=True).simulate(
        model.simulator, dict(parameters), row
    )
    statistics = name_statistics(model.simulator, result)
    return {"model": model.name, "parameters": parameters, "statistics": statistics}


def simulate_at(
    config: ConfigSource,
    model: str,
    parameter_rows: Mapping[str, Any] | Sequence[Mapping[str, float]],
    seed: int = 1,
    jobs: int | None = None,
) -> Table:
    """Simulate one data set for each set of parameters, given as columns or as rows.

    Constants and derived values are filled in, and names that the model lacks are ignored.
    """
    config = load_config(config)
    plan = SimulationPlan(config, seed, model, purpose="given parameters")
    drawn = _complete(plan, parameter_rows)
    rows, first = range(len(drawn)), drawn.shape[1]
    parts = {}
    with closing(open_executor(plan, definition_of(plan), len(rows), jobs)) as executor:
        dispatcher = Dispatcher(executor, rows, [rows], config.document.timeout, drawn)
        for start, batch in dispatcher.batches():
            if failure := batch.failure:
                at = plan.describe_row(drawn[start + failure.offset])
                raise SimulationError(f"a simulation failed: {failure.cause}\n{at}")
            parts[start] = batch
    names = parts[0].statistic_names
    statistics = [
        arrange(batch.values[:, first:], batch.statistic_names, names)
        for _, batch in sorted(parts.items())
    ]
    labels = np.zeros(len(rows), np.int32)
    return Table((model,), labels, names, np.vstack(statistics), plan.parameter_names, drawn[:, 1:])


def _complete(plan: SimulationPlan, given: Any) -> np.ndarray:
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
    if lacking := [name for name in prior.marginals if name not in columns]:
        raise InputError(f"{prior.place}: no values were given for {listing(lacking)}")
    columns |= {name: np.rint(columns[name]) for name in prior.whole_names}
    for name, expression in prior.derived.items():
        columns[name] = expression(columns)
    ordered = [np.zeros(n_rows), *(columns[name] for name in prior.names)]
    return np.column_stack(np.broadcast_arrays(*ordered)).astype(float)
