"""Which columns are statistics, which are parameters, and which only number the rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from abcrf_local.import_export.spool import ColumnSummary

_INDEX_NAME = re.compile(
    r"(row|sim|simulation|rep|replicate|iter|iteration|run|job|task|batch|random)?[ ._]?"
    r"(id|index|idx|no|number|names?|seed)?",
    re.I,
)
_R_INDEX_NAME = re.compile(r"X(\.\d+)?|\.\.\.\d+")
_PARAMETER_NAME = re.compile(
    r"N(e|anc|bot)?_?\d*b?|[tT](_?\d+|_?(div|split|adm|mig|bot)\w*)|mu|m_?\d+|mig\w*"
    r"|(par|param|prior)[._\d].*"
)
_FEWEST_ROWS = 20  # below this, patterns arise by chance


@dataclass
class Roles:
    statistics: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    inferred: list[str] = field(default_factory=list)  # parameters, since some models lack them
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason


def assign_roles(
    summary: ColumnSummary, parameters: Collection[str], statistics: Collection[str]
) -> Roles:
    """Declared roles stand. If any statistics are declared, no other column is one."""
    roles = Roles()
    for name, values in summary.sample.items():
        present = [name in columns for columns in summary.present]
        if name in parameters:
            roles.parameters.append(name)
        elif name in statistics:
            roles.statistics.append(name)
        elif not any(present):
            roles.left_out[name] = "no values"
        elif _numbers_rows(name, values, summary):
            roles.left_out[name] = "row numbers"
        elif statistics:
            roles.parameters.append(name)
        elif not all(present):
            roles.parameters.append(name)
            roles.inferred.append(name)
        else:
            roles.statistics.append(name)
    return roles


def repeated_share(summary: ColumnSummary) -> float:
    """The share of rows that repeat another, where continuous values rule out chance."""
    values = np.nan_to_num(np.array(list(summary.sample.values())))
    n_distinct = len({row.tobytes() for row in np.vstack([summary.labels, values]).T})
    fractional = values[(values != np.round(values)).any(axis=1)]
    continuous = sum(len(np.unique(column)) > 0.9 * n_distinct for column in fractional[:50])
    return 1 - n_distinct / len(summary.labels) if continuous > 1 else 0.0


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
    return bool(rising >= 0.88 or shuffled)


def suspected_parameters(summary: ColumnSummary, roles: Roles, trust_names: bool) -> dict[str, str]:
    """The statistics that look like parameters, with the reason."""
    members = [np.flatnonzero(summary.labels == model) for model in np.unique(summary.labels)]
    members = [rows for rows in members if len(rows) >= _FEWEST_ROWS]
    reasons = {}
    for name in roles.statistics:
        groups = [summary.sample[name][rows] for rows in members]
        constant = [bool((group == group[0]).all()) for group in groups]
        varying = [group for group, fixed in zip(groups, constant, strict=True) if not fixed]
        if len(groups) > 1 and not varying and len({group[0] for group in groups}) > 1:
            reasons[name] = "constant within each model, so it gives the model away"
        elif varying and any(constant) and len(np.unique(varying[0])) > len(varying[0]) / 4:
            reasons[name] = "fixed under some models only"
        elif varying and all(map(_is_flat, varying)):
            reasons[name] = "spread like a uniform or log-uniform prior"
        elif trust_names and _PARAMETER_NAME.fullmatch(name):
            reasons[name] = "named like a parameter"
    return (
        _neighbours(list(summary.sample), {*roles.parameters, *reasons}, {*roles.statistics})
        | reasons
    )


def _neighbours(names: Sequence[str], marked: set[str], statistics: set[str]) -> dict[str, str]:
    """Parameters stand together at one end, so a column among them is probably another."""
    reasons: dict[str, str] = {}
    for order in (list(names), list(reversed(names))):
        n_marked = np.cumsum([name in marked for name in order])
        ends = [i for i, name in enumerate(order) if name in marked and 2 * n_marked[i] >= i + 1]
        if ends and ends[-1] < len(order) - 1:
            among = (name for name in order[: ends[-1]] if name in statistics - marked)
            reasons |= dict.fromkeys(among, "among the parameters")
    return reasons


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
