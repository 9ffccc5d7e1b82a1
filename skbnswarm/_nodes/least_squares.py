"""From a continuous family's sums and products to its regressions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._counts.moments import least_variance
from .._jit import Array
from .._scoring.gaussian import MIN_FREEDOM

_LEAST_SPREAD = 1e-12  # A mix of parents with less than this variance is taken for a constant.


class Scales(NamedTuple):
    """What standardises each variable, so that its products lose no digits."""

    centres: Array
    spreads: Array
    floors: Array  # the least variance of its standardised values

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Scales":
        """For variables by rows, with NaN for gaps. One with no spread is only centred."""
        found = np.tile([0.0, 1.0, 0.0], (len(values), 1))
        for variable, out in zip(values, found):
            known = ~np.isnan(variable)
            if known.any():
                centre = np.average(variable[known], weights=weights[known])
                spread = np.sqrt(
                    np.average((variable[known] - centre) ** 2, weights=weights[known])
                )
                out[:] = (
                    centre,
                    spread or 1,
                    least_variance((variable - centre) / (spread or 1), 1.0),
                )
        return cls(*found.T)

    def standardised(self, values: Array) -> Array:
        return (values - self.centres[:, None]) / self.spreads[:, None]

    def inverse(self) -> "Scales":
        """The scales that undo these."""
        return Scales(-self.centres / self.spreads, 1 / self.spreads, self.floors)

    def in_units(self, fits: Array, family: Sequence[int]) -> Array:
        """The result of `regress`, in the variables' own units."""
        centres = self.centres[list(family)]
        spreads = self.spreads[list(family)]
        fits = fits * spreads[-1]
        fits[:, 1:-1] /= spreads[:-1]
        fits[:, 0] += centres[-1] - fits[:, 1:-1] @ centres[:-1]
        return fits


def regress(products: Array, floors: Array, n_known: Array) -> Array:
    """For each cell, the last variable's intercept, its slopes on the others, and its sd.

    ``products`` is `sum_products` of standardised values, ``floors`` is from `cell_floors`, and
    ``n_known`` says how many of each cell's rows hold the last variable. A cell of too few rows
    gets the variable's overall mean and sd, as in the score.
    """
    n_coefficients = products.shape[1] - 1
    fits = np.zeros(products.shape[:2])
    fits[:, -1] = 1
    enough = n_known - n_coefficients >= MIN_FREEDOM
    n_rows = products[enough, 0, 0]
    coefficients, unexplained = _least_squares(products[enough])
    variances = np.maximum(unexplained, floors[enough]) * n_rows / (n_rows - n_coefficients)
    fits[enough] = np.column_stack([coefficients, np.sqrt(variances)])
    return fits


def cell_floors(products: Array, floor: float) -> Array:
    """Each cell's least mean squared residual. As in the score, an exact fit has a higher one."""
    floors = np.full(len(products), floor)
    enough = products[:, 0, 0] - (products.shape[1] - 1) >= MIN_FREEDOM
    n_rows = products[enough, 0, 0]
    unexplained = _least_squares(products[enough])[1]
    pooled = unexplained @ n_rows / max(n_rows.sum(), 1)
    floors[enough] = np.maximum(floor, (unexplained <= floor) * pooled / n_rows)
    return floors


def _least_squares(products: Array) -> tuple[Array, Array]:
    """By cell, the coefficients and the mean squared residual. Collinear parents share a slope."""
    moments = products / products[:, :1, :1]
    means = moments[:, 0, 1:]
    covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
    variances, axes = np.linalg.eigh(covariances[:, :-1, :-1])
    along = np.einsum("cpa,cp->ca", axes, covariances[:, :-1, -1])
    steps = along / np.where(variances > _LEAST_SPREAD, variances, np.inf)
    slopes = np.einsum("cpa,ca->cp", axes, steps)
    intercepts = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
    unexplained = covariances[:, -1, -1] - (steps * along).sum(axis=1)
    return np.column_stack([intercepts, slopes]), unexplained


def fit_likelihood(fits: Array, products: Array) -> float:
    """The log-likelihood of the rows behind these products, under these regressions."""
    residual = np.column_stack([-fits[:, :-1], np.ones(len(fits))]) / fits[:, -1:]
    squares = np.einsum("ca,cab,cb->", residual, products, residual)
    return float(-0.5 * (squares + products[:, 0, 0] @ np.log(2 * np.pi * fits[:, -1] ** 2)))
