"""Make a column's evidence between two classes run one way, by pooling adjacent states."""

import numpy as np
from scipy.optimize import isotonic_regression

from .._jit import Array


def find_pools(table: Array, n_ordered: int, direction: int) -> Array:
    """Each state's pool, such that the pools' ratios of the second row to the first are in order.

    The table is two classes by states. States past the ordered ones, such as a gap, stay alone.
    """
    mass = table[:, :n_ordered].sum(axis=0)
    starts_pool = np.ones(table.shape[1], dtype=bool)
    if n_ordered > 1:
        fit = isotonic_regression(
            table[1, :n_ordered] / mass, weights=mass, increasing=direction > 0
        )
        starts_pool[:n_ordered] = np.isin(np.arange(n_ordered), fit.blocks)
    return np.cumsum(starts_pool) - 1


def pool_probabilities(table: Array, pools: Array) -> Array:
    """By class and state, the probability of the state's whole pool."""
    return np.array([np.bincount(pools, row)[pools] for row in table])


def pooled_table(table: Array, pools: Array, prior: Array) -> Array:
    """The table in which both classes divide each pool alike. The column's own shares stay."""
    shares = prior @ table
    return pool_probabilities(table, pools) * shares / np.bincount(pools, shares)[pools]
