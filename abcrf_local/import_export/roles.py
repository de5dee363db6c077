"""Which columns are statistics, which are parameters, and which only number the rows."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice

import numpy as np

from abcrf_local.import_export.spool import ColumnSummary

_INDEX_NAME = re.compile(
    r"(row|sim|simulation|rep|replicate|iter|iteration|run|job|task|batch|random)?[ ._]?"
    r"(id|index|idx|no|number|names?|seed)?",
    re.I,
)
_R_INDEX_NAME = re.compile(r"X(\.\d+)?|\.\.\.\d+")
_PARAMETER_NAME = re.compile(
    r"N(e|anc|bot)?_?\d*b?|[tT]_?(div|split|adm|mig|bot)\w*|mu|mig\w*|(par|param|prior)[._\d].*"
)
_SHORT_NAME = re.compile(r"[tTm]_?\d+")  # a time or a rate, but statistics are called so too
_MOST_COMPARED = 30
_FEWEST_ROWS = 20  # below this, patterns arise by chance


@dataclass
class Roles:
    statistics: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    inferred: dict[str, str] = field(default_factory=dict)  # undeclared parameters, and why
    doubtful: dict[str, str] = field(default_factory=dict)  # statistics like parameters, and why
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason


def assign_roles(
    summary: ColumnSummary, parameters: Collection[str], statistics: Collection[str]
) -> Roles:
    """Declared roles stand. If any statistics are declared, no other column is one.

    Otherwise a column that looks like a parameter is taken for one. Without a statistic the
    posterior is vaguer but still right, whereas a parameter among them gives the model away.
    """
    roles = Roles()
    for name, values in summary.sample.items():
        present = [name in columns for columns in summary.present]
        if name in parameters or name in statistics:
            continue
        if not any(present):
            roles.left_out[name] = "no values"
        elif _numbers_rows(name, values, summary):
            roles.left_out[name] = "row numbers"
        elif not statistics and not all(present):
            roles.inferred[name] = "whole models have no value there"
    kept = [name for name in summary.sample if name not in roles.left_out]
    if not statistics:
        _find_parameters(roles, kept, summary, parameters)
    for name in kept:
        implied = name not in statistics if statistics else name in roles.inferred
        (roles.parameters if name in parameters or implied else roles.statistics).append(name)
    return roles


def _find_parameters(
    roles: Roles, names: list[str], summary: ColumnSummary, declared: Collection[str]
) -> None:
    members = [np.flatnonzero(summary.labels == model) for model in np.unique(summary.labels)]
    members = [rows for rows in members if len(rows) >= _FEWEST_ROWS]
    by_model = {name: [summary.sample[name][rows] for rows in members] for name in names}
    known = [name for name in names if name in declared or name in roles.inferred]
    undecided = [name for name in names if name not in known]
    found: dict[str, str] = {}
    ranks = cache(lambda name: list(map(_unit_ranks, by_model[name])))

    def judge(name: str, reason: str) -> None:
        """Priors are drawn apart, so what closely follows a parameter may well measure it."""
        others = islice(chain(known, found), _MOST_COMPARED)
        pairs = (pair for other in others for pair in zip(ranks(name), ranks(other), strict=True))
        follows = any(abs(own @ other) > 0.7 for own, other in pairs)
        (roles.doubtful if follows else found)[name] = reason

    for name in undecided:
        if not declared and _PARAMETER_NAME.fullmatch(name):
            found[name] = "named like a parameter"
        elif reason := _drawn_like_a_parameter(by_model[name]):
            judge(name, reason)
    for name in undecided:
        if not declared and name not in found and _SHORT_NAME.fullmatch(name):
            beside = names[max(0, names.index(name) - 1)] in {*known, *found}
            (found if beside else roles.doubtful)[name] = "named like a parameter"
    for name in _among(names, {*known, *found}):
        judge(name, "among the parameters")
    tells_apart = len(found) < len(undecided)  # a table does hold some statistic
    (roles.inferred if tells_apart else roles.doubtful).update(found)
    roles.doubtful = {n: why for n, why in roles.doubtful.items() if n not in roles.inferred}


def _drawn_like_a_parameter(groups: list[np.ndarray]) -> str | None:
    varying = [group for group in groups if not (group == group[0]).all()]
    if not varying:
        return "constant within each model" if len({group[0] for group in groups}) > 1 else None
    if len(varying) < len(groups) and len(np.unique(varying[0])) > len(varying[0]) / 4:
        return "fixed under some models only"
    return "spread like a uniform or log-uniform prior" if all(map(_is_flat, varying)) else None


def _unit_ranks(values: np.ndarray) -> np.ndarray:
    """The dot product of two of these is a rank correlation, or 0 if either is constant."""
    ranks = np.searchsorted(np.sort(values), values)
    centred = ranks - ranks.mean()
    return centred / (np.linalg.norm(centred) or 1)


def _among(names: list[str], parameters: set[str]) -> list[str]:
    """Parameters stand together at one end, so the odd column among them is probably another."""
    for order in (names, names[::-1]):
        n_before = np.cumsum([name in parameters for name in order])
        ends = [i for i, n in enumerate(order) if n in parameters and 3 * n_before[i] > 2 * (i + 1)]
        if ends and order[0] in parameters:
            among = [name for name in order[: ends[-1]] if name not in parameters]
            if 0 < len(among) < len(order) - len(parameters) - len(among):
                return among
    return []


def _numbers_rows(name: str, values: np.ndarray, summary: ColumnSummary) -> bool:
    if not (np.isfinite(values).all() and (values == np.round(values)).all()):
        return False
    if _INDEX_NAME.fullmatch(name):
        return True
    if len(values) < _FEWEST_ROWS:
        return len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    by_model = values[np.argsort(summary.labels, kind="stable")]
    rising = max((np.diff(order) > 0).mean() for order in (values, by_model, values[::-1]))
    distinct = len(np.unique(values)) == len(values)
    shuffled = distinct and (np.ptp(values) < 1.5 * summary.n_rows or _R_INDEX_NAME.fullmatch(name))
    # The number of a batch or a draw rises after equal runs of rows.
    steps = np.flatnonzero(np.diff(values))
    runs = np.diff(steps)
    stairs = len(runs) >= 8 and (np.diff(values)[steps] > 0).mean() >= 0.88
    return bool(rising >= 0.88 or shuffled or (stairs and (runs == np.median(runs)).mean() > 0.8))


def _is_flat(values: np.ndarray) -> bool:
    """Whether a Kolmogorov-Smirnov test accepts a uniform law for the values or their logs."""
    values = np.sort(values)
    if len(values) < 100 or not np.isfinite(values).all():
        return False
    n_distinct = np.count_nonzero(np.diff(values)) + 1
    if n_distinct < 20:
        return False
    tolerance = 1.8 / np.sqrt(len(values)) + 1 / n_distinct
    even = np.linspace(0, 1, len(values))
    scales = [values, np.log(values)] if values[0] > 0 else [values]
    return any(np.abs((x - x[0]) / (x[-1] - x[0]) - even).max() < tolerance for x in scales)
