"""The kernels that train a network: its losses, their gradients, and AdamW's steps.

A network's numbers lie in one float32 array: for each layer its weights (inputs, outputs), then
its biases. Products go to BLAS; the loops between them are written so that they vectorise.
"""

from functools import partial
from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from abcrf_local import jit

_REORDER = {"contract", "reassoc", "nsz", "arcp"}  # NaN keeps its meaning
kernel = partial(jit.kernel, fastmath=_REORDER)
# Left as calls, the steps would round one way when just compiled and another way from the cache.
step = partial(jit.inlined, fastmath=_REORDER)

GATE = 3.0  # x · (1 + x / √(x² + 3)) / 2 is close to SiLU, and needs no exponential
MAX_LOG_PRECISION, _MAX_HEAD_LOG_PRECISION = 7.0, 2.5  # a head must not outweigh the label


class Objective(NamedTuple):
    """What the outputs predict.

    With `n_components` they are a mixture density for the targets. Otherwise they are the scores
    of the classes, then a mean and a log precision for each head.
    """

    labels: np.ndarray  # int32 (rows,)
    targets: np.ndarray  # float32 (rows, targets)
    heads: np.ndarray  # int32 (classes, targets): the head that predicts each target, or −1
    head_weight: float  # of a head's loss, beside the label's
    n_components: int
    n_bands: int  # below the diagonal of each component's precision factor


class Optimizer(NamedTuple):
    numbers: np.ndarray
    first_moments: np.ndarray
    second_moments: np.ndarray
    average: np.ndarray  # of the numbers over recent steps


@step
def _precision_slope(z: np.float32, capped: bool) -> np.float32:
    """A capped precision may still fall."""
    return max(z * z - f32(1), f32(0)) if capped else z * z - f32(1)


@step
def _class_loss(outputs: np.ndarray, objective: Objective, row: int, gradient: np.ndarray) -> float:
    """Cross-entropy, and the Gaussian loss of the heads of the row's own class."""
    n_classes, label = len(objective.heads), objective.labels[row]
    top, total = outputs[0], f32(0)
    for c in range(n_classes):
        top = max(top, outputs[c])
    for c in range(n_classes):
        gradient[c] = exp(outputs[c] - top)
        total += gradient[c]
    for c in range(n_classes):
        gradient[c] /= total
    gradient[label] -= 1
    loss, weight = log(total) + top - outputs[label], f32(objective.head_weight)
    for target in range(objective.targets.shape[1]):
        head = objective.heads[label, target]
        if head >= 0:
            at = n_classes + 2 * head
            log_precision = min(outputs[at + 1], f32(_MAX_HEAD_LOG_PRECISION))
            precision = exp(log_precision)
            z = (objective.targets[row, target] - outputs[at]) * precision
            loss += weight * (z * z / 2 - log_precision)
            gradient[at] = -weight * z * precision
            gradient[at + 1] = weight * _precision_slope(z, outputs[at + 1] > log_precision)
    return loss


@step
def _mixture_loss(
    outputs: np.ndarray, objective: Objective, row: int, gradient: np.ndarray
) -> float:
    """Minus the log density, less a constant. `mixture.py` describes the outputs."""
    target, k = objective.targets[row], objective.n_components
    n, width = len(target), len(outputs) // k
    for component in range(k):
        own, slope = outputs[component * width :], gradient[component * width :]
        log_density, at = own[0], 1 + 2 * n
        for i in range(n):
            log_precision = min(own[1 + n + i], f32(MAX_LOG_PRECISION))
            precision, first = exp(log_precision), max(i - objective.n_bands, 0)
            residual = target[i] - own[1 + i]
            for j in range(first, i):
                residual += own[at + j - first] * (target[j] - own[1 + j])
            z = residual * precision
            log_density += log_precision - z * z / 2
            slope[1 + i] -= z * precision
            slope[1 + n + i] = _precision_slope(z, own[1 + n + i] > log_precision)
            for j in range(first, i):
                slope[1 + j] -= z * precision * own[at + j - first]
                slope[at + j - first] = z * precision * (target[j] - own[1 + j])
            at += i - first
        slope[0] = log_density
    log_weights, log_joint = _log_sum_exp(outputs[::width]), _log_sum_exp(gradient[::width])
    for component in range(k):
        start = component * width
        responsibility = exp(gradient[start] - log_joint)
        gradient[start] = exp(outputs[start] - log_weights) - responsibility
        for at in range(start + 1, start + width):
            gradient[at] *= responsibility
    return float(log_weights - log_joint)


@step
def _log_sum_exp(values: np.ndarray) -> np.float32:
    top, total = values[0], f32(0)
    for value in values:
        top = max(top, value)
    for value in values:
        total += exp(value - top)
    return top + f32(log(total))


@step
def _layer(numbers: np.ndarray, sizes: np.ndarray, layer: int) -> tuple:
    """Views of a layer's weights and biases."""
    start = 0
    for earlier in range(layer):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    end = start + sizes[layer] * sizes[layer + 1]
    weights = numbers[start:end].reshape(sizes[layer], sizes[layer + 1])
    return weights, numbers[end : end + sizes[layer + 1]]


@step
def _activate(values: np.ndarray, biases: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(values)):
        for j in range(len(biases)):
            x = values[i, j] + biases[j]
            root = f32(1) / np.sqrt(x * x + f32(GATE))
            gate = f32(0.5) + f32(0.5) * x * root
            values[i, j] = x * gate
            slopes[i, j] = gate + f32(GATE / 2) * x * root * root * root


@step
def _gradient(
    inputs: np.ndarray, rows: np.ndarray, objective: Objective, sizes: np.ndarray,
    numbers: np.ndarray, gradient: np.ndarray,
) -> float:  # fmt: skip
    """Fill in the gradient of the rows' total loss, and return that."""
    n_layers, batch = len(sizes) - 1, np.empty((len(rows), sizes[0]), f32)
    for i in range(len(rows)):
        for j in range(sizes[0]):
            batch[i, j] = inputs[rows[i], j]
    values, slopes = [batch], [batch]
    for layer in range(n_layers):
        weights, biases = _layer(numbers, sizes, layer)
        values.append(np.dot(values[layer], weights))
        if layer < n_layers - 1:
            slopes.append(np.empty_like(values[-1]))
            _activate(values[-1], biases, slopes[-1])

    outputs, errors, loss = values[-1], np.zeros_like(values[-1]), 0.0
    for i in range(len(rows)):
        for j in range(len(biases)):
            outputs[i, j] += biases[j]
        if objective.n_components:
            loss += _mixture_loss(outputs[i], objective, rows[i], errors[i])
        else:
            loss += _class_loss(outputs[i], objective, rows[i], errors[i])

    for layer in range(n_layers - 1, -1, -1):
        weight_slopes, bias_slopes = _layer(gradient, sizes, layer)
        np.dot(values[layer].T, errors, weight_slopes)
        for j in range(len(bias_slopes)):
            bias_slopes[j] = 0
        for i in range(len(errors)):
            for j in range(len(bias_slopes)):
                bias_slopes[j] += errors[i, j]
        if layer:
            errors, own = np.dot(errors, _layer(numbers, sizes, layer)[0].T), slopes[layer]
            for i in range(len(errors)):
                for j in range(errors.shape[1]):
                    errors[i, j] *= own[i, j]
    return loss


@step
def _adamw(state: Optimizer, gradient: np.ndarray, count: int, rate: float, decay: float) -> None:
    """Step number `count`, from 1. Only the gradient's direction counts: an outlier cannot kick."""
    numbers, first, second, average = state
    squares = f32(1e-30)
    for i in range(len(gradient)):
        squares += gradient[i] * gradient[i]
    unit, kept = f32(1) / np.sqrt(squares), f32(1 - rate * decay)
    size = f32(rate * (1 - 0.99**count) ** 0.5 / (1 - 0.9**count))
    news = f32(min(1, 10 / count))
    for i in range(len(gradient)):
        slope = gradient[i] * unit
        first[i] += f32(0.1) * (slope - first[i])
        second[i] += f32(0.01) * (slope * slope + f32(1e-20) - second[i])
        numbers[i] = kept * numbers[i] - size * first[i] / np.sqrt(second[i])
        average[i] += news * (numbers[i] - average[i])


@kernel
def train(
    inputs: np.ndarray, batches: np.ndarray, objective: Objective, sizes: np.ndarray,
    state: Optimizer, n_earlier: int, rates: np.ndarray, decay: float,
) -> tuple:  # fmt: skip
    """Take a step for each row of `batches`. Return the last one's loss and gradient."""
    gradient, loss = np.empty_like(state.numbers), 0.0
    for turn in range(len(batches)):
        loss = _gradient(inputs, batches[turn], objective, sizes, state.numbers, gradient)
        _adamw(state, gradient, n_earlier + turn + 1, rates[turn], decay)
    return loss, gradient
