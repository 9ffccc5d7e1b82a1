"""A regressor's start: ridge regression, with the penalty that exact leave-one-out chooses."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._encoding.grids import Grid
from .._jit import Array
from .._terms.linear import Variable, in_passes
from .._terms.variables import Limits, find_variables

_PENALTIES = np.geomspace(0.01, 1e5, 22)
_LIMITS = Limits(400, fewest_rows=3, most_indicators=64, tail_rows=0.5, unclipped=True)
_FALSE_COLUMNS = 0.5  # that a step of the selection lets in, on average
_MOST_MATTERING = 0.6  # of the variables, for the rest to be worth leaving out
_BENDS = "normal score", "extremeness"
_STRAIGHT_SCALE = 0.05
_BEND_SCALE = 0.4  # A bend is penalised more than a slope.
_MOST_JUDGING_ROWS = 10_000


class Ridge(NamedTuple):
    variables: Sequence[Variable]
    slopes: Array  # (n_variables,)
    covariance: Array  # (n_variables, n_variables)
    scores: Array  # (n_rows,): each row's leave-one-out prediction


def fit_ridge(
    table: Table,
    columns: Sequence[Column],
    grids: Mapping[int, Grid],
    targets: Array,
    removed: Array,
    directions: Mapping[int, int],
) -> Ridge:
    """For ``targets`` of mean 0. ``removed`` is the share of a row's weight that is left out."""
    choosing = table._replace(weights=table.weights * targets * (np.arange(len(targets)) % 2 == 0))
    found, were_chosen = find_variables(
        table, columns, grids, directions, _LIMITS, lambda node: dense_counts(choosing, [node])
    )
    variables = [Variable(node, _scale(kind, values) * values) for kind, (node, values) in found]
    is_bend = np.array([kind in _BENDS for kind, _ in found], dtype=bool)
    if not variables:
        return Ridge([], np.zeros(0), np.zeros((0, 0)), np.zeros(len(targets)))
    products = np.zeros((len(variables), len(variables)))
    sums = np.zeros(len(variables))
    for rows, values in in_passes(variables, table.codes):
        sums += values @ (table.weights[rows] * targets[rows])
        values *= np.sqrt(table.weights[rows])
        products += values @ values.T
    # Where the even rows chose the variables, only the odd ones can judge them.
    some = np.arange(len(targets))[1::2] if were_chosen else np.arange(len(targets))
    some = some[:: 1 + len(some) // _MOST_JUDGING_ROWS]
    left_out = removed * table.weights
    judges = _Rows(table.codes[:, some], targets[some], table.weights[some], left_out[some])
    signs = np.array([directions.get(v.node, 0) * v.trend(columns) for v in variables])

    def fit(bend_scale: float, is_kept: Array) -> _Fit:
        kept = np.flatnonzero(is_kept)
        scales = np.where(is_bend, bend_scale, 1)[kept]
        scaled = [
            Variable(variables[n].node, s * variables[n].values) for n, s in zip(kept, scales)
        ]
        equations = products[np.ix_(kept, kept)] * np.outer(scales, scales), sums[kept] * scales
        result = _Fit(scaled, *equations, table.weights.sum(), judges)
        # A variable that runs against its monotone column is left out, and the rest are refitted.
        is_backwards = result.slopes * signs[kept] < 0
        if not is_backwards.any():
            return result
        return fit(bend_scale, is_kept & ~np.isin(np.arange(len(signs)), kept[is_backwards]))

    everything = np.ones(len(variables), dtype=bool)
    fits = [fit(1.0, everything)]
    # One penalty cannot both spare the columns that matter and silence many that do not.
    matters = _matters(variables, products, sums, table.weights @ targets**2, table.weights.sum())
    kept = matters if 0 < matters.mean(dtype=float) < _MOST_MATTERING else everything
    if kept is matters:
        fits.append(fit(1.0, kept))
    # Where the truth is straight, a start that may hardly bend does better.
    if is_bend[kept].any():
        fits.append(fit(_STRAIGHT_SCALE, kept))
    best = min(fits, key=lambda fit: fit.errors**2 @ judges.weights)
    errors = best.errors
    if len(some) < len(targets):
        errors = best.errors_of(_Rows(table.codes, targets, table.weights, left_out))
    return Ridge(best.variables, best.slopes, best.products / best.total, targets - errors)


def _scale(kind: str, values: Array) -> float:
    if kind == "indicator":  # From 0 to 1, so that a rare state is shrunk the most.
        return 1 / np.ptp(values)
    return _BEND_SCALE if kind == "extremeness" else 1.0


def _matters(
    variables: Sequence[Variable], products: Array, sums: Array, squares: float, n_rows: float
) -> Array:
    """For each variable, whether forward selection takes its column."""
    nodes = np.array([variable.node for variable in variables])
    by_column = [np.flatnonzero(nodes == node) for node in np.unique(nodes)]
    thresholds = chi2.isf(_FALSE_COLUMNS / len(by_column), list(map(len, by_column)))
    products = products + np.eye(len(nodes))
    matters = np.zeros(len(nodes), dtype=bool)
    for _ in range(8):
        inner = products[np.ix_(matters, matters)]
        solved = np.linalg.solve(inner, products[matters])
        left = sums - solved.T @ sums[matters]
        among = products - products[:, matters] @ solved
        explained = sums[matters] @ np.linalg.solve(inner, sums[matters])
        noise = max(squares - explained, 1e-12) / max(n_rows - matters.sum(), 1)
        added = [
            places
            for places, threshold in zip(by_column, thresholds)
            if not matters[places[0]]
            and left[places] @ np.linalg.solve(among[np.ix_(places, places)], left[places])
            > threshold * noise
        ]
        if not added:
            break
        matters[np.concatenate(added)] = True
    return matters


class _Rows(NamedTuple):
    codes: Array  # (n_columns, n_rows)
    targets: Array  # (n_rows,)
    weights: Array  # (n_rows,)
    left_out: Array  # (n_rows,): the weight of one observation


class _Fit:
    """The normal equations in their eigenvectors, where every penalty is as cheap as one.

    It has the penalty that suits the ``judges``, and their leave-one-out residuals.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        products: Array,
        sums: Array,
        total: float,
        judges: _Rows,
    ) -> None:
        self.variables = variables
        self.products = products
        self.total = total  # weight
        eigenvalues, self._vectors = np.linalg.eigh(products)
        self._sums = self._vectors.T @ sums
        inverses = 1 / (np.maximum(eigenvalues, 0) + _PENALTIES[:, None])
        errors = self._errors(inverses, judges)
        best = np.argmin(errors**2 @ judges.weights)
        self._inverses = inverses[best]
        self.errors = errors[best]
        self.slopes = self._vectors @ (self._sums * self._inverses)

    def errors_of(self, rows: _Rows) -> Array:
        return self._errors(self._inverses[None], rows)[0]

    def _errors(self, inverses: Array, rows: _Rows) -> Array:
        """Leave-one-out residuals: (n_penalties, n_rows)."""
        errors = np.tile(rows.targets, (len(inverses), 1))
        for some, values in in_passes(self.variables, rows.codes) if self.variables else ():
            rotated = self._vectors.T @ values
            errors[:, some] -= inverses * self._sums @ rotated
            rotated *= rotated
            leverages = (inverses @ rotated + 1 / self.total) * rows.left_out[some]
            errors[:, some] /= np.maximum(1 - leverages, 1e-6)
        return errors
