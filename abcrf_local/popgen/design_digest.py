"""A fingerprint of all that the simulations copy from the data."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from numbers import Number
from typing import Any

import numpy as np

from abcrf_local.popgen.study import Study

# Whatever else a study holds counts as design, so that nothing new can be forgotten.
_NOT_COPIED = {"setup", "observed", "filter_report", "announced", "is_shallow"}


def design_digest(study: Study) -> str:
    """Of the statistics' names and of every number; no other name reaches a row."""
    digest = sha256(repr(study.statistic_names).encode())
    for array in _numbers_within(study):
        # Single precision forgives another processor's last bit.
        plain = np.ascontiguousarray(array, "<f4" if array.dtype.kind == "f" else None)
        digest.update(repr(array.shape).encode())
        digest.update(plain.data)
    return digest.hexdigest()[:16]


def _numbers_within(node: Any) -> Iterator[np.ndarray]:
    if isinstance(node, np.ndarray | np.generic | Number):
        if (array := np.asarray(node)).dtype.kind in "biuf":
            yield array
    elif isinstance(node, Mapping | list | tuple):
        for item in node.values() if isinstance(node, Mapping) else node:
            yield from _numbers_within(item)
    elif hasattr(node, "__dict__") and not callable(node):
        for name, item in sorted(vars(node).items()):
            is_cache = isinstance(getattr(type(node), name, None), cached_property)
            if name not in _NOT_COPIED and not is_cache:
                yield from _numbers_within(item)
