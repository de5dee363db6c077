"""How loci are inherited: who carries them, and how many copies a population has."""

from typing import NamedTuple

import numpy as np


class Inheritance(NamedTuple):
    name: str
    in_females: int  # copies
    in_males: int
    mark: str  # of such loci in Genepop and .snp files
    contigs: tuple[str, ...] = ()  # their usual names in a VCF
    line: str = ""  # of descent, if they do not recombine; all loci on a line share one genealogy

    @property
    def ploidy(self) -> int:
        return max(self.in_females, self.in_males)

    @property
    def sex_linked(self) -> bool:
        return self.in_females != self.in_males

    @property
    def nuclear(self) -> bool:
        """Whether the loci are unlinked, and alike in both sexes."""
        return not (self.line or self.sex_linked)

    def ploidies(self, males: np.ndarray) -> np.ndarray:
        return np.where(males, self.in_males, self.in_females).astype(np.int8)

    def copies_per_individual(self, males_per_female: float, hermaphrodite: bool) -> float:
        """What an individual adds to a population's effective number of gene copies."""
        ratio = males_per_female
        males, females = ratio / (1 + ratio), 1 / (1 + ratio)
        if self.line:
            return 1.0 if hermaphrodite else females if self.line == "maternal" else males
        if self.sex_linked:
            hemizygous = males if self.in_males == 1 else females
            return 9 * males * females / (1 + hemizygous)
        return 8 * ratio / (1 + ratio) ** 2 if self.ploidy == 2 else 1.0


_PLASTID = ("Pt", "Pltd", "chloroplast")
INHERITANCES = {
    each.name: each
    for each in (
        Inheritance("autosomal", 2, 2, "A"),
        Inheritance("haploid", 1, 1, "H"),
        Inheritance("X", 2, 1, "X", ("X",)),
        Inheritance("Z", 1, 2, "X", ("Z",)),
        Inheritance("Y", 0, 1, "Y", ("Y",), "paternal"),
        Inheritance("W", 1, 0, "Y", ("W",), "maternal"),
        Inheritance("mitochondrial", 1, 1, "M", ("M", "MT", "mito", "mitochondrion"), "maternal"),
        Inheritance("plastid", 1, 1, "M", _PLASTID, "maternal"),
        Inheritance("paternal_plastid", 1, 1, "M", _PLASTID, "paternal"),
    )
}
