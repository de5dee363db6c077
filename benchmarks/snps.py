"""The speed of SNP simulation: in batches, as by default, and one genealogy at a time.

    python -m benchmarks.snps [--data DIR]

DIR holds the DIYABC project collin/poolseq. Times are processor milliseconds per data set,
statistics included, averaged over the prior.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np

import abcrf_local as abc
from abcrf_local.config.models import build_models
from benchmarks.as_written import as_written
from benchmarks.genetics import COLLIN, chain, config_of, genealogies, simulate_all
from benchmarks.timing import compare, in_turns

DIYABC_SHARE = 0.6  # of the yardstick: DIYABC's time for a data set of Collin's design


def least_milliseconds(calls):
    return 1e3 * np.array(in_turns(calls, clock=process_time))


def both_ways(name, config, rows_per_model, **markers):
    config, calls = as_written(config), []
    options = config.document.options
    config = config.overridden(options=options | {"markers": options["markers"] | markers})
    for batches in (True, False):
        rng, jobs = np.random.default_rng(1), []
        for model in build_models(config):
            model.simulator._haploid_engine.batches = batches
            for row in model.prior.draw(rng, rows_per_model).tolist():
                jobs.append((model.simulator, dict(zip(model.prior.names, row, strict=True))))
        simulate_all(jobs[:1])
        calls.append(partial(simulate_all, jobs))
    ours, singly = least_milliseconds(calls) / len(jobs)
    print(f"| {name} | {ours:.2f} | {singly:.2f} | {singly / ours:.1f} |", flush=True)
    return ours, singly


def other_scenarios():
    """None of these had a part in tuning."""
    names = [f"p{index}" for index in range(6)]
    islands = {"events": [], "migration": [{"between": names, "rate": 2e-4}]}
    founders = {"time": 400, "bottleneck": "p2", "size": 15, "duration": 40}
    growing = {"populations": {"p0": {"size": 1e5, "growth": 0.002}}, "samples": {"p0": 100}}
    growing["events"] = [{"time": 2000, "resize": "p0", "growth": 0}]
    differing = {"among_loci": {"size": {"gamma": 2}, "barrier_share": 0.3}}
    return {
        "Six islands, 4Nm = 20": (chain(6) | islands, 500),
        "A bottleneck of 15 for 40 generations": (
            chain(3) | {"events": [*chain(3)["events"], founders]},
            2000,
        ),
        "Growth, 100 diploids": (chain(1) | growing, 2000),
        "Migration, loci that differ": (chain(2, 2e-4) | differing, 2000),
        "Two populations, 50 SNPs": (chain(2), 50),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    data = parser.parse_args().data
    yardstick = 5 * least_milliseconds([lambda: sum(1 for _ in genealogies(1000))])[0]
    print(f"The yardstick, msprime's 5,000 genealogies of Collin's design: {yardstick:.0f} ms")
    print("| Data set | In batches | Singly | Ratio |")
    collin = both_ways("Collin's design, DIYABC's rule", COLLIN, 5, rule="diyabc", errors="none")
    both_ways("Collin's design, default rule and errors", COLLIN, 5)
    apart, linked = (
        both_ways(
            f"Ten populations, {name}", config_of(chain(10, m) | {"markers": {}}), 5, count=500
        )
        for name, m in (("no migration", 0), ("migration", 1e-4))
    )
    for name, (options, count) in other_scenarios().items():
        both_ways(name, config_of(options | {"markers": {}}), 3, count=count)
    met = []
    if data:
        with tempfile.TemporaryDirectory() as scratch:
            abc.convert_project(data / "collin/poolseq/headerRF.txt", scratch, exact=True)
            pools = both_ways("collin/poolseq", Path(scratch) / "abclocal.yaml", 3)
        met.append(compare("pools, batches over singly", pools[0] / pools[1], at_most=1 / 3))
    speed = DIYABC_SHARE * yardstick / collin[0]
    met.append(compare("Collin's design, times DIYABC's speed", speed, at_least=60))
    met.append(compare("ten populations, migration over none", linked[0] / apart[0], at_most=8 / 3))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
