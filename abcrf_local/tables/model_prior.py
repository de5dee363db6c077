"""The model prior as users write it, for `import` and `fit` alike."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite

from abcrf_local.errors import InputError, listing

ModelPrior = str | Mapping[str, float] | Iterable[float]


def as_text(prior: ModelPrior) -> str:
    """The prior as `--model-prior` takes it."""
    if isinstance(prior, Mapping):
        return ",".join(f"{name}={weight}" for name, weight in prior.items())
    return prior if isinstance(prior, str) else ",".join(map(str, prior))


def parse_model_prior(prior: ModelPrior, *choices: Sequence[str]) -> dict[str, float]:
    """Weights by name, from `uniform`, `a=1,b=3`, `1/4,3/4`, a mapping or a list.

    They cover one of the `choices` of names, such as the groups or else the models. Weights
    without names follow the order of those names, so pass them as the user listed them.
    """
    first = choices[0]
    example = ",".join(f"{name}=1" for name in first[:3]) + ",…" * (len(first) > 3)
    advice = f"write 'uniform', or a positive weight for each of {listing(first)}, as in {example}"
    pairs: list[tuple[str, object]]
    if isinstance(prior, Mapping):
        pairs = [(str(name), weight) for name, weight in prior.items()]
    elif isinstance(prior, str) and prior.strip().lower() in ("uniform", "equal"):
        pairs = [(name, 1) for name in first]
    elif isinstance(prior, str) and "=" in prior:
        entries = (entry.rpartition("=") for entry in prior.split(","))
        pairs = [(name.strip(), weight) for name, _, weight in entries]
    else:
        parts = list(prior.split(",") if isinstance(prior, str) else prior)
        names = next((names for names in choices if len(names) == len(parts)), None)
        if names is None:
            raise InputError(f"model prior: {prior!r} has {len(parts)} weights; {advice}")
        pairs = list(zip(names, parts, strict=True))
    if sorted(name for name, _ in pairs) not in map(sorted, choices):
        raise InputError(f"model prior: it names {listing(name for name, _ in pairs)}; {advice}")
    weights = {}
    for name, text in pairs:
        numerator, slash, denominator = str(text).partition("/")
        try:
            weights[name] = float(numerator) / (float(denominator) if slash else 1)
        except (ValueError, ZeroDivisionError):
            weights[name] = 0
        if not (weights[name] > 0 and isfinite(weights[name])):
            raise InputError(f"model prior: the weight of {name!r} is {text!r}; {advice}")
    return weights
