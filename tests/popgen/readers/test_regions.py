"""BED files with more than regions in them."""

import pytest

from abcrf_local import InputError
from abcrf_local.popgen.readers.regions import Region, read_mask, read_regions


def tiled(folder, labels):
    rows = (f"c\t{10 * i}\t{10 * i + 10}\t{label}\n" for i, label in enumerate(labels.split()))
    (folder / "x.bed").write_text("".join(rows))
    return folder / "x.bed"


def test_only_the_callable_state_is_callable(tmp_path):
    path = tiled(tmp_path, "CALLABLE NO_COVERAGE LOW_COVERAGE CALLABLE")
    assert read_mask(path)["c"].tolist() == [[0, 10], [30, 40]]


@pytest.mark.parametrize("labels", ["0:1 1:4 4:inf", "0 3 0.00 12", "ok bad ok bad", "REF_N"])
def test_other_states_and_depths_are_refused_by_name(tmp_path, labels):
    with pytest.raises(InputError, match=f"(?i)state or depth .{labels.split()[0]}"):
        read_mask(tiled(tmp_path, labels))


@pytest.mark.parametrize("labels", ["0 1 2 3", "w1 w2 w3 w4", "12 13 12 13", ". . . ."])
def test_names_and_filtered_depths_are_no_states(tmp_path, labels):
    assert read_mask(tiled(tmp_path, labels))["c"].tolist() == [[0, 40]]


@pytest.mark.parametrize("last", ["c\t70\t70", "Total\t\t50", "TOTAL\t0\t50"])
def test_empty_intervals_and_totals_are_no_regions(tmp_path, last):
    (tmp_path / "x.bed").write_text(f"c\t0\t50\n{last}\n")
    assert read_regions(tmp_path / "x.bed") == [Region("c", 0, 50)]
