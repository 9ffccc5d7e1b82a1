"""Sums and products of numbers: to a Gaussian node what counts are to a discrete one."""

import math

import numpy as np

from .._jit import Array

_ROWS_PER_PRODUCT = 2**15
# A value is wild if it is further outside the middle 90% of its column than twice their range.
# For normal values that is 8 sd from the mean.
_FENCE = 2.0


def sum_products(values: Array, cells: Array, n_cells: int, weights: Array) -> Array:
    """For each cell, the weighted sums of the products of 1 and the variables, two at a time.

    ``values`` is variables by rows. Entry [cell, 0, 0] of the result is the cell's weight, and
    [cell, 0, 1:] its sums. A row whose cell is ``n_cells`` is left out.
    """
    products = np.zeros((n_cells, len(values) + 1, len(values) + 1))
    order = np.argsort(cells, kind="stable")
    ends = np.searchsorted(cells[order], np.arange(n_cells + 1))
    for cell in np.flatnonzero(np.diff(ends)):
        for start in range(ends[cell], ends[cell + 1], _ROWS_PER_PRODUCT):
            rows = order[start : min(start + _ROWS_PER_PRODUCT, ends[cell + 1])]
            terms = np.vstack([np.ones(len(rows)), values[:, rows]]) * np.sqrt(weights[rows])
            products[cell] += terms @ terms.T
    return products


def least_variance(values: Array, variance: float) -> float:
    """The variance below which a fit only follows the rounding of these values, or of floats."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    return max(steps.min() ** 2 / 12 if len(steps) else 0.0, 1e-12 * variance)


def quantiles(values: Array, weights: Array, levels: list[float]) -> Array:
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def tame_range(values: Array, weights: Array) -> tuple[float, float]:
    """The furthest values that are not wild; infinite on a side that has no wild value."""
    first, last = quantiles(values, weights, [0.05, 0.95])
    reach = _FENCE * (last - first) or math.inf
    is_low = values < first - reach
    is_high = values > last + reach
    low = values[~is_low].min() if is_low.any() else -math.inf
    high = values[~is_high].max() if is_high.any() else math.inf
    return float(low), float(high)
