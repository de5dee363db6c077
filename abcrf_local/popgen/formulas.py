"""Numbers of a scenario that may be written as parameters or formulas."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel

from abcrf_local.config.expressions import Expression, parse_expression
from abcrf_local.config.simulator import Context, Parameters
from abcrf_local.errors import UndefinedNameError, unknown


class Formula(str):
    """Text that stands for a number, such as `t1 - db`."""


Quantity = float | Annotated[str, AfterValidator(Formula)]
Evaluate = Callable[[Quantity], float]


class Formulas:
    """Every formula within some options, parsed once."""

    def __init__(self, context: Context) -> None:
        self.known = context.parameter_names
        self.used: set[str] = set()
        self.expressions: dict[str, Expression] = {}

    def add(self, options: Any, place: str) -> None:
        for text, where in _formulas_within(options, place):
            if text in self.known:
                self.used.add(str(text))
                continue
            self.expressions[text] = expression = parse_expression(text, where)
            for name in expression.names:
                if name not in self.known:
                    cause = unknown("parameter", name, self.known)
                    raise UndefinedNameError(where, f"{cause}; give it an entry under `priors`")
            self.used.update(expression.names)

    def difference(self, first: Quantity, second: Quantity) -> Quantity:
        """A formula of two quantities that have been added. A name may be such as `t-split`."""
        if not isinstance(first, str) and not isinstance(second, str):
            return first - second
        text = f"{self._term(as_text(first))} - {self._term(as_text(second))}"
        self.expressions[text] = parse_expression(text)
        return text

    def _term(self, text: str) -> str:
        if re.fullmatch(r"[\w.]+", text):
            return text
        return f"`{text}`" if text in self.known else f"({text})"

    def names_in(self, text: str) -> tuple[str, ...]:
        return tuple(self.expressions[text].names) if text in self.expressions else (str(text),)

    def at(self, parameters: Parameters) -> Evaluate:
        return partial(self._evaluate, parameters)

    def _evaluate(self, parameters: Parameters, quantity: Quantity) -> float:
        if not isinstance(quantity, str):
            return quantity
        expression = self.expressions.get(quantity)
        return float(expression(parameters) if expression else parameters[quantity])


def as_text(quantity: Quantity) -> str:
    return str(quantity) if isinstance(quantity, str) else f"{quantity:.15g}"


def _formulas_within(node: Any, place: str) -> Iterator[tuple[Formula, str]]:
    if isinstance(node, Formula):
        yield node, place
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _formulas_within(item, f"{place}[{index}]")
    elif isinstance(node, dict | BaseModel):
        for key, item in dict(node).items():
            yield from _formulas_within(item, f"{place}.{key}")
