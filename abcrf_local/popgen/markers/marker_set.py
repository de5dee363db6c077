"""What all kinds of marker have in common."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.engine import Engine
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.setup import Setup


class MarkerSet(ABC):
    """A sampling design with its statistics. It does not depend on the scenario.

    Observed and simulated data pass through the same `summarize`.
    """

    statistic_names: list[str]

    def __init__(self, setup: Setup, copies: np.ndarray) -> None:
        self.setup = setup
        self.copies = copies.astype(np.int32)  # of each sample, when no call is missing
        self.observed: Any = None  # the data, if read from a file
        self.filter_report = FilterReport()

    @classmethod
    @abstractmethod
    def planned(cls, setup: Setup) -> Self:
        """The design that the config states."""

    @classmethod
    @abstractmethod
    def read(cls, setup: Setup, path: Path) -> Self:
        """The design of a data file."""

    @abstractmethod
    def simulate(
        self, engine: Engine, demography: Demography, value: Evaluate, rng: Generator
    ) -> Any:
        """One data set with this design."""

    @abstractmethod
    def summarize(self, data: Any) -> np.ndarray: ...

    @abstractmethod
    def loci_design(self) -> dict[str, Any]: ...

    def check(self, value: Evaluate) -> None:
        """Raise `InputError` if the markers' rates cannot be simulated."""
        return

    @property
    def males_per_female(self) -> float:
        return self.setup.options.males_per_female or self.filter_report.males_per_female or 1.0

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
        read, design = self.filter_report, self.design()
        facts = [key for key in ("minor_allele_filter", "missing_calls") if key in design]
        return [
            f"kept {read.kept}; individuals: {design['samples']}",
            *(f"skipped {count:,} {why}" for why, count in read.skipped.items()),
            *(f"{key.replace('_', ' ')}: {design[key]}" for key in facts),
            *read.notes,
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
