"""Three choices between models whose likelihood is known, as plugins and as exact posteriors.

A point holds every parameter of a problem, in logarithms where its prior is log-uniform.
"""

from functools import partial
from typing import ClassVar

import numpy as np
from scipy.special import gammaln, softmax, xlog1py, xlogy

from abcrf_local import Simulator
from tests.truth.problems import GROWTH_BOUNDS, growth_curves, growth_likelihood, tempered


class Problem(Simulator):
    instant = True
    priors: ClassVar[dict]  # name: (distribution, low, high)
    models: ClassVar[dict]  # name: the parameters that it lacks

    def simulate(self, parameters, rng):
        values = np.array([parameters.get(name, 1.0) for name in self.priors], float)
        return self.sample([*self.models].index(self.context.model), self.points(values), rng)

    @classmethod
    def points(cls, values, names=None):
        logged = [cls.priors[name][0] == "log_uniform" for name in names or cls.priors]
        return np.log(values, out=np.array(values, float), where=logged)

    @classmethod
    def values(cls, points, names):
        logged = [cls.priors[name][0] == "log_uniform" for name in names]
        return np.exp(points, out=np.array(points, float), where=logged)

    @classmethod
    def names(cls, model):
        return [name for name in cls.priors if name not in cls.models[model]]

    @classmethod
    def config(cls):
        priors = {name: {law: ends} for name, (law, *ends) in cls.priors.items()}
        return {
            "simulator": f"{__file__}:{cls.__name__}",
            "check_noise": False,
            "models": {m: {"priors": {n: priors[n] for n in cls.names(m)}} for m in cls.models},
        }

    @classmethod
    def exact(cls, observed, rng):
        """The models' probabilities, and each one's posterior draws of its own parameters."""
        whole = np.array([law == "integer" for law, *_ in cls.priors.values()])
        bounds = cls.points(np.array([ends for _, *ends in cls.priors.values()]).T)
        bounds += np.outer([-0.499, 0.499], whole)

        def rounded(points):
            return np.where(whole, points.round(), points)

        def likelihood(label, points):
            return cls.log_likelihood(label, observed, rounded(points))

        evidences, draws = [], {}
        for label, model in enumerate(cls.models):
            runs = [tempered(rng, partial(likelihood, label), bounds)]
            # One run errs by a TV of 0.01, which matters unless the model is out.
            while len(runs) < 3 and runs[0][0] > max(evidences, default=-np.inf) - 6:
                runs.append(tempered(rng, partial(likelihood, label), bounds))
            evidences.append(np.mean([evidence for evidence, _ in runs]))
            draws[model] = rounded(runs[0][1])[:, np.isin([*cls.priors], cls.names(model))]
        return softmax(evidences), draws


class Growth(Problem):
    """Twelve log sizes of a growing population, with Gaussian noise of unknown size."""

    statistic_names = tuple(f"size{i}" for i in range(12))
    priors: ClassVar = {
        name: ("log_uniform", *np.exp(ends).round(6).tolist())
        for name, ends in zip(("K", "r", "n0", "sigma", "nu"), GROWTH_BOUNDS.T, strict=True)
    }
    models: ClassVar = {"richards": (), "logistic": ("nu",), "gompertz": ("nu",)}
    log_likelihood = staticmethod(growth_likelihood)

    @staticmethod
    def sample(label, point, rng):
        return rng.normal(growth_curves(label, point), np.exp(point[3]))


class Source(Problem):
    """Pollen caught along a transect. Nothing tells on which side the tree stands, so every
    posterior has two modes. The noise is Laplace's, with heavier tails than a Gaussian's.
    """

    statistic_names = tuple(f"trap{i}" for i in range(9))
    priors: ClassVar = {
        "along": ("uniform", -6, 6),
        "across": ("uniform", -4, 4),
        "strength": ("log_uniform", 1, 1000),
        "reach": ("log_uniform", 1.5, 6),
    }
    models: ClassVar = {"exponential": (), "fat_tailed": (), "inverse_square": ("reach",)}
    _TRAPS, _NOISE = np.linspace(-8, 8, 9), 0.1

    @classmethod
    def _catches(cls, label, points):
        along, across, strength, reach = np.moveaxis(points[..., None], -2, 0)
        distance, reach = np.hypot(cls._TRAPS - along, across), np.exp(reach)
        if label == 0:
            return strength - distance / reach
        if label == 1:
            return strength - 3 * np.log1p(distance / reach)
        return strength - np.log1p(distance**2 / 4)

    @classmethod
    def sample(cls, label, point, rng):
        return rng.laplace(cls._catches(label, point), cls._NOISE)

    @classmethod
    def log_likelihood(cls, label, observed, points):
        return -abs(cls._catches(label, points) - observed).sum(axis=1) / cls._NOISE


class Removal(Problem):
    """Eight catches from a pond with a whole number of fish, which may learn to avoid the net
    gradually or after the first catch. The counts are binomial, and the last are often zero.
    """

    statistic_names = tuple(f"catch{i}" for i in range(8))
    priors: ClassVar = {
        "fish": ("integer", 100, 5000),
        "chance": ("uniform", 0.15, 0.6),
        "wariness": ("uniform", 0.7, 0.95),
    }
    models: ClassVar = {"naive": ("wariness",), "learning": (), "startled": ()}

    @staticmethod
    def _chances(label, points):
        lessons = np.arange(8).clip(max=(0, 7, 1)[label])
        return points[..., 1:2] * points[..., 2:3] ** lessons

    @classmethod
    def sample(cls, label, point, rng):
        chances = cls._chances(label, point)
        first_caught = chances * np.cumprod(1 - chances) / (1 - chances)
        return rng.multinomial(int(point[0]), [*first_caught, 0])[:-1].astype(float)

    @classmethod
    def log_likelihood(cls, label, observed, points):
        chances, left = cls._chances(label, points), points[:, :1] - observed.cumsum()
        kept = left.clip(0)
        terms = xlogy(observed, chances) + xlog1py(kept, -chances)
        ways = gammaln(points[:, 0] + 1) - gammaln(kept[:, -1] + 1)
        return np.where(left[:, -1] < 0, 1e3 * left[:, -1] - 1e6, terms.sum(axis=1) + ways)


PROBLEMS = {"growth": Growth, "source": Source, "removal": Removal}
