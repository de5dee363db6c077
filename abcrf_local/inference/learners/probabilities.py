"""Arithmetic on log probabilities, whose last axis runs over the classes."""

import numpy as np


def log_softmax(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    """Normalise, without the time that importing SciPy takes."""
    if axis == -1 and scores.shape[-1] < 32:  # NumPy is slow along a short last axis
        by_class = log_softmax(np.moveaxis(scores, -1, 0).copy(), axis=0)
        return np.moveaxis(by_class, 0, -1).copy()
    scores = scores - scores.max(axis=axis, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=axis, keepdims=True))


def centred(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(axis=-1, keepdims=True)


def one_hot(labels: np.ndarray, n_classes: int) -> np.ndarray:
    return np.eye(n_classes, dtype=np.float32)[labels]
