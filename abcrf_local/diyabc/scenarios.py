"""DIYABC's priors and scenarios as sections of a config."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linprog

from abcrf_local.config.expressions import parse_expression
from abcrf_local.diyabc.header import Event, Header, Prior, Scenario
from abcrf_local.diyabc.layout import OneLine, number
from abcrf_local.errors import InputError, listing

_TERM = re.compile(r"([+-]?)([^+-]+)")
_ROUNDED = ("N", "T")  # sizes and times are whole numbers


def prior_entry(prior: Prior) -> Any:
    rounded = prior.kind in _ROUNDED
    if prior.constant:
        return math.floor(prior.low + 0.5) if rounded else number(prior.low)
    low, high, u, v = number(prior.low), number(prior.high), prior.u, prior.v
    bounds = {"low": low, "high": high}
    if (prior.law == "LN" and not (u > 0 and v > 1)) or (prior.law == "GA" and not min(u, v) > 0):
        raise InputError(f"the {prior.law} prior of {prior.name} has no valid mean and spread")
    entry: dict[str, Any]
    match prior.law:
        case "UN":
            entry = {"uniform": [low, high]}
        case "LU":
            entry = {"log_uniform": [low, high]}
        case "NO":
            entry = {"normal": [u, v], **bounds}
        case "LN":
            entry = {"log_normal": [math.log(u), math.log(v)], **bounds}
        case _:
            entry = {"gamma": [v, u / v], **bounds}
    return OneLine(entry | ({"round": True} if rounded else {}))


def shared_conditions(header: Header) -> list[str]:
    return [f"{each.left} {each.operator} {each.right}" for each in header.conditions]


def model_entries(header: Header, notes: list[str]) -> dict[str, Any]:
    models: dict[str, Any] = {}
    added: dict[tuple[str, str], list[str]] = {}
    if shift := _time_shift(header):
        notes.append(
            f"Added {shift} generations to every time, so that none is negative. The parameters "
            "keep their meaning."
        )
    for original, weight in zip(header.scenarios, _weights(header), strict=True):
        scenario = replace(original, events=tuple(_shifted(e, shift) for e in original.events))
        model: dict[str, Any] = {} if weight is None else {"weight": weight}
        for condition, reason in dict(_missing_conditions(header, scenario)).items():
            model.setdefault("conditions", []).append(condition)
            added.setdefault((condition, reason), []).append(scenario.name)
        sizes = {f"pop{i + 1}": _quantity(size) for i, size in enumerate(scenario.sizes)}
        events = [_event(event) for event in scenario.events if event.kind != "sample"]
        samples = {"samples": unusual} if (unusual := _unusual_samples(scenario)) else {}
        models[scenario.name] = model | {
            "options": samples | {"populations": sizes, "events": events}
        }
    notes += [
        f"Added the condition {condition} to scenario{'s' * (len(names) > 1)} {listing(names)}, "
        f"since {reason}. This changes the prior."
        for (condition, reason), names in added.items()
    ]
    if header.conditions and not header.draw_until:
        notes.append(
            "Without DRAW UNTIL, DIYABC draws a scenario less often the more its conditions fail. "
            "Here the scenarios keep their weights. This changes the prior."
        )
    return models


def count_samples(header: Header) -> int:
    counts = {sum(e.kind == "sample" for e in scenario.events) for scenario in header.scenarios}
    if len(counts) != 1:
        raise InputError(f"{header.path}: every scenario must have the same number of samples")
    return counts.pop()


def _weights(header: Header) -> list[float | None]:
    """DIYABC accumulates the weights as they stand, and the last scenario takes what is left."""
    given = [scenario.weight or 1 / len(header.scenarios) for scenario in header.scenarios]
    weights = np.diff(np.minimum([0, *np.cumsum(given[:-1]), 1], 1))
    if weights.min() <= 0:
        raise InputError(
            f"{header.path}: the weights exceed 1 before the last scenario; lower them"
        )
    if np.ptp(weights) < 1e-3:
        return [None] * len(given)
    return weights.round(6).tolist()


def _time_shift(header: Header) -> int:
    """How far after time 0 a sample, or an event with a fixed date, can lie."""
    latest = 0.0
    for event in (event for scenario in header.scenarios for event in scenario.events):
        if not isinstance(time := _quantity(event.time), str):
            latest = min(latest, time)
        elif event.kind == "sample":
            latest = min(latest, sum(_least(header, *term) for term in _TERM.findall(event.time)))
    return math.ceil(-latest)


def _least(header: Header, sign: str, term: str) -> float:
    prior = header.priors.get(term)
    low, high = (prior.low, prior.high) if prior else (float(term), float(term))
    return -math.ceil(high) if sign == "-" else math.floor(low)


def _shifted(event: Event, shift: int) -> Event:
    if not shift:
        return event
    time = _quantity(event.time)
    return replace(
        event, time=f"{event.time}+{shift}" if isinstance(time, str) else f"{time + shift}"
    )


def _quantity(text: str) -> float | str:
    try:
        return number(float(text))
    except (ValueError, OverflowError):
        return re.sub(r"([+-])", r" \1 ", text)


def _event(event: Event) -> OneLine:
    first, *others = (f"pop{each}" for each in event.populations)
    value = _quantity(event.value or "0")
    entry: dict[str, Any] = {"resize": first, "size": value}
    if event.kind == "merge":
        entry = {"split": others[0], "from": first}
    elif event.kind == "split":
        entry = {"admixture": first, "from": others, "rate": value}
    return OneLine({"time": _quantity(event.time)} | entry)


def _unusual_samples(scenario: Scenario) -> dict[str, OneLine]:
    """Sample j is named popj; these are dated, or come from another population than j."""
    samples = {}
    for j, event in enumerate((e for e in scenario.events if e.kind == "sample"), 1):
        entry = OneLine()
        if event.populations[0] != j:
            entry["population"] = f"pop{event.populations[0]}"
        if time := _quantity(event.time):
            entry["time"] = time
        if entry:
            samples[f"pop{j}"] = entry
    return samples


def _missing_conditions(header: Header, scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Requirements that the priors can break. All are linear, so a linear program decides it."""
    names = scenario.parameters
    if not names:
        return
    corners = dict(zip(names, np.eye(len(names), len(names) + 1), strict=True))

    def difference(left: float | str, right: float | str) -> tuple[np.ndarray, float]:
        values = parse_expression(f"({left}) - ({right})", str(header.path))(corners)
        values = np.broadcast_to(values, len(names) + 1)
        return values[:-1] - values[-1], values[-1]

    holding = [(np.zeros(len(names)), 0.0)]
    for each in header.conditions:
        sides = [each.left, each.right]
        if set(sides) <= set(names):
            slopes, constant = difference(*(sides if ">" in each.operator else sides[::-1]))
            whole = all(header.priors[name].kind in _ROUNDED for name in sides)
            gap = 1 if whole and "=" not in each.operator else 0
            holding.append((slopes, constant - gap))
    bounds = [(header.priors[name].low, header.priors[name].high) for name in names]
    for greater, lesser, reason in _requirements(scenario):
        slopes, constant = difference(greater, lesser)
        all_slopes, constants = zip(*holding, strict=True)
        worst = linprog(slopes, -np.array(all_slopes), constants, bounds=bounds)
        if worst.success and worst.fun + constant < -1e-6:
            best = linprog(-slopes, -np.array(all_slopes), constants, bounds=bounds)
            if constant - best.fun < -1e-6:
                raise InputError(
                    f"{header.path}, scenario {scenario.name}: {reason}, and the priors never give "
                    f"{greater} >= {lesser}; correct the scenario or its priors"
                )
            holding.append((slopes, constant))
            yield f"{greater} >= {lesser}", reason


def _requirements(scenario: Scenario) -> Iterator[tuple[float | str, float | str, str]]:
    for event in scenario.events:
        yield _quantity(event.time), 0, "this time could be negative"
    for size in (*scenario.sizes, *(e.value for e in scenario.events if e.kind == "varne")):
        yield _quantity(size or "1"), 1, "this size could be 0 or less"
    moves = [event for event in scenario.events if event.kind in ("merge", "split")]
    founding = {event.populations[event.kind == "merge"]: event for event in moves}
    for event in scenario.events:
        for population in event.populations if event.kind != "varne" else ():
            if (origin := founding.get(population, event)) is not event:
                reason = f"population {population} could be needed before it exists"
                yield _quantity(origin.time), _quantity(event.time), reason
