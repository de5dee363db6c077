"""A fit from `explore` as an HDF5 file. docs/formats.md gives the layout.

It holds the networks and not the rows, so another network needs another format version.
"""

from typing import Any

import h5py
import numpy as np

from abcrf_local.exploring.fitting import HistoryFit
from abcrf_local.exploring.inputs import Inputs, Reach
from abcrf_local.exploring.targets import Knowledge
from abcrf_local.tables.hdf5 import read_json, write_array, write_json


def write_histories(file: h5py.File, fit: HistoryFit) -> None:
    summary = fit.summary
    groups = {"scaling": vars(fit.inputs), "reach": vars(fit.reach)}
    groups |= {f"networks/{number}": each for number, each in enumerate(fit.networks)}
    write_json(file, "summary", summary | {"warnings": [w["code"] for w in summary["warnings"]]})
    write_json(
        file,
        "inputs",
        {"statistic_names": fit.statistic_names, "summary": summary, "provenance": fit.provenance},
    )
    write_array(file, "calibration", fit.calibration)
    for name, arrays in groups.items():
        group = file.create_group(name)
        for key, array in arrays.items():
            write_array(group, key, array)


def read_histories(file: h5py.File) -> HistoryFit:
    def arrays(group: h5py.Group) -> dict[str, np.ndarray]:
        return {name: each[...] for name, each in group.items()}

    inputs: dict[str, Any] = read_json(file, "inputs")
    return HistoryFit(
        Knowledge.of(inputs["provenance"]["table"]),
        tuple(inputs["statistic_names"]),
        Inputs(**arrays(file["scaling"])),
        [*map(arrays, file["networks"].values())],
        Reach(**arrays(file["reach"])),
        file["calibration"][...],
        inputs["summary"],
        inputs["provenance"],
    )
