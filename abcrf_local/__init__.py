"""Approximate Bayesian model choice with local random forests.

Names are imported on first use, so that each command loads only the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from abcrf_local.errors import InputError as InputError
    from abcrf_local.tables.table import Table as Table

_HOMES = {
    "InputError": "errors",
    "Table": "tables.table",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
