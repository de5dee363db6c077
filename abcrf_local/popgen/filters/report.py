"""What became of a data file."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class FilterReport:
    """What reading a data file kept and skipped, and by which rules."""

    kept: str = ""
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    males_per_female: float | None = None
    announced: bool = False
