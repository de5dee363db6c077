"""What a simulator's code shows of its seeds, where its results cannot show it.

A fixed seed that serves part of the noise hides behind the rest, and one that serves all of it
looks just like no noise at all.
"""

import ast
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from abcrf_local.config.models import Model

Line = tuple[str, int]  # a file's path, and a number in it

_SEEDED_CALL = re.compile(
    r"\b(default_rng|RandomState|Random|SeedSequence|PCG64\w*|MT19937|Philox|SFC64|PRNGKey"
    r"|(manual_|set_)?seed)$"
)
_GENERATOR = re.compile(
    rb"(?i:seed|default_rng|random_?state|prng)|Random\(|(?<![.\w])rand\(|"
    rb"MT19937|PCG64|Philox|SFC64|subprocess|ctypes"
)
_HARMLESS = re.compile(rb"(?m)(^|\s)#.*|(^|;)[^;\n]*\brng\.[^;\n]*")  # comments, and uses of `rng`
_PLAIN_PROGRAM = re.compile(r"python[\d.]*|Rscript|julia|perl|g?awk|(ba)?sh|echo|printf|cat")
_SCRIPT_BYTES = 1_000_000


def may_be_random(model: Model) -> bool:
    """False only if all of the model's code can be read, and none of it names a generator."""
    code = [file.read_bytes() for file in model.files if file.stat().st_size < _SCRIPT_BYTES]
    code = [_HARMLESS.sub(b"", text) for text in code]
    if not model.is_plugin:
        options = model.definition["options"]
        commands = [options["command"], *options.get("then", ())]
        if not all(_PLAIN_PROGRAM.fullmatch(Path(str(words[0])).name) for words in commands):
            return True
        code += [str(word).encode() for words in commands for word in words[1:]]
    return any(map(_GENERATOR.search, code))


def fixed_seeds(files: Iterable[Path]) -> Iterator[Line]:
    """The calls in these sources whose seed is a number, or a name that only ever holds one."""
    for file in (file for file in files if file.suffix == ".py"):
        with suppress(SyntaxError):  # such a file is never reached
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
            constants = _constant_names(nodes)
            for call in (node for node in nodes if isinstance(node, ast.Call)):
                if any(_is_integer(x) or ast.unparse(x) in constants for x in _seeds(call)):
                    yield str(file), call.lineno


def _seeds(call: ast.Call) -> list[ast.expr]:
    """`random_state` seeds noise in SciPy's `rvs`, but elsewhere a summary such as a PCA."""
    function = ast.unparse(call.func)
    keywords = ["seed", "random_seed"] + (["random_state"] if function.endswith(".rvs") else [])
    named = [keyword.value for keyword in call.keywords if keyword.arg in keywords]
    return named + (call.args if len(call.args) == 1 and _SEEDED_CALL.search(function) else [])


def _constant_names(nodes: list[ast.AST]) -> set[str]:
    fixed = [n.targets[0] for n in nodes if isinstance(n, ast.Assign) and _is_integer(n.value)]
    assigned = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    varying = {name.id for name in assigned if name not in fixed}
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
