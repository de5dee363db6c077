"""Gaps in genotypes, and the ways in which programs fill them. Nothing here is abcrf_local's.

An imputer takes `Calls` with missing ones, and returns a guess for every call.
"""

import gzip
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.truth import genotype_generator as make


def evenly(calls, share, rng):
    return make.missing(calls, share, rng)


def unevenly(calls, share, rng):
    """Sites and individuals differ in their share of gaps, as in RAD data."""
    n_sites, n_individuals = calls.copies.shape
    rates = rng.beta(1, 1 / share - 1, (n_sites, 1)) * rng.gamma(4, 1 / 4, n_individuals)
    return make.missing(calls, rates, rng)


def by_population(calls, share, rng):
    """A locus fails in 70% of one population, as when that has lost its restriction site."""
    labels, members = np.unique(calls.labels, return_inverse=True)
    failed = rng.random((len(calls.copies), len(labels))) < share / 0.7
    return make.missing(calls, 0.7 * failed[:, members], rng)


def in_one_sample(calls, share, rng):
    """All gaps are in the last population's sample."""
    last = calls.labels == calls.labels[-1]
    return make.missing(calls, share * last / last.mean(), rng)


def _mean(calls):
    called = (calls.copies >= 0).sum(axis=1, keepdims=True)
    return calls.copies.clip(0).sum(axis=1, keepdims=True) / called.clip(1)


def drawn_alleles(calls, rng):
    return rng.binomial(2, _mean(calls) / 2, calls.copies.shape)


def commonest_genotype(calls, rng):
    return np.argmax([(calls.copies == each).sum(axis=1) for each in range(3)], axis=0)[:, None]


def rounded_mean(calls, rng):
    return np.rint(_mean(calls)).astype(int)


def reference_allele(calls, rng):
    """The reference genome is one chromosome of the last population."""
    last = calls.individuals(calls.labels == calls.labels[-1])
    return 2 * rng.binomial(1, _mean(last) / 2)


def drawn_genotype(calls, rng):
    """That of a random individual who was called."""
    ordered, called = -np.sort(-calls.copies, axis=1), (calls.copies >= 0).sum(axis=1)
    donors = rng.integers(called.clip(1)[:, None], size=ordered.shape)
    return np.take_along_axis(ordered, donors, axis=1).clip(0)


def within_populations(imputer):
    def guesses(calls, rng):
        found = np.empty(calls.copies.shape, int)
        for label in np.unique(calls.labels):
            found[:, calls.labels == label] = imputer(calls.individuals(calls.labels == label), rng)
        return found

    return guesses


def nearest_neighbour(calls, rng):
    """The genotype of the most similar individual who was called."""
    known = np.where(calls.copies >= 0, calls.copies, np.nan)
    guesses = np.empty(known.shape, int)
    for column, own in enumerate(known.T):
        donors = calls.copies[:, np.nanmean((known - own[:, None]) ** 2, axis=0).argsort()]
        guesses[:, column] = donors[np.arange(len(donors)), (donors >= 0).argmax(axis=1)]
    return guesses.clip(0)


def beagle(calls, rng):
    """The program itself, with its defaults, and the SNPs 10 kb apart on one chromosome."""
    rows = np.arange(len(calls.copies))
    with tempfile.TemporaryDirectory() as folder:
        data = make.write(replace(calls, contigs=0 * rows, positions=10_000 * rows + 1), folder)
        out = Path(folder) / "imputed"
        settings = f"gt={data['file']}", f"out={out}", f"seed={rng.integers(2**31)}", "nthreads=1"
        subprocess.run(["beagle", *settings], check=True, capture_output=True)
        with gzip.open(f"{out}.vcf.gz", "rt") as file:
            records = [line.split("\t")[9:] for line in file if line[0] != "#"]
    return np.array([[cell[:3].count("1") for cell in record] for record in records])


def imputed(calls, imputer, rng):
    return replace(calls, copies=np.where(calls.copies < 0, imputer(calls, rng), calls.copies))
