"""Model-choice problems for the accuracy checks, most with an exact posterior.

Each is a function (rng, n, test) -> labels, statistics, exact posterior or None.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp, softmax

from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.selection import take_rows
from abcrf_local.tables.table import Table

FIRST_MEANS = [(0.8, 3), (3.2, 3), (2, 1), (2, 0)]
OTHER_MEANS = [(1, 2.5), (2.5, 2.5), (2, 2.3), (2, 1.8)]
FIRST_VARIANCES = [(3, 3), (3, 3), (4, 1), (2.5, 1)]
OTHER_VARIANCES = [(3, 1), (3, 5), (4, 1), (2.5, 1)]


def as_table(labels, statistics):
    return Table(
        models=tuple(str(label + 1) for label in range(labels.max() + 1)),
        labels=labels.astype(np.int32),
        statistic_names=tuple(f"s{j + 1}" for j in range(statistics.shape[1])),
        statistics=np.asarray(statistics, float),
        parameter_names=(),
        parameters=np.empty((len(labels), 0)),
    )


def as_observations(statistics):
    names = tuple(f"s{j + 1}" for j in range(statistics.shape[1]))
    return Observations(tuple(map(str, range(len(statistics)))), names, np.array(statistics, float))


def _normal_classes(rng, labels, means, variances, prior, n_noise, noise_scale=1):
    x = rng.normal(means[labels], np.sqrt(variances[labels]))
    scores = [
        np.log(weight) - ((x - mean) ** 2 / variance + np.log(variance)).sum(1) / 2
        for weight, mean, variance in zip(prior, means, variances, strict=True)
    ]
    noise = noise_scale * rng.random((len(labels), n_noise))
    return labels, np.hstack([x, noise]), softmax(np.transpose(scores), axis=1)


def _draw_labels(rng, probabilities):
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(1)[:, :-1]).sum(1)


def gaussian(rng, n, test, n_noise, noise_scale=1, unbalanced=False):
    """Cleynen, Raynal and Marin's mixture. The unbalanced one is tested on its rare classes."""
    means = np.hstack([FIRST_MEANS, np.tile(OTHER_MEANS, 9)])
    variances = np.hstack([FIRST_VARIANCES, np.tile(OTHER_VARIANCES, 9)])
    prior = [0.4, 0.4, 0.1, 0.1] if unbalanced else [0.25] * 4
    if unbalanced:
        variances[:2, :2] = 2, 1
    labels = rng.choice(4, n, p=[0, 0, 0.5, 0.5] if test and unbalanced else prior)
    return _normal_classes(rng, labels, means, variances, prior, n_noise, noise_scale)


def sphere(rng, n, test):
    x = rng.normal(0, 2, (n, 3))
    shell = np.searchsorted([2.5, 3.75], np.linalg.norm(x, axis=1))
    u, w = x[np.arange(n), shell], x[np.arange(n), (shell + 1) % 3]
    favoured = np.where(w / np.hypot(u, w) <= -0.5, 2, np.where(u > 0, 0, 1))
    exact = 0.1 + 0.7 * np.eye(3)[favoured]
    return _draw_labels(rng, exact), np.hstack([x, rng.random((n, 20))]), exact


def skewed(rng, n, test, size=20):
    labels, rate = rng.integers(3, size=n), rng.exponential(size=(n, 1))
    samples = [
        rng.exponential(1 / rate, (n, size)),
        rng.lognormal(rng.normal(size=(n, 1)), 1, (n, size)),
        rng.gamma(2, 1 / rate, (n, size)),
    ]
    y = np.choose(labels[:, None], samples)
    a, b, c = y.sum(1), np.log(y).sum(1), (np.log(y) ** 2).sum(1)
    evidence = [
        gammaln(size + 1) - (size + 1) * np.log1p(a),
        -b - size / 2 * np.log(2 * np.pi) - np.log(size + 1) / 2 - (c - b**2 / (size + 1)) / 2,
        b + gammaln(2 * size + 1) - (2 * size + 1) * np.log1p(a),
    ]
    statistics = np.column_stack([a, b, c, rng.normal(size=(n, 20))])
    return labels, statistics, softmax(np.transpose(evidence), axis=1)


def interactions(rng, n, test, order=2, n_noise=30):
    """The sign of a product decides; no statistic says anything alone."""
    x = rng.normal(size=(n, order + n_noise))
    exact = 0.05 + 0.9 * np.eye(2)[(x[:, :order].prod(1) > 0).astype(int)]
    return _draw_labels(rng, exact), x, exact


def checkerboard(rng, n, test):
    """Sharp boundaries along the axes and no label noise: a forest's best case."""
    x = rng.random((n, 5))
    labels = (5 * x[:, :2]).astype(int).sum(1) % 2
    return labels, x, np.eye(2)[labels]


def thresholds(rng, n, test):
    """A rule of four thresholds, one of them a thin slab, and a parity among whole numbers."""
    x = np.column_stack([rng.random((n, 12)), rng.integers(8, size=n)])
    slab, corner = abs(x[:, 0] - 0.4) < 0.02, (x[:, 1] > 0.3) & (x[:, 2] < 0.6)
    labels = np.where(slab, 2, corner ^ (x[:, -1] % 2 == 1))
    return labels, x, np.eye(3)[labels]


def counts(rng, n, test):
    """Sparse integer spectra whose slope and overall level vary within each model."""
    labels = rng.integers(3, size=n)
    slope = rng.normal(np.array([0.8, 1.0, 1.2])[labels], 0.1)[:, None]
    level = np.exp(rng.uniform(1, 5, (n, 1)))
    return labels, rng.poisson(level / np.arange(1, 41) ** slope), None


def wide(rng, n, test, n_informative, shift, n_statistics=1000):
    means = np.outer([-1, 0, 1], np.resize([shift, -shift], n_informative))
    labels = rng.integers(3, size=n)
    noise = n_statistics - n_informative
    return _normal_classes(rng, labels, means, np.ones_like(means), [1 / 3] * 3, noise)


def many_models(rng, n, test):
    """Fifteen models on a spiral, seen through ten mixed, bent and noisy statistics."""
    labels = rng.integers(15, size=n)
    angle = (labels + rng.normal(0, 0.4, n)) * 0.7
    point = np.column_stack([np.cos(angle), np.sin(angle)]) * (1 + angle[:, None] / 4)
    mixed = point @ np.random.default_rng(0).normal(size=(2, 10)) + rng.normal(0, 0.4, (n, 10))
    return labels, np.hstack([np.exp(mixed / 2), rng.normal(size=(n, 10))]), None


def identical(rng, n, test):
    return rng.integers(2, size=n), rng.normal(size=(n, 400)), np.full((n, 2), 0.5)


#: name -> generator and rows in its table
PROBLEMS = {
    "talk": (partial(gaussian, n_noise=20, noise_scale=1e4), 3000),
    "balanced-clean": (partial(gaussian, n_noise=0), 10_000),
    "balanced": (partial(gaussian, n_noise=100), 10_000),
    "unbalanced-clean": (partial(gaussian, n_noise=0, unbalanced=True), 10_000),
    "unbalanced": (partial(gaussian, n_noise=100, unbalanced=True), 10_000),
    "sphere": (sphere, 10_000),
    "skewed": (skewed, 10_000),
    "interactions": (interactions, 5000),
    "three-way": (partial(interactions, order=3, n_noise=7), 5000),
    "checkerboard": (checkerboard, 5000),
    "thresholds": (thresholds, 5000),
    "counts": (counts, 5000),
    "tiny": (skewed, 300),
    "wide-sparse": (partial(wide, n_informative=5, shift=0.8), 2000),
    "wide-dense": (partial(wide, n_informative=1000, shift=0.07), 2000),
    "many-models": (many_models, 6000),
    "identical": (identical, 1000),
}


def draw(name, seed, n_test):
    """A table, and test labels, statistics and exact posterior."""
    generator, n_rows = PROBLEMS[name]
    rng = np.random.default_rng(seed)
    return as_table(*generator(rng, n_rows, False)[:2]), *generator(rng, n_test, True)


#: published table -> its parameter columns and the folds of its cross-validation
PUBLISHED = {"pudlo": (7, 4), "collin": (8, 5)}


def published(data, name):
    """A published table, as a data frame, and the position of its first statistic."""
    return pd.read_csv(data / name / "reference.csv.gz"), 1 + PUBLISHED[name][0]


def cross_validation(data, name, seed, n_test):
    """Per fold, what `draw` returns."""
    frame, first = published(data, name)
    labels, statistics = frame["model"].to_numpy() - 1, frame.iloc[:, first:].to_numpy()
    fold = np.random.default_rng(seed).permutation(len(frame)) % PUBLISHED[name][1]
    table = replace(
        as_table(labels, statistics),
        parameter_names=tuple(frame.columns[1:first]),
        parameters=frame.iloc[:, 1:first].to_numpy(float),
    )
    return [
        (
            take_rows(table, fold != f),
            labels[fold == f][:n_test],
            statistics[fold == f][:n_test],
            None,
        )
        for f in range(PUBLISHED[name][1])
    ]


#: `growth`: log-uniform priors of K, r, n0, σ and ν
GROWTH_BOUNDS = np.log([[50, 0.15, 0.5, 0.03, 0.2], [5000, 1.2, 20, 0.15, 5]])
GROWTH_TIMES = np.linspace(1, 24, 12)


def growth_curves(model, logs):
    """Log sizes under the Richards, logistic and Gompertz models, from log parameters (…, 5)."""
    capacity, rate, start, _, shape = np.moveaxis(logs[..., None], -2, 0)
    if model == 2:
        return capacity + (start - capacity) * np.exp(-np.exp(rate) * GROWTH_TIMES / 2)
    nu = np.exp(shape) if model == 0 else 1
    decay = np.exp(-np.exp(rate) * np.sqrt(nu) * GROWTH_TIMES)
    return capacity - np.log1p(np.expm1(nu * (capacity - start)) * decay) / nu


def growth(rng, n):
    """A table of noisy growth curves, with its parameters."""
    labels, logs = rng.integers(3, size=n), rng.uniform(*GROWTH_BOUNDS, (n, 5))
    curves = np.choose(labels[:, None], [growth_curves(model, logs) for model in range(3)])
    table = as_table(labels, rng.normal(curves, np.exp(logs[:, 3:4])))
    logs[labels > 0, 4] = np.nan
    return replace(table, parameter_names=("K", "r", "n0", "sigma", "nu"), parameters=np.exp(logs))


def tempered(rng, log_likelihood, bounds, n_particles=4000):
    """The log evidence and posterior draws under a uniform prior, by sequential Monte Carlo."""
    points = rng.uniform(*bounds, (n_particles, bounds.shape[1]))
    likelihood, power, evidence = log_likelihood(points), 0.0, 0.0
    while power < 1:
        step = 1 - power
        while (softmax(step * likelihood) ** 2).sum() * n_particles > 1.6:
            step *= 0.8
        evidence += logsumexp(step * likelihood) - np.log(n_particles)
        kept = rng.choice(n_particles, n_particles, p=softmax(step * likelihood))
        points, likelihood, power = points[kept], likelihood[kept], power + step
        for _ in range(25):  # differential evolution
            gaps = rng.permutation(points) - rng.permutation(points)
            tried = points + gaps * np.exp(rng.uniform(-3, 0, (n_particles, 1)))
            inside = ((bounds[0] < tried) & (tried < bounds[1])).all(axis=1)
            new = log_likelihood(tried.clip(*bounds))
            moves = inside & (np.log(rng.random(n_particles)) < power * (new - likelihood))
            points[moves], likelihood[moves] = tried[moves], new[moves]
    return evidence, points


def growth_likelihood(model, observed, logs):
    squares = ((growth_curves(model, logs) - observed) ** 2).sum(axis=1)
    return -squares * np.exp(-2 * logs[:, 3]) / 2 - len(observed) * logs[:, 3]


def growth_posterior(rng, observed):
    """The exact model probabilities of one curve."""
    likelihoods = (partial(growth_likelihood, model, observed) for model in range(3))
    return softmax([tempered(rng, each, GROWTH_BOUNDS)[0] for each in likelihoods])
