"""Parameter posteriors under one model, from regression forests."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from abcrf_local.forest.binning import bin_columns
from abcrf_local.forest.tally import leaf_shares
from abcrf_local.forest.trees import MAX_DRAWS, ForestSpec, Queries, favouring
from abcrf_local.inference.estimation.samples import PriorScale, WeightedSample
from abcrf_local.inference.learners.cross_fitting import cross_predict, stratified_folds
from abcrf_local.inference.learners.two_stage import fit_two_stage

N_HELD_OUT = 1000
HELD_OUT_TREES = 100
_FAVOUR = 5  # the axes are drawn this much more often than a statistic
_MAX_SHARES = 40_000_000  # queries × rows held at once
_LEVELS = np.linspace(0.05, 0.95, 19)


@dataclass(frozen=True)
class Accuracy:
    """On simulations that had no part in their own estimate."""

    n_rows: int
    rmse: float  # of the posterior mean, in prior SD
    coverage: float  # of 90% intervals
    width: float  # their mean width, in prior SD
    gain: float  # how far the quantile loss falls below the prior's, as a share of it
    adjusted: bool  # whether the local regression helped, and so was used


@dataclass(frozen=True, eq=False)
class Marginal:
    """One parameter or expression."""

    prior: np.ndarray  # its simulated values
    posteriors: list[WeightedSample]  # per observation
    accuracy: Accuracy | None  # None if it is constant


class Estimator:
    """Forests over one model's simulations, read at the observations.

    Without the table's and the observations' `standardized` features, this is Raynal's forest.
    """

    def __init__(
        self,
        targets: dict[str, np.ndarray],
        leaders: np.ndarray,
        columns: list[np.ndarray],
        observed: list[np.ndarray],
        standardized: tuple[np.ndarray, np.ndarray] | None,
        seed: int,
        n_trees: int,
        jobs: int,
    ) -> None:
        self.targets, self.seed, self.n_trees, self.jobs = targets, seed, n_trees, jobs
        self.leaders = leaders
        self.scales = {name: PriorScale(v) for name, v in targets.items() if v.min() < v.max()}
        self.scores = {name: scale.forward(targets[name]) for name, scale in self.scales.items()}
        rng, n_rows = np.random.default_rng(seed), len(columns[0])
        self.axes, self.observed_axes = np.empty((n_rows, 0)), np.empty((len(observed[0]), 0))
        if standardized is not None and self.scales:
            scores = np.array(list(self.scores.values()), np.float32).T
            self.axes, self.observed_axes = _predict_targets(
                standardized[0], scores, standardized[1], leaders, rng, jobs
            )
        binned = bin_columns([*columns, *self.axes.T], jobs)
        self.codes = binned.codes
        self.queries = Queries.new(binned.encode([*observed, *self.observed_axes.T]))
        self.held_out = Queries.held_out(self.codes, rng.permutation(n_rows)[:N_HELD_OUT])

    def marginal(self, name: str) -> Marginal:
        values = self.targets[name]
        if name not in self.scales:
            return Marginal(
                values, [WeightedSample.of(values[:1], np.ones(1))] * len(self.queries.rows), None
            )
        number = list(self.scales).index(name)
        spec = (
            self._spec(self._location_and_spread(name, number), number)
            if self.axes.size
            else self._raynal(values, number)
        )

        def sample(rows: np.ndarray, weights: np.ndarray, axis_at: float | None) -> WeightedSample:
            if axis_at is None:
                return WeightedSample.of(values[rows], weights)
            offsets = self.axes[rows, number] - axis_at
            return WeightedSample.of(
                self.scales[name].back(_adjusted(self.scores[name][rows], offsets, weights)),
                weights,
            )

        tested = self.held_out.rows
        neighbours = list(self._neighbours(spec, self.held_out, min(HELD_OUT_TREES, self.n_trees)))
        trials = [self._accuracy(name, [sample(*near, None) for near in neighbours], False)]
        if self.axes.size:
            adjusted = [
                sample(*near, at)
                for near, at in zip(neighbours, self.axes[tested, number], strict=True)
            ]
            trials.append(self._accuracy(name, adjusted, True))
        best = max(trials, key=lambda accuracy: accuracy.gain)
        posteriors = [
            sample(*near, self.observed_axes[i, number] if best.adjusted else None)
            for i, near in enumerate(self._neighbours(spec, self.queries, self.n_trees))
        ]
        return Marginal(values, posteriors, best)

    def joint_rows(self, n_draws: int) -> list[np.ndarray]:
        """Per observation, rows of the table drawn from the posterior of all targets at once."""
        scores = np.array(list(self.scores.values()) or [np.zeros(self.codes.shape[1])], np.float32)
        rng = np.random.default_rng(self.seed)
        return [
            rng.choice(rows, n_draws, p=weights)
            for rows, weights in self._neighbours(
                self._spec(scores.T, len(scores)), self.queries, self.n_trees
            )
        ]

    def _location_and_spread(self, name: str, number: int) -> np.ndarray:
        """Targets under which neighbours are alike in how well they are predicted, too."""
        scores = self.scores[name]
        errors = np.sqrt(abs(scores - self.axes[:, number]))
        return np.column_stack([scores, errors / (errors.std() + 1e-12)])

    def _raynal(self, values: np.ndarray, stream: int) -> ForestSpec:
        targets = ((values - values.mean()) / values.std()).astype(np.float32)[:, None]
        third = max(len(self.codes) // 3, 1)
        return ForestSpec(
            self.codes,
            self.seed * 1024 + stream,
            targets=targets,
            leaders=self.leaders,
            n_candidates=third,
            min_split=6,
        )

    def _spec(self, scores: np.ndarray, stream: int) -> ForestSpec:
        # Large leaves give smooth quantiles; the adjustment removes the bias of their width.
        leaf = round(0.6 * min(self.codes.shape[1], MAX_DRAWS) ** 0.5)
        axes = np.arange(len(self.codes) - self.axes.shape[1], len(self.codes))
        return ForestSpec(
            self.codes,
            self.seed * 1024 + stream,
            targets=np.ascontiguousarray(scores, np.float32),
            feature_pool=favouring(len(self.codes), axes, _FAVOUR),
            leaders=self.leaders,
            min_split=2 * leaf,
            min_leaf=leaf,
        )

    def _neighbours(
        self, spec: ForestSpec, queries: Queries, n_trees: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Per query, the rows that share a leaf with it, and their weights."""
        n_queries, n_rows = len(queries.rows), self.codes.shape[1]
        for batch in np.array_split(np.arange(n_queries), -(-n_queries * n_rows // _MAX_SHARES)):
            for shares in leaf_shares(spec, queries.take(batch), n_trees, self.jobs):
                if not shares.any():  # every tree drew this row
                    shares += 1
                rows = np.flatnonzero(shares)
                yield rows, shares[rows].astype(float) / shares.sum(dtype=float)

    def _accuracy(self, name: str, samples: list[WeightedSample], adjusted: bool) -> Accuracy:
        values, scale = self.targets[name], self.scales[name]
        truth = values[self.held_out.rows]
        quantiles = np.array([sample.quantiles(_LEVELS) for sample in samples])

        def quantile_loss(predicted: np.ndarray) -> float:
            errors = scale.forward(truth)[:, None] - scale.forward(predicted)
            return float((errors * (_LEVELS - (errors < 0))).mean())

        low, high = quantiles[:, 0], quantiles[:, -1]
        return Accuracy(
            n_rows=len(truth),
            rmse=float(
                np.sqrt(np.mean((truth - [sample.mean for sample in samples]) ** 2)) / values.std()
            ),
            coverage=float(np.mean((low <= truth) & (truth <= high))),
            width=float((high - low).mean() / values.std()),
            gain=1
            - quantile_loss(quantiles) / max(quantile_loss(np.quantile(values, _LEVELS)), 1e-12),
            adjusted=adjusted,
        )


def _predict_targets(
    standardized: np.ndarray,
    targets: np.ndarray,
    observed: np.ndarray,
    leaders: np.ndarray,
    rng: np.random.Generator,
    jobs: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Cross-fitted predictions for the table's rows and for the observations."""
    folds = stratified_folds(np.zeros(len(standardized), int), leaders, rng)
    networks = fit_two_stage(standardized, targets, False, folds, rng, jobs)
    both: list[list] = [[each.linear for each in networks], networks]
    ridge, network = (cross_predict(learners, standardized, folds) for learners in both)
    new_ridge, new_network = (np.mean([f(observed) for f in each], axis=0) for each in both)
    # Per target, the mix of the two that errs least.
    gap = network - ridge
    share = ((gap * (targets - ridge)).sum(axis=0) / ((gap**2).sum(axis=0) + 1e-9)).clip(0, 1)
    axes, new = ridge + share * gap, new_ridge + share * (new_network - new_ridge)
    return axes, new.clip(axes.min(axis=0), axes.max(axis=0))


def _adjusted(scores: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Beaumont's adjustment: slide each neighbour along the local regression to offset zero."""
    centred = offsets - weights @ offsets
    slope = weights @ (centred * scores) / (weights @ centred**2 + 1e-12)
    return scores - min(max(slope, 0), 2) * offsets  # the axis predicts the score: about 1
