"""Checking that the files given to `merge` make whole runs of one config, each row once."""

import json
import logging
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abcrf_local.errors import InputError, listing
from abcrf_local.json_values import describe_changes
from abcrf_local.simulation import journal
from abcrf_local.simulation.execution.batches import differing_statistics
from abcrf_local.simulation.provenance import definition_changes
from abcrf_local.simulation.shards.shard import WHOLE, Shard, format_indices
from abcrf_local.tables.store import read_header, require_prior_rows
from abcrf_local.tables.table import Run, is_simulated

log = logging.getLogger(__name__)

_FAULTS_SHOWN = 12


@dataclass(frozen=True)
class ShardFile:
    """What a table, or the journal of an unfinished one, says about itself."""

    path: Path
    finished: bool
    shard: Shard
    runs: list[Run]  # several if it was merged before
    definition: str  # JSON, like the next two, so that equal ones can be counted
    versions: str
    inputs: str
    statistic_names: tuple[str, ...] = ()

    @property
    def seeds(self) -> tuple[int, ...]:
        return tuple(run["seed"] for run in self.runs)

    @property
    def size(self) -> int:
        return sum(run["n_simulations"] for run in self.runs)


def check_shards(paths: list[Path], rerun: str | None = None) -> list[list[ShardFile]]:
    """Each run's shards in order, or an error that lists every fault and what to rerun.

    `rerun` is the command that makes the shards, if that is not `simulate`.
    """
    if not paths:
        raise InputError("no tables to merge; name the shards, as in reference.shard-*.h5")
    files, faults = _read_files(paths)
    files = _keep_usual_config(files, faults)
    by_run = defaultdict(list)
    for file in sorted(files, key=lambda file: (file.seeds, file.shard)):
        by_run[file.seeds, file.shard.of].append(file)
    faults += _repeated_seeds(list(by_run.values()))
    reruns = []
    for (seeds, _), shards in by_run.items():
        label = f" of seed {listing(seeds)}" if len(by_run) > 1 else ""
        reruns += _check_run(shards, label, rerun, faults)
    if faults:
        more = [f"and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
        raise InputError("\n  ".join(["cannot merge:", *faults[:_FAULTS_SHOWN], *more, *reruns]))
    for versions in {file.versions for file in files} - {files[0].versions}:
        changes = describe_changes(json.loads(files[0].versions), json.loads(versions))
        log.warning(f"warning: the tables were simulated with different versions ({changes})")
    return list(by_run.values())


def _read_files(paths: list[Path]) -> tuple[list[ShardFile], list[str]]:
    """The given tables and journals, and unfinished shards that a `*.h5` pattern misses."""
    tables = [path for path in paths if path.suffix != journal.SUFFIX]
    tables += {path.with_suffix("") for path in paths if path.suffix == journal.SUFFIX} - {*tables}
    files, faults = [], []
    for path in tables:
        try:
            files.append(_read_file(path))
        except InputError as error:
            faults.append(str(error))
    runs = {(file.seeds, file.shard.of) for file in files if file.shard != WHOLE}
    for path in sorted(_unfinished_neighbours(tables) - {*tables}):
        with suppress(InputError):
            file = _read_file(path)
            if not file.finished and (file.seeds, file.shard.of) in runs:
                files.append(file)
    return files, faults


def _unfinished_neighbours(tables: list[Path]) -> set[Path]:
    """Tables with a journal, named like these but for their numbers."""
    patterns = {(path.parent, re.sub(r"[0-9*]+", "*", path.name)) for path in tables}
    folders = (each for folder, name in patterns for each in folder.glob(name + journal.SUFFIX))
    return {folder.with_suffix("") for folder in folders}


def _read_file(path: Path) -> ShardFile:
    folder = journal.journal_folder(path)
    if not path.exists():
        for facts in journal.read_headers(folder).values():
            return _shard_file(path, facts, finished=False)
        raise InputError(f"{'unfinished' if folder.exists() else 'missing'}: {path}")
    try:
        header = read_header(path)
    except InputError as error:
        raise InputError(f"unreadable: {error}") from None
    if "focus" in header.metadata:
        require_prior_rows(header.metadata, path, "merged")
    if not is_simulated(header.metadata):
        raise InputError(
            f"mismatched: {path} was imported, so nothing shows that it shares the others' models "
            "and priors; give all the original files to one `abclocal import` instead"
        )
    return _shard_file(path, header.metadata, True, header.statistic_names)


def _shard_file(
    path: Path, facts: Mapping[str, Any], finished: bool, names: tuple[str, ...] = ()
) -> ShardFile:
    shard = Shard(*facts.get("shard", WHOLE))
    definition, versions, inputs = (
        sys.intern(json.dumps(facts.get(key, []), sort_keys=True))
        for key in ("definition", "versions", "inputs")
    )
    return ShardFile(path, finished, shard, facts["runs"], definition, versions, inputs, names)


def _keep_usual_config(files: list[ShardFile], faults: list[str]) -> list[ShardFile]:
    """Those that differ from most others are reported, and their shards then count as lacking."""
    if not files:
        return []
    usual = Counter(file.definition for file in files).most_common(1)[0][0]
    model = next(file for file in files if file.definition == usual)
    names = next(
        (s.statistic_names for s in files if s.definition == usual and s.statistic_names), ()
    )
    kept = []
    for file in files:
        change = differing_statistics(file.statistic_names or names, names)
        if file.definition != usual:
            change = definition_changes(json.loads(file.definition), json.loads(usual)) or change
        if change:
            faults.append(
                f"mismatched: {file.path} comes from another config than {model.path} "
                f"({change}); leave it out, or simulate it again with --force"
            )
        else:
            kept.append(file)
    return kept


def _repeated_seeds(runs: list[list[ShardFile]]) -> list[str]:
    first_with: dict[int, ShardFile] = {}
    return [
        f"duplicated: {first_with[seed].path} and {shards[0].path} hold the same rows, of seed "
        f"{seed}; leave one out, or give each run its own --seed"
        for shards in runs
        for seed in shards[0].seeds
        if first_with.setdefault(seed, shards[0]) is not shards[0]
    ]


def _check_run(
    shards: list[ShardFile], label: str, rerun: str | None, faults: list[str]
) -> list[str]:
    """Add this run's faults, and return the line that says what to rerun, if anything."""
    count, size = shards[0].shard.of, max(file.size for file in shards)
    by_number = defaultdict(list)
    for file in shards:
        by_number[file.shard.number].append(file)
    for number, copies in by_number.items():
        if len(copies) > 1:
            what = f"shard {number}/{count}" if count > 1 else "the same rows"
            faults.append(
                f"duplicated: {listing(copy.path for copy in copies)} all hold {what}, of seed "
                f"{listing(copies[0].seeds)}; keep one, or give each run its own --seed"
            )
    missing = [number for number in range(1, count + 1) if number not in by_number]
    unfinished = [
        number
        for number, copies in by_number.items()
        if not any(copy.finished and copy.size == size for copy in copies)
    ]
    if count == 1:
        faults += [f"unfinished: {shards[0].path}; run its `simulate` again"] * len(unfinished)
        return []
    for kind, numbers in (("missing", missing), ("unfinished", unfinished)):
        if numbers:
            faults.append(f"{kind}: shards {format_indices(numbers)} of {count}{label}")
    if not missing and not unfinished:
        return []
    rerun = rerun or f"abclocal simulate -n {size} --seed {shards[0].seeds[0]}"
    return [
        f"Rerun `{rerun} --shard I/{count}` for I in {format_indices(sorted(missing + unfinished))}"
    ]
