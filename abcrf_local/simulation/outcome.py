"""What `simulate` and `merge` report."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from abcrf_local.tables.store import read_header


@dataclass(frozen=True)
class SavedTable:
    """It can stand wherever a path is expected."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


@dataclass(frozen=True)
class TableOutcome(SavedTable):
    n_rows: int
    n_simulated: int  # by this call; the other rows existed
    n_statistics: int
    models: dict[str, int]  # rows of each

    @classmethod
    def read(cls, path: Path, n_simulated: int = 0) -> "TableOutcome":
        header = read_header(path)
        counts = dict(zip(header.models, header.counts, strict=True))
        return cls(path, header.n_rows, n_simulated, len(header.statistic_names), counts)
