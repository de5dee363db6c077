"""Finished rows on their way to a table, in a form that survives a kill at any moment.

The journal is a folder beside the table. Each run appends checksummed records to a file of its
own, so no two processes ever write one file, and a torn last record is merely ignored.
"""

import errno
import fcntl
import json
import os
import struct
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from abcrf_local import upgrade
from abcrf_local.errors import AbclocalError, InputError
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.tables.table import Table

SUFFIX = ".unfinished"
FORMAT_VERSION = 2
_SYNC_SECONDS = 10
_LOCK_ATTEMPTS = 10
_FRAME = struct.Struct("<IQI")  # bytes of JSON, bytes of numbers, CRC-32 of both


@dataclass(frozen=True, slots=True)
class Record:
    """Consecutive rows. Those of a failed simulation have no statistics."""

    start: int
    stop: int
    statistic_names: tuple[str, ...]
    path: Path
    offset: int

    def read(self, plan: SimulationPlan) -> Table:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            if (frame := _read_frame(file)) is None:
                raise AbclocalError(f"{self.path} changed while in use; run the command again")
        values = np.frombuffer(frame[1], "<f8").reshape(self.stop - self.start, -1)
        fact_names = plan.fact_names if self.statistic_names else ()
        ends = np.cumsum([1, len(plan.parameter_names), len(self.statistic_names)])
        labels, parameters, statistics, facts = np.hsplit(values, ends)
        return replace(
            plan.blank_rows(labels[:, 0]),
            parameters=parameters,
            statistic_names=self.statistic_names,
            statistics=statistics,
            fact_names=fact_names,
            facts=facts,
        )


def journal_folder(table: Path) -> Path:
    return table.with_name(table.name + SUFFIX)


def read_headers(folder: Path) -> dict[Path, dict[str, Any]]:
    """What each file of a journal says about its run."""
    headers = {}
    for path in sorted(folder.glob("*.rows")):
        with path.open("rb") as file:
            if (frame := _read_frame(file)) is not None:
                if frame[0]["format_version"] > FORMAT_VERSION:
                    raise InputError(f"{path} comes from a newer abclocal; upgrade to carry on")
                headers[path] = {**upgrade.table_metadata(frame[0])}
    return headers


class Journal:
    """The journal of one output, locked against other jobs where the file system allows."""

    def __init__(self, table: Path, header: dict[str, Any]) -> None:
        self.folder = journal_folder(table)
        self.records: list[Record] = []
        self.superseded: list[Path] = []  # files that go once this run has rows of its own
        self._header = header | {"format_version": FORMAT_VERSION}
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}  # one copy for all records
        self._file: BinaryIO | None = None
        self._path = self.folder / f"{uuid.uuid4().hex}.rows"
        self._own = {self._path}
        self._synced = time.monotonic()
        self._unsynced = False
        self._lock = _lock(self.folder, table)

    def load(self, path: Path) -> None:
        """Take over the intact records of an earlier run. Its failed rows get another try."""
        self._own.add(path)
        with path.open("rb") as file:
            _read_frame(file)
            offset = file.tell()
            while (frame := _read_frame(file)) is not None:
                if frame[0]["statistics"]:
                    self._remember(frame[0], path, offset)
                offset = file.tell()

    def append(self, start: int, rows: Table) -> None:
        if self._file is None:
            for path in self.superseded:
                path.unlink(missing_ok=True)
            self._file = self._path.open("xb")
            _write_frame(self._file, self._header, b"")
        span = {"start": start, "stop": start + len(rows), "statistics": rows.statistic_names}
        values = np.column_stack([rows.labels, rows.parameters, rows.statistics, rows.facts])
        offset = self._file.tell()
        _write_frame(self._file, span, np.ascontiguousarray(values, "<f8").data.cast("B"))
        self._remember(span, self._path, offset)
        self._unsynced = True

    def scratch(self) -> Path:
        """A path of this run's own for the table's draft. Drafts of killed runs go first."""
        self.folder.mkdir(exist_ok=True)
        for draft in self.folder.glob("*.draft*"):
            draft.unlink(missing_ok=True)
        return self._path.with_suffix(".draft")

    def sync_if_due(self) -> None:
        """Appended rows outlive this process at once, and the machine after this."""
        if self._file and self._unsynced and time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced, self._unsynced = time.monotonic(), False

    def _remember(self, facts: dict[str, Any], path: Path, offset: int) -> None:
        names = tuple(facts["statistics"])
        names = self._names.setdefault(names, names)
        self.records.append(Record(facts["start"], facts["stop"], names, path, offset))

    def spans(self, wanted: range) -> Iterator[tuple[range, Record | None]]:
        """`wanted` cut into runs of rows, each with the record that holds it, if one does."""
        reached = wanted.start
        for record in sorted(self.records, key=lambda record: record.start):
            if gap := range(reached, min(record.start, wanted.stop)):
                yield gap, None
            if held := range(max(reached, record.start), min(record.stop, wanted.stop)):
                yield held, record
            reached = max(reached, record.stop)
        if rest := range(reached, wanted.stop):
            yield rest, None

    def close(self, n_in_table: int) -> None:
        """Unlock, and remove the folder if every row that it holds is in the table."""
        if self._file is not None:
            with suppress(OSError), self._file:  # a full disk has been reported already
                os.fsync(self._file.fileno())
        needed = any(record.stop > n_in_table for record in self.records)
        if not needed and not any(
            _has_rows(p) for p in set(self.folder.glob("*.rows")) - self._own
        ):
            for pattern in ("*.rows", "*.draft*", "lock"):
                for path in self.folder.glob(pattern):
                    with suppress(OSError):
                        path.unlink()
        self._lock.close()
        with suppress(OSError):  # on NFS the open lock file kept the folder from going
            self.folder.rmdir()


@contextmanager
def locked(table: Path) -> Iterator[None]:
    """Keep other jobs from writing this table, which is made without a journal of its own."""
    journal = Journal(table, {})
    try:
        yield
    finally:
        journal.close(0)


def _has_rows(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return _read_frame(file) is not None and _read_frame(file) is not None
    return False


def _lock(folder: Path, table: Path) -> BinaryIO:
    """The lock spares wasted work. Safety rests on separate files and atomic renames alone."""
    for _ in range(_LOCK_ATTEMPTS):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{table}: cannot write there ({error.strerror}); give another --out"
            ) from None
        try:
            file = (folder / "lock").open("ab")
        except FileNotFoundError:  # the previous holder has just removed the folder
            continue
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.EACCES):
                return file  # this file system has no locks
            file.close()
            raise InputError(
                f"{table}: another job is writing this table; wait for it, "
                "or give each job its own --shard or --out"
            ) from None
        if os.fstat(file.fileno()).st_nlink:
            return file
        file.close()
    raise AbclocalError(f"{folder} keeps vanishing; does something else remove it?")


def _write_frame(file: BinaryIO, facts: dict[str, Any], numbers: bytes | memoryview) -> None:
    text = json.dumps(facts).encode()
    file.write(_FRAME.pack(len(text), len(numbers), zlib.crc32(numbers, zlib.crc32(text))) + text)
    file.write(numbers)
    file.flush()


def _read_frame(file: BinaryIO) -> tuple[dict[str, Any], bytes] | None:
    """The next record, or None where the file ends or is damaged."""
    prefix = file.read(_FRAME.size)
    if len(prefix) < _FRAME.size:
        return None
    n_text, n_numbers, checksum = _FRAME.unpack(prefix)
    if not n_text or n_text + n_numbers > os.fstat(file.fileno()).st_size - file.tell():
        return None
    text, numbers = file.read(n_text), file.read(n_numbers)
    intact = zlib.crc32(numbers, zlib.crc32(text)) == checksum
    return (json.loads(text), numbers) if intact else None
