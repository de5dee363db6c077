"""Recording which content a file had, so that an edit shows later at little cost."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NotRequired, TypedDict

from abcrf_local.errors import InputError

# Smaller files are always read: a quick edit can leave a file's size and time as they were.
_LARGE_BYTES = 1 << 24


class Stamp(TypedDict):
    path: str  # absolute, or from the folder that its record names
    sha256: str
    size_and_time: NotRequired[list[int]]  # of a large file


#: By the name that a config gives them, which with a `*` stands for several.
NamedFiles = dict[str, list[Stamp]]


def stamp(path: str | Path, folder: Path = Path()) -> Stamp:
    file = folder / path
    made = Stamp(path=str(path), sha256=digest(file))
    if quick := size_and_time(file):
        made["size_and_time"] = quick
    return made


def distinct(stamps: Iterable[Stamp]) -> list[Stamp]:
    """One for each content that each file has had."""
    return list({(each["path"], each["sha256"]): each for each in stamps}.values())


def changed_files(stamps: list[Stamp], folder: Path = Path()) -> list[Path]:
    """Those that are still there, but with other content."""
    files = ((folder / recorded["path"], recorded) for recorded in stamps)
    return [file for file, recorded in files if file.is_file() and not has_content(file, recorded)]


def has_content(file: Path, recorded: Stamp) -> bool:
    quick, known = size_and_time(file), recorded.get("size_and_time")
    if quick and known and (quick == known or quick[0] != known[0]):
        return quick == known
    return digest(file) == recorded["sha256"]


def size_and_time(file: Path) -> list[int] | None:
    """What stands in for the content of a large file."""
    status = file.stat()
    return [status.st_size, status.st_mtime_ns] if status.st_size >= _LARGE_BYTES else None


def digest(file: Path) -> str:
    try:
        quick = size_and_time(file)
        return _large_digest(file.resolve(), *quick) if quick else _digest(file)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; the analysis depends on it") from None


def place_of_file(file: Path) -> Path:
    """The absolute path. A symbolic link stays in its own folder."""
    return file.parent.resolve() / file.name


def path_from(folder: Path, file: Path) -> str:
    """A path that still holds when the whole project has moved."""
    return os.path.relpath(place_of_file(file), folder.resolve())


def path_beside(file: Path, relative: str) -> Path:
    """Where a path that `file` recorded leads now.

    A link may lead into another study, or only to the disk that has room for the file.
    """
    here, there = (
        Path(os.path.normpath(each.parent / relative))
        for each in (place_of_file(file), file.resolve())
    )
    return there if there.exists() and there.resolve() != here.resolve() else here


@cache
def _large_digest(file: Path, _size: int, _time: int) -> str:
    return _digest(file)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
