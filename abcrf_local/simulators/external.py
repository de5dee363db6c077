"""A model that another program simulates, such as SLiM or fastsimcoal."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from abcrf_local.config.simulator import Context, Parameters, Simulator
from abcrf_local.config.validation import Options, parse_options
from abcrf_local.errors import AbclocalError, OptionError, unknown
from abcrf_local.simulators.program_output import read_statistics

_PLACEHOLDER = re.compile(r"\{(\{[^\W\d][\w.]*\})\}|\{([^\W\d][\w.]*)\}")  # {{text}} or {name}
_OWN_NAMES = ("seed", "model", "folder")
_SCRIPTS = (".py", ".r", ".sh", ".slim", ".pl", ".jl", ".jar")
_FASTSIMCOAL = re.compile(r"\b(fsc(\d|\b)|fastsimcoal)", re.I)

Command = Annotated[list[str | int | float], Field(min_length=1)]


class ExternalOptions(Options):
    command: Command
    """The program and its arguments. {NAME} is a parameter, {seed}, {model} or {folder}."""
    then: list[Command] = Field(default_factory=list)
    """Further commands, such as one that summarises the first one's files."""
    templates: list[str] = Field(default_factory=list)
    """Files to copy to the working folder, with their placeholders filled in."""
    output: str | None = None
    """The file that holds the statistics. By default, the last command's standard output."""
    statistics: list[str] | None = None
    """Their names: needed for bare numbers, and otherwise picks them out of the output."""
    max_seed: Annotated[int, Field(ge=1000, lt=2**63)] | None = None
    """The largest {seed}: by default 2³¹ − 1, or the 10⁶ of fastsimcoal where that is called."""
    inputs: list[str] = Field(default_factory=list)
    """Other files that the results depend on."""


class External(Simulator):
    """Runs commands without a shell, each simulation in a temporary folder of its own."""

    options_model = ExternalOptions
    _checked = False

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        super().__init__(options, context)
        self.place = context.place_of_options
        self.parsed = parse_options(ExternalOptions, options, self.place)
        self.files = [self._existing(name) for name in self.parsed.inputs + self.parsed.templates]
        self.templates = {
            Path(name).name: self._existing(name).read_text("utf-8", "surrogateescape")
            for name in self.parsed.templates
        }
        self.copies: dict[str, Path] = {}
        self.commands = [self._prepare(each) for each in [self.parsed.command, *self.parsed.then]]
        texts = [word for command in self.commands for word in command]
        texts += [*self.templates.values(), self.parsed.output or ""]
        self.placeholders = {
            name for text in texts for _, name in _PLACEHOLDER.findall(text) if name
        }
        scripts = [f.read_text("latin-1") for f in self.files if f.suffix.lower() in _SCRIPTS]
        calls_fastsimcoal = any(map(_FASTSIMCOAL.search, texts + scripts))
        self.max_seed = self.parsed.max_seed or (10**6 if calls_fastsimcoal else 2**31 - 1)
        known = [*context.parameter_names, *_OWN_NAMES]
        for name in sorted(self.placeholders - set(known)):
            raise OptionError(
                self.place,
                f"{unknown('placeholder', name, known)}; double the braces to keep them as text",
            )
        for name in sorted(set(context.parameter_names) & set(_OWN_NAMES)):
            raise OptionError(self.place, f"{{{name}}} has its own meaning; rename the parameter")

    def _existing(self, name: str) -> Path:
        if not (path := self.context.folder / name).is_file():
            raise OptionError(self.place, f"{path} does not exist; paths start at the config")
        return path

    def _prepare(self, command: list[str | int | float]) -> list[str]:
        """Make words that name a file beside the config hold in the working folder.

        Scripts run in place. Any other file is copied, in case the program writes to it.
        """
        words = [str(word) for word in command]
        for index, word in enumerate(words):
            name = word.removeprefix("{folder}/")
            path = self.context.folder / name
            special = name.startswith("/") or word in (*self.templates, self.parsed.output)
            if special or not os.path.isfile(path):  # noqa: PTH113 (a word may be overlong)
                continue
            self.files.append(path)
            if word != name or not index or path.suffix.lower() in _SCRIPTS or ".." in path.parts:
                words[index] = f"{{folder}}/{name}"
            else:
                self.copies[name] = path
        return words

    def check(self, parameters: Parameters) -> None:
        if self._checked:
            return
        self._checked = True
        for command in self.commands:
            program = command[0].replace("{folder}", str(self.context.folder))
            if "{" not in program and not shutil.which(program):
                raise OptionError(
                    self.place,
                    f"cannot run {program!r}; install it, load its module, or make "
                    "it executable. Write each argument as its own item of the list",
                )

    def used_parameters(self) -> set[str]:
        return self.placeholders - set(_OWN_NAMES)

    def input_files(self) -> list[Path]:
        return self.files

    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> Mapping[str, float]:
        values = {name: _format(value) for name, value in parameters.items()}
        values |= {"seed": str(rng.integers(1, self.max_seed + 1)), "model": self.context.model}
        values["folder"] = str(self.context.folder)

        def fill(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: match[1] or values[match[2]], text)

        with tempfile.TemporaryDirectory(prefix="abclocal-") as folder:
            for name, path in self.copies.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, Path(folder, name))
            for name, text in self.templates.items():
                Path(folder, name).write_text(fill(text), "utf-8", "surrogateescape")
            for command in self.commands:
                output = _run([fill(word) for word in command], folder)
            if self.parsed.output is not None:
                if not (path := Path(folder, fill(self.parsed.output))).is_file():
                    raise AbclocalError(f"the program did not write {self.parsed.output}")
                output = path.read_text("utf-8", "replace")
        return read_statistics(output, self.parsed.statistics)


def _format(value: float) -> str:
    """Exactly, and with no decimal point in whole numbers, which many programs insist on."""
    return np.format_float_positional(float(value), trim="-")


def _run(command: list[str], folder: str) -> str:
    result = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if result.returncode:
        last = " | ".join((result.stderr or result.stdout).strip().splitlines()[-5:])[-600:]
        raise AbclocalError(
            f"`{shlex.join(command)}` ended with status {result.returncode}: {last}"
        )
    return result.stdout
