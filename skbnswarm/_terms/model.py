"""The term model: an intercept, tables over sets of columns, and a link."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from .._jit import Array
from .lookup import Lookup, look_up, make_lookup
from .term import Term, merge_terms

Link = Literal["identity", "log_softmax"]


@dataclass(frozen=True, eq=False)
class TermModel:
    """A row's scores are the intercept plus one cell of each term. The link makes them outputs."""

    intercept: Array  # (n_outputs,)
    terms: Sequence[Term]
    link: Link = "identity"
    # By edited column, the mean of its curve: (n_outputs,). Other curves are centred on 0, but
    # centring an edited one would move the effects that a person has set.
    curve_means: Mapping[int, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, terms: Iterable[Term], n_outputs: int, link: Link = "identity") -> "TermModel":
        """The sum of any terms, in as few tables as is practical."""
        merged = merge_terms(terms)
        intercept = sum((term.values for term in merged if not term.axes), np.zeros(n_outputs))
        return cls(intercept, [term for term in merged if term.axes], link)

    def combined(self, weights: Array) -> "TermModel":
        """The model of weighted sums of the scores, such as log-odds. See `Term.combined`."""
        terms = [term.combined(weights) for term in self.terms]
        means = {column: weights @ mean for column, mean in self.curve_means.items()}
        return TermModel(weights @ self.intercept, terms, curve_means=means)

    def predict(self, codes: Array, rows: slice = slice(None)) -> Array:
        """The outputs, (n_outputs, n_rows), for codes of shape (n_columns, n_rows).

        An unknown value is read as a table's first bin, so the caller must replace such rows.
        """
        start, stop, _ = rows.indices(codes.shape[1])
        scores = look_up(self._lookup, codes, start, stop)
        scores += self.intercept[:, None]
        if self.link == "log_softmax":
            scores -= log_sum_exp(scores)
        return scores

    @cached_property
    def _lookup(self) -> Lookup:
        return make_lookup(self.terms, len(self.intercept))


def log_sum_exp(scores: Array) -> Array:
    """Over the first axis. SciPy's takes longer than the whole of a one-row prediction."""
    highest = scores.max(axis=0)
    return highest + np.log(np.exp(scores - highest).sum(axis=0))
