"""A discrete node with its own probabilities for each combination of its discrete parents."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._counts.smoothing import probabilities
from .._jit import Array
from .conditional import Discrete, table_rows


@dataclass(frozen=True, eq=False)
class ProbabilityTable(Discrete):
    table: Array  # (*parents' states, n_states)

    def probabilities(self, inputs: Array) -> Array:
        by_row = self.table.reshape(-1, self.table.shape[-1])
        return by_row[table_rows(inputs, self.table.shape)].T

    def log_density(self, inputs: Array, outcomes: Array) -> Array:
        cells = table_rows(np.vstack([inputs, outcomes]), self.table.shape)
        with np.errstate(divide="ignore"):
            return np.log(self.table.ravel()[cells])

    def draw(self, inputs: Array, noise: Array) -> Array:
        size = self.table.shape[-1]
        totals = self.table.cumsum(axis=-1)
        totals = (totals / totals[..., -1:]).ravel()  # Exactly 1 at the end, past every draw.
        first = table_rows(inputs, self.table.shape) * size
        # A binary search, in all rows at once, for the first total above the draw.
        cell = first.copy()
        while size > 1:
            half = size // 2
            cell += half * (totals[cell + (half - 1)] <= noise)
            size -= half
        return cell - first

    def counts(self, inputs: Array, outcomes: Array, weights: Array) -> Array:
        """Of these rows, with the axes of the table."""
        cells = table_rows(np.vstack([inputs, outcomes]), self.table.shape)
        return np.bincount(cells, weights, self.table.size).reshape(self.table.shape).astype(float)

    def with_counts(self, counts: Array) -> Self:
        """In proportion to these. A combination that has none gets equal probabilities."""
        return replace(self, table=probabilities(counts, 0.0))

    def refit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        return self.with_counts(self.counts(inputs, outcomes, weights))

    @property
    def n_parameters(self) -> float:
        return self.table.size - self.table[..., 0].size

    @property
    def n_cells(self) -> float:
        return self.table.size

    def as_table(self) -> Array:
        return self.table

    def to_record(self) -> tuple[Any, list[Array]]:
        return None, [self.table]
