"""Let a term model answer for unknown values, by averaging over them."""

from collections.abc import Container, Sequence

import numpy as np

from .._jit import Array
from .model import TermModel
from .term import Axis, Term


def averaging_unknowns(
    model: TermModel, shares: Sequence[Array], but: Container[int] = ()
) -> TermModel:
    """The model with a further state for each column's unknown code. Its effect is 0.

    For the columns in ``but``, the tables do not grow, and what that state gives means nothing.
    """
    terms = [_with_mean_bins(term, shares, but) for term in model.terms]
    for column, mean in model.curve_means.items():
        is_unknown = np.append(np.zeros(len(shares[column]), dtype=int), 1)
        terms.append(Term([Axis(column, is_unknown)], np.outer(mean, [0.0, -1.0])))
    return TermModel(model.intercept, terms, model.link)


def with_mean_bin(values: Array, axis: int, bins: Array, shares: Array) -> Array:
    """A table with one more bin along an axis: the mean over states with these bins and shares."""
    mean = np.tensordot(values, np.bincount(bins, shares, values.shape[axis]), (axis, 0))
    return np.concatenate([values, np.expand_dims(mean, axis)], axis=axis)


def _with_mean_bins(term: Term, shares: Sequence[Array], but: Container[int]) -> Term:
    axes = []
    values = term.values
    for position, axis in enumerate(term.axes, 1):
        if axis.column in but:
            axes.append(Axis(axis.column, np.append(axis.bins, 0)))
        else:
            axes.append(Axis(axis.column, np.append(axis.bins, values.shape[position])))
            values = with_mean_bin(values, position, axis.bins, shares[axis.column])
    return Term(axes, values)
