"""The rows that a run already has, in its table and its journal, and joining them."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.config.edits import edits_since
from abcrf_local.errors import AbclocalError, InputError
from abcrf_local.json_values import describe_changes
from abcrf_local.settings import DEFAULT_OBSERVATIONS
from abcrf_local.simulation.execution.batches import differing_statistics, unlike_other_rows
from abcrf_local.simulation.journal import Journal, read_headers
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.provenance import (
    definition_changes,
    metadata_of,
    refuse_older_simulator,
)
from abcrf_local.simulation.shards.shard import WHOLE, Shard
from abcrf_local.stamps import Stamp, changed_files, distinct
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.selection import columns_by_name, take_rows
from abcrf_local.tables.store import (
    TableHeader,
    create_table,
    read_blocks,
    read_header,
    require_prior_rows,
)
from abcrf_local.tables.table import Table, TableMetadata, is_simulated

log = logging.getLogger(__name__)

_REMEDY = "replace it with `abclocal simulate --force`, or simulate to another --out"


class Checkpoint:
    """One output path, held from the start of a run to its end. Positions count its own rows."""

    def __init__(self, path: Path, plan: SimulationPlan, shard: Shard, force: bool) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file; name the table to write")
        config = plan.config
        observed = config.observed or config.folder / DEFAULT_OBSERVATIONS
        check_output(path, [config.path, observed, *plan.files], force=True, kind="table")
        self.path = path.resolve() if path.is_symlink() else path
        self.plan, self.force = plan, force
        self.rows = shard.rows(plan.config.n_simulations)
        self.metadata = metadata_of(plan, path, shard)
        self._times = self._input_times()
        self._earlier_inputs: list[Stamp] = []
        self.journal = Journal(self.path, self.metadata | {"forced": self.force})
        try:
            self.table = self._read_table()
            self._adopt_journal()
        except BaseException:
            self.journal.close(0)
            raise

    def close(self) -> None:
        self.journal.close(self.n_in_table)

    @property
    def n_in_table(self) -> int:
        return self.table.n_rows if self.table else 0

    @property
    def is_complete(self) -> bool:
        """A shard that gains no row from a larger size must still record that size."""
        size = self.metadata["runs"][0]["n_simulations"]
        return bool(self.table and self.table.metadata["runs"][0]["n_simulations"] >= size)

    def missing(self) -> list[range]:
        wanted = range(self.n_in_table, len(self.rows))
        return [span for span, record in self.journal.spans(wanted) if record is None]

    def statistic_names(self) -> tuple[str, ...]:
        """In the order of the first row that has any."""
        if self.table and self.table.statistic_names:
            return self.table.statistic_names
        named = [record for record in self.journal.records if record.statistic_names]
        return min(named, key=lambda record: record.start).statistic_names if named else ()

    def _read_table(self) -> TableHeader | None:
        if self.force or not self.path.exists():
            return None
        try:
            header = read_header(self.path)
            if self.plan.planned is None:
                require_prior_rows(header.metadata, self.path, "extended")
        except InputError as error:
            raise InputError(f"{error}; or {_REMEDY}") from None
        if not is_simulated(header.metadata):
            raise InputError(f"{self.path} was imported, so it cannot be extended; {_REMEDY}")
        if len(header.metadata["runs"]) > 1:
            raise InputError(
                f"{self.path} joins runs with several seeds, so it cannot be extended; simulate "
                "with a new --seed and --out, and merge again"
            )
        if self._needs_no_rows(header.metadata):
            return header
        self._require_same_run(header.metadata, self.path)
        folder = self.plan.config.folder
        for file in changed_files(header.metadata.get("inputs", []), folder):
            raise InputError(f"{file} has changed since {self.path} was simulated; {_REMEDY}")
        return header

    def _needs_no_rows(self, earlier: TableMetadata) -> bool:
        """A finished table serves until it is stale, even where no row could be added to it."""
        return (
            self.plan.planned is None
            and earlier["runs"][0]["n_simulations"] >= self.plan.config.n_simulations
            and _run_of(earlier) == _run_of(self.metadata)
            and not edits_since(earlier, self.plan.config).changes
        )

    def _adopt_journal(self) -> None:
        """`--force` starts afresh, except that a forced run which was cut short carries on."""
        for file, header in read_headers(self.journal.folder).items():
            if self.force and (not header["forced"] or _changes(header, self.metadata)):
                self.journal.superseded.append(file)
                continue
            self._require_same_run(header, self.journal.folder)
            self.journal.load(file)
            self._earlier_inputs += header.get("inputs", [])
        if not self.missing():  # with no simulation to run, an edit cannot be told from a log
            self._earlier_inputs = []
            if self.table and "reading" in self.table.metadata:
                self.metadata["inputs"] = self.table.metadata["inputs"]

    def _require_same_run(self, earlier: Any, path: Path) -> None:
        if changes := _changes(earlier, self.metadata):
            if self.plan.planned is None and _run_of(earlier) == _run_of(self.metadata):
                refuse_older_simulator(earlier, self.plan, path)
            raise InputError(
                f"{path} holds simulations of another config or seed ({changes}); "
                f"undo the change, or {_REMEDY}"
            )
        if changes := describe_changes(earlier["versions"], self.metadata["versions"]):
            log.warning(f"warning: {path} was begun with other versions ({changes})")

    def write_table(self) -> None:
        """Draft in the journal's folder, where a kill leaves no stray file, and then rename."""
        plan, names = self.plan, self.statistic_names()
        # A file that was written during the run is a plugin's log or scratch, not its input.
        inputs, folder = self.metadata["inputs"], plan.config.folder
        written = {file for file, _ in self._times - self._input_times()} - set(plan.files)
        inputs = distinct(self._earlier_inputs + inputs)  # an edit before a resumption shows too
        self.metadata["inputs"] = [file for file in inputs if folder / file["path"] not in written]
        header = TableHeader(
            plan.model_names,
            names,
            plan.parameter_names,
            tuple(plan.model_prior.tolist()),
            self.metadata,
            fact_names=plan.fact_names,
        )
        draft = self.journal.scratch()
        with create_table(draft, header) as writer:
            for rows in self._blocks():
                own = self.rows[writer.n_rows : writer.n_rows + len(rows)]
                indices = np.arange(own.start, own.stop, own.step)
                statistics, facts = arranged(rows, names), rows.facts_named(header.fact_names)
                writer.append(rows.labels, rows.parameters, statistics, indices, facts)
        self.table = self._read_table()  # without locks, another job may have finished meanwhile
        if not self.is_complete:
            draft.replace(self.path)
            self.table = read_header(self.path)

    def _input_times(self) -> set[tuple[Path, int]]:
        files = (self.plan.config.folder / each["path"] for each in self.metadata["inputs"])
        return {(file, file.stat().st_mtime_ns) for file in files if file.is_file()}

    def _blocks(self) -> Iterator[Table]:
        yield from read_blocks(self.path) if self.table else ()
        for span, record in self.journal.spans(range(self.n_in_table, len(self.rows))):
            assert record is not None
            part = slice(span.start - record.start, span.stop - record.start)
            yield take_rows(record.read(self.plan), part)


def arranged(rows: Table, names: tuple[str, ...]) -> np.ndarray:
    """The statistics in this order. Failed rows have none, and get NaN."""
    if rows.statistic_names == names:
        return rows.statistics
    if not rows.statistic_names:
        return np.full((len(rows), len(names)), np.nan)
    if difference := differing_statistics(rows.statistic_names, names):
        raise AbclocalError(f"a row failed: {unlike_other_rows(difference)}")
    return columns_by_name(rows.statistics, rows.statistic_names, names)


def _run_of(metadata: Mapping[str, Any]) -> dict[str, Any]:
    shard, model = Shard(*metadata.get("shard", WHOLE)), metadata["definition"]["--model"]
    return {"seed": metadata["seed"], "--shard": str(shard), "--model": model}


def _changes(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    changes = describe_changes(_run_of(earlier), _run_of(now))
    return changes or definition_changes(earlier["definition"], now["definition"])
