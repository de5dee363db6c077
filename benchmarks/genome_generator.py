"""Whole-genome VCFs that are made without the product, with the flaws of real ones.

The population has two sexes and an explicit pedigree, and msprime's exact coalescent completes
each whole chromosome. Nothing here is imported from abcrf_local.
"""

import gzip

import msprime
import numpy as np
import tskit

N_CHROMOSOMES, LENGTH, N_INDIVIDUALS = 5, 20_100_000, 20
MUTATION_RATE = 1e-8
GENERATIONS = 60  # of the pedigree
ERROR_RATE, MISSING, FALSE_SNPS = 0.002, 0.02, 0.02
SPELT = np.array(["0/0", "0/1", "1/1", "./."])
HEADINGS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"


def callable_stretches(rng):
    """For each chromosome, starts and ends in turn: short gaps, and a centromere of 1 Mb."""
    mask = []
    for _ in range(N_CHROMOSOMES):
        steps = rng.exponential([20_000, 4000], (LENGTH // 20_000, 2)).astype(int).ravel() + 1
        steps[2 * rng.integers(100, 600) + 1] = 1_000_000
        bounds = np.append(0, steps.cumsum())
        bounds = bounds[bounds < LENGTH]
        mask.append(np.append(bounds[: len(bounds) - 1 + len(bounds) % 2], LENGTH))
    return mask


def pedigree(size_at, rng):
    """The sample's ancestors. Mothers have even numbers in their generation, and fathers odd."""
    parents, times, count = [], [], N_INDIVIDUALS
    for time in range(GENERATIONS):
        couples = 2 * rng.integers(round(size_at(time + 1) / 2), size=(count, 2)) + [0, 1]
        known, numbers = np.unique(couples, return_inverse=True)
        times += [time] * count
        parents.append(numbers.reshape(-1, 2) + len(times))
        count = len(known)
    times = np.repeat(times + [GENERATIONS] * count, 2)
    parents = np.vstack([*parents, np.full((count, 2), -1)]).astype(np.int32)
    tables = tskit.TableCollection(LENGTH)
    tables.time_units = "generations"
    msprime.Demography.isolated_model([1]).insert_populations(tables)
    tables.individuals.set_columns(
        flags=np.zeros(len(parents), np.uint32),
        parents=parents.ravel(),
        parents_offset=2 * np.arange(len(parents) + 1, dtype=np.uint64),
    )
    nodes = np.arange(len(times), dtype=np.int32)
    tables.nodes.set_columns((times == 0).astype(np.uint32), times, 0 * nodes, nodes // 2)
    return tables


def chromosomes(size_now, size_before, changed, recombination_rate, rng):
    """Each one's positions and true genotypes."""
    family = pedigree(lambda time: size_now if time <= changed else size_before, rng)
    for _ in range(N_CHROMOSOMES):
        seeds = ({"random_seed": seed} for seed in rng.integers(1, 2**32, 3))
        rate = {"recombination_rate": recombination_rate}
        trees = msprime.sim_ancestry(
            initial_state=family, model="fixed_pedigree", **rate, **next(seeds)
        )
        trees = trees.simplify(keep_input_roots=True)
        trees = msprime.sim_ancestry(
            initial_state=trees, population_size=size_before, **rate, **next(seeds)
        )
        trees = msprime.sim_mutations(trees, MUTATION_RATE, model="binary", **next(seeds))
        calls = trees.genotype_matrix().reshape(-1, N_INDIVIDUALS, 2).sum(axis=2)
        yield trees.sites_position.astype(int), calls


def flawed(positions, calls, bounds, rng):
    """With wrong and missing calls, false singletons, and merged repeats outside the mask."""
    false = np.eye(N_INDIVIDUALS, dtype=int)[
        rng.integers(N_INDIVIDUALS, size=rng.poisson(FALSE_SNPS * len(calls)))
    ]
    positions = np.append(positions, rng.integers(LENGTH, size=len(false)))
    positions, firsts = np.unique(positions, return_index=True)
    calls = np.vstack([calls, false])[firsts]
    wrong = np.where(calls == 1, 2 * rng.integers(2, size=calls.shape), 1)
    calls = np.where(rng.random(calls.shape) < ERROR_RATE, wrong, calls)
    calls[bounds.searchsorted(positions, "right") % 2 == 0, ::2] = 1
    calls[rng.random(calls.shape) < MISSING * np.linspace(0.2, 1.8, N_INDIVIDUALS)] = -1
    return positions, calls


def write_genomes(folder, mask, history, rng):
    """`history` has the arguments of `chromosomes`."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"w{number}" for number in range(N_INDIVIDUALS)]
    with gzip.open(folder / "genomes.vcf.gz", "wt", compresslevel=1) as file:
        file.write(_header(N_CHROMOSOMES, LENGTH, names))
        for number, true in enumerate(chromosomes(*history, rng)):
            positions, calls = flawed(*true, mask[number], rng)
            file.write(_records(number, positions, map("\t".join, SPELT[calls].tolist())))
    _write_side_files(folder, mask, dict.fromkeys(names, "wild"))


def write_large(folder, n_snps, rng):
    """50 individuals of two populations. One simulated stretch of 50,000 SNPs is repeated."""
    demography = msprime.Demography.isolated_model([50_000] * 3)
    demography.add_population_split(5000, derived=[0, 1], ancestral=2)
    trees = msprime.sim_ancestry(
        {0: 25, 1: 25},
        demography=demography,
        sequence_length=5e6,
        recombination_rate=1e-9,
        random_seed=1,
    )
    trees = msprime.sim_mutations(trees, 1.1e-8, model="binary", random_seed=1)
    rows = np.sort(rng.choice(trees.num_sites, 50_000, replace=False))
    positions = trees.sites_position[rows].astype(int)
    calls = trees.genotype_matrix()[rows].reshape(len(rows), 50, 2).sum(axis=2)
    calls[rng.random(calls.shape) < MISSING] = -1
    samples = {f"i{number}": ("west", "east")[number // 25] for number in range(50)}
    n_chromosomes, length = n_snps // 250_000, 25_000_000
    folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(folder / "genomes.vcf.gz", "wt", compresslevel=1) as file:
        file.write(_header(n_chromosomes, length, samples))
        for number in range(n_chromosomes):
            order = np.append(rng.permutation(25), 25 + rng.permutation(25))  # so none are kin
            cells = list(map("\t".join, SPELT[calls[:, order]].tolist()))
            for start in range(0, length, 5_000_000):
                file.write(_records(number, start + positions, cells))
    stretches = (np.arange(0, length, 5000)[:, None] + [0, 4500]).ravel()
    _write_side_files(folder, [stretches] * n_chromosomes, samples)


def _header(n_chromosomes, length, names):
    contigs = (f"##contig=<ID=chr{n + 1},length={length}>" for n in range(n_chromosomes))
    genotype = '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'
    return "\n".join(
        ["##fileformat=VCFv4.2", genotype, *contigs, "\t".join([HEADINGS, *names]), ""]
    )


def _records(chromosome, positions, cells):
    return "".join(
        f"chr{chromosome + 1}\t{position + 1}\t.\tA\tG\t60\tPASS\t.\tGT\t{row}\n"
        for position, row in zip(positions.tolist(), cells, strict=True)
    )


def _write_side_files(folder, mask, samples):
    (folder / "populations.txt").write_text("".join(f"{n}\t{s}\n" for n, s in samples.items()))
    (folder / "callable.bed").write_text(
        "".join(
            f"chr{number + 1}\t{start}\t{end}\n"
            for number, bounds in enumerate(mask)
            for start, end in bounds.reshape(-1, 2).tolist()
        )
    )
