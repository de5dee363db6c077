"""A prior over whole histories, in two parts: any tree, and any gene flow within a history.

A scenario's rivals and `explore` both draw from it, and take the rest from the background.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from numpy.random import Generator

from abcrf_local.popgen.demography.branches import branches, held_at, log_uniform
from abcrf_local.popgen.demography.history import History, Step


class Route(NamedTuple):
    """Gene flow, with the samples that descend from its two ends."""

    step: Step
    donors: int
    recipients: int
    share: float  # of the recipients' ancestry


def random_tree(
    samples: Sequence[tuple[str, float]],
    root_age: float,
    sizes: tuple[float, float],
    rng: Generator,
) -> History:
    """Random pairs of the dated `samples` join, and each branch has a size within `sizes`."""
    names, alive = [name for name, _ in samples], dict(samples)
    steps = [Step("sample", time, name, [name]) for name, time in samples]
    shares = [*sorted(log_uniform(rng, 0.05, 1) for _ in samples[2:]), 1.0]
    for share in shares[: len(samples) - 1]:
        pair = [list(alive)[each] for each in rng.permutation(len(alive))[:2]]
        oldest = max(alive.pop(each) for each in pair)
        time = max(share * root_age, oldest + 0.01 * root_age)  # a dated sample may postpone it
        names.append(ancestor := f"ancestor {len(names)}")
        alive[ancestor] = time
        steps += [
            Step("end", time, ancestor),
            *(Step("split", time, each, [ancestor]) for each in pair),
        ]
    sized = [Step("size", None, name, values=[log_uniform(rng, *sizes)]) for name in names]
    return History(names, sized + steps, float)


def random_route(history: History, share: float, is_lasting: bool, rng: Generator) -> Route | None:
    """A pulse or lasting migration between two branches of one time, if there are any.

    Branches that end in a sample receive genes most often, and mostly late.
    """
    listed, demography = [*branches(history)], history.demography()
    for _ in range(20):
        branch = listed[rng.integers(len(listed))]
        if not branch.sampled and rng.random() > 0.3:
            continue
        length = branch.length if branch.since < math.inf else branch.size
        time = branch.until + length * (
            0.8 * rng.random() if rng.random() < 0.7 else log_uniform(rng, 0.001, 0.1)
        )
        held = dict(zip(history.names, held_at(demography, time), strict=True))
        donors = [name for name in held if held[name] and name != branch.population]
        if donors and held[branch.population]:
            donor = donors[rng.integers(len(donors))]
            step = Step("pulse", time, branch.population, [donor], [share])
            until = max(branch.until, history.until[donor])
            if is_lasting and not history.flows:
                since = min(branch.since, history.since[donor], until + length)
                rate = min(-math.log1p(-share) / (since - until), 0.5)
                step = Step("migration", until, branch.population, [donor], [rate], since)
            return Route(step, held[donor], held[branch.population], share)
    return None
