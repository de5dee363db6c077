"""Our reading of a Demes file against that of the `demes` library."""

import warnings

import demes
import numpy as np
import pytest
import yaml

from tests.popgen.builders import coalescent


def model_of(folder, content, parameters=()):
    (folder / "m.yaml").write_text(yaml.safe_dump(content))
    samples = {"a": 2, "b": 2}
    return coalescent(folder, parameters, demes="m.yaml", samples=samples, markers={"count": 5})


def random_file(rng):
    """Each number is written out, or left to one of the places that may give its default."""

    def sometimes(**keys):
        return {key: value for key, value in keys.items() if rng.random() < 0.5}

    def size():
        return int(rng.integers(100, 900))

    def deme(name, end, **keys):
        own = {"defaults": {"epoch": sometimes(start_size=size())}}
        first = {"end_time": end + 40} | sometimes(start_size=size(), end_size=size())
        last = ({"end_time": end} if end else {}) | sometimes(end_size=size())
        return {"name": name, "epochs": [first, last], **sometimes(**own), **keys}

    return {
        "time_units": "years",
        "generation_time": 2,
        "defaults": {"epoch": {"start_size": size()}, "migration": {"rate": 0.01}},
        "demes": [
            {"name": "root", "defaults": {"epoch": {"end_time": 900}}, "epochs": [{}]},
            deme("a", 0, ancestors=["root"]),
            deme("old", 200, ancestors=["root"], **sometimes(start_time=950)),
            deme("b", 0, ancestors=["a", "old"], proportions=[0.25, 0.75], start_time=300),
        ],
        "pulses": [{"sources": ["a"], "dest": "b", "time": 70, "proportions": [0.4]}],
        "migrations": [
            {"demes": ["a", "old"]} | sometimes(start_time=500, end_time=400),
            {"source": "b", "dest": "a"} | sometimes(rate=0.02, end_time=10),
        ],
    }


@pytest.mark.parametrize("seed", range(25))
def test_defaults_are_resolved_as_the_library_does(tmp_path, seed):
    content = random_file(np.random.default_rng(seed))
    history = model_of(tmp_path, content).scenario.history(float)
    graph = demes.Graph.fromdict(content).in_generations()
    for deme in graph.demes:
        ours = [(e.since, e.until, e.size_at(e.since), e.size) for e in history.epochs[deme.name]]
        theirs = [(e.start_time, e.end_time, e.start_size, e.end_size) for e in deme.epochs]
        np.testing.assert_allclose(ours[::-1], theirs)
    assert {flow[:5] for flow in history.flows} == {
        (m.source, m.dest, m.end_time, m.start_time, m.rate) for m in graph.migrations
    }
    assert {(m.source, m.target, m.until, m.rate) for m in history.moves} == {
        ("a", "b", 35, 0.4)
    } | {
        (source, deme.name, deme.start_time, share)
        for deme in graph.demes
        for source, share in zip(deme.ancestors, deme.proportions, strict=True)
    }


def test_a_demes_own_defaults_can_be_described(tmp_path):
    own = {"defaults": {"epoch": {"start_size": "N"}}, "epochs": [{}]}
    content = {
        "time_units": "generations",
        "demes": [{"name": "a", **own}, {"name": "b", "ancestors": ["a"], "start_time": 9, **own}],
    }
    events = model_of(tmp_path, content, ["N"]).describe()["scenario"]["events"]
    assert [each["values"] for each in events if each["kind"] == "size"] == [["N"], ["N"]]


def test_tied_pulses_raise_no_python_warning(tmp_path):
    content = random_file(np.random.default_rng(0))
    content["pulses"].append({"sources": ["b"], "dest": "a", "time": 70, "proportions": [0.1]})
    with warnings.catch_warnings(action="error"):
        model_of(tmp_path, content).check({})
