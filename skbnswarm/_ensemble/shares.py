"""How the training rows spread over each column, recovered from the members' counts."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._jit import Array

if TYPE_CHECKING:
    from .predictor import Model


def training_shares(model: "Model") -> list[Array]:
    """By column, the share of the rows in each of the states that rows are encoded with.

    Every cut between those states is that of some member, or of the Gaussian factors, which then
    counted the rows below it.
    """
    tallies = [dict(enumerate(_tallies(model, index))) for index in range(len(model.members))]
    if model.gaussian is not None:
        tallies.append(model.gaussian.tallies)
    shares = []
    for node, column in enumerate(model.inputs):
        below, n_reports = np.zeros(column.n_states), np.zeros(column.n_states)
        for index, own in enumerate(tallies):
            if node not in own:
                continue
            states = model.axis(index, node).bins
            ends = np.flatnonzero(np.diff(states, append=-1))
            tally = own[node] if own[node].any() else np.ones_like(own[node])
            below[ends] += np.cumsum(tally)[states[ends]] / tally.sum()
            n_reports[ends] += 1
        if not n_reports.all():
            below = _interpolated(column, below, n_reports, model.typical_range(node))
            n_reports[:] = 1
        # Members disagree a little if they skipped different rows, for an unknown parent.
        shares.append(np.diff(np.sort(below / n_reports), prepend=0))
    return shares


def _interpolated(column: Any, below: Array, n_reports: Array, ends: tuple[float, float]) -> Array:
    """The share below each cut. No rows were counted at one that an edit added."""
    n_cuts = len(column.cuts)
    below = below / np.maximum(n_reports, 1)
    is_counted = n_reports[:n_cuts] > 0
    cuts = column.cuts[is_counted]
    # The typical values are the medians of the two open ranges.
    lowest = 2 * ends[0] - cuts.min(initial=ends[1])
    highest = 2 * ends[1] - cuts.max(initial=ends[0])
    known = [0, *below[:n_cuts][is_counted], below[n_cuts]]
    below[:n_cuts] = np.interp(column.cuts, np.nan_to_num([lowest, *cuts, highest]), known)
    return below


def class_shares(model: "Model") -> Array:
    """The share of the training rows in each class."""
    tally = _tallies(model, 0)[-1]
    if model.class_weights is not None:
        tally = tally * model.class_weights
    return tally / tally.sum() if tally.any() else np.full(len(tally), 1 / len(tally))


def class_tallies(model: "Model", index: int, node: int) -> Array:
    """One member's counts by class and by a column's state: (n_classes, n_states)."""
    member = model.members[index]
    for child in (node, *range(len(member.counts))):
        family = member.family(child)
        if node in family and model.target in family:
            axes = [family.index(model.target), family.index(node)]
            return np.einsum(member.counts[child], range(len(family)), axes)
    return np.outer(class_shares(model), _tallies(model, index)[node])


def _tallies(model: "Model", index: int) -> list[Array]:
    """Each node's counts by state, from the table that saw the most rows."""
    member = model.members[index]
    tallies = [np.zeros(column.n_states) for column in member.columns]
    for child, counts in enumerate(member.counts):
        for axis, node in enumerate(member.family(child)):
            tally = counts.sum(axis=tuple(other for other in range(counts.ndim) if other != axis))
            if tally.sum() > tallies[node].sum():
                tallies[node] = tally
    return tallies
