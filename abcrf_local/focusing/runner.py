"""`focus`: starting, resuming or extending a focused table."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import ceil
from pathlib import Path
from typing import Any, Literal

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.focusing.planning import LEAST_ROWS, plan_round
from abcrf_local.focusing.rounds import RoundFolder
from abcrf_local.focusing.start import Request, beside
from abcrf_local.inference.threads import threads
from abcrf_local.settings import DEFAULT_FOCUSED, DEFAULT_OBSERVATIONS, DEFAULT_TABLE, N_ROUNDS
from abcrf_local.simulation.shards.shard import WHOLE, parse_shard
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.table import Focus, Table

log = logging.getLogger(__name__)

_LEAST_ROUND = 4 * LEAST_ROWS  # rows per model


@dataclass(frozen=True)
class FocusOutcome:
    """A focused table on disk. It can stand wherever a path is expected."""

    path: Path
    observation: str
    n_simulations: int  # in finished rounds
    n_rounds: int
    n_planned: int  # in a round that awaits its shards
    masses: dict[str, float]  # the share of each model's prior that its region holds
    in_doubt: list[str]

    def __fspath__(self) -> str:
        return str(self.path)

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


def focus(
    observations: Any = DEFAULT_OBSERVATIONS,
    table: Table | str | Path = DEFAULT_TABLE,
    *,
    n_simulations: int | None = None,
    model: str | Sequence[str] = (),
    keep: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    out: str | Path = DEFAULT_FOCUSED,
    n_rounds: int = N_ROUNDS,
    plan: bool = False,
    shard: str | tuple[int, int] | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    on_failure: Literal["stop", "missing"] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    force: bool = False,
    allow_stale: bool = False,
) -> FocusOutcome:
    """Bring the table at `out` up to `n_simulations` further rows near one observation.

    By default they are twice as many as the table's. For a job array, `plan` joins the shards of
    the last round and plans the next, and `shard="3/10"` simulates a part of that.
    """
    if shard is not None and (plan or force):
        raise InputError(
            f"--shard and --{'plan' if plan else 'force'} are separate steps; give one"
        )
    for name, count in (("n_simulations", n_simulations), ("n_rounds", n_rounds)):
        if count is not None and not (isinstance(count, int | np.integer) and count > 0):
            raise InputError(f"{name} is {count!r}; it must be a whole number, at least 1")
    part, out = None if shard is None else parse_shard(shard), Path(out)
    request = Request.read(observations, table, model, keep, drop, seed, allow_stale)
    simulation = request.plan(timeout, on_failure)
    total = n_simulations or 2 * len(request.table)
    check_output(out, request.inputs.files, force=True, kind="table")
    folder = RoundFolder(out.resolve() if out.is_symlink() else out)
    first: Focus | None = None
    if force and not _is_under_way(request, out, folder, total):
        first = request.start(jobs)  # which may refuse, before anything is lost
        folder.clear()
        out.unlink(missing_ok=True)
    focused = request.resumed(out) if out.exists() else beside(request.table, out)
    if (planned := folder.planned()) is not None:
        request.require_same(planned, folder.path)
        if focused.focus and len(focused.focus.rounds) >= planned.metadata["focus_round"]:
            planned = None  # a kill came between the writing of the table and the clearing
            folder.clear()

    if part is not None:
        if planned is not None:
            folder.simulate(simulation.with_rows(planned), part, jobs, scheduler)
        elif not focused.focus or focused.focus.n_simulations < total:
            raise InputError(f"{out}: no round is planned; run this once with --plan, not --shard")
        return _outcome(out, focused, planned)

    while True:
        if planned is not None:
            assert planned.focus
            lacking = folder.merge_shards()
            if plan and not folder.is_simulated:
                if lacking:
                    log.warning(f"warning: {lacking}")
                return _outcome(out, focused, planned)
            if lacking:
                raise InputError(lacking)
            if not folder.is_simulated:
                folder.simulate(simulation.with_rows(planned), WHOLE, jobs, scheduler)
            focused = folder.finish(focused, planned.focus)
        so_far = focused.focus or first or request.start(jobs)
        if not (size := _next_size(so_far, total, n_rounds)):
            return _outcome(out, focused, None)
        with threads(jobs) as count:
            rng = np.random.default_rng([so_far.seed, len(so_far.rounds)])
            folder.save(
                *plan_round(
                    so_far, simulation, size, so_far.n_simulations + size == total, rng, count
                ),
                focused.metadata,
            )
        planned = folder.planned()
        assert planned is not None and planned.focus
        _announce(planned.focus)


def _is_under_way(request: Request, out: Path, folder: RoundFolder, total: int) -> bool:
    """`force` starts afresh, except that the same run, if it was cut short, carries on."""
    try:
        planned, earlier = folder.planned(), request.resumed(out) if out.exists() else None
        if planned is not None:
            request.require_same(planned, folder.path)
    except InputError:
        return False
    is_short = bool(earlier and earlier.focus and earlier.focus.n_simulations < total)
    return planned is not None or is_short


def _next_size(focus: Focus, total: int, n_rounds: int) -> int:
    """It follows from the rows still wanted alone, so that a resumed run has the same rounds."""
    left, k = total - focus.n_simulations, len(focus.in_doubt)
    least = (_LEAST_ROUND if not focus.rounds else LEAST_ROWS) * k
    if left <= 0:
        return 0
    if left < least:
        raise InputError(
            f"-n {total} leaves a round {left} simulations, too few for {k} models; give at least "
            f"{focus.n_simulations + least}"
        )
    n_left = min(ceil(left * n_rounds / total - 1e-9), max(left // (_LEAST_ROUND * k), 1))
    return ceil(left / n_left)


def _announce(focus: Focus) -> None:
    told = (
        f"{model}: {n:,} in {np.exp(focus.log_mass(model)):.2g} of its prior"
        for model, n in focus.rounds[-1]["n_simulations"].items()
    )
    log.info("round %d: %s", len(focus.rounds), "; ".join(told))


def _outcome(out: Path, focused: Table, planned: Table | None) -> FocusOutcome:
    latest = focused.focus if planned is None else planned.focus
    assert latest
    return FocusOutcome(
        path=out,
        observation=latest.observation,
        n_simulations=focused.focus.n_simulations if focused.focus else 0,
        n_rounds=len(focused.focus.rounds) if focused.focus else 0,
        n_planned=len(planned or ()),
        masses={model: float(np.exp(latest.log_mass(model))) for model in latest.models},
        in_doubt=latest.in_doubt,
    )
