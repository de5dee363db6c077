"""From VCFs with the faults of real data to a model choice, with default settings.

    python -m benchmarks.real_data [--only TEXT] [--replicates 20] [--rows 8000] [--cache DIR]

Each replicate of a history is drawn afresh, and that history's faults are applied to the same
replicates. Every VCF is summarised on its own. To save time, data sets share a reference table,
simulated from the first one's VCF, if they have the same question, sample sizes and allele filter,
and are within 10% in SNPs and mean depth and within 3 points in missing calls. The cache must be
emptied when the product changes.
"""

import argparse
import hashlib
import logging
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

import abcrf_local as abc
from benchmarks.as_written import NONE
from benchmarks.timing import compare
from tests.truth import genotype_generator as make

N_SNPS, N_INDIVIDUALS, SPARE = 2000, 15, 2


def log_uniform(low, high):
    return {"log_uniform": [low, high]}


def scenario(**options):
    return {"options": options}


SIZE = log_uniform(2000, 50_000)
RESIZE = scenario(populations={"A": "N"}, events=[{"time": "t", "resize": "A", "size": 10_000}])
OLD_SPLIT = {"time": "t_split", "split": "B", "from": "A"}
QUESTIONS = {
    "gene-flow": {
        "options": {
            "samples": ["A", "B"],
            "populations": {"A": "NA", "B": "NB", "ancestor": 10_000},
            "events": [{"time": "t", "split": ["A", "B"], "from": "ancestor"}],
        },
        "priors": {
            "NA": SIZE,
            "NB": SIZE,
            "t": log_uniform(1000, 30_000),
            "m": log_uniform(2e-5, 3e-4),
        },
        "models": {
            "isolation": {},
            "migration": scenario(migration=[{"between": ["A", "B"], "rate": "m"}]),
        },
    },
    "size-change": {
        "options": {
            "samples": ["A"],
            "statistics": ["snp", "folded_sfs"],
            "populations": {"A": 10_000},
        },
        "priors": {"t": log_uniform(20, 10_000)},
        "models": {
            "constant": {},
            "decline": RESIZE | {"priors": {"N": log_uniform(100, 5000)}},
            "expansion": RESIZE | {"priors": {"N": log_uniform(20_000, 500_000)}},
        },
    },
    "admixture": {
        "options": {"samples": ["A", "B", "C"], "populations": {"A": 10_000, "B": "NB", "C": "NC"}},
        "priors": {
            "NB": SIZE,
            "NC": SIZE,
            "t": log_uniform(200, 3000),
            "t_split": log_uniform(3000, 30_000),
            "r": {"uniform": [0.05, 0.95]},
        },
        "models": {
            "from_A": scenario(events=[{"time": "t", "split": "C", "from": "A"}, OLD_SPLIT]),
            "from_B": scenario(events=[{"time": "t", "split": "C", "from": "B"}, OLD_SPLIT]),
            "admixed": scenario(
                events=[{"time": "t", "admixture": "C", "from": ["A", "B"], "rate": "r"}, OLD_SPLIT]
            ),
        },
    },
}


@dataclass(frozen=True)
class History:
    name: str
    question: str
    truth: str
    draw: Callable
    n_snps: int | None = N_SNPS  # None for all that were drawn


def snps(name, question, truth, demography, count=2800):
    labels = [each.name for each in demography.populations if each.name != "ancestor"]
    samples = dict.fromkeys(labels, N_INDIVIDUALS + SPARE)
    return History(
        name, question, truth, lambda rng: make.unlinked_snps(demography, samples, count, rng)
    )


def loci(diversity, count):
    arguments = make.one_population(), {"A": N_INDIVIDUALS}, count, diversity / 40_000
    name = f"{count:,} loci, pi {diversity:.2%}"
    return History(
        name, "size-change", "constant", lambda rng: make.short_loci(*arguments, rng), None
    )


def genome(rng):
    return make.chromosomes(make.one_population(), {"A": N_INDIVIDUALS}, 140, 2e6, 5e-9, rng)


def two_rad_samples(rng):
    return make.short_loci(
        make.two_populations(), dict.fromkeys("AB", N_INDIVIDUALS), 4500, 1e-7, rng
    )


ISOLATION = snps("isolation", "gene-flow", "isolation", make.two_populations())
MIGRATION = snps("4Nm = 2", "gene-flow", "migration", make.two_populations(25_000, 5e-5))
MORE_MIGRATION = snps("4Nm = 6", "gene-flow", "migration", make.two_populations(25_000, 1.5e-4))
UNEQUAL = snps(
    "unequal sizes", "gene-flow", "isolation", make.two_populations(3000, 0, (4000, 30_000))
)
CONSTANT = snps("constant", "size-change", "constant", make.one_population())
DECLINE = snps("decline", "size-change", "decline", make.one_population(1000, 10_000, 300))
EXPANSION = snps(
    "expansion", "size-change", "expansion", make.one_population(100_000, 10_000, 5000)
)
FROM_A = snps("C from A", "admixture", "from_A", make.three_populations())
ADMIXED = snps("C 30% from B", "admixture", "admixed", make.three_populations(0.7))
GHOST = snps(
    "isolation, and a ghost", "gene-flow", "isolation", make.three_populations(1, 4000, 5000), 3600
)
MANY_SNPS = snps("isolation, filtered", "gene-flow", "isolation", make.two_populations(), 4200)
MANY_OF_ONE = snps("constant, filtered", "size-change", "constant", make.one_population(), 3600)
GENOME = History("chromosomes", "size-change", "constant", genome, None)
RAD = History("RAD loci", "gene-flow", "isolation", two_rad_samples, None)
LOCI = [loci(0.0005, 20_000), loci(0.002, 10_000), loci(0.005, 8500), loci(0.02, 5800)]


@dataclass(frozen=True)
class Case:
    history: History
    name: str = "clean"
    fault: Callable = lambda calls, rng: calls
    least_median: float | None = None  # the target for P(truth)


def flips(rate):
    return f"{rate:.2%} of alleles flipped", lambda calls, rng: make.flipped(calls, rate, rng)


def reads(depth):
    return f"reads at {depth}x", lambda calls, rng: make.sequenced(calls, depth, rng)


def stray(source, label):
    return f"one of {source} in {label}", lambda calls, rng: make.mislabelled(calls, source, label)


def one_snp_per_locus(calls, rng):
    return calls.sites(np.unique(calls.contigs, return_index=True)[1])


def first_only(calls):
    return np.arange(len(calls.labels)) == 0


def uneven_reads(calls, rng):
    return make.sequenced(calls, np.where(calls.labels == "A", 5, 20), rng, least=0)


def spread_dna(calls, rng):
    """Index hopping: 1% of calls gain an allele of a random other individual."""
    donors = rng.permuted(calls.copies, axis=1)
    mixed = (rng.random(donors.shape) < 0.01) & (donors != calls.copies)
    return calls.with_individual(slice(None), np.where(mixed, 1, calls.copies))


def half_sibs(calls, rng):
    for column in range(2):
        calls = calls.with_individual(column, make.child(calls, column, N_INDIVIDUALS, rng))
    return calls


def weak_sites_lost(calls, rng):
    """As a joint caller does: a site is written only if enough reads carry its rarer allele."""
    calls = make.sequenced(calls.first(N_INDIVIDUALS), 5, rng)
    support = [(calls.depths * each / 2).sum(axis=1) for each in (calls.copies, 2 - calls.copies)]
    return replace(calls, depths=None).sites(rng.poisson(np.minimum(*support)) >= 5)


def restriction_site_lost(calls, rng):
    """At a fifth of the loci, 30% of one population's chromosomes yield no reads."""
    population = rng.choice(np.unique(calls.labels), (len(calls.copies), 1))
    affected = (rng.random(population.shape) < 0.2) & (calls.labels == population)
    lost = rng.binomial(2, 0.3 * affected)
    hemizygous = 2 * rng.binomial(1, calls.copies / 2)
    return replace(calls, copies=np.choose(lost, [calls.copies, hemizygous, -1]))


def library_batch(calls, rng):
    """At 2% of the sites, one library of every third individual shows false heterozygotes."""
    calls = calls.first(N_INDIVIDUALS).variable()
    batch = np.arange(len(calls.labels)) % 3 == 0
    false = (rng.random(calls.copies.shape) < 0.5) & batch
    return replace(calls, copies=np.where(rng.random((len(false), 1)) < 0.02, false, calls.copies))


def unmarked_x(calls, rng):
    """Every second individual is a male, called homozygous at 5% of the sites."""
    male = np.arange(len(calls.labels)) % 2 == 0
    return make.lost_heterozygotes(calls, male & (rng.random((len(calls.copies), 1)) < 0.05), rng)


def split_loci(calls, rng):
    """The assembly made two contigs of a third of the loci."""
    rows = np.repeat(np.arange(len(calls.copies)), 1 + (rng.random(len(calls.copies)) < 1 / 3))
    return replace(calls.sites(rows), contigs=np.arange(len(rows)))


def stranger(calls, rng):
    """C was not sampled, but one of it is labelled A."""
    return make.mislabelled(calls, "C", "A").individuals(calls.labels != "C")


def frequency_filtered(calls, rng):
    calls = make.flipped(calls.first(N_INDIVIDUALS), 0.0025, rng)
    return calls.sites(np.abs(calls.copies.mean(axis=1) / 2 - 0.5) <= 0.45 + 1e-9)


def filtered_then_subset(calls, rng):
    """The filter saw the spare individuals too, so a few rare alleles remain."""
    return calls.sites(np.abs(calls.copies.mean(axis=1) / 2 - 0.5) <= 0.42)


DESIGNED = [
    Case(ISOLATION, least_median=0.95),
    *(
        Case(ISOLATION, *fault, least_median=0.8)
        for fault in (flips(0.0025), flips(0.005), reads(12), reads(6), stray("B", "A"))
    ),
    Case(CONSTANT),
    Case(
        CONSTANT,
        "10% false singletons",
        lambda c, rng: make.false_singletons(c.first(N_INDIVIDUALS), 0.1, rng),
    ),
    Case(CONSTANT, *flips(0.01)),
    Case(
        CONSTANT, "25% of heterozygotes lost", lambda c, rng: make.lost_heterozygotes(c, 0.25, rng)
    ),
    Case(CONSTANT, "five full sibs", lambda c, rng: make.full_sibs(c, "A", 5, rng)),
    Case(FROM_A, *stray("B", "C")),
    *(Case(history) for history in (*LOCI, GENOME)),
    Case(MIGRATION, least_median=0.5),
    Case(MORE_MIGRATION, least_median=0.5),
]
# Beyond the targets. The defences were made with the first list in view, but not the second.
KNOWN = [
    Case(ISOLATION, "a duplicate", lambda c, rng: c.with_individual(0, c.copies[:, 1])),
    Case(ISOLATION, "mixed DNA of A and B", lambda c, rng: make.contaminated(c, 0, -1)),
    Case(ISOLATION, "1% index hopping", spread_dna),
    Case(
        ISOLATION,
        "one individual with 5% flips",
        lambda c, rng: make.flipped(c, 0.05 * first_only(c), rng),
    ),
    Case(
        ISOLATION,
        "0.5% flips in A only",
        lambda c, rng: make.flipped(c, 0.005 * (c.labels == "A"), rng),
    ),
    Case(
        ISOLATION,
        "5% flips at 5% of sites",
        lambda c, rng: make.flipped(c, 0.05 * (rng.random((len(c.copies), 1)) < 0.05), rng),
    ),
    Case(ISOLATION, "2% merged paralogs", lambda c, rng: make.merged_paralogs(c, 0.02, rng)),
    Case(
        ISOLATION,
        "20% of heterozygotes called REF",
        lambda c, rng: make.lost_heterozygotes(c, 0.2, rng, 0),
    ),
    Case(ISOLATION, "A at 5x, B at 20x", uneven_reads),
    Case(UNEQUAL, *flips(0.005)),
    Case(RAD, *flips(0.0025)),
    Case(MIGRATION, *reads(6)),
    Case(MORE_MIGRATION, *flips(0.005)),
    Case(CONSTANT, "two half sibs", half_sibs),
    Case(CONSTANT, "2% merged paralogs", lambda c, rng: make.merged_paralogs(c, 0.02, rng)),
    Case(
        CONSTANT,
        "30% of heterozygotes called REF",
        lambda c, rng: make.lost_heterozygotes(c, 0.3, rng, 0),
    ),
    Case(
        LOCI[-1],
        "cut to one SNP per locus",
        lambda c, rng: one_snp_per_locus(c, rng).sites(slice(3000)),
    ),
    Case(DECLINE, *flips(0.005)),
    Case(EXPANSION, *flips(0.005)),
    Case(ADMIXED, *stray("B", "C")),
    Case(MANY_SNPS, "weakly supported sites lost", weak_sites_lost),
    Case(MANY_OF_ONE, "weakly supported sites lost", weak_sites_lost),
    Case(MANY_SNPS, "MAF of 0.08 in a larger sample", filtered_then_subset),
    Case(MANY_OF_ONE, "MAF of 0.08 in a larger sample", filtered_then_subset),
]
UNFORESEEN = [
    Case(ISOLATION, "restriction sites lost", restriction_site_lost),
    Case(ISOLATION, "a faulty library", library_batch),
    Case(ISOLATION, "unmarked X", unmarked_x),
    Case(ISOLATION, "loci assembled twice", split_loci),
    Case(GHOST, "one of an unsampled population", stranger),
    Case(MANY_SNPS, "flips, then an unstated MAF of 0.05", frequency_filtered),
    Case(CONSTANT, "a faulty library", library_batch),
    Case(CONSTANT, "unmarked X", unmarked_x),
    Case(CONSTANT, "loci assembled twice", split_loci),
]


def generator(seed, *names):
    return np.random.default_rng([seed, *hashlib.sha256(repr(names).encode()).digest()[:8]])


@lru_cache(maxsize=200)
def drawn(history, seed, replicate):
    return history.draw(generator(seed, history.name, replicate))


def config_of(case, seed, replicate, cache):
    folder = cache / "vcf" / f"{seed} {case.history.name} {case.name} {replicate}"
    data = {
        "file": str(folder / "genotypes.vcf"),
        "population_map": str(folder / "populations.txt"),
    }
    if not Path(data["file"]).exists():
        calls = drawn(case.history, seed, replicate)
        calls = case.fault(calls, generator(seed, case.name, replicate)).first(N_INDIVIDUALS)
        make.write(calls.variable().sites(slice(case.history.n_snps)), folder)
    question = QUESTIONS[case.history.question]
    return {
        "simulator": "coalescent",
        **question,
        "options": question["options"] | NONE | {"data": data},
    }


@dataclass
class Group:
    """Data sets that share a reference table."""

    key: tuple
    measures: np.ndarray
    config: dict
    members: list = field(default_factory=list)


def join(groups, case, config):
    observed = abc.summarize(config["options"]["data"]["file"], config).observations
    design, samples = observed.design, observed.provenance["samples"]
    key = (
        case.history.question,
        design["samples"],
        design["minor_allele_filter"],
        observed.statistic_names,
    )
    logarithms = np.log([design["loci"], *(each["depth"] or 1 for each in samples)])
    measures = np.append(logarithms / np.log(1.1), [each["missing"] / 0.03 for each in samples])
    near = (
        each for each in groups if each.key == key and np.abs(each.measures - measures).max() < 1
    )
    if not (group := next(near, None)):
        groups.append(group := Group(key, measures, config))
    group.members.append((case, observed.values[0]))


def answers(group, given, cache):
    name = hashlib.sha256(repr((group.config, given.rows)).encode()).hexdigest()[:12]
    table, fit = cache / f"{name}.h5", cache / f"{name}.fit.h5"
    if not fit.exists():
        abc.simulate(group.config, n_simulations=given.rows, seed=1, out=table, jobs=given.jobs)
        abc.fit(table, out=fit, jobs=given.jobs)
    columns = np.array([values for _, values in group.members]).T
    observed = dict(zip(group.key[-1], columns, strict=True))
    result = abc.choose(observed, fit, out=None, jobs=given.jobs).to_json()
    size = f"{1.1 ** group.measures[0]:,.0f} SNPs, {len(group.members)} data sets"
    print(*group.key[:3], size, f"prior error {result['prior_error']:.3f}", sep="; ", flush=True)
    return result["observations"]


def scores(case, results):
    """Wrong supported answers at 0.9 or more, unsupported data sets, and the median P(truth)."""
    truth, wrong, unsupported = case.history.truth, 0, 0
    for each in results:
        outside = any(warning["code"] == "outside-simulations" for warning in each["warnings"])
        rival = max(p for model, p in each["posterior"].items() if model != truth)
        unsupported += outside
        wrong += rival >= 0.9 and not outside
    return wrong, unsupported, np.median([each["posterior"][truth] for each in results])


def report(results):
    print("| History | Data | Wrong at 0.9, supported | Unsupported | Median P(truth) |")
    print("|---" * 5 + "|")
    figures = {case: scores(case, found) for case, found in results.items()}
    for case, (wrong, unsupported, median) in figures.items():
        print(f"| {case.history.name} | {case.name} | {wrong} | {unsupported} | {median:.2f} |")
    if not (designed := [case for case in figures if case in DESIGNED]):
        return True
    share = sum(figures[case][1] for case in designed) / sum(
        len(results[case]) for case in designed
    )
    return all(
        [
            compare(
                "most wrong answers in a row", max(figures[case][0] for case in designed), at_most=1
            ),
            compare("share unsupported", share, at_most=0.1),
            *(
                compare(
                    f"P(truth), {case.history.name}, {case.name}",
                    figures[case][2],
                    at_least=case.least_median,
                )
                for case in designed
                if case.least_median
            ),
        ]
    )


def arguments(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", action="append", help=f"{', '.join(parts)}, or part of a row")
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--rows", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--cache", type=Path)
    return parser.parse_args()


def measure(parts, given, *settings):
    """Each chosen case's answers, for each of `settings`: keys to add to the tables' options."""
    logging.disable(logging.WARNING)
    chosen = dict.fromkeys(
        case
        for part, cases in parts.items()
        for case in cases
        for text in given.only or [""]
        if text in f"{part} {case.history.question} {case.history.name} {case.name}"
    )
    groups, results = [], [{case: [] for case in chosen} for _ in settings]
    with tempfile.TemporaryDirectory() as scratch:
        cache = (given.cache or Path(scratch)).absolute()
        for case, replicate in product(chosen, range(given.replicates)):
            join(groups, case, config_of(case, given.seed, replicate, cache))
        print(f"{len(groups) * len(settings)} tables of {given.rows:,} rows", flush=True)
        for group, (options, found) in product(groups, zip(settings, results, strict=True)):
            config = group.config | {"options": group.config["options"] | options}
            answered = answers(replace(group, config=config), given, cache)
            for (case, _), result in zip(group.members, answered, strict=True):
                found[case].append(result)
    return results


def main():
    parts = {"designed": DESIGNED, "known": KNOWN, "unforeseen": UNFORESEEN}
    return report(*measure(parts, arguments(__doc__, parts), {}))


if __name__ == "__main__":
    sys.exit(not main())
