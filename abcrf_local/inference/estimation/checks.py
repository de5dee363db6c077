"""The checks of estimates. A new one is a class here, and a place in `check_estimates`."""

from collections.abc import Container
from dataclasses import dataclass, replace

from abcrf_local.checks import Check, Outcome
from abcrf_local.errors import listing
from abcrf_local.inference.diagnostics import Judged, WithinSimulations
from abcrf_local.inference.estimation.estimates import AT_BOUND, Bound, Estimates


class WidePriors(Check[Estimates]):
    code, question = AT_BOUND, "Are the priors wide enough?"

    def run(self, estimates: Estimates) -> Outcome:
        reached = {i: bounds for i, bounds in enumerate(estimates.at_bounds) if bounds}
        return self.none_of(
            dict.fromkeys(name for bounds in reached.values() for name in bounds),
            "No posterior piles up against an end of its prior.",
            "The posterior of {} piles up against an end of its prior.",
            warnings={i: self._warning(own, estimates.nuisance) for i, own in reached.items()},
        )

    def _warning(self, bounds: dict[str, Bound], nuisance: Container[str]) -> str:
        places = ", ".join(f"{n} at its {b.side} bound ({b.value:,.6g})" for n, b in bounds.items())
        message = (
            f"The posterior piles up against an end of the prior: {places}. The true value may lie "
            "beyond, which would bias the other estimates too."
        )
        if errors := [name for name in bounds if name in nuisance]:
            message += (
                f" A wide interval of {listing(errors)} may only need more simulations, best with "
                "`focus`. If it stays at the bound, check the calls, and whether a sample is "
                "inbred or holds several populations, before you widen its prior under "
                "`markers.errors`."
            )
        if others := [name for name in bounds if name not in nuisance]:
            message += (
                f" Widen the prior of {listing(others)} and simulate again; if the bound is a "
                "natural limit, report only the interval's other end."
            )
        return message


@dataclass(frozen=True)
class Informative(Check[Estimates]):
    code, question = "uninformative", "Do the data inform the parameters?"
    rates: Container[str]  # of mutation, whose priors are there to carry doubt

    def run(self, estimates: Estimates) -> Outcome:
        passed = "The statistics say something about each, rates of error aside."
        if rates := [name for name in estimates.uninformative if name in self.rates]:
            passed += f" The exception is {listing(rates)}, whose prior only widens the sizes and "
            passed += "times."
        if estimates.set_by_prior:
            passed += f" Of {listing(estimates.set_by_prior, 6)} they fix only the ratios."
        faulty = [name for name in estimates.uninformative if name not in rates]
        warning = (
            f"The statistics say next to nothing about {listing(estimates.uninformative)}: the "
            "posterior is the prior. Do not report it as an estimate; a ratio such as t/N may be "
            "better determined."
        )
        failed = "They say next to nothing about {}."
        return self.none_of(faulty, passed, failed, warning=warning if rates or faulty else "")


class Covering(Check[Estimates]):
    code, question = "poor-coverage", "Do the intervals hold the truth in simulations?"
    SHORTFALL = 0.05  # of 90% intervals, that is tolerated; or three standard errors

    def run(self, estimates: Estimates) -> Outcome:
        narrow = [
            name
            for name, marginal in estimates.marginals.items()
            if (found := marginal.accuracy)
            and found.coverage < 0.9 - max(self.SHORTFALL, 0.9 / found.n_rows**0.5)
        ]
        return self.none_of(
            narrow,
            "On held-out simulations, 90% intervals held it about as often as they should.",
            "On held-out simulations, those of {} held it too seldom. Simulate more.",
        )


class Reproducing(Check[Estimates]):
    code, question = "predictive-misfit", "Do the fitted model's simulations reach the data?"

    def run(self, estimates: Estimates) -> Outcome | None:
        if not estimates.predictive:
            return None
        names = estimates.observations.names
        return self.for_each(
            names,
            [names[i] for i in warned(estimates, self.code)],
            "The data are no outlier among those simulated from the posterior.",
            "Data simulated from the posterior are unlike {}.",
        )


def warned(estimates: Estimates, code: str) -> dict[int, str]:
    """By observation, the message of its warning with this code."""
    by_observation = enumerate(estimates.warnings)
    return {i: each.message for i, own in by_observation for each in own if each.code == code}


def check_estimates(estimates: Estimates, rates: Container[str]) -> list[Outcome]:
    misfits = warned(estimates, WithinSimulations.code)
    judged = Judged(estimates.observations.names, estimates.goodness, misfits, None)
    checks = [WidePriors(), Informative(rates), Covering(), Reproducing()]
    if not any(each.accuracy for each in estimates.marginals.values()):  # nothing varies
        checks = [Reproducing()]
    reached = replace(WithinSimulations().run(judged), warnings={})  # the estimates have them
    return [reached, *filter(None, (c.run(estimates) for c in checks))]
