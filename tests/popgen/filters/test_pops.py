"""A Genepop file's POPs are matched to the config's samples by what the file calls them."""

import pytest

from abcrf_local import InputError, summarize
from tests.popgen.builders import config_with

MARKERS = {"type": "microsatellite", "mutation_rate": 5e-4}
GENOTYPES = ["200202", "200000", "204204", "000202", "200204"]


def summary(folder, names, samples=("a", "b"), pops=("POP", "POP"), **data):
    """The first POP has three individuals, and the second has two."""
    lines = [f"{name}, 100102 {genotype}" for name, genotype in zip(names, GENOTYPES, strict=True)]
    text = ["title", "L1, L2", pops[0], *lines[:3], pops[1], *lines[3:]]
    (folder / "data.gen").write_text("\n".join(text))
    data |= {"file": str(folder / "data.gen"), "individuals": {"screen": False}}
    samples = samples if isinstance(samples, dict) else list(samples)
    return summarize(None, config_with(samples=samples, markers=MARKERS, data=data)).as_dict()


@pytest.mark.parametrize(
    ("names", "pops"),
    [
        ("b b b a a", ("POP", "POP")),
        ("1 2 B 3 A", ("POP", "POP")),
        ("b_1 b_2 b_3 a1 a2", ("POP", "POP")),
        ("1 2 3 4 5", ("Pop b", "pop a,")),
    ],
)
def test_names_come_before_the_order(tmp_path, names, pops):
    assert summary(tmp_path, names.split(), pops=pops)["design"]["samples"] == "a 2, b 3"


def test_a_label_or_a_population_map_names_a_pop(tmp_path):
    names, labels = ["x1", "x2", "x3", "y1", "y2"], {"a": {"label": "y"}, "b": {"label": "x"}}
    assert summary(tmp_path, names, labels)["design"]["samples"] == "a 2, b 3"
    (tmp_path / "map.txt").write_text("x1 b\nx2 b\nx3 b\ny1 a\ny2 a\n")
    found = summary(tmp_path, names, population_map=str(tmp_path / "map.txt"))
    assert found["design"]["samples"] == "a 2, b 3"


def test_the_order_serves_unless_a_name_contradicts_it(tmp_path):
    found = summary(tmp_path, ["bat", "bee", "boa", "ant", "ape"])
    assert "a is POP 1 (boa), b is POP 2 (ape)" in found["report"]
    with pytest.raises(InputError, match=r"neither the names nor .* POP 1 \(b\), POP 2 \(c\)"):
        summary(tmp_path, "bbbcc")


def test_half_genotypes_and_unused_pops_are_counted(tmp_path):
    report = summary(tmp_path, "bbbcc", ["b"])["report"]
    assert "skipped 2 individuals of other POPs" in report
    assert "1 calls that lack one of their two alleles are taken as missing" in report


def test_a_map_that_lacks_one_sample_still_speaks_for_the_others(tmp_path):
    (tmp_path / "map.txt").write_text("x1 B_misspelt\nx2 B_misspelt\nx3 B_misspelt\ny1 a\ny2 a\n")
    with pytest.raises(InputError, match="neither the names nor the order"):
        summary(tmp_path, ["x1", "x2", "x3", "y1", "y2"], population_map=str(tmp_path / "map.txt"))
