"""Genotypes with the faults of real data, made by msprime and NumPy alone.

Nothing here comes from abcrf_local. Start from `unlinked_snps`, `short_loci` or `chromosomes`,
pass the result through any faults, and `write` it.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import msprime
import numpy as np

BASE_ERROR = 0.003


@dataclass(frozen=True)
class Calls:
    copies: np.ndarray  # (sites, individuals): of the derived allele, or -1 if missing
    labels: np.ndarray  # each individual's population, as the map will give it
    contigs: np.ndarray
    positions: np.ndarray
    depths: np.ndarray | None = None

    def sites(self, rows):
        depths = None if self.depths is None else self.depths[rows]
        copies, contigs, positions = self.copies[rows], self.contigs[rows], self.positions[rows]
        return Calls(copies, self.labels, contigs, positions, depths)

    def individuals(self, columns):
        depths = None if self.depths is None else self.depths[:, columns]
        return replace(
            self, copies=self.copies[:, columns], labels=self.labels[columns], depths=depths
        )

    def members(self, label):
        return np.flatnonzero(self.labels == label)

    def first(self, count):
        """The first individuals of each population. The others are spare, for faults to use."""
        labels = dict.fromkeys(self.labels)
        return self.individuals(np.concatenate([self.members(each)[:count] for each in labels]))

    def variable(self):
        derived = self.copies.clip(0).sum(axis=1)
        return self.sites((derived > 0) & (derived < 2 * (self.copies >= 0).sum(axis=1)))

    def with_individual(self, column, copies):
        changed = self.copies.copy()
        changed[:, column] = copies
        return replace(self, copies=changed)

    @property
    def names(self):
        return [f"{label}{column}" for column, label in enumerate(self.labels)]


def one_population(size=10_000, before=None, since=None):
    demography = msprime.Demography()
    demography.add_population(name="A", initial_size=size)
    if before:
        demography.add_population_parameters_change(since, initial_size=before)
    return demography


def two_populations(time=5000, migration=0.0, sizes=(10_000, 10_000)):
    demography = msprime.Demography()
    for name, size in zip(("A", "B", "ancestor"), (*sizes, 10_000), strict=True):
        demography.add_population(name=name, initial_size=size)
    demography.set_symmetric_migration_rate(["A", "B"], migration)
    demography.add_population_split(time, derived=["A", "B"], ancestral="ancestor")
    return demography


def three_populations(from_a=1.0, founded=1000, split=6000):
    """C was founded from A and B, and B split from A."""
    demography = msprime.Demography()
    for name in "ABC":
        demography.add_population(name=name, initial_size=10_000)
    demography.add_mass_migration(founded, source="C", dest="B", proportion=1 - from_a)
    demography.add_mass_migration(founded, source="C", dest="A", proportion=1)
    demography.add_mass_migration(split, source="B", dest="A", proportion=1)
    return demography


def _seed(rng):
    return int(rng.integers(1, 2**32))


def _labels(samples):
    return np.repeat(list(samples), list(samples.values()))


def genealogies(demography, samples, count, rng):
    """Each node's parent, and the length of the branch above it: (genealogies, nodes)."""
    parents, times = [], []
    for trees in msprime.sim_ancestry(
        samples,
        demography=demography,
        num_replicates=count,
        random_seed=_seed(rng),
        record_provenance=False,
    ):
        above = np.arange(trees.num_nodes)
        above[trees.edges_child] = trees.edges_parent
        parents.append(above)
        times.append(trees.nodes_time)
    parents, times = np.array(parents), np.array(times)
    return parents, np.take_along_axis(times, parents, axis=1) - times


def mutate(parents, branches, rng):
    """The diploids' genotypes after one mutation on each of these genealogies."""
    ends = branches.cumsum(axis=1)
    mutated = (ends < rng.random((len(ends), 1)) * ends[:, -1:]).sum(axis=1)
    derived, rows = np.zeros(parents.shape, bool), np.arange(len(parents))
    for node in reversed(range(parents.shape[1] - 1)):  # parents come after their children
        derived[:, node] = (mutated == node) | derived[rows, parents[:, node]]
    leaves = derived[:, : (parents.shape[1] + 1) // 2]
    return leaves.reshape(len(leaves), -1, 2).sum(axis=2, dtype=np.int8)


def unlinked_snps(demography, samples, count, rng):
    """Segregating sites, each on a genealogy of its own, drawn in proportion to its length."""
    parents, branches = genealogies(demography, samples, 2 * count, rng)
    while (lengths := branches.sum(axis=1)).sum() < count * np.quantile(lengths, 0.995):
        more = genealogies(demography, samples, count // 2, rng)
        parents, branches = np.vstack([parents, more[0]]), np.vstack([branches, more[1]])
    # Systematic sampling is exact; only the longest half per cent can be drawn twice.
    ends = lengths.cumsum()
    drawn = np.searchsorted(ends, (np.arange(count) + rng.random()) * ends[-1] / count)
    copies = mutate(parents[drawn], branches[drawn], rng)
    return Calls(copies, _labels(samples), np.arange(count), np.full(count, 50))


def short_loci(demography, samples, count, mutation_rate, rng, length=150):
    """All SNPs of unlinked loci without recombination, as RAD sequencing gives."""
    parents, branches = genealogies(demography, samples, count, rng)
    n_snps = rng.poisson(mutation_rate * length * branches.sum(axis=1)).clip(max=length)
    contigs = np.repeat(np.arange(count), n_snps)
    positions = [np.sort(rng.choice(length, n, replace=False)) + 1 for n in n_snps[n_snps > 0]]
    copies = mutate(parents[contigs], branches[contigs], rng)
    return Calls(copies, _labels(samples), contigs, np.concatenate(positions))


def chromosomes(demography, samples, count, length, mutation_rate, rng, recombination_rate=1e-8):
    copies, positions = [], []
    for trees in msprime.sim_ancestry(
        samples,
        demography=demography,
        sequence_length=length,
        recombination_rate=recombination_rate,
        num_replicates=count,
        random_seed=_seed(rng),
    ):
        mutated = msprime.sim_mutations(
            trees, mutation_rate, model="binary", discrete_genome=False, random_seed=_seed(rng)
        )
        places, first = np.unique(mutated.sites_position.astype(int), return_index=True)
        haplotypes = mutated.genotype_matrix()[first]
        copies.append((haplotypes[:, ::2] + haplotypes[:, 1::2]).astype(np.int8))
        positions.append(places + 1)
    contigs = np.repeat(np.arange(count), [len(each) for each in positions])
    return Calls(np.vstack(copies), _labels(samples), contigs, np.concatenate(positions))


def microsatellites(demography, samples, count, mutation_rate, rng):
    """Lengths (loci, individuals, 2) of dinucleotides that mutate by single steps."""
    parents, branches = genealogies(demography, samples, count, rng)
    steps = np.subtract(*rng.poisson(mutation_rate * branches / 2, (2, *branches.shape)))
    repeats = np.zeros(parents.shape, int)
    for node in reversed(range(parents.shape[1] - 1)):
        repeats[:, node] = repeats[np.arange(count), parents[:, node]] + steps[:, node]
    return 200 + 2 * repeats[:, : (parents.shape[1] + 1) // 2].reshape(count, -1, 2).clip(-19, 19)


def write_genepop(lengths, samples, folder):
    """Individuals are named as in `Calls`. A length of 0 is missing."""
    lines, labels = ["title", *(f"L{locus}" for locus in range(len(lengths)))], _labels(samples)
    for column, label in enumerate(labels):
        lines += ["POP"] if column == 0 or label != labels[column - 1] else []
        lines.append(
            f"{label}{column}, " + " ".join(f"{a:03}{b:03}" for a, b in lengths[:, column])
        )
    path = Path(folder) / "genotypes.gen"
    path.write_text("\n".join(lines) + "\n")
    return {"file": str(path)}


def flipped(calls, rate, rng):
    """Each allele is miscalled at this rate, which may be one per site or per individual."""
    copies = calls.copies
    return replace(
        calls, copies=copies - rng.binomial(copies, rate) + rng.binomial(2 - copies, rate)
    )


def lost_heterozygotes(calls, rate, rng, toward_derived=0.5):
    lost = (calls.copies == 1) & (rng.random(calls.copies.shape) < rate)
    homozygotes = 2 * (rng.random(lost.shape) < toward_derived)
    return replace(calls, copies=np.where(lost, homozygotes, calls.copies))


def false_singletons(calls, share, rng):
    """This share of the variable sites gives way to one false heterozygote."""
    calls = calls.variable()
    copies = calls.copies.copy()
    rows = np.flatnonzero(rng.random(len(copies)) < share)
    copies[rows] = 0
    copies[rows, rng.integers(copies.shape[1], size=len(rows))] = 1
    return replace(calls, copies=copies)


def sequenced(calls, mean_depth, rng, least=3):
    """Negative binomial depths of shape 4, called by maximum likelihood without a prior."""
    depths = rng.negative_binomial(4, 4 / (4 + mean_depth), calls.copies.shape).clip(least)
    chances = np.array([BASE_ERROR, 0.5, 1 - BASE_ERROR])
    derived = rng.binomial(depths, chances[calls.copies])[..., None]
    likelihoods = derived * np.log(chances) + (depths[..., None] - derived) * np.log1p(-chances)
    copies = np.where(depths > 0, likelihoods.argmax(axis=2), -1)
    return replace(calls, copies=copies, depths=depths)


def missing(calls, rate, rng):
    return replace(calls, copies=np.where(rng.random(calls.copies.shape) < rate, -1, calls.copies))


def child(calls, mother, father, rng):
    return rng.binomial(1, calls.copies[:, [mother, father]] / 2).sum(axis=1)


def full_sibs(calls, label, count, rng):
    """The population's first individuals become children of its last two."""
    members = calls.members(label)
    for column in members[:count]:
        calls = calls.with_individual(column, child(calls, *members[-2:], rng))
    return calls


def mislabelled(calls, source, label):
    """The first individual under `label` is truly the last one of `source`."""
    return calls.with_individual(
        calls.members(label)[0], calls.copies[:, calls.members(source)[-1]]
    )


def contaminated(calls, column, other):
    """An even mixture of two individuals' DNA."""
    total = calls.copies[:, column] + calls.copies[:, other]
    return calls.with_individual(column, np.select([total == 0, total == 4], [0, 2], 1))


def merged_paralogs(calls, share, rng):
    """This share of the sites are fixed differences between two copies of a locus."""
    merged = rng.random((len(calls.copies), 1)) < share
    return replace(calls, copies=np.where(merged, 1, calls.copies))


def write(calls, folder):
    """Write genotypes.vcf and populations.txt, and return the config's `data` for them."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    vcf, populations = folder / "genotypes.vcf", folder / "populations.txt"
    pairs = zip(calls.names, calls.labels, strict=True)
    populations.write_text("".join(f"{name}\t{label}\n" for name, label in pairs))
    cells, keys = np.array(["0/0", "0/1", "1/1", "./."], object)[calls.copies], "GT"
    if calls.depths is not None:
        cells, keys = cells + (":" + calls.depths.astype(str).astype(object)), "GT:DP"
    with vcf.open("w") as file:
        file.write(
            "##fileformat=VCFv4.2\n"
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
            '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Reads">\n'
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
            + "\t".join(calls.names)
            + "\n"
        )
        for contig, position, row in zip(
            calls.contigs, calls.positions, cells.tolist(), strict=True
        ):
            file.write(
                f"c{contig}\t{position}\t.\tA\tG\t.\tPASS\t.\t{keys}\t" + "\t".join(row) + "\n"
            )
    return {"file": str(vcf), "population_map": str(populations)}
