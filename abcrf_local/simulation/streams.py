"""Random streams that depend only on the seed and on what they are for."""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

#: Raise this whenever the same seed and config come to give other rows.
STREAM_VERSION = 1


class Streams:
    """One generator, moved to the start of any named stream.

    That is several times cheaper than making a generator for each row, and hashing the name
    leaves neighbouring seeds and rows unrelated.
    """

    def __init__(self, *key: object) -> None:
        self._prefix = repr(key).encode()
        seeds = _SpawnFromStream()
        self._bits = np.random.PCG64DXSM(seeds)  # type: ignore[arg-type]
        self._rng = seeds.rng = np.random.Generator(self._bits)
        self._state: Any = self._bits.state

    def at(self, index: int) -> np.random.Generator:
        """The generator at the start of stream `index`, valid until the next call."""
        digest = blake2b(b"%b%d" % (self._prefix, index), digest_size=32).digest()
        words = self._state["state"]
        words["state"] = int.from_bytes(digest[:16])
        words["inc"] = int.from_bytes(digest[16:]) | 1
        self._bits.state = self._state
        return self._rng

    def is_untouched(self, index: int) -> bool:
        """Whether nothing has been drawn since `at(index)`."""
        return self._bits.state == self.at(index).bit_generator.state


class _SpawnFromStream(ISpawnableSeedSequence):
    """Makes a plugin's `rng.spawn` follow the current stream, not the count of earlier calls."""

    rng: np.random.Generator

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return np.ones(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return np.random.SeedSequence(self.rng.integers(2**63, size=4).tolist()).spawn(n_children)
