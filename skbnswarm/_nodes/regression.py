"""A continuous node that is one regression on all its parents, with noise that may be skewed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, stdtrit

from .._counts.moments import tame_range
from .._encoding.columns import Column
from .._jit import Array
from .._saving.checks import expect, read_fields
from .._saving.container import Arrays
from .additive import Additive, take_finite
from .conditional import Numeric, shape_of
from .design import Design

NORMAL = 0  # stands for infinite degrees of freedom
FREEDOMS = (3, 4, 6, 10, 20)  # of Student's t. With 3 or more it has a variance.
_MAX_STEPS = 100
_ENOUGH = 1e-2  # in nats: a step that gains less is the last
_SINGULAR = 1e-12  # Mixes of features with less of the largest variance are taken for constants.
_MOST_CALIBRATION = 3.0  # on a logarithmic scale
_NORMAL_SCORES = np.linspace(-8, 8, 1601)


class Scale(NamedTuple):
    """The scale on which a node is a regression: its own, or a shifted logarithm.

    The logarithm is ``sign * log(sign * value - shift)``. Outside the range of the training values
    it goes on as a straight line, so that any number has a density, and the mean is finite.
    """

    sign: float = 0.0  # 1 for a long right tail, -1 for a long left one, 0 for no logarithm
    shift: float = 0.0
    low: float = 1.0  # the range of the logarithm's argument
    high: float = 1.0

    def forward(self, values: Array) -> tuple[Array, Array | float]:
        """The values on this scale, and the log of its slope there."""
        if not self.sign:
            return values, 0.0
        shifted = self.sign * values - self.shift
        inside = shifted.clip(self.low, self.high)
        logs = np.log(inside)
        return self.sign * (logs + shifted / inside - 1), -logs

    def back(self, scaled: Array) -> Array:
        if not self.sign:
            return scaled
        logs = (self.sign * scaled).clip(math.log(self.low), math.log(self.high))
        return self.sign * (np.exp(logs) * (1 + self.sign * scaled - logs) + self.shift)

    def describe(self, name: str) -> str:
        if not self.sign:
            return name
        if self.sign < 0:
            return f"-log({-self.shift:.6g} - {name})"
        return (
            f"log({name} {'-+'[self.shift < 0]} {abs(self.shift):.6g})"
            if self.shift
            else f"log({name})"
        )


@dataclass(frozen=True, eq=False)
class Regression(Additive, Numeric):
    """On its scale, it is ``coefficients @ features`` plus `spread` times normal or t noise."""

    scale: Scale
    freedom: int
    spread: float
    least_spread: float  # below which a fit would only follow the rounding of the values

    @property
    def n_parameters(self) -> float:
        n_for_scale = bool(self.scale.sign) + bool(self.scale.shift)
        return self.design.size + 1 + bool(self.freedom) + n_for_scale

    def log_density(self, inputs: Array, outcomes: Array) -> Array:
        scaled, log_slopes = self.scale.forward(outcomes)
        with np.errstate(over="ignore"):
            squares = np.square((scaled - self._location(inputs)) / self.spread)
        return _log_noise(squares, self.freedom) - math.log(self.spread) + log_slopes

    def draw(self, inputs: Array, noise: Array) -> Array:
        return self.scale.back(self._location(inputs) + self._errors(noise))

    def noise_at(self, inputs: Array, value: float) -> Array:
        if math.isinf(value):
            return np.full(inputs.shape[1], value)
        errors = (self.scale.forward(np.array([value]))[0] - self._location(inputs)) / self.spread
        if not self.freedom:
            return errors
        return np.interp(errors, _t_quantiles(self.freedom), _NORMAL_SCORES)

    def moments(self, inputs: Array) -> tuple[Array, Array]:
        location = self._location(inputs)
        if not self.scale.sign:
            return location, np.full(len(location), self.with_normal_noise().spread ** 2)
        return self._log_moments(location)

    def refit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """Least squares; for t noise, reweighted until it settles."""
        features = self.design.features(inputs)
        scaled = self.scale.forward(outcomes)[0]
        total = weights.sum()
        # With normal noise the variance is the unbiased estimate, as in `LinearGaussian`.
        n_left = max(total - len(features), total / 4)
        if not self.freedom:
            coefficients = _least_squares(features, scaled, weights)
            spread = math.sqrt(weights @ np.square(scaled - coefficients @ features) / n_left)
            return replace(
                self, coefficients=coefficients[None], spread=max(spread, self.least_spread)
            )
        coefficients = self.coefficients[0]
        spread = self.spread
        squares = np.square(scaled - coefficients @ features)
        best = -math.inf
        for _ in range(_MAX_STEPS):
            trust = weights * (self.freedom + 1) / (self.freedom + squares / spread**2)
            coefficients = _least_squares(features, scaled, trust)
            squares = np.square(scaled - coefficients @ features)
            spread = math.sqrt(trust @ squares / trust.sum() * total / n_left)
            spread = max(spread, self.least_spread)
            value = weights @ _log_noise(squares / spread**2, self.freedom) - total * math.log(
                spread
            )
            if value < best + _ENOUGH:
                break
            best = value
        return replace(self, coefficients=coefficients[None], spread=spread)

    def with_best_noise(self, inputs: Array, outcomes: Array, weights: Array, cost: float) -> Self:
        """With the noise that suits its residuals best, where t's one more parameter has a cost."""
        squares = np.square(self.scale.forward(outcomes)[0] - self._location(inputs))
        total = weights.sum()
        variance = max(weights @ squares / total, self.least_spread**2)
        best = (
            weights @ _log_noise(squares / variance, NORMAL) - total / 2 * math.log(variance) + cost
        )
        found = replace(self, freedom=NORMAL)
        previous = -math.inf
        for freedom in reversed(FREEDOMS):
            variance = self._t_variance(squares, weights, freedom, variance, 3)
            value = weights @ _log_noise(squares / variance, freedom) - total / 2 * math.log(
                variance
            )
            # Wide, heavy tails on a logarithm would put most of the mean past the data.
            is_too_wide = self.scale.sign and math.sqrt(variance) > freedom / 10
            if value < previous or is_too_wide:
                break
            previous = value
            if value > best:
                found = replace(self, freedom=freedom, spread=math.sqrt(variance))
        return found

    def final_fit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """Least squares on all but the wild rows, and then the noise around that.

        An effect is a change in the mean. Student's t follows the middle of the rows instead, and
        so misses a cause that acts on a tail.
        """
        trusted = self._trusted(inputs, outcomes, weights)
        if not trusted.any():
            return self
        fit = replace(self, freedom=NORMAL).refit(inputs, outcomes, trusted)
        if self.freedom:
            squares = np.square(self.scale.forward(outcomes)[0] - fit._location(inputs))
            variance = self._t_variance(squares, weights, self.freedom, self.spread**2, 20)
            fit = replace(fit, freedom=self.freedom, spread=math.sqrt(variance))
        return fit._calibrated(inputs, outcomes, trusted) if self.scale.sign else fit

    def with_errors(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """Those of least squares."""
        features = self.design.features(inputs)
        weights = self._trusted(inputs, outcomes, weights)
        residuals = self.scale.forward(outcomes)[0] - self.coefficients[0] @ features
        if weights.any():
            residuals -= np.average(residuals, weights=weights)
        n_left = weights.sum() - len(features)
        variance = weights @ np.square(residuals) / n_left if n_left > 0 else self.spread**2
        products = (features * weights) @ features.T
        # A coefficient that the rows do not determine gets a huge error, and not none.
        products += _SINGULAR * np.diag(np.maximum(products.diagonal(), 1))
        return replace(self, covariance=np.linalg.inv(products) * variance)

    def gradients(self, features: Array, outcomes: Array, weights: Array) -> tuple[Array, Array]:
        errors = self.scale.forward(outcomes)[0] - self.coefficients @ features
        gradient = errors / self.spread**2
        if self.freedom:
            gradient *= (self.freedom + 1) / (self.freedom + np.square(errors / self.spread))
        return gradient * weights, weights * self._information()

    def in_units(self, parents: Sequence[Column]) -> tuple[list[str], Array, Array]:
        labels, linear = self.design.in_units(parents)
        variances = ((linear @ self.covariance) * linear).sum(axis=-1)
        return labels, self.coefficients @ linear.T, np.sqrt(np.maximum(variances, 0))[None]

    @property
    def n_cells(self) -> float:
        if self.freedom or self.scale.sign or not self.design.is_affine:
            return math.inf
        return math.prod(filter(None, self.shape)) * (self.shape.count(0) + 2)

    def with_normal_noise(self) -> Self:
        """With the same mean and variance on its scale."""
        excess = self.freedom / (self.freedom - 2) if self.freedom else 1
        return replace(self, freedom=NORMAL, spread=self.spread * math.sqrt(excess))

    def as_table(self) -> Array:
        inputs = self._combinations().astype(float)
        spreads = {
            slot: basis.numbers[1]
            for term in self.design.terms
            for slot, basis in term
            if not self.shape[slot]
        }
        intercepts = self._location(inputs)
        slopes = []
        for slot in np.flatnonzero(np.equal(self.shape, 0)).tolist():
            moved = inputs.copy()
            moved[slot] = spreads.get(slot, 1.0)
            slopes.append((self._location(moved) - intercepts) / moved[slot])
        table = np.column_stack([intercepts, *slopes, np.full(len(intercepts), self.spread)])
        return table.reshape(*filter(None, self.shape), -1)

    def to_record(self) -> tuple[Any, list[Array]]:
        terms, arrays = self.design.to_record()
        record = {"kind": "regression", "terms": terms, "freedom": self.freedom}
        numbers = np.array([*self.scale, self.spread, self.least_spread])
        return record, [*arrays, self.coefficients, self.covariance, numbers]

    @classmethod
    def from_record(
        cls, record: Any, arrays: Arrays, columns: Sequence[Column], node: int, parents: list[int]
    ) -> "Regression":
        what = f"the regression of {columns[node].name!r:.80}"
        _, terms, freedom = read_fields(record, what, kind=str, terms=list, freedom=int)
        design = Design.from_record(terms, arrays, [columns[parent] for parent in parents])
        coefficients = take_finite(arrays, (1, design.size), what)
        covariance = arrays.take((design.size, design.size), what)
        *numbers, spread, least_spread = take_finite(arrays, (6,), what).tolist()
        scale = Scale(*numbers)
        fine = (
            scale.sign in (-1, 0, 1) and 0 < scale.low <= scale.high and 0 < least_spread <= spread
        )
        expect(fine and freedom in (NORMAL, *FREEDOMS), f"{what} has a value out of range")
        shape = shape_of(columns, parents)
        return cls(
            parents, shape, design, coefficients, covariance, scale, freedom, spread, least_spread
        )

    def _trusted(self, inputs: Array, outcomes: Array, weights: Array) -> Array:
        """The weights, with 0 for a row that has a wild parent or a wild residual."""
        weights = weights * self.design.is_tame(inputs)
        if not self.freedom or not weights.any():
            return weights
        residuals = self.scale.forward(outcomes)[0] - self._location(inputs)
        low, high = tame_range(residuals, weights)
        return weights * ((residuals >= low) & (residuals <= high))

    def _calibrated(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """With the intercept moved until its mean in these rows is theirs.

        A fit to logarithms has that mean only if its noise has exactly the right shape.
        """
        wanted = np.average(outcomes, weights=weights)
        location = self._location(inputs)

        def excess(shift: float) -> float:
            return float(
                np.average(self._log_moments(location + shift)[0], weights=weights) - wanted
            )

        if not excess(-_MOST_CALIBRATION) < 0 < excess(_MOST_CALIBRATION):
            return self
        shift = brentq(excess, -_MOST_CALIBRATION, _MOST_CALIBRATION, xtol=1e-4 * self.spread)
        return replace(self, coefficients=self.coefficients + shift * np.eye(1, self.design.size))

    def _t_variance(
        self, squares: Array, weights: Array, freedom: int, variance: float, n_steps: int
    ) -> float:
        """Steps towards the squared spread of t noise that fits these squared residuals best."""
        for _ in range(n_steps):
            trust = weights / (freedom + squares / variance)
            variance = max(trust @ squares / trust.sum(), self.least_spread**2)
        return variance

    def _location(self, inputs: Array) -> Array:
        return self.coefficients[0] @ self.design.features(inputs)

    def _log_moments(self, location: Array) -> tuple[Array, Array]:
        """By quadrature over the noise, at fixed locations between which the rows interpolate."""
        step = 1 / 128
        grid = np.unique(np.unique(np.floor(location / step))[:, None] + [0, 1]) * step
        scores = _NORMAL_SCORES[::8]
        shares = np.exp(-0.5 * scores**2) / np.exp(-0.5 * scores**2).sum()
        values = self.scale.back(grid[:, None] + self._errors(scores))
        means = values @ shares
        variances = np.square(values - means[:, None]) @ shares
        return np.interp(location, grid, means), np.interp(location, grid, variances)

    def _errors(self, noise: Array) -> Array:
        """The errors at the same quantiles as this standard normal noise."""
        if self.freedom:
            noise = np.interp(noise, _NORMAL_SCORES, _t_quantiles(self.freedom))
        return self.spread * noise

    def _information(self) -> float:
        """Fisher's, of one row about its location."""
        return ((self.freedom + 1) / (self.freedom + 3) if self.freedom else 1) / self.spread**2


def _log_noise(squares: Array, freedom: int) -> Array:
    """The log-density of standard noise, from its squares."""
    if not freedom:
        return -0.5 * (squares + math.log(2 * math.pi))
    half = (freedom + 1) / 2
    constant = math.lgamma(half) - math.lgamma(freedom / 2) - 0.5 * math.log(freedom * math.pi)
    return constant - half * np.log(1 + squares / freedom)


@cache
def _t_quantiles(freedom: int) -> Array:
    return -np.sign(_NORMAL_SCORES) * stdtrit(freedom, ndtr(-np.abs(_NORMAL_SCORES)))


def _least_squares(features: Array, targets: Array, weights: Array) -> Array:
    """Collinear features share their coefficient."""
    weighted = features * weights
    products = weighted @ features.T
    sizes = np.sqrt(np.maximum(products.diagonal(), _SINGULAR))
    centre = weights @ targets / weights.sum()  # Far from 0, the targets would lose their digits.
    scaled = products / sizes / sizes[:, None]
    coefficients = (
        np.linalg.lstsq(scaled, weighted @ (targets - centre) / sizes, _SINGULAR)[0] / sizes
    )
    coefficients[0] += centre
    return coefficients
