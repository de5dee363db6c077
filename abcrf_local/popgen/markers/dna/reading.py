"""The DNA sequences of FASTA files or of a Genepop file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.config.data_files import files_named
from abcrf_local.errors import InputError
from abcrf_local.popgen.filters.individuals import assign, mapped_samples
from abcrf_local.popgen.filters.named_loci import choose_loci, genepop_marks
from abcrf_local.popgen.filters.pops import genepop_individuals
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.readers.bases import UNKNOWN
from abcrf_local.popgen.readers.fasta import Alignments, read_alignments
from abcrf_local.popgen.readers.formats import format_of
from abcrf_local.popgen.readers.genepop import Genepop, read_genepop
from abcrf_local.popgen.sampled import Sampled
from abcrf_local.popgen.setup import Setup


@dataclass(frozen=True, eq=False)
class ObservedDna:
    """Loci stand kind after kind. Each individual has as many columns as it ever has sequences."""

    loci: list[str]
    bases: list[np.ndarray]  # for each locus, (sites, columns)
    present: np.ndarray  # (loci, columns)
    sampled: Sampled
    report: FilterReport


def read_dna(setup: Setup, path: Path) -> ObservedDna:
    paths = files_named(path.parent, [path.name])
    file: Genepop | Alignments
    if len(paths) > 1 or format_of(paths[0]) != "Genepop":
        file, report = _alignments(setup, paths), FilterReport()
        if file.n_completed:
            lone = f"{file.n_completed:,} genotypes have one allele, as Stacks 1 writes homozygotes"
            report.note("lone-alleles", f"{lone}, and count as two copies of it")
        samples = mapped_samples(setup, file.membership, len(file.individuals), report)
        used, samples = assign(setup, path, file.individuals, samples, report)
        marks: list[str | None] = [setup.inheritances[0].mark] * len(file.loci)
    else:
        file = read_genepop(paths[0])
        used, samples, report = genepop_individuals(setup, file, path)
        marks = genepop_marks(setup, file, dna=True)
    copies = file.copies[:, used]
    chosen = choose_loci(setup, path, file.loci, marks, copies)
    chosen.require_some(path)
    order = np.argsort(chosen.kinds, kind="stable")
    loci, kinds = np.array(chosen.loci)[order], chosen.kinds[order]
    copies = copies[loci]
    ploidies = [copies[kinds == k].max(axis=0, initial=0) for k in range(len(setup.inheritances))]
    columns = np.arange(2) < copies.max(axis=0)[:, None]
    bases = [file.sequences[locus][used][columns].T for locus in loci]
    present = (np.arange(2) < copies[..., None])[:, columns]
    for locus, sites, there in zip(loci, bases, present, strict=True):
        if (sites[:, there] >= UNKNOWN).all():
            raise InputError(f"{path}: {file.loci[locus]} has no A, C, G or T; remove this locus")
    report.kept = f"{len(loci):,} DNA {'loci' if len(loci) > 1 else 'locus'}"
    report.kept += f", {sum(map(len, bases)):,} sites"
    report.skipped = chosen.skipped
    sampled = Sampled([file.individuals[each] for each in used], samples, np.array(ploidies), kinds)
    return ObservedDna([file.loci[locus] for locus in loci], bases, present, sampled, report)


def _alignments(setup: Setup, paths: list[Path]) -> Alignments:
    if (population_map := setup.options.data.population_map) is None:
        raise setup.fault("data.population_map", f"{paths[0]} is FASTA, so name its population map")
    if len(setup.inheritances) > 1:
        cause = "FASTA files do not mark their loci; give each inheritance a marker set"
        raise setup.fault("markers.inheritance", cause)
    alignments = read_alignments(
        paths, setup.folder / population_map, setup.labels, setup.options.ploidy
    )
    stated = "inheritance" in setup.options.markers.model_fields_set
    if setup.options.ploidy == 2 and alignments.copies.max() == 1 and not stated:
        raise setup.fault(
            "markers.inheritance",
            f"{paths[0]} has one sequence for each individual; say whether they are "
            "mitochondrial, plastid, Y, W or autosomal",
        )
    return alignments
