"""A prior over whole histories, in two parts: any tree, and any gene flow within a history.

A scenario's rivals and `explore` both draw from it, and take the rest from the background.
"""

import math
from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import NamedTuple

from numpy.random import Generator

from abcrf_local.popgen.demography.branches import branches, descendants, log_uniform
from abcrf_local.popgen.demography.history import History, Step

_OF_ANCESTORS = 0.3  # how often an ancestor receives genes, for each time that a sample does
_FASTEST = 0.2  # migration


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
    clades: Collection[int] = (),
    youngest: float = 0.05,
) -> History:
    """Random pairs of the dated `samples` join, and each branch has a size within `sizes`.

    The tree has all of `clades`, and no split after the share `youngest` of the root's age.
    """
    names = [name for name, _ in samples]
    alive = {1 << number: sample for number, sample in enumerate(samples)}
    steps = [Step("sample", time, name, [name]) for name, time in samples]
    shares = [*sorted(log_uniform(rng, youngest, 1) for _ in samples[2:]), 1.0]
    for share in shares[: len(samples) - 1]:
        pairs = [(a, b) for a, b in combinations(alive, 2) if is_compatible(a | b, clades)]
        a, b = pairs[rng.integers(len(pairs))]
        pair = alive.pop(a), alive.pop(b)
        time, oldest = share * root_age, max(until for _, until in pair)
        if time <= oldest:  # a dated sample postpones it
            time += oldest
        names.append(ancestor := f"ancestor {len(names)}")
        alive[a | b] = ancestor, time
        steps.append(Step("end", time, ancestor))
        steps += [Step("split", time, name, [ancestor]) for name, _ in pair]
    sized = [Step("size", None, name, values=[log_uniform(rng, *sizes)]) for name in names]
    return History(names, sized + steps, float)


def is_compatible(clade: int, others: Collection[int]) -> bool:
    """Whether a tree can have the clade together with each of the others."""
    return all(clade & other in (0, clade, other) for other in others)


class Routes:
    """Draws gene flow between two branches of one time.

    Branches that end in a sample receive genes most often, and mostly late.
    """

    def __init__(self, history: History) -> None:
        self.history, self.branches = history, [*branches(history)]
        self.times, self.held = zip(*descendants(history.demography()), strict=True)

    def draw(self, share: float, is_lasting: bool, rng: Generator) -> Route | None:
        """A pulse, or migration until one of the two branches ends. None if no two coexist."""
        history = self.history
        for _ in range(50):
            branch = self.branches[rng.integers(len(self.branches))]
            if not branch.sampled and rng.random() > _OF_ANCESTORS:
                continue
            length = branch.length if branch.since < math.inf else branch.size
            age = 0.8 * rng.random() if rng.random() < 0.8 else log_uniform(rng, 0.001, 0.1)
            time, recipient = branch.until + length * age, branch.population
            if time < self.times[0]:
                continue
            at = bisect_right(self.times, time) - 1
            held = dict(zip(history.names, self.held[at], strict=True))
            donors = [name for name in held if held[name] and name != recipient]
            if not (donors and held[recipient]):
                continue
            donor = donors[rng.integers(len(donors))]
            step = Step("pulse", time, recipient, [donor], [share])
            if is_lasting:
                until = max(branch.until, history.until[donor])
                since = min(branch.since, history.since[donor], until + length)
                if rng.random() < 0.3:  # a secondary contact
                    since = until + (since - until) * rng.uniform(0.05, 1)
                rate = min(-math.log1p(-share) / (since - until), _FASTEST)
                step = Step("migration", until, recipient, [donor], [rate], since)
            return Route(step, held[donor], held[recipient], share)
        return None
