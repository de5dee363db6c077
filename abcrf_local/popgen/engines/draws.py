"""Random numbers for kernels. A `seed` is an array of one uint64, which each draw advances."""

import math
from typing import Any

import numpy as np

from abcrf_local.jit import inlined, step

# Unsigned indices spare Numba's check for negative ones; `int64` keeps a literal from being
# compiled as a type of its own.
int64: Any = np.int64
uint64: Any = np.uint64


def new_seed(rng: np.random.Generator) -> np.ndarray:
    return np.asarray(rng.bit_generator.random_raw(1))


def _ziggurat_edges() -> np.ndarray:
    """Right edges of 256 layers of equal area under exp(-x) (Marsaglia and Tsang 2000)."""
    tail = 7.69711747013105
    area = (tail + 1) * math.exp(-tail)
    edges = [tail + 1, tail]
    while len(edges) < 256:
        edges.append(-math.log(area / edges[-1] + math.exp(-edges[-1])))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()
_HEIGHTS = np.exp(-_EDGES)
_STRIDE = uint64(0x9E3779B97F4A7C15)
_STRIDES = np.arange(1, 129, dtype=uint64) * _STRIDE
_BITS_OF_ROOT_HALF, _BITS_OF_1, _BITS_OF_2_20, _BITS_OF_2_52 = np.array(
    [math.sqrt(0.5), 1, 2**20, 2**52]
).view(uint64)
_BELOW_2_20 = 2**20 - 2.0**-33


@step
def _scramble(z: int) -> int:
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@step
def bits(seed: np.ndarray) -> int:
    """SplitMix64. Unlike a NumPy generator, it is inlined, and draws are most of the work."""
    seed[0] += _STRIDE
    return _scramble(seed[0])


@step
def uniform(seed: np.ndarray) -> float:
    return int64(bits(seed) >> uint64(11)) * 2.0**-53


@step
def skip(seed: np.ndarray, count: int) -> int:
    """Reserve `count` words. `uniform_pair` can take any of the first 128."""
    start = seed[0]
    seed[0] = start + uint64(count) * _STRIDE
    return start


@inlined
def _as_float(word: int) -> float:
    """With the same bits. Few processors can convert a vector of integers, so they are built."""
    return uint64(word).view(np.float64)


@inlined
def uniform_pair(start: int, place: int) -> tuple[float, float]:
    """Two draws of 32 bits from one word. Neither is ever 0 or 1."""
    word = _scramble(start + _STRIDES[uint64(place)])
    high, low = word >> uint64(32), word & uint64(2**32 - 1)
    return _as_float(high | _BITS_OF_2_20) - _BELOW_2_20, _as_float(
        low | _BITS_OF_2_20
    ) - _BELOW_2_20


@inlined
def logarithm(x: float) -> float:
    """Of a positive number, to ten digits. Unlike `math.log`, it lets a loop vectorise."""
    word = np.float64(x).view(uint64) + (_BITS_OF_1 - _BITS_OF_ROOT_HALF)
    exponent = _as_float(word >> uint64(52) | _BITS_OF_2_52) - (2.0**52 + 1023)
    mantissa = _as_float((word & uint64(2**52 - 1)) + _BITS_OF_ROOT_HALF)
    z = (mantissa - 1) / (mantissa + 1)
    y = z * z
    series = 2 + y * (2 / 3) + y * y * (2 / 5 + y * (2 / 7) + y * y * (2 / 9 + y * (2 / 11)))
    return exponent * math.log(2) + z * series


@step
def below(seed: np.ndarray, bound: int) -> int:
    return ((bits(seed) >> uint64(24)) * uint64(bound)) >> uint64(40)


@step
def exponential(seed: np.ndarray) -> float:
    offset = 0.0
    while True:
        word = bits(seed)
        layer = int64(word & uint64(255))
        x = int64(word >> uint64(11)) * 2.0**-53 * _EDGES[layer]
        if x < _EDGES[layer + 1]:
            return offset + x
        if layer == 0:
            offset += _EDGES[1]
        elif uniform(seed) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer]) < (
            math.exp(-x) - _HEIGHTS[layer]
        ):
            return offset + x


@step
def _log_gamma_draw(seed: np.ndarray, shape: float) -> float:
    """Marsaglia and Tsang's method, as a logarithm since small shapes give tiny values."""
    boost = -exponential(seed) / shape if shape < 1 else 0.0
    d = shape + (shape < 1) - 1 / 3
    while True:
        normal = math.sqrt(2 * exponential(seed)) * math.cos(2 * math.pi * uniform(seed))
        root = 1 + normal / math.sqrt(9 * d)
        if root > 0:
            logarithm = 3 * math.log(root)
            if -exponential(seed) < normal**2 / 2 + d * (1 - root**3 + logarithm):
                return math.log(d) + logarithm + boost


@step
def locus_factor(seed: np.ndarray, barriers: float, share: float, a: float, b: float) -> float:
    """As `Factor.draw`. It uses no random number if the loci do not differ."""
    if barriers and uniform(seed) < barriers:
        return 0.0
    if not share or uniform(seed) >= share:
        return 1.0
    first = _log_gamma_draw(seed, a)
    return 1 / (1 + math.exp(_log_gamma_draw(seed, b) - first)) if b else math.exp(first) / a


@step
def is_derived(seed: np.ndarray, derived: int, held: int) -> int:
    """1 if a random one of `held` lineages is among the `derived`."""
    return int64(int64(below(seed, held)) < derived)


@step
def hypergeometric(seed: np.ndarray, derived: int, held: int, count: int) -> int:
    """How many derived lineages are among `count` that are taken from `held`."""
    if derived == 0 or derived == held:
        return min(derived, count)
    left = derived
    for taken in range(min(count, held - count)):
        left -= is_derived(seed, left, held - taken)
    return derived - left if count <= held - count else left


@step
def binomial(seed: np.ndarray, trials: int, chance: float) -> int:
    threshold, start = uint64(chance * 2.0**53), skip(seed, trials)
    successes = 0
    for trial in range(trials):  # the same stream as `bits`, in a form that vectorises
        successes += (_scramble(start + uint64(trial + 1) * _STRIDE) >> uint64(11)) < threshold
    return successes
