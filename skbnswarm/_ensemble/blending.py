"""Weigh Gaussian factors beside a finished ensemble, on held-out scores. The problem is convex."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .._jit import Array
from .._scoring.weights import MAX_WEIGHT, OFFSET_PENALTY

_MOST_POWER = 1.2  # A mean of networks is less sure than each was fitted to be, but not by much.
_LEAST_POWER = 0.5  # Later batches of rows may bear out what the first left in doubt.
_OPTIMISM = 0.5  # times the root of the columns times the loss: nats that the search overfitted
_SPREAD_PENALTY = 15.0  # on each factor's squared distance from the mean weight
_FACTOR_COST = 1.0  # nats, for a weight of 1
_F = np.float32


class HeldOut(NamedTuple):
    """Scores are classes by rows."""

    prior: Array  # one for each class
    ensemble: Array  # without the prior
    factors: Array  # scores for each
    labels: Array
    weights: Array
    share: float  # of the rows that the search scored, which these are


class Blend(NamedTuple):
    power: float  # of the ensemble's factors
    weights: Array  # of the Gaussian ones
    offsets: Array


def blend(scores: HeldOut, n_columns: int) -> Blend:
    """The search chose its edges by the ensemble's scores, so that power is charged for it."""
    (n_factors, n_classes, _), total = scores.factors.shape, scores.weights.sum()
    own = scores.labels, np.arange(len(scores.labels))
    ensemble = (scores.ensemble - scores.ensemble[own]).astype(_F).ravel()
    factors, shares = scores.factors.reshape(n_factors, -1), (scores.weights / total).astype(_F)
    class_shares = np.bincount(scores.labels, shares, n_classes)

    def fit(point: Array) -> tuple[float, Array]:
        """The mean log-loss, and its slope along each score. BLAS's threads would reorder sums."""
        sums = np.einsum("f,fc->c", point[1:-n_classes].astype(_F), factors)
        sums = (sums + _F(point[0]) * ensemble).reshape(n_classes, -1)
        sums += (scores.prior + point[-n_classes:]).astype(_F)[:, None]
        sums -= sums.max(axis=0)
        chances = np.exp(np.maximum(sums, -40))  # Lower ones would be subnormal, and slow.
        totals = chances.sum(axis=0)
        loss = (shares * (np.log(totals) - sums[own])).sum(dtype=np.float64)
        return loss, chances * (shares / totals)

    start = np.append(1.0, np.zeros(n_factors + n_classes))
    first_loss, first_slopes = fit(start)
    optimism = _OPTIMISM * np.sqrt(n_columns * max(first_loss, 0) * total * scores.share)
    costs = np.concatenate([[optimism], np.full(n_factors, _FACTOR_COST), np.zeros(n_classes)])
    penalties = np.repeat([0, _SPREAD_PENALTY, OFFSET_PENALTY], [1, n_factors, n_classes])

    # The solver does best on axes of about equal curvature.
    flat = first_slopes.ravel()
    curves = np.concatenate([
        [np.einsum("c,c,c->", ensemble, ensemble, flat)],
        np.einsum("fc,fc,c->f", factors, factors, flat),
        first_slopes.sum(axis=1) * min(first_loss, 1),
    ])  # fmt: skip
    units = (curves + (2 * penalties + 1) / total) ** -0.5

    def objective(scaled: Array) -> tuple[float, Array]:
        point = scaled * units
        loss, by_score = fit(point)
        slopes = np.concatenate([
            [np.einsum("c,c->", ensemble, by_score.ravel())],
            np.einsum("fc,c->f", factors, by_score.ravel()),
            by_score.sum(axis=1) - class_shares,
        ])  # fmt: skip
        gaps = point.copy()
        gaps[1:-n_classes] -= gaps[1:-n_classes].mean()
        loss += (costs * point + penalties * gaps**2).sum() / total
        return loss, (slopes + (costs + 2 * penalties * gaps) / total) * units

    lows = np.repeat([_LEAST_POWER, 0, -np.inf], [1, n_factors, n_classes])
    highs = np.repeat([_MOST_POWER, MAX_WEIGHT, np.inf], [1, n_factors, n_classes])
    point = units * minimize(
        objective,
        start / units,
        method="L-BFGS-B",
        jac=True,
        bounds=np.column_stack([lows / units, highs / units]),
        options={"maxiter": 25, "ftol": 1e-5 * min(first_loss, 1)},
    ).x  # fmt: skip
    return Blend(point[0], point[1:-n_classes], point[-n_classes:])
