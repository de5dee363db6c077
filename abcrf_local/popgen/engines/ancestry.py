"""The genealogies of one data set, for loci of any inheritance."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines import mutations
from abcrf_local.popgen.engines.draws import new_seed
from abcrf_local.popgen.engines.engine import (
    Engine,
    SnpRequest,
    StepwiseLoci,
    no_snp_found,
    too_many_mutations,
)
from abcrf_local.popgen.engines.mutations import Trees
from abcrf_local.popgen.inheritance import Inheritance


@dataclass(frozen=True, eq=False)
class LocusBlock:
    """A marker set's loci of one inheritance, and the gene copies that were sampled for them."""

    inheritance: Inheritance
    loci: np.ndarray
    samples: np.ndarray  # of each gene copy, in order
    carriers: Sequence[str]  # each copy's individual
    n_samples: int

    @cached_property
    def copies(self) -> np.ndarray:
        return np.bincount(self.samples, minlength=self.n_samples).astype(np.int32)


class LinesOfDescent:
    """The tips of the maternal and the paternal genealogy: everyone whom some block has sampled.

    Blocks have an individual in common if its name and its sample are the same.
    """

    def __init__(self, blocks: Iterable[LocusBlock]) -> None:
        linked = {
            block: list(zip(block.samples.tolist(), block.carriers, strict=True))
            for block in blocks
            if block.inheritance.line
        }
        self.copies: dict[str, np.ndarray] = {}
        self.tips: dict[LocusBlock, np.ndarray] = {}
        for line in {block.inheritance.line for block in linked}:
            own = [block for block in linked if block.inheritance.line == line]
            everyone = sorted({each for block in own for each in linked[block]})
            places = {each: place for place, each in enumerate(everyone)}
            copies = np.bincount([sample for sample, _ in everyone], minlength=own[0].n_samples)
            self.copies[line] = copies.astype(np.int32)
            self.tips |= {b: np.array([places[each] for each in linked[b]]) for b in own}


class Ancestry:
    """Unlinked loci go to their inheritance's engine. Linked ones mutate on their line's tree."""

    def __init__(
        self,
        demography: Demography,
        engine: Callable[[Inheritance], Engine],
        lines: LinesOfDescent,
        rng: Generator,
    ) -> None:
        self.demography, self.engine, self.lines, self.rng = demography, engine, lines, rng
        self.shared: dict[str, Trees] = {}

    def trees(self, block: LocusBlock) -> Trees:
        engine, line = self.engine(block.inheritance), block.inheritance.line
        if not line:
            return engine.trees(self.demography, block.copies, len(block.loci), self.rng)
        if line not in self.shared:
            self.shared[line] = engine.trees(self.demography, self.lines.copies[line], 1, self.rng)
        parents, lengths, tips = self.shared[line]
        return Trees(parents, lengths, tips.take(self.lines.tips[block], axis=1))

    def microsatellites(self, block: LocusBlock, loci: StepwiseLoci) -> np.ndarray:
        """Allele lengths (loci, gene copies)."""
        if not block.inheritance.line:
            engine = self.engine(block.inheritance)
            return engine.microsatellites(self.demography, block.copies, loci, self.rng)
        tree, (spacings, stepwise) = self.trees(block), loci.for_kernels()
        if tree.lengths.sum() / spacings.min() > mutations.MAX_MUTATIONS:
            raise too_many_mutations(mutations.MAX_MUTATIONS)
        alleles = np.empty((len(spacings), len(block.samples)), np.int32)
        mutations.linked_microsatellites(new_seed(self.rng), tree, spacings, stepwise, alleles)
        return alleles

    def snps(self, block: LocusBlock, request: SnpRequest, search: np.ndarray) -> np.ndarray:
        """As `Engine.snps`."""
        if not block.inheritance.line:
            return self.engine(block.inheritance).snps(self.demography, request, search, self.rng)
        tree, counts = self.trees(block), np.empty_like(request.copies)
        wanted = request.copies, request.least, not request.by_length
        if not mutations.linked_snps(new_seed(self.rng), tree, block.samples, *wanted, counts):
            raise no_snp_found(mutations.MAX_TRIES)
        return counts
