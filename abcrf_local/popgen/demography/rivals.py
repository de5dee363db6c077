"""Histories that the user did not list, on the scale of one that they did."""

import math

from numpy.random import Generator

from abcrf_local.popgen.demography.branches import log_uniform
from abcrf_local.popgen.demography.history import History
from abcrf_local.popgen.demography.random_histories import Route, random_route, random_tree

_ANY_TREE = 0.3  # of the rivals; the others are one pulse away from the listed history
_REGRAFTED = 0.35  # of those pulses, which replace a branch's ancestry and so change the tree


def rival_of(listed: History, rng: Generator) -> tuple[History, Route | None]:
    """With the gene flow that it adds, if any."""
    history, share = listed, rng.uniform(0.1, 0.5)
    if rng.random() < _ANY_TREE:
        history = _any_tree(listed, rng)
        if rng.random() < 0.6:
            return history, None
    elif rng.random() < _REGRAFTED:
        share = 0.999  # the branch stays joined to its former ancestor too
    route = random_route(history, share, False, rng)
    return history.extended([route.step] if route else []), route


def _any_tree(listed: History, rng: Generator) -> History:
    samples = [(name, time) for name, _, time in listed.samples]
    typical = math.exp(
        sum(math.log(listed.size_at(name, time)) for _, name, time in listed.samples) / len(samples)
    )
    root_age = max((time for time in listed.since.values() if time < math.inf), default=0)
    root_age = root_age or typical * log_uniform(rng, 0.05, 2)
    return random_tree(samples, root_age, (typical / 4, typical * 4), rng)
