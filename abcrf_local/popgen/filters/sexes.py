"""Who has one copy of a VCF's sex-linked or organellar sites, and whether the calls agree."""

from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.genotypes import MISSING, blocks
from abcrf_local.popgen.filters.sites import SiteMask
from abcrf_local.popgen.readers.population_map import read_sexes
from abcrf_local.popgen.readers.vcf_calls import TWO_ALLELES
from abcrf_local.popgen.setup import Setup

WIDESPREAD = 0.2  # share of a site's single copies with two alleles: a paralog, or pseudoautosomal
MAX_WIDESPREAD = 0.25  # share of the sites
MAX_TWO_ALLELES = 0.05  # share of one individual's calls
MIN_HETEROZYGOSITY = 0.05  # of someone with two copies, times the median
_FEW = 10  # sites, which prove nothing


def mapped_ploidies(setup: Setup, population_map: Path, names: list[str]) -> np.ndarray:
    kind = setup.inheritances[0]
    if not kind.sex_linked:
        return np.full(len(names), kind.ploidy, np.int8)
    sexes = read_sexes(population_map, names)
    if unsexed := [name for name, sex in zip(names, sexes, strict=True) if not sex]:
        raise InputError(
            f"{population_map} gives no sex for {listing(unsexed, 5)}, which {kind.name} loci "
            "need; add a column of F and M, or name them under `data.individuals.drop`"
        )
    return kind.ploidies(sexes == "M")


def carriers(setup: Setup, ploidies: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Whether each individual has any of the set's chromosomes."""
    carrying = np.asarray(ploidies.any(axis=0))
    for sample in np.setdiff1d(samples, samples[carrying]):
        name = [*setup.sample_names, "the outgroup"][sample]
        cause = f"nobody in {name} carries these loci; check the sexes, or remove these markers"
        raise setup.fault("markers.inheritance", cause)
    return carrying


def settle_single_copies(
    calls: np.ndarray, single: np.ndarray, names: list[str], mask: SiteMask, path: Path
) -> None:
    """Two alleles in a `single` individual become a missing call; in many, the site is skipped."""
    passed, (n_mixed, n_called) = np.ones(len(calls), bool), np.zeros((2, len(names)), int)
    for rows in blocks(calls):
        block = calls[rows]
        mixed = block == np.where(single, TWO_ALLELES, 1)
        passed[rows] = mixed[:, single].sum(axis=1) < max(WIDESPREAD * single.sum(), 2)
        used = mask.kept[rows] & passed[rows]
        n_mixed += mixed[used].sum(axis=0)
        n_called += (block[used] != MISSING).sum(axis=0)
        block[mixed & single] = MISSING
    n_sites, n_failed = mask.kept.sum(), (mask.kept & ~passed).sum()
    if n_failed > max(MAX_WIDESPREAD * n_sites, _FEW):
        raise InputError(
            f"{path}: at {n_failed:,} of {n_sites:,} sites, several individuals with one copy are "
            "heterozygous; check `inheritance` and the sexes, and remove pseudoautosomal regions"
        )
    mask.require(passed, "heterozygous in several individuals with one copy")
    shares = n_mixed / n_called.clip(1)
    usual = np.median(shares[~single]) if not single.all() else 0.0
    too_few = (shares < MIN_HETEROZYGOSITY * usual) & (usual * n_called > 5 * _FEW)
    too_many = (shares > MAX_TWO_ALLELES) & (n_mixed > _FEW)
    if odd := [names[each] for each in np.flatnonzero(np.where(single, too_many, too_few))]:
        raise InputError(
            f"{path}: the heterozygosity of {listing(odd, 5)} does not fit the number of copies; "
            "correct the sex in the population map, or name them under `data.individuals.drop`"
        )
