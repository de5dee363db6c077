"""Approximate Bayesian model choice with local random forests.

Names are imported on first use, so that each command loads only the libraries it needs.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import lazy_loader

from abcrf_local.errors import check_keywords

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    found = _load(name)
    globals()[name] = _with_checked_keywords(found) if inspect.isfunction(found) else found
    return globals()[name]


def _with_checked_keywords(function: Callable) -> Callable:
    """A function that takes `**options` checks them itself."""
    if inspect.getfullargspec(function).varkw:
        return function

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        check_keywords(keywords, inspect.signature(function).parameters, function.__name__)
        return function(*arguments, **keywords)

    checked.__module__ = __name__  # where pickle finds it
    return checked
