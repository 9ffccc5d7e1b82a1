"""What the two kinds of regression node share."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._encoding.columns import Column
from .._jit import Array
from .._saving.checks import expect
from .._saving.container import Arrays
from .conditional import Conditional
from .design import Design, Term, term_size

_MAX_COEFFICIENT = 1e150


@dataclass(frozen=True, eq=False)
class Additive(Conditional):
    """A node whose distribution depends on its parents through sums of their features."""

    shape: tuple[int, ...]  # each parent's number of states, or 0 if it is continuous
    design: Design
    coefficients: Array  # (n_sums, design.size)
    covariance: Array  # of the free coefficients, row by row; empty until `with_errors`

    @property
    def degree(self) -> int:
        """How many of the sums have slopes."""
        return 1

    @cached_property
    def free(self) -> tuple[Array, ...]:
        """The sum and the feature of each coefficient that is fitted."""
        is_free = np.zeros(self.coefficients.shape, bool)
        is_free[: self.degree] = is_free[:, 0] = True
        return np.nonzero(is_free)

    @abstractmethod
    def gradients(self, features: Array, outcomes: Array, weights: Array) -> tuple[Array, Array]:
        """The log-likelihood's gradient in each sum, (n_sums, n_rows), and its curvature by row.

        The sums are rescaled so that one curvature serves them all. Score tests read these.
        """

    @abstractmethod
    def in_units(self, parents: Sequence[Column]) -> tuple[list[str], Array, Array]:
        """The labels of `Design.in_units`, with their coefficients and standard errors.

        Both have a row for each state but the first, or one row for a continuous node.
        """

    def with_terms(self, terms: Sequence[Term]) -> Self:
        """The same distribution, with more terms whose coefficients are 0."""
        design = Design((*self.design.terms, *terms))
        added = np.zeros((len(self.coefficients), design.size - self.design.size))
        return replace(self, design=design, coefficients=np.hstack([self.coefficients, added]))

    def slopes_on(self, slot: int) -> Array:
        """A mask of the features in which this parent has a part."""
        terms = self.design.terms
        return np.repeat(
            [False, *(slot in dict(term) for term in terms)], [1, *map(term_size, terms)]
        )

    def without_parent(self, slot: int) -> Self:
        """A start for a fit that ignores one parent, though its inputs still hold it."""
        design = Design(tuple(term for term in self.design.terms if slot not in dict(term)))
        return replace(self, design=design, **self._kept_features(~self.slopes_on(slot)))

    def with_parents(self, parents: list[int], shape: tuple[int, ...]) -> Self:
        """The same distribution, for inputs that hold these parents. Its terms need no others."""
        terms = tuple(
            tuple((parents.index(self.parents[slot]), basis) for slot, basis in term)
            for term in self.design.terms
        )
        return replace(self, parents=parents, shape=shape, design=Design(terms))

    def _kept_features(self, is_kept: Array) -> dict[str, Any]:
        """The fields that have a column per feature, with only these columns."""
        return {"coefficients": self.coefficients[:, is_kept]}

    def _combinations(self) -> Array:
        """Inputs for each joint state of the discrete parents, with 0 for the continuous ones."""
        sizes = [n_states or 1 for n_states in self.shape]
        return np.indices(sizes, dtype=np.int16).reshape(len(sizes), math.prod(sizes))


def take_finite(arrays: Arrays, shape: Sequence[int], what: str) -> Array:
    """A file's next array."""
    array = arrays.take(shape, what)
    expect((np.abs(array) < _MAX_COEFFICIENT).all(), f"{what} has a value out of range")
    return array
