"""What a command may replace: never its input, and simulations only with other simulations."""

import os
from collections.abc import Iterable
from pathlib import Path

from abcrf_local.errors import InputError
from abcrf_local.tables.atomic import refuse_existing
from abcrf_local.tables.hdf5 import file_kind


def check_output(
    out: str | Path, inputs: Iterable[object], force: bool, kind: str | None = None
) -> None:
    """Refuse, before any work, to write a file of this `kind` ("table", "fit" or other) at `out`.

    Inputs that are not paths are ignored. An earlier fit is replaced without `force`.
    """
    if not Path(out).is_file():
        return
    for path in inputs:
        if isinstance(path, str | os.PathLike) and Path(path).exists() and Path(out).samefile(path):
            raise InputError(f"{out} is an input of this command; give another --out")
    found = kind_of(out)
    if found == "table" != kind:
        raise InputError(f"{out} is a reference table, which would be lost; give another --out")
    refuse_existing(out, force or found == "fit" == kind)


def kind_of(path: str | Path) -> str | None:
    """Which of our HDF5 files this is, if it is one."""
    try:
        return file_kind(path)
    except InputError:
        return None
