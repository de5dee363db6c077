"""Which rows of a table are not independent of each other.

A held-out row whose twin is among the training rows is predicted too well, and the probabilities
calibrated on it are far too certain. Rows are one cluster if they repeat each other's statistics,
share a draw of the parameters, or form a run of similar rows. Ties that chance explains, as among
a few discrete statistics, are left alone.
"""

import logging
from collections.abc import Sequence

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.forest.binning import some_rows
from abcrf_local.tables.table import Table

log = logging.getLogger(__name__)

MIN_CLUSTERS = 10  # per model; fewer distinct values are a discrete prior, not repeated draws
_OUTSIZED = 20  # times the mean multiplicity: such a tie is a point mass, like "no variation"
_SIGNIFICANT = 5.0  # standard errors
_RUN_ROWS = 1000


def find_clusters(table: Table) -> np.ndarray:
    """Each row's leader: the first row of its cluster."""
    least = MIN_CLUSTERS * _count_distinct(table.labels)
    statistics, parameters = (_tied_columns(x.T) for x in (table.statistics, table.parameters))
    links = [np.arange(len(table))]
    if len(statistics) >= min(2, table.statistics.shape[1] / 2):
        origins = _hash([table.labels, *table.parameters.T], first=len(statistics))
        links.append(_repeats(statistics, origins, least))
        if len(independent_rows(links[-1])) == len(table) and (rest := _without_label(statistics)):
            links.append(_repeats(rest, origins, least))
    if parameters:
        links.append(_unlikely_ties(parameters, None, least))
    leaders = _joined(links)
    return _runs(table, independent_rows(leaders))[leaders]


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
    return _first_equal(leaders[rows])


def _tied_columns(columns: np.ndarray) -> list[np.ndarray]:
    """Those in which some value recurs. The others, such as a counter, cannot show a repeat."""
    return [x for x in columns if not ((ordered := np.sort(x))[1:] > ordered[:-1]).all()]


def _hash(columns: Sequence[np.ndarray], first: int = 0) -> np.ndarray:
    """A number per row. It is a sum over columns, so that one can be taken out again."""
    total = np.zeros(len(columns[0]), np.uint64)
    for j, column in enumerate(columns, first):
        bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
        for factor in (0x9E3779B97F4A7C15 + 2 * j, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
        total += bits
    return total


def _first_equal(keys: np.ndarray) -> np.ndarray:
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[groups]


def _count_distinct(keys: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def _repeats(columns: list[np.ndarray], origins: np.ndarray, least: int) -> np.ndarray:
    """Each row's leader among rows with equal statistics. `origins` hashes model and parameters."""
    own = np.arange(len(origins))
    copies, keys = own.copy(), _hash(columns) + origins
    counts = np.unique(keys, return_counts=True)[1]
    if len(counts) >= least:  # every row may come a multiple of some number of times
        times, order = np.gcd.reduce(counts), np.argsort(keys, kind="stable")
        copies[order] = order[::times].repeat(times)
    originals = independent_rows(copies)
    kept = [column[originals] for column in columns]
    own[originals] = originals[_unlikely_ties(kept, origins[originals], least)]
    return own[copies]


def _without_label(columns: list[np.ndarray]) -> list[np.ndarray]:
    """Less the column that alone tells most rows apart: it may be a batch number, or a clock."""
    total = _hash(columns)
    counts = [_count_distinct(total - _hash([x], j)) for j, x in enumerate(columns)]
    if len(columns) == 1 or min(counts) == _count_distinct(total):
        return []
    return [x for j, x in enumerate(columns) if j != np.argmin(counts)]


def _unlikely_ties(columns: list[np.ndarray], origins: np.ndarray | None, least: int) -> np.ndarray:
    """Each row's first equal row if independent draws cannot explain the ties, else itself."""
    leaders, own = _first_equal(_hash(columns)), np.arange(len(columns[0]))
    firsts = np.flatnonzero(leaders == own)
    sizes = np.bincount(leaders)[firsts]
    tied = (sizes > 1) & (sizes <= _OUTSIZED * sizes.mean())
    if len(firsts) < least or not tied.any():
        return own
    # Among independent rows, near ties outnumber exact ones.
    blurred = [
        x[firsts] if j % 2 and len(columns) > 12 else _coarsened(x[firsts])
        for j, x in enumerate(columns)
    ]
    cells = _first_equal(_hash(blurred))
    crowded = np.bincount(cells)[cells] > 1
    isolated = tied & ~crowded
    # And an honest tie often comes from another model or other parameters.
    mixed = np.isin(firsts, [] if origins is None else leaders[origins != origins[leaders]])
    if 2 * isolated.sum() > crowded.sum() and (isolated & mixed).sum() < 0.05 * isolated.sum():
        return np.where(np.isin(leaders, firsts[tied & ~mixed]), leaders, own)
    if size := _excess_multiplicity(sizes):
        return np.where(np.isin(leaders, firsts[sizes <= 5 * size]), leaders, own)
    return own


def _coarsened(column: np.ndarray) -> np.ndarray:
    """Equal for values that are neighbours at the column's own resolution."""
    levels, ranks = np.unique(column, return_inverse=True)
    gaps = np.diff(levels[np.isfinite(levels)])
    is_grid = len(gaps) < 50 or np.median(abs(np.diff(np.log(gaps)))) < 0.5
    with np.errstate(over="ignore"):
        return ranks // 2 if is_grid else np.floor(column / (16 * gaps.min()))


def _excess_multiplicity(sizes: np.ndarray) -> int:
    """A size that ties have too often, or 0.

    Whatever independent rows are drawn from, the number n(c) of values seen c times has
    c · n(c)² ≤ (c + 1) · n(c − 1) · n(c + 1), up to noise.
    """
    n = np.bincount(sizes, minlength=sizes.max() + 2)
    c = np.arange(2, len(n) - 1)
    most = np.sqrt((c + 1) / c * (n[c - 1] + 1.0) * (n[c + 1] + 1))
    return int(c[np.sqrt(n[c]) - np.sqrt(most) > _SIGNIFICANT * 0.7].max(initial=0))


def _runs(table: Table, among: np.ndarray) -> np.ndarray:
    """Each row's leader in a run of similar rows: replicates are written one after another."""
    leaders = np.arange(len(table))
    for label in np.unique(table.labels):
        rows = among[table.labels[among] == label]
        starts = _run_starts(table.statistics, rows)
        if starts.sum() >= MIN_CLUSTERS:
            leaders[rows] = rows[starts][starts.cumsum() - 1]
    return leaders


def _run_starts(statistics: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether each of one model's rows is unrelated to the row before."""
    starts, n = np.ones(len(rows), bool), len(rows)
    if n < 100:
        return starts
    sample = some_rows(n - 1, _RUN_ROWS)
    first, second, distant = (statistics[rows[(sample + lag) % n]] for lag in (0, 1, n // 20))
    low, high = np.sort(np.nan_to_num(first), axis=0)[[len(sample) // 20, -len(sample) // 20]]

    def scaled(values: np.ndarray, j: np.ndarray | slice = slice(None)) -> np.ndarray:
        bounded = np.nan_to_num(values).clip(low[j], high[j]) / 2
        return (bounded - low[j] / 2) / (high[j] / 2 - low[j] / 2 + 1e-300)

    centred = scaled(first) - scaled(first).mean(axis=0)
    variances = (centred**2).mean(axis=0) + 1e-12
    near, far = ((centred * scaled(x)).mean(axis=0) / variances for x in (second, distant))
    # A sorted table, or a counter, is still correlated many rows on.
    serial = np.flatnonzero(near - 2 * abs(far) > _SIGNIFICANT / np.sqrt(len(sample)))
    if len(serial):
        weights = near[serial] / (1.01 - near[serial].clip(max=1)) / variances[serial]
        values = scaled(statistics[rows[:, None], serial], serial)
        steps, random_steps = (
            np.diff(x, axis=0) ** 2 @ weights
            for x in (values, np.random.default_rng(0).permutation(values))
        )
        starts[1:] = steps >= np.quantile(random_steps, 0.05)
    return starts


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
