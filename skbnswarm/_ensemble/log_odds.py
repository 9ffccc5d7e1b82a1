"""Read a classifier through the term model of one class's log-odds against another's."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._encoding.columns import Bins
from .._jit import Array
from .._terms.decomposition import Decomposition
from .._terms.effects import Curve, Surface
from .._terms.model import TermModel
from .._terms.term import Term
from .predictor import Model
from .shares import class_tallies, training_shares

_NORMAL_95 = 1.96


class LogOdds:
    """log P(label) − log P(versus), where both are positions among the classes."""

    def __init__(self, model: Model, label: int, versus: int) -> None:
        self.model = model
        self.label = label
        self.versus = versus
        self.contrast = np.zeros((1, model.n_classes))
        self.contrast[0, label] += 1
        self.contrast[0, versus] -= 1
        self.shares = training_shares(model)
        self.decomposition = Decomposition(
            model.term_model.combined(self.contrast), self.shares, model.coinciding(self.contrast)
        )

    @cached_property
    def curves(self) -> list[Curve]:
        """By column."""
        curves = []
        for node, column in enumerate(self.model.inputs):
            ends = None
            if isinstance(column, Bins):
                # The members' common grid has neither medians nor a time zone.
                ends = self.model.typical_range(node)
                original: Any = self.model.members[0].columns[node]
                column = replace(column, timezone=original.timezone)
            effects = self.decomposition.curves[node][0]
            spreads = self._spreads[node]
            margins = _NORMAL_95 * np.sqrt(self._sampling_variance(node) + spreads**2)
            if self.model.edits:
                spreads = np.where(self.model.edited.is_chosen[node], 0, spreads)
                margins = np.where(self.model.edited.is_chosen[node], 0, margins)
            curves.append(Curve(column, effects, spreads, margins, self.shares[node], ends))
        return curves

    def surface(self, first: int, second: int) -> Surface:
        values = self.decomposition.surface(first, second)[0]
        return Surface(self.curves[first], self.curves[second], values)

    def member_terms(self, index: int) -> dict[int, Term]:
        """By node, what its factor adds to one member's log-odds."""
        terms = self.model.member_terms(index)
        return {node: term.combined(self.contrast) for node, term in terms.items()}

    def _sampling_variance(self, node: int) -> Array:
        """Of a column's centred log-odds in each member's bin, averaged over them: (n_states,).

        Each bin has Woolf's variance, from its rows of the two classes.
        """
        total = np.zeros(len(self.shares[node]))
        for index in range(len(self.model.members)):
            counts = class_tallies(self.model, index, node)[[self.label, self.versus]]
            variances = (1 / (counts + 0.5)).sum(axis=0)
            bins = self.model.axis(index, node).bins
            shares = np.bincount(bins, self.shares[node], len(variances))
            total += (variances * (1 - 2 * shares) + shares**2 @ variances)[bins]
        return np.maximum(total, 0) / len(self.model.members)

    @cached_property
    def _spreads(self) -> list[Array]:
        """By column, the standard deviation of the members' curves: (n_states,)."""
        by_member = []
        for index in range(len(self.model.members)):
            model = TermModel.of(self.member_terms(index).values(), 1)
            by_member.append(Decomposition(model, self.shares).curves)
        return [np.std(curves, axis=0)[0] for curves in zip(*by_member)]


def log_odds_of(model: Model, label: int, versus: int) -> LogOdds:
    """The model keeps the latest of these, so that the next reading need not start afresh."""
    log_odds = model.readings.get((label, versus))
    if log_odds is None:
        log_odds = LogOdds(model, label, versus)
        model.readings.clear()
        model.readings[label, versus] = log_odds
    return log_odds
