"""The microsatellites of a Genepop file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.popgen.filters.genotypes import MISSING
from abcrf_local.popgen.filters.individuals import assign, renumber, screen
from abcrf_local.popgen.filters.report import FilterReport, SampleQuality
from abcrf_local.popgen.filters.screening import Panel
from abcrf_local.popgen.readers.genepop import Genepop, read_genepop
from abcrf_local.popgen.setup import Setup

MAX_LOCI = 10_000


@dataclass(frozen=True, eq=False)
class ObservedMicrosatellites:
    alleles: np.ndarray  # lengths (loci, individuals, ploidy), sample after sample; 0 if untyped
    loci: list[str]
    copies: np.ndarray  # of each sample, when no call is missing
    report: FilterReport


def read_microsatellites(setup: Setup, path: Path) -> ObservedMicrosatellites:
    file, options = read_genepop(path), setup.options
    for name in options.markers.loci:
        if name not in file.loci:
            raise setup.fault("markers.loci", unknown(f"locus of {path}", name, file.loci))
    for key in options.data.call_filters:
        raise setup.fault(f"data.{key}", f"only a VCF has this, and {path} is none; remove it")
    report, numbers = (
        FilterReport(males_per_female=file.males_per_female),
        _samples(setup, file, path),
    )
    numbered = zip(setup.sample_names, numbers, strict=True)
    report.notes.append(listing(f"{name} is POP {n + 1}" for name, n in numbered))
    populations = np.repeat(np.arange(len(file.sizes)), file.sizes)
    used, samples = assign(setup, path, file.individuals, renumber(populations, numbers), report)
    genotypes = file.genotypes[:, used, : options.ploidy]
    usable, _ = _usable_loci(setup, file, genotypes)
    names = [file.individuals[each] for each in used]
    stays = screen(setup, _panel(setup, genotypes[usable], samples, names), report)
    genotypes, samples = genotypes[:, stays], samples[stays]
    kept, left_out = _usable_loci(setup, file, genotypes)
    skipped = Counter({f"{why} ({listing(names, 5)})": len(names) for why, names in left_out})
    if not kept:
        reasons = "; ".join(skipped)
        raise InputError(f"{path}: no locus is left to use (skipped: {reasons}); check `ploidy`")
    alleles, loci = genotypes[kept], [file.loci[locus] for locus in kept]
    report.kept, report.skipped = f"{len(kept):,} microsatellites", skipped
    report.describe_samples(
        [_quality(name, alleles[:, samples == i]) for i, name in enumerate(setup.sample_names)]
    )
    return ObservedMicrosatellites(alleles, loci, np.bincount(samples) * options.ploidy, report)


def _panel(setup: Setup, genotypes: np.ndarray, samples: np.ndarray, names: list[str]) -> Panel:
    rows: list[np.ndarray] = []
    starts = []
    for locus in genotypes:
        starts.append(len(rows))
        for length in np.unique(locus[locus > 0]):
            rows.append(np.where(locus[:, 0] > 0, (locus == length).sum(axis=1), MISSING))
    calls = np.array(rows, np.int8).reshape(-1, len(names))
    return Panel(calls, np.array(starts), setup.options.ploidy, samples, names, setup.sample_names)


def _quality(sample: str, genotypes: np.ndarray) -> SampleQuality:
    n_loci, n_individuals, ploidy = genotypes.shape
    observed = expected = 0.0
    for locus in genotypes if ploidy == 2 else ():
        if (n := len(typed := locus[locus[:, 0] > 0])) > 1:
            observed += float(np.sum(typed[:, 0] != typed[:, 1]))
            expected += float(4 * n**2 - np.sum(np.bincount(typed.ravel()) ** 2)) / (4 * n - 2)
    n_calls = int(np.count_nonzero(genotypes[..., 0]))
    return SampleQuality.from_sums(sample, n_individuals, n_loci, n_calls, observed, expected)


def _samples(setup: Setup, file: Genepop, path: Path) -> list[int]:
    """Genepop's samples have no names, so they are matched by number, or else in order."""
    labels = [sample.label for sample in setup.options.samples.values()]
    numbers = [str(number + 1) for number in range(len(file.sizes))]
    if not any(labels) and len(labels) == len(numbers):
        return list(range(len(numbers)))
    if len(set(labels).intersection(numbers)) < len(labels):
        raise setup.fault(
            "samples",
            f"{path} has {len(numbers)} samples; list as many here, in its order, or give each a "
            "different `label` with the number of its POP",
        )
    return [numbers.index(str(label)) for label in labels]


def _usable_loci(
    setup: Setup, file: Genepop, genotypes: np.ndarray
) -> tuple[list[int], list[tuple[str, list[str]]]]:
    """The loci to use, and for each reason the names of those left out."""
    ploidy, count = setup.options.ploidy, setup.options.markers.count
    kept: list[int] = []
    left_out: dict[str, list[str]] = {}
    for locus, (name, kind) in enumerate(zip(file.loci, file.kinds, strict=True)):
        if kind not in ("autosomal", "haploid"):
            why = f"{kind}, which is not simulated"
        elif not genotypes[locus].any():
            why = "typed in nobody"
        elif (kind == "haploid") != (ploidy == 1):
            why = f"not of `ploidy: {ploidy}`"
        elif len(kept) == (count or MAX_LOCI):
            why = "beyond `markers.count`"
        else:
            kept.append(locus)
            continue
        left_out.setdefault(why, []).append(name)
    return kept, list(left_out.items())
