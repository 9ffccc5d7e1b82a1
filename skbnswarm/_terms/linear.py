"""The linear part of a model, and how to read it where its columns nearly coincide.

A linear model can give two such columns huge curves of opposite sign, to use their small
difference. Its predictions are sound, but neither curve means anything alone. So the sum of those
curves is read as one term, and shared among the columns.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from .._encoding.columns import Column
from .._jit import Array

_CELLS_PER_PASS = 2**19
_OPPOSED = -0.8  # Two curves cancel if their correlation over the rows is below this,
_LEAST_SIZE = 0.2  # and the smaller has this standard deviation, in the units of the slopes.


class Variable(NamedTuple):
    """A number that a column gives, standardised. It is 0, the mean, where the column has none."""

    node: int
    values: Array  # by state

    def of(self, codes: Array) -> Array:
        return np.append(self.values, 0)[codes[self.node]]

    def trend(self, columns: Sequence[Column]) -> float:
        """How far it rises from the column's first value to its last."""
        column = columns[self.node]
        return self.values[column.n_values - 1] - self.values[0]


def values_of(variables: Sequence[Variable], codes: Array) -> Array:
    """Variables by rows."""
    values = np.empty((len(variables), codes.shape[1]))
    for node, members in groupby(enumerate(variables), lambda item: item[1].node):
        places, of_node = zip(*members)
        by_state = np.zeros((len(places), len(of_node[0].values) + 1))
        by_state[:, :-1] = [variable.values for variable in of_node]
        by_state.take(codes[node], axis=1, out=values[places[0] : places[-1] + 1], mode="clip")
    return values


def in_passes(variables: Sequence[Variable], codes: Array) -> Iterator[tuple[slice, Array]]:
    """Ranges of rows with their `values_of`, in bounded memory. There is at least one range."""
    step = _CELLS_PER_PASS // len(variables)
    for start in range(0, max(codes.shape[1], 1), step):
        rows = slice(start, start + step)
        yield rows, values_of(variables, codes[:, rows])


class Coinciding(NamedTuple):
    """Columns whose linear curves cancel. Curves are (n_outputs, n_states), with mean 0."""

    columns: list[int]
    fitted: list[Array]  # the curves that predict
    shared: list[Array]  # the expected sum of those given one column, over the number of columns
    remainder: Array  # (n_outputs, n_outputs): the covariance of what the shared curves miss

    def combined(self, weights: Array) -> "Coinciding":
        """With outputs that are weighted sums of these. ``weights`` is (n_new, n_outputs)."""
        return Coinciding(
            self.columns,
            [weights @ curve for curve in self.fitted],
            [weights @ curve for curve in self.shared],
            weights @ self.remainder @ weights.T,
        )


def find_coinciding(
    variables: Sequence[Variable], slopes: Array, covariance: Array, apart: Container[int] = ()
) -> list[Coinciding]:
    """``slopes`` is (n_variables, n_outputs). The columns that are ``apart`` join no others."""
    nodes = np.array([variable.node for variable in variables])
    groups = [[node] for node in np.unique(nodes).tolist() if node not in apart]
    membership = np.array([nodes == group[0] for group in groups]).reshape(-1, len(nodes))
    between = membership @ (covariance * (slopes @ slopes.T)) @ membership.T
    while len(groups) > 1:
        sizes = np.sqrt(np.maximum(np.diag(between), 1e-300))
        correlations = between / np.outer(sizes, sizes)
        correlations[np.minimum.outer(sizes, sizes) < _LEAST_SIZE] = 0
        if correlations.min() > _OPPOSED:
            break
        first, second = sorted(np.unravel_index(correlations.argmin(), correlations.shape))
        groups[first] += groups.pop(second)
        between[first] += between[second]
        between[:, first] += between[:, second]
        between = np.delete(np.delete(between, second, axis=0), second, axis=1)
    return [_share(sorted(group), variables, slopes, covariance) for group in groups if group[1:]]


def share_equally(parts: Array, is_known: Array, groups: Sequence[Coinciding]) -> None:
    """Give each known column of a group the same part of the group's sum, in place.

    ``parts`` is (n_columns, ..., n_rows), and ``is_known`` is (n_columns, n_rows).
    """
    for group in groups:
        known = is_known[group.columns]
        shares = known / np.maximum(known.sum(axis=0), 1)
        parts[group.columns] = np.einsum("cr,...r->c...r", shares, parts[group.columns].sum(axis=0))


def _share(
    columns: list[int], variables: Sequence[Variable], slopes: Array, covariance: Array
) -> Coinciding:
    nodes = np.array([variable.node for variable in variables])
    missed = slopes * np.isin(nodes, columns)[:, None]
    with_sum = covariance @ missed
    fitted = []
    shared = []
    for column in columns:
        places = np.flatnonzero(nodes == column)
        values = np.array([variables[place].values for place in places.tolist()])
        among = covariance[np.ix_(places, places)] + 1e-3 * np.eye(len(places))
        shared_slopes = np.linalg.solve(among, with_sum[places]) / len(columns)
        missed[places] -= shared_slopes
        fitted.append(slopes[places].T @ values)
        shared.append(shared_slopes.T @ values)
    return Coinciding(columns, fitted, shared, missed.T @ covariance @ missed)
