"""DIYABC's description of the loci, with its data file, as options of the coalescent."""

from collections import Counter
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from abcrf_local.diyabc.header import Group, Header
from abcrf_local.diyabc.layout import OneLine, number
from abcrf_local.diyabc.scenarios import count_samples
from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.sites import FrequencyFilter, Sites
from abcrf_local.popgen.markers.microsatellite.marker_set import states_spanned
from abcrf_local.popgen.readers.genepop import Genepop
from abcrf_local.popgen.readers.snp_file import read_snp_file

_INHERITANCE = {"A": "autosomal", "H": "haploid", "X": "X", "Y": "Y", "M": "mitochondrial"}
_RATES = {
    "M": ("mutation_rate", "multistep", "indel_rate"),
    "S": ("mutation_rate", "kappa", "kappa2"),
}


def snp_options(header: Header, path: Path, exact: bool, notes: list[str]) -> dict[str, Any]:
    file = read_snp_file(path)
    counts: Counter[str] = Counter()
    for each in header.snp_loci:
        counts[each.inheritance] += each.count
    if absent := [f"<{letter}>" for letter in +counts if letter not in file.inheritance]:
        raise _mismatch(header, f"asks for {listing(absent)} loci, but {path} has none")
    if len({(each.group, each.first) for each in header.snp_loci}) > 1:
        notes.append("Joined the groups of SNPs into one, which starts where the first did.")
    letters, rule = list(+counts), file.frequency_filter or FrequencyFilter()
    markers: dict[str, Any] = {"type": "snp", "rule": "diyabc"}
    if len(letters) > 1:
        markers["inheritance"] = OneLine({_INHERITANCE[each]: counts[each] for each in letters})
    else:
        markers |= {"count": counts.total(), **_inheritance(letters, letters)}
    if isinstance(file.content, Sites):
        markers.update(type="pooled", min_count=rule.min_count)
    else:
        markers["maf"] = number(rule.maf)
    data = {"file": path.name, "first_locus": header.snp_loci[0].first}
    if exact and markers.get("maf") == 0 and not header.old_style:  # whose statistics differ anyway
        data["monomorphic"] = "diyabc"
    sets = {"1": markers | _observation(markers["type"], letters, exact)}
    return _options(data, _samples(header, path, file.labels), letters, sets)


def genepop_options(
    header: Header, file: Genepop, path: Path, exact: bool, notes: list[str]
) -> dict[str, Any]:
    """As in DIYABC, the data file gives each locus's name and type, and the header its group."""
    if len(file.loci) != len(header.loci):
        raise _mismatch(
            header, f"describes {len(header.loci)} loci, but {path} has {len(file.loci)}"
        )
    members: dict[int, list[int]] = {}
    for place, locus in enumerate(header.loci):
        members.setdefault(locus.group, []).append(place)
    if unused := members.pop(0, []):
        notes.append(f"Left out group G0, as DIYABC does: {listing(file.loci[i] for i in unused)}.")
    if not members:
        raise InputError(f"{header.path}: every locus is in G0, which is not used; choose some")
    letters = {place: _letter(file, place) for places in members.values() for place in places}
    groups, sets = {each.number: each for each in header.groups}, {}
    for index, places in sorted(members.items()):
        if (group := groups.get(index)) is None:
            raise InputError(f"{header.path}: group G{index} has no priors; add them")
        for place in places:
            if {header.loci[place].marker, "MS"[place in file.sequences]} != {group.marker}:
                kind = f"{file.loci[place]} of {path} is not of the kind"
                raise _mismatch(header, f"has [{group.marker}] loci in G{index}, but {kind}")
        own = list(dict.fromkeys(letters[place] for place in places))
        markers = {"type": "dna" if group.marker == "S" else "microsatellite"}
        entry: dict[str, Any] = markers | _inheritance(own, list(letters.values()))
        if len(places) < len(file.loci):
            entry["only"] = [file.loci[place] for place in places]
        if group.marker == "S":
            entry |= _substitution_model(group, exact)
        else:
            entry |= _motifs_and_ranges(header, file, places, notes)
        entry |= _rates(group, len(places)) | _observation(entry["type"], own, exact)
        sets[str(index)] = entry
    samples = _samples(header, path, list(range(1, len(file.pops) + 1)))
    return _options({"file": path.name}, samples, list(letters.values()), sets)


def _options(
    data: dict[str, Any], samples: dict[str, OneLine], letters: list[str], sets: dict[str, Any]
) -> dict[str, Any]:
    options = {"data": data, "samples": samples, "ploidy": 1 if set(letters) == {"H"} else 2}
    if list(sets) != ["1"]:
        return options | {"marker_sets": sets}
    statistics = sets["1"].pop("statistics")
    return options | {"markers": sets["1"], "statistics": statistics}


def _letter(file: Genepop, place: int) -> str:
    mark = file.marks[place] or "A"
    return "H" if mark == "A" and file.copies[place].max() == 1 else mark


def _inheritance(own: list[str], of_project: list[str]) -> dict[str, Any]:
    if own == ["A"] or set(of_project) == {"H"}:
        return {}
    words = [_INHERITANCE[letter] for letter in own]
    return {"inheritance": words if len(words) > 1 else words[0]}


def _observation(kind: str, letters: list[str], exact: bool) -> dict[str, Any]:
    """No errors, or else the statistics that show them."""
    if exact:
        return {"errors": "none", "statistics": "diyabc"}
    added = ["fis"] * (kind in ("snp", "microsatellite") and letters == ["A"])
    return {"statistics": ["diyabc", *added, *["rare_alleles"] * (kind in ("snp", "pooled"))]}


def _motifs_and_ranges(
    header: Header, file: Genepop, places: list[int], notes: list[str]
) -> dict[str, Any]:
    shapes = {}
    for place in places:
        name, locus, alleles = file.loci[place], header.loci[place], file.genotypes[place]
        states, lengths = locus.allele_range or 0, alleles[np.nonzero(alleles)]
        if len(lengths) and (needed := states_spanned(lengths, locus.length or 1)) > states:
            notes.append(f"Widened the range of {name} to {needed}, to hold its alleles.")
            states = needed
        shapes[name] = locus.length, states
    motif, states = usual = mode(shapes.values())
    others = {
        n: OneLine(motif=each[0], range=each[1]) for n, each in shapes.items() if each != usual
    }
    return {"motif": motif, "range": states} | ({"loci": others} if others else {})


def _substitution_model(group: Group, exact: bool) -> dict[str, Any]:
    entry = {
        "model": "JC" if group.substitution_model == "JK" else group.substitution_model,
        "invariant_sites": number(group.invariant_percent / 100),
        "gamma_shape": number(group.gamma_shape),
        "rule": exact and "diyabc",
    }
    return {key: value for key, value in entry.items() if value}


def _rates(group: Group, n_loci: int) -> dict[str, Any]:
    rates: dict[str, Any] = {}
    for key, mean, spread in zip(
        _RATES[group.marker], group.parameters, group.priors[1::2], strict=False
    ):
        rates[key] = mean
        if spread.v > 0.001 and (n_loci > 1 or key == "kappa2"):  # which a lone locus draws too
            bounds = {"low": spread.low, "high": number(spread.high)}
            rates[key] = OneLine(mean=mean, shape=number(spread.v), **bounds) if spread.high else 0
    return rates


def _samples(header: Header, path: Path, labels: list[Any]) -> dict[str, OneLine]:
    if (count := count_samples(header)) != len(labels):
        raise _mismatch(header, f"takes {count} samples, but {path} has {len(labels)}")
    return {f"pop{j}": OneLine(label=label) for j, label in enumerate(labels, 1)}


def _mismatch(header: Header, cause: str) -> InputError:
    return InputError(f"{header.path} {cause}; use the header and the data of one project")
