"""Small genomes on disk, and configs that read them."""

import numpy as np

from abcrf_local.popgen.summarize import summarize
from tests.popgen.builders import config_with

SPELT = np.array(["0/0", "0/1", "1/1", "./."])
MARKERS = {"type": "sequence", "mutation_rate": 1e-8, "recombination_rate": 1e-8, "errors": "none"}
ONE = {"samples": ["a"], "populations": {"a": 100}, "events": []}


def mosaic(rng, n_sites, n_individuals, missing=0.05):
    """Genotypes with linkage and long runs: each haplotype copies a few founders in turn."""
    founders = rng.random((n_sites, 5)) < rng.random((n_sites, 1))
    turns = (rng.random((n_sites, 2 * n_individuals)) < 0.02).cumsum(axis=0)
    copied = np.take_along_axis(rng.integers(5, size=turns.shape), turns, axis=0)
    haplotypes = np.take_along_axis(founders, copied, axis=1) ^ (rng.random(turns.shape) < 0.003)
    calls = haplotypes[:, ::2] + haplotypes[:, 1::2].astype(np.int8)
    return np.where(rng.random(calls.shape) < missing, -1, calls)


def write_genome(folder, contigs, sizes, lengths, mask=None, spelt=SPELT, info="."):
    """`contigs` has each one's positions, from 0, and calls. Returns the options under `data`."""
    names = [f"{sample}{number}" for sample, size in sizes.items() for number in range(size)]
    lines = [f"##contig=<ID={name},length={length}>" for name, length in lengths.items()]
    lines.append("\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *names]))
    for name, (positions, calls) in contigs.items():
        for position, row in zip(positions, spelt[calls], strict=True):
            lines.append("\t".join([f"{name}\t{position + 1}\t.\tA\tC\t.\t.\t{info}\tGT", *row]))
    (folder / "genome.vcf").write_text("\n".join(["##fileformat=VCFv4.2", *lines, ""]))
    (folder / "map.txt").write_text("".join(f"{name}\t{name[0]}\n" for name in names))
    if mask:
        (folder / "mask.bed").write_text("".join(f"{c}\t{a}\t{b}\n" for c, a, b in mask))
    return {
        "file": str(folder / "genome.vcf"),
        "population_map": str(folder / "map.txt"),
        "mask": str(folder / "mask.bed") if mask else False,
        "individuals": {"screen": False},
    }


def random_genome(rng, lengths, n_sites, n_individuals, missing=0.05):
    return {
        name: (
            np.sort(rng.choice(length, n_sites, replace=False)),
            mosaic(rng, n_sites, n_individuals, missing),
        )
        for name, length in lengths.items()
    }


def summary_of(data, statistics, markers=(), **options):
    markers = MARKERS | {"min_count": 1} | dict(markers)
    config = config_with(data=data, markers=markers, statistics=statistics, **options)
    return summarize(None, config)


def statistics_of(*arguments, **options):
    return summary_of(*arguments, **options).as_dict()["statistics"]
