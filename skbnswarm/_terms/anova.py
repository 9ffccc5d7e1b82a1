"""Split one term by averaging over its columns: the functional ANOVA, and Shapley values."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from .._jit import Array
from .term import Term


class Anova:
    """Averages draw each column independently, by ``shares``: one (n_states,) array per column."""

    def __init__(self, term: Term, shares: Sequence[Array]) -> None:
        self.term = term
        self._positions = range(len(term.axes))
        self._bin_shares = [
            np.bincount(axis.bins, shares[axis.column], n_bins)
            for axis, n_bins in zip(term.axes, term.values.shape[1:])
        ]

    def mean(self) -> Array:
        """Of shape (n_outputs,)."""
        return self._part(()).ravel()

    def mean_over(self, columns: Collection[int]) -> Term:
        """The term with these columns averaged out."""
        positions = [self.term.columns.index(column) for column in columns]
        return Term.of(self.term.axes, self._averaged(self.term.values, positions))

    def parts(self, n_columns: int) -> Iterator[Term]:
        """For each set of so many columns, what it adds beyond all its subsets."""
        for kept in combinations(self._positions, n_columns):
            shape = [len(self._bin_shares[position]) for position in kept]
            axes = [self.term.axes[position] for position in kept]
            yield Term(axes, self._part(kept).reshape(-1, *shape))

    def variance_beyond(self, n_columns: int) -> Array:
        """By output, the variance that no set of at most so many columns accounts for."""
        rest = self.term.values
        for size in range(n_columns + 1):
            for kept in combinations(self._positions, size):
                rest = rest - self._part(kept)
        return self._averaged(rest**2, self._positions).ravel()

    def shapley(self, position: int) -> Term:
        """The Shapley value of the column on one axis, in every cell.

        Suppose that each other column is known with probability p. The Shapley value is what this
        column then adds, averaged over p from 0 to 1. That is a polynomial in p, so a few values
        of p give it exactly, without a visit to every subset of the columns.
        """
        added = self.term.values - self._averaged(self.term.values, [position])
        total = np.zeros_like(added)
        for p, weight in _quadrature(len(self._positions)):
            expected = added
            for other in self._positions:
                if other != position:
                    expected = p * expected + (1 - p) * self._averaged(expected, [other])
            total += weight * expected
        return Term(self.term.axes, total)

    def _part(self, kept: Collection[int]) -> Array:
        others = [position for position in self._positions if position not in kept]
        part = self._averaged(self.term.values, others)
        for position in kept:
            part = part - self._averaged(part, [position])
        return part

    def _averaged(self, values: Array, positions: Collection[int]) -> Array:
        """The mean along these axes, which stay with a length of 1."""
        for position in positions:
            n_later = len(self._positions) - position - 1
            shares = self._bin_shares[position].reshape(-1, *[1] * n_later)
            values = (values * shares).sum(axis=position + 1, keepdims=True)
        return values


@cache
def _quadrature(n_columns: int) -> list[tuple[float, float]]:
    """Points and weights on [0, 1] that integrate every polynomial of degree n_columns - 1."""
    points, weights = np.polynomial.legendre.leggauss(math.ceil(n_columns / 2))
    return list(zip((points + 1) / 2, weights / 2))
