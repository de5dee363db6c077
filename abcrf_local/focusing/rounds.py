"""The round under way, on disk: its plan, its shards, and their rows joined to the table.

The rows are simulated, resumed and merged by the code that serves `simulate`.
"""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.simulation.checkpoint import arranged
from abcrf_local.simulation.outcome import TableOutcome
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.runner import fill_table
from abcrf_local.simulation.shards.checks import check_shards
from abcrf_local.simulation.shards.merging import join_shards
from abcrf_local.simulation.shards.shard import WHOLE, Shard
from abcrf_local.tables.selection import joined
from abcrf_local.tables.store import read_rows, write_table
from abcrf_local.tables.table import Focus, Table, TableMetadata


@dataclass(frozen=True)
class RoundFolder:
    table: Path  # the focused table, which gains a round only once that is complete

    @property
    def path(self) -> Path:
        return self.table.with_name(f"{self.table.name}.round")

    def save(self, focus: Focus, planned: Table, metadata: TableMetadata) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        stamped = replace(
            planned, focus=focus, metadata=metadata | {"focus_round": len(focus.rounds)}
        )
        write_table(self.path / "plan.h5", stamped, force=False)

    def planned(self) -> Table | None:
        """The rows to simulate. Their `focus` already has this round, but for those rows."""
        return read_rows(self.path / "plan.h5") if (self.path / "plan.h5").is_file() else None

    def simulate(
        self, plan: SimulationPlan, shard: Shard, jobs: int | None, scheduler: str | None
    ) -> TableOutcome:
        name = "rows.h5" if shard == WHOLE else f"shard-{shard.number}-of-{shard.of}.h5"
        return fill_table(self.path / name, plan, shard, False, jobs, scheduler)

    def merge_shards(self) -> str | None:
        """Join the shards, if there are any; or say which are lacking."""
        if shards := sorted(self.path.glob("shard-*")):
            try:
                runs = check_shards(shards, "abclocal focus …")
            except InputError as error:
                return f"{self.path}: {error}"
            join_shards(runs, self.path / "rows.h5", force=True)
        return None

    @property
    def is_simulated(self) -> bool:
        return (self.path / "rows.h5").is_file()

    def finish(self, table: Table, focus: Focus) -> Table:
        """Add the round's rows to the table on disk, and only then remove them here."""
        rows, names = read_rows(self.path / "rows.h5"), focus.near.statistic_names
        numbers = np.arange(focus.n_simulations - len(rows), focus.n_simulations)
        rows = replace(rows, statistics=arranged(rows, names), indices=numbers)
        table = replace(table, focus=replace(focus, near=joined([focus.near, rows])))
        write_table(self.table, table)
        self.clear()
        return table

    def clear(self) -> None:
        if self.path.exists():
            shutil.rmtree(self.path)
