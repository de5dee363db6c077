"""The kinds of file that `import` reads. For another, write its opener and list it in OPENERS."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from abcrf_local.diyabc import reference_table as diyabc
from abcrf_local.import_export.labels import LABEL_HEADINGS
from abcrf_local.import_export.options import ImportOptions
from abcrf_local.tables.r_files import read_r_frame
from abcrf_local.tables.sources import Source, from_pandas
from abcrf_local.tables.text import input_files
from abcrf_local.tables.text.blocks import read_rows
from abcrf_local.tables.text.layout import find_layout, read_head
from abcrf_local.tables.text.names import casefolded

DATA_FRAME = "the data frame"


def _open_r(file: str, options: ImportOptions) -> Iterator[Source]:
    yield read_r_frame(Path(file), options.objects).source(file)


def _open_diyabc(file: str, options: ImportOptions) -> Iterator[Source]:
    with input_files.open_bytes(file) as stream:
        yield diyabc.binary_source(stream, Path(file), options.header)


def _open_text(file: str, options: ImportOptions) -> Iterator[Source]:
    input_files.refuse_project_file(file)
    heading = casefolded(options.model_column or "model")
    known = LABEL_HEADINGS if heading.isdecimal() else (*LABEL_HEADINGS, heading)
    with input_files.open_text(file) as handle:
        layout = find_layout(read_head(handle, input_files.place_of(file)), known)
        read = partial(read_rows, handle, layout, jobs=options.jobs)
        if from_diyabc := diyabc.is_text_table(layout):
            read = partial(read, repair=partial(diyabc.fill_blanks, width=len(layout.names)))
        source = Source(layout.place, layout.names, read, layout.sample_column, bool(layout.header))
        if from_diyabc or options.header:
            source = diyabc.described_text_source(source, Path(file), options.header)
        yield source


#: By how the file's name ends. The last takes any other.
OPENERS = {input_files.R_SUFFIXES: _open_r, (".bin", ".bin.gz"): _open_diyabc, ("",): _open_text}


def open_source(file: Any, options: ImportOptions) -> AbstractContextManager[Source]:
    if not isinstance(file, str):
        return nullcontext(from_pandas(file).source(DATA_FRAME))
    opener = next(opener for ends, opener in OPENERS.items() if file.lower().endswith(ends))
    return contextmanager(opener)(file, options)
