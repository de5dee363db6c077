"""From imputed VCFs that show no trace of it to a model choice, with and without `imputed_share`.

    python -m benchmarks.imputation [--only TEXT] [--replicates 20] [--rows 8000] [--cache DIR]

The questions, histories and tables are those of `benchmarks.real_data`. One row needs the `beagle`
command, which Debian packages.
"""

import shutil
import sys
from dataclasses import replace

from benchmarks.real_data import (
    FROM_A,
    ISOLATION,
    MIGRATION,
    N_INDIVIDUALS,
    Case,
    arguments,
    measure,
    scores,
    snps,
)
from benchmarks.timing import compare
from tests.truth import genotype_generator as make
from tests.truth import imputers as by

OLD_SPLIT = snps("old split", "gene-flow", "isolation", make.two_populations(20_000))
WEAK_MIGRATION = snps("4Nm = 1", "gene-flow", "migration", make.two_populations(10_000, 2.5e-5))


def row(history, share, gaps, imputer, name=None):
    def fault(calls, rng):
        return by.imputed(gaps(calls.first(N_INDIVIDUALS), share, rng), imputer, rng)

    name = f"{share:.0%} {gaps.__name__}, {name or imputer.__name__}"
    return Case(history, name.replace("_", " "), fault)


def after_reads(calls, share, rng):
    """Reads at 6x, of which the file keeps no depths. The shallowest calls are the gaps."""
    calls = make.sequenced(calls, 6, rng, least=0)
    ranks = (calls.depths + rng.random(calls.depths.shape)).ravel().argsort()
    calls.copies.flat[ranks[: int(share * len(ranks))]] = -1
    return replace(calls, depths=None)


CLEAN = [
    Case(ISOLATION, least_median=0.95),
    Case(MIGRATION, least_median=0.95),
    *map(Case, (WEAK_MIGRATION, OLD_SPLIT, FROM_A)),
]
SIMULATED = [
    *(row(ISOLATION, share, by.evenly, by.drawn_alleles) for share in (0.02, 0.05, 0.2)),
    *(
        row(ISOLATION, 0.1, by.unevenly, imputer)
        for imputer in (by.drawn_alleles, by.commonest_genotype, by.rounded_mean)
    ),
    row(OLD_SPLIT, 0.05, by.evenly, by.drawn_alleles),
    row(OLD_SPLIT, 0.05, by.evenly, by.rounded_mean),
    row(MIGRATION, 0.1, by.unevenly, by.drawn_alleles),
    row(FROM_A, 0.1, by.unevenly, by.drawn_alleles),
    row(FROM_A, 0.1, by.unevenly, by.reference_allele),
]
# Imputers and gaps that the simulations lack.
OTHERS = [
    row(ISOLATION, 0.1, by.unevenly, by.drawn_genotype),
    row(ISOLATION, 0.1, by.unevenly, by.nearest_neighbour),
    row(ISOLATION, 0.2, by.unevenly, by.within_populations(by.drawn_alleles), "own population"),
    *([row(ISOLATION, 0.1, by.unevenly, by.beagle)] if shutil.which("beagle") else []),
    row(ISOLATION, 0.1, after_reads, by.drawn_alleles),
    row(ISOLATION, 0.1, by.by_population, by.drawn_alleles),
    row(ISOLATION, 0.05, by.in_one_sample, by.drawn_alleles),
    row(FROM_A, 0.05, by.in_one_sample, by.drawn_alleles),
]


def main():
    parts = {"clean": CLEAN, "simulated": SIMULATED, "others": OTHERS}
    trusting = {"markers": {"errors": {"imputed_share": 0}}}
    default, without = measure(parts, arguments(__doc__, parts), {}, trusting)
    columns = "Wrong at 0.9, supported | Unsupported | Median P(truth)"
    print(f"| History | Data | {columns} | With `imputed_share: 0`: {columns} |\n{'|---' * 8}|")
    for case in default:
        cells = (
            "{} | {} | {:.2f}".format(*scores(case, each[case])) for each in (default, without)
        )
        print(f"| {case.history.name} | {case.name} | {' | '.join(cells)} |")
    figures = {case: scores(case, found) for case, found in default.items()}
    wrong = sum(each[0] for each in figures.values()) / sum(map(len, default.values()))
    medians = [
        compare(f"P(truth), {case.history.name}", median, at_least=case.least_median)
        for case, (_, _, median) in figures.items()
        if case.least_median
    ]
    return compare("share of wrong answers", wrong, at_most=0.05) and all(medians)


if __name__ == "__main__":
    sys.exit(not main())
