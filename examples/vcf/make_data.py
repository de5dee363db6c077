"""Write genotypes.vcf and populations.txt into the current folder, simulated with migration."""

from pathlib import Path

import msprime
import numpy as np

INDIVIDUALS = {"upland": 12, "coastal": 16}
N_CONTIGS = 4000  # short unlinked loci, as RAD sequencing gives
MISSING_SHARE = 0.1

demography = msprime.Demography()
demography.add_population(name="upland", initial_size=3000)
demography.add_population(name="coastal", initial_size=12_000)
demography.add_population(name="ancestor", initial_size=10_000)
demography.set_symmetric_migration_rate(list(INDIVIDUALS), 6e-5)
demography.add_population_split(30_000, derived=list(INDIVIDUALS), ancestral="ancestor")

members = {f"{name}_{i + 1}": name for name, count in INDIVIDUALS.items() for i in range(count)}
Path("populations.txt").write_text("".join(f"{one}\t{name}\n" for one, name in members.items()))

rng = np.random.default_rng(1)
lines = [
    "##fileformat=VCFv4.2",
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *members]),
]
loci = msprime.sim_ancestry(
    INDIVIDUALS, demography=demography, sequence_length=300, num_replicates=N_CONTIGS, random_seed=1
)
for number, trees in enumerate(loci, 1):
    for variant in msprime.sim_mutations(trees, 2e-8, random_seed=number).variants():
        ref, *alt = variant.alleles
        calls = [
            "./." if rng.random() < MISSING_SHARE else f"{first}/{second}"
            for first, second in variant.genotypes.reshape(-1, 2)
        ]
        place = [f"locus{number}", str(int(variant.site.position) + 1), "."]
        lines.append("\t".join([*place, ref, ",".join(alt), ".", "PASS", ".", "GT", *calls]))
Path("genotypes.vcf").write_text("\n".join(lines) + "\n")
