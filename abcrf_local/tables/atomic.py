"""Replacing a file all at once, so that a killed job leaves the old one or the new one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abcrf_local.errors import InputError


def refuse_existing(path: str | Path, force: bool, other: str = "another --out") -> None:
    if not force and Path(path).exists():
        raise InputError(f"{path} exists; give --force to replace it, or {other}")


@contextmanager
def replacing(path: str | Path, *, force: bool = True) -> Iterator[Path]:
    """Yield an empty sibling of `path` to write to, which takes its place on success.

    Without `force`, a file at `path` is refused, even one that appears in the meantime.
    """
    refuse_existing(path, force)
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or /dev/null is never replaced
        yield Path(path)
        return
    target = Path(path).resolve()  # a symbolic link keeps pointing at the result
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    except OSError as error:
        cause = f"cannot write in {target.parent} ({error.strerror})"
        raise InputError(f"{path}: {cause}; give another --out") from None
    try:
        yield draft
        _sync(draft)
        if force or not _link(draft, target):
            refuse_existing(path, force)
            draft.replace(target)
        with suppress(OSError):  # not every file system syncs folders
            _sync(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _link(draft: Path, target: Path) -> bool:
    """Unlike a rename, this fails if the target exists, or if the file system has no links."""
    try:
        target.hardlink_to(draft)
    except OSError:
        return False
    return True


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
