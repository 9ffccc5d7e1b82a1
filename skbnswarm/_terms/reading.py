"""One output of a fitted model, as curves, pairs and reasons."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._encoding.columns import Bins
from .._jit import Array
from .decomposition import Decomposition
from .effects import NORMAL_95, Curve, Surface
from .predictor import Predictor


class Reading:
    """Of the output ``label``, less the output ``versus`` if there is one."""

    def __init__(self, model: Predictor, label: int = 0, versus: int | None = None) -> None:
        self.model: Any = model
        self.label = label
        self.versus: Any = versus
        self.contrast = np.zeros((1, len(model.term_model.intercept)))
        self.contrast[0, label] += 1
        if versus is not None:
            self.contrast[0, versus] -= 1
        self.shares = model.shares
        self.decomposition = Decomposition(
            model.term_model.combined(self.contrast), self.shares, model.coinciding(self.contrast)
        )

    @classmethod
    def of(cls, model: Predictor, label: int = 0, versus: int | None = None) -> Any:
        """The model keeps its latest reading, so that the next call need not start afresh."""
        reading = model.readings.get((label, versus))
        if reading is None:
            reading = cls(model, label, versus)
            model.readings.clear()
            model.readings[label, versus] = reading
        return reading

    @cached_property
    def curves(self) -> list[Curve]:
        """By column."""
        curves = []
        for node, column in enumerate(self.model.inputs):
            ends = None
            if isinstance(column, Bins):
                # A common grid has neither medians nor a time zone.
                ends = self.model.typical_range(node)
                original: Any = self.model.encodings[0][node]
                column = replace(column, timezone=original.timezone)
            effects = self.decomposition.curves[node][0]
            spreads = self._spread(node)
            margins = NORMAL_95 * np.sqrt(self._sampling_variance(node) + spreads**2)
            if self.model.edits:
                spreads = np.where(self.model.edited.is_chosen[node], 0, spreads)
                margins = np.where(self.model.edited.is_chosen[node], 0, margins)
            curves.append(Curve(column, effects, spreads, margins, self.shares[node], ends))
        return curves

    def surface(self, first: int, second: int) -> Surface:
        values = self.decomposition.surface(first, second)[0]
        return Surface(self.curves[first], self.curves[second], values)

    def reasons(self, codes: Array) -> Array:
        """Each column's Shapley value, then the base: (n_columns + 1, n_rows)."""
        raise NotImplementedError

    def _spread(self, node: int) -> Array:
        """The standard deviation of a column's curve over an ensemble: (n_states,)."""
        return np.zeros(len(self.shares[node]))

    def _sampling_variance(self, node: int) -> Array:
        """Of a column's curve: (n_states,)."""
        raise NotImplementedError
