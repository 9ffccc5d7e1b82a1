"""A discrete node with its own probabilities for each combination of its discrete parents."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._jit import Array
from .conditional import Conditional, Random, table_rows


@dataclass(frozen=True, eq=False)
class ProbabilityTable(Conditional):
    table: Array  # (*parents' states, n_states)

    def probabilities(self, inputs: Array) -> Array:
        """Of shape (n_states, n_rows)."""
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

    def draw_noise(self, rng: Random, n_rows: int) -> Array:
        return rng.random(n_rows)

    @property
    def n_cells(self) -> float:
        return self.table.size

    def as_table(self) -> Array:
        return self.table

    def to_record(self) -> tuple[Any, list[Array]]:
        return None, [self.table]
