"""The spectra that a config asks for, at its projection."""

import numpy as np

from abcrf_local.popgen.filters.sites import MIN_COPIES
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.spectra import SPECTRA, Spectra, count_cells
from abcrf_local.tables.limits import MAX_COLUMNS


def require_two_copies(setup: Setup, copies: np.ndarray) -> None:
    for name in np.array(setup.sample_names)[copies < MIN_COPIES]:
        raise setup.fault(f"samples.{name}", f"a sample needs {MIN_COPIES} gene copies or more")


def build_spectra(setup: Setup, name: str, called: np.ndarray) -> Spectra:
    """By default, each sample is projected to the size that nine in ten sites reach."""
    given, kind = setup.options.projection, SPECTRA[name]
    usual = np.quantile(called, 0.1, axis=0, method="lower").tolist()
    sizes = []
    for sample, default, most in zip(setup.sample_names, usual, called.max(axis=0), strict=True):
        sizes.append(given if isinstance(given, int) else given.get(sample, default))
        if sizes[-1] > most:
            cause = f"no site has over {most} called gene copies in {sample}; project to fewer"
            raise setup.fault("projection", cause)
    if len(sizes) < kind.n_samples:
        raise setup.fault("statistics", f"{name} needs two samples or more")
    if (cells := count_cells(kind, sizes)) > MAX_COLUMNS // 2:
        cause = f"{name} would have {cells:,} cells; project to fewer gene copies, such as 6"
        raise setup.fault("projection", cause)
    return Spectra(kind, setup.sample_names, sizes)
