"""What is compared, and under which prior.

The learners always see single models at the table's frequencies. Their probabilities are
reweighted to the prior and then summed over groups, so row counts never act as a prior.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.inference.targets import MIN_ROWS, Target
from abcrf_local.settings import FitSettings
from abcrf_local.tables.model_prior import parse_model_prior
from abcrf_local.tables.selection import listed_names, select, split_patterns
from abcrf_local.tables.table import Table

Groups = dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class ModelComparison:
    models: list[str]
    groups: Groups  # without grouping, each model alone under its own name
    counts: np.ndarray  # rows per model
    model_prior: np.ndarray

    @property
    def names(self) -> list[str]:
        return list(self.groups)

    @property
    def frequencies(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def membership(self) -> np.ndarray:
        """0/1 (models, groups)"""
        return np.array(
            [[m in group for group in self.groups.values()] for m in self.models], float
        )

    @property
    def group_of(self) -> np.ndarray:
        """Each model's index among the groups."""
        return self.membership.argmax(axis=1)

    @property
    def prior(self) -> np.ndarray:
        return self.model_prior @ self.membership

    def model_target(self, labels: np.ndarray) -> Target:
        return Target("models", self.models, labels, self.model_prior)

    def group_target(self, labels: np.ndarray) -> Target:
        """`labels` are the rows' models."""
        return Target("groups", self.names, self.group_of[labels].astype(np.int32), self.prior)

    def posterior(self, shares: np.ndarray) -> np.ndarray:
        """From shares of the table's rows (…, models) to probabilities (…, groups)."""
        weights = shares * (self.model_prior / self.frequencies) @ self.membership
        return weights / weights.sum(axis=-1, keepdims=True)


def parse_groups(groups: str | Mapping[str, Sequence[str]] | None, models: Sequence[str]) -> Groups:
    """Read `1,2;3`, `a=1,2;b=3` or a mapping."""
    if groups is None:
        named = [(model, [model]) for model in models]
    elif isinstance(groups, str):
        named = []
        for part in filter(str.strip, groups.split(";")):
            name, _, listed = part.rpartition("=")
            members = [member.strip() for member in listed.split(",") if member.strip()]
            named.append((name.strip() or "+".join(members), members))
    else:
        named = [(str(name), list(map(str, members))) for name, members in groups.items()]
    everyone = Counter(member for _, members in named for member in members)
    for model, times in everyone.items():
        if model not in models:
            raise InputError(f"groups: {unknown('model', model, models)}")
        if times > 1:
            raise InputError(f"groups: model {model!r} is listed twice; keep it in one group")
    if len(dict(named)) < len(named) or not all(members for _, members in named):
        raise InputError("groups: each group needs a name of its own and at least one model")
    if len(named) < 2:
        raise InputError(
            f"there is only {listing(dict(named)) or 'nothing'} to choose from; "
            "give at least two models, or two groups separated by ';'"
        )
    return dict(named)


def _model_prior(table: Table, groups: Groups, listed: list[str], prior: Any) -> np.ndarray:
    """`prior` weighs the groups or the models; within a group the table's prior holds."""
    weights = np.array(table.model_prior or np.bincount(table.labels), float)
    if prior is not None:
        given = parse_model_prior(prior, list(groups), listed)
        if given.keys() == groups.keys():
            for name, members in groups.items():
                inside = np.isin(table.models, members)
                weights[inside] *= given[name] / weights[inside].sum()
        else:
            weights = np.array([given[model] for model in table.models])
    return weights / weights.sum()


def subset(table: Table, settings: FitSettings) -> tuple[Table, ModelComparison]:
    """The part of the table that the settings ask for, and what is compared in it."""
    listed = listed_names(settings.models, table.models, "model") or list(table.models)
    groups = parse_groups(settings.groups, listed)
    listed = [model for model in listed if any(model in members for members in groups.values())]
    table = select(table, keep=settings.keep, drop=settings.drop, rows=settings.rows, models=listed)
    counts = np.bincount(table.labels, minlength=len(table.models))
    if counts.min() < MIN_ROWS:
        raise InputError(
            f"model {table.models[counts.argmin()]!r} has {counts.min()} rows and a fit needs "
            f"{MIN_ROWS}; simulate more, or leave it out with --models"
        )
    prior = _model_prior(table, groups, listed, settings.model_prior)
    return table, ModelComparison(list(table.models), groups, counts, prior)


def models_named(table: Table, names: Sequence[str], settings: FitSettings) -> list[str]:
    """The models behind the names of models and of the settings' groups, or the only model."""
    present = [name for label, name in enumerate(table.models) if (table.labels == label).any()]
    groups = parse_groups(settings.groups, table.models) if settings.groups else {}
    groups |= {name: [name] for name in present}
    listed = list(split_patterns(names, groups))
    for name in listed:
        if name not in groups:
            raise InputError(f"--model: {unknown('model', name, groups)}")
    if not listed:
        return present if len(present) == 1 else []
    return [model for model in present if any(model in groups[name] for name in listed)]
