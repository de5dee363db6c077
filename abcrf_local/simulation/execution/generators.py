"""Watching the random generators of this process, other than the one that rows are given."""

import gc
import pickle
import random
from hashlib import blake2b
from typing import Any

import numpy as np


class Generators:
    """Those that exist once the plugins are loaded: the two global ones, and any of their own."""

    def __init__(self, ours: np.random.Generator) -> None:
        self._all: list[Any] = [
            each
            for each in gc.get_objects()
            if type(each) in (random.Random, np.random.RandomState, np.random.Generator)
            and each is not ours
        ]

    def states(self) -> set[bytes]:
        """Digests. One that is new after a simulation shows that a generator was used."""
        return set(map(_digest, self._all))


def global_states() -> set[bytes]:
    return {_digest(random), _digest(np.random)}


def _digest(generator: Any) -> bytes:
    if hasattr(generator, "getstate"):
        state = generator.getstate()
    elif hasattr(generator, "get_state"):
        state = generator.get_state(legacy=False)
    else:
        state = generator.bit_generator.state
    return blake2b(pickle.dumps(state), digest_size=16).digest()
