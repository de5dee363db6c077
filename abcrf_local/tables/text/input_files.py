"""Opening the files that users bring: plain or gzipped, or standard input."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from abcrf_local.errors import InputError
from abcrf_local.tables.limits import MAX_LINE_BYTES, check_limit

R_SUFFIXES = (".rds", ".rdata", ".rda")
_GZIP = b"\x1f\x8b"
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save the table in it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the table in it as CSV",
    b"\x89HDF": "an HDF5 file, not text; abclocal's own tables need no import",
    b"PAR1": "a Parquet file; save its table as CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
}


def place_of(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def is_r_file(path: str | Path) -> bool:
    return str(path).lower().endswith(R_SUFFIXES)


def refuse_project_file(path: str | Path) -> None:
    """Name the right command for a file that is no table of statistics."""
    name = Path(path).name.lower().removesuffix(".gz")
    if name.endswith((".vcf", ".bcf", ".snp", ".mss", ".gen")):
        raise InputError(f"{path} holds genotypes; `abclocal summarize` gives their statistics")
    if name in ("headerrf.txt", "header.txt"):
        raise InputError(
            f"{path} is DIYABC's header; import the reftableRF.bin beside it, or convert the "
            "project with `abclocal init --from-diyabc`"
        )


@contextmanager
def open_bytes(path: str | Path) -> Iterator[Any]:
    """The file's bytes, unpacked. It is opened once, so it may be a pipe."""
    with ExitStack() as stack:
        stream: Any
        try:
            if str(path) == "-":
                stream = io.BufferedReader(sys.stdin.buffer)
                stack.callback(stream.detach)
            else:
                stream = stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise InputError(f"{path}: cannot read it ({error.strerror}); check the path") from None
        if stream.peek(2).startswith(_GZIP):
            stream = stack.enter_context(gzip.open(stream))
        try:
            yield stream
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(
                f"{place_of(path)}: the gzip file is cut short or damaged ({error}); copy it again"
            ) from None


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    with open_bytes(path) as stream:
        for signature, description in _NOT_TEXT.items():
            if stream.peek(8).startswith(signature):
                raise InputError(f"{place_of(path)} is {description}")
        text = io.TextIOWrapper(stream, encoding="utf-8-sig")
        try:
            yield text
        except UnicodeDecodeError:
            raise InputError(f"{place_of(path)} is not UTF-8 text; save it as UTF-8") from None
        finally:
            text.detach()


def read_line(handle: TextIO, place: str) -> str:
    line = handle.readline(MAX_LINE_BYTES + 1)
    check_limit(len(line), MAX_LINE_BYTES, "characters on a line", place)
    return line
