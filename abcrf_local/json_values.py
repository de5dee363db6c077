"""Writing, comparing and merging JSON values."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from abcrf_local.errors import listing

_UNFOLDED = 100  # observations


def json_text(result: Mapping[str, Any]) -> str:
    """Indented. Of many observations each gets one line, which is written four times as fast."""
    observations = result.get("observations")
    if not isinstance(observations, list) or len(observations) <= _UNFOLDED:
        return json.dumps(result, indent=2, allow_nan=False)
    lines = ",\n    ".join(map(json.JSONEncoder(allow_nan=False).encode, observations))
    key, rest = '\n  "observations": ', json_text({**result, "observations": None})
    return rest.replace(f"{key}null", f"{key}[\n    {lines}\n  ]")


def differences(
    first: Any, second: Any, place: str = "", wording: str = "{}: {} against {}"
) -> Iterator[str]:
    """Each innermost entry that differs, as in "priors.N: 1 against 2"."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        for key in {**first, **second}:
            inner = f"{place}.{key}".lstrip(".")
            yield from differences(first.get(key), second.get(key), inner, wording)
    elif json.loads(json.dumps(first)) != json.loads(json.dumps(second)):  # tuples equal lists
        yield wording.format(place, json.dumps(first)[:70], json.dumps(second)[:70])


def describe_changes(first: Any, second: Any) -> str:
    """The first few differences; empty if there is none."""
    return listing(differences(first, second), 3)


def in_same_order(first: Any, second: Any) -> bool:
    """Whether two values are equal, and so is the order of their keys."""
    return json.dumps(first) == json.dumps(second)


def merged(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """`own` over `shared`, key by key at every depth."""
    result = dict(shared)
    for key, value in own.items():
        both_nested = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both_nested else value
    return result


def plain_key(key: object) -> str:
    return str(key).lower().replace("-", "_")
