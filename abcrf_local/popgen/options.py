"""The `options` of the coalescent simulator. docs/genetics.md explains them."""

import re
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from abcrf_local.config.validation import Options
from abcrf_local.errors import unknown
from abcrf_local.popgen.demography.options import SampleSize, ScenarioOptions
from abcrf_local.popgen.filters.options import Data
from abcrf_local.popgen.formulas import Quantity
from abcrf_local.popgen.inheritance import INHERITANCES
from abcrf_local.popgen.shorthands import Name, Names, listed, short_for

MAX_LOCI = 10_000_000
MAX_LOCUS_LENGTH = 10_000_000
MAX_MARKER_SETS = 50


class LocusRate(Options):
    """A value that all loci share or, with a shape, the mean of a truncated gamma across loci."""

    mean: Quantity
    shape: Quantity | None = None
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
_OF_CALLS = ["miscall_rate", "dropout_rate", "false_snp_share", "singleton_loss", "imputed_share"]
MARKER_TYPES = {
    "snp": MarkerType("snp.marker_set:Snps", _OF_SNPS, [*_OF_CALLS, "paralog_share"]),
    "pooled": MarkerType(
        "snp.marker_set:Snps", {"depth", *_OF_SNPS}, ["miscall_rate", "false_snp_share"]
    ),
    "sequence": MarkerType(
        "sequence.marker_set:Sequences",
        {"length", "mutation_rate", "recombination_rate", "maf", "min_count"},
        _OF_CALLS,
    ),
    "microsatellite": MarkerType(
        "microsatellite.marker_set:Microsatellites",
        {"motif", "range", "loci", "groups", "only", *MutationModel.model_fields},
        ["miscall_rate", "null_allele_rate"],
    ),
    "dna": MarkerType(
        "dna.marker_set:Dna",
        {"length", "mutation_rate", "model", "kappa", "kappa2", "invariant_sites", "gamma_shape"}
        | {"base_frequencies", "only", "rule"},
        ["base_error_rate"],
    ),
}
# Sequences whose statistics need more than each site's counts, or that a mask or a map shapes.
WINDOWS = MARKER_TYPES["sequence"]._replace(
    marker_set="windows.marker_set:Windows",
    errors=["miscall_rate", "dropout_rate", "false_snp_share", "singleton_loss"],
)
# What each model of substitution needs, and what else it may have.
_MODEL_KEYS = {
    "JC": (set(), set()),
    "K2P": ({"kappa"}, set()),
    "HKY": ({"kappa"}, {"base_frequencies"}),
    "TN": ({"kappa", "kappa2"}, {"base_frequencies"}),
}
_Count = Annotated[int, Field(ge=1, le=MAX_LOCI)]
_Projection = Annotated[int, Field(ge=1)] | dict[str, Annotated[int, Field(ge=1)]]
_Bins = Literal[3, 5, 7, 9, 11, 13, 15]  # odd, so that folding keeps the classes whole


class Markers(MutationModel):
    type: Literal[*MARKER_TYPES] = "snp"  # type: ignore[valid-type]
    count: int | None = Field(default=None, ge=1, le=MAX_LOCI)
    """The number of loci; by default all that the data file has."""
    inheritance: dict[str, _Count | None] = Field(default={"autosomal": None}, min_length=1)
    """One name. Loci of several kinds share statistics as a list, or each with its count."""
    only: Names = Field(default=[])
    """The loci of the data file to use; by default all of this type and inheritance."""
    errors: dict[str, Any] | Literal["none"] = Field(default={})
    """Values or priors for the rates of error, in place of the defaults; or `none`."""
    bases: float | None = Field(default=None, ge=1)
    """How many were surveyed for SNPs. With a `mutation_rate`, their number gives the scale."""
    rule: Literal["segregating", "diyabc"] = "segregating"
    """`diyabc` copies its simulation: one mutation on each SNP's genealogy, and its DNA model."""
    maf: float | None = Field(default=None, ge=0, le=0.5)
    """The least frequency of the minor allele, over all samples."""
    min_count: int | None = Field(default=None, ge=1, le=10**9)
    """The fewest copies, or pooled reads, of the minor allele, over all samples."""
    depth: int | None = Field(default=None, ge=2, le=100_000)
    """Reads per pool and SNP, without a data file."""
    length: int | None = Field(default=None, ge=1, le=MAX_LOCUS_LENGTH)
    """Bases per sequence locus, unless the data say."""
    recombination_rate: _LocusRate = LocusRate(mean=0.0)
    """Per base and generation. With a map, a parameter here rescales it to this mean."""
    motif: int = Field(default=2, ge=1, le=20)
    """Bases per repeat. By default a data file's alleles show each locus's."""
    range: int = Field(default=40, ge=2, le=1000)
    """How many repeat numbers a microsatellite can take; by default at least those observed."""
    loci: dict[str, Locus] = Field(default={})
    """Microsatellites with a motif, range or group of their own."""
    groups: dict[str, MutationModel] = Field(default={})
    model: Literal[*_MODEL_KEYS] = "JC"  # type: ignore[valid-type]
    """Of substitution, in DNA."""
    kappa: _LocusRate | None = None
    """The rate of a transition over that of a transversion; under TN, of A-G."""
    kappa2: _LocusRate | None = None
    """The same for C-T, under TN."""
    invariant_sites: Quantity = 0.0
    """The share of the sites that never mutate."""
    gamma_shape: Quantity | None = None
    """Of the distribution of rates over the other sites; by default they are equal."""
    base_frequencies: list[Annotated[float, Field(gt=0)]] | None = Field(
        default=None, min_length=4, max_length=4
    )
    """Of A, C, G and T; by default each locus's in the data, or else equal."""

    @field_validator("errors", mode="before", json_schema_input_type=dict[str, Any] | str)
    @classmethod
    def _none_or_rates(cls, errors: Any) -> Any:
        if errors != "none" and not isinstance(errors, dict):
            raise ValueError("write `none`, or rates as in {miscall_rate: {uniform: [0, 0.01]}}")
        return errors

    @field_validator("bases", mode="before")
    @classmethod
    def _no_parameter(cls, bases: Any) -> Any:
        if isinstance(bases, str) and bases[:1].isalpha():
            raise ValueError(
                "write a number; if it is uncertain, give `mutation_rate` a wider prior, since "
                "only their product counts"
            )
        return bases

    @field_validator("inheritance", mode="before", json_schema_input_type=Any)
    @classmethod
    def _known_inheritance(cls, given: Any) -> Any:
        counts = given if isinstance(given, dict) else dict.fromkeys(map(str, listed(given)))
        spellings = {name.lower(): name for name in INHERITANCES}
        for name in counts:
            if str(name).lower() not in spellings:
                raise ValueError(unknown("inheritance", name, INHERITANCES))
        return {spellings[name.lower()]: count for name, count in counts.items()}

    @property
    def trusts_imputation(self) -> bool:
        """Whether the config rules out wrongly imputed calls."""
        return self.errors == "none" or self.errors.get("imputed_share") == 0

    def _check_inheritance(self) -> None:
        kinds = [INHERITANCES[name] for name in self.inheritance]
        if self.count and (len(kinds) > 1 or any(self.inheritance.values())):
            raise ValueError("count the loci under `inheritance` alone, as in {autosomal: 9, X: 5}")
        if len({each.mark for each in kinds}) < len(kinds):
            raise ValueError("data files mark these inheritances alike; give each a set of its own")
        if len(kinds) > 1 and (self.type in ("pooled", "sequence") or self.bases):
            raise ValueError("these markers have one `inheritance`; use several `marker_sets`")
        if self.type == "pooled" and not kinds[0].nuclear:
            raise ValueError(f"pools cannot have {kinds[0].name} inheritance; leave such loci out")
        if kinds[0].line and (self.type == "sequence" or self.bases):
            raise ValueError(
                f"{kinds[0].name} loci are one molecule; use `type: dna` with an alignment, or "
                "`type: snp` without `bases`"
            )

    def _check_model(self) -> None:
        needed, optional = _MODEL_KEYS[self.model]
        given = {key for key in ("kappa", "kappa2", "base_frequencies") if getattr(self, key)}
        if lacking := needed - given:
            raise ValueError(f"the model {self.model} needs `{min(lacking)}`; add it")
        if extra := given - needed - optional:
            raise ValueError(f"the model {self.model} has no `{min(extra)}`; name another `model`")

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        valid = {"type", "count", "inheritance", "errors", *MARKER_TYPES[self.type].keys}
        valid |= type(self).model_fields.keys() - Markers.model_fields.keys()
        for key in sorted(self.model_fields_set - valid):
            raise ValueError(unknown(f"key for {self.type} markers", key, sorted(valid)))
        self._check_inheritance()
        self._check_model()
        if "bases" in valid and (self.bases is None) != (self.mutation_rate is None):
            raise ValueError("give the `mutation_rate` and the `bases` surveyed, or neither")
        if self.bases and self.rule == "diyabc":
            raise ValueError(
                "`rule: diyabc` gives no number of SNPs; remove it if the file has all SNPs of "
                "each locus, or else remove `bases` and `mutation_rate`, and fix one size or date"
            )
        if "bases" in valid and self.mutation_rate and self.mutation_rate.shape is not None:
            raise ValueError("these loci share one `mutation_rate`; remove its `shape`")
        if "bases" not in valid and self.mutation_rate is None:
            raise ValueError(f"{self.type} markers need a `mutation_rate`; add it")
        for name, locus in self.loci.items():
            if locus.group is not None and locus.group not in self.groups:
                raise ValueError(f"locus {name}: {unknown('group', locus.group, self.groups)}")
        return self


class NamedMarkers(Markers):
    """One of several marker sets."""

    data: Annotated[Data, short_for("file")] = Data()
    """Its keys replace those of the study's `data`."""
    samples: dict[str, Annotated[SampleSize, short_for("size")]] = Field(default={})
    """Sizes that differ from the study's."""
    statistics: Names = Field(default=[])
    projection: _Projection = Field(default={})
    bins: _Bins | None = None


class CoalescentOptions(ScenarioOptions):
    ploidy: Literal[1, 2] = 2
    males_per_female: float | None = Field(default=None, gt=0)
    """An uneven sex ratio lowers the effective size. A DIYABC data file supplies it."""
    hermaphrodite: bool = False
    """Whether every individual passes on its organelles."""
    generation_time: float | None = Field(default=None, gt=0)
    """Years per generation, with which `estimate` also gives times in years."""
    markers: Markers = Markers()
    marker_sets: dict[Name, NamedMarkers] = Field(default={}, max_length=MAX_MARKER_SETS)
    """Several, by name, in place of `markers`."""
    data: Annotated[Data, short_for("file")] = Data()
    statistics: Names = Field(default=[])
    """Sets of statistics; by default the marker's own."""
    projection: _Projection = Field(default={})
    """Gene copies that the spectra are projected to, for all samples or for each."""
    bins: _Bins | None = None
    """Classes of frequency in each sample, for the binned spectra; by default as many as fit."""
    engine: Literal["auto", "numba", "msprime"] = "auto"
    generations: Literal["auto", "continuous", "diyabc"] = "auto"
    """Discrete in bottlenecks and the recent past of a genome's windows, never, or as DIYABC."""
    batches: bool = True
    """False has the Numba engine draw SNPs singly and more slowly, for the rows of release 0.2."""

    @property
    def marker_type(self) -> MarkerType:
        """Of a single marker set."""
        data, markers = self.data, self.markers
        in_windows = (
            {"ld", "ibs"}.intersection(self.statistics)
            or markers.recombination_rate.shape is not None
            or data.mask is not None
            or data.recombination_map
        )
        return WINDOWS if in_windows and markers.type == "sequence" else MARKER_TYPES[markers.type]

    @field_validator("samples", mode="before", json_schema_input_type=dict[str, Any] | list[Name])
    @classmethod
    def _names_only(cls, samples: Any) -> Any:
        return dict.fromkeys(map(str, samples)) if isinstance(samples, list) else samples

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.marker_sets:
            for key in {"markers", "statistics", "projection", "bins"} & self.model_fields_set:
                raise ValueError(f"with `marker_sets`, `{key}` belongs within a set; move it there")
        if self.hermaphrodite and self.males_per_female:
            raise ValueError("hermaphrodites have no `males_per_female`; remove one of the two")
        self._check_samples("projection", self.projection)
        self._check_sexes(self.markers)
        for name, markers in self.marker_sets.items():
            if not re.fullmatch(r"[A-Za-z0-9]{1,30}", name):
                raise ValueError(f"marker_sets: name {name!r:.40} with letters and digits alone")
            self._check_samples(f"marker_sets.{name}.projection", markers.projection)
            self._check_samples(f"marker_sets.{name}.samples", markers.samples)
            self._check_sexes(markers)
        return self

    def _check_samples(self, key: str, values: Any) -> None:
        for name in values if isinstance(values, dict) else ():
            if name not in self.samples:
                raise ValueError(f"{key}: {unknown('sample', name, self.samples)}")

    def _check_sexes(self, markers: Markers) -> None:
        for name in markers.inheritance:
            if INHERITANCES[name].sex_linked and (self.hermaphrodite or self.ploidy == 1):
                cause = "hermaphrodite" if self.hermaphrodite else "ploidy"
                raise ValueError(f"{name} loci need diploids of two sexes; remove `{cause}`")
