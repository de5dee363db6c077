"""Compares DIYABC projects, converted exactly, with what DIYABC computed and simulated.

    python -m benchmarks.diyabc_agreement --data DIR

DIR holds the projects collin/indseq, collin/poolseq, microsat, mixed and snp-axym. Each row of
DIYABC's tables is simulated again at its own parameters. Means alone would miss a reversed
admixture, so the paired differences must also be uncorrelated with every parameter.

The Y statistics that DIYABC gets wrong are left out of both comparisons. Its random admixture rates
are left out of the first; their mean is our value, so they stay in the second.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import abcrf_local as abc
from abcrf_local.diyabc.comparison import departures
from abcrf_local.diyabc.header import read_diyabc_header
from abcrf_local.popgen.readers.genepop import read_genepop
from benchmarks.timing import compare

PROJECTS = ("collin/indseq", "collin/poolseq", "microsat", "mixed", "snp-axym")


def known_departures(project, folder):
    header = read_diyabc_header(project / "headerRF.txt")
    file = None if header.snp_loci else read_genepop(project / header.data_file)
    ours = abc.read_observations(folder / "obs.txt", header.statistic_names).values[0]
    return header.statistic_names, departures(
        header, file, dict(zip(header.statistic_names, ours, strict=True))
    )


def observed_gap(project, folder, names):
    ours, theirs = (
        abc.read_observations(path, names).values
        for path in (folder / "obs.txt", project / "statobsRF.txt")
    )
    return np.abs(ours - theirs).max()


def paired_differences(table, config, seed):
    differences = np.empty_like(table.statistics)
    for label, model in enumerate(table.models):
        rows = table.labels == label
        columns = zip(table.parameter_names, table.parameters[rows].T, strict=True)
        parameters = {name: values for name, values in columns if not np.isnan(values).any()}
        again = abc.simulate_at(config, model, parameters, seed + label, 1)
        order = [again.statistic_names.index(name) for name in table.statistic_names]
        differences[rows] = again.statistics[:, order] - table.statistics[rows]
    return differences


def largest_z(terms):
    """Of the columns' means. It makes no assumption that rows share a variance."""
    return np.abs(terms.sum(axis=0) / np.sqrt((terms**2).sum(axis=0).clip(1e-300))).max()


def largest_trend(table, differences):
    largest = 0
    for values in table.parameters.T:
        rows = ~np.isnan(values)
        centred = differences[rows] - differences[rows].mean(axis=0)
        largest = max(largest, largest_z(centred * (values[rows] - values[rows].mean())[:, None]))
    return largest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=PROJECTS, default=PROJECTS)
    arguments = parser.parse_args()
    met = []
    for name in arguments.only:
        project = arguments.data / name
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            abc.convert_project(project / "headerRF.txt", folder, exact=True)
            names, (y_linked, random) = known_departures(project, folder)
            print(f"{name}: of {len(names)} statistics, {len(y_linked)} Y, {len(random)} random")
            gap = observed_gap(project, folder, [n for n in names if n not in y_linked + random])
            met.append(compare(f"{name}: largest gap to statobsRF.txt", gap, at_most=1e-6))
            if not (project / "reftableRF.bin").exists():
                continue
            abc.import_table([project / "reftableRF.bin"], out=folder / "theirs.h5")
            table = abc.read_table(folder / "theirs.h5")
            differences = paired_differences(table, folder / "abclocal.yaml", arguments.seed)
            differences = differences[:, ~np.isin(table.statistic_names, y_linked)]
            means, trends = largest_z(differences), largest_trend(table, differences)
            met.append(compare(f"{name}: largest |z| of a mean difference", means, at_most=4.5))
            met.append(compare(f"{name}: largest |z| of a correlation", trends, at_most=4.5))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
