"""Whether 90% intervals cover absolute sizes and times, given a mutation rate and the bases.

    python -m benchmarks.real_units [--data-sets 200] [--rows 6000] [--seed 1]

RAD loci are made apart from the product, at truths drawn from the prior, and go from their VCF to
`estimate`. The target applies where the rates of error come from the prior too: drawn as in the
manual under the defaults, and 0 under `errors: none`. Clean data under the defaults are shown too.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

import abcrf_local as abc
from benchmarks.as_written import NONE
from benchmarks.timing import compare
from tests.truth import genotype_generator as generator

N_LOCI, LENGTH, MUTATION_RATE, N_SNPS = 3000, 150, 3e-8, 300
SIZES, TIMES = [5000, 50_000], [2000, 40_000]


def split(truth):
    demography = generator.two_populations(truth["t"], sizes=(truth["N_A"], truth["N_B"]))
    demography["ancestor"].initial_size = truth["N_ancestor"]
    return demography


PROBLEMS = {
    "one population": (
        {"N": SIZES},
        {"samples": {"A": 10}, "populations": {"A": "N"}},
        lambda truth: generator.one_population(truth["N"]),
    ),
    "a split": (
        {"N_A": SIZES, "N_B": SIZES, "N_ancestor": SIZES, "t": TIMES},
        {
            "samples": {"A": 10, "B": 10},
            "populations": {"A": "N_A", "B": "N_B", "ancestor": "N_ancestor"},
            "events": [{"time": "t", "split": ["A", "B"], "from": "ancestor"}],
        },
        split,
    ),
}


def config_of(priors, options, errors):
    markers = {"count": N_SNPS, "mutation_rate": MUTATION_RATE, "bases": N_LOCI * LENGTH}
    return {
        "simulator": "coalescent",
        "options": options | NONE | {"markers": markers | {"errors": errors}},
        "priors": {name: {"log_uniform": bounds} for name, bounds in priors.items()},
        "models": {"true": {}, "same": {}},
    }


def log_uniform(bounds, rng):
    return np.exp(rng.uniform(*np.log(bounds)))


def with_faults(calls, rng):
    """False SNPs and paralogs come on top of the true SNPs, each on a contig of its own."""
    miscall, dropout, false, loss, paralog = (
        log_uniform(bounds, rng)
        for bounds in ([1e-5, 0.03], [1e-3, 0.6], [1e-3, 0.4], [1e-3, 0.9], [1e-5, 0.1])
    )
    n_true, n_individuals = calls.copies.shape
    samples, spread = np.unique(calls.labels, return_inverse=True)[1], rng.random()
    factors = rng.lognormal(0, spread, (3, samples.max() + 1))
    factors = (factors / factors.mean(axis=1, keepdims=True))[:, samples]
    miscall, dropout, carriers = miscall * factors[0], dropout * factors[1], factors[2]
    n_false, n_paralogs = rng.poisson([n_true * share / (1 - share) for share in (false, paralog)])
    singletons = rng.multinomial(1, carriers / carriers.sum(), n_false).astype(np.int8)
    added = np.vstack([singletons, np.ones((n_paralogs, n_individuals), np.int8)])
    calls = generator.Calls(
        np.vstack([calls.copies, added]),
        calls.labels,
        np.append(calls.contigs, N_LOCI + np.arange(len(added))),
        np.append(calls.positions, np.ones(len(added), int)),
    )
    calls = generator.flipped(generator.lost_heterozygotes(calls, dropout, rng), miscall, rng)
    derived = calls.copies.sum(axis=1)
    minor = np.minimum(derived, 2 * n_individuals - derived)
    return calls.sites(rng.random(len(minor)) > loss**minor)


def observe(calls, config, folder):
    data = generator.write(calls, folder)
    summary = abc.summarize(data["file"], config, population_map=data["population_map"])
    if summary.observations.design["loci"] != N_SNPS:
        raise RuntimeError("a data set has fewer SNPs than the shared table")
    return summary.as_dict()["statistics"]


def coverage(name, arguments, folder):
    priors, options, demography_at = PROBLEMS[name]
    rng, common = np.random.default_rng(arguments.seed), {"seed": 1, "jobs": arguments.jobs}
    configs = {
        "defaults": config_of(priors, options, {}),
        "none": config_of(priors, options, "none"),
    }
    truths, rows = [], {"clean": [], "faulty": []}
    for _ in range(arguments.data_sets):
        truths.append({key: log_uniform(bounds, rng) for key, bounds in priors.items()})
        design = demography_at(truths[-1]), options["samples"], N_LOCI
        calls = generator.short_loci(*design, MUTATION_RATE, rng, LENGTH)
        rows["clean"].append(observe(calls, configs["defaults"], folder))
        rows["faulty"].append(observe(with_faults(calls, rng), configs["defaults"], folder))
    for errors, config in configs.items():
        path = folder / f"{errors}.h5"
        abc.simulate(config, n_simulations=arguments.rows, model="true", out=path, **common)
    for data, errors in (("faulty", "defaults"), ("clean", "none"), ("clean", "defaults")):
        table = abc.read_table(folder / f"{errors}.h5")
        observed = {key: [row[key] for row in rows[data]] for key in table.statistic_names}
        found = abc.estimate(observed, table, parameters=list(priors), out=None, **common).to_json()
        for key in priors:
            estimates = [each["parameters"][key] for each in found["observations"]]
            low, high = (np.array([each[end] for each in estimates]) for end in ("q05", "q95"))
            true = np.array([truth[key] for truth in truths])
            covered, width = ((low <= true) & (true <= high)).mean(), np.median(high / low)
            case = f"{name}, {data} data, errors {errors}, {key}"
            print(f"{case}: {covered:.1%} covered; median q95 / q05 {width:.2f}")
            if (data, errors) != ("clean", "defaults"):
                yield compare("  distance from 90%", round(abs(covered - 0.9), 9), at_most=0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=200)
    parser.add_argument("--rows", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--only", choices=PROBLEMS)
    parser.add_argument("--data", help="not needed here")
    arguments, met = parser.parse_args(), []
    logging.disable(logging.WARNING)
    for name in [arguments.only] if arguments.only else PROBLEMS:
        with tempfile.TemporaryDirectory() as folder:
            met += coverage(name, arguments, Path(folder))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
