"""`focus`: starting, resuming or extending a focused table."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, Literal

import numpy as np

from abcrf_local.errors import InputError, check_keywords
from abcrf_local.focusing.planning import LEAST_ROWS, plan_round
from abcrf_local.focusing.rounds import RoundFolder
from abcrf_local.focusing.start import FIT_OPTIONS, Request, beside
from abcrf_local.parallel.threads import threads
from abcrf_local.settings import DEFAULT_FOCUSED, DEFAULT_OBSERVATIONS, DEFAULT_TABLE, N_ROUNDS
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.shards.shard import WHOLE, Shard, parse_shard
from abcrf_local.tables.outputs import check_output, kind_of
from abcrf_local.tables.store import read_header, write_table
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
    **options: Any,
) -> FocusOutcome:
    """Bring the table at `out` up to `n_simulations` further rows near one observation.

    By default they are twice as many as the table's. For a job array, `plan` joins the shards of
    the last round and plans the next, and `shard="3/10"` simulates a part of that. `options`
    are `keep`, `drop`, `models`, `groups` and `model_prior`, as they will be given to `fit`.
    """
    if shard is not None and (plan or force):
        raise InputError(
            f"--shard and --{'plan' if plan else 'force'} are separate steps; give one"
        )
    for name, count in (("n_simulations", n_simulations), ("n_rounds", n_rounds)):
        if count is not None and not (isinstance(count, int | np.integer) and count > 0):
            raise InputError(f"{name} is {count!r}; it must be a whole number, at least 1")
    part, out = None if shard is None else parse_shard(shard), Path(out)
    check_keywords(options, FIT_OPTIONS, "focus")
    request = Request.read(observations, table, model, options, seed, allow_stale)
    total = n_simulations or 2 * len(request.table)
    run = _Run(request, request.plan(timeout, on_failure), out, total, force, jobs, scheduler)
    if part is not None:
        run.simulate_shard(part)
        return run.outcome()
    while run.finish_round(simulate=not plan) and run.plan_round(n_rounds):
        pass
    return run.outcome()


class _Run:
    """The finished rounds, which are in `focused`, and the one that is `planned`, if any."""

    def __init__(
        self,
        request: Request,
        simulation: SimulationPlan,
        out: Path,
        total: int,
        force: bool,
        jobs: int | None,
        scheduler: str | None,
    ) -> None:
        self.request, self.simulation, self.total = request, simulation, total
        self.out, self.jobs, self.scheduler = out, jobs, scheduler
        self.folder = RoundFolder(out.resolve() if out.is_symlink() else out)
        check_output(out, request.inputs.files, force=True, kind="table")
        if kind_of(out) == "table" and "focus" not in read_header(out).metadata:
            raise InputError(f"{out} is a reference table, which would be lost; give another --out")
        try:
            self._resume()
            # `force` starts afresh, except that the same run, if it was cut short, carries on.
            latest = (self.planned or self.focused).focus
            afresh = force and not (latest and self.n_done < latest.n_wanted == total)
        except InputError:
            if not (afresh := force):
                raise
        if afresh:
            self.first = request.start(jobs)  # it may refuse, so it comes before any loss
            self.folder.clear()
            self.folder.table.unlink(missing_ok=True)
            self._resume()

    def _resume(self) -> None:
        request, folder = self.request, self.folder
        self.focused = (
            request.resumed(self.out) if self.out.exists() else beside(request.table, self.out)
        )
        self.planned = folder.planned()
        if self.planned is None:
            return
        request.require_same(self.planned, folder.path)
        if self.n_done >= self.planned.metadata["focus"]["n_simulations"]:
            folder.clear()  # a kill came between the writing of the table and this
            self.planned = None
        elif self.n_done + len(self.planned) > self.total:
            raise InputError(
                f"{folder.path} holds a round that ends at {self.n_done + len(self.planned):,} "
                "simulations; give at least that -n, or delete that folder"
            )

    @cached_property
    def first(self) -> Focus:
        return self.request.start(self.jobs)

    @property
    def n_done(self) -> int:
        return self.focused.focus.n_simulations if self.focused.focus else 0

    def simulate_shard(self, shard: Shard) -> None:
        if self.planned is not None:
            plan = self.simulation.with_rows(self.planned)
            self.folder.simulate(plan, shard, self.jobs, self.scheduler)
        elif self.n_done < self.total:
            raise InputError(
                f"{self.out}: no round is planned; run this once with --plan, not --shard"
            )

    def finish_round(self, simulate: bool) -> bool:
        """Whether no round is left open."""
        if self.planned is None:
            return True
        if lacking := self.folder.merge_shards():
            if simulate:
                raise InputError(lacking)
            log.warning(f"warning: {lacking}")
        if not self.folder.is_simulated:
            if not simulate:
                return False
            self.simulate_shard(WHOLE)
        assert self.planned.focus
        self.focused, self.planned = self.folder.finish(self.focused, self.planned.focus), None
        return True

    def plan_round(self, n_rounds: int) -> bool:
        """Whether one was still needed."""
        if len(self.request.table) > len(self.focused):
            self.focused = self.request.with_new_prior_rows(self.focused, self.out)
            write_table(self.folder.table, self.focused)
        so_far = replace(self.focused.focus or self.first, n_wanted=self.total)
        if not (size := _next_size(so_far, self.total, n_rounds)):
            return False
        rng = np.random.default_rng([so_far.seed, len(so_far.rounds)])
        with threads(self.jobs) as count:
            weights = self.request.rows.model_prior or ()
            named = dict(zip(self.request.rows.models, weights, strict=True))
            focus, rows = plan_round(so_far, self.simulation, named, size, rng, count)
        self.folder.save(focus, rows, self.focused.metadata)
        self.planned = self.folder.planned()
        told = (
            f"{n:,} of {model}, from {100 * np.exp(focus.log_mass(model)):.2g}% of its prior"
            for model, n in focus.rounds[-1].n_simulations.items()
        )
        log.info("round %d simulates %s", len(focus.rounds), "; ".join(told))
        return True

    def outcome(self) -> FocusOutcome:
        latest = (self.planned or self.focused).focus
        assert latest
        return FocusOutcome(
            path=self.out,
            observation=latest.observation,
            n_simulations=self.n_done,
            n_rounds=len(latest.rounds) - bool(self.planned),
            n_planned=len(self.planned or ()),
            masses={model: float(np.exp(latest.log_mass(model))) for model in latest.models},
            in_doubt=latest.in_doubt,
        )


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
