"""Small neural networks, one per fold, trained by scikit-learn and kept as plain arrays."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from abcrf_local.forest.threads import ordered_map
from abcrf_local.inference.learners.cross_fitting import Fold
from abcrf_local.inference.learners.probabilities import log_softmax

HIDDEN = (64, 48, 32)
LEARNING_RATE = 0.01
CLASSIFIER_DECAY, REGRESSOR_DECAY = 0.02, 0.1
MAX_PASSES = 60
_INTERRUPTED = "Training interrupted"
_PASS_ROWS = 40_000  # a larger table is sampled anew for each pass
_MEMORY = 0.9  # at most: what the running average of the weights keeps per pass


@dataclass(frozen=True, eq=False)
class Network:
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    classifies: bool

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Log probabilities, or predictions."""
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            inputs = np.maximum(inputs @ weights + biases, 0)
        outputs = inputs @ self.weights[-1] + self.biases[-1]
        if not self.classifies:
            return outputs
        if outputs.shape[1] == 1:  # two classes share one output
            outputs = np.hstack([0 * outputs, outputs])
        return log_softmax(outputs)


Inputs = Callable[[np.ndarray], np.ndarray]  # a network's inputs for given rows of the table


class _Trainer:
    def __init__(
        self,
        inputs: Inputs,
        fold: Fold,
        responses: np.ndarray,
        classifies: bool,
        rng: np.random.Generator,
    ) -> None:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        self.inputs, self.fold, self.classifies = inputs, fold, classifies
        self.rng = rng
        n_rows, n_batches = len(fold.training), 24 if classifies else 12
        self.batch_size = min(max(n_rows // n_batches, 32), 512, n_rows)
        self.learner = (MLPClassifier if classifies else MLPRegressor)(
            hidden_layer_sizes=HIDDEN,
            alpha=CLASSIFIER_DECAY if classifies else REGRESSOR_DECAY,
            batch_size=self.batch_size,
            learning_rate_init=LEARNING_RATE,
            shuffle=False,
            random_state=int(self.rng.integers(2**31)),
        )
        self.options: dict[str, Any] = (
            {"classes": np.arange(responses.shape[1])} if classifies else {}
        )
        self.answers = responses.argmax(axis=1) if classifies else responses.squeeze()
        checked = fold.held_out[: _PASS_ROWS // 4]
        self.check_inputs, self.check_responses = inputs(checked), responses[checked]
        self.history: list[Network] = []

    def advance(self) -> float:
        """Train for one pass; return the held-out loss of the averaged weights."""
        training = self.fold.training
        rows = self.rng.choice(training, min(len(training), _PASS_ROWS), replace=False)
        self.learner.partial_fit(self.inputs(rows), self.answers[rows], **self.options)
        now = Network(self.learner.coefs_, self.learner.intercepts_, self.classifies)
        before = self.history[-1] if self.history else now
        memory = min(_MEMORY, len(self.history) / (len(self.history) + 5))

        def average(olds: list[np.ndarray], news: list[np.ndarray]) -> list[np.ndarray]:
            return [memory * old + (1 - memory) * new for old, new in zip(olds, news, strict=True)]

        averaged = average(before.weights, now.weights), average(before.biases, now.biases)
        self.history.append(Network(*averaged, self.classifies))
        outputs = self.history[-1](self.check_inputs)
        if self.classifies:
            return float(-(outputs * self.check_responses).sum())
        return float(((outputs - self.check_responses) ** 2).sum())


@contextmanager
def _interruptible() -> Iterator[None]:
    """scikit-learn answers Ctrl-C with a warning and carries on; pass it on instead."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", _INTERRUPTED)
        try:
            yield
        except UserWarning as warning:
            if str(warning).startswith(_INTERRUPTED):
                raise KeyboardInterrupt from None
            raise


def fit_networks(
    inputs: Sequence[Inputs],
    folds: Sequence[Fold],
    responses: np.ndarray,
    classifies: bool,
    rng: np.random.Generator,
    jobs: int,
) -> list[Network]:
    """Train in step until the held-out loss stalls.

    Each fold keeps the pass that was best for the other folds, so its own rows have no say.
    """
    trainers = [
        _Trainer(own, fold, responses, classifies, stream)
        for own, fold, stream in zip(inputs, folds, rng.spawn(len(folds)), strict=True)
    ]
    # scikit-learn holds the GIL between products: a second thread pays only if those are large.
    batch_values = trainers[0].batch_size * trainers[0].check_inputs.shape[1]
    jobs = min(jobs, 2 if batch_values > 40_000 else 1)
    losses: list[list[float]] = []
    best, best_pass = np.inf, 0
    while len(losses) < min(MAX_PASSES, 4 + 1.2 * best_pass):
        with _interruptible():
            losses.append(list(ordered_map(_Trainer.advance, trainers, jobs)))
        if sum(losses[-1]) < best * 0.999:
            best, best_pass = sum(losses[-1]), len(losses) - 1
    of_others = np.sum(losses, axis=1, keepdims=True) - losses
    return [
        trainer.history[chosen]
        for trainer, chosen in zip(trainers, of_others.argmin(axis=0), strict=True)
    ]
