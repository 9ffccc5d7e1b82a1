"""One table over a set of columns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._jit import Array

# A sum of tables needs every cut of each of them, so it may be larger than they are together.
# It saves lookups, which is worth some growth for as long as it stays in the processor's cache.
_MAX_GROWTH = 8
_MAX_GROWN_VALUES = 4096


class Axis(NamedTuple):
    """How a table reads one column. Neighbouring states may share a bin."""

    column: int
    bins: Array  # (n_states,): the position along the axis for each of the column's states


class Term(NamedTuple):
    """A table that adds one of its cells to the scores of each row."""

    axes: Sequence[Axis]  # in the order of the columns
    values: Array  # (n_outputs, n_bins of the first axis, n_bins of the second, ...)

    @classmethod
    def of(cls, axes: Sequence[Axis], values: Array) -> "Term":
        """From axes in any order. An axis with a single bin makes no difference, and is dropped."""
        order = sorted(range(len(axes)), key=lambda position: axes[position].column)
        values = values.transpose(0, *(position + 1 for position in order))
        sizes = values.shape[1:]
        kept = [axes[position] for position, size in zip(order, sizes) if size > 1]
        return cls(kept, values.reshape(len(values), *(size for size in sizes if size > 1)))

    @classmethod
    def of_curve(cls, column: int, curve: Array) -> "Term":
        """From one column's values, of shape (n_outputs, n_states)."""
        return cls([Axis(column, np.arange(curve.shape[1]))], curve)

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(axis.column for axis in self.axes)

    def combined(self, weights: Array) -> "Term":
        """With outputs that are weighted sums of these. ``weights`` is (n_new, n_outputs)."""
        return Term(self.axes, np.tensordot(weights, self.values, 1))

    def in_runs(self) -> "Term":
        """The same table with bins that rise with the states, by repeating any that recur."""
        axes = []
        values = self.values
        for position, (column, bins) in enumerate(self.axes):
            starts_run = np.ones(len(bins), dtype=bool)
            np.not_equal(bins[1:], bins[:-1], out=starts_run[1:])
            axes.append(Axis(column, starts_run.cumsum() - 1))
            values = values.take(bins[starts_run], axis=position + 1)
        return Term(axes, values)

    def at(self, states: Sequence[Array]) -> Array:
        """The values for every combination of these states, given as one array per axis."""
        values = self.values
        for position, (axis, chosen) in enumerate(zip(self.axes, states)):
            values = values.take(axis.bins[chosen], axis=position + 1)
        return values


def common_axes(terms: Sequence[Term]) -> list[Axis]:
    """For terms over the same columns, axes that have a cut wherever one of the terms has."""
    axes = []
    for position, column in enumerate(terms[0].columns):
        bins = np.array([term.axes[position].bins for term in terms])
        is_cut = (bins[:, 1:] != bins[:, :-1]).any(axis=0)
        axes.append(Axis(column, np.append(0, np.cumsum(is_cut))))
    return axes


def sum_terms(terms: Sequence[Term], axes: Sequence[Axis]) -> Term:
    """One table for terms over the same columns, on their `common_axes`."""
    first_states = [np.unique(axis.bins, return_index=True)[1] for axis in axes]
    total = terms[0].at(first_states)
    for term in terms[1:]:
        total = total + term.at(first_states)
    return Term(axes, total)


def merge_terms(terms: Iterable[Term]) -> list[Term]:
    """Sum the terms that are over the same columns, unless the sum would be too large."""
    by_columns = defaultdict(list)
    for term in terms:
        by_columns[term.columns].append(term)
    merged = []
    for alike in by_columns.values():
        if len(alike) > 1 and len(alike[0].axes) <= 2:
            axes = common_axes(alike)
            size_apart = sum(term.values.size for term in alike)
            size = len(alike[0].values) * math.prod(int(axis.bins[-1]) + 1 for axis in axes)
            if size <= max(size_apart, min(_MAX_GROWTH * size_apart, _MAX_GROWN_VALUES)):
                alike = [sum_terms(alike, axes)]
        merged += alike
    return merged
