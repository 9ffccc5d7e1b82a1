"""What every kind of node can do.

Nodes read and write *cells*: floats that hold a discrete node's code or a continuous node's value,
with NaN for an unknown. `inputs` are the parents' cells, of shape (n_parents, n_rows), all known.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._jit import Array

Random = np.random.Generator | np.random.RandomState


@dataclass(frozen=True, eq=False)
class Conditional(ABC):
    """A node's distribution given its parents.

    Only `parents` holds positions in a network, so `dataclasses.replace` can move it to another.
    """

    parents: list[int]

    @abstractmethod
    def log_density(self, inputs: Array, outcomes: Array) -> Array:
        """The log-probability or log-density of the node's cells, of shape (n_rows,)."""

    @abstractmethod
    def draw(self, inputs: Array, noise: Array) -> Array:
        """The node's cells at the quantiles that `draw_noise` gave, of shape (n_rows,)."""

    @abstractmethod
    def draw_noise(self, rng: Random, n_rows: int) -> Array:
        """Uniform noise for a discrete node, and standard normal noise for a continuous one."""

    @abstractmethod
    def refit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """The same form, fitted to weighted rows: the M step."""

    def final_fit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """The fit that users get, where it differs from the one that scores and EM need."""
        return self

    def with_errors(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """With the standard errors that these rows give its coefficients, if it has any."""
        return self

    @property
    @abstractmethod
    def n_parameters(self) -> float:
        """How many are free."""

    @property
    @abstractmethod
    def n_cells(self) -> float:
        """The size of `as_table`; inf if no table can describe the node."""

    @abstractmethod
    def as_table(self) -> Array:
        """What the exact engines and other programs' files read.

        It has an axis per discrete parent. The last holds a discrete node's probabilities, or a
        continuous node's intercept, its slope on each continuous parent, and its sd.
        """

    @abstractmethod
    def to_record(self) -> tuple[Any, list[Array]]:
        """The JSON data and the arrays that a saved file holds for it."""


class Discrete(Conditional):
    @abstractmethod
    def probabilities(self, inputs: Array) -> Array:
        """Of shape (n_states, n_rows)."""

    def draw_noise(self, rng: Random, n_rows: int) -> Array:
        return rng.random(n_rows)


class Numeric(Conditional):
    @abstractmethod
    def moments(self, inputs: Array) -> tuple[Array, Array]:
        """The mean and the variance in each row."""

    @abstractmethod
    def noise_at(self, inputs: Array, value: float) -> Array:
        """In each row, the highest noise for which `draw` gives at most this value."""

    def draw_noise(self, rng: Random, n_rows: int) -> Array:
        return rng.standard_normal(n_rows)


def shape_of(columns: Sequence[Column], nodes: Sequence[int]) -> tuple[int, ...]:
    """Each node's number of states, or 0 if it is continuous."""
    return tuple(0 if isinstance(columns[n], Continuous) else columns[n].n_states for n in nodes)


def table_rows(codes: Array, shape: Sequence[int]) -> Array:
    """The row of a table that each column of `codes`, of shape (n_axes, n_rows), selects."""
    rows = np.zeros(codes.shape[1], dtype=np.intp)
    for axis_codes, n_states in zip(codes, shape):
        rows *= n_states
        rows += axis_codes.astype(np.intp)
    return rows


def to_cells(codes: Array, values: Array, n_states: Array) -> Array:
    """Cells from codes and values, all of shape (n_nodes, n_rows). `values` may be empty."""
    cells = np.where(codes < n_states[:, None], codes, np.nan)
    return np.where(np.isnan(values), cells, values) if len(values) else cells


def from_cells(cells: Array, n_states: Array, continuous: list[int]) -> tuple[Array, Array]:
    """The codes and values that `to_cells` was given."""
    values = np.full(cells.shape, np.nan)
    values[continuous] = cells[continuous]
    codes = np.where(np.isnan(cells), n_states[:, None], np.where(np.isnan(values), cells, 0))
    return codes.astype(np.uint16), values
