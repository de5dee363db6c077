"""The inputs of a version 1 fit, which kept its rows as at most 4,096 levels per statistic."""

from typing import Any

import h5py
import numpy as np

from abcrf_local.tables.hdf5 import read_json

_ODD_VALUES = (np.nan, np.inf, -np.inf)


def read_rows_and_inputs(file: h5py.File) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """As version 2 stores them. Version 1 kept no parameters."""
    basis = file["fit/basis"]
    settings, question, features = (
        read_json(basis[name], "plain") for name in ("settings", "question", "features")
    )
    labels, statistics = basis["labels"][...], _statistics(basis, features)
    rows = {"labels": labels, "statistics": statistics, "parameters": statistics[:, :0]}
    return rows, {
        "models": question["models"],
        "statistic_names": features["statistic_names"],
        "parameter_names": [],
        "model_prior": basis["question/model_prior"][...].tolist(),
        "settings": settings,
        "groups": question["groups"],
        "provenance": read_json(file["fit"], "plain")["provenance"],
    }


def _statistics(basis: h5py.Group, features: dict[str, Any]) -> np.ndarray:
    """The binned columns are the statistics used, then a flag for each kind of odd value."""
    names, used, flags = features["statistic_names"], features["used"], features["flags"]
    levels = basis["binned/levels"][...]
    columns = (own[codes] for own, codes in zip(levels, basis["binned/codes"], strict=True))
    values = np.zeros((len(basis["labels"]), len(names)))
    for j in used:
        values[:, j] = next(columns)
    for name, constant in features["constants"].items():
        values[:, names.index(name)] = constant
    for name, twin in features["duplicates"].items():
        values[:, names.index(name)] = values[:, names.index(twin)]
    for j, kind in np.argwhere(basis["features/seen"][...]).tolist():
        rows = next(columns) > 0 if [j, kind] in flags else slice(None)  # unflagged: in every row
        values[rows, j] = _ODD_VALUES[kind]
    return values
