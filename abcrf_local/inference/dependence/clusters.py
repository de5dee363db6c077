"""The clusters of a table, each named by its first row: the leader."""

import logging

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.inference.dependence.likeness import MIN_CLUSTERS, clumps, runs
from abcrf_local.inference.dependence.ties import (
    first_equal,
    repeated_statistics,
    tied_columns,
    unlikely_ties,
)
from abcrf_local.tables.table import Table

log = logging.getLogger(__name__)


def find_clusters(table: Table) -> np.ndarray:
    """Each row's leader."""
    least = MIN_CLUSTERS * len(np.unique(table.labels))
    links = [repeated_statistics(table, least)]
    if parameters := tied_columns(table.parameters.T):
        links.append(unlikely_ties(parameters, None, least))
    links.append(runs(table, independent_rows(_joined(links))))
    if not parameters and "runs" not in table.metadata:  # else the parameters tell
        links.append(clumps(table.statistics, independent_rows(_joined(links))))
    return _joined(links)


def independent_rows(leaders: np.ndarray) -> np.ndarray:
    """One row of each cluster."""
    return np.flatnonzero(leaders == np.arange(len(leaders)))


def require_independent_rows(
    table: Table, leaders: np.ndarray, least: int, job: str
) -> list[np.ndarray]:
    """Per model, one row of each cluster, if there are `least` of them."""
    rows, n_clusters = [], len(independent_rows(leaders))
    for label, model in enumerate(table.models):
        own = np.flatnonzero(table.labels == label)
        rows.append(own[independent_rows(leaders_among(leaders, own))])
        if (count := len(rows[-1])) < least:
            raise InputError(
                f"model {model!r} has {count} independent rows among {len(own)}, and {job} needs "
                f"{least}; simulate more, each with its own draw of the parameters"
            )
    if n_clusters < len(table):
        log.warning(
            f"warning: only {n_clusters:,} of the {len(table):,} rows are independent; the others "
            "repeat them or their parameters, and are held out together with them"
        )
    return rows


def leaders_among(leaders: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The leaders of a table that holds only these rows."""
    return first_equal(leaders[rows])


def _joined(links: list[np.ndarray]) -> np.ndarray:
    """The first row of each connected set, where each link joins a row to an earlier one."""
    leaders = np.arange(len(links[0]))
    while True:
        before = leaders.copy()
        for link in links:
            np.minimum.at(leaders, link, leaders.copy())
            leaders = np.minimum(leaders, leaders[link])
        leaders = leaders[leaders]
        if (leaders == before).all():
            return leaders
