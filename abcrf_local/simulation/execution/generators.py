"""Watching the random generators of this process, other than the one that rows are given."""

import ast
import gc
import pickle
import random
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

Line = tuple[str, int]  # a file's path, and a number in it

_SEEDED_CALL = re.compile(
    r"\b(default_rng|RandomState|Random|SeedSequence|PCG64\w*|MT19937|Philox|SFC64|PRNGKey"
    r"|(manual_|set_)?seed)$"
)


GLOBAL_GENERATORS = (random, np.random)


def other_generators(ours: np.random.Generator) -> list[Any]:
    """Those that exist once the plugins are loaded: the two global ones, and any of their own."""
    kinds = (random.Random, np.random.RandomState, np.random.Generator)
    return [each for each in gc.get_objects() if type(each) in kinds and each is not ours]


def states(generators: Iterable[Any]) -> frozenset[bytes]:
    """Digests. One that is new after a simulation shows that a generator was used."""
    return frozenset(map(_digest, generators))


def fixed_seeds(files: Iterable[Path]) -> Iterator[Line]:
    """The calls in these sources whose seed is a number, or a name that only ever holds one."""
    for file in (file for file in files if file.suffix == ".py"):
        with suppress(SyntaxError):  # such a file is never reached
            tree = ast.parse(file.read_bytes())
            constants = _constant_names(tree)
            for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
                if any(
                    _is_integer(seed) or ast.unparse(seed) in constants for seed in _seeds(call)
                ):
                    yield str(file), call.lineno


def _seeds(call: ast.Call) -> list[ast.expr]:
    """`random_state` seeds noise in SciPy's `rvs`, but elsewhere a summary such as a PCA."""
    function = ast.unparse(call.func)
    keywords = ("seed", "random_seed", *["random_state"] * function.endswith(".rvs"))
    named = [keyword.value for keyword in call.keywords if keyword.arg in keywords]
    return named + (call.args if len(call.args) == 1 and _SEEDED_CALL.search(function) else [])


def _constant_names(tree: ast.Module) -> set[str]:
    nodes = list(ast.walk(tree))
    fixed = [n.targets[0] for n in nodes if isinstance(n, ast.Assign) and _is_integer(n.value)]
    assigned = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    varying = {name.id for name in set(assigned).difference(fixed)}
    return {n.id for n in assigned} - varying - {n.arg for n in nodes if isinstance(n, ast.arg)}


def _is_integer(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is int


@contextmanager
def lines_run(watched: Collection[Line]) -> Iterator[list[Line]]:
    """Yield a list that gains each of these lines as it is run."""
    reached: list[Line] = []
    files, before = {file for file, _ in watched}, sys.gettrace()

    def trace(frame: FrameType, _event: str, _argument: object) -> Any:
        if (line := (frame.f_code.co_filename, frame.f_lineno)) in watched:
            reached.append(line)
        return trace if line[0] in files else None

    sys.settrace(trace if watched else before)
    try:
        yield reached
    finally:
        sys.settrace(before)


def _digest(generator: Any) -> bytes:
    if hasattr(generator, "getstate"):
        state = generator.getstate()
    elif hasattr(generator, "get_state"):
        state = generator.get_state(legacy=False)
    else:
        state = generator.bit_generator.state
    return blake2b(pickle.dumps(state), digest_size=16).digest()
