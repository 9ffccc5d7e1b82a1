"""Fitted terms, with the columns that they read and the training rows in each state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._encoding.learning import moved_codes, widened
from .._jit import Array
from .._terms.term import Axis, Term
from .._terms.unknowns import with_mean_bin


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
            old = self.columns[node]
            new = columns[node]
            if new.n_states > old.n_states:
                places = moved_codes(old, new)[:-1]
                terms = [_widened(term, node, places, new.n_states, tally) for term in terms]
            tallies.append(widened(tally, old, new) + dense_counts(batch, [node]))
        return Tables(columns, terms, tallies)


def _widened(term: Term, node: int, places: Array, n_states: int, tally: Array) -> Term:
    if node not in term.columns:
        return term
    position = term.columns.index(node)
    old_bins = term.axes[position].bins
    bins = np.full(n_states, term.values.shape[position + 1])
    bins[places] = old_bins
    axes = list(term.axes)
    axes[position] = Axis(node, bins)
    return Term(
        axes, with_mean_bin(term.values, position + 1, old_bins, tally / tally.sum())
    ).in_runs()
