"""The `data` options of the coalescent simulator. docs/genotypes.md explains them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from abcrf_local.config.validation import Options
from abcrf_local.popgen.shorthands import Name, Names

SEX_LINKED = ["X", "Y", "Z", "W", "M", "MT", "Pt", "mito", "mitochondrion"]


class Data(Options):
    file: str | None = None
    """A VCF, a DIYABC .snp file or a Genepop file."""
    population_map: str | None = None
    regions: str | None = None
    """A BED file of the sequence loci; by default each contig is one."""
    thin: Annotated[int, Field(ge=1)] | Literal["locus"] = 100_000
    """The least distance in bases between two loci of a VCF, or `locus` for one per contig."""
    unlinked: bool = False
    """Declares that all loci of a VCF are unlinked, however close."""
    ancestral: Literal["AA", "reference"] | None = None
    """Where unfolded spectra find the ancestral allele; by default in the AA tag."""
    outgroup: Name | None = None
    """A population of the data that carries the ancestral allele."""
    max_missing: float = Field(default=1.0, ge=0, le=1)
    """The greatest share of missing calls that a site may have in any sample."""
    first_locus: int | None = Field(default=None, ge=1)
    """Take `markers.count` loci in a row from here, instead of spreading them over the file."""
    exclude_contigs: Names = SEX_LINKED
    """Contigs to leave out, with or without `chr`."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.unlinked and "thin" in self.model_fields_set:
            raise ValueError("`unlinked` loci are not thinned; remove it or `thin`")
        if self.ancestral and self.outgroup:
            raise ValueError("give `ancestral` or `outgroup`, not both")
        return self
