"""The clusters of a table: as `import` stored them, or else as its rows show them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.tables.dependence.likeness import (
    clump_clusters,
    come_in_clumps,
    run_clusters,
    scaled,
    serial_points,
)
from abcrf_local.tables.dependence.ties import first_equal, tied_rows, tied_share
from abcrf_local.tables.selection import joined, take_rows
from abcrf_local.tables.table import Table, is_simulated

_SAMPLE_ROWS, _STRETCH = 20_000, 20  # the sample is of stretches of consecutive rows
_COLUMNS = 24  # of statistics, in which ties and clumps are sought
_WIDE_CELLS, _LEAST_WIDE_ROWS = 4_000_000, 1000  # of the sample that has every column
log = logging.getLogger(__name__)


def find_clusters(table: Table) -> np.ndarray:
    """Each row's cluster."""
    if table.clusters is not None:
        return first_equal(table.clusters)
    if is_simulated(table.metadata):  # each row has its own seed, which the simulator must use
        checked = table.metadata.get("config", {}).get("check_noise", True)
        return np.arange(len(table)) if checked else tied_clusters(table)
    ties = tied_clusters(table)  # nobody can be asked, so rows that are merely alike count too
    return _connected([ties, *(guess for _, guess in _likenesses(table, ties))])


def _likenesses(table: Table, clusters: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each sign of replicates that differ a little, with the clusters that it would make."""

    def linked(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
        link = clusters.copy()
        link[rows] = rows[among]
        return _connected([clusters, link])

    for label in () if _varying_parameters(table) else np.unique(table.labels):
        rows = np.flatnonzero(table.labels == label)
        if (points := serial_points(table.statistics[rows], clusters[rows])).size:
            clusters = linked(rows, run_clusters(points))
            yield "consecutive rows resemble each other", clusters
    rows = independent_rows(clusters)
    points = scaled(_narrowed(table, _telling_columns(table)).statistics)[rows]
    if not _has_discrete_prior(table, rows) and come_in_clumps(points):
        yield "rows come in tight groups", linked(rows, clump_clusters(points))


def replicates_question(sign: str, command: str) -> str:
    return (
        f"its {sign}, as replicates of one draw of the parameters do. Tested on each other, they "
        "would make the probabilities far too certain. Name the columns that number the draws (or "
        f"keep one row of each draw):\n  {command} --replicates COLUMNS\n"
        f"or, if every row has a draw and a seed of its own, run\n  {command} --replicates none"
    )


def tied_clusters(table: Table) -> np.ndarray:
    """Each row's cluster among the rows that repeat it or its parameters."""
    return _connected(tied_rows(_narrowed(table, _telling_columns(table))))


def look_for_clusters(
    blocks: Callable[[], Iterable[Table]], n_rows: int, draws: np.ndarray | None = None
) -> tuple[np.ndarray, str]:
    """Each row's cluster, and any sign of further clusters. Equal `draws` are known replicates.

    Only a table whose sample points to ties is held in memory, and then only some of its columns.
    """

    def sampled(most: int, columns: np.ndarray) -> tuple[Table, np.ndarray]:
        is_sampled = np.random.default_rng(0).random(1 + n_rows // _STRETCH) * n_rows < most
        is_sampled, parts, start = is_sampled.repeat(_STRETCH)[:n_rows], [], 0
        for block in blocks():
            own = take_rows(block, is_sampled[start : (start := start + len(block))])
            parts.append(_narrowed(own, columns))
        return joined(parts), is_sampled

    first = next(iter(blocks()))
    columns, width = _telling_columns(first), first.statistics.shape[1]
    samples = [sampled(_SAMPLE_ROWS, columns)]
    sample = samples[0][0]
    links = [] if draws is None else [first_equal(draws)]
    # A row's twin is seldom sampled with it, so a few ties may stand for many.
    share, own = tied_share(sample) * n_rows / len(sample), np.arange(len(sample))
    if share > 0.2 or (share > 0 and (np.array(tied_rows(sample)) != own).any()):
        links += tied_rows(joined([_narrowed(block, columns) for block in blocks()]))
    clusters = _connected(links) if links else np.arange(n_rows)
    if width > _COLUMNS and not _varying_parameters(sample):  # a draw may show in any few columns
        most = max(_WIDE_CELLS // width, _LEAST_WIDE_ROWS)
        samples.append(sampled(min(most, _SAMPLE_ROWS), np.arange(width)))
    found = (_likenesses(each, clusters_among(clusters, rows)) for each, rows in samples)
    return clusters, next((sign for own in found for sign, _ in own), "")


def _varying_parameters(table: Table) -> list[np.ndarray]:
    """With any, the ties already show which rows share a draw."""
    return [x for x in table.parameters.T if np.fmin.reduce(x) < np.fmax.reduce(x)]


def _has_discrete_prior(table: Table, rows: np.ndarray) -> bool:
    """Such a prior makes honest clumps."""
    drawn = [x[rows][~np.isnan(x[rows])] for x in _varying_parameters(table)]
    return bool(drawn) and all(len(np.unique(x)) < 0.9 * len(x) for x in drawn)


def _telling_columns(table: Table) -> np.ndarray:
    """Some statistics from all over the row, with those that take many values first."""
    some = np.sort(table.statistics[:500], axis=0)
    order = np.random.default_rng(0).permutation(some.shape[1])
    variety = np.minimum((some[1:] > some[:-1]).sum(axis=0), len(some) // 2)
    return order[np.argsort(-variety[order], kind="stable")[:_COLUMNS]]


def _narrowed(table: Table, columns: np.ndarray) -> Table:
    """In single precision, which also equates values that differ only by rounding errors."""
    with np.errstate(all="ignore"):
        statistics = table.statistics.take(columns, axis=1).astype(np.float32)
        return replace(table, statistics=statistics, parameters=table.parameters.astype(np.float32))


def independent_rows(clusters: np.ndarray) -> np.ndarray:
    """One row of each cluster."""
    return np.flatnonzero(clusters == np.arange(len(clusters)))


def require_independent_rows(
    table: Table, clusters: np.ndarray, least: int, job: str
) -> list[np.ndarray]:
    """Per model, one row of each cluster, if there are `least` of them."""
    rows, n_clusters = [], len(independent_rows(clusters))
    for label, model in enumerate(table.models):
        own = np.flatnonzero(table.labels == label)
        rows.append(own[independent_rows(clusters_among(clusters, own))])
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


def clusters_among(clusters: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The clusters of a table that holds only these rows."""
    return first_equal(clusters[rows])


def _connected(links: list[np.ndarray]) -> np.ndarray:
    """The first row of each connected set, where each link joins a row to an earlier one."""
    clusters = np.arange(len(links[0]))
    while True:
        before = clusters.copy()
        for link in links:
            np.minimum.at(clusters, link, clusters.copy())
            clusters = np.minimum(clusters, clusters[link])
        clusters = clusters[clusters]
        if (clusters == before).all():
            return clusters
