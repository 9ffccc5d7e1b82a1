"""A fitted regressor: a sum of tables, and the size of its errors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import ndtri

from .._encoding.columns import Bins, Column
from .._jit import Array
from .._terms.decomposition import Decomposition
from .._terms.linear import Coinciding
from .._terms.model import TermModel
from .._terms.predictor import Predictor
from .._terms.reading import Reading
from .._terms.unknowns import averaging_unknowns
from .tables import Tables

N_QUANTILES = 401
_TAIL = 0.01  # of the rows, at each end of a column, which are not typical of it


class Noise(NamedTuple):
    """A residual is a scale, which depends on the row, times a draw from one distribution."""

    log_scale: Tables  # over the columns, and then the prediction as one more
    quantiles: Array  # (N_QUANTILES,) of a residual over its scale, evenly from 0 to 1
    floor: float  # 0 if no target is negative, and otherwise -inf
    variance: float  # of the held-out residuals


@dataclass(frozen=True, eq=False)
class RegressionModel(Predictor):
    """An unknown value is averaged over its column's training values."""

    kind: ClassVar[str] = "regression"

    target_name: str
    tables: Tables
    groups: Sequence[Coinciding]  # on the tables' columns
    noise: Noise
    n_rounds: int

    @property
    def encodings(self) -> list[Sequence[Column]]:
        return [self.tables.columns]

    @property
    def n_rows(self) -> float:
        return max(tally.sum() for tally in self.tables.tallies)

    def predict(self, codes: Array) -> Array:
        model = self.term_model if self.is_known(codes).all() else self._averaged
        return model.predict(codes)[0]

    def interval(self, codes: Array, level: float) -> tuple[Array, Array]:
        """The ends of a range that holds this share of the targets of such rows."""
        predictions = self.predict(codes)
        masked = self.edited.masked(codes) if self.edits else codes
        fitted_codes = self.views.recode(masked, 0)
        all_codes = np.vstack([fitted_codes, fitted_codes[:1]])
        predicted: Any = self.noise.log_scale.columns[-1]
        predicted.encode_numbers(predictions, all_codes[-1])
        scales = np.exp(self._log_scale.predict(all_codes)[0])
        # As in conformal prediction, few residuals give a slightly wider range.
        tail = (1 - level) / 2 - 0.5 / (self.n_rows + 1)
        low, high = np.interp(
            [tail, 1 - tail], np.linspace(0, 1, N_QUANTILES), self.noise.quantiles
        )
        reaches = np.outer([max(-low, 0), max(high, 0)], scales)
        is_unknown = ~self.is_known(masked)
        if is_unknown.any():
            # What such a column would have told is now part of the error.
            lost = ndtri(0.5 + level / 2) * np.sqrt(self._fitted_variances @ is_unknown)
            reaches = np.hypot(reaches, lost)
        ends = predictions + reaches * [[-1], [1]]
        lower, upper = np.maximum(ends, self.noise.floor)
        return lower, upper

    def typical_range(self, node: int) -> tuple[float, float]:
        column: Any = self.tables.columns[node]
        below = np.cumsum(self.tables.tallies[node][: len(column.medians)])
        low, high = np.searchsorted(below, below[-1] * np.array([_TAIL, 1 - _TAIL]))
        return column.medians[low], column.medians[high]

    def importances(self) -> Array:
        variances = TargetReading.of(self).decomposition.variances
        return variances / (variances.sum() or 1)

    def _tallies(self) -> list[Mapping[int, Array]]:
        return [dict(enumerate(self.tables.tallies))]

    def _fitted_terms(self) -> TermModel:
        return TermModel.of(self.tables.on_states([maps[0] for maps in self.views.maps]), 1)

    def _fitted_coinciding(self) -> list[Coinciding]:
        return self._on_states(self.groups, 0)

    @cached_property
    def _fitted_variances(self) -> Array:
        """By column, before any edit."""
        return Decomposition(self._fitted_terms(), self.shares).variances

    @cached_property
    def _averaged(self) -> TermModel:
        return averaging_unknowns(self.term_model, self.shares)

    @cached_property
    def _log_scale(self) -> TermModel:
        tables = self.noise.log_scale
        shares = [tally / (tally.sum() or 1) for tally in tables.tallies]
        return averaging_unknowns(TermModel.of(tables.terms, 1), shares)


class TargetReading(Reading):
    """Of a regressor's prediction, in the target's units."""

    model: RegressionModel

    def reasons(self, codes: Array) -> Array:
        reasons = self.decomposition.reasons(codes)
        rows = np.flatnonzero(~self.model.is_known(codes).all(axis=0))
        if len(rows):
            codes = codes.take(rows, axis=1)
            reasons[:-1, rows] = self.decomposition.averaged_reasons(codes)[:, 0]
            reasons[-1, rows] = self.model.predict(codes) - reasons[:-1, rows].sum(axis=0)
        return reasons

    def _sampling_variance(self, node: int) -> Array:
        """That of a mean of residuals, over a state or, for a number, over a typical bin."""
        model = self.model
        shares = self.shares[node]
        column = model.inputs[node]
        if isinstance(column, Bins) and not column.exact:
            n_values = len(column.medians)
            typical = np.maximum(shares[:n_values], 1 / math.sqrt(model.n_rows + 4))
            shares = np.append(typical, shares[n_values:])
        return model.noise.variance * (1 - np.minimum(shares, 1)) / (shares * model.n_rows + 0.5)
