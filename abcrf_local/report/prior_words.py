"""A prior in words, for the table of priors and the methods paragraph."""

import inspect
from typing import Any

from abcrf_local.config.priors.distributions import BUILT_IN_PRIORS

_PRIOR_WORDS = {
    "constant": "fixed at {value}",
    "uniform": "uniform from {low} to {high}",
    "log_uniform": "log-uniform from {low} to {high}",
    "integer": "a whole number from {low} to {high}",
    "normal": "normal, with mean {mean} and SD {sd}",
    "truncated_normal": "normal, with mean {mean} and SD {sd}, cut to {low} to {high}",
    "log_normal": "log-normal; its natural logarithm has mean {mean_log} and SD {sd_log}",
    "gamma": "gamma, with shape {shape} and scale {scale}",
    "beta": "beta, with a = {a} and b = {b}",
}


def prior_in_words(entry: Any) -> str:
    """From the config's entry, which has been checked."""
    entry = entry if isinstance(entry, dict) else {"constant": entry}
    (kind,) = entry.keys() - {"low", "high", "round"}
    given = entry[kind]
    named = given if isinstance(given, dict) else {}
    listed = given if isinstance(given, list) else [] if given in (None, named) else [given]
    if (law := kind.lower().replace("-", "_")) in _PRIOR_WORDS:
        bound = inspect.signature(BUILT_IN_PRIORS[law]).bind(*listed, **named).arguments
        words = _PRIOR_WORDS[law].format(**{key: _exact(value) for key, value in bound.items()})
    else:
        arguments = [*map(str, listed), *(f"{key} = {value}" for key, value in named.items())]
        words = f"{kind}({', '.join(arguments)})"
    limits = {"low": "at least", "high": "at most"}
    cuts = [f"{text} {_exact(entry[key])}" for key, text in limits.items() if key in entry]
    return ", ".join([words, *cuts, *["rounded"] * bool(entry.get("round"))])


def _exact(value: float) -> str:
    return f"{value:,.10g}"
