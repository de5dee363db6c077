import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abcrf_local import InputError, merge, simulate
from abcrf_local.errors import AbclocalError
from abcrf_local.simulation.shards import merging
from abcrf_local.simulation.shards.shard import format_indices, parse_shard
from abcrf_local.tables.store import read_table


def shards(config, count, **options):
    return [simulate(config, shard=(i + 1, count), **options).path for i in range(count)]


@pytest.mark.parametrize(("count", "n_rows"), [(1, 50), (3, 2500), (7, 50), (6, 4)])
def test_shards_give_the_table_of_one_run(project, instant, monkeypatch, count, n_rows):
    monkeypatch.setattr(merging, "_WINDOW_VALUES", 100)
    shards(instant, count, n_simulations=n_rows - 2)
    merge(shards(instant, count, n_simulations=n_rows)[::-1])
    project.assert_same("reference.h5", simulate(instant, n_simulations=n_rows, out="whole.h5"))
    assert simulate(instant, n_simulations=n_rows + 5).n_simulated == 5


def test_shards_that_meet_the_statistics_in_another_order(project):
    paths = shards("abclocal.yaml", 2, jobs=1, seed=3)
    assert len({read_table(path).statistic_names for path in paths}) == 2
    project.assert_same(merge(paths), simulate(out="whole.h5", seed=3))


def test_every_fault_is_named_with_the_indices_to_rerun(project, instant):
    paths = shards(instant, 8)
    paths[1].unlink()
    paths[2].unlink()
    simulate(instant, shard="5/8", n_simulations=20, force=True)
    simulate(instant | {"conditions": []}, shard="7/8", force=True)
    paths[7].write_bytes(paths[7].read_bytes()[:2000])
    shutil.copy(paths[0], "copy.h5")
    with pytest.raises(InputError) as caught:
        merge([*Path().glob("*.h5")])
    for words in (
        "missing: shards 2-3,7-8 of 8",
        "unfinished: shards 5 of 8",
        "mismatched: reference.shard-7-of-8.h5",
        "unreadable: reference.shard-8-of-8.h5",
        "all hold shard 1/8",
        "--shard I/8` for I in 2-3,5,7-8",
    ):
        assert words in str(caught.value)
    assert not Path("reference.h5").exists()


def test_a_stopped_shard_is_unfinished(project, monkeypatch):
    simulate(shard="1/2", jobs=1)
    monkeypatch.setenv("MISBEHAVE", "1 / 0")
    with pytest.raises(AbclocalError):
        simulate(shard="2/2", jobs=1)
    for pattern in ("reference.shard-*.h5", "reference.shard-*"):
        with pytest.raises(InputError, match="unfinished: shards 2 of 2"):
            merge(Path().glob(pattern))


def test_runs_with_different_seeds_add_up_once(project, instant):
    first = simulate(instant, out="first.h5").path
    joined = merge([*shards(instant, 2, seed=2), first], out="joined.h5").path
    second = simulate(instant, seed=2, out="second.h5").path
    expected = np.vstack([read_table(path).statistics for path in (first, second)])
    np.testing.assert_array_equal(read_table(joined).statistics, expected)
    for repeated in ([first, first], [joined, second], [first, *shards(instant, 3)]):
        with pytest.raises(InputError, match="duplicated"):
            merge(repeated)
    with pytest.raises(InputError, match="--force"):
        merge([first], out=joined)
    with pytest.raises(InputError, match="several seeds"):
        simulate(instant, out=joined)
    assert merge([joined, simulate(instant, seed=3)], out="all.h5").n_rows == 150


@pytest.mark.parametrize("text", ["0/3", "4/3", "3", "/3", "1/0", "a/b", "-1/3"])
def test_impossible_shards(text):
    with pytest.raises(InputError, match="I from 1 to N"):
        parse_shard(text)


@settings(derandomize=True, max_examples=50)
@given(st.sets(st.integers(1, 30), min_size=1))
def test_index_lists_read_back(numbers):
    spans = [part.split("-") for part in format_indices(sorted(numbers)).split(",")]
    assert [n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)] == sorted(numbers)
