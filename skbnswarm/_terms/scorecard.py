"""A model's curves, coarsened into a table of points that a person can add up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._encoding.columns import Bins
from .._jit import Array
from .effects import Curve

# A further range must recover this share of the variance of all the curves.
_LEAST_GAIN = 2e-4


def coarse_curves(curves: Sequence[Curve], max_bins: int) -> list[Array]:
    """Each curve's effects by state, with its ranges joined into at most so many steps."""
    cost = _LEAST_GAIN * sum(curve.shares @ curve.effects**2 for curve in curves)
    coarse = []
    for curve in curves:
        effects = curve.effects.copy()
        if isinstance(curve.column, Bins):
            ranges = slice(len(curve.column.medians))
            effects[ranges] = _best_steps(effects[ranges], curve.shares[ranges], max_bins, cost)
        coarse.append(effects)
    return coarse


def _best_steps(values: Array, shares: Array, max_steps: int, cost: float) -> Array:
    """The step function with the least squared error plus a cost per step.

    It is found by dynamic programming. Steps of a monotone curve are monotone too.
    """
    weights = shares + 1e-9  # A range that no training row fell in still needs a value.
    mass, total, squares = (np.append(0, np.cumsum(weights * values**power)) for power in range(3))
    n_values = len(values)
    # errors[k, stop] is the least error of k steps over the values before `stop`.
    errors = np.full((max_steps + 1, n_values + 1), np.inf)
    errors[0, 0] = 0
    starts = np.zeros(errors.shape, dtype=int)
    for stop in range(1, n_values + 1):
        explained = (total[stop] - total[:stop]) ** 2 / (mass[stop] - mass[:stop])
        candidates = errors[:-1, :stop] + (squares[stop] - squares[:stop] - explained)
        starts[1:, stop] = candidates.argmin(axis=1)
        errors[1:, stop] = candidates.min(axis=1)
    steps = np.empty(n_values)
    stop = n_values
    for n_steps in range(np.argmin(errors[:, -1] + cost * np.arange(max_steps + 1)), 0, -1):
        step = slice(starts[n_steps, stop], stop)
        steps[step] = np.average(values[step], weights=weights[step])
        stop = step.start
    return steps


def scorecard_frame(
    curves: Sequence[Curve], points: Sequence[Array], base_name: str, base: float
) -> pd.DataFrame:
    """The base, then a row for each range or category. A column with no points is left out."""
    rows: list[tuple[object, ...]] = [(base_name, "", np.nan, np.nan, base)]
    for curve, by_state in zip(curves, points):
        if not by_state.any():
            continue
        column = curve.column
        low = np.full(column.n_states, np.nan)
        high = np.full(column.n_states, np.nan)
        if isinstance(column, Bins):
            n_ranges = len(column.medians)
            ends = np.append(np.flatnonzero(np.diff(by_state[:n_ranges])), n_ranges - 1)
            is_exact = column.exact and len(ends) == n_ranges
            column = replace(
                column, cuts=column.cuts[ends[:-1]], medians=column.medians[ends], exact=is_exact
            )
            by_state = np.append(by_state[ends], by_state[n_ranges:])
            low = np.array([-np.inf, *column.cuts, np.nan])
            high = np.array([*column.cuts, np.inf, np.nan])
        rows += zip([column.name] * column.n_states, column.states, low, high, by_state)
    return pd.DataFrame(rows, columns=["column", "value", "low", "high", "points"])
