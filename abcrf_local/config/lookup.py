"""Finding a plugin by built-in name, by `file.py:name`, or by entry point."""

import ast
import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from abcrf_local.errors import InputError, unknown


@dataclass(frozen=True)
class Plugin:
    """A function or class, and the user's source files that define it."""

    target: Any
    files: tuple[Path, ...] = ()


class PluginFinder:
    """Looks up the plugins of one config, running each of its Python files once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._modules: dict[Path, tuple[ModuleType, tuple[Path, ...]]] = {}

    def find(self, kind: str, name: str, built_in: Mapping[str, str], place: str) -> Plugin:
        """`built_in` maps names to `module:name`; entry points are in `abclocal.<kind>s`."""
        if (plain := name.lower().replace("-", "_")) in built_in:
            return Plugin(resolve_name(built_in[plain]))
        file, _, attribute = name.rpartition(":")
        if file.endswith(".py"):
            return self._from_file(self.folder / file, attribute.strip(), place)
        return _from_entry_point(kind, name, built_in, place)

    def _from_file(self, path: Path, attribute: str, place: str) -> Plugin:
        if path not in self._modules:
            self._modules[path] = _run_file(path, place), _with_imports(path)
        module, files = self._modules[path]
        if not callable(getattr(module, attribute, None)):
            own = [
                name
                for name, value in vars(module).items()
                if callable(value) and getattr(value, "__module__", None) == module.__name__
            ]
            raise InputError(f"{place}: {path.name}: {unknown('function', attribute, own)}")
        return Plugin(getattr(module, attribute), files)


def describe_exception(error: BaseException) -> str:
    """An exception from a plugin in one line, with the user's line that raised it."""
    package = Path(__file__).parents[1]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(package)
        and not frame.filename.startswith((sys.prefix, sys.base_prefix, "<"))
        and Path(frame.filename).is_file()
    ]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Report any other exception of a plugin's as a fault of the input at `place`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{place}: {describe_exception(error)}") from error


def _run_file(path: Path, place: str) -> ModuleType:
    if not path.is_file():
        raise InputError(f"{place}: {path} does not exist; paths start at the config's folder")
    name = f"abclocal_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    specification = spec_from_file_location(name, path)
    assert specification is not None and specification.loader is not None
    module = sys.modules[name] = module_from_spec(specification)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # Python's bytecode cache misses an edit of the same length made within the same second.
    sys.dont_write_bytecode, before = True, sys.dont_write_bytecode
    try:
        with blaming(f"{place}: cannot load {path.name}"), redirect_stdout(sys.stderr):
            specification.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = before
    return module


def _with_imports(path: Path) -> tuple[Path, ...]:
    """The file, and the user's own modules that it imports, directly or not."""
    searched = (Path(each).absolute() for each in sys.path if not each.startswith(sys.base_prefix))
    folders = [each for each in searched if not any(each.glob("*.dist-info"))]  # not installed
    found = [path]
    for file in found:  # grows as it is read
        for level, module in _imports(file):
            roots = file.parents[level - 1 : level] if level else [path.parent, *folders]
            for root in roots:
                if files := _module_files(root, module):
                    found += [source for source in files if source not in found]
                    break
    return tuple(sorted(found))


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    """The leading dots and the parts of each name that may be a module."""
    with suppress(SyntaxError):  # such a file is never reached
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    parts = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".")
                    if not parts.startswith("abcrf_local"):
                        yield getattr(node, "level", 0), parts.split(".")


def files_named_in(source: Path) -> Iterator[Path]:
    """Where the strings in a plugin's code would lead, if they are paths.

    The part that runs the file as a script is passed over: what it names is no model's data.
    """
    with suppress(SyntaxError):  # such a file is never reached
        for statement in ast.parse(source.read_bytes()).body:
            if not ast.unparse(statement).startswith(("if __name__ ==", "def main(")):
                for node in ast.walk(statement):
                    if isinstance(node, ast.Constant) and isinstance(node.value, str):
                        yield source.parent / node.value


def _module_files(root: Path, parts: list[str]) -> list[Path]:
    stems = [root.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    files = (file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py")))
    return [file for file in files if file.is_file()]


def _from_entry_point(kind: str, name: str, built_in: Mapping[str, str], place: str) -> Plugin:
    from importlib.metadata import entry_points

    installed = entry_points(group=f"abclocal.{kind}s")
    if name not in installed.names:
        choices = [*built_in, *sorted(installed.names), "FILE.py:FUNCTION"]
        raise InputError(f"{place}: {unknown(kind, name, choices)}")
    with blaming(f"{place}: cannot load {name}"):
        target = installed[name].load()
    source = getattr(inspect.getmodule(target), "__file__", None)
    return Plugin(target, (Path(source),) if source else ())
