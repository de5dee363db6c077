"""The microsatellites of a Genepop file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.popgen.filters.report import FilterReport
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
    samples = _samples(setup, file, path)
    everyone = np.split(np.arange(sum(file.sizes)), np.cumsum(file.sizes))
    individuals = np.concatenate([everyone[sample] for sample in samples])
    genotypes = file.genotypes[:, individuals, : options.ploidy]
    kept, left_out = _usable_loci(setup, file, genotypes)
    skipped = Counter({f"{why} ({listing(names, 5)})": len(names) for why, names in left_out})
    if not kept:
        reasons = "; ".join(skipped)
        raise InputError(f"{path}: no locus is left to use (skipped: {reasons}); check `ploidy`")
    copies = np.array(file.sizes)[samples] * options.ploidy
    names = [file.loci[locus] for locus in kept]
    report = FilterReport(f"{len(kept):,} microsatellites", skipped)
    report.males_per_female = file.males_per_female
    numbered = zip(setup.sample_names, samples, strict=True)
    report.notes.append(listing(f"{name} is POP {n + 1}" for name, n in numbered))
    return ObservedMicrosatellites(genotypes[kept], names, copies, report)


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
