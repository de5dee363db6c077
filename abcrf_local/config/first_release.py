"""The options with which the coalescent simulates what its first release did."""

from collections.abc import Mapping
from typing import Any

from abcrf_local.json_values import merged

FIRST_OPTIONS = {
    "markers": {"errors": "none", "motif": 2},
    "data": {"thinning": "first", "min_depth": 0, "individuals": {"screen": False}},
}


def with_first_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """So that writing them into the config of a table of that release is no change."""
    data = options.get("data", {})
    return merged(
        FIRST_OPTIONS, {**options, "data": {"file": data} if isinstance(data, str) else data}
    )
