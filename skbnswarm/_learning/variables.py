"""What each column offers a regression: its features as a parent, and its scales as a child."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import helmert
from scipy.special import ndtri

from .._counts.moments import least_variance, quantiles, tame_range
from .._encoding.columns import Bins, Column
from .._encoding.continuous import Continuous
from .._jit import Array
from .._nodes.design import BEYOND, CURVE, LINEAR, STATES, Basis
from .._nodes.regression import Scale

_SHIFTS = (
    0.01,
    0.03,
    0.1,
    0.3,
    1.0,
    3.0,
)  # below the lowest value, as shares of the way to the mean
_MOST_WIDENING = 1.25  # of a column's sd, by its scale


@dataclass(frozen=True)
class DiscreteVariable:
    ladder: list[list[Basis]]  # the plainest features, then what each more flexible form adds
    contrasts: Array  # as in `Softmax`
    degrees: list[int]  # the numbers of contrasts that may have slopes


@dataclass(frozen=True)
class ContinuousVariable:
    ladder: list[list[Basis]]
    beyond: Basis | None  # lets its slope go on through wild values, if it has any
    scales: dict[Scale, float]  # with the least spread on each
    tamed: Array  # its cells as near to normal as those can make them, in about their own units
    degrees: ClassVar[list[int]] = [1]  # It is one sum.


Variable = DiscreteVariable | ContinuousVariable


def describe(column: Column, cells: Array, weights: Array) -> Variable:
    """From one column's training cells, of shape (n_rows,)."""
    if isinstance(column, Continuous):
        return describe_numbers(cells, weights)
    known = ~np.isnan(cells)
    return _discrete(
        column, np.bincount(cells[known].astype(np.intp), weights[known], column.n_states)
    )


def _discrete(column: Column, counts: Array) -> DiscreteVariable:
    n_states = len(counts)
    n_ordered = n_states - column.gap
    if n_states < 2:
        return DiscreteVariable([[]], np.empty((0, 1)), [0])
    if not isinstance(column, Bins) or n_ordered < 3:
        contrasts = helmert(n_states)
        return DiscreteVariable([[Basis(STATES, contrasts)]], contrasts, [n_states - 1])
    # Polynomials in each bin's normal score. A gap state is outside the order.
    shares = (counts[:n_ordered] + 0.5) / (counts[:n_ordered] + 0.5).sum()
    scores = np.append(ndtri(shares.cumsum() - shares / 2), [0.0] * column.gap)
    is_gap = np.eye(n_states)[n_ordered:]
    powers = np.vstack([np.ones(n_states), scores, *is_gap, scores**2])
    contrasts = np.linalg.qr(powers.T, mode="complete")[0].T[1:] * math.sqrt(n_states)
    degrees = sorted({1 + column.gap, 2 + column.gap, n_states - 1})
    ladder = [[Basis(STATES, rung)] for rung in np.split(contrasts, degrees[:-1])]
    return DiscreteVariable(ladder, contrasts, degrees)


def describe_numbers(cells: Array, weights: Array) -> ContinuousVariable:
    known = ~np.isnan(cells)
    values = cells[known]
    weights = weights[known]
    if not len(values):  # A resample, or the rows of a search, may hold none.
        values = weights = np.ones(1)
    low, high = tame_range(values, weights)
    tame = values.clip(low, high)
    centre = np.average(tame, weights=weights)
    spread = math.sqrt(np.average((tame - centre) ** 2, weights=weights)) or 1.0
    numbers = [centre, spread, low, high]
    first, lower, middle, upper, last = quantiles(values, weights, [0.05, 0.25, 0.5, 0.75, 0.95])
    ladder = [[Basis(LINEAR, np.array(numbers))]]
    for knots in [middle], sorted({lower, upper} - {middle}):
        inner = [knot for knot in knots if first < knot < last]
        if inner:
            ladder.append([Basis(CURVE, np.array([*numbers, first, knot, last])) for knot in inner])
    beyond = Basis(BEYOND, np.array(numbers)) if np.isfinite([low, high]).any() else None

    least_spread = math.sqrt(least_variance(values, spread**2))
    scales = {Scale(): least_spread}
    tamed = cells.clip(low, high)
    scale = _logarithm(values, weights, low, high)
    if scale is not None:
        scaled, log_slopes = scale.forward(values)
        slope = math.exp(np.average(log_slopes, weights=weights))
        scales[scale] = least_spread * slope
        tamed = scale.forward(cells)[0].clip(*tame_range(scaled, weights)) / slope
    return ContinuousVariable(ladder, beyond, scales, tamed)


def _logarithm(values: Array, weights: Array, low: float, high: float) -> Scale | None:
    """The shifted logarithm that makes the tame values most normal, if they are skewed."""
    is_tame = (values >= low) & (values <= high)
    tame = values[is_tame]
    tame_weights = weights[is_tame]
    if np.ptp(tame) == 0:
        return None
    deviations = (tame - np.average(tame, weights=tame_weights)) / np.ptp(tame)
    sign = 1.0 if tame_weights @ deviations**3 > 0 else -1.0
    lowest = float((sign * tame).min())
    way = float(np.average(sign * tame, weights=tame_weights)) - lowest
    shifts = [lowest - share * way for share in _SHIFTS]
    # Tied values near 0 would have an unbounded density on a plain logarithm.
    is_tied = np.average(sign * tame == lowest, weights=tame_weights) > 0.01
    if lowest > _SHIFTS[0] * way or (lowest > 1e-6 * way and not is_tied):
        shifts.insert(0, 0.0)
    cost = 0.5 * math.log(max(weights.sum(), 2))

    def bic(scale: Scale) -> float:
        scaled, log_slopes = scale.forward(tame)
        variance = np.cov(scaled, aweights=tame_weights, ddof=0) or math.inf
        likelihood = tame_weights @ (log_slopes - np.full(len(tame), 0.5 * math.log(variance)))
        return float(likelihood - cost * (bool(scale.sign) + bool(scale.shift)))

    scales = [
        Scale(sign, float(shift), float(lowest - shift), math.inf)
        for shift in shifts
        if shift < lowest
    ]
    for scale in sorted([Scale(), *scales], key=bic, reverse=True):
        if not scale.sign:
            break
        # A long tail is not wild on this scale, and the logarithm should cover it.
        logs = sign * scale.forward(values)[0]
        lowest_log, highest_log = tame_range(logs, weights)
        scale = scale._replace(high=max(math.exp(min(logs.max(), highest_log)), scale.low))
        is_kept = (logs >= lowest_log) & (logs <= highest_log)
        if _implied_sd(scale, values[is_kept], weights[is_kept]) < _MOST_WIDENING:
            return scale
    return None


def _implied_sd(scale: Scale, values: Array, weights: Array) -> float:
    """The sd of a column that is normal on this scale, over that of these values.

    A heap of zeros gains so much density from a logarithm that it would pay for a tail far past the
    data, and that tail would then decide every mean.
    """
    scaled = scale.forward(values)[0]
    scores = ndtri(np.arange(0.5, 2000) / 2000)
    spread = math.sqrt(np.cov(scaled, aweights=weights, ddof=0))
    implied = scale.back(np.average(scaled, weights=weights) + spread * scores)
    return float(implied.std() / math.sqrt(np.cov(values, aweights=weights, ddof=0) or math.inf))
