"""Histories that the user did not list, on the scale of one that they did."""

import math

from numpy.random import Generator

from abcrf_local.popgen.demography.branches import log_uniform
from abcrf_local.popgen.demography.history import History
from abcrf_local.popgen.demography.random_histories import Route, Routes, random_tree

_ANY_TREE = 0.15  # of the rivals; the others are one pulse away from the listed history
_REGRAFTED = 0.25  # of those pulses, which replace a branch's ancestry and so change the tree
_TRIES = 3  # for a pulse that does not join sisters: those hardly show, and would waste the row


def rival_of(listed: History, rng: Generator) -> tuple[History, Route | None]:
    """With the gene flow that it adds, if any."""
    history, share = listed, rng.uniform(0.15, 0.5)
    if rng.random() < _ANY_TREE:
        history = _any_tree(listed, rng)
        if rng.random() < 0.6:
            return history, None
    elif rng.random() < _REGRAFTED:
        share = 0.999  # the branch stays joined to its former ancestor too
    routes, everyone = Routes(history), (1 << len(history.samples)) - 1
    sisters = {everyone, *(each for held in routes.held for each in held)}
    for _ in range(_TRIES):
        route = routes.draw(share, False, rng)
        if route is None or route.donors | route.recipients not in sisters:
            break
    return history.extended([route.step] if route else []), route


def _any_tree(listed: History, rng: Generator) -> History:
    samples = [(name, time) for name, _, time in listed.samples]
    typical = math.exp(
        sum(math.log(listed.size_at(name, time)) for _, name, time in listed.samples) / len(samples)
    )
    root_age = max((time for time in listed.since.values() if time < math.inf), default=0)
    root_age = root_age or typical * log_uniform(rng, 0.05, 2)
    return random_tree(samples, root_age, (typical / 4, typical * 4), rng)
