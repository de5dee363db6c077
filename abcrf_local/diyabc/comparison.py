"""Our observed statistics beside DIYABC's, and the two kinds that differ on purpose."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from abcrf_local.diyabc.header import Header
from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.readers.genepop import Genepop
from abcrf_local.tables.observations.files import read_observations

_OF_ALL_SAMPLES = ("LIK", "PSS")  # families that also look beyond their own samples


class Departures(NamedTuple):
    """Names of statistics."""

    y_linked: list[str]  # which DIYABC gets wrong, in data and simulations
    undetermined: list[str]  # admixture rates that DIYABC draws at random for these data


def departures(header: Header, file: Genepop | None, observed: Mapping[str, float]) -> Departures:
    if file is None:
        return Departures([], [])
    loci = zip(header.loci, file.marks, strict=True)
    groups = {str(locus.group) for locus, mark in loci if mark == "Y"}
    with_females = file.populations[~file.males] + 1
    found = Departures([], [])
    for name, value in observed.items():
        family, group, samples = name.split("_")
        last = len(file.pops) if family in _OF_ALL_SAMPLES else max(map(int, samples.split(".")))
        if group in groups and (with_females <= last).any():
            found.y_linked.append(name)
        elif family in ("AML", "SML") and value == 0.5:
            found.undetermined.append(name)
    return found


def compare_statistics(
    header: Header, file: Genepop | None, observed: Mapping[str, float], exact: bool
) -> list[str]:
    """Notes on `observed`, which holds DIYABC-RF's statistics as we compute them."""
    if header.old_style:
        return [
            f"Replaced the {len(header.statistic_names)} old-style statistics by DIYABC-RF's "
            f"{len(observed)}, so tables simulated with the old ones are not comparable."
        ]
    notes = []
    written = {name.replace("&", "."): name for name in header.statistic_names}
    if lost := [name for name in written if name not in observed]:
        notes.append(f"These statistics of the header are not computed: {listing(lost)}.")
    if added := observed.keys() - written:
        notes.append(f"Added {len(added)} statistics to the header's, as DIYABC-RF does.")
    y_linked, undetermined = departures(header, file, observed)
    if y_linked:
        notes.append(
            "DIYABC miscounts Y loci in samples that hold females. Here they are counted and "
            f"simulated correctly, so {len(y_linked)} statistics differ from DIYABC's: "
            f"{listing(y_linked, 3)}. Simulate a new table rather than import DIYABC's."
        )
    if undetermined:
        notes.append(
            "Where the data say nothing of an admixture rate, DIYABC gives a random number. Here "
            f"it is 0.5, so these may differ from DIYABC's: {listing(undetermined)}."
        )
    apart = {*y_linked, *undetermined}
    shared = [name for name in written if name in observed and name not in apart]
    if not shared or not (path := header.path.with_name("statobsRF.txt")).is_file():
        return notes
    try:
        theirs = read_observations(path, [written[name] for name in shared]).values[0]
    except InputError as error:
        return [*notes, f"Could not compare the statistics with DIYABC's: {error}"]
    gaps = np.abs(theirs - [observed[name] for name in shared])
    if gaps.max() < 1e-6:
        which = f"{len(shared)}{' other' * bool(apart)}"
        return [*notes, f"All {which} observed statistics equal those of {path.name}."]
    return [
        *notes,
        f"The observed statistics differ from {path.name}, most of all {shared[gaps.argmax()]} "
        f"(by {gaps.max():.3g}){'' if exact else ', as they may without --exact'}. Use that file "
        "with DIYABC's table, and obs.txt with a new one.",
    ]
