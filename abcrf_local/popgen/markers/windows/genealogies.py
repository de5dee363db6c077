"""The genealogies of windows: all in one pedigree for the recent generations, then each alone.

The coalescent lets a lineage's two recombined halves go separate ways at once and never merges
three lineages, which misplaces long-range linkage. And windows that descend
through one pedigree vary together, so independent ones would understate the noise in real data.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import msprime
import numpy as np
import tskit
from numpy.random import Generator

from abcrf_local.errors import InputError
from abcrf_local.popgen.demography.events import Demography, Event, Sampling
from abcrf_local.popgen.engines.msprime_engine import MsprimeEngine, of_one_locus, quick, samplings
from abcrf_local.popgen.markers.windows.generations import divide, in_steps
from abcrf_local.popgen.markers.windows.layout import GenomeLayout

WRIGHT_FISHER_GENERATIONS = 100
OLDER_MODEL = "hudson"  # SMC' is a little quicker, but moves the variances over windows


def haplotypes(
    engine: MsprimeEngine,
    demography: Demography,
    copies: np.ndarray,
    layout: GenomeLayout,
    recombination: np.ndarray,
    mutation: np.ndarray,
    rng: Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each window, its mutations' places and who carries them (sites, gene copies).

    `recombination` holds the layout's `rates`, and `mutation` each window's.
    """
    n_steps = WRIGHT_FISHER_GENERATIONS if engine.generations == "auto" else 0
    recent, older = divide(demography, n_steps)
    genome = msprime.RateMap(position=layout.knots, rate=recombination)
    samples = _samples(recent, older, copies)
    if any(isinstance(each, Sampling) for each in recent):
        tables = msprime.sim_ancestry(
            samples=samples,
            demography=in_steps(demography, recent, engine.ploidy, n_steps),
            recombination_rate=genome,
            model="dtwf",
            end_time=n_steps,
            **quick(rng),
        ).dump_tables()
    else:
        tables = _only_samples(samples, len(demography.names))
    edges = tables.edges.asdict()
    shared = None if older.loci_differ else engine.converted(older)
    for offset, length, rate in zip(layout.offsets, layout.lengths, mutation, strict=True):
        _keep_window(tables, edges, offset, length)
        first, last = layout.knots.searchsorted([offset, offset + length])
        knots, rates = layout.knots[first : last + 1] - offset, recombination[first:last]
        with refusing_tiny_sizes():
            trees = msprime.sim_ancestry(
                initial_state=tables,
                demography=shared or engine.converted(of_one_locus(older, rng)),
                recombination_rate=msprime.RateMap(position=knots, rate=rates),
                model=OLDER_MODEL,
                ploidy=1,
                start_time=0,
                **quick(rng),
            )
        binary = msprime.BinaryMutationModel()
        trees = msprime.sim_mutations(
            trees, rate, model=binary, discrete_genome=False, **quick(rng)
        )
        yield offset + trees.sites_position.astype(int), trees.genotype_matrix()


def _samples(recent: list[Event], older: Demography, copies: np.ndarray) -> list[msprime.SampleSet]:
    taken = [each for each in recent if isinstance(each, Sampling)] + list(samplings(older))
    return [
        msprime.SampleSet(int(copies[each.index]), each.population, each.time, ploidy=1)
        for each in sorted(taken, key=lambda each: each.index)
    ]


def _only_samples(samples: list[msprime.SampleSet], n_populations: int) -> tskit.TableCollection:
    tables = tskit.TableCollection(1)
    tables.time_units = "generations"
    msprime.Demography.isolated_model([1] * n_populations).insert_populations(tables)
    for each in samples:
        for _ in range(each.num_samples):
            tables.nodes.add_row(tskit.NODE_IS_SAMPLE, each.time, each.population)
    return tables


@contextmanager
def refusing_tiny_sizes() -> Iterator[None]:
    try:
        yield
    except msprime._msprime.LibraryError as error:
        cause = str(error).partition(". ")[0]
        raise InputError(
            f"the older generations cannot be simulated (msprime: {cause}); if a population "
            "shrinks to a tiny fraction of an individual, raise its size or lower its growth rate"
        ) from None


def _keep_window(tables: tskit.TableCollection, edges: dict, offset: int, length: int) -> None:
    """Unlike `keep_intervals` and `trim`, this neither copies nor sorts the whole genome."""
    left, right = ((edges[end] - offset).clip(0, length) for end in ("left", "right"))
    kept = left < right
    tables.edges.set_columns(left[kept], right[kept], edges["parent"][kept], edges["child"][kept])
    tables.sequence_length = length
    tables.drop_index()
