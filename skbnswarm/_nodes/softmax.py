"""A discrete node that is a logistic regression on its parents, of any kind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dposv, dpotrs

from .._encoding.columns import Column
from .._jit import Array
from .._saving.checks import expect, read_fields
from .._saving.container import Arrays
from .additive import Additive, take_finite
from .conditional import Discrete, shape_of
from .design import Design

# A normal prior with an sd of 5 keeps coefficients finite where a parent rules a state out.
_PRIOR_PRECISION = 0.04
_WELL_DETERMINED = 0.1  # The prior is dropped if it gives no direction more of its precision.
_MAX_STEPS = 50
# In nats: a Newton step that promises less is the last. It leaves about the square of that.
_ROUGH = 0.05
_EXACT = 1e-8
_NUMBERS_PER_CHUNK = 2**20
_ROWS_PER_CHUNK = 2**14


@dataclass(frozen=True, eq=False)
class Softmax(Additive, Discrete):
    """Its states' logits are ``contrasts.T @ coefficients @ features``.

    Every contrast has an intercept, but only the first `n_sloped` have slopes. For ordered states
    the first contrast is a trend and the second its square, so one slope can move them all.
    """

    contrasts: Array  # (n_states - 1, n_states)
    n_sloped: int
    shrinkage: Array  # by coefficient, the precision of a normal prior that is always kept

    @property
    def degree(self) -> int:
        return self.n_sloped

    @property
    def n_parameters(self) -> float:
        return len(self.contrasts) + self.n_sloped * (self.design.size - 1)

    def probabilities(self, inputs: Array) -> Array:
        return np.exp(self._logs(self.design.features(inputs)))

    def log_density(self, inputs: Array, outcomes: Array) -> Array:
        logs = self._logs(self.design.features(inputs))
        return logs[outcomes.astype(np.intp), np.arange(len(outcomes))]

    def draw(self, inputs: Array, noise: Array) -> Array:
        return (self.probabilities(inputs)[:-1].cumsum(axis=0) <= noise).sum(axis=0)

    def refit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        features = self.design.features(inputs)
        return self._newton(features, outcomes, weights, _PRIOR_PRECISION, _ROUGH)

    def _kept_features(self, is_kept: Array) -> dict[str, Array]:
        return super()._kept_features(is_kept) | {"shrinkage": self.shrinkage[:, is_kept]}

    def final_fit(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        """Without the rows that have a wild parent, and without the prior if it is not needed."""
        features = self.design.features(inputs)
        weights = weights * self.design.is_tame(inputs)
        information = self._information(features, np.exp(self._logs(features)), weights)
        needs_prior = np.linalg.eigvalsh(information)[0] * _WELL_DETERMINED < _PRIOR_PRECISION
        return self._newton(features, outcomes, weights, _PRIOR_PRECISION * needs_prior, _EXACT)

    def with_errors(self, inputs: Array, outcomes: Array, weights: Array) -> Self:
        features = self.design.features(inputs)
        information = self._information(features, np.exp(self._logs(features)), weights)
        if np.linalg.eigvalsh(information)[0] * _WELL_DETERMINED < _PRIOR_PRECISION:
            information += _PRIOR_PRECISION * np.eye(len(information))
        information += np.diag(self.shrinkage[self.free])
        return replace(self, covariance=np.linalg.inv(information))

    def gradients(self, features: Array, outcomes: Array, weights: Array) -> tuple[Array, Array]:
        """With two states the curvature is exact. With more, each row's is taken for a multiple
        of their mean.
        """
        probabilities = np.exp(self._logs(features))
        means = self.contrasts @ probabilities
        covariance = (self.contrasts * (probabilities @ weights)) @ self.contrasts.T
        covariance -= (means * weights) @ means.T
        covariance = covariance / weights.sum() + 1e-9 * np.eye(len(means))
        whitened = np.linalg.solve(np.linalg.cholesky(covariance), self.contrasts)
        means = whitened @ probabilities
        variances = np.square(whitened).sum(axis=0) @ probabilities - np.square(means).sum(axis=0)
        residuals = whitened.take(outcomes.astype(np.intp), axis=1) - means
        return residuals * weights, weights * np.maximum(variances, 0) / len(means)

    def in_units(self, parents: Sequence[Column]) -> tuple[list[str], Array, Array]:
        labels, by_feature = self.design.in_units(parents)
        by_contrast = (self.contrasts[:, 1:] - self.contrasts[:, :1]).T
        contrast, feature = self.free
        linear = by_contrast[:, None, contrast] * by_feature[None, :, feature]
        variances = ((linear @ self.covariance) * linear).sum(axis=-1)
        return labels, linear @ self.coefficients[contrast, feature], np.sqrt(variances)

    @property
    def n_cells(self) -> float:
        return math.prod(self.shape) * self.contrasts.shape[1] or math.inf

    def as_table(self) -> Array:
        return self._table

    @cached_property
    def _table(self) -> Array:
        inputs = self._combinations()
        starts = range(_ROWS_PER_CHUNK, inputs.shape[1], _ROWS_PER_CHUNK)
        chunks = [self.probabilities(chunk).T for chunk in np.split(inputs, starts, axis=1)]
        return np.concatenate(chunks).reshape(*self.shape, -1)

    def to_record(self) -> tuple[Any, list[Array]]:
        terms, arrays = self.design.to_record()
        record = {"kind": "softmax", "terms": terms, "n_sloped": self.n_sloped}
        return record, [*arrays, self.coefficients, self.covariance, self.contrasts, self.shrinkage]

    @classmethod
    def from_record(
        cls, record: Any, arrays: Arrays, columns: Sequence[Column], node: int, parents: list[int]
    ) -> "Softmax":
        what = f"the regression of {columns[node].name!r:.80}"
        _, terms, n_sloped = read_fields(record, what, kind=str, terms=list, n_sloped=int)
        n_contrasts = columns[node].n_states - 1
        expect(0 < n_sloped <= n_contrasts, f"{what} does not suit its states")
        design = Design.from_record(terms, arrays, [columns[parent] for parent in parents])
        n_free = n_contrasts + n_sloped * (design.size - 1)
        shapes = (n_contrasts, design.size), (n_free, n_free), (n_contrasts, n_contrasts + 1)
        coefficients, covariance, contrasts = (take_finite(arrays, shape, what) for shape in shapes)
        shrinkage = take_finite(arrays, coefficients.shape, what)
        expect(shrinkage.min() >= 0, f"{what} has a value out of range")
        shape = shape_of(columns, parents)
        return cls(parents, shape, design, coefficients, covariance, contrasts, n_sloped, shrinkage)

    def _logs(self, features: Array) -> Array:
        """Log-probabilities, of shape (n_states, n_rows)."""
        logits = (self.contrasts.T @ self.coefficients) @ features
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return logits

    def _information(self, features: Array, probabilities: Array, weights: Array) -> Array:
        """The negative Hessian of the log-likelihood in the free coefficients."""
        if len(probabilities) == 2:
            step = self.contrasts[0, 1] - self.contrasts[0, 0]
            return (
                features * (step**2 * weights * probabilities[0] * probabilities[1])
            ) @ features.T
        contrast, feature = self.free
        n_features = len(features)
        by_state = np.zeros((n_features, len(probabilities), n_features))
        of_means = np.zeros((len(contrast), len(contrast)))
        n_rows = max(256, _NUMBERS_PER_CHUNK // (n_features * len(probabilities)))
        for start in range(0, len(weights), n_rows):
            rows = slice(start, start + n_rows)
            chunk = features[:, rows]
            shared_out = chunk[:, None] * (probabilities[:, rows] * weights[rows])
            by_state += (shared_out.reshape(-1, chunk.shape[1]) @ chunk.T).reshape(by_state.shape)
            means = (self.contrasts @ probabilities[:, rows]) * np.sqrt(weights[rows])
            means = means[contrast] * chunk[feature]
            of_means += means @ means.T
        second_moments = self.contrasts @ (self.contrasts[contrast, :, None] * by_state[feature])
        return second_moments[:, contrast, feature] - of_means

    def _newton(
        self, features: Array, outcomes: Array, weights: Array, precision: float, enough: float
    ) -> Self:
        """Newton's method from the present coefficients, halving any step that overshoots."""
        free = self.free
        precisions = precision + self.shrinkage
        prior_information = np.diag(precisions[free])
        counts = (outcomes == np.arange(self.contrasts.shape[1])[:, None]) * weights

        def objective(coefficients: Array) -> tuple[float, Array]:
            """With the probabilities."""
            logits = (self.contrasts.T @ coefficients) @ features
            logits -= logits.max(axis=0)
            odds = np.exp(logits)
            totals = odds.sum(axis=0)
            likelihood = np.vdot(counts, logits) - weights @ np.log(totals)
            return likelihood - np.vdot(precisions, np.square(coefficients)) / 2, odds / totals

        coefficients = self.coefficients
        best, probabilities = objective(coefficients)
        step = np.zeros(coefficients.shape)
        factor = None
        for _ in range(_MAX_STEPS):
            gradient = self.contrasts @ ((counts - probabilities * weights) @ features.T)
            gradient = (gradient - precisions * coefficients)[free]
            if (
                factor is not None
            ):  # The last curvature is near enough to tell whether this is the end.
                step[free] = dpotrs(factor, gradient)[0]
            if factor is None or np.vdot(gradient, step[free]) >= enough:
                information = self._information(features, probabilities, weights)
                factor, step[free], failed = dposv(information + prior_information, gradient)
                if failed:
                    break
            if np.vdot(gradient, step[free]) < enough:
                return replace(self, coefficients=coefficients + step)
            for _ in range(_MAX_STEPS):
                value, probabilities = objective(coefficients + step)
                if value >= best:
                    break
                step /= 2
            else:
                break
            coefficients = coefficients + step
            best = value
        return replace(self, coefficients=coefficients)
