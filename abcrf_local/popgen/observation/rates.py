"""The rates of error in a marker set: parameters of every model, with priors of their own."""

from typing import Any

import numpy as np
from numpy.random import Generator

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.setup import Setup

# Each reaches from a rate that no statistic can see to that of a poor data set.
DEFAULT_PRIORS = {
    "miscall_rate": {"log_uniform": [1e-5, 0.03]},
    "dropout_rate": {"log_uniform": [1e-3, 0.6]},
    "false_snp_share": {"log_uniform": [1e-3, 0.4]},
    "singleton_loss": {"log_uniform": [1e-3, 0.9]},
    "paralog_share": {"log_uniform": [1e-5, 0.1]},
    "imputed_share": {"beta": [0.3, 3], "high": 0.6},  # under 0.2% in a quarter of the data sets
    "null_allele_rate": {"log_uniform": [1e-3, 0.3]},
    "base_error_rate": {"log_uniform": [1e-7, 1e-3]},
    "error_spread": {"uniform": [0, 1]},
}
_OF_DIPLOIDS = {"dropout_rate", "paralog_share", "null_allele_rate"}
MAX_RATE = 0.9
MAX_SPREAD = 10


class ErrorRates:
    """False if the config declares the genotypes exact."""

    def __init__(self, setup: Setup) -> None:
        options, stated = setup.options, setup.options.markers.errors
        self.n_samples = len(options.samples)
        self.parameters: dict[str, str] = {}  # each rate's; one of several sets adds its name
        self.priors: dict[str, Any] = {}  # by parameter
        if stated == "none":
            return
        names = [*options.simulation.errors, "error_spread"]
        for name in stated.keys() - set(names):
            raise setup.fault("markers.errors", unknown("error of these markers", name, names))
        absent = set(_OF_DIPLOIDS) if options.ploidy == 1 else set()
        if all(each.sex_linked for each in setup.inheritances):
            absent.add("paralog_share")  # the hemizygous sex shows them, and they are skipped
        if self.n_samples == 1:
            absent |= {"error_spread", "imputed_share"}
        if options.markers.trusts_imputation:
            absent.add("imputed_share")
        for name in names:
            if name not in absent:
                self.parameters[name] = f"{name}_{setup.name}" if setup.name else name
                self.priors[self.parameters[name]] = stated.get(name, DEFAULT_PRIORS[name])

    def __bool__(self) -> bool:
        return bool(self.priors)

    def __str__(self) -> str:
        if not self:
            return "none are simulated, as the config declares"
        return f"simulated in all models, with the parameters {listing(self.priors)}"

    def check(self, value: Evaluate) -> None:
        for name, parameter in self.parameters.items():
            most = MAX_SPREAD if name == "error_spread" else MAX_RATE
            if not 0 <= value(parameter) <= most:
                raise InputError(f"{parameter} must lie in 0 to {most}; narrow its prior")

    def overall(self, name: str, value: Evaluate) -> float:
        return float(value(self.parameters[name])) if name in self.parameters else 0.0

    def by_sample(self, name: str, value: Evaluate, rng: Generator) -> np.ndarray:
        """Samples differ in DNA quality and batch, so their rates scatter round the mean."""
        if self.n_samples == 1:
            return np.array([self.overall(name, value)])
        factors = rng.lognormal(0, self.overall("error_spread", value), self.n_samples)
        scale = self.overall(name, value) * self.n_samples / factors.sum()
        return np.minimum(scale * factors, MAX_RATE)
