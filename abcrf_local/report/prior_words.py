"""A prior in words, for the table of priors and the methods paragraph."""

from typing import Any

from abcrf_local.config.priors.marginals import plain_prior

_PRIOR_WORDS = {
    "constant": "fixed at {}",
    "uniform": "uniform from {} to {}",
    "log_uniform": "log-uniform from {} to {}",
    "integer": "a whole number from {} to {}",
    "normal": "normal, with mean {} and SD {}",
    "truncated_normal": "normal, with mean {} and SD {}, cut to {} to {}",
    "log_normal": "log-normal; its natural logarithm has mean {} and SD {}",
    "gamma": "gamma, with shape {} and scale {}",
    "beta": "beta, with a = {} and b = {}",
}


def prior_in_words(entry: Any) -> str:
    """From the config's entry, which has been checked."""
    entry = plain_prior(entry)
    (kind,) = entry.keys() - {"low", "high", "round"}
    given = entry[kind]
    if isinstance(given, dict):  # a plugin's
        given = [f"{key} = {value}" for key, value in given.items()]
    listed = given if isinstance(given, list) else [] if given is None else [given]
    words = f"{kind}({', '.join(map(str, listed))})"
    if kind in _PRIOR_WORDS:
        words = _PRIOR_WORDS[kind].format(*map(_exact, listed))
    limits = {"low": "at least", "high": "at most"}
    cuts = [f"{text} {_exact(entry[key])}" for key, text in limits.items() if key in entry]
    return ", ".join([words, *cuts, *["rounded"] * bool(entry.get("round"))])


def _exact(value: float) -> str:
    return f"{value:,.10g}"
