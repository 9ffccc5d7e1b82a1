"""Weigh the searched edges, the single columns and the Gaussian factors on held-out scores.

Among many candidates some edges win by luck, and a network's own weights believe them. Rows that
the network never saw do not. The problem is convex.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .._jit import Array
from .._scoring.weights import MAX_WEIGHT, OFFSET_PENALTY
from .member import Member

_MOST_POWER = 1.2  # A mean of networks is less sure than each was fitted to be, but not by much.
_POWER_PENALTY = 2.0  # on the square of the two powers' sum less 1
_SPREAD_PENALTY = 15.0  # on each factor's squared distance from the mean weight
_WIDTH = 10.0  # That grows by this factor of the columns per row: among many, some fit by luck.
_FACTOR_COST = 1.0  # nats, for a weight of 1
_F = np.float32


class HeldOut(NamedTuple):
    """Scores of rows that did not shape them, less the score of each row's own class."""

    prior: Array  # (n_classes,)
    scores: Array  # (2 + n_factors, n_classes, n_rows): with edges, with none, then each factor
    labels: Array  # (n_rows,)
    weights: Array  # (n_rows,)


class Blend(NamedTuple):
    edge_power: float  # of the networks as they were searched
    naive_power: float  # of the same networks with no edges
    weights: Array  # of the Gaussian factors
    offsets: Array  # (n_classes,)

    def applied_to(self, member: Member) -> Member:
        if member.naive_weights is None:
            return member
        has_parents = np.array([len(parents) > 1 for parents in member.parents])
        naive = self.naive_power * member.naive_weights
        weights = self.edge_power * member.weights + naive * ~has_parents
        weights[-1] = 1
        naive *= has_parents
        return replace(
            member,
            weights=weights,
            naive_weights=naive if naive.any() else None,
            offsets=(self.edge_power + self.naive_power) * member.offsets + self.offsets,
        )


def blend(held_out: HeldOut, n_columns: int) -> Blend:
    n_scores, n_classes, n_rows = held_out.scores.shape
    n_factors = n_scores - 2
    start = np.concatenate([[0.8, 0.2], np.zeros(n_factors + n_classes)])
    if not n_rows:
        return Blend(1.0, 0.0, start[2:n_scores], start[n_scores:])
    total = held_out.weights.sum()
    scores = held_out.scores.reshape(n_scores, -1)
    shares = (held_out.weights / total).astype(_F)
    class_shares = np.bincount(held_out.labels, shares, n_classes)
    true_cells = held_out.labels, np.arange(n_rows)

    def log_loss(point: Array) -> tuple[float, Array]:
        """The mean loss, and each weighted probability. BLAS's threads would reorder the sums."""
        sums = np.einsum("f,fc->c", point[:n_scores].astype(_F), scores).reshape(n_classes, -1)
        sums += (held_out.prior + point[n_scores:]).astype(_F)[:, None]
        sums -= sums.max(axis=0)
        odds = np.exp(np.maximum(sums, -40))  # Lower ones would be subnormal, and slow.
        totals = odds.sum(axis=0)
        loss = (shares * (np.log(totals) - sums[true_cells])).sum(dtype=np.float64)
        return loss, odds * (shares / totals)

    sizes = [2, n_factors, n_classes]
    costs = np.repeat([0, _FACTOR_COST, 0], sizes)
    spread_penalty = _SPREAD_PENALTY * (1 + _WIDTH * n_columns / total)
    penalties = np.repeat([_POWER_PENALTY / 2, spread_penalty, OFFSET_PENALTY], sizes)
    # The solver does best on axes of about equal curvature.
    first_loss, first = log_loss(start)
    hessian_diagonal = np.append(
        np.einsum("fc,fc,c->f", scores, scores, first.ravel()),
        first.sum(axis=1) * min(first_loss, 1),
    )
    units = (hessian_diagonal + (2 * penalties + 1) / total) ** -0.5

    def objective(scaled: Array) -> tuple[float, Array]:
        point = scaled * units
        loss, weighted = log_loss(point)
        gradient = np.append(
            np.einsum("fc,c->f", scores, weighted.ravel()), weighted.sum(axis=1) - class_shares
        )
        gaps = point.copy()
        gaps[:2] = point[:2].sum() - 1
        gaps[2:n_scores] -= gaps[2:n_scores].sum() / max(n_factors, 1)
        loss += (costs * point + penalties * gaps**2).sum() / total
        pulls = 2 * penalties * gaps
        pulls[:2] *= 2
        return loss, (gradient + (costs + pulls) / total) * units

    lows = np.repeat([0, 0, -np.inf], sizes)
    highs = np.repeat([_MOST_POWER, MAX_WEIGHT, np.inf], sizes)
    result = minimize(
        objective,
        start / units,
        method="L-BFGS-B",
        jac=True,
        bounds=np.column_stack([lows / units, highs / units]),
        options={"maxiter": 30, "ftol": 1e-5 * min(first_loss, 1)},
    )
    point = result.x * units
    return Blend(point[0], point[1], point[2:n_scores], point[n_scores:])
