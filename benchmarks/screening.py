"""How often the screening of individuals leaves out a sound one, and finds a faulty one.

    python -m benchmarks.screening [--replicates 40] [--seed 1000]

Every data set has its own history, sample sizes (5 to 25) and number of SNPs (200 to 3,000).
"""

import argparse
import logging
import sys
import tempfile
from collections import defaultdict

import numpy as np

import abcrf_local as abc
from benchmarks.timing import compare
from tests.truth import genotype_generator as make


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def sizes(labels, rng):
    return {label: int(rng.integers(5, 26)) for label in labels}


def snps(demography, labels, rng):
    return make.unlinked_snps(demography, sizes(labels, rng), int(log_uniform(rng, 200, 3000)), rng)


def diverged(rng):
    return snps(make.two_populations(log_uniform(rng, 1000, 40_000)), "AB", rng)


def barely_differentiated(rng):
    return snps(make.two_populations(log_uniform(rng, 1, 1000)), "AB", rng)


def admixed(rng):
    history = rng.uniform(0.05, 0.95), log_uniform(rng, 1, 1000), log_uniform(rng, 2000, 40_000)
    return snps(make.three_populations(*history), "ABC", rng)


def hybrid_zone(rng):
    """Each individual of C has its own ancestry, a third of them as first-generation hybrids."""
    samples = sizes("ABC", rng)
    n = samples.pop("C")
    spare = {label: size + n for label, size in samples.items()}
    pool = make.unlinked_snps(
        make.two_populations(log_uniform(rng, 2000, 30_000)), spare, 1000, rng
    )
    a, b = (pool.copies[:, pool.members(label)[-n:]] for label in "AB")
    from_a = rng.binomial(2, rng.beta(2, 2, n), a.shape)
    from_a[:, rng.random(n) < 1 / 3] = 1
    hybrids = np.choose(from_a, [b, rng.binomial(1, a / 2) + rng.binomial(1, b / 2), a])
    pure = pool.individuals(np.concatenate([pool.members(label)[:-n] for label in "AB"]))
    copies, labels = np.hstack([pure.copies, hybrids]), np.append(pure.labels, ["C"] * n)
    return make.Calls(copies, labels, pool.contigs, pool.positions)


def bottlenecked(rng):
    size = log_uniform(rng, 30, 1000)
    history = make.two_populations(size * log_uniform(rng, 0.1, 6), sizes=(size, 10_000))
    return snps(history, "AB", rng)


def small_and_linked(rng):
    """Linkage reaches far beyond the default thinning."""
    history = make.one_population(log_uniform(rng, 200, 2000), before=2000, since=100)
    return make.chromosomes(history, sizes("A", rng), 15, 1e7, 2e-9, rng)


def any_split(rng):
    return snps(make.two_populations(log_uniform(rng, 10, 20_000)), "AB", rng)


def low_depth(rng):
    calls = any_split(rng)
    depths = rng.uniform(3, 8) * rng.lognormal(0, 0.4, len(calls.labels))
    return make.sequenced(calls, depths, rng, least=rng.choice([0, 3]))


def missing_calls(rng):
    calls = any_split(rng)
    by_individual = rng.uniform(0, rng.uniform(0.1, 0.6), len(calls.labels))
    dropped_loci = rng.random((len(calls.copies), 2)) < 0.15  # as by a mutated restriction site
    rates = np.maximum(by_individual, 0.7 * dropped_loci[:, (calls.labels == "B").astype(int)])
    return make.missing(calls, rates, rng)


def microsatellites(rng, time=None, count=None):
    samples, history = sizes("AB", rng), make.two_populations(time or log_uniform(rng, 10, 20_000))
    count = count or rng.integers(5, 31)
    lengths = make.microsatellites(history, samples, count, log_uniform(rng, 2e-5, 5e-4), rng)
    return lengths * (rng.random(lengths.shape[:2]) > 0.05)[..., None], samples


CLEAN = [
    diverged,
    barely_differentiated,
    admixed,
    hybrid_zone,
    bottlenecked,
    small_and_linked,
    low_depth,
    missing_calls,
    microsatellites,
]


def left_out(data, folder):
    if isinstance(data, make.Calls):
        labels, options = dict.fromkeys(data.labels.tolist()), {"data": make.write(data, folder)}
    else:
        markers = {"type": "microsatellite", "mutation_rate": 1e-4}
        labels, options = data[1], {"data": make.write_genepop(*data, folder), "markers": markers}
    events = [{"time": 1, "split": list(labels), "from": "root"}]
    populations = dict.fromkeys([*labels, "root"], 1000)
    options |= {"samples": list(labels), "populations": populations, "events": events}
    config = {"simulator": "coalescent", "options": options, "models": {"a": {}, "b": {}}}
    found = abc.summarize(options["data"]["file"], config).observations.provenance["left_out"]
    return {each["name"]: each["reason"] for each in found}


def faulty(rng):
    """Each fault's data, with the individuals involved and how many of them should go."""
    pool = make.unlinked_snps(make.two_populations(4000), {"A": 14, "B": 14}, 2000, rng)
    near = make.unlinked_snps(make.two_populations(600), {"A": 13, "B": 13}, 2000, rng)
    only_first = np.arange(28) == 0
    faults = {
        "duplicate": (pool.with_individual(0, pool.copies[:, 1]), 2, 1),
        "parent and child": (pool.with_individual(0, make.child(pool, 1, 13, rng)), 2, 1),
        "two full sibs": (make.full_sibs(pool, "A", 2, rng), 2, 1),
        "six full sibs": (make.full_sibs(pool, "A", 6, rng), 6, 5),
        "mislabelled, FST 0.18": (make.mislabelled(pool, "B", "A"), 1, 1),
        "mislabelled, FST 0.03": (make.mislabelled(near, "B", "A"), 1, 1),
        "mixed DNA": (make.contaminated(pool, 0, 13), 1, 1),
        "80% of heterozygotes lost": (make.lost_heterozygotes(pool, 0.8 * only_first, rng), 1, 1),
    }
    for name, (calls, involved, expected) in faults.items():
        calls, names = calls.first(12), {f"A{each}" for each in range(involved)}
        yield name, "2,000 SNPs", calls, names, expected
        yield name, "500 SNPs", calls.sites(slice(500)), names, expected
        yield name, "2,000 SNPs at 6x", make.sequenced(calls, 6, rng), names, expected
    failed = make.missing(pool, np.where(only_first, 0.85, 0.1), rng)
    yield "85% missing", "2,000 SNPs", failed, {"A0"}, 1
    lengths, samples = microsatellites(rng, time=20_000, count=20)
    twins, stray = lengths.copy(), lengths.copy()
    twins[:, 0], stray[:, 0] = lengths[:, 1], lengths[:, -1]
    yield "duplicate", "20 microsatellites", (twins, samples), {"A0", "A1"}, 1
    fewer = samples | {"B": samples["B"] - 1}
    yield "mislabelled, old split", "20 microsatellites", (stray[:, :-1], fewer), {"A0"}, 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1000)
    given, losses, found = parser.parse_args(), [], defaultdict(list)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        for index, kind in enumerate(CLEAN):
            rng = np.random.default_rng([given.seed, index])
            lost = [left_out(kind(rng), folder) for _ in range(given.replicates)]
            losses += map(bool, lost)
            count = f"{sum(map(bool, lost))} of {len(lost)} data sets lose an individual"
            print(f"{kind.__name__}: {count}", *filter(None, lost), flush=True)
        rng = np.random.default_rng([given.seed, len(CLEAN)])
        for _ in range(given.replicates // 2):
            for fault, data_kind, data, involved, expected in faulty(rng):
                names = left_out(data, folder).keys()
                found[fault, data_kind].append(names <= involved and len(names) == expected)
    for (fault, data_kind), outcomes in found.items():
        print(f"{fault}; {data_kind}: exactly right in {sum(outcomes)} of {len(outcomes)}")
    return compare(
        "share of clean data sets that lose an individual", np.mean(losses), at_most=0.02
    )


if __name__ == "__main__":
    sys.exit(not main())
