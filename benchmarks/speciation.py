"""Is selection taken for gene flow? The `speciation` template, on VCFs made by msprime alone.

    python -m benchmarks.speciation [--replicates 20] [--seed 2000] [--jobs N] [--cache DIR]

Each data set draws its own history, and has 0.2% of its alleles miscalled. Its loci differ by laws
that the template lacks. The same table answers twice: with all its models, and with only those
whose loci are equal. The cache must be emptied when the product changes.
"""

import argparse
import logging
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msprime
import numpy as np

import abcrf_local as abc
from benchmarks.as_written import as_written
from benchmarks.timing import compare
from tests.truth import genotype_generator as make

TEMPLATE = Path(__file__).parents[1] / "configs/speciation.yaml"
SAMPLES, N_LOCI, LENGTH, MUTATION_RATE = {"west": 10, "east": 10}, 200, 1000, 2e-8


def equal(rng):
    return np.ones(N_LOCI)


def lognormal(rng, sigma=1.5):
    """With a mean of 1. By default the 95th percentile is 139 times the 5th."""
    return rng.lognormal(-(sigma**2) / 2, sigma, N_LOCI)


def two_classes(rng):
    return np.where(rng.random(N_LOCI) < 0.5, 0.075, 1.5)


def u_shaped(rng):
    return np.maximum(3 * rng.beta(0.3, 0.6, N_LOCI), 1e-3)


class Case(NamedTuple):
    name: str
    sizes: Callable  # each locus's factor
    contact: float = 0  # the share of the time since the split, up to now, that had gene flow
    barriers: float = 0
    recombination_rate: float = 0


CASES = [
    Case("Isolation, equal loci", equal),
    Case("Isolation, log-normal Ne", lognormal),
    Case("Isolation, half of the loci at a twentieth of Ne", two_classes),
    Case("Isolation, U-shaped Ne", u_shaped),
    Case("Isolation, log-normal Ne, recombination", lognormal, recombination_rate=1e-8),
    Case("Migration, log-normal Ne", lognormal, contact=1),
    Case("Secondary contact, log-normal Ne, 60% barriers", lognormal, 0.1, 0.6),
]


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def calls_of(case, rng):
    sizes, split = log_uniform(rng, 15_000, 70_000, 3), log_uniform(rng, 30_000, 600_000)
    migration = log_uniform(rng, 1, 8) / (4 * sizes[:2].mean())
    loci = []
    for size, rate in zip(case.sizes(rng), MUTATION_RATE * lognormal(rng, 0.3), strict=True):
        demography = msprime.Demography()
        for name, full in zip([*SAMPLES, "ancestor"], sizes, strict=True):
            demography.add_population(name=name, initial_size=size * full)
        if case.contact and rng.random() >= case.barriers:
            demography.set_symmetric_migration_rate(list(SAMPLES), migration)
            demography.add_migration_rate_change(case.contact * split, rate=0)
        demography.add_population_split(split, derived=list(SAMPLES), ancestral="ancestor")
        loci.append(
            make.chromosomes(demography, SAMPLES, 1, LENGTH, rate, rng, case.recombination_rate)
        )
    calls = replace(
        loci[0],
        copies=np.vstack([each.copies for each in loci]),
        contigs=np.repeat(np.arange(N_LOCI), [len(each.positions) for each in loci]),
        positions=np.concatenate([each.positions for each in loci]),
    )
    return make.flipped(calls, 0.002, rng).variable()


def summarized(calls, folder):
    bed = folder / "loci.bed"
    bed.write_text("".join(f"c{locus}\t0\t{LENGTH}\n" for locus in range(N_LOCI)))
    data = make.write(calls, folder) | {"regions": str(bed)}
    config = abc.load_config(TEMPLATE)
    config = config.overridden(options=config.document.options | {"data": data})
    return abc.summarize(data["file"], config).as_dict()["statistics"]


def fits(folder, jobs):
    """With all models, and with those whose loci are equal."""
    table, start = folder / "reference.h5", time.perf_counter()
    paths = folder / "all.h5", folder / "equal.h5"
    if not paths[1].exists():
        abc.simulate(as_written(TEMPLATE), out=table, jobs=jobs)
        groups = abc.load_config(TEMPLATE).fit["groups"]
        abc.fit(table, out=paths[0], groups=groups, jobs=jobs)
        print(f"simulating and fitting: {time.perf_counter() - start:.0f} s", flush=True)
        alike = {key: [m for m in groups[key] if "differing" not in m] for key in groups}
        abc.fit(table, out=paths[1], groups=alike, jobs=jobs)
    return [abc.read_fit(path, jobs) for path in paths]


def scores(case, verdicts):
    """The data sets that are wrong, supported and wrong at 0.9, or unsupported; median P(truth)."""
    truth = "gene_flow_now" if case.contact else "isolated_now"
    chances = np.array([each.posterior[truth] for each in verdicts])
    supported = np.array([each.supported for each in verdicts])
    counts = (chances < 0.5).sum(), (supported & (chances <= 0.1)).sum(), (~supported).sum()
    return *counts, np.median(chances)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--cache", type=Path)
    given, figures = parser.parse_args(), {}
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        both = fits(given.cache or Path(scratch), given.jobs)
        print("prior error:", *(f"{fit.held_out.scores.error:.3f}" for fit in both))
        print("| Truth | Models | Wrong | At 0.9, supported | Unsupported | Median P(truth) |")
        for number, case in enumerate(CASES):
            rng = np.random.default_rng([given.seed, number])
            rows = [summarized(calls_of(case, rng), Path(scratch)) for _ in range(given.replicates)]
            observed = {name: [row[name] for row in rows] for name in rows[0]}
            for name, fit in zip(("all", "equal loci"), both, strict=True):
                verdicts = abc.choose(observed, fit, out=None, jobs=given.jobs).observations
                *counts, median = figures[case, name] = scores(case, verdicts)
                print("", case.name, name, *counts, f"{median:.2f} |", sep=" | ", flush=True)
    met = []
    for case in CASES:
        wrong, confident, unsupported, _ = np.array(figures[case, "all"]) / given.replicates
        met.append(compare(f"{case.name}: share wrong", wrong, at_most=0.25))
        met.append(compare("  at 0.9 and supported", confident, at_most=0.05))
        met.append(compare("  unsupported", unsupported, at_most=0.1))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
