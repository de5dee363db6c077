"""Tables whose rows repeat each other in known ways, and tables whose ties are by chance."""

from dataclasses import replace

import numpy as np

import abcrf_local
from abcrf_local.inference.scores import score
from abcrf_local.tables.selection import take_rows
from tests.truth.problems import as_observations, as_table


def hierarchical(rng, n_draws, replicates=1, whole=False):
    """Six parameters, whose prior means differ between two models, seen with a little noise."""
    labels = rng.integers(2, size=n_draws).repeat(replicates)
    parameters = rng.normal(size=(n_draws, 6)).repeat(replicates, axis=0) + 0.4 * labels[:, None]
    statistics = rng.normal(parameters, 0.15)
    table = as_table(labels, (3 * statistics).round() if whole else statistics)
    return replace(table, parameter_names=tuple("abcdef"), parameters=parameters)


def undeclared(table):
    return replace(table, parameter_names=(), parameters=table.parameters[:, :0])


def repeated(rng, rows, whole=False):
    return undeclared(take_rows(hierarchical(rng, 1500, whole=whole), rng.permutation(rows)))


def partly_rounded(table):
    rounded = np.arange(len(table))[:, None] % 2
    return replace(table, statistics=np.where(rounded, table.statistics.round(3), table.statistics))


TWICE = np.tile(np.arange(1500), 2)
TABLES = {
    "independent": lambda rng: repeated(rng, np.arange(1500)),
    "twice": lambda rng: repeated(rng, TWICE),
    "a third twice": lambda rng: repeated(rng, TWICE[:2000]),
    "twice, whole numbers": lambda rng: repeated(rng, TWICE, whole=True),
    "clock-seeded": lambda rng: repeated(rng, np.arange(1500).repeat(rng.integers(1, 8, 1500))),
    "ten per draw": lambda rng: take_rows(hierarchical(rng, 400, 10), rng.permutation(4000)),
}
#: Their replicates differ a little and have no parameters, so `import` asks the user to name them.
ASKED_ABOUT = {
    "ten per draw, undeclared": lambda rng: undeclared(hierarchical(rng, 400, 10)),
    "ten per draw, undeclared and shuffled": lambda rng: undeclared(TABLES["ten per draw"](rng)),
    "twice, once rounded": lambda rng: partly_rounded(repeated(rng, TWICE)),
}


def counts(rng, labels):
    """The mean, variance and share of zeros of 50 counts: lattices that depend on each other."""
    found = rng.poisson(rng.gamma(1 + labels, 2)[:, None], (len(labels), 50))
    return np.column_stack([found.mean(1), found.var(1), (found == 0).mean(1)])


#: Statistics of independent rows, from a column of the rows' models.
HONEST = {
    "one number": lambda rng, m: rng.normal(m),
    "normal": lambda rng, m: rng.normal(m, size=(len(m), 6)),
    "heavy tails": lambda rng, m: rng.standard_cauchy((len(m), 3)) * rng.lognormal(m, 2),
    "rounded": lambda rng, m: rng.normal(m, size=(len(m), 3)).round(1),
    "two counts": lambda rng, m: rng.poisson(3 + m, (len(m), 2)),
    "six counts": lambda rng, m: rng.poisson(5 + m, (len(m), 6)),
    "sparse": lambda rng, m: rng.poisson(0.05 + 0.02 * m, (len(m), 30)),
    "moments of counts": lambda rng, m: counts(rng, m[:, 0]),
    "functions of a count": lambda rng, m: rng.poisson(3 + 20 * m) ** np.array([0.5, 1, 2]),
    "a point mass": lambda rng, m: rng.normal(size=(len(m), 5)) * (rng.random(m.shape) + m > 0.3),
    "sorted": lambda rng, m: np.sort(rng.random(m.shape), 0) + rng.normal(0, 0.01, (len(m), 3)),
}


def reported_and_fresh(name, seed, n_fresh=5000, **options):
    """A fit, and its scores on independent rows."""
    rng = np.random.default_rng(seed)
    table = TABLES[name](rng)
    fit = abcrf_local.fit(table, out=None, seed=seed, **options)
    fresh = hierarchical(rng, n_fresh, whole="whole" in name)
    observed = as_observations(fresh.statistics)
    found = abcrf_local.choose(observed, fit, out=None).prediction.posterior
    return fit, score(found, fresh.labels, np.full(n_fresh, 1 / n_fresh))
