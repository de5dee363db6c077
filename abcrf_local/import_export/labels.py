"""From the labels in users' files to the names of models."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.tables.limits import MAX_MODELS, check_limit
from abcrf_local.tables.r_files import read_r_frame
from abcrf_local.tables.sources import Labels, encode_labels
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.input_files import is_r_file, open_text, read_line
from abcrf_local.tables.text.layout import read_head
from abcrf_local.tables.text.names import casefolded, clean

#: What the column of labels is called, in order of preference.
LABEL_HEADINGS = ("model", "scenario", "modindex", "models", "scenarios", "label", "labels")
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")


class ModelNames:
    """Numbers the models as their labels turn up. `declared` fixes their spelling and order."""

    def __init__(self, declared: Sequence[str] = ()) -> None:
        self.names = list(declared)
        self._declared = bool(declared)
        self._codes = {name: code for code, name in enumerate(declared)}
        self._lookalikes = {_essence(name): name for name in declared}

    def encode(self, labels: Labels, place: str, first_row: int) -> np.ndarray:
        codes = np.zeros(len(labels.texts), np.int32)
        for code in np.flatnonzero(np.bincount(labels.codes)).tolist():
            row = int(np.argmax(labels.codes == code))
            codes[code] = self._code(labels.texts[code], f"{place}, row {first_row + row + 1}")
        return codes[labels.codes]

    def in_order(self, counts: Mapping[int, int], place: str) -> dict[str, int]:
        """The rows of each model, as declared or else sorted by name with numbers by value."""
        rows = {name: counts.get(code, 0) for code, name in enumerate(self.names)}
        if self._declared:
            return rows
        for name, count in rows.items():
            if count == 1 and casefolded(name) in _SUMMARY_ROWS:
                raise InputError(f"{place}: the row {name!r} is no simulation; remove it")
        return {name: rows[name] for name in sorted(rows, key=_natural)}

    def _code(self, text: str, place: str) -> int:
        name = clean(text)
        if name in self._codes:
            return self._codes[name]
        if name == "" or name.upper() in ("NA", "NAN"):
            raise InputError(f"{place}: the model is missing; give it, or remove the row")
        if re.search(r"[\x00-\x1f\x7f]", name):
            raise InputError(f"{place}: the model {name!r} holds a control character; remove it")
        name = _without_zero_fraction(name)
        twin = self._lookalikes.setdefault(_essence(name), name)
        if self._declared and twin not in self._codes:
            raise InputError(f"{place}: {unknown('model', name, self.names)}; add it to --models")
        if twin != name and not self._declared:
            raise InputError(
                f"{place}: are {name!r} and {twin!r} one model or two? Correct the label, or list "
                "the models with --models"
            )
        if twin not in self._codes:
            check_limit(len(self.names) + 1, MAX_MODELS, "models (is --model-column right?)", place)
            self._codes[twin] = len(self.names)
            self.names.append(twin)
        return self._codes[twin]


def labels_from_paths(paths: Sequence[str]) -> list[str]:
    """The models of files that hold one each: the files' names, or else their folders'."""
    stems = [Path(re.sub(r"\.gz$", "", path, flags=re.I)).stem for path in paths]
    for names in (stems, [Path(path).absolute().parent.name for path in paths]):
        if len(set(names)) == len(names):
            return names
    raise InputError(f"{listing(paths)}: name the model of each file, in order, with --models")


def read_label_file(path: Path) -> Labels:
    """One label per line or all on one line, perhaps with a heading and R's row names."""
    if is_r_file(path):
        frame = read_r_frame(path)
        return encode_labels(frame.texts(_label_place(frame.names)))
    labels = encode_labels(_label_texts(path))
    if len(labels.codes) > 1 and np.count_nonzero(labels.codes == 0) == 1:  # a heading
        return Labels(labels.texts, labels.codes[1:])
    return labels


def _label_texts(path: Path) -> Iterator[str]:
    with open_text(path) as handle:
        head = read_head(handle, str(path))
        separator, rows = head.separator, [cells.without_padding(row.cells) for row in head.rows]
        if len(rows) == 1:
            yield from rows[0]
            return
        widths = set(map(len, rows[1:]))
        numbered = len({row[0] for row in rows[1:]}) == len(rows) - 1
        width = max(widths)
        if (separator == cells.SPACES and not numbered) or 1 in widths:
            separator, width = "\t", 1  # the marks are part of the labels
        column = _label_place(rows[0]) if width > 1 else -1
        rest = iter(partial(read_line, handle, head.place), "")
        for line in filter(str.strip, chain(head.lines, rest)):
            row = cells.without_padding(cells.split_line(line, separator), width)
            yield row[column] if -column <= len(row) else ""


def _label_place(headings: Sequence[str]) -> int:
    """Counted from the end, where R's short header and its rows line up."""
    places = (i for i, heading in enumerate(headings) if casefolded(heading) in LABEL_HEADINGS)
    return next(places, len(headings) - 1) - len(headings)


def _without_zero_fraction(name: str) -> str:
    """4.0 and 4.000e+00 are model 4."""
    if not cells.is_number(name) or not re.search(r"[.,]", name):
        return name
    value = float(name.replace(",", ".").replace("−", "-"))
    return str(int(value)) if value.is_integer() else name


def _essence(name: str) -> str:
    return casefolded(name).rstrip(". ")


def _natural(name: str) -> list[tuple[int, str]]:
    parts = re.split(r"(\d+)", name)
    return [
        (len(part.lstrip("0")) if i % 2 else 0, part.lstrip("0")) for i, part in enumerate(parts)
    ]
