"""The checks of an answer from a focused table."""

from dataclasses import dataclass

from abcrf_local.checks import Check, Outcome
from abcrf_local.inference.choice.prediction import Prediction
from abcrf_local.inference.goodness_of_fit import LEVEL
from abcrf_local.report.wording import probability


class WithinFocus(Check[float | None]):
    """It is given the observation's p-value among the focused rows, if there are any."""

    code, question = "outside-focus", "Do the simulations near the data resemble them?"

    def __init__(self, consequence: str = "") -> None:
        self.consequence = consequence

    def run(self, p: float | None) -> Outcome | None:
        if p is None:
            return None
        if p > LEVEL:
            answer = f"The observation lies among the focused simulations too (p = {p:.2g})."
            return self.outcome(True, answer)
        found = f"The observation is unusual among the simulations near it (p = {p:.2g})."
        found = f"{found} {self.consequence}".strip()
        warning = (
            f"{found} Either the models lack something too fine for the prior rows to show, or "
            "the region has missed. Simulate more from the prior, and focus again with --force; if "
            "this warning stays, take the answer with care."
        )
        return self.outcome(False, found, warnings={0: warning})


@dataclass(frozen=True)
class Settled(Check[list[Prediction]]):
    """It is given the answers before each round and at the end."""

    code, question = "unsettled", "Has the answer settled?"
    TOLERANCE = 0.1  # of any probability's last step, and of half its interval
    names: list[str]  # of the models or groups
    in_doubt: bool  # whether the last round still weighed several models

    def run(self, answers: list[Prediction]) -> Outcome:
        before, previous, now = (answers[i].posterior[0] for i in (0, -2, -1))
        best, step = now.argmax(), abs(now - previous).max()
        margin = (answers[-1].high - answers[-1].low).max() / 2
        change = f"Focusing took {self.names[best]} from {probability(before[best])}"
        change += f" to {probability(now[best])}"
        if before.argmax() != best:
            change += f", past {self.names[before.argmax()]}"
        last = "left no rival to weigh it against"
        if self.in_doubt:
            last = f"moved the probabilities by up to {step:.2f}"
        answer = f"{change}. The last round {last}, and the intervals reach ±{margin:.2f}."
        settled = max(step, margin) <= self.TOLERANCE
        return self.outcome(settled, answer if settled else f"{answer} Simulate more.")
