"""The checks of an analysis in words, those that passed as well as those that did not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from abcrf_local.errors import listing
from abcrf_local.inference.choice.doubts import CALIBRATION
from abcrf_local.inference.goodness_of_fit import LEVEL
from abcrf_local.popgen.findings import Doubt, findings_of
from abcrf_local.report.wording import codes, p_value, percent

if TYPE_CHECKING:
    from abcrf_local.inference.choice.fitting import Fit

Result = Mapping[str, Any]
_CLOSELY = "Do the simulations near the data resemble them?"
_MAX_NAMED = 4  # observations
_COVERAGE = 0.05  # the shortfall of 90% intervals that is tolerated, or three standard errors


class Check(NamedTuple):
    passed: bool
    question: str
    answer: str
    partly: bool = False  # it failed, but not for every observation or pair of models


def choice_checks(result: Result, fit: "Fit") -> list[Check]:
    observations = result["observations"]
    supported = [each for each in observations if each["supported"]]
    return [
        _reach(observations),
        *_sound_data(result),
        *_chosen_model_fits(supported, fit.comparison.groups),
        _stable(supported),
        *_fits_closely(result),
        _separable(result),
        _calibrated(result),
        _enough_trees(fit),
    ]


def estimate_checks(result: Result, uninformative: Sequence[str], rates: set[str]) -> list[Check]:
    """A prior on one of the mutation `rates` is there to carry doubt, and not to be narrowed."""
    carried = [name for name in uninformative if name in rates]
    observations = result["observations"]
    bounded = dict.fromkeys(name for each in observations for name in each["at_prior_bound"])
    scaled = result["set_by_prior"]
    narrow = [
        name
        for name, accuracy in result["held_out"].items()
        if accuracy["coverage"] < 0.9 - max(_COVERAGE, 0.9 / accuracy["n_rows"] ** 0.5)
    ]
    checks = [
        _reach(observations),
        *_sound_data(result),
        _none_of(
            list(bounded),
            "Are the priors wide enough?",
            "No posterior piles up against an end of its prior.",
            "The posterior of {} piles up against an end of its prior.",
        ),
        _none_of(
            [name for name in uninformative if name not in rates],
            "Do the data inform the parameters?",
            "The statistics say something about each, rates of error aside."
            + f" The exception is {listing(carried)}, whose prior only widens the sizes and times."
            * bool(carried)
            + f" Of {listing(scaled, 6)} they fix only the ratios." * bool(scaled),
            "They say next to nothing about {}.",
        ),
        _none_of(
            narrow,
            "Do the intervals hold the truth?",
            "On held-out simulations, 90% intervals held it about as often as they should.",
            "On held-out simulations, those of {} held it too seldom. Simulate more.",
        ),
    ]
    if "outside-focus" in codes(observations[0]):
        checks.append(Check(False, _CLOSELY, "So the estimates use the prior rows alone."))
    if "predictive_check" in observations[0]:
        checks.append(
            _unwarned(
                observations,
                "predictive-misfit",
                "Does the fitted model reproduce the data?",
                "Data simulated from the posterior resemble those observed.",
                "Data simulated from the posterior are unlike {}.",
            )
        )
    return checks


def _none_of(faulty: Sequence[str], question: str, passed: str, failed: str) -> Check:
    return Check(not faulty, question, failed.format(listing(faulty, 6)) if faulty else passed)


def _unwarned(
    observations: Sequence[Result], code: str, question: str, passed: str, failed: str
) -> Check:
    names = [f"“{each['name']}”" for each in observations if code in codes(each)]
    if len(observations) > _MAX_NAMED and names:
        shown = [f"{len(names):,} of {len(observations):,} observations"]
    else:
        shown = names
    return _none_of(shown, question, passed, failed)._replace(partly=len(names) < len(observations))


def _sound_data(result: Result) -> Iterator[Check]:
    """An individual that was left out is dealt with."""
    if "warnings" in (data := result.get("data") or {}):
        doubts = [str(each) for each in findings_of(data) if isinstance(each, Doubt)]
        answer = " ".join(f"{line[0].upper()}{line[1:]}." for line in doubts)
        yield Check(not doubts, "Do the genotypes look sound?", answer or "No doubt was left.")


def _fits_closely(result: Result) -> Iterator[Check]:
    if (p := result.get("focus", {}).get("p_value")) is not None:
        yield _unwarned(
            result["observations"],
            "outside-focus",
            _CLOSELY,
            f"The observation lies among the focused simulations too ({p_value(p)}).",
            "The focused simulations are unlike {}.",
        )


def _reach(observations: Sequence[Result]) -> Check:
    least = p_value(min(each["goodness_of_fit"]["p_value"] for each in observations))
    passed = f"The observation lies among the simulations (goodness of fit: {least})."
    failed = "The simulations are unlike {}."
    if (n := len(observations)) > 1:
        passed = f"Each of the {n:,} observations lies among the simulations."
    if n * LEVEL >= 0.5:
        failed += f" By chance alone that would happen to about {max(round(n * LEVEL), 1):,}."
    question = "Do the simulations reach the data?"
    return _unwarned(observations, "outside-simulations", question, passed, failed)


def _chosen_model_fits(
    supported: Sequence[Result], groups: Mapping[str, Sequence[str]]
) -> Iterator[Check]:
    """Among many observations, chance alone would fail this for some."""
    if len(supported) > _MAX_NAMED:
        return
    p_values = {
        each["name"]: max(each["goodness_of_fit"]["by_model"][m] for m in groups[each["model"]])
        for each in supported
    }
    shown = listing(map(p_value, p_values.values()))
    yield _none_of(
        [f"“{name}”" for name, p in p_values.items() if p <= LEVEL],
        "Does the chosen model itself fit?",
        f"Its own simulations resemble the data ({shown}).",
        "Its own simulations are unlike {}, though another model's are not. Widen its priors.",
    )


def _stable(supported: Sequence[Result]) -> Check:
    return _unwarned(
        supported,
        "unstable",
        "Is the choice stable?",
        "New simulations and trees would very probably give the same choice.",
        "New simulations and trees could give another answer for {}.",
    )


def _separable(result: Result) -> Check:
    guess = 1 - max(result["model_prior"].values())
    errors = f"choice is wrong for {percent(result['prior_error'])} of held-out simulations"
    passed = "indistinguishable" not in codes(result)
    answer = f"The {errors}; a guess would be for {percent(guess)}."
    is_chance = result["prior_error"] + 2 * result["prior_error_se"] > guess
    return Check(passed, "Can the models be told apart?", answer, partly=not is_chance)


def _calibrated(result: Result) -> Check:
    question, gap = "Are the probabilities calibrated?", result["calibration_error"]
    if "miscalibrated" in codes(result):
        return Check(False, question, f"They are off by {gap:.3f} on average; see the warning.")
    answer = f"On held-out simulations, they differ from the share of right choices by {gap:.3f}"
    by_chance = ", which chance explains in a test this small" * (gap > CALIBRATION)
    return Check(True, question, f"{answer} on average{by_chance}.")


def _enough_trees(fit: "Fit") -> Check:
    question, held_out = "Are there enough trees?", fit.held_out
    counts, errors, n_trees = held_out.tree_counts, held_out.errors, fit.settings.n_trees
    if not fit.is_local:
        answer = "More would not change the probabilities: here the trees only cast the votes."
        return Check(True, question, answer)
    if len(counts) < 2:
        return Check(False, question, f"{n_trees} are too few to tell. Raise `--n-trees`.")
    answer = (
        f"The error is {percent(errors[-2])} with {counts[-2]:,} trees and {percent(errors[-1])} "
        f"with {counts[-1]:,}; the answer has {n_trees:,}."
    )
    passed = errors[-2] - errors[-1] <= held_out.scores.error_se or n_trees >= 2 * counts[-1]
    return Check(passed, question, answer + " Raise `--n-trees`." * (not passed))
