"""The `options` of the coalescent simulator. docs/genetics.md explains them."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from abcrf_local.config.validation import Options
from abcrf_local.errors import listing, unknown
from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.formulas import Quantity
from abcrf_local.popgen.shorthands import Name, Names, listed, short_for

MAX_POPULATIONS = 100
MAX_SAMPLES = 20
MAX_INDIVIDUALS = 100_000  # in a sample
MAX_LOCI = 10_000_000
MAX_LOCUS_LENGTH = 10_000_000


Quantities = Annotated[
    list[Quantity], BeforeValidator(listed, json_schema_input_type=list[Quantity] | Quantity)
]


class Population(Options):
    size: Quantity
    """Individuals, at the population's most recent time."""
    growth: Quantity = 0.0
    """The exponential rate of growth per generation that led to this size."""
    until: Quantity | None = None
    """When the population ceased to exist. An unsampled ancestor does so when it splits."""


class Sample(Options):
    size: int | None = Field(default=None, ge=1, le=MAX_INDIVIDUALS)
    """Individuals. A data file supplies it."""
    population: Name | None = None
    """By default the population with the sample's name."""
    time: Quantity | None = None
    """When it was taken; by default the present."""
    label: Name | None = None
    """Its name in the data, or its number in a Genepop file."""


# For each kind of event, the keys that it needs and those that it may have, besides `time`.
_EVENT_KEYS = {
    "split": ({"from"}, set()),
    "admixture": ({"from", "rate"}, set()),
    "pulse": ({"from", "rate"}, set()),
    "resize": (set(), {"size", "growth"}),
    "bottleneck": ({"size", "duration"}, set()),
}


class Event(Options):
    time: Quantity
    """Generations before the present."""
    split: Names | None = None
    """The populations that were founded from another."""
    admixture: Name | None = None
    """The population that was founded from several."""
    pulse: Name | None = None
    """The existing population that received migrants once."""
    resize: Name | None = None
    """The population that had another size, or growth, before this time."""
    bottleneck: Name | None = None
    """The population that shrank at this time, for a while."""
    sources: Names = Field(default=[], alias="from")
    rate: Quantities = Field(default=[])
    """The share that each source gave. The last source of an admixture gives the rest."""
    size: Quantity | None = None
    growth: Quantity = 0.0
    duration: Quantity = 0.0

    @property
    def kind(self) -> str:
        return next(kind for kind in _EVENT_KEYS if getattr(self, kind))

    @property
    def populations(self) -> list[str]:
        return listed(getattr(self, self.kind))

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in _EVENT_KEYS) != 1:
            raise ValueError(f"an event has exactly one of the keys {listing(_EVENT_KEYS)}")
        given = {"from" if key == "sources" else key for key in self.model_fields_set}
        needed, optional = _EVENT_KEYS[self.kind]
        if lacking := needed - given:
            raise ValueError(f"this {self.kind} lacks `{min(lacking)}`; add it")
        if extra := given - needed - optional - {"time", self.kind}:
            raise ValueError(f"this {self.kind} cannot have `{min(extra)}`; remove it")
        if self.resize and not given & optional:
            raise ValueError("a resize needs the `size`, or the `growth`, before that time")
        if self.split and len(self.sources) != 1:
            raise ValueError("a split is `from` one population; for several, write an admixture")
        if (self.admixture or self.pulse) and (
            not self.rate or len(self.rate) != len(self.sources) - bool(self.admixture)
        ):
            raise ValueError("give a `rate` for each source, except the last of an admixture")
        if len({*self.populations, *self.sources}) < len(self.populations) + len(self.sources):
            raise ValueError("this event names a population twice")
        return self


class Migration(Options):
    source: Name | None = Field(default=None, alias="from")
    to: Name | None = None
    between: list[Name] = Field(default=[])
    """Populations that all exchange migrants at this rate."""
    rate: Quantity
    """The share of the receiving population that migrants replace in each generation."""
    since: Quantity | None = None
    """When it began; by default as soon as both populations existed."""
    until: Quantity = 0.0

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each source with its recipient."""
        if self.source and self.to:
            return [(self.source, self.to)]
        return [(a, b) for a in self.between for b in self.between if a != b]

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        one_way = self.source and self.to and self.source != self.to and not self.between
        if not (one_way or (len(set(self.between)) > 1 and not self.source and not self.to)):
            raise ValueError("name different populations under `from` and `to`, or under `between`")
        return self


class LocusRate(Options):
    """A value that all loci share or, with a shape, the mean of a truncated gamma across loci."""

    mean: Quantity
    shape: float | None = Field(default=None, gt=0)
    low: float = Field(default=0.0, ge=0)
    high: float | None = Field(default=None, gt=0)


_LocusRate = Annotated[LocusRate, short_for("mean")]


class MutationModel(Options):
    mutation_rate: _LocusRate | None = None
    """Per generation: for each base, or for a whole microsatellite."""
    multistep: _LocusRate | None = None
    """The generalised stepwise model's P; by default 0, for single steps."""
    indel_rate: _LocusRate | None = None
    """Single-nucleotide insertions and deletions per generation; by default 0."""


class Locus(Options):
    motif: int | None = Field(default=None, ge=1, le=20)
    range: int | None = Field(default=None, ge=2, le=1000)
    group: Name | None = None


class MarkerType(NamedTuple):
    marker_set: str  # its class under popgen.markers, which is imported on demand
    keys: set[str]  # of `Markers`, besides those that every type has
    errors: list[str]  # the parameters of its observation


_OF_SNPS = {"rule", "maf", "min_count", "mutation_rate", "bases"}
_OF_CALLS = ["miscall_rate", "dropout_rate", "false_snp_share", "singleton_loss"]
MARKER_TYPES = {
    "snp": MarkerType("snps:Snps", _OF_SNPS, [*_OF_CALLS, "paralog_share"]),
    "pooled": MarkerType("snps:Snps", {"depth", *_OF_SNPS}, ["miscall_rate", "false_snp_share"]),
    "sequence": MarkerType(
        "sequences:Sequences",
        {"length", "mutation_rate", "recombination_rate", "maf", "min_count"},
        _OF_CALLS,
    ),
    "microsatellite": MarkerType(
        "microsatellites:Microsatellites",
        {"motif", "range", "loci", "groups", *MutationModel.model_fields},
        ["miscall_rate", "null_allele_rate"],
    ),
}


class Markers(MutationModel):
    type: Literal[*MARKER_TYPES] = "snp"  # type: ignore[valid-type]
    count: int | None = Field(default=None, ge=1, le=MAX_LOCI)
    """The number of loci; by default all that the data file has."""
    inheritance: str = "autosomal"
    errors: dict[str, Any] | Literal["none"] = Field(default={})
    """Values or priors for the rates of error, in place of the defaults; or `none`."""
    bases: float | None = Field(default=None, ge=1)
    """How many were surveyed for SNPs. With a `mutation_rate`, their number gives the scale."""
    rule: Literal["segregating", "diyabc"] = "segregating"
    """Whether SNPs are true segregating sites, or one mutation is put on each genealogy."""
    maf: float | None = Field(default=None, ge=0, le=0.5)
    """The least frequency of the minor allele, over all samples."""
    min_count: int | None = Field(default=None, ge=1, le=10**9)
    """The fewest copies, or pooled reads, of the minor allele, over all samples."""
    depth: int | None = Field(default=None, ge=2, le=100_000)
    """Reads per pool and SNP, without a data file."""
    length: int | None = Field(default=None, ge=1, le=MAX_LOCUS_LENGTH)
    """Bases per sequence locus, unless the data say."""
    recombination_rate: Quantity = 0.0
    motif: int = Field(default=2, ge=1, le=20)
    """Bases per repeat. By default a data file's alleles show each locus's."""
    range: int = Field(default=40, ge=2, le=1000)
    """How many repeat numbers a microsatellite can take; by default at least those observed."""
    loci: dict[str, Locus] = Field(default={})
    """Microsatellites with a motif, range or group of their own."""
    groups: dict[str, MutationModel] = Field(default={})

    @field_validator("errors", mode="before", json_schema_input_type=dict[str, Any] | str)
    @classmethod
    def _none_or_rates(cls, errors: Any) -> Any:
        if errors != "none" and not isinstance(errors, dict):
            raise ValueError("write `none`, or rates as in {miscall_rate: {uniform: [0, 0.01]}}")
        return errors

    @field_validator("inheritance")
    @classmethod
    def _autosomal_only(cls, inheritance: str) -> str:
        if inheritance.lower() != "autosomal":
            raise ValueError(
                f"{inheritance} inheritance is not simulated, only autosomal loci of diploids or "
                "haploids (`ploidy: 1`); leave X, Y and mitochondrial loci out"
            )
        return inheritance

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        valid = {"type", "count", "inheritance", "errors", *MARKER_TYPES[self.type].keys}
        for key in sorted(self.model_fields_set - valid):
            raise ValueError(unknown(f"key for {self.type} markers", key, sorted(valid)))
        if "bases" in valid and (self.bases is None) != (self.mutation_rate is None):
            raise ValueError("give the `mutation_rate` and the `bases` surveyed, or neither")
        if self.bases and self.rule == "diyabc":
            raise ValueError("`rule: diyabc` gives no number of SNPs; remove it, or `bases`")
        if self.type != "microsatellite" and self.mutation_rate and self.mutation_rate.shape:
            raise ValueError("these loci share one `mutation_rate`; remove its `shape`")
        if "bases" not in valid and self.mutation_rate is None:
            raise ValueError(f"{self.type} markers need a `mutation_rate`; add it")
        for name, locus in self.loci.items():
            if locus.group is not None and locus.group not in self.groups:
                raise ValueError(f"locus {name}: {unknown('group', locus.group, self.groups)}")
        return self


class CoalescentOptions(Options):
    samples: dict[str, Annotated[Sample, short_for("size")]] = Field(
        min_length=1, max_length=MAX_SAMPLES
    )
    ploidy: Literal[1, 2] = 2
    males_per_female: float | None = Field(default=None, gt=0)
    """An uneven sex ratio lowers the effective size. A DIYABC data file supplies it."""
    generation_time: float | None = Field(default=None, gt=0)
    """Years per generation, with which `estimate` also gives times in years."""
    markers: Markers = Markers()
    data: Annotated[Data, short_for("file")] = Data()
    statistics: Names = Field(default=[])
    """Sets of statistics; by default the marker's own."""
    projection: Annotated[int, Field(ge=1)] | dict[str, Annotated[int, Field(ge=1)]] = Field(
        default={}
    )
    """Gene copies that the spectra are projected to, for all samples or for each."""
    engine: Literal["auto", "numba", "msprime"] = "auto"
    generations: Literal["auto", "continuous", "diyabc"] = "auto"
    """Where the Numba engine uses discrete generations: in bottlenecks, never, or as DIYABC."""
    populations: dict[str, Annotated[Population, short_for("size")]] = Field(
        default={}, max_length=MAX_POPULATIONS
    )
    events: list[Event] = Field(default=[], max_length=10 * MAX_POPULATIONS)
    migration: list[Migration] = Field(default=[], max_length=10 * MAX_POPULATIONS)
    demes: str | None = None
    """A Demes file, in place of populations, events and migration."""

    @field_validator("samples", mode="before", json_schema_input_type=dict[str, Any] | list[Name])
    @classmethod
    def _names_only(cls, samples: Any) -> Any:
        return dict.fromkeys(map(str, samples)) if isinstance(samples, list) else samples

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.demes and (self.events or self.migration):
            raise ValueError("a `demes` file takes the place of `events` and `migration`")
        if not self.demes and not self.populations:
            raise ValueError("describe the scenario under `populations`, or name a `demes` file")
        for name in self.projection if isinstance(self.projection, dict) else ():
            if name not in self.samples:
                raise ValueError(f"projection: {unknown('sample', name, self.samples)}")
        return self
