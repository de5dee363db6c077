"""The checks of estimates. A new one is a class here, and a place in `check_estimates`."""

from collections.abc import Container
from dataclasses import dataclass

from abcrf_local.checks import Check, Outcome
from abcrf_local.errors import listing
from abcrf_local.inference.diagnostics import Judged, WithinSimulations
from abcrf_local.inference.estimation.estimates import AT_BOUND, Estimates


class WidePriors(Check[Estimates]):
    code, question = AT_BOUND, "Are the priors wide enough?"

    def run(self, estimates: Estimates) -> Outcome:
        return self.none_of(
            dict.fromkeys(name for bounds in estimates.at_bounds for name in bounds),
            "No posterior piles up against an end of its prior.",
            "The posterior of {} piles up against an end of its prior.",
        )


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
        return self.none_of(faulty, passed, "They say next to nothing about {}.")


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
    return [WithinSimulations().run(judged), *filter(None, (c.run(estimates) for c in checks))]
