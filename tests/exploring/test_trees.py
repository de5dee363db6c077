from itertools import combinations

import numpy as np
import pytest

from abcrf_local.exploring.targets import Knowledge
from abcrf_local.exploring.trees import newick, proper_clades
from abcrf_local.popgen.demography.random_histories import is_compatible


@pytest.mark.parametrize(
    ("fixed", "n_trees"), [((), 105), ((0b01111,), 15), ((0b00011, 0b11000), 3)]
)
def test_the_recursion_agrees_with_listing_every_tree(fixed, n_trees):
    clades = proper_clades(5).tolist()
    scores = np.random.default_rng(1).normal(0, 2, (len(clades), 2))
    weights = {
        frozenset(tree): np.exp(sum(scores[clades.index(each), 1] for each in tree))
        for tree in combinations(clades, 3)
        if all(is_compatible(each, tree) for each in tree) and {*fixed} <= {*tree}
    }
    exact = {tree: weight / sum(weights.values()) for tree, weight in weights.items()}
    trees = Knowledge("abcde", fixed).trees(scores)
    listed = trees.leading(1, 2, 1000)
    assert len(listed) == n_trees
    assert [tree for tree, _ in listed] == sorted(exact, key=exact.get, reverse=True)
    assert dict(listed) == pytest.approx(exact)
    for clade in clades:
        assert trees.clades[clade, 1] == pytest.approx(sum(p for t, p in listed if clade in t))
    for side, chance in trees.roots(1).items():
        sides = {each for each in (side, 31 - side) if each.bit_count() > 1}
        assert chance == pytest.approx(sum(p for tree, p in listed if sides <= tree))


def test_newick_quotes_awkward_names():
    assert newick(frozenset([0b101]), ["St. John's", "b", "c"]) == "(('St. John''s',c),b);"
