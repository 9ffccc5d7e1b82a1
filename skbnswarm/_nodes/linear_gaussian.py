"""A continuous node with its own linear regression for each combination of its discrete parents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._counts.moments import sum_products
from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._jit import Array
from .conditional import Numeric, shape_of, table_rows
from .least_squares import Scales, cell_floors, regress


@dataclass(frozen=True, eq=False)
class LinearGaussian(Numeric):
    """Its discrete parents are its *switches*, and the others its *regressors*."""

    table: Array  # one axis per switch, then the intercept, a slope per regressor, and the sd
    is_regressor: tuple[bool, ...]  # by parent
    errors: Array | None = None  # standard errors, of shape (n_combinations, 1 + n_regressors)

    @classmethod
    def blank(cls, columns: Sequence[Column], parents: list[int]) -> "LinearGaussian":
        """Standard normal, whatever these parents are."""
        table = np.zeros(regression_shape(columns, parents))
        table[..., -1] = 1
        return cls(parents, table, tuple(not n_states for n_states in shape_of(columns, parents)))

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

    def moments(self, inputs: Array) -> tuple[Array, Array]:
        mean, sd = self.mean_and_sd(inputs)
        return mean, sd**2

    def noise_at(self, inputs: Array, value: float) -> Array:
        mean, sd = self.mean_and_sd(inputs)
        if self.is_fixed:
            return np.where(mean <= value, np.inf, -np.inf)
        return (value - mean) / sd

    def refit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        scales, products = self._products(inputs, outcomes, weights)
        fits = regress(products, cell_floors(products, scales.floors[-1]), products[:, 0, 0])
        fits = scales.in_units(fits, range(len(scales.centres)))
        return replace(self, table=fits.reshape(self.table.shape), errors=None)

    def with_errors(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        scales, products = self._products(inputs, outcomes, weights)
        products = products[:, :-1, :-1]
        # A coefficient that the rows do not determine gets a huge error, and not none.
        inverses = np.linalg.inv(
            products + 1e-12 * (1 + products[:, :1, :1]) * np.eye(products.shape[1])
        )
        to_units = np.diag(np.append(1, 1 / scales.spreads[:-1]))
        to_units[0, 1:] = -scales.centres[:-1] / scales.spreads[:-1]
        variances = np.einsum("ab,cbd,ad->ca", to_units, inverses, to_units)
        return replace(self, errors=self.fits[:, -1:] * np.sqrt(np.maximum(variances, 0)))

    @property
    def n_parameters(self) -> float:
        return self.table.size

    @property
    def n_cells(self) -> float:
        return self.table.size

    def as_table(self) -> Array:
        return self.table

    def to_record(self) -> tuple[Any, list[Array]]:
        if self.errors is None:
            return None, [self.table]
        return {"kind": "linear_gaussian"}, [self.table, self.errors]

    def _products(self, inputs: Array, outcomes: Array, weights: Array) -> tuple[Scales, Array]:
        """The `sum_products` of the standardised regressors and node, for each combination."""
        is_regressor = np.array(self.is_regressor, dtype=bool)
        values = np.vstack([inputs[is_regressor], outcomes])
        scales = Scales.of(values, weights)
        cells = table_rows(inputs[~is_regressor], self.table.shape)
        return scales, sum_products(scales.standardised(values), cells, len(self.fits), weights)


def regression_shape(columns: Sequence[Column], parents: Sequence[int]) -> list[int]:
    """An axis per discrete parent, then one for the intercept, the others' slopes and the sd."""
    discrete = [columns[p].n_states for p in parents if not isinstance(columns[p], Continuous)]
    return [*discrete, len(parents) - len(discrete) + 2]
