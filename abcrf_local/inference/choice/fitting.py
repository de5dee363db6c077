"""Everything that does not depend on the observation."""

import logging
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.forest.binning import Binned, bin_columns
from abcrf_local.forest.tally import Tally
from abcrf_local.forest.trees import Queries
from abcrf_local.inference.choice import posterior
from abcrf_local.inference.choice import scores as assessment
from abcrf_local.inference.choice.comparison import Question, parse_groups, pose_question
from abcrf_local.inference.choice.methods import METHODS, SIZES, Ground
from abcrf_local.inference.features import Features, find_features
from abcrf_local.inference.goodness_of_fit import Support, fit_support
from abcrf_local.inference.learners.axes import (
    DiscriminantAxes,
    LearnedAxes,
    fit_discriminant_axes,
    fit_learned_axes,
)
from abcrf_local.inference.learners.stacking import Blend, cross_blend, deal_folds
from abcrf_local.inference.learners.standardizer import Taming, fit_taming
from abcrf_local.settings import FitSettings
from abcrf_local.tables.selection import match_patterns, select
from abcrf_local.tables.table import Table

log = logging.getLogger(__name__)

MIN_ROWS = 10  # per model
_SAMPLE_ROWS = 30_000


@dataclass(frozen=True, eq=False)
class Basis:
    """The table as the forests see it. Trees are not kept: they are regrown from their seeds."""

    settings: FitSettings
    question: Question
    features: Features
    taming: Taming
    discriminant: DiscriminantAxes | None
    learned: LearnedAxes | None
    binned: Binned  # features, then axes
    labels: np.ndarray
    offsets: np.ndarray  # (models, rows): cross-fitted log probabilities

    def ground(self, jobs: int, n_signs: int = 0) -> Ground:
        k, n = self.offsets.shape
        signs = np.random.default_rng(self.settings.seed).integers(
            2, size=(n, n_signs), dtype=np.int8
        )
        values = np.empty((n, 2 * k + n_signs), np.float32)
        values[:, :k] = self.labels[:, None] == np.arange(k)
        values[:, k : 2 * k], values[:, 2 * k :] = np.exp(self.offsets.T), 2 * signs - 1
        favoured = np.arange(len(self.features.names), len(self.binned.codes))
        if self.learned:
            favoured = np.append(self.learned.forest.selected, favoured)
        return Ground(self.binned, self.labels, k, values, favoured, self.settings, jobs)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rule that `choose` applies, tried on rows that had no part in their own answer."""

    rows: np.ndarray
    scores: assessment.Scores
    stages: list[int]  # counts of trees
    errors: list[float]  # at each stage
    vote_errors: list[float]  # likewise; empty if the method's forest does not vote
    vote_missed: np.ndarray  # per row: whether the votes were wrong
    inseparable: list[list[int]]


@dataclass(frozen=True, eq=False)
class Fit:
    """What `choose` needs, without the table."""

    basis: Basis
    blend: Blend
    held_out: HeldOut
    support: Support
    sample: np.ndarray  # tamed features of some rows, in random order, for the report
    sample_labels: np.ndarray
    provenance: dict[str, Any]  # the table's metadata and the versions that fitted it

    @property
    def prior_error(self) -> float:
        return self.held_out.scores.error


def fit_table(table: Table, settings: FitSettings, jobs: int) -> Fit:
    table, question = narrow(table, settings)
    features = find_features(table.statistic_names, table.statistics)
    for kind, dropped in (("constant", features.constants), ("duplicated", features.duplicates)):
        if dropped:
            log.warning(
                "warning: left out %d %s statistics: %s", len(dropped), kind, listing(dropped)
            )
    suspects = (table.metadata.get("import") or {}).get("suspected_parameters", {})
    if used := [name for name in table.statistic_names if name in suspects]:
        log.warning(
            "warning: %s looked like parameters on import but are used as statistics; if they are "
            "parameters, leave them out with --drop",
            listing(used),
        )
    columns = features.columns(table.statistics)
    log.info("fitting %s rows × %s statistics", f"{len(table):,}", f"{len(columns):,}")
    taming = fit_taming(columns)
    tamed = taming(columns)
    rng = np.random.default_rng(settings.seed)

    onehot = (table.labels == np.arange(len(table.models))[:, None]).astype(np.float32)
    offsets = np.log(question.frequencies, dtype=np.float32)[:, None].repeat(len(table), axis=1)
    binned = bin_columns(columns, jobs)
    discriminant, learned, axes = None, None, offsets[:0]
    if settings.axes == "lda":
        discriminant, axes = fit_discriminant_axes(tamed, onehot, rng, jobs)
    elif settings.axes == "learned":
        learned, axes = fit_learned_axes(tamed, binned.codes, onehot, rng, jobs)
        offsets = axes
    if len(axes):
        binned = binned.joined(bin_columns(list(axes), jobs))
    basis = Basis(
        settings, question, features, taming, discriminant, learned, binned, table.labels, offsets
    )

    blend, held_out = _calibrate(basis, rng, jobs)
    support = fit_support(tamed, table.labels, question.model_prior, rng)
    sampled = _rows_by_prior(table.labels, question, _SAMPLE_ROWS, rng)
    return Fit(
        basis, blend, held_out, support, tamed[sampled], table.labels[sampled], _provenance(table)
    )


def narrow(table: Table, settings: FitSettings) -> tuple[Table, Question]:
    """The part of the table that the settings ask for, and the question put to it."""
    groups = parse_groups(
        settings.groups, match_patterns(settings.models, table.models, "model") or table.models
    )
    wanted = [model for members in groups.values() for model in members]
    table = select(table, keep=settings.keep, drop=settings.drop, rows=settings.rows, models=wanted)
    counts = np.bincount(table.labels, minlength=len(table.models))
    if counts.min() < MIN_ROWS:
        raise InputError(
            f"model {table.models[counts.argmin()]!r} has {counts.min()} rows and a fit needs "
            f"{MIN_ROWS}; simulate more, or leave it out with --models"
        )
    return table, pose_question(
        table.models, counts, table.model_prior, groups, settings.model_prior
    )


def _rows_by_prior(
    labels: np.ndarray, question: Question, most: int, rng: np.random.Generator
) -> np.ndarray:
    """About `most` rows in random order: all if possible, else with every model well present."""
    rows = rng.permutation(len(labels))
    if len(labels) <= most:
        return rows
    k = len(question.models)
    quotas = (
        np.maximum(most * (0.75 * question.model_prior + 0.25 / k), MIN_ROWS).round().astype(int)
    )
    return rng.permutation(np.concatenate([rows[labels[rows] == m][: quotas[m]] for m in range(k)]))


def _calibrate(basis: Basis, rng: np.random.Generator, jobs: int) -> tuple[Blend, HeldOut]:
    settings, question, method = basis.settings, basis.question, METHODS[basis.settings.method]
    rows = np.sort(
        _rows_by_prior(basis.labels, question, settings.n_held_out or method.n_held_out, rng)
    )
    n_trees = min(settings.n_trees, method.held_out_trees or settings.n_trees)
    stages = [count for count in (10, 20, 50, 100, 200, 500, 1000) if count < n_trees] + [n_trees]
    log.info(
        "testing %s on %s held-out rows with %d trees", settings.method, f"{len(rows):,}", n_trees
    )
    tally = method.neighbourhoods(
        basis.ground(jobs), Queries.held_out(basis.binned.codes, rows), stages
    )

    labels, frequencies, learned = basis.labels[rows], question.frequencies, bool(basis.learned)
    truth = question.group_of[labels]
    weights = assessment.prior_weights(labels, question.model_prior)

    def sources(stage: Tally) -> np.ndarray:
        return posterior.evidence(basis.offsets[:, rows], stage.means(), frequencies, learned)

    last = sources(tally.stage(-1))
    guess = posterior.first_guess(len(last), len(SIZES), learned)
    blend, scores = cross_blend(last, labels, frequencies, guess, deal_folds(labels, rng))
    final = posterior.answers(scores, question)
    earlier = [
        posterior.answers(blend(sources(tally.stage(i))), question) for i in range(len(stages) - 1)
    ]
    votes = tally.votes @ question.membership if tally.votes.size else np.zeros((0, *final.shape))
    return blend, HeldOut(
        rows=rows,
        scores=assessment.score(final, truth, weights),
        stages=stages,
        errors=[assessment.score(p, truth, weights).error for p in [*earlier, final]],
        vote_errors=[assessment.vote_error(stage, truth, weights) for stage in votes],
        vote_missed=(votes[-1:].argmax(axis=2) != truth).ravel(),
        inseparable=assessment.inseparable_pairs(final, truth),
    )


def _provenance(table: Table) -> dict[str, Any]:
    medians = {}
    for label, model in enumerate(table.models):
        parameters = table.parameters[np.flatnonzero(table.labels == label)[:2000]]
        medians[model] = {
            name: float(np.median(column))
            for name, column in zip(table.parameter_names, parameters.T, strict=True)
            if np.isfinite(column).all()
        }
    packages = ("abclocal", "numpy", "numba", "scipy", "scikit-learn")
    return {
        "table": table.metadata,
        "median_parameters": medians,
        "versions": {package: version(package) for package in packages},
    }
