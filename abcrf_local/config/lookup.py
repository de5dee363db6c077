"""Finding a plugin by built-in name, by `file.py:name`, or by entry point."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from modulefinder import ModuleFinder
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from abcrf_local.errors import InputError, unknown


@dataclass(frozen=True)
class Plugin:
    """A function or class, and the user's source files that define it."""

    target: Any
    sources: tuple[Path, ...] = ()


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
            self._modules[path] = _run_file(path, place), _with_neighbours(path)
        module, sources = self._modules[path]
        if not callable(getattr(module, attribute, None)):
            own = [
                name
                for name, value in vars(module).items()
                if callable(value) and getattr(value, "__module__", None) == module.__name__
            ]
            raise InputError(f"{place}: {path.name}: {unknown('function', attribute, own)}")
        return Plugin(getattr(module, attribute), sources)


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
        with redirect_stdout(sys.stderr):
            specification.loader.exec_module(module)
    except Exception as error:
        raise InputError(
            f"{place}: cannot load {path.name}: {describe_exception(error)}"
        ) from error
    finally:
        sys.dont_write_bytecode = before
    return module


def _with_neighbours(path: Path) -> tuple[Path, ...]:
    """The file, and the modules beside it that it imports, directly or not."""
    finder = ModuleFinder(path=[str(path.parent)])
    try:
        finder.run_script(str(path))
    except (AttributeError, SyntaxError):  # a folder without __init__.py, or an unused broken file
        return tuple(sorted(path.parent.rglob("*.py")))
    files = (getattr(module, "__file__", None) for module in finder.modules.values())
    return tuple(sorted({Path(file) for file in files if file}))


def _from_entry_point(kind: str, name: str, built_in: Mapping[str, str], place: str) -> Plugin:
    from importlib.metadata import entry_points

    installed = entry_points(group=f"abclocal.{kind}s")
    if name not in installed.names:
        choices = [*built_in, *sorted(installed.names), "FILE.py:FUNCTION"]
        raise InputError(f"{place}: {unknown(kind, name, choices)}")
    try:
        target = installed[name].load()
    except Exception as error:
        raise InputError(f"{place}: cannot load {name}: {describe_exception(error)}") from error
    source = getattr(inspect.getmodule(target), "__file__", None)
    return Plugin(target, (Path(source),) if source else ())
