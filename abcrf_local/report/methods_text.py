"""Sentences for a paper's methods, on the data and on what sets the units."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from abcrf_local.errors import listing
from abcrf_local.json_values import with_plain_keys, without_pattern
from abcrf_local.tables.table import TableMetadata

_ASIDE = r" \(`[^()]*\)"  # a config key, which a paper does not need
_MAX_NAMED = 8  # individuals
# Lines of the data's report that a paper needs, and how it would put them. The first match counts.
_SENTENCES = {
    r"kept (.+); individuals: (.+)": r"We analysed \1 (individuals per sample: \2).",
    r"skipped (\d.+)": r"Other sites or loci were left out (\1).",
    r"minor allele filter: none": "Rare alleles were kept.",
    r"minor allele filter: (.+)": r"Data and simulations were filtered to a minor allele \1.",
    r"missing calls: (\d.+)": r"The simulations copied the missing calls (\1).",
    r"(\S+) calls fail (the filters .+)": r"We took as missing \1 calls that failed \2.",
    r"(\S+) calls that no read supports are (.+)": r"\1 calls without reads were \2.",
    r"linkage: thinned to (.+)": r"To avoid linkage, we thinned the data to \1.",
    r"linkage: none removed, since (.+)": r"The loci were taken as unlinked, since \1.",
    r"linkage: .+": "The loci were taken as unlinked.",
    r"ancestral allele: (.+?)(, as the config states)?": r"The ancestral state was given by \1.",
    r"relabelled (.+), as the config says": r"We relabelled \1.",
    r"screened (.+)": r"We screened \1.",
}


def preparation(data: Mapping[str, Any]) -> list[str]:
    """What was done to the data. With several marker sets, each one's part begins with its name."""
    by_set: dict[str, list[str]] = defaultdict(list)
    lines = [re.sub(_ASIDE, "", without_pattern(line)) for line in data.get("report", ())]
    names = [found[1] for line in lines if (found := re.match(r"(.+?: )kept .+; indiv", line))]
    for line in lines:
        name = next((each for each in names if line.startswith(each)), "")
        own, line = by_set[name], line.removeprefix(name)
        if line.startswith("skipped ") and own and own[-1].startswith("skipped "):
            own[-1] += "," + line.removeprefix("skipped")
        else:
            own.append(line)
    said = [name + " ".join(filter(None, map(_sentence, own))) for name, own in by_set.items()]
    if left_out := data.get("left_out"):
        reasons = (
            f"{each['name']} of {each['sample']} ({re.sub(_ASIDE, '', each['reason'])})"
            for each in left_out
        )
        whom = listing(reasons, _MAX_NAMED).replace("(the config drops it)", "(by our choice)")
        said.append(f"We left out {whom}.")
    return said


def _sentence(line: str) -> str:
    matches = ((re.fullmatch(pattern, line), words) for pattern, words in _SENTENCES.items())
    return next((found.expand(words) for found, words in matches if found), "")


def _coalescent_models(table: TableMetadata) -> Iterator[tuple[dict, list[dict]]]:
    """Each with its marker sets."""
    for model in table.get("definition", {}).get("models", {}).values():
        if str(model["simulator"]).lower() == "coalescent":
            options = with_plain_keys(model["options"])
            sets = options.get("marker_sets") or {"": options.get("markers", {})}
            yield model | {"options": options}, [*map(with_plain_keys, sets.values())]


def _mutation_rate(markers: Mapping[str, Any]) -> str | float | None:
    rate = markers.get("mutation_rate")
    return with_plain_keys(rate).get("mean") if isinstance(rate, dict) else rate


def uncertain_rates(table: TableMetadata) -> set[str]:
    """The parameters that stand for a mutation rate."""
    return {
        str(rate)
        for model, sets in _coalescent_models(table)
        for rate in map(_mutation_rate, sets)
        if rate in model["priors"]
    }


def assumptions(table: TableMetadata, in_words: Callable[[Any], str]) -> list[str]:
    """What sets the real units, beside any size or date that is fixed. `in_words` says a prior."""
    said = []
    for model, sets in _coalescent_models(table):
        for markers in sets:
            unit = "locus" if str(markers.get("type")).lower() == "microsatellite" else "base"
            if rate := _mutation_rate(markers):
                words = rate if isinstance(rate, str) else f"{rate:.4g}"
                prior = f" ({in_words(model['priors'][rate])})" if rate in model["priors"] else ""
                said.append(f"a mutation rate of {words} per {unit} and generation{prior}")
            if bases := markers.get("bases"):
                said.append(f"{float(bases):,.0f} bases surveyed for SNPs")
        if years := model["options"].get("generation_time"):
            said.append(f"{float(years):g} years per generation")
    return list(dict.fromkeys(said))
