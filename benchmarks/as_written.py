"""Scenarios without the background, for the benchmarks that measure something else."""

from pathlib import Path

import abcrf_local

NONE = {"background": "none"}


def as_written(config):
    loaded = abcrf_local.load_config(config)
    return loaded.overridden(options=loaded.document.options | NONE)


def init_as_written(template, folder, **keywords):
    abcrf_local.init(template, folder, **keywords)
    path = Path(folder, "abclocal.yaml")
    path.write_text(path.read_text().replace("\noptions:\n", "\noptions:\n  background: none\n", 1))
