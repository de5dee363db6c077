"""What became of a data file."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from abcrf_local.errors import listing

if TYPE_CHECKING:
    from abcrf_local.popgen.filters.screening import Panel

DROPPED = "the config drops it"  # the reason of one whom the screening did not choose
_HIGH_FIS, _FOR_FIS = 0.25, 5  # the individuals that it takes to tell


class LeftOut(NamedTuple):
    name: str
    sample: str
    reason: str


class SampleQuality(NamedTuple):
    sample: str
    individuals: int
    missing: float  # share of the calls
    fis: float | None  # None for haploids, and without variation
    depth: float | None  # mean, if the file has depths

    @classmethod
    def from_sums(
        cls,
        sample: str,
        individuals: int,
        n_loci: int,
        n_calls: float,
        heterozygotes: float,
        expected_heterozygotes: float,
        reads: float = 0,
        calls_with_reads: float = 0,
    ) -> "SampleQuality":
        fis = 1 - heterozygotes / expected_heterozygotes if expected_heterozygotes else None
        depth = reads / calls_with_reads if calls_with_reads else None
        return cls(sample, individuals, 1 - n_calls / (individuals * n_loci), fis, depth)

    def __str__(self) -> str:
        fis = "" if self.fis is None else f", FIS {self.fis:.3f}"
        depth = "" if self.depth is None else f", mean depth {self.depth:.1f}"
        return f"{self.sample}: {self.missing:.1%} of calls missing{fis}{depth}"


@dataclass
class FilterReport:
    """What reading a data file kept and skipped, and by which rules."""

    kept: str = ""
    skipped: Counter[str] = field(default_factory=Counter)
    left_out: list[LeftOut] = field(default_factory=list)
    samples: list[SampleQuality] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    males_per_female: float | None = None
    panel: "Panel | None" = None  # everyone who was up for screening, at unlinked loci

    def describe_samples(self, samples: list[SampleQuality]) -> None:
        self.samples = samples
        self.notes += map(str, samples)
        telling = (each for each in samples if each.individuals >= _FOR_FIS)
        if high := [each.sample for each in telling if (each.fis or 0) > _HIGH_FIS]:
            self.warnings.append(
                f"heterozygotes are scarce in {listing(high)} (FIS over {_HIGH_FIS}). If errors "
                "are simulated, that is taken for dropout; but inbreeding, or two populations in "
                "one sample, look the same. See the principal components in the report"
            )
