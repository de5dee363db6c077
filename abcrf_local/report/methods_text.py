"""Sentences for a paper's methods, on the data and on what sets the units."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from abcrf_local.errors import listing
from abcrf_local.inference.estimation.units import RATE, SIZE
from abcrf_local.json_values import with_plain_keys, without_pattern
from abcrf_local.popgen.filters.report import DROPPED
from abcrf_local.report.prior_words import prior_in_words
from abcrf_local.tables.table import TableMetadata

_ASIDE = r" \(`[^()]*\)"  # a config key, which a paper does not need
_MAX_NAMED = 8  # individuals
# Lines of the data's report that a paper needs, and how it would put them. The first match counts.
_SENTENCES = {
    r"kept (.+); individuals: (.+)": r"We analysed \1 (individuals per sample: \2).",
    r"skipped (\d.+)": r"Other sites or loci were left out (\1).",
    r"minor allele filter: none": "Rare alleles were kept.",
    r"minor allele filter: (.+)": r"Data and simulations had a minimum minor allele \1.",
    r"the rarest alleles are scarcer .+": "We set it because rarer alleles were depleted.",
    r"no SNP is below minor allele .+; the simulations copy that filter": (
        "The file already had that filter."
    ),
    r"missing calls: (\d.+)": r"The simulations copied the missing calls (\1).",
    r"(\S+) calls fail (the filters .+)": r"We took as missing \1 calls that failed \2.",
    r"(\S+) calls that no read supports are (.+)": r"\1 calls without reads were \2.",
    r"linkage: thinned to (.+)": r"To avoid linkage, we thinned the data to \1.",
    r"linkage: .+": "The loci were taken as unlinked.",
    r"ancestral allele: (.+?)(, as the config states)?": r"The ancestral state was given by \1.",
    r"relabelled (.+), as the config says": r"We relabelled \1.",
    r"screened (.+)": r"We screened \1.",
}
_ERRORS = {
    "miscall_rate": "miscalled alleles",
    "dropout_rate": "heterozygotes called as homozygotes",
    "false_snp_share": "false SNPs",
    "singleton_loss": "overlooked rare alleles",
    "paralog_share": "merged paralogs",
    "imputed_share": "imputed calls",
    "null_allele_rate": "null alleles",
    "base_error_rate": "misread bases",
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
    said = [name + _sentences(own) for name, own in by_set.items()]
    if left_out := data.get("left_out"):
        said.append(f"We left out {listing(map(_with_reason, left_out), _MAX_NAMED)}.")
    return said


def _with_reason(individual: Mapping[str, str]) -> str:
    reason = individual["reason"]
    why = "by our choice" if reason == DROPPED else re.sub(_ASIDE, "", reason)
    return f"{individual['name']} of {individual['sample']} ({why})"


def _sentences(lines: list[str]) -> str:
    """In the order of `_SENTENCES`."""
    said, left = [], lines.copy()
    for pattern, words in _SENTENCES.items():
        for found in filter(None, [re.fullmatch(pattern, line) for line in left]):
            said.append(found.expand(words))
            left.remove(found[0])
    return " ".join(said)


def _coalescent_models(table: TableMetadata) -> Iterator[tuple[dict, list[dict]]]:
    """Each with its marker sets."""
    for name, model in table.get("definition", {}).get("models", {}).items():
        if str(model["simulator"]).lower() == "coalescent":
            options = with_plain_keys(model["options"])
            sets = options.get("marker_sets") or {"": options.get("markers", {})}
            units = table.get("simulators", {}).get(name, {}).get("units", {})
            yield (
                model | {"options": options, "units": units},
                [*map(with_plain_keys, sets.values())],
            )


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


def _known_values(model: Mapping[str, Any]) -> list[str]:
    """The sizes and dates that are written as numbers, in the scenario or among the priors."""
    units = model["units"].get("parameters", {})
    known = [*model["units"].get("fixed", ())]
    known += [
        (value, units[name])
        for name, value in model["priors"].items()
        if isinstance(value, int | float) and value and units.get(name, RATE) != RATE
    ]
    return [
        f"a {'size' if unit == SIZE else 'time'} of {value:,.10g} {unit}" for value, unit in known
    ]


def simulated_errors(parameters: Iterable[str]) -> list[str]:
    """The kinds, from the names of their rates."""
    names = tuple(parameters)
    return [words for rate, words in _ERRORS.items() if any(n.startswith(rate) for n in names)]


def assumptions(table: TableMetadata) -> list[str]:
    """What sets the real units."""
    said = []
    for model, sets in _coalescent_models(table):
        priors = model["priors"]
        for markers in sets:
            unit = "locus" if str(markers.get("type")).lower() == "microsatellite" else "base"
            if rate := _mutation_rate(markers):
                words = rate if isinstance(rate, str) else f"{rate:.4g}"
                prior = f" ({prior_in_words(priors[rate])})" if rate in priors else ""
                said.append(f"a mutation rate of {words} per {unit} and generation{prior}")
            if bases := markers.get("bases"):
                said.append(f"{float(bases):,.0f} bases surveyed for SNPs")
        if not any(map(_mutation_rate, sets)):
            said += _known_values(model)
        if years := model["options"].get("generation_time"):
            said.append(f"{float(years):g} years per generation")
    return list(dict.fromkeys(said))
