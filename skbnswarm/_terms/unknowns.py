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


def _with_mean_bins(term: Term, shares: Sequence[Array], but: Container[int]) -> Term:
    axes = []
    values = term.values
    for position, axis in enumerate(term.axes, 1):
        if axis.column in but:
            axes.append(Axis(axis.column, np.append(axis.bins, 0)))
            continue
        n_bins = values.shape[position]
        bin_shares = np.bincount(axis.bins, shares[axis.column], n_bins)
        mean = np.expand_dims(np.tensordot(values, bin_shares, (position, 0)), position)
        values = np.concatenate([values, mean], axis=position)
        axes.append(Axis(axis.column, np.append(axis.bins, n_bins)))
    return Term(axes, values)
