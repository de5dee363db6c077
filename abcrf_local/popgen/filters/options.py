"""The `data` options of the coalescent simulator. docs/genotypes.md explains them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from abcrf_local.config.validation import Options
from abcrf_local.popgen.inheritance import INHERITANCES
from abcrf_local.popgen.shorthands import Name, Names

SEX_LINKED = list(dict.fromkeys(name for each in INHERITANCES.values() for name in each.contigs))


class Individuals(Options):
    screen: bool = True
    """Whether duplicates, close relatives, mislabelled and failed individuals are left out."""
    keep: Names = Field(default=[])
    """Individuals to use whatever the screening finds."""
    drop: Names = Field(default=[])
    relabel: dict[Name, Name] = Field(default={})
    """Individuals, each with the sample that it truly belongs to."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name in sorted({*self.keep, *self.relabel}.intersection(self.drop)):
            raise ValueError(f"{name} is dropped, and also kept or relabelled; remove one of them")
        return self


class Data(Options):
    file: str | None = None
    """A VCF, a DIYABC .snp file, a Genepop file, or FASTA files as in `loci/*.fasta`."""
    population_map: str | None = None
    regions: str | None = None
    """A BED file of the sequence loci; by default each contig is one."""
    mask: str | Literal[False] | None = None
    """A BED file of a genome's callable stretches, or `false` if every base is callable."""
    recombination_map: str | None = None
    """A map in HapMap's or PLINK's form, or several as in `maps/*.txt`."""
    thin: Annotated[int, Field(ge=1)] | Literal["locus"] = 100_000
    """The least distance in bases between two loci of a VCF, or `locus` for one per contig."""
    thinning: Literal["even", "first"] | None = None
    """Whether every SNP has the same chance, or each locus gives its first; by default whichever
    `markers.rule` simulates."""
    unlinked: bool = False
    """Declares that all loci of a VCF are unlinked, however close."""
    ancestral: Literal["AA", "reference"] | None = None
    """Where unfolded spectra find the ancestral allele; by default in the AA tag."""
    outgroup: Name | None = None
    """A population of the data that carries the ancestral allele."""
    max_missing: float = Field(default=1.0, ge=0, le=1)
    """The greatest share of missing calls that a site may have in any sample."""
    min_depth: int | None = Field(default=None, ge=0)
    """Calls with fewer reads are missing. By default those without any are."""
    max_depth: int | None = Field(default=None, ge=1)
    min_gq: int | None = Field(default=None, ge=0)
    """Calls of a lower genotype quality are missing."""
    min_qual: float | None = Field(default=None, ge=0)
    """Sites of a lower QUAL are skipped."""
    individuals: Individuals = Individuals()
    first_locus: int | None = Field(default=None, ge=1)
    """Take `markers.count` loci in a row from here, instead of spreading them over the file."""
    monomorphic: Literal["skip", "diyabc"] = "skip"
    """`diyabc` applies DIYABC's test to an unfiltered .snp file, which lets a few through."""
    contigs: Names = Field(default=[])
    """The only contigs to use; by default the autosomes, or the one named after `inheritance`."""
    exclude_contigs: Names = SEX_LINKED
    """Contigs to leave out, with or without `chr`."""

    @property
    def call_filters(self) -> list[str]:
        """The filters in use that only a VCF can obey."""
        keys = ("min_depth", "max_depth", "min_gq", "min_qual")
        return [key for key in keys if getattr(self, key)]

    @property
    def side_files(self) -> list[str]:
        """Those that go with the genotypes."""
        names = self.population_map, self.regions, self.mask, self.recombination_map
        return [name for name in names if name]

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.unlinked and "thin" in self.model_fields_set:
            raise ValueError("`unlinked` loci are not thinned; remove it or `thin`")
        if self.max_depth and self.max_depth < (self.min_depth or 0):
            raise ValueError("`min_depth` exceeds `max_depth`; swap them")
        if self.ancestral and self.outgroup:
            raise ValueError("give `ancestral` or `outgroup`, not both")
        return self
