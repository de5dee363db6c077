import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abcrf_local import InputError
from abcrf_local.config.expressions import parse_condition, parse_expression

seeded = settings(derandomize=True, deadline=None, max_examples=150)
VALUES = {"t1": 3.0, "lambda": -0.5, "t1b.1": 7.0, "e": 2.0, "µ": 0.25}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}

leaves = st.sampled_from(list(VALUES.items())) | st.floats(0, 1e3).map(lambda x: (f"{x:.17e}", x))
formulas = st.recursive(
    leaves,
    lambda inner: st.builds(
        lambda a, sign, b: (f"({a[0]}{sign}{b[0]})", OPERATORS[sign](a[1], b[1])),
        inner,
        st.sampled_from(list(OPERATORS)),
        inner,
    ),
    max_leaves=8,
)


@seeded
@given(formulas)
def test_a_formula_has_the_value_that_it_was_built_from(formula):
    assert parse_expression(formula[0])(VALUES) == formula[1]


@seeded
@given(st.text("ab01.e+-*/^()<>=, `_j\n'[x", max_size=14))
def test_any_text_is_evaluated_or_refused(text):
    try:
        expression = parse_expression(text, "here")
    except InputError as error:
        assert str(error).startswith("here: ")
    else:
        assert isinstance(expression(dict.fromkeys(expression.names, 2.0)), float)


def test_precedence_functions_and_arrays():
    assert parse_expression("-2^2 + 6 / 3 * 2 + max(1, 5, 2) + 9^9^9 * 0^0")({}) == np.inf
    assert parse_expression("-2^2 + 6 / 3 * 2 + max(1, 5, 2)")({}) == 5
    condition = parse_condition("1 < a <= 3 and not `b c` == 2 or a > 4")
    assert condition.names == ("a", "b c")
    values = {"a": np.array([1, 2, 3, 5]), "b c": np.array([0, 0, 2, 2])}
    assert condition(values).tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a[0]",
        "a > b",
        "f(a)",
        "log(a, 2)",
        "1,5",
        "2 a",
        "-" * 500 + "a",
        "(" * 1999,
        "a+" * 2000,
    ],
    ids=lambda text: text[:12],
)
def test_refusals(text):
    with pytest.raises(InputError, match="cannot read"):
        parse_expression(text)
