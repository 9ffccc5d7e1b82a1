"""What every way of inferring can answer: for one body of evidence, and for many rows."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Random

_MANY_DRAWS = 10_000  # With more, a probability's standard error is below 0.005.
_FEW_DRAWS = 30  # The stated error comes from the draws too, so fewer may understate it.


@dataclass(frozen=True)
class Findings:
    """Evidence, by position."""

    codes: Array  # (n_nodes,); a node's number of states if it is unknown
    values: Array  # (n_nodes,); NaN but for the known continuous nodes
    likelihoods: Mapping[int, Array] = field(default_factory=dict)  # virtual evidence, by state
    # Of continuous nodes: above the first number, and at most the second.
    ranges: Mapping[int, tuple[float, float]] = field(default_factory=dict)

    @property
    def scale(self) -> float:
        """What the engines leave out: they divide each node's likelihoods by the largest."""
        return math.prod(float(weights.max()) for weights in self.likelihoods.values())


class Posterior(ABC):
    """A network given evidence. For a continuous node, a mean and an sd replace probabilities."""

    error = 0.0  # of the answers so far: 1 / sqrt(effective sample size), or 0 if they are exact

    def __init__(self, network: CodedNetwork, findings: Findings) -> None:
        self.network = network
        self.findings = findings
        self.unknown = np.flatnonzero(findings.codes >= network.n_states).tolist()

    @abstractmethod
    def log_evidence(self) -> float:
        """The log of the evidence's probability, or density."""

    @abstractmethod
    def joint(self, targets: Sequence[int]) -> Array:
        """Discrete targets' probabilities, with an axis for each; or a continuous one's moments."""

    @abstractmethod
    def marginals(self) -> list[Array]:
        """`joint` for every node."""

    @abstractmethod
    def explanations(self, n: int) -> tuple[Array, Array]:
        """The `n` likeliest assignments, of shape (n, n_nodes), with their logs as `log_evidence`.

        A discrete node has its code, and a continuous one its mean given those codes.
        """

    def most_probable(self) -> list[Any]:
        """The first of `explanations`."""
        return self.explanations(1)[0][0].tolist()

    @abstractmethod
    def sample(self, rng: Random, n_rows: int) -> Array:
        """Cells, of shape (n_nodes, n_rows)."""


class RowPosteriors(ABC):
    """A network given each of many rows. Codes and values are of shape (n_nodes, n_rows)."""

    error = 0.0  # as in `Posterior`, in the worst row

    def __init__(self, network: CodedNetwork, codes: Array, values: Array) -> None:
        self.network = network
        self.codes = codes
        self.values = values

    @abstractmethod
    def log_likelihood(self) -> Array:
        """Each row's log-probability, or log-density."""

    @abstractmethod
    def log_joint(self, target: int, rows: Array) -> Array:
        """A discrete node's log-probabilities, but for a constant in each row: (n_rows, n_states).

        The node is unknown in these rows. An impossible row is all -inf.
        """

    def means(self, wanted: Array) -> Array:
        """The values, with a posterior mean wherever the mask wants one; NaN if impossible."""
        return self.values


def check_possible(log_probability: float, where: str = "") -> None:
    if log_probability == -math.inf:
        raise ValueError(f"The evidence{where} is impossible: the network gives it probability 0.")


def warn_if_sampled(error: float, stacklevel: int = 3) -> None:
    if error**2 > 1 / _MANY_DRAWS:
        rough = "With so few, the error may be far larger. " * (error**-2 < _FEW_DRAWS)
        warnings.warn(
            "No exact answer was affordable, so unknown values were sampled, to the worth of "
            f"{error**-2:,.0f} independent draws. The standard error is about "
            f"{error / 2:.2g} for a probability, "
            f"{error:.2g} sd for a mean and {error:.2g} for a log-likelihood. {rough}Values for "
            "more nodes would lessen it.",
            stacklevel=stacklevel,
        )
