"""DIYABC's description of the loci, with its data file, as options of the coalescent."""

from pathlib import Path
from typing import Any

from abcrf_local.diyabc.header import Group, Header, Locus
from abcrf_local.diyabc.layout import OneLine, number
from abcrf_local.diyabc.scenarios import count_samples
from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.sites import FrequencyFilter, Sites
from abcrf_local.popgen.markers.microsatellites import states_spanned
from abcrf_local.popgen.readers.genepop import read_genepop
from abcrf_local.popgen.readers.snp_file import read_snp_file
from abcrf_local.popgen.readers.text import INHERITANCE


def snp_options(header: Header, path: Path, notes: list[str]) -> dict[str, Any]:
    file = read_snp_file(path)
    letter = _simulated_inheritance(header, [each.inheritance for each in header.snp_loci], notes)
    loci = [each for each in header.snp_loci if each.inheritance == letter]
    if len(loci) > 1:
        notes.append("Joined the groups of SNPs into one, which starts where the first did.")
    rule = file.frequency_filter or FrequencyFilter()
    markers = OneLine(type="snp", count=sum(each.count for each in loci), rule="diyabc")
    if not isinstance(file.content, Sites):
        markers["maf"] = number(rule.maf)
    else:
        markers.update(type="pooled", min_count=rule.min_count)
    return {
        "data": {"file": path.name, "first_locus": loci[0].first},
        "samples": _samples(header, path, file.labels),
        "ploidy": 1 if letter == "H" else 2,
        "markers": markers,
    }


def microsatellite_options(header: Header, path: Path, notes: list[str]) -> dict[str, Any]:
    file = read_genepop(path)
    if len(file.loci) != len(header.loci):
        raise InputError(
            f"{header.path} describes {len(header.loci)} loci, but {path} has {len(file.loci)}; "
            "use the header and the data of one project"
        )
    if sequences := [locus.name for locus in header.loci if locus.marker != "M"]:
        notes.append(
            f"Left out the DNA sequences, which cannot be converted: {listing(sequences)}."
        )
    letters = [locus.inheritance for locus in header.loci if locus.marker == "M"]
    letter = _simulated_inheritance(header, letters, notes)
    loci: dict[str, Locus] = {}
    shapes: dict[str, tuple[int, int]] = {}
    for name, locus, alleles in zip(file.loci, header.loci, file.genotypes, strict=True):
        if locus.marker == "M" and locus.inheritance == letter:
            states = locus.allele_range or 0
            if (
                alleles.any()
                and (needed := states_spanned(alleles[alleles > 0], locus.length or 1)) > states
            ):
                notes.append(f"Widened the range of {name} to {needed}, to hold its alleles.")
                states = needed
            loci[name], shapes[name] = locus, (locus.length, states)
    motif, states = max(shapes.values(), key=list(shapes.values()).count)
    groups = {
        str(index): _mutation_model(header, index, [each.group for each in loci.values()])
        for index in sorted({locus.group for locus in loci.values()})
    }
    markers: dict[str, Any] = {"type": "microsatellite", "motif": motif, "range": states}
    markers |= next(iter(groups.values()))
    groups.pop("1", None)  # it is the one that loci belong to by default
    exceptions = {
        name: OneLine(motif=shapes[name][0], range=shapes[name][1])
        for name, locus in loci.items()
        if shapes[name] != (motif, states) or locus.group != 1
    }
    for name, entry in exceptions.items():
        entry.update({"group": loci[name].group} if loci[name].group != 1 else {})
    return {
        "data": {"file": path.name},
        "samples": _samples(header, path, list(range(1, len(file.sizes) + 1))),
        "ploidy": 1 if letter == "H" else 2,
        "markers": markers | {k: v for k, v in (("groups", groups), ("loci", exceptions)) if v},
    }


def _mutation_model(header: Header, index: int, memberships: list[int]) -> dict[str, Any]:
    groups: dict[int, Group] = {each.number: each for each in header.groups if each.marker == "M"}
    if index not in groups:
        raise InputError(f"{header.path}: group G{index} has no priors; add them")
    model: dict[str, Any] = {}
    keys = ("mutation_rate", "multistep", "indel_rate")
    for key, mean, spread in zip(
        keys, groups[index].parameters, groups[index].priors[1::2], strict=True
    ):
        model[key] = mean
        if spread.v > 0.001 and memberships.count(index) > 1:
            bounds = {"low": spread.low, "high": spread.high}
            model[key] = OneLine(mean=mean, shape=number(spread.v), **bounds) if spread.high else 0
    return model


def _simulated_inheritance(header: Header, letters: list[str], notes: list[str]) -> str:
    letter = "A" if "A" in letters else "H"
    others = listing(INHERITANCE[each] for each in sorted(set(letters) - {letter}))
    if letter not in letters:
        raise InputError(
            f"{header.path} has only {others or 'DNA sequence'} loci, which cannot be converted; "
            "autosomal or haploid SNPs and microsatellites can"
        )
    if others:
        notes.append(f"Left out the {others} loci: only {INHERITANCE[letter]} ones are simulated.")
    return letter


def _samples(header: Header, path: Path, labels: list[Any]) -> dict[str, OneLine]:
    if (count := count_samples(header)) != len(labels):
        raise InputError(
            f"{header.path} takes {count} samples, but {path} has {len(labels)}; use the header "
            "and the data of one project"
        )
    return {f"pop{j}": OneLine(label=label) for j, label in enumerate(labels, 1)}
