"""Rates that vary among loci."""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import gammainc, gammaincc, gammainccinv, gammaincinv

from abcrf_local.errors import InputError
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.markers.options import LocusRate


def check_rate(key: str, rate: LocusRate | None, value: Evaluate, most: float = 1) -> None:
    if rate and not (0 <= value(rate.mean) < most and rate.low <= (rate.high or most) <= most):
        limits = "be 0 or more" if most == math.inf else f"lie in 0 to {most}"
        raise InputError(f"markers.{key} must {limits}, with low below high")
    if rate and rate.shape is not None and not 0 < value(rate.shape) < math.inf:
        raise InputError(f"markers.{key}.shape must be above 0; for equal rates, remove it")


def locus_values(
    rate: LocusRate, value: Evaluate, count: int, rng: Generator, most: float = 1
) -> np.ndarray | float:
    """A truncated gamma by inversion, from the nearer tail so that far bounds keep precision."""
    mean = value(rate.mean)
    if rate.shape is None or not mean:
        return mean
    shape = value(rate.shape)
    low, high, scale = rate.low, rate.high or most, mean / shape
    share, invert = (gammaincc, gammainccinv) if low > mean else (gammainc, gammaincinv)
    first, last = share(shape, (low / scale, high / scale)).tolist()
    values = scale * invert(shape, first + (last - first) * rng.random(count))
    return np.minimum(np.maximum(values, low), high)
