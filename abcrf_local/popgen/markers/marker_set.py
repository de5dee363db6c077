"""What all kinds of marker have in common."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from abcrf_local.errors import InputError, unknown
from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.engine import Engine
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.options import CoalescentOptions


@dataclass(frozen=True)
class Setup:
    """A model's options, and where they stand."""

    options: CoalescentOptions
    folder: Path
    place: str

    @property
    def sample_names(self) -> list[str]:
        return list(self.options.samples)

    @property
    def labels(self) -> list[str]:
        """The samples' names in the data."""
        return [sample.label or name for name, sample in self.options.samples.items()]

    def fault(self, key: str, cause: str) -> InputError:
        return InputError(f"{self.place}.{key}: {cause}")

    def stated(self, key: str, value: int | None) -> int:
        if value is None:
            raise self.fault(key, "give a number here, or name a data file under `data`")
        return value

    def stated_copies(self) -> np.ndarray:
        """Each sample's gene copies, for a config without data."""
        sizes = [self.stated(f"samples.{n}", each.size) for n, each in self.options.samples.items()]
        return np.array(sizes, np.int32) * self.options.ploidy

    def statistics(self, valid: Sequence[str]) -> list[str]:
        """The chosen sets of statistics; by default the first that is valid for the marker."""
        for name in self.options.statistics:
            if name not in valid:
                kind = f"set for {self.options.markers.type} markers"
                raise self.fault("statistics", unknown(kind, name, valid))
        return list(dict.fromkeys(self.options.statistics)) or [valid[0]]


@dataclass
class FilterReport:
    """What reading a data file kept and skipped, and by which rules."""

    kept: str = ""
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    males_per_female: float | None = None
    announced: bool = False


class MarkerSet(ABC):
    """A sampling design with its statistics. It does not depend on the scenario.

    Observed and simulated data pass through the same `summarise`.
    """

    statistic_names: list[str]

    def __init__(self, setup: Setup, copies: np.ndarray) -> None:
        self.setup = setup
        self.copies = copies.astype(np.int32)  # of each sample, when no call is missing
        self.observed: Any = None  # the data, if read from a file
        self.account = FilterReport()

    @classmethod
    @abstractmethod
    def planned(cls, setup: Setup) -> Self:
        """The design that the config states."""

    @classmethod
    @abstractmethod
    def read(cls, setup: Setup, path: Path) -> Self:
        """The design of a data file."""

    @abstractmethod
    def simulate(self, engine: Engine, history: Demography, value: Evaluate, rng: Generator) -> Any:
        """One data set with this design."""

    @abstractmethod
    def summarise(self, data: Any) -> np.ndarray: ...

    @abstractmethod
    def loci_design(self) -> dict[str, Any]: ...

    def check(self, value: Evaluate) -> None:
        """Raise `InputError` if the markers' rates cannot be simulated."""
        return

    @property
    def males_per_female(self) -> float:
        return self.setup.options.males_per_female or self.account.males_per_female or 1.0

    def design(self) -> dict[str, Any]:
        options = self.setup.options
        sizes = zip(options.samples, self.copies / options.ploidy, strict=True)
        return {
            "markers": options.markers.type,
            "ploidy": options.ploidy,
            "samples": ", ".join(f"{name} {size:g}" for name, size in sizes),
            **self.loci_design(),
        }

    def report(self) -> list[str]:
        """What was read, for a person."""
        account, design = self.account, self.design()
        facts = [key for key in ("minor_allele_filter", "missing_calls") if key in design]
        return [
            f"kept {account.kept}; individuals: {design['samples']}",
            *(f"skipped {count:,} {why}" for why, count in account.skipped.items()),
            *(f"{key.replace('_', ' ')}: {design[key]}" for key in facts),
            *account.notes,
        ]


def digest(rows: np.ndarray) -> str:
    """A short fingerprint of per-locus rows of integers, whatever the order of the loci."""
    ordered = rows[np.lexsort(rows.T)].astype("<i4")
    return hashlib.sha256(ordered.tobytes()).hexdigest()[:8]


def describe_missing(called: np.ndarray, full: np.ndarray) -> str:
    """`called` has a row of gene copies for each locus."""
    if (called == full).all():
        return "none"
    return f"{1 - called.mean(axis=0).sum() / full.sum():.2%} (pattern {digest(called)})"
