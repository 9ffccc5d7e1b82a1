"""The design matrix of a regression node: how its parents' cells become features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._jit import Array
from .._saving.checks import expect, read_fields
from .._saving.container import Arrays

STATES = "states"  # rows of numbers by state, which a discrete parent's code looks up
LINEAR = (
    "linear"  # a continuous parent, standardised, with any wild value moved to the nearest limit
)
BEYOND = "beyond"  # how far it is past those limits
CURVE = "curve"  # a natural cubic spline with three knots, which is linear outside them
_N_NUMBERS = {LINEAR: 4, BEYOND: 4, CURVE: 7}


@dataclass(frozen=True, eq=False)
class Basis:
    """Features of one variable."""

    kind: str
    # For STATES, of shape (n_features, n_states). Otherwise the centre, the spread, the two limits
    # and any knots, all in the variable's own units.
    numbers: Array

    @property
    def size(self) -> int:
        return len(self.numbers) if self.kind == STATES else 1

    @property
    def is_affine(self) -> bool:
        return self.kind == STATES or (
            self.kind == LINEAR and bool(np.isinf(self.numbers[2:]).all())
        )

    def features(self, cells: Array) -> Array:
        """Of shape (size, n_rows)."""
        if self.kind == STATES:
            return self.numbers.take(cells.astype(np.intp), axis=1)
        centre, spread, low, high, *knots = self.numbers
        tame = cells.clip(low, high)
        if self.kind == LINEAR:
            return (tame - centre)[None] / spread
        if self.kind == BEYOND:
            return (cells - tame)[None] / spread
        first, middle, last = knots
        position = (tame - first) / (last - first)
        bend = (middle - first) / (last - first)
        inside = position.clip(0, 1)
        past_bend = np.maximum(inside - bend, 0)
        cubic = inside * inside * inside - past_bend * past_bend * past_bend / (1 - bend)
        return (cubic + 3 * bend * np.maximum(position - 1, 0))[None] / bend

    def in_units(self, column: Column) -> dict[str, Array]:
        """Its features as sums of terms that a reader knows, with "" for the constant."""
        name = column.name
        if self.kind == STATES:
            first = self.numbers[:, 0]
            steps = zip(column.states[1:], self.numbers.T[1:])
            return {"": first} | {f"{name}={state}": numbers - first for state, numbers in steps}
        centre, spread, low, high, *knots = self.numbers
        if self.kind == LINEAR:
            return {"": np.array([-centre / spread]), name: np.array([1 / spread])}
        if self.kind == BEYOND:
            return {f"{name} (beyond {low:.4g} to {high:.4g})": np.array([1 / spread])}
        return {f"{name} (curve at {knots[1]:.4g})": np.ones(1)}


# One basis of one parent, or the product of two. A parent is given by its place among the parents.
Term = tuple[tuple[int, Basis], ...]


def term_size(term: Term) -> int:
    return term[0][1].size * (term[1][1].size if term[1:] else 1)


def term_features(term: Term, inputs: Array) -> Array:
    """Of shape (term_size, n_rows)."""
    first, *second = (basis.features(inputs[slot]) for slot, basis in term)
    return (
        (first[:, None] * second[0]).reshape(term_size(term), inputs.shape[1]) if second else first
    )


@dataclass(frozen=True, eq=False)
class Design:
    """A constant, and then each term's features."""

    terms: tuple[Term, ...] = ()

    @cached_property
    def size(self) -> int:
        return 1 + sum(map(term_size, self.terms))

    @property
    def is_affine(self) -> bool:
        """Whether it is linear in the continuous parents, once the discrete ones are given."""
        return all(
            all(basis.is_affine for _, basis in term)
            and sum(basis.kind != STATES for _, basis in term) < 2
            for term in self.terms
        )

    def features(self, inputs: Array) -> Array:
        """Of shape (size, n_rows)."""
        parts = (term_features(term, inputs) for term in self.terms)
        return np.concatenate([np.ones((1, inputs.shape[1])), *parts])

    def is_tame(self, inputs: Array) -> Array:
        """A mask of the rows in which no parent has a wild value that the terms cut short."""
        bases = [part for term in self.terms for part in term]
        followed = {slot for slot, basis in bases if basis.kind == BEYOND}
        mask = np.ones(inputs.shape[1], bool)
        for slot, basis in bases:
            if basis.kind == LINEAR and slot not in followed:
                mask &= (inputs[slot] >= basis.numbers[2]) & (inputs[slot] <= basis.numbers[3])
        return mask

    def in_units(self, parents: Sequence[Column]) -> tuple[list[str], Array]:
        """Labels such as "age" and "sex=male", and the matrix that gives their coefficients.

        A discrete parent's states are compared with its first. The matrix is (n_labels, size).
        """
        rows = {"": np.eye(1, self.size)[0]}
        start = 1
        for term in self.terms:
            stop = start + term_size(term)
            for parts in product(*(basis.in_units(parents[slot]).items() for slot, basis in term)):
                label = " × ".join(label for label, _ in parts if label)
                numbers = np.kron(parts[0][1], parts[1][1]) if parts[1:] else parts[0][1]
                rows.setdefault(label, np.zeros(self.size))[start:stop] += numbers
            start = stop
        return ["intercept", *list(rows)[1:]], np.array(list(rows.values()))

    def to_record(self) -> tuple[list[Any], list[Array]]:
        terms = [
            [{"parent": slot, "kind": basis.kind} for slot, basis in term] for term in self.terms
        ]
        return terms, [basis.numbers for term in self.terms for _, basis in term]

    @classmethod
    def from_record(cls, terms: list[Any], arrays: Arrays, parents: Sequence[Column]) -> "Design":
        well_formed = all(type(term) is list and len(term) in (1, 2) for term in terms)
        expect(well_formed, "a regression's term must hold one or two parents")
        return cls(tuple(tuple(_read(part, arrays, parents) for part in term) for term in terms))


def _read(record: Any, arrays: Arrays, parents: Sequence[Column]) -> tuple[int, Basis]:
    what = "a regression's term"
    slot, kind = read_fields(record, what, parent=int, kind=str)
    expect(0 <= slot < len(parents), f"{what} names no parent")
    if not isinstance(parents[slot], Continuous):
        numbers = arrays.take((-1, parents[slot].n_states), what)
        expect(kind == STATES and np.isfinite(numbers).all(), f"{what} does not suit its parent")
        return slot, Basis(kind, numbers)
    expect(kind in _N_NUMBERS, f"{what} does not suit its parent")
    numbers = arrays.take((_N_NUMBERS[kind],), what)
    finite = np.isfinite(np.delete(numbers, [2, 3])).all()
    ordered = numbers[1] > 0 and numbers[2] <= numbers[3] and (np.diff(numbers[4:]) > 0).all()
    expect(finite and ordered, f"{what} has a value out of range")
    return slot, Basis(kind, numbers)
