"""A model that another program simulates, such as SLiM or fastsimcoal."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from abcrf_local.errors import AbclocalError, InputError, unknown
from abcrf_local.plugins.options import Options, parse_options
from abcrf_local.plugins.simulator import Context, Parameters, Simulator

_PLACEHOLDER = re.compile(r"\{(\{[^\W\d][\w.]*\})\}|\{([^\W\d][\w.]*)\}")  # {{text}} or {name}
_OWN_NAMES = ("seed", "model", "folder")
_MISSING = ("na", "null", "none", "")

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
    """Their names, if the output is bare numbers."""
    inputs: list[str] = Field(default_factory=list)
    """Other files that the results depend on."""


class External(Simulator):
    """Runs commands without a shell, each simulation in a temporary folder of its own."""

    options_model = ExternalOptions

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        super().__init__(options, context)
        self.place = f"{context.place}.options"
        self.parsed = parse_options(ExternalOptions, options, self.place)
        self.files = [self._existing(name) for name in self.parsed.inputs + self.parsed.templates]
        self.templates = {
            Path(name).name: self._existing(name).read_text("utf-8", "surrogateescape")
            for name in self.parsed.templates
        }
        self.commands = [self._prepare(each) for each in [self.parsed.command, *self.parsed.then]]
        texts = [word for command in self.commands for word in command]
        texts += [*self.templates.values(), self.parsed.output or ""]
        self.placeholders = {
            name for text in texts for _, name in _PLACEHOLDER.findall(text) if name
        }
        known = [*context.parameter_names, *_OWN_NAMES]
        for name in sorted(self.placeholders - set(known)):
            raise InputError(
                f"{self.place}: {unknown('placeholder', name, known)}; "
                "double the braces to keep them as text"
            )
        for name in sorted(set(context.parameter_names) & set(_OWN_NAMES)):
            raise InputError(f"{self.place}: {{{name}}} has its own meaning; rename the parameter")

    def _existing(self, name: str) -> Path:
        if not (path := self.context.folder / name).is_file():
            raise InputError(f"{self.place}: {path} does not exist; paths start at the config")
        return path

    def _prepare(self, command: list[str | int | float]) -> list[str]:
        """Words that name a file beside the config become paths that hold in any folder."""
        words = []
        for word in map(str, command):
            path = self.context.folder / word.removeprefix("{folder}/")
            beside = not Path(word).is_absolute() and word not in self.templates
            if beside and word != self.parsed.output and os.path.isfile(path):  # noqa: PTH113
                self.files.append(path)
                word = "{folder}/" + word.removeprefix("{folder}/")
            words.append(word)
        return words

    def check(self, parameters: Parameters) -> None:
        for command in self.commands:
            program = command[0].replace("{folder}", str(self.context.folder))
            if "{" not in program and not shutil.which(program):
                raise InputError(
                    f"{self.place}: cannot run {program!r}; install it, load its module, or make "
                    "it executable. Write each argument as its own item of the list"
                )

    def used_parameters(self) -> set[str]:
        return self.placeholders - set(_OWN_NAMES)

    def input_files(self) -> list[Path]:
        return self.files

    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> Mapping[str, float]:
        values = {name: _format(value) for name, value in parameters.items()}
        values |= {"seed": str(rng.integers(1, 2**31)), "model": self.context.model}
        values["folder"] = str(self.context.folder)

        def fill(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: match[1] or values[match[2]], text)

        with tempfile.TemporaryDirectory(prefix="abclocal-") as folder:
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


def read_statistics(output: str, names: list[str] | None = None) -> dict[str, float]:
    """Read the end of a program's output; whatever precedes the statistics is ignored."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    pairs: list[tuple[str, Any]] = []
    if names is not None:
        words = [word for line in lines[-len(names) :] for word in _words(line)]
        one_line = _words(lines[-1]) if lines else []
        values = one_line if len(one_line) > 1 or len(names) == 1 else words
        pairs = list(zip(names, values, strict=True)) if len(values) == len(names) else []
    elif lines and lines[-1].endswith("}"):
        start = max((i for i, line in enumerate(lines) if line.startswith("{")), default=0)
        with suppress(ValueError):
            pairs = json.loads("".join(lines[start:]), object_pairs_hook=list)
    elif lines and all(map(_is_number, values := _words(lines[-1]))):
        header = _words(lines[-2]) if len(lines) > 1 else []
        if len(header) == len(values) and not any(map(_is_number, header)):
            pairs = list(zip(header, values, strict=True))
    else:
        rows = (_words(re.sub(r"\s*[=:]\s*(?=\S+$)", " ", line)) for line in reversed(lines))
        tail = takewhile(lambda row: len(row) == 2 and _is_number(row[1]), rows)
        pairs = [(name, value) for name, value in tail][::-1]
    if not pairs or len(dict(pairs)) < len(pairs) or not all(_is_number(str(v)) for _, v in pairs):
        expected = (
            f"{len(names)} numbers"
            if names
            else "a line of names and a line of values, `name value` lines, or a JSON object, "
            "with each name once (for bare numbers, list the names under `statistics`)"
        )
        raise AbclocalError(f"the output must end with {expected}, not {output.strip()[-200:]!r}")
    return {name: _number(str(value)) for name, value in pairs}


def _words(line: str) -> list[str]:
    separator = next((each for each in "\t;," if each in line), " ")
    return [
        word.strip()
        for word in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _number(word: str) -> float:
    return np.nan if word.lower() in _MISSING else float(word)


def _is_number(word: str) -> bool:
    try:
        _number(word)
    except ValueError:
        return False
    return True
