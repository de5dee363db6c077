"""A scenario as a config writes it. Each kind of event is defined here, as steps."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from abcrf_local.config.roles import Shapes
from abcrf_local.config.validation import Options
from abcrf_local.errors import listing
from abcrf_local.popgen.demography.among_loci import AmongLoci
from abcrf_local.popgen.demography.explore_options import ExploreOptions
from abcrf_local.popgen.demography.history import Kind, Step
from abcrf_local.popgen.formulas import Formulas, Quantity
from abcrf_local.popgen.shorthands import Name, Names, listed, short_for

MAX_POPULATIONS = 100
MAX_SAMPLES = 20
MAX_INDIVIDUALS = 100_000  # in a sample

Quantities = Annotated[
    list[Quantity], BeforeValidator(listed, json_schema_input_type=list[Quantity] | Quantity)
]


def _resized(
    time: Quantity | None, name: str, size: Quantity | None, growth: Quantity
) -> Iterator[Step]:
    yield Step("size", time, name, values=[] if size is None else [size])
    if growth:
        yield Step("growth", time, name, values=[growth])


class Population(Options):
    size: Quantity
    """Individuals, at the population's most recent time."""
    growth: Quantity = 0.0
    """The exponential rate of growth per generation that led to this size."""
    until: Quantity | None = None
    """When the population ceased to exist. An unsampled ancestor does so when it splits."""

    def steps(self, name: str) -> Iterator[Step]:
        yield from _resized(None, name, self.size, self.growth)
        if self.until is not None:
            yield Step("end", self.until, name)


class SampleSize(Options):
    size: int | None = Field(default=None, ge=1, le=MAX_INDIVIDUALS)
    """Individuals. A data file supplies it."""
    males: int | None = Field(default=None, ge=0)
    """How many of them are male, for sex-linked markers without data."""

    @model_validator(mode="after")
    def _check_males(self) -> Self:
        if (self.males or 0) > (self.size or MAX_INDIVIDUALS):
            raise ValueError("there are more `males` than individuals; `size` counts both sexes")
        return self


class Sample(SampleSize):
    population: Name | None = None
    """By default the population with the sample's name."""
    time: Quantity | None = None
    """When it was taken; by default the present."""
    label: Annotated[Name | None, Shapes.OBSERVATION] = None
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

    def steps(self, populations: Mapping[str, Population], formulas: Formulas) -> Iterator[Step]:
        for name in self.populations:
            if self.resize:
                yield from _resized(self.time, name, self.size, self.growth)
            elif self.bottleneck and self.size is not None:
                end = formulas.difference(self.time, self.duration)
                yield Step("size", end, name, values=[self.size], since=self.time)
                yield Step("size", self.time, name, values=[populations[name].size])
            else:
                yield Step(cast(Kind, self.kind), self.time, name, self.sources, self.rate)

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

    def steps(self) -> Iterator[Step]:
        for source, to in self.pairs:
            yield Step("migration", self.until, to, [source], [self.rate], self.since)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        one_way = self.source and self.to and self.source != self.to and not self.between
        if not (one_way or (len(set(self.between)) > 1 and not self.source and not self.to)):
            raise ValueError("name different populations under `from` and `to`, or under `between`")
        return self


class ScenarioOptions(Options):
    samples: dict[str, Annotated[Sample, short_for("size")]] = Field(
        min_length=1, max_length=MAX_SAMPLES
    )
    populations: Annotated[dict[str, Annotated[Population, short_for("size")]], Shapes.ROWS] = (
        Field(default={}, max_length=MAX_POPULATIONS)
    )
    events: Annotated[list[Event], Shapes.ROWS] = Field(default=[], max_length=10 * MAX_POPULATIONS)
    migration: Annotated[list[Migration], Shapes.ROWS] = Field(
        default=[], max_length=10 * MAX_POPULATIONS
    )
    demes: Annotated[str | None, Shapes.ROWS | Shapes.FILE] = None
    """A Demes file, in place of populations, events and migration."""
    explore: Annotated[ExploreOptions | None, Shapes.ROWS] = None
    """In place of them too: each row draws a whole history, within what is known here."""
    among_loci: Annotated[AmongLoci | None, Shapes.ROWS] = None
    """How effective size and gene flow differ among loci; by default they do not."""

    @model_validator(mode="after")
    def _check_scenario(self) -> Self:
        if self.explore is not None:
            for key in ("populations", "events", "migration", "demes", "among_loci"):
                if getattr(self, key):
                    raise ValueError(f"`explore` draws the whole history; remove `{key}`")
            if any(each.population for each in self.samples.values()):
                raise ValueError("`explore` gives each sample a branch; remove its `population`")
            return self
        if self.demes and (self.events or self.migration):
            raise ValueError("a `demes` file takes the place of `events` and `migration`")
        if not self.demes and not self.populations:
            raise ValueError("describe the scenario under `populations`, or name a `demes` file")
        return self
