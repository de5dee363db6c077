"""A data set of SNPs or sequences, as its statistics see it."""

from dataclasses import dataclass

import numpy as np

from abcrf_local.popgen.filters.sites import Sites


@dataclass(frozen=True, eq=False)
class Variants:
    sites: Sites
    loci: np.ndarray | None = None  # of each site, unless it is a locus of its own

    def __getitem__(self, rows: np.ndarray) -> "Variants":
        return Variants(self.sites[rows], None if self.loci is None else self.loci[rows])
