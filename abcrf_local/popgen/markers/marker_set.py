"""What all kinds of marker have in common."""

import hashlib
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.engine import Engine
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.observation.rates import ErrorRates
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.sets import Statistics


class MarkerSet(ABC):
    """A sampling design with its statistics. It does not depend on the scenario.

    A data set passes through five stages. The engine draws genealogies and their genotypes;
    `simulate` then observes these as the real ones were observed, and ascertains loci by the
    data's filters. Observed and simulated data end in the same `summarize`.
    """

    statistics: list[Statistics]

    def __init__(self, setup: Setup, copies: np.ndarray) -> None:
        self.setup = setup
        self.copies = copies.astype(np.int32)  # of each sample, when no call is missing
        self.errors = ErrorRates(setup)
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

    def summarize(self, data: Any) -> np.ndarray:
        return np.concatenate([each.compute(data) for each in self.statistics])

    @cached_property
    def statistic_names(self) -> list[str]:
        return [name for each in self.statistics for name in each.names]

    @abstractmethod
    def loci_design(self) -> dict[str, Any]: ...

    def check(self, value: Evaluate) -> None:
        """Raise `InputError` if the markers' rates cannot be simulated."""
        self.errors.check(value)

    @property
    def copies_per_individual(self) -> float:
        """What an individual adds to a population's effective number of gene copies."""
        options = self.setup.options
        ratio = options.males_per_female or self.filter_report.males_per_female or 1.0
        return 8 * ratio / (1 + ratio) ** 2 if options.ploidy == 2 else 1.0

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
            f"errors: {self.errors}",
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
