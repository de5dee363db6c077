"""Reading the files of one import into a spool, with their columns and models brought together."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.labels import (
    LABEL_HEADINGS,
    ModelNames,
    labels_from_paths,
    read_label_file,
)
from abcrf_local.import_export.options import ImportOptions, find_columns
from abcrf_local.import_export.spool import Spool
from abcrf_local.tables.limits import MAX_COLUMNS, check_limit
from abcrf_local.tables.sources import Block, Labels, Source
from abcrf_local.tables.text.cells import holds_text
from abcrf_local.tables.text.names import casefolded, match_names

_ROW_NAME_HEADINGS = ("", "unnamed: 0", "row.names", "rownames", "rowname")
BY_FILE = "one file each"
_COMPARED_ROWS = 50


class TableImporter:
    """The columns, models and rows of the files read so far."""

    def __init__(self, places: Sequence[str], options: ImportOptions, spool: Spool) -> None:
        self.spool = spool
        self.names: list[str] = []  # of the spool's columns
        self.models = ModelNames(list(dict.fromkeys(options.models)))
        self.parameters: set[str] = set()
        self.statistics: set[str] = set()
        self.left_out: dict[str, str] = {}
        self.label_origin = ""
        self.sources: list[Source] = []
        self._columns: list[set[str]] = []  # of each source
        self._places = places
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

    def check_complete(self, statistics: Sequence[str]) -> None:
        if self._label_file and len(self._label_file.codes) != self.spool.n_rows:
            raise self._label_count_error(f"{self.spool.n_rows:,}")
        for source, columns in zip(self.sources, self._columns, strict=True):
            if lacking := [name for name in statistics if name not in columns]:
                raise InputError(
                    f"{source.place} lacks {listing(lacking)}, which other files have; leave "
                    "them out with --drop, or declare them with --parameters"
                )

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
        wishes["column to drop"] = options.drop
        if len(self.sources) == len(self._places):  # now a typing error can be told
            every_name = [name for each in reversed(self.sources) for name in each.names]
            for kind, patterns in wishes.items():
                find_columns(patterns, list(dict.fromkeys(every_name)), source.place, kind)
        parameters, statistics, dropped = (
            set(find_columns(patterns, source.names, source.place)) for patterns in wishes.values()
        )
        self.parameters |= parameters | (set(source.parameters) - statistics)
        self.statistics |= statistics or set(source.statistics)
        columns = []
        for column, name in enumerate(source.names):
            if column == label_column:
                continue
            if name in dropped:
                self.left_out[name or f"column {column + 1}"] = "--drop"
            elif casefolded(name) in _ROW_NAME_HEADINGS:
                self.left_out[name or f"column {column + 1}"] = "no name" if column else "row names"
            elif name not in parameters and holds_text(source.first_cells(column)):
                self.left_out[name] = "text"
            elif self._label_file and casefolded(name) in LABEL_HEADINGS:
                self.left_out[name] = "labels"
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
