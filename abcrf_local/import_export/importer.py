"""Reading the files of one import into a spool, with their columns and models brought together."""

import hashlib
from collections import Counter
from dataclasses import replace

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.labels import (
    LABEL_HEADINGS,
    ModelNames,
    labels_from_paths,
    read_label_file,
)
from abcrf_local.import_export.options import Command, find_columns
from abcrf_local.import_export.roles import (
    ERROR_PARAMETER,
    are_these_parameters,
    numbers_rows,
    which_are_parameters,
)
from abcrf_local.import_export.spool import Spool
from abcrf_local.tables.limits import MAX_COLUMNS, check_limit
from abcrf_local.tables.sources import Block, Labels, Source
from abcrf_local.tables.text.cells import holds_text
from abcrf_local.tables.text.names import casefolded, match_names

_ROW_NAME_HEADINGS = ("", "unnamed: 0", "row.names", "rownames", "rowname")
BY_FILE = "one file each"
_COUNTER = "row numbers"
_COMPARED_ROWS = 50


class TableImporter:
    """The columns, models and rows of the files read so far."""

    def __init__(self, command: Command, spool: Spool) -> None:
        options = command.options
        self.spool = spool
        self.names: list[str] = []  # of the spool's columns
        self.models = ModelNames(list(dict.fromkeys(options.models)))
        self.parameters: set[str] = set()
        self.statistics: set[str] = set()
        self.replicates: set[str] = set()  # the columns that number the draws
        self.left_out: dict[str, str] = {}
        self.label_origin = ""
        self.sources: list[Source] = []
        self._columns: list[set[str]] = []  # of each source
        self._command = command
        self._places = command.files
        self._options = options
        self._label_file = read_label_file(options.labels) if options.labels else None
        self._beginnings: dict[bytes, str] = {}

    def add(self, source: Source) -> None:
        source = self._in_known_spelling(source)
        self.sources.append(source)
        label_column = self._options.label_column(source)
        self._note_label_origin(source, label_column)
        columns = self._numeric_columns(source, label_column)
        names = [source.names[column] for column in columns]
        self._require_roles(source, names)
        self._columns.append(set(names))
        self.names = list(dict.fromkeys(self.names + names))
        check_limit(len(self.names), MAX_COLUMNS, "columns", source.place)
        n_rows = 0
        for block in (block for block in source.read(label_column, columns) if len(block.values)):
            codes = self.models.encode(self._labels(block), source.place, n_rows)
            if not n_rows:
                self._refuse_copy(source, codes, block.values)
            self.spool.append(codes, names, block.values)
            n_rows += len(codes)
        if not n_rows:
            raise InputError(f"{source.place} has no rows; it needs one per simulation")

    def roles(self) -> tuple[list[str], list[str]]:
        """The parameters and the statistics, once every row has been seen.

        If any statistics are declared, no other column is one.
        """
        if self._label_file and len(self._label_file.codes) != self.spool.n_rows:
            raise self._label_count_error(f"{self.spool.n_rows:,}")
        present = self.spool.present.values()
        parameters, statistics = [], []
        for name in self.names:
            if name in self.parameters:
                parameters.append(name)
            elif name in self.replicates:
                self.left_out[name] = "--replicates"
            elif name in self.statistics:
                statistics.append(name)
            elif not any(name in columns for columns in present):
                self.left_out[name] = "no values"
            else:
                (parameters if self.statistics else statistics).append(name)
        self._check_statistics(statistics)
        return parameters, statistics

    def _check_statistics(self, names: list[str]) -> None:
        if lacking := [name for name in names if not all(name in own for own in self._columns)]:
            place = next(
                s.place
                for s, own in zip(self.sources, self._columns, strict=True)
                if lacking[0] not in own
            )
            cause = f"not every file has {listing(lacking)}: {place} lacks {lacking[0]}"
            raise InputError(are_these_parameters(cause, lacking, self._command))
        present, places = self.spool.present.values(), listing(self._places)
        partial = [name for name in names if not all(name in own for own in present)]
        if partial and not self.statistics:
            cause = f"{places}: some models have no value at all of {listing(partial)}"
            raise InputError(
                f"{are_these_parameters(cause, partial, self._command)}\n"
                f"If they are statistics, run\n  {self._command} --statistics '*'"
            )
        if not names:
            raise InputError(
                f"{places}: no column is left as a statistic; name them with --statistics"
            )

    def _require_roles(self, source: Source, names: list[str]) -> None:
        """Before any row is read, since that may take long."""
        options = self._options
        declared = (
            options.parameters or options.statistics or source.parameters or source.statistics
        )
        names = [name for name in names if name not in self.replicates]
        if not declared and len(names) > 1:
            raise which_are_parameters(source.place, names, self._command)

    def _in_known_spelling(self, source: Source) -> Source:
        """The source with each column named as in earlier files."""
        check_limit(len(source.names) - 2, MAX_COLUMNS, "columns", source.place)
        for name, count in Counter(filter(None, source.names)).most_common(1):
            if count > 1:
                raise InputError(f"{source.place}: {count} columns are named {name!r}; rename them")
        first = self.sources[0] if self.sources else source
        named = source.has_header and first.has_header
        if not named and (source.names != first.names or source.has_header != first.has_header):
            raise InputError(
                f"{source.place} has {len(source.names)} columns and {first.place} has "
                f"{len(first.names)}, with no header to match them by; give both files a header"
            )
        names = list(source.names)
        for name, places in match_names(self.names, names).items():
            if len(places) == 1:
                names[places[0]] = name
        return replace(source, names=names)

    def _note_label_origin(self, source: Source, label_column: int | None) -> None:
        if label_column is not None:
            origin = f"column {source.names[label_column] or label_column + 1}"
        elif self._label_file:
            origin = f"the labels in {self._options.labels}"
        elif len(self._places) > 1 or len(self._options.models) == 1:
            origin = BY_FILE
        else:
            found = f"its columns are {listing(source.names)}" if source.has_header else "no header"
            raise InputError(
                f"{source.place} has no column named 'model' ({found}); give the labels' column "
                "with --model-column NAME or POSITION, their file with --labels, or one file per "
                "model. If all rows come from one model, name it with --models NAME"
            )
        if self.label_origin and origin.split()[0] != self.label_origin.split()[0]:
            raise InputError(
                f"only one of {self._places[0]} and {source.place} has a column of labels; "
                "give it to both or to neither"
            )
        self.label_origin = self.label_origin or origin

    def _numeric_columns(self, source: Source, label_column: int | None) -> list[int]:
        """Note the roles that are declared, and leave out what can have none."""
        options = self._options
        wishes = {"parameter": options.parameters, "statistic": options.statistics}
        wishes |= {"column to drop": options.drop, "column of replicates": options.replicates}
        if len(self.sources) == len(self._places):  # now a typing error can be told
            every_name = [name for each in reversed(self.sources) for name in each.names]
            for kind, patterns in wishes.items():
                find_columns(patterns, list(dict.fromkeys(every_name)), source.place, kind)
        parameters, statistics, dropped, replicates = (
            set(find_columns(patterns, source.names, source.place)) for patterns in wishes.values()
        )
        known = {*source.parameters, *filter(ERROR_PARAMETER.fullmatch, source.names)}
        self.parameters |= parameters | (known - statistics)
        self.replicates |= replicates
        self.statistics |= statistics or set(source.statistics)
        columns = []
        for column, name in enumerate(source.names):
            if column == label_column:
                continue
            first_cells = source.first_cells(column)
            is_declared = name in self.parameters or name in self.statistics or name in self.names
            if name in replicates:
                columns.append(column)
            elif name in dropped:
                self.left_out[name or f"column {column + 1}"] = "--drop"
            elif casefolded(name) in _ROW_NAME_HEADINGS:
                self.left_out[name or f"column {column + 1}"] = "no name" if column else "row names"
            elif name not in parameters and holds_text(first_cells):
                self.left_out[name] = "text"
            elif self._label_file and casefolded(name) in LABEL_HEADINGS:
                self.left_out[name] = "labels"
            elif not is_declared and (
                self.left_out.get(name) == _COUNTER or numbers_rows(name, first_cells)
            ):
                self.left_out[name] = _COUNTER
            else:
                columns.append(column)
        if not columns:
            raise InputError(f"{source.place} has no column of numbers to serve as a statistic")
        return columns

    def _labels(self, block: Block) -> Labels:
        n_rows = len(block.values)
        if block.labels:
            return block.labels
        if self._label_file:
            codes = self._label_file.codes[self.spool.n_rows : self.spool.n_rows + n_rows]
            if len(codes) < n_rows:
                raise self._label_count_error("more")
            return Labels(self._label_file.texts, codes)
        names = self._options.models or labels_from_paths(self._places)
        if len(names) != len(self._places):
            raise InputError(f"--models has {len(names)} names for {len(self._places)} files")
        return Labels([names[len(self.sources) - 1]], np.zeros(n_rows, np.int32))

    def _label_count_error(self, n_rows: str) -> InputError:
        assert self._label_file
        return InputError(
            f"{self._options.labels} has {len(self._label_file.codes):,} labels for {n_rows} rows "
            f"in {listing(self._places)}; give one label per row"
        )

    def _refuse_copy(self, source: Source, codes: np.ndarray, values: np.ndarray) -> None:
        beginning = codes[:_COMPARED_ROWS].tobytes() + values[:_COMPARED_ROWS].tobytes()
        digest = hashlib.sha256(beginning).digest()
        if digest in self._beginnings:
            raise InputError(
                f"{source.place} starts with the same simulations as {self._beginnings[digest]}; "
                "were they run with one seed? Leave one out"
            )
        self._beginnings[digest] = source.place
