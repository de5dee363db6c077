"""One observation's features as a drawing and a reader need them: a tree, arrows and doubts."""

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from abcrf_local.errors import listing
from abcrf_local.exploring.answers import Features
from abcrf_local.exploring.fitting import SURE
from abcrf_local.exploring.targets import Head
from abcrf_local.exploring.trees import Tree, children, proper_clades
from abcrf_local.facts import members
from abcrf_local.report.wording import probability

LIKELY = 0.5


class Arrow(NamedTuple):
    """Gene flow between two branches, each given by the samples that descend from it."""

    donors: int
    recipients: int
    probability: float  # the least among their routes
    share: float
    is_lasting: bool


def majority_tree(found: Features) -> Tree:
    return frozenset(
        c for c in proper_clades(len(found.samples)).tolist() if found.clades[c] > LIKELY
    )


def ages(found: Features, tree: Tree) -> dict[int, float]:
    """Of each sample and each clade's ancestor, roughly, as shares of the root's."""
    found_ages = {1 << each: 0.0 for each in range(len(found.samples))}
    for clade in sorted([*tree, found.everyone], key=int.bit_count):
        parts = children(tree, clade)
        logs = [_between(found, Head.SPLIT, a, b).mean() for a, b in permutations(parts, 2)]
        found_ages[clade] = max(
            np.exp(np.mean(logs)), max(map(found_ages.__getitem__, parts)) + 0.1
        )
    return {clade: float(age / found_ages[found.everyone]) for clade, age in found_ages.items()}


def arrows(found: Features, clades: Tree, least: float) -> list[Arrow]:
    """Routes over `least`, the likeliest first. Those alike for a clade are its ancestor's."""
    branches = [*clades, *(1 << each for each in range(len(found.samples)))]
    pairs = [(a, b) for a, b in permutations(branches, 2) if not a & b]
    drawn: list[Arrow] = []
    for a, b in sorted(pairs, key=lambda pair: (-pair[0].bit_count() * pair[1].bit_count(), pair)):
        chances = _between(found, Head.ROUTE, a, b)
        is_new = not any(a & each.donors and b & each.recipients for each in drawn)
        if is_new and chances.min() > max(least, 0.75 * chances.max()):
            share, lasting = (_between(found, h, a, b).mean() for h in (Head.SHARE, Head.LASTING))
            drawn.append(Arrow(a, b, float(chances.min()), min(np.exp(share), 1), lasting > LIKELY))
    return sorted(drawn, key=lambda each: -each.probability)


def _between(found: Features, head: Head, a: int, b: int) -> np.ndarray:
    return found.heads[head][np.ix_(members(a), members(b))]


def branch_name(found: Features, clade: int) -> str:
    *others, last = found.names(clade)
    return f"the ancestor of {', '.join(others)} and {last}" if others else last


def open_questions(found: Features) -> Iterator[str]:
    """What these data cannot tell."""
    samples, heads = found.samples, found.heads
    roots = sorted(found.roots.items(), key=lambda each: -each[1])[:3]
    if roots[0][1] < SURE:
        sides = [min(side, found.everyone - side, key=int.bit_count) for side, _ in roots]
        places = (
            f"{branch_name(found, side)} ({probability(chance)})"
            for side, (_, chance) in zip(sides, roots, strict=True)
        )
        yield f"Where the root is: above {', or '.join(places)}. An outgroup would settle it."
    if found.trees[0][1] < SURE:
        chances = [chance for _, chance in found.credible_set]
        yield f"The whole tree: {len(chances):,} trees share {sum(chances):.0%} of the probability."
    routes, contacts = heads[Head.ROUTE], heads[Head.CONTACT]
    for a, b in combinations(range(len(samples)), 2):
        if contacts[a, b] > LIKELY and max(routes[a, b], routes[b, a]) < 0.8 * contacts[a, b]:
            pair, chance = f"{samples[a]} and {samples[b]}", probability(contacts[a, b])
            yield f"The direction of any gene flow between {pair} ({chance} in either)."
    for a, name in enumerate(samples):
        if (admixed := heads[Head.RECIPIENT, a, a]) > LIKELY and routes[:, a].max() < 0.8 * admixed:
            yield f"The source of any genes that {name} received ({probability(admixed)} in all)."
    changes = np.maximum(heads[Head.GROWTH], heads[Head.DECLINE]).diagonal()
    if unsure := [name for name, p in zip(samples, changes, strict=True) if 1 - SURE < p < SURE]:
        yield f"Whether {listing(unsure, len(samples))} changed in size."
