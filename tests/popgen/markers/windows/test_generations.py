"""Where lineages are after the recent generations, against chances worked out by hand."""

import msprime
import numpy as np
import pytest

from abcrf_local import InputError
from abcrf_local.popgen.markers.windows.generations import divide, in_steps
from tests.popgen.builders import coalescent

N_STEPS, N_LINEAGES = 100, 1000
WINDOWS = {"type": "sequence", "count": 1, "length": 1000, "mutation_rate": 1e-8}


def pedigree(time=0, events=(), migration=(), count=N_LINEAGES):
    """Of lineages that are sampled in a, among populations that are too large to drift."""
    joined = [{"time": 5000, "split": name, "from": "d"} for name in "abc"]
    gone = {event.get("split") for event in events}
    demography = coalescent(
        markers=WINDOWS | {"recombination_rate": 1e-8},
        samples={"a": {"size": 2, "time": time}},
        populations=dict.fromkeys("abcd", 20_000),
        events=[*events, *(each for each in joined if each["split"] not in gone)],
        migration=list(migration),
    ).demography({})
    return msprime.sim_ancestry(
        [msprime.SampleSet(count, 0, time, ploidy=1)],
        demography=in_steps(demography, divide(demography, N_STEPS)[0], 2, N_STEPS),
        model="dtwf",
        end_time=N_STEPS,
        random_seed=1,
    )


def flow(source, into, rate, until=0, since=4000):
    return {"from": source, "to": into, "rate": rate, "until": until, "since": since}


def pulse(time, source, into, rate):
    return {"time": time, "pulse": into, "from": source, "rate": rate}


SPLIT = {"time": 5, "split": "a", "from": "b"}
CASES = {
    "flow since the sample's date": (5, [], [flow("b", "a", 0.5, since=5)], [1, 0, 0]),
    "flow in the first generation": (0, [], [flow("b", "a", 0.4, since=1)], [0.6, 0.4, 0]),
    "flow in the sample's generation": (5, [], [flow("b", "a", 0.4, 5, 6)], [0.6, 0.4, 0]),
    "flow in the last generation": (0, [], [flow("b", "a", 0.4, 99, 100)], [0.6, 0.4, 0]),
    "flow until a split": (0, [SPLIT], [flow("c", "a", 0.4, 4)], [0, 0.6, 0.4]),
    "flow before a split": (0, [SPLIT], [flow("c", "b", 0.4, 5, 6)], [0, 0.6, 0.4]),
    "flow after a split": (0, [SPLIT], [flow("c", "b", 0.4, 0, 5)], [0, 1, 0]),
    "flow before a pulse": (
        0, [pulse(5, "b", "a", 0.5)], [flow("c", "b", 0.4, 5, 6)], [0.5, 0.3, 0.2]
    ),
    "flow after a pulse": (
        0, [pulse(5, "c", "b", 0.5)], [flow("b", "a", 0.4, 4, 5)], [0.6, 0.2, 0.2]
    ),
    "a pulse now": (0, [pulse(0, "b", "a", 0.3)], [], [0.7, 0.3, 0]),
    "a pulse in the last generation": (0, [pulse(99, "b", "a", 0.3)], [], [0.7, 0.3, 0]),
    "a sample of founders": (5, [SPLIT], [], [0, 1, 0]),
    "pulses of one generation": (
        0, [pulse(4.8, "b", "a", 0.5), pulse(5.2, "c", "b", 0.4)], [], [0.5, 0.3, 0.2]
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_lineages_move_in_the_generation_and_order_of_their_events(name):
    *scenario, expected = CASES[name]
    tree = pedigree(*scenario).first()
    shares = np.zeros(4)
    for root in tree.roots:
        shares[tree.population(root)] += tree.num_samples(root) / N_LINEAGES
    # By the last generation a lineage has merged with 2.5 others, which widens the error.
    assert shares[:3] == pytest.approx(expected, abs=4 * np.sqrt(3.5 * 0.25 / N_LINEAGES))


@pytest.mark.parametrize("time", [1, 6, 100])
def test_a_bottleneck_falls_in_its_generation(time):
    bottleneck = {"time": time, "bottleneck": "a", "size": 1, "duration": 1}
    trees = pedigree(events=[bottleneck], count=20)
    merged = np.bincount(trees.edges_parent) > 2
    assert set(trees.nodes_time[merged.nonzero()]) == {time}


def test_migrants_cannot_outnumber_a_population():
    with pytest.raises(InputError, match=r"migrants would replace more than all of a; lower"):
        pedigree(migration=[flow("b", "a", 0.6), flow("c", "a", 0.6)])
