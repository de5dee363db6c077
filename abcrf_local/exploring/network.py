"""A network that shares its weights among the samples, with its gradients.

Each ordered pair of samples is a cell, with a state of some numbers. Arrays are (numbers, samples,
samples, rows), so that a linear map of all cells is one product. Each part returns its result with
a function that takes the result's gradient back to its input, and fills in those of its weights.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy import float32 as f32

from abcrf_local import jit
from abcrf_local.exploring.trees import proper_clades
from abcrf_local.inference.learners.backpropagation import GATE

Weights = dict[str, np.ndarray]
Back = Callable[[np.ndarray], np.ndarray]

_STATE, _HIDDEN, _PATHS, _OF_CLADES, _N_LAYERS = 48, 96, 32, 32, 3
_kernel = partial(jit.kernel, _nrt=False, fastmath={"contract", "reassoc", "nsz", "arcp"})


def new_weights(n_inputs: int, n_heads: int, n: int, rng: np.random.Generator) -> Weights:
    """For `n` samples. Matrices have two dimensions, and what is added has more."""

    def matrix(n_out: int, n_in: int, scale: float = 1.0) -> np.ndarray:
        return rng.normal(0, scale / np.sqrt(n_in), (n_out, n_in))

    weights = {
        "inputs": matrix(_STATE, n_inputs),
        "cells": np.zeros((_STATE, n, n, 1)),  # all that the design and the user say of a pair
        "heads": matrix(n_heads, _STATE, 0.1),
        "head_biases": np.zeros((n_heads, 1, 1, 1)),
        "regions": matrix(3 * _OF_CLADES, _STATE),
        "clade_sizes": np.zeros((_OF_CLADES, n, 1)),
        "scores": matrix(1, _OF_CLADES, 0.3),
    }
    for layer in range(_N_LAYERS):
        weights |= {
            f"paths{layer}": matrix(2 * _PATHS, _STATE),
            f"margins{layer}": matrix(2 * _HIDDEN, 3 * _STATE, 0.5),
            f"hidden{layer}": matrix(_HIDDEN, 2 * _STATE + _PATHS),
            f"biases{layer}": np.zeros((_HIDDEN, 1, 1)),
            f"update{layer}": matrix(_STATE, _HIDDEN, 0.3),
        }
    return {name: each.astype(f32) for name, each in weights.items()}


class Pass:
    """The network's answer to some rows: `heads` for each cell, and `scores` for each clade."""

    def __init__(self, weights: Weights, inputs: np.ndarray) -> None:
        self._weights, self._inputs, self._gradients = weights, inputs, Weights()
        state, self._backs = self._linear("inputs", inputs)[0] + weights["cells"], []
        for layer in range(_N_LAYERS):
            update, back = self._layer(layer, state)
            state += update
            self._backs.append(back)
        self.state, self._back_norm = _normalised(state)
        self.heads, self._back_heads = self._linear("heads", self.state)
        self.heads += weights["head_biases"]
        self.scores, self._back_scores = self._clades(self.state)

    def gradients(self, of_heads: np.ndarray, of_scores: np.ndarray) -> Weights:
        slope = self._back_norm(self._back_heads(of_heads) + self._back_scores(of_scores))
        for back in reversed(self._backs):
            slope += back(slope)
        return self._gradients | {
            "head_biases": of_heads.sum(axis=(1, 2, 3), keepdims=True),
            "cells": slope.sum(axis=3, keepdims=True),
            "inputs": _flat(slope) @ _flat(self._inputs).T,
        }

    def _linear(self, name: str, values: np.ndarray) -> tuple[np.ndarray, Back]:
        matrix, gradients = self._weights[name], self._gradients

        def back(slope: np.ndarray) -> np.ndarray:
            gradients[name] = _flat(slope) @ _flat(values).T
            return (matrix.T @ _flat(slope)).reshape(values.shape)

        return (matrix @ _flat(values)).reshape(len(matrix), *values.shape[1:]), back

    def _layer(self, layer: int, state: np.ndarray) -> tuple[np.ndarray, Back]:
        """Cell (i, j) hears of (j, i), of each path from i to j through a k, and of i and j."""
        state, back_norm = _normalised(state)
        paths, back_paths = self._linear(f"paths{layer}", state)
        heard = np.zeros((2 * _STATE + _PATHS, *state.shape[1:]), state.dtype)
        margins = np.zeros((3 * _STATE, *state.shape[2:]), state.dtype)
        _gather(state, paths, heard, margins)
        ends, back_margins = self._linear(f"margins{layer}", margins)
        ends[:_HIDDEN] += self._weights[f"biases{layer}"]
        hidden, back_hidden = self._linear(f"hidden{layer}", heard)
        steepness, gradients = np.empty_like(hidden), self._gradients
        _activate(hidden, ends, steepness)
        update, back_update = self._linear(f"update{layer}", hidden)

        def back(slope: np.ndarray) -> np.ndarray:
            slope, of_ends, of_paths = back_update(slope), np.zeros_like(ends), np.zeros_like(paths)
            _activate_back(slope, steepness, of_ends)
            gradients[f"biases{layer}"] = of_ends[:_HIDDEN].sum(axis=(1, 2), keepdims=True)
            of_heard, of_state = back_hidden(slope), np.empty_like(state)
            _gather_back(of_heard, back_margins(of_ends), paths, of_state, of_paths)
            of_state += back_paths(of_paths)
            return back_norm(of_state)

        return update, back

    def _clades(self, state: np.ndarray) -> tuple[np.ndarray, Back]:
        """From the mean states within each clade, across its border, and outside it."""
        n, n_rows, gradients = state.shape[1], state.shape[3], self._gradients
        means, sizes = (each.astype(state.dtype) for each in _regions(n))
        regions, back_regions = self._linear("regions", state)
        hidden = means @ regions.reshape(_OF_CLADES, -1, n_rows)
        hidden += sizes @ self._weights["clade_sizes"]
        steepness, shape = np.empty_like(hidden), (_OF_CLADES, 1, 1, len(means) * n_rows)
        ends = np.zeros((2 * _OF_CLADES, *shape[2:]), state.dtype)
        _activate(hidden.reshape(shape), ends, steepness.reshape(shape))
        scores, back_scores = self._linear("scores", hidden)

        def back(slope: np.ndarray) -> np.ndarray:
            slope = back_scores(slope[None]) * steepness
            gradients["clade_sizes"] = sizes.T @ slope.sum(axis=2, keepdims=True)
            return back_regions((means.T @ slope).reshape(regions.shape))

        return scores[0], back


def _flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)


def _normalised(state: np.ndarray) -> tuple[np.ndarray, Back]:
    """Each cell's, to a mean square of 1."""
    factors = 1 / np.sqrt(np.einsum("d...,d...->...", state, state) / len(state) + 1e-4)
    scaled = state * factors

    def back(slope: np.ndarray) -> np.ndarray:
        slope -= scaled * (np.einsum("d...,d...->...", slope, scaled) / len(scaled))
        slope *= factors
        return slope

    return scaled, back


@cache
def _regions(n: int) -> tuple[np.ndarray, np.ndarray]:
    """For each clade, the weights of the cells in its three regions; and its size, as a 1."""
    inside = proper_clades(n)[:, None] >> np.arange(n) & 1
    outside, apart = 1 - inside, 1 - np.eye(n)
    ends = (inside, inside, apart), (inside, outside, 1), (outside, outside, 1)
    cells = np.stack([a[:, :, None] * b[:, None] * kept for a, b, kept in ends], axis=1)
    means = (cells / cells.sum(axis=(2, 3), keepdims=True)).reshape(len(cells), 3 * n * n)
    return means.astype(f32), np.eye(n, dtype=f32)[inside.sum(axis=1)]


@_kernel
def _gather(state: np.ndarray, paths: np.ndarray, heard: np.ndarray, margins: np.ndarray) -> None:
    """`margins` are the means of each sample's row and column of cells, and its own cell."""
    width, n, _, n_rows = state.shape
    n_paths, share = len(paths) // 2, f32(1 / n)
    for d in range(width):
        for i in range(n):
            for j in range(n):
                for row in range(n_rows):
                    heard[d, i, j, row] = heard[width + d, j, i, row] = state[d, i, j, row]
                for row in range(n_rows):
                    margins[d, i, row] += share * state[d, i, j, row]
                    margins[width + d, j, row] += share * state[d, i, j, row]
            for row in range(n_rows):
                margins[2 * width + d, i, row] = state[d, i, i, row]
    for d in range(n_paths):
        for i in range(n):
            for j in range(n):
                for k in range(n):
                    for row in range(n_rows):
                        both = paths[d, i, k, row] * paths[n_paths + d, k, j, row]
                        heard[2 * width + d, i, j, row] += share * both


@_kernel
def _gather_back(
    heard: np.ndarray, margins: np.ndarray, paths: np.ndarray, state: np.ndarray,
    of_paths: np.ndarray,
) -> None:  # fmt: skip
    """All but `paths` are gradients."""
    width, n, _, n_rows = state.shape
    n_paths, share = len(paths) // 2, f32(1 / n)
    for d in range(width):
        for i in range(n):
            for j in range(n):
                for row in range(n_rows):
                    direct = heard[d, i, j, row] + heard[width + d, j, i, row]
                    means = margins[d, i, row] + margins[width + d, j, row]
                    state[d, i, j, row] = direct + share * means
            for row in range(n_rows):
                state[d, i, i, row] += margins[2 * width + d, i, row]
    for d in range(n_paths):
        for i in range(n):
            for j in range(n):
                for k in range(n):
                    for row in range(n_rows):
                        slope = share * heard[2 * width + d, i, j, row]
                        of_paths[d, i, k, row] += slope * paths[n_paths + d, k, j, row]
                        of_paths[n_paths + d, k, j, row] += slope * paths[d, i, k, row]


@_kernel
def _activate(values: np.ndarray, ends: np.ndarray, steepness: np.ndarray) -> None:
    """`ends` holds what each sample adds to its row of cells, and then to its column."""
    width, n, _, n_rows = values.shape
    for d in range(width):
        for i in range(n):
            for j in range(n):
                for row in range(n_rows):
                    x = values[d, i, j, row] + ends[d, i, row] + ends[width + d, j, row]
                    root = f32(1) / np.sqrt(x * x + f32(GATE))
                    gate = f32(0.5) + f32(0.5) * x * root
                    values[d, i, j, row] = x * gate
                    steepness[d, i, j, row] = gate + f32(GATE / 2) * x * root * root * root


@_kernel
def _activate_back(slope: np.ndarray, steepness: np.ndarray, of_ends: np.ndarray) -> None:
    width, n, _, n_rows = slope.shape
    for d in range(width):
        for i in range(n):
            for j in range(n):
                for row in range(n_rows):
                    slope[d, i, j, row] *= steepness[d, i, j, row]
                for row in range(n_rows):
                    of_ends[d, i, row] += slope[d, i, j, row]
                    of_ends[width + d, j, row] += slope[d, i, j, row]
