"""Arithmetic on named parameters, such as `t1 - db` or `t2 > t1`, without `eval`."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, OptionError, unknown

MAX_LENGTH = 2000
MAX_DEPTH = 100

_Evaluator = Callable[[Mapping[str, Any]], Any]

_ARITHMETIC: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, np.ufunc] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_CONNECTIVES: dict[type, np.ufunc] = {ast.And: np.logical_and, ast.Or: np.logical_or}
_FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "ceil": np.ceil,
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "log10": np.log10,
    "max": np.maximum,
    "min": np.minimum,
    "round": np.rint,
    "sqrt": np.sqrt,
}
_WORD = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*)")


@dataclass(frozen=True)
class Expression:
    """Call it with a mapping from its `names` to numbers or arrays."""

    text: str
    names: tuple[str, ...]  # in order of first use
    _evaluate: _Evaluator = field(repr=False, compare=False)
    orderings: tuple[tuple[str, str], ...] = ()  # pairs of names for which it demands `a < b`

    def __call__(self, values: Mapping[str, Any]) -> Any:
        with np.errstate(all="ignore"):
            return self._evaluate(values)


def parse_expression(text: str | float, place: str = "expression") -> Expression:
    """Parse a number, a name or a formula. `place` begins any error message."""
    return _Parser(str(text), place).parse(condition=False)


def parse_condition(text: str, place: str = "condition") -> Expression:
    """Parse comparisons joined by `and`, `or` and `not`."""
    return _Parser(text, place).parse(condition=True)


class _Parser:
    """Lets Python find the syntax tree, and accepts only the nodes listed above."""

    def __init__(self, text: str, place: str) -> None:
        self.text = text.strip()
        self.place = place
        self.words: dict[str, str] = {}
        self.names: dict[str, None] = {}

    def parse(self, condition: bool) -> Expression:
        if len(self.text) > MAX_LENGTH:
            raise self.fault(f"it is longer than {MAX_LENGTH} characters; name parts of it")
        source = " ".join(_WORD.sub(self.disguise, self.text).replace("^", "**").split())
        if re.search(r"[^\w .,()+\-*/<>=!]", source):
            raise self.unsupported()
        try:
            tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.unsupported() from None
        evaluate = self.truth(tree, 0) if condition else self.number(tree, 0)
        return Expression(self.text, tuple(self.names), evaluate, tuple(self.orderings(tree)))

    def orderings(self, node: ast.expr) -> Iterator[tuple[str, str]]:
        match node:
            case ast.BoolOp(ast.And(), values):
                for value in values:
                    yield from self.orderings(value)
            case ast.Compare(left, ops, others):
                for op, (a, b) in zip(ops, pairwise([left, *others]), strict=True):
                    if isinstance(a, ast.Name) and isinstance(b, ast.Name):
                        pair = self.words[a.id], self.words[b.id]
                        if isinstance(op, ast.Lt | ast.Gt):
                            yield pair if isinstance(op, ast.Lt) else (pair[1], pair[0])

    def disguise(self, match: re.Match[str]) -> str:
        """Hide names from Python, to which `lambda` and `N.anc` mean something else."""
        if match[2] in ("and", "or", "not"):
            return match[2]
        alias = f"_{len(self.words)}"
        self.words[alias] = match[1] or match[2]
        return f" {alias} "

    def truth(self, node: ast.expr, depth: int) -> _Evaluator:
        self.check_depth(depth)
        match node:
            case ast.BoolOp(op, values):
                return _apply(_CONNECTIVES[type(op)], [self.truth(v, depth + 1) for v in values])
            case ast.UnaryOp(ast.Not(), operand):
                return _apply(np.logical_not, [self.truth(operand, depth + 1)])
            case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
                sides = pairwise(self.number(side, depth + 1) for side in [left, *others])
                tests = [
                    _apply(_COMPARISONS[type(op)], list(pair))
                    for op, pair in zip(ops, sides, strict=True)
                ]
                return _apply(np.logical_and, tests)
        raise self.fault("a condition compares values, as in t2 > t1")

    def number(self, node: ast.expr, depth: int) -> _Evaluator:
        self.check_depth(depth)
        match node:
            case ast.Constant(int() | float() as value):
                constant = float(str(value))
                return lambda _: constant
            case ast.Name(alias) if alias in self.words:
                name = self.words[alias]
                self.names[name] = None
                return lambda values: np.asarray(values[name], dtype=float)[()]
            case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
                return _apply(_ARITHMETIC[type(sign)], [self.number(operand, depth + 1)])
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                operands = [self.number(left, depth + 1), self.number(right, depth + 1)]
                return _apply(_ARITHMETIC[type(op)], operands)
            case ast.Call(ast.Name(alias), arguments, []) if alias in self.words:
                function = self.function(self.words[alias], len(arguments))
                return _apply(function, [self.number(each, depth + 1) for each in arguments])
            case ast.Compare() | ast.BoolOp():
                raise self.fault("a number is needed here, not a condition")
        raise self.unsupported()

    def function(self, name: str, n_arguments: int) -> np.ufunc:
        if name not in _FUNCTIONS:
            raise self.fault(unknown("function", name, _FUNCTIONS))
        function = _FUNCTIONS[name]
        if function.nin == 1 and n_arguments != 1:
            raise self.fault(f"{name} takes one value")
        if function.nin == 2 and n_arguments < 2:
            raise self.fault(f"{name} takes two values or more")
        return function

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.fault(f"it is nested more than {MAX_DEPTH} deep; name parts of it")

    def unsupported(self) -> InputError:
        return self.fault(
            "write it with numbers, names, + - * / ^ ( ), < <= > >= == !=, and, or, not, "
            f"and the functions {', '.join(_FUNCTIONS)}"
        )

    def fault(self, cause: str) -> InputError:
        return OptionError(self.place, f"cannot read {self.text[:80]!r}: {cause}")


def _apply(function: np.ufunc, operands: list[_Evaluator]) -> _Evaluator:
    if function.nin == 1:
        return lambda values: function(operands[0](values))
    return lambda values: reduce(function, (operand(values) for operand in operands))
