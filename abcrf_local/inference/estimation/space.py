"""One model's parameters: those drawn, those that follow from them, and their conditions."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import permutations, product
from operator import itemgetter
from typing import Any

import numpy as np

from abcrf_local.config.expressions import parse_condition, parse_expression
from abcrf_local.errors import InputError, unknown
from abcrf_local.inference.prior_scale import PriorScale
from abcrf_local.tables.table import Table

# In logarithms a fixed ratio is a straight ridge; in normal scores a bound is no sharp edge.
_LOG_SHARE = 0.7

#: Arrays of one shape, by parameter.
Values = Mapping[str, np.ndarray]
Quantity = Callable[[Values], np.ndarray]


def _sum(a: str, b: str, sign: int, values: Values) -> np.ndarray:
    return values[a] + sign * values[b]


def _within(name: str, low: float, high: float, values: Values) -> np.ndarray:
    return (low <= values[name]) & (values[name] <= high)


def _in_order(a: str, b: str, may_tie: bool, values: Values) -> np.ndarray:
    return values[a] <= values[b] if may_tie else values[a] < values[b]


class ParameterSpace:
    def __init__(self, table: Table) -> None:
        """`table` holds one model."""
        (self.model,) = table.models
        self.simulated = {
            name: column
            for name, column in zip(table.parameter_names, table.parameters.T, strict=True)
            if not np.isnan(column).all()
        }
        if not self.simulated:
            raise InputError(
                f"model {self.model!r} has no parameters in this table; `import` takes them with "
                "--parameters"
            )
        self.names = [name for name, column in self.simulated.items() if np.isfinite(column).all()]
        if not self.names:
            raise InputError(
                f"each parameter of model {self.model!r} is missing in some of its rows"
            )
        definition: Mapping[str, Any] = (
            table.metadata.get("definition", {}).get("models", {}).get(self.model, {})
        )
        formulas = {
            name: parse_expression(text) for name, text in definition.get("derived", {}).items()
        }
        self.derived: Mapping[str, Quantity] = {
            n: f for n, f in formulas.items() if {n, *f.names} <= set(self.names)
        }
        if not definition:
            self.derived = self._sums()
        self.scales = {
            name: PriorScale(self.simulated[name], _LOG_SHARE)
            for name in self.names
            if name not in self.derived and np.ptp(self.simulated[name])
        }
        conditions = map(parse_condition, definition.get("conditions", ()))
        self.conditions: list[Quantity] = [c for c in conditions if set(c.names) <= set(self.names)]
        if not definition:
            ranges = {n: (self.simulated[n].min(), self.simulated[n].max()) for n in self.derived}
            bounds = [partial(_within, name, *ends) for name, ends in ranges.items()]
            self.conditions = [*self._orderings(), *bounds]

    def _sums(self) -> dict[str, Quantity]:
        """The columns of an imported table that are sums or differences of two earlier ones."""
        found: dict[str, Quantity] = {}
        first = {
            name: self.simulated[name][:20] for name in self.names if np.ptp(self.simulated[name])
        }
        for place, name in enumerate(first):
            for (a, b), sign in product(permutations([*first][: min(place, 20)], 2), (1, -1)):
                formula = partial(_sum, a, b, sign)
                if all(np.allclose(formula(v), v[name], 1e-5, 0) for v in (first, self.simulated)):
                    found[name] = formula
        return found

    def _orderings(self) -> list[Quantity]:
        """An imported table shows its conditions only by keeping them."""
        found: list[Quantity] = []
        for a, b in permutations(self.scales, 2):
            first, second = self.simulated[a], self.simulated[b]
            if first.max() >= second.min() and (first <= second).all() and (first < second).any():
                found.append(partial(_in_order, a, b, bool((first == second).any())))
        return found

    def scores(self, rng: np.random.Generator) -> np.ndarray:
        """(rows, drawn parameters): the table's normal scores."""
        columns = [scale.forward(self.simulated[name], rng) for name, scale in self.scales.items()]
        return np.column_stack(columns).astype(np.float32)

    def values(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """Every parameter, from the normal scores (…, drawn parameters)."""
        values = {name: np.full(scores.shape[:-1], self.simulated[name][0]) for name in self.names}
        for j, (name, scale) in enumerate(self.scales.items()):
            values[name] = scale.back(scores[..., j])
        for name, formula in self.derived.items():
            values[name][...] = formula(values)
        return values

    def logarithms(self, scores: np.ndarray) -> np.ndarray:
        """Of the positive parameters, so that a fixed ratio is a line. The others stay scores."""
        logs = scores.astype(float)
        for j, scale in enumerate(self.scales.values()):
            if scale.knots[0] > 0:
                logs[..., j] = np.interp(scores[..., j], scale.scores, np.log(scale.knots))
        return logs

    def rows(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: self.simulated[name][rows] for name in self.names}

    def allows(self, values: Values) -> np.ndarray:
        tests = [*map(np.isfinite, values.values()), *(test(values) for test in self.conditions)]
        return np.logical_and.reduce(np.broadcast_arrays(*tests))

    def quantity(self, text: str) -> Quantity:
        """A parameter, or an expression in them. It must be finite, in the draws too."""
        formula: Quantity = itemgetter(text)
        if text not in self.simulated:
            formula = expression = parse_expression(text, "--parameter")
            for name in sorted(set(expression.names) - self.simulated.keys()):
                cause = unknown("parameter", name, self.simulated)
                raise InputError(f"--parameter {text}: model {self.model!r} has an {cause}")
        if n_bad := np.count_nonzero(~np.isfinite(formula(self.simulated))):
            raise InputError(
                f"{text} is undefined or infinite in {n_bad} rows of model {self.model!r}; "
                "choose quantities that are always finite with --parameter"
            )
        self.conditions.append(lambda values: np.isfinite(formula(values)))
        return lambda values: formula(values) + np.zeros_like(next(iter(values.values())))
