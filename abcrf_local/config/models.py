"""Building a config's models: a simulator and a joint prior for each."""

import inspect
import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.config.document import Config, ConfigSource, Document, ModelSection, load_config
from abcrf_local.config.expressions import Expression, parse_condition, parse_expression
from abcrf_local.config.lookup import PluginFinder, blaming
from abcrf_local.config.priors.joint import JointPrior
from abcrf_local.config.priors.marginals import Marginal, parse_marginal
from abcrf_local.config.roles import Setting, Shapes
from abcrf_local.config.simulator import Context, Parameters, Simulator
from abcrf_local.config.study import BUILT_IN_SIMULATORS, plain_name, resolve, values_of
from abcrf_local.errors import InputError, OptionError, listing, unknown
from abcrf_local.tables.table import ModelRecord

log = logging.getLogger(__name__)

MAX_DERIVED_DEPTH = 100
_N_TRIAL_DRAWS = 200


@dataclass(frozen=True)
class Model:
    name: str
    weight: float
    simulator: Simulator
    prior: JointPrior
    settings: list[Setting]  # its options, resolved
    definition: ModelRecord
    files: tuple[Path, ...]  # plugin sources and data that decide them too

    @property
    def is_built_in(self) -> bool:
        """Whether no code of the user's makes its data."""
        return self.definition["simulator"] in BUILT_IN_SIMULATORS.keys() - {"external"}

    @property
    def is_plugin(self) -> bool:
        return self.definition["simulator"] not in BUILT_IN_SIMULATORS


def build_simulators(config: ConfigSource) -> dict[str, Simulator]:
    """Each model's simulator, by name."""
    return {model.name: model.simulator for model in build_models(load_config(config))}


def build_models(config: Config, finder: PluginFinder | None = None) -> list[Model]:
    """Load the plugins, and settle which shared priors and conditions each model takes."""
    finder = finder or PluginFinder(config.folder)
    shared = _Entries.parse(config.document, f"{config.name}: ", finder)
    drafts = [_draft_model(config, name, shared, finder) for name in config.models]
    simulators = [draft.simulator for draft in drafts]
    for index, simulator in enumerate(simulators):
        simulator.meet(simulators[:index] + simulators[index + 1 :])
    return [_settle_priors(config, draft, finder) for draft in drafts]


def trial_draws(model: Model) -> np.ndarray:
    """The same rows of the prior every time; fewer where the conditions rarely hold."""
    n_draws = int(np.clip(model.prior.acceptance * 1e7, 5, _N_TRIAL_DRAWS))
    return model.prior.draw(np.random.default_rng(0), n_draws)


def check_models(config: Config, models: list[Model], whole: bool = True) -> None:
    """Find faults of the priors now, not hours into a run. `whole` if no model is left out."""
    for model in models:
        for values in trial_draws(model).tolist():
            model.simulator.check(dict(zip(model.prior.names, values, strict=True)))
    document = config.document
    defined = [
        name
        for each in (document, *document.models.values())
        for name in (*each.priors, *each.derived)
    ]
    for name, text in document.derived.items():
        place = f"{config.name}: derived.{name}"
        _require_defined(parse_expression(text, place).names, defined, place)
    for index, text in enumerate(document.conditions):
        place = f"{config.name}: conditions[{index}]"
        condition = parse_condition(text, place)
        _require_defined(condition.names, defined, place)
        _check_reach(condition, models, place, whole)


def _check_reach(condition: Expression, models: list[Model], place: str, whole: bool) -> None:
    unbound = [model for model in models if condition not in model.prior.conditions]
    nearly = [m.name for m in unbound if len(set(condition.names) & set(m.prior.names)) > 1]
    if nearly and len(re.findall(r"[<>]=?|[=!]=", condition.text)) > 1:
        raise InputError(
            f"{place}: no part of {condition.text} would apply to {listing(nearly)}, which use "
            "only some of its names; split it into separate conditions, or move it into the "
            "models that it is meant for"
        )
    if whole and len(unbound) == len(models):
        log.warning(
            f"warning: {place}: {condition.text} has no effect: no model uses all its names"
        )


@dataclass(frozen=True)
class _Entries:
    """The priors, derived values and conditions of one section of the config."""

    marginals: dict[str, Marginal]
    derived: dict[str, Expression]
    conditions: list[Expression]

    @classmethod
    def parse(cls, section: Document | ModelSection, at: str, finder: PluginFinder) -> "_Entries":
        for name in section.priors.keys() & section.derived.keys():
            raise InputError(f"{at}derived.{name}: this name also has a prior; remove one")
        for name in (*section.priors, *section.derived):
            if name == "model" or not name.strip() or not name.isprintable():
                raise InputError(f"{at}priors: {name!r} cannot name a parameter; rename it")
        return cls(
            {n: parse_marginal(v, f"{at}priors.{n}", finder) for n, v in section.priors.items()},
            {n: parse_expression(v, f"{at}derived.{n}") for n, v in section.derived.items()},
            [parse_condition(v, f"{at}conditions[{i}]") for i, v in enumerate(section.conditions)],
        )


@dataclass(frozen=True)
class _Draft:
    """A model whose simulator has yet to say which priors it takes."""

    simulator: Simulator
    context: Context
    plugin_files: tuple[Path, ...]
    own: _Entries
    visible: _Entries  # the shared entries too


def _draft_model(config: Config, name: str, shared: _Entries, finder: PluginFinder) -> _Draft:
    document, section = config.document, config.document.models[name]
    place = f"{config.name}: models.{name}"
    own = _Entries.parse(section, f"{place}.", finder)
    marginals = {
        n: v for n, v in (shared.marginals | own.marginals).items() if n not in own.derived
    }
    derived = {n: v for n, v in (shared.derived | own.derived).items() if n not in own.marginals}

    plugin_name = plain_name(config.simulator_of(name))
    if not plugin_name:
        choices = listing([*BUILT_IN_SIMULATORS, "FILE.py:FUNCTION"])
        raise InputError(f"{place}: no simulator; add `simulator:` with one of {choices}")
    plugin_place = f"{place}.simulator" if section.simulator else f"{config.name}: simulator"
    plugin = finder.find("simulator", plugin_name, BUILT_IN_SIMULATORS, plugin_place)
    options = config.options_of(name)
    names = (*marginals, *derived)
    context = Context(name, place, config.folder, names, document.options, section.options)
    is_class = isinstance(plugin.target, type) and issubclass(plugin.target, Simulator)
    build = plugin.target if is_class else partial(_FunctionSimulator, plugin.target)
    try:
        with blaming(place):
            simulator = build(options, context)
    except OptionError as error:
        raise context.located(error) from error.__cause__
    visible = _Entries(marginals, derived, shared.conditions + own.conditions)
    return _Draft(simulator, context, plugin.files, own, visible)


def _settle_priors(config: Config, draft: _Draft, finder: PluginFinder) -> Model:
    simulator, own, derived = draft.simulator, draft.own, draft.visible.derived
    name, place, marginals = draft.context.model, draft.context.place, draft.visible.marginals
    document, section = config.document, config.document.models[name]
    plugin_name, options = plain_name(config.simulator_of(name)), config.options_of(name)
    defaults = {n: v for n, v in simulator.default_priors().items() if n not in marginals | derived}
    marginals = marginals | {
        n: parse_marginal(v, f"{place}: {n}", finder) for n, v in defaults.items()
    }
    used = simulator.used_parameters()
    needed = [*(marginals if used is None else sorted(used)), *own.marginals, *own.derived]
    needed += [each for condition in own.conditions for each in condition.names]
    prior = _restrict(replace(draft.visible, marginals=marginals), needed, place)

    written = defaults | document.priors | section.priors
    settings, contents = resolve(plugin_name, options), simulator.file_contents()
    shaping = [each for each in settings if Shapes.FILE not in each.shapes]
    definition = ModelRecord(
        weight=section.weight,
        simulator=plugin_name,
        options=options,
        settings=values_of(shaping, Shapes.ROWS) | contents,
        written=[*values_of((s for s in shaping if s.is_written), Shapes.ROWS), *contents],
        priors={each: written[each] for each in prior.marginals},
        default_priors=[each for each in defaults if each in prior.marginals],
        derived={each: expression.text for each, expression in prior.derived.items()},
        conditions=[condition.text for condition in prior.conditions],
        stream_version=simulator.stream_version,
    )
    files = [*draft.plugin_files, *(config.folder / file for file in simulator.input_files())]
    files += [file for marginal in prior.marginals.values() for file in marginal.files]
    files = list(dict.fromkeys(files))
    return Model(name, section.weight, simulator, prior, settings, definition, tuple(files))


def _restrict(entries: _Entries, needed: list[str], place: str) -> JointPrior:
    """Keep the priors behind `needed`, and every formula that rests on those priors alone."""
    graph = {name: expression.names for name, expression in entries.derived.items()}
    try:
        order = [name for name in TopologicalSorter(graph).static_order() if name in graph]
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(f"{place}: derived values depend on themselves: {cycle}") from None
    roots: dict[str, set[str]] = {}
    depths: dict[str, int] = {}

    def roots_of(names: Iterable[str]) -> set[str]:
        return set().union(*(roots.get(name, {name}) for name in names))

    for name in order:
        roots[name] = roots_of(graph[name])
        depths[name] = 1 + max((depths.get(each, 0) for each in graph[name]), default=0)
        if depths[name] > MAX_DERIVED_DEPTH:
            raise InputError(f"{place}: derived values may be chained {MAX_DERIVED_DEPTH} deep")
    drawn = roots_of(needed)
    _require_defined(sorted(drawn), [*entries.marginals, *entries.derived], place)
    return JointPrior(
        place,
        {name: marginal for name, marginal in entries.marginals.items() if name in drawn},
        {name: entries.derived[name] for name in order if roots[name] <= drawn},
        [condition for condition in entries.conditions if roots_of(condition.names) <= drawn],
    )


def _require_defined(names: Iterable[str], defined: list[str], place: str) -> None:
    known = dict.fromkeys(defined)
    for name in names:
        if name not in known:
            raise InputError(f"{place}: {unknown('parameter', name, known)}; give it a prior")


class _FunctionSimulator(Simulator):
    """A plain `function(parameters, rng, **options)`."""

    def __init__(self, function: Any, options: Mapping[str, Any], context: Context) -> None:
        super().__init__(options, context)
        self.function = function
        signature = inspect.signature(function)
        try:
            signature.bind("parameters", "rng", **options)
        except TypeError as error:
            raise InputError(
                f"{context.place}: {function.__name__}{signature} cannot be called as "
                f"function(parameters, rng, **options): {error}"
            ) from None

    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> Mapping[str, float]:
        return self.function(parameters, rng, **self.options)
