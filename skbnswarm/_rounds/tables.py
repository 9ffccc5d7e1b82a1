"""Fitted terms, with the columns that they read and the training rows in each state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._encoding.learning import moved_codes
from .._jit import Array
from .._terms.term import Axis, Term


@dataclass(frozen=True, eq=False)
class Tables:
    columns: Sequence[Column]
    terms: Sequence[Term]
    tallies: Sequence[Array]  # by column, for all but a class: (n_states,)

    def on_states(self, maps: Sequence[Array | None]) -> list[Term]:
        """The terms for finer columns. ``maps`` gives our code for each of theirs, or None."""

        def finer(axis: Axis) -> Axis:
            codes = maps[axis.column]
            return axis if codes is None else Axis(axis.column, axis.bins[codes[:-1]])

        return [Term([finer(axis) for axis in term.axes], term.values) for term in self.terms]

    def updated(self, columns: Sequence[Column], batch: Table) -> "Tables":
        """For columns that may have gained states, each of which gets the mean of the others."""
        terms = list(self.terms)
        tallies = []
        for node, tally in enumerate(self.tallies):
            places = moved_codes(self.columns[node], columns[node])[:-1]
            n_states = columns[node].n_states
            if n_states > len(tally):
                terms = [_widened(term, node, places, n_states, tally) for term in terms]
            earlier = np.bincount(places, tally, n_states + 1)[:n_states]
            tallies.append(earlier + dense_counts(batch, [node]))
        return Tables(columns, terms, tallies)


def _widened(term: Term, node: int, places: Array, n_states: int, tally: Array) -> Term:
    if node not in term.columns:
        return term
    position = term.columns.index(node)
    old_bins = term.axes[position].bins
    n_bins = term.values.shape[position + 1]
    shares = np.bincount(old_bins, tally, n_bins) / tally.sum()
    mean = np.expand_dims(np.moveaxis(term.values, position + 1, -1) @ shares, position + 1)
    bins = np.full(n_states, n_bins)
    bins[places] = old_bins
    axes = list(term.axes)
    axes[position] = Axis(node, bins)
    return Term(axes, np.concatenate([term.values, mean], axis=position + 1)).in_runs()
