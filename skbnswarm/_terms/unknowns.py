"""Let a term model answer for unknown values, by averaging over them."""

from collections.abc import Sequence

import numpy as np

from .._jit import Array
from .model import TermModel
from .term import Axis, Term


def averaging_unknowns(model: TermModel, shares: Sequence[Array]) -> TermModel:
    """The model with a further state for each column's unknown code. Its effect is 0."""
    terms = [_with_mean_bins(term, shares) for term in model.terms]
    for column, mean in model.curve_means.items():
        is_unknown = np.append(np.zeros(len(shares[column]), dtype=int), 1)
        terms.append(Term([Axis(column, is_unknown)], np.outer(mean, [0.0, -1.0])))
    return TermModel(model.intercept, terms, model.link)


def _with_mean_bins(term: Term, shares: Sequence[Array]) -> Term:
    axes = []
    values = term.values
    for position, axis in enumerate(term.axes, 1):
        n_bins = values.shape[position]
        bin_shares = np.bincount(axis.bins, shares[axis.column], n_bins)
        mean = np.expand_dims(np.tensordot(values, bin_shares, (position, 0)), position)
        values = np.concatenate([values, mean], axis=position)
        axes.append(Axis(axis.column, np.append(axis.bins, n_bins)))
    return Term(axes, values)
