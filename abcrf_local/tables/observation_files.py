"""Reading and writing observed statistics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.tables.delimited import write_tsv
from abcrf_local.tables.observations import Observations


def read_observations(
    source: Any, statistic_names: Sequence[str], design: dict[str, Any] | None = None
) -> Observations:
    if isinstance(source, Observations):
        names, header, values = source.names, list(source.statistic_names), source.values
    else:
        import csv

        text = Path(source).read_text()
        header, *rows = csv.reader(text.splitlines(), delimiter="\t" if "\t" in text else ",")
        named = header[0] not in statistic_names
        names = tuple(row[0] if named else f"obs{i + 1}" for i, row in enumerate(rows))
        header, values = header[named:], np.array([row[named:] for row in rows], float)
    columns = [header.index(name) for name in statistic_names]
    return Observations(names, tuple(statistic_names), values[:, columns])


def write_observations(path: str | Path, observations: Observations) -> None:
    rows = zip(observations.names, observations.values.tolist(), strict=True)
    write_tsv(path, ["name", *observations.statistic_names], ([n, *row] for n, row in rows))
