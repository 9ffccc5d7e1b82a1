"""A model's curves, coarsened into a table of points that a person can add up."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from .._encoding.columns import Bins, unique_label
from .._jit import Array
from .effects import Curve, ends_of

# A further range must recover this share of the variance of all the curves.
_LEAST_GAIN = 2e-4


class PointScale(NamedTuple):
    """So many points stand for these odds, and ``pdo`` more double them."""

    points: float
    odds: float
    pdo: float


def odds_scorecard(
    curves: Sequence[Curve],
    max_bins: int,
    codes: Array,
    log_odds: Array,
    is_label: Array,
    scale: PointScale,
) -> pd.DataFrame:
    """A classifier's, measured on rows for which the model gives these ``log_odds``."""
    per_nat = scale.pdo / math.log(2)
    at_even_odds = scale.points - per_nat * math.log(scale.odds)
    points = [np.round(per_nat * steps).astype(int) for steps in _coarse_curves(curves, max_bins)]
    totals = _totals(points, codes)
    base = round(at_even_odds + np.mean(per_nat * log_odds - totals))
    card = _frame(curves, points, base)
    for prefix, scores in ("", (base + totals - at_even_odds) / per_nat), ("model_", log_odds):
        card.attrs[f"{prefix}auc"] = float(roc_auc_score(is_label, scores))
        card.attrs[f"{prefix}log_loss"] = float(log_loss(is_label, expit(scores)))
    return card


def target_scorecard(
    curves: Sequence[Curve], max_bins: int, codes: Array, predictions: Array, targets: Array
) -> pd.DataFrame:
    """A regressor's, in the target's units, with three digits for a typical sum of effects."""
    size = math.sqrt(sum(curve.shares @ curve.effects**2 for curve in curves))
    decimals = 2 - math.floor(math.log10(size)) if size else 12
    points = [np.round(steps, decimals) + 0.0 for steps in _coarse_curves(curves, max_bins)]
    totals = _totals(points, codes)
    base = round(float(np.mean(predictions - totals)), decimals)
    card = _frame(curves, points, base)
    card.attrs["rmse"] = float(root_mean_squared_error(targets, base + totals))
    card.attrs["model_rmse"] = float(root_mean_squared_error(targets, predictions))
    return card


def _totals(points: Sequence[Array], codes: Array) -> Array:
    """Each row's points. An unknown value gets none."""
    return np.sum([np.append(table, 0)[states] for table, states in zip(points, codes)], axis=0)


def _coarse_curves(curves: Sequence[Curve], max_bins: int) -> list[Array]:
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


def _frame(curves: Sequence[Curve], points: Sequence[Array], base: float) -> pd.DataFrame:
    """The base, then a row for each range or category. A column with no points is left out."""
    base_name = unique_label("(base)", [curve.column.name for curve in curves])
    rows: list[tuple[object, ...]] = [(base_name, "", np.nan, np.nan, base)]
    for curve, by_state in zip(curves, points):
        if not by_state.any():
            continue
        column = curve.column
        if isinstance(column, Bins):
            n_ranges = len(column.medians)
            ends = np.append(np.flatnonzero(np.diff(by_state[:n_ranges])), n_ranges - 1)
            is_exact = column.exact and len(ends) == n_ranges
            column = replace(
                column, cuts=column.cuts[ends[:-1]], medians=column.medians[ends], exact=is_exact
            )
            by_state = np.append(by_state[ends], by_state[n_ranges:])
        rows += zip([column.name] * column.n_states, column.states, *ends_of(column), by_state)
    return pd.DataFrame(rows, columns=["column", "value", "low", "high", "points"])
