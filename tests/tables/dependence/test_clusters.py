"""Rows that are not independent, and ties that only look so."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import abcrf_local
from abcrf_local.inference.scores import score
from abcrf_local.settings import METHODS
from abcrf_local.tables.dependence import clusters
from abcrf_local.tables.dependence.clusters import find_clusters, look_for_clusters
from abcrf_local.tables.selection import take_rows
from abcrf_local.tables.store import write_table
from tests.truth.dependent_tables import (
    ASKED_ABOUT,
    HONEST,
    TABLES,
    hierarchical,
    reported_and_fresh,
)
from tests.truth.problems import as_observations, as_table

N = 1500
LABELS = np.random.default_rng(0).integers(2, size=N)
SHIFT = LABELS[:, None]


def n_clusters(table):
    return len(set(find_clusters(table)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", HONEST)
def test_honest_ties_keep_their_weight_and_copies_do_not(kind, seed):
    rng = np.random.default_rng(seed)
    table = as_table(LABELS, HONEST[kind](rng, SHIFT))
    found, sign = look_for_clusters(lambda: [table], N)
    assert (n_clusters(table), len(set(found)), sign) == (N, N, "")
    assert n_clusters(take_rows(table, rng.permutation(3 * N) % N)) == N


@pytest.mark.parametrize("shape", [(1, 5), (1, 1000), (1, 100_000), (4, 6)])
def test_discrete_priors_are_not_replicates(shape):
    rng = np.random.default_rng(1)
    values = rng.integers(shape[1], size=(N, shape[0])).astype(float)
    table = as_table(LABELS, rng.normal(values))
    assert (
        n_clusters(replace(table, parameter_names=(*"abcd"[: shape[0]],), parameters=values)) == N
    )


def test_a_value_derived_from_a_whole_number_is_no_shared_draw():
    rng = np.random.default_rng(2)
    size = rng.integers(10, 101, (N, 1))
    table = as_table(LABELS, rng.normal(np.hstack([np.log(size), 3 * SHIFT]), 0.1))
    drawn = np.hstack([size, 1 / (2 * size), 3 * SHIFT])
    assert n_clusters(replace(table, parameter_names=(*"abc",), parameters=drawn)) == N


@pytest.mark.parametrize(("config", "expected"), [({}, 2 * N), ({"check_noise": False}, N)])
def test_our_own_rows_are_looked_at_only_if_their_noise_was_not_checked(config, expected):
    table = TABLES["twice"](np.random.default_rng(2))
    metadata = {"source": "simulated", "config": config}
    assert n_clusters(replace(table, metadata=metadata)) == expected


@pytest.mark.parametrize("name", ASKED_ABOUT)
def test_replicates_that_nobody_named_are_guessed(name):
    table = ASKED_ABOUT[name](np.random.default_rng(2))
    assert n_clusters(table) == pytest.approx(400 if "ten" in name else N, rel=0.15)


def test_runs_are_found_in_a_few_columns_of_many():
    rng = np.random.default_rng(2)
    statistics = rng.normal(size=(N, 200))
    statistics[:, :5] = rng.normal(statistics[::10, :5].repeat(10, axis=0), 0.1)
    table = as_table(LABELS[::10].repeat(10), statistics)
    assert n_clusters(table) == pytest.approx(N / 10, rel=0.15)


@pytest.mark.parametrize("first", [0, 48, 97])
def test_import_asks_about_a_draw_that_shows_in_3_columns_of_100(first):
    rng, shared = np.random.default_rng(3), slice(first, first + 3)
    statistics = rng.normal(size=(N, 100))
    table = as_table(LABELS[::10].repeat(10), statistics)
    assert not look_for_clusters(lambda: [table], N)[1]
    statistics[:, shared] = rng.normal(statistics[::10, shared].repeat(10, axis=0), 0.1)
    table = replace(table, statistics=statistics)
    blocks = [take_rows(table, slice(start, start + 70)) for start in range(0, N, 70)]
    assert "consecutive rows" in look_for_clusters(lambda: blocks, N)[1]


def test_an_earlier_import_with_unnamed_replicates_answers_and_so_does_its_fit(tmp_path):
    rng, n_fresh = np.random.default_rng(2), 2000
    table = ASKED_ABOUT["ten per draw, undeclared"](rng)
    path, saved = tmp_path / "reference.h5", tmp_path / "fit.h5"
    write_table(path, replace(table, metadata={"import": {"command": "abclocal import t.csv"}}))
    abcrf_local.fit(path, out=saved, n_trees=20, jobs=1)
    with h5py.File(saved, "r+") as file:
        assert "clusters" not in file
        del file["cache"]  # as in a fit of another release
    fit, fresh = abcrf_local.read_fit(saved, jobs=1), hierarchical(rng, n_fresh)
    found = abcrf_local.choose(as_observations(fresh.statistics), fit, out=None).prediction
    scores = score(found.posterior, fresh.labels, np.full(n_fresh, 1 / n_fresh))
    error_se = np.hypot(fit.held_out.scores.error_se, scores.error_se)
    assert abs(fit.prior_error - scores.error) < 3 * error_se
    assert scores.calibration_error < 0.06
    assert fit.training.n_effective_rows <= 400


@pytest.mark.parametrize("name", TABLES)
def test_a_sample_leads_to_the_ties_of_the_whole_table(name, monkeypatch):
    table = TABLES[name](np.random.default_rng(2))
    whole = find_clusters(table)
    monkeypatch.setattr(clusters, "_SAMPLE_ROWS", 600)
    monkeypatch.setattr(clusters, "_STRETCH", 2)
    assert (look_for_clusters(lambda: [table], len(table))[0] == whole).all()


@pytest.mark.parametrize("name", TABLES)
def test_the_prior_error_is_that_of_fresh_rows(name):
    n_fresh = 2000
    fit, fresh = reported_and_fresh(name, 3, n_fresh, n_trees=20, jobs=1)
    assert abs(fit.prior_error - fresh.error) < 3 * np.hypot(
        fit.held_out.scores.error_se, fresh.error_se
    )
    assert fresh.calibration_error < 0.06
    # Exact ties are counted exactly. Two of the 1,500 rows of whole numbers are equal by chance
    # with probability under (2·√π·3)⁻⁶, and may then count as one: a Poisson number of pairs.
    by_chance = N**2 / 2 / (2 * np.sqrt(np.pi) * 3) ** 6 if "whole" in name else 0
    lost = (400 if "ten" in name else N) - fit.training.n_effective_rows
    assert 0 <= lost <= by_chance + 4 * np.sqrt(by_chance)


@pytest.mark.parametrize("method", METHODS)
def test_no_method_meets_a_held_out_rows_twin(method):
    rng = np.random.default_rng(4)
    table = as_table(rng.integers(2, size=200), rng.normal(size=(200, 3)))
    options = {"method": method, "axes": "none", "n_trees": 10, "n_neighbours": 50, "jobs": 1}
    fit = abcrf_local.fit(take_rows(table, rng.permutation(600) % 200), out=None, **options)
    assert min(fit.prior_error, *fit.held_out.vote_errors, 1) > 0.38
    assert fit.held_out.scores.error_se > 0.03  # that of 200 rows, not 600


def test_evaluate_never_tests_on_what_it_trained_on():
    table = hierarchical(np.random.default_rng(5), N)

    def evaluate(rows, test=None):
        test = None if test is None else take_rows(table, test)
        return abcrf_local.evaluate(take_rows(table, rows), "global:none", test=test, n_trees=30)[0]

    split = evaluate(np.arange(2 * N) % N)
    assert (split.n_test, split.n_effective_test) == (600, 300)
    within, around = evaluate(slice(None), slice(400)), evaluate(slice(600), slice(None))
    assert (within.n_test, around.n_test) == (400, 900)
    assert min(split.vote_error, within.vote_error, around.vote_error) > 0.25
    with pytest.raises(abcrf_local.InputError, match="another --seed"):
        evaluate(slice(None), slice(None))


def test_estimates_are_judged_on_other_draws():
    rng = np.random.default_rng(6)
    table = hierarchical(rng, 200, 10)
    unseen = rng.normal(size=(200, 1)).repeat(10, axis=0)  # no statistic depends on it
    table = replace(table, parameter_names=("unseen",), parameters=unseen, labels=0 * table.labels)
    result = abcrf_local.estimate(as_observations(np.zeros((1, 6))), table, out=None).to_json()
    assert result["n_effective_rows"] == 200
    assert result["held_out"]["unseen"]["rmse"] > 0.93


def designs(rng):
    grid, free = np.indices((40, 40)).reshape(2, -1).T[:N] / 10, rng.random(N)
    return {
        "a grid": grid,
        "a cycle beside a draw": np.column_stack([np.arange(N) % 30, free]),
        "a list beside a draw": np.column_stack([rng.choice(rng.random(80), N), free]),
        "whole in one model": np.where(LABELS, rng.integers(20, size=N), 20 * free)[:, None],
        "fixed in one model": np.where(SHIFT, 1.0, rng.random((N, 2))),
    }


@pytest.mark.parametrize("design", designs(np.random.default_rng(7)))
def test_rows_with_their_own_draws_are_independent(design):
    rng = np.random.default_rng(7)
    values = designs(rng)[design]
    table = as_table(LABELS, rng.normal(values[:, [0, -1]], 0.05))
    names = ("a", "b")[: values.shape[1]]
    assert n_clusters(replace(table, parameter_names=names, parameters=values)) == N


def test_a_draw_that_two_models_share_is_one_cluster():
    table = hierarchical(np.random.default_rng(8), 500, 2)
    assert n_clusters(replace(table, labels=np.arange(1000, dtype=np.int32) % 2)) == 500
