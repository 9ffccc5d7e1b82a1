"""Read a classifier through the term model of one class's log-odds against another's."""

from functools import cached_property

import numpy as np

from .._jit import Array
from .._terms.decomposition import Decomposition
from .._terms.model import TermModel
from .._terms.reading import Reading
from .predictor import Model
from .reasons import member_terms, row_reasons
from .shares import class_tallies

_ALLOWANCE = 5.0


class LogOdds(Reading):
    """log P(label) − log P(versus), where both are positions among the classes."""

    model: Model

    def reasons(self, codes: Array) -> Array:
        return row_reasons(self, codes)

    def _spread(self, node: int) -> Array:
        return self._spreads[node]

    def _sampling_variance(self, node: int) -> Array:
        """Of a column's centred log-odds in each member's bin, averaged over them: (n_states,).

        Each bin has Woolf's variance, from its rows of the two classes. Weights and smoothing also
        vary, and shrink the whole curve, by shares that fall with the root of the rows.
        """
        total = np.zeros(len(self.shares[node]))
        for index in range(len(self.model.members)):
            counts = class_tallies(self.model, index, node)[[self.label, self.versus]]
            variances = (1 / (counts + 0.5)).sum(axis=0)
            bins = self.model.axis(index, node).bins
            shares = np.bincount(bins, self.shares[node], len(variances))
            total += (variances * (1 - 2 * shares) + shares**2 @ variances)[bins]
        allowance = _ALLOWANCE / np.sqrt(counts.sum() + 1)
        variances = (1 + min(2 * allowance, 0.5)) * np.maximum(total, 0) / len(self.model.members)
        return variances + (allowance * self.decomposition.curves[node][0]) ** 2

    @cached_property
    def _spreads(self) -> list[Array]:
        """By column, the standard deviation of the members' curves: (n_states,)."""
        by_member = []
        for index in range(len(self.model.members)):
            model = TermModel.of(member_terms(self, index).values(), 1)
            by_member.append(Decomposition(model, self.shares).curves)
        return [np.std(curves, axis=0)[0] for curves in zip(*by_member)]
