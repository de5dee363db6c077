"""The clusters of a table, each named by its first row: the leader."""

import logging

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.tables.dependence.likeness import MIN_CLUSTERS, clumps, runs
from abcrf_local.tables.dependence.ties import (
    equal_rows,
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
    links = [repeated_statistics(table, least), _shared_draws(table)]
    varying = [x for x in table.parameters.T if np.fmin.reduce(x) < np.fmax.reduce(x)]
    if not varying:
        links.append(runs(table, independent_rows(_joined(links))))
    is_discrete = bool(varying) and len(tied_columns(varying)) == len(varying)
    if not is_discrete and "runs" not in table.metadata:  # a discrete prior makes honest clumps
        links.append(clumps(table.statistics, independent_rows(_joined(links))))
    return _joined(links)


def _shared_draws(table: Table) -> np.ndarray:
    """Each row's leader among rows with all its parameters: in its model, then across models."""
    leaders, is_lone = np.arange(len(table)), np.ones(len(table), bool)
    if not tied_columns(table.parameters.T):
        return leaders
    for label in np.unique(table.labels):
        rows = np.flatnonzero(table.labels == label)
        columns = list(table.parameters[rows].T)
        leaders[rows] = rows[unlikely_ties(columns, None, MIN_CLUSTERS)]
        equal = equal_rows(columns)
        is_lone[rows] = np.bincount(equal)[equal] == np.bincount(leaders[rows])[leaders[rows]]
    rows, across = independent_rows(leaders), np.arange(len(table))
    if len(rows := rows[is_lone[rows]]):  # without the honest ties
        across[rows] = rows[
            unlikely_ties(list(table.parameters[rows].T), None, MIN_CLUSTERS, thinned=True)
        ]
    return across[leaders]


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
