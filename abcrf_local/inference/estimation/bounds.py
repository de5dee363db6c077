"""Posteriors that an end of their prior cuts off."""

from collections.abc import Container, Mapping

import numpy as np

from abcrf_local.errors import listing
from abcrf_local.inference.diagnostics import Diagnostic
from abcrf_local.inference.estimation.estimates import AT_BOUND, Bound, Marginal
from abcrf_local.tables.table import Table

_NEAR = 0.15  # at most this share of the prior lies between the bound and the posterior's median
# The 5% point's distance from the bound, over the median's: 0.07 if the density rises
# exponentially toward the bound, 0.1 if it is flat, and 0.26 for a bell two SDs away.
_UNBROKEN = 0.2
_LEVELS = np.array([0.05, 0.5, 0.95])
_OF_ERRORS = (
    " A wide interval of {} may only need more simulations, best with `focus`. If it stays at the "
    "bound, check the calls, and whether a sample is inbred or holds several populations, before "
    "you widen its prior under `markers.errors`."
)
_OF_OTHERS = (
    " Widen the prior of {} and simulate again; if the bound is a natural limit, report only the "
    "interval's other end."
)


def reached(
    marginals: Mapping[str, Marginal],
    parameters: Container[str],
    nuisance: Container[str],
    table: Table,
    n_observations: int,
) -> list[dict[str, Bound]]:
    """Per observation. A rate of error is welcome to lie at its lowest."""
    found: list[dict[str, Bound]] = [{} for _ in range(n_observations)]
    for name, marginal in marginals.items():
        if name not in parameters or not marginal.accuracy:
            continue
        quantiles = np.array([sample.quantiles(_LEVELS) for sample in marginal.posteriors])
        for side, sign in (("lower", 1), ("upper", -1))[name in nuisance :]:
            prior = np.sort(sign * marginal.prior)
            if (end := _end(table, name, sign, prior)) is not None:
                for i in np.flatnonzero(_piles_up(prior, np.sort(sign * quantiles))):
                    found[i][name] = Bound(side, end)
    return found


def _end(table: Table, name: str, sign: int, prior: np.ndarray) -> float | None:
    """Where the prior ends, if it does. An imported table shows that only by its values."""
    priors = table.metadata.get("priors") or {}
    stated = [priors[model][name] for model in table.models if name in priors.get(model, {})]
    ends = [each["low" if sign > 0 else "high"] for each in stated]
    if None in ends or (0 in ends and stated[0]["log"]):
        return None
    return sign * float(min((sign * end for end in ends), default=prior[0]))


def _piles_up(prior: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """At the low end. Distances are shares of the sorted `prior`, which suit any scale."""
    tail, median = np.searchsorted(prior, quantiles[:, :2].T)
    median = (median + np.searchsorted(prior, quantiles[:, 1], "right")) / 2
    # Among the last few simulations, gaps are chance.
    return (median < _NEAR * len(prior)) & (tail <= _UNBROKEN * median + 2)


def warnings(bounds: Mapping[str, Bound], nuisance: Container[str]) -> list[Diagnostic]:
    if not bounds:
        return []
    places = ", ".join(
        f"{name} at its {bound.side} bound ({bound.value:,.6g})" for name, bound in bounds.items()
    )
    message = (
        f"The posterior piles up against an end of the prior: {places}. The true value may lie "
        "beyond, which would bias the other estimates too."
    )
    if errors := [name for name in bounds if name in nuisance]:
        message += _OF_ERRORS.format(listing(errors))
    if others := [name for name in bounds if name not in nuisance]:
        message += _OF_OTHERS.format(listing(others))
    return [Diagnostic(AT_BOUND, message)]
