"""The losses that rounds can lower. Scores are (n_outputs, n_rows), and no result is weighted."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, log_softmax, softmax

from .._jit import Array


class Loss(Protocol):
    def losses(self, scores: Array) -> Array:
        """Of each row."""

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """The negative gradient and the Hessian diagonal, each shaped like the scores."""

    def dispersion(self, scores: Array, weights: Array) -> float:
        """The loss that is worth one nat."""


class SquaredLoss(NamedTuple):
    targets: Array

    def losses(self, scores: Array) -> Array:
        return (self.targets - scores[0]) ** 2 / 2

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        return self.targets - scores, np.ones_like(scores)

    def dispersion(self, scores: Array, weights: Array) -> float:
        return max(2 * float(np.average(self.losses(scores), weights=weights)), 1e-12)


class LogLoss(NamedTuple):
    """Two classes have one output, their log-odds. More have one each."""

    labels: Array

    def losses(self, scores: Array) -> Array:
        if len(scores) == 1:
            return np.logaddexp(0, np.where(self.labels, -scores[0], scores[0]))
        return -log_softmax(scores, axis=0)[self.labels, np.arange(len(self.labels))]

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        is_binary = len(scores) == 1
        probabilities = expit(scores) if is_binary else softmax(scores, axis=0)
        is_true = self.labels == np.arange(len(scores))[:, None] + is_binary
        return is_true - probabilities, probabilities * (1 - probabilities)

    def dispersion(self, scores: Array, weights: Array) -> float:
        return 1.0


class ScaleLoss(NamedTuple):
    """Of sizes that are exponential, with a mean whose logarithm is the score."""

    sizes: Array

    def losses(self, scores: Array) -> Array:
        return scores[0] + self.sizes * np.exp(-scores[0])

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        # Fisher scoring, in which one wild size can pull only so far.
        return np.minimum(self.sizes * np.exp(-scores), 8) - 1, np.ones_like(scores)

    def dispersion(self, scores: Array, weights: Array) -> float:
        return 1.0
