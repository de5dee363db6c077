"""Using part of a table: some statistics, models or rows."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from abcrf_local.errors import InputError, unknown
from abcrf_local.tables.table import Table

Patterns = str | Iterable[str] | None


def split_patterns(patterns: Patterns, known: Container[str]) -> Iterator[str]:
    """Split at commas, except within an entry that is itself a known name."""
    for entry in [patterns] if isinstance(patterns, str) else map(str, patterns or ()):
        yield from [entry] if entry in known else filter(None, map(str.strip, entry.split(",")))


def match_patterns(patterns: Patterns, names: Sequence[str], kind: str) -> list[str]:
    """The names, in their own order, that match a name, a glob or a comma-separated list.

    A pattern that matches nothing is refused, since it is most likely a typing error.
    """
    known = set(names)
    matched: set[str] = set()
    for pattern in split_patterns(patterns, known):
        found = [pattern] if pattern in known else [n for n in names if fnmatchcase(n, pattern)]
        if not found:
            raise InputError(unknown(kind, pattern, names))
        matched.update(found)
    return [name for name in names if name in matched]


def select(
    table: Table,
    keep: Patterns = None,
    drop: Patterns = None,
    rows: int | None = None,
    models: Patterns = None,
) -> Table:
    """Keep, then drop, statistics by pattern; keep some models; then keep `rows` rows."""
    columns = _chosen_columns(table.statistic_names, keep, drop)
    kept_models = match_patterns(models, table.models, "model") or list(table.models)
    kept_labels = [table.models.index(model) for model in kept_models]
    chosen = np.flatnonzero(np.isin(table.labels, kept_labels))
    if rows is not None:
        chosen = _thin(chosen, table.labels[chosen], rows)
    same_shape = (len(chosen), len(columns)) == table.statistics.shape
    if same_shape and len(kept_models) == len(table.models):
        return table
    prior = None
    if table.model_prior is not None:
        weights = np.array(table.model_prior)[kept_labels]
        prior = tuple((weights / weights.sum()).tolist())
    return replace(
        table,
        models=tuple(kept_models),
        model_prior=prior,
        labels=np.searchsorted(kept_labels, table.labels[chosen]).astype(np.int32),
        statistic_names=tuple(table.statistic_names[column] for column in columns),
        statistics=table.statistics[chosen[:, None], columns],
        parameters=table.parameters[chosen],
        indices=None if table.indices is None else table.indices[chosen],
    )


def _chosen_columns(names: Sequence[str], keep: Patterns, drop: Patterns) -> list[int]:
    kept = set(match_patterns(keep, names, "statistic to keep") or names)
    kept -= set(match_patterns(drop, names, "statistic to drop"))
    if not kept:
        raise InputError("--keep and --drop leave no statistic; widen the patterns")
    return [column for column, name in enumerate(names) if name in kept]


def _thin(candidates: np.ndarray, labels: np.ndarray, rows: int) -> np.ndarray:
    """Rows spread evenly within each model: the first rows of a sorted table would be biased."""
    if not 0 < rows <= len(candidates):
        raise InputError(
            f"rows is {rows:,}; it must be between 1 and the {len(candidates):,} there"
        )
    by_model = candidates[np.argsort(labels, kind="stable")]
    return np.sort(by_model[np.arange(rows) * len(candidates) // rows])
