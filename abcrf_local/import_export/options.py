"""What users can tell `import` about their files."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.import_export.labels import LABEL_HEADINGS
from abcrf_local.tables.selection import Patterns, split_patterns
from abcrf_local.tables.sources import Source
from abcrf_local.tables.text.names import as_option, match_names

NONE = "none"  # as COLUMNS, unless one is so named


@dataclass(frozen=True)
class ImportOptions:
    model_column: str | None = None
    parameters: Sequence[str] = ()
    statistics: Sequence[str] = ()
    drop: Sequence[str] = ()
    replicates: Sequence[str] = ()
    labels: Path | None = None
    models: Sequence[str] = ()
    model_prior: str | None = None
    header: Path | None = None
    objects: Sequence[str] = ()
    jobs: int = 1

    def label_column(self, source: Source) -> int | None:
        """The place of the source's column of labels, if it has one."""
        if self.labels:
            return None
        if self.model_column not in (None, "model"):
            found = find_columns([self.model_column], source.names, source.place, "model column")
            if len(found) != 1:
                raise InputError(
                    f"{source.place}: --model-column matches {listing(found) or 'no column'}"
                )
            return source.names.index(found[0])
        matches = match_names(LABEL_HEADINGS, source.names)
        return next((matches[name][0] for name in LABEL_HEADINGS if name in matches), None)


@dataclass(frozen=True)
class Command:
    """An import, which prints as its command line."""

    files: Sequence[str]
    out: str | Path
    options: ImportOptions
    force: bool = False

    def __str__(self) -> str:
        given = self.options
        single = {"out": self.out, "model-column": given.model_column, "labels": given.labels}
        single |= {"header": given.header, "model-prior": given.model_prior}
        lists = {"parameters": given.parameters, "statistics": given.statistics, "drop": given.drop}
        lists |= {"replicates": given.replicates, "object": given.objects, "models": given.models}
        options = {flag: [str(value)] for flag, value in single.items() if value} | lists
        words = [as_option(f"--{flag}", values) for flag, values in options.items() if values]
        words += ["--force"] if self.force else []
        return " ".join(["abclocal import", shlex.join(self.files), *words])

    def with_parameters(self, names: Sequence[str]) -> "Command":
        declared = [name for name in self.options.parameters if name != NONE]
        return replace(self, options=replace(self.options, parameters=[*declared, *names]))


def as_list(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else [str(entry) for entry in patterns or ()]


def model_list(models: Patterns) -> list[str]:
    """One comma-separated list, or several names that are taken as they are."""
    entries = as_list(models)
    return list(split_patterns(entries, ())) if len(entries) == 1 else entries


def find_columns(
    patterns: Iterable[str], names: Sequence[str], place: str, kind: str | None = None
) -> list[str]:
    """The columns meant by names, globs, positions (from 1) or ranges of positions.

    Given the `kind` of column sought, a pattern that matches none is refused.
    """
    found: list[str] = []
    known = set(names)
    for pattern in split_patterns(patterns, known):
        span = re.fullmatch(r"(\d{1,9})(?:([-:])(\d{1,9})?)?", pattern)
        if pattern in known:
            matched = [pattern]
        elif span:
            first, last = int(span[1]), int(span[3] or (len(names) if span[2] else span[1]))
            matched = list(names[first - 1 : last]) if first >= 1 and last <= len(names) else []
        else:
            matched = [names[i] for i in match_names([pattern], names).get(pattern, [])]
            matched = matched or [name for name in names if fnmatchcase(name, pattern)]
        if kind and not matched and pattern != NONE:
            raise InputError(f"{place}: {unknown(kind, pattern, filter(None, names))}")
        found += matched
    return found
