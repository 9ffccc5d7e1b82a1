"""A continuous node with its own linear regression for each combination of its discrete parents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._jit import Array
from .conditional import Conditional, Random, table_rows


@dataclass(frozen=True, eq=False)
class LinearGaussian(Conditional):
    """Its discrete parents are its *switches*, and the others its *regressors*."""

    table: Array  # one axis per switch, then the intercept, a slope per regressor, and the sd
    is_regressor: tuple[bool, ...] = ()  # by parent

    @property
    def switches(self) -> list[int]:
        return [parent for parent, flag in zip(self.parents, self.is_regressor) if not flag]

    @property
    def regressors(self) -> list[int]:
        return [parent for parent, flag in zip(self.parents, self.is_regressor) if flag]

    @property
    def fits(self) -> Array:
        """Of shape (n_combinations, n_regressors + 2)."""
        return self.table.reshape(-1, self.table.shape[-1])

    @property
    def is_fixed(self) -> bool:
        """Whether an intervention has set it to its intercept."""
        return self.table.shape == (2,) and self.table[1] == 0

    def cells(self, codes: Array) -> Array:
        """The fit that each row of a network's codes selects. An unknown switch counts as 0."""
        shape = self.table.shape[:-1]
        return table_rows(codes[self.switches] % np.array(shape, dtype=int)[:, None], shape)

    def mean_and_sd(self, inputs: Array) -> tuple[Array, Array]:
        is_regressor = np.array(self.is_regressor, dtype=bool)
        fits = self.fits[table_rows(inputs[~is_regressor], self.table.shape)].T
        return fits[0] + (fits[1:-1] * inputs[is_regressor]).sum(axis=0), fits[-1]

    def log_density(self, inputs: Array, outcomes: Array) -> Array:
        mean, sd = self.mean_and_sd(inputs)
        if self.is_fixed:
            return np.where(outcomes == mean, 0.0, -np.inf)
        with np.errstate(over="ignore"):
            return -0.5 * (((outcomes - mean) / sd) ** 2 + math.log(2 * math.pi)) - np.log(sd)

    def draw(self, inputs: Array, noise: Array) -> Array:
        mean, sd = self.mean_and_sd(inputs)
        return mean + sd * noise

    def draw_noise(self, rng: Random, n_rows: int) -> Array:
        return rng.standard_normal(n_rows)

    @property
    def n_cells(self) -> float:
        return self.table.size

    def as_table(self) -> Array:
        return self.table

    def to_record(self) -> tuple[Any, list[Array]]:
        return None, [self.table]


def regression_shape(columns: Sequence[Column], parents: Sequence[int]) -> list[int]:
    """An axis per discrete parent, then one for the intercept, the others' slopes and the sd."""
    discrete = [columns[p].n_states for p in parents if not isinstance(columns[p], Continuous)]
    return [*discrete, len(parents) - len(discrete) + 2]
