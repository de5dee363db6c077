"""The built-in `coalescent` simulator: a scenario, a kind of marker and its statistics."""

from abcrf_local.models.coalescent.plugin import Coalescent

__all__ = ["Coalescent"]
