"""A regressor's start: ridge regression, with the penalty that exact leave-one-out chooses."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._encoding.grids import Grid
from .._jit import Array
from .._terms.linear import Variable, coinciding_with_rare_gaps, values_of
from .._terms.readings import ReadingLimits, is_monotone, standardised_readings

_PENALTIES = np.geomspace(0.01, 1e5, 22)
_MOST_VARIABLES = 400
_LIMITS = ReadingLimits(fewest_rows=3, most_indicators=64, tail_rows=0.5, unclipped=True)
_FALSE_COLUMNS = 0.5  # that a step of the selection lets in, on average
_MOST_MATTERING = 0.6  # of the variables, for the rest to be worth leaving out
_BENDS = "normal score", "extremeness"
_STRAIGHT_SCALE = 0.05
_BEND_SCALE = 0.4  # A bend is penalised more than a slope.
_CELLS_PER_PASS = 2**21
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
    found = _variables(table, columns, grids, targets, directions)
    were_chosen = len(found) == _MOST_VARIABLES
    unsafe = coinciding_with_rare_gaps([variable for _, variable in found], columns, table)
    found = [(kind, variable) for kind, variable in found if variable.node not in unsafe]
    variables = [variable for _, variable in found]
    is_bend = np.array([kind in _BENDS for kind, _ in found], dtype=bool)
    if not variables:
        return Ridge([], np.zeros(0), np.zeros((0, 0)), np.zeros(len(targets)))
    products = np.zeros((len(variables), len(variables)))
    sums = np.zeros(len(variables))
    for rows, values in _in_passes(variables, table.codes):
        weighted = values * table.weights[rows]
        products += weighted @ values.T
        sums += weighted @ targets[rows]
    # Where the even rows chose the variables, only the odd ones can judge them.
    some = np.arange(len(targets))[1::2] if were_chosen else np.arange(len(targets))
    some = some[:: 1 + len(some) // _MOST_JUDGING_ROWS]

    def fit(bend_scale: float, is_kept: Array) -> Ridge:
        kept = np.flatnonzero(is_kept)
        scales = np.where(is_bend, bend_scale, 1)[kept]
        scaled = [
            Variable(variables[n].node, s * variables[n].values) for n, s in zip(kept, scales)
        ]
        equations = products[np.ix_(kept, kept)] * np.outer(scales, scales), sums[kept] * scales
        signs = np.array([directions.get(v.node, 0) * v.trend(columns) for v in scaled])
        return _solve(scaled, *equations, signs, table, targets, removed, some)

    def loss(ridge: Ridge) -> float:
        return np.average((targets - ridge.scores)[some] ** 2, weights=table.weights[some])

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
    return min(fits, key=loss)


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
        solved = np.linalg.solve(products[np.ix_(matters, matters)], products[matters])
        left = sums - solved.T @ sums[matters]
        among = products - products[:, matters] @ solved
        explained = sums[matters] @ np.linalg.solve(
            products[np.ix_(matters, matters)], sums[matters]
        )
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


def _solve(
    variables: Sequence[Variable],
    products: Array,
    sums: Array,
    signs: Array,
    table: Table,
    targets: Array,
    removed: Array,
    some: Array,
) -> Ridge:
    """With the penalty that suits ``some`` of the rows, and no slope against its sign."""
    total = table.weights.sum()
    left_out = removed * table.weights
    while variables:
        eigenvalues, vectors = np.linalg.eigh(products)
        fits = _Fits(variables, np.maximum(eigenvalues, 0), vectors, vectors.T @ sums, total)
        errors = fits.errors(_PENALTIES, table.codes[:, some], targets[some], left_out[some])
        penalty = _PENALTIES[np.argmin(errors**2 @ table.weights[some])]
        slopes = vectors @ (fits.sums / (fits.eigenvalues + penalty))
        kept = slopes * signs >= 0
        if kept.all():
            errors = fits.errors(np.array([penalty]), table.codes, targets, left_out)[0]
            return Ridge(variables, slopes, products / total, targets - errors)
        # A variable that runs against its monotone column is left out, and the rest are refitted.
        variables = list(compress(variables, kept))
        products = products[np.ix_(kept, kept)]
        sums = sums[kept]
        signs = signs[kept]
    return Ridge([], sums, products, np.zeros(len(targets)))


class _Fits(NamedTuple):
    """The normal equations in their eigenvectors, where every penalty is as cheap as one."""

    variables: Sequence[Variable]
    eigenvalues: Array
    vectors: Array
    sums: Array
    total: float  # weight

    def errors(self, penalties: Array, codes: Array, targets: Array, left_out: Array) -> Array:
        """Leave-one-out residuals: (n_penalties, n_rows)."""
        inverses = 1 / (self.eigenvalues + penalties[:, None])
        errors = np.empty((len(penalties), len(targets)))
        for rows, values in _in_passes(self.variables, codes):
            rotated = self.vectors.T @ values
            leverages = (inverses @ rotated**2 + 1 / self.total) * left_out[rows]
            residuals = targets[rows] - inverses * self.sums @ rotated
            errors[:, rows] = residuals / np.maximum(1 - leverages, 1e-6)
        return errors


def _in_passes(variables: Sequence[Variable], codes: Array) -> Iterator[tuple[slice, Array]]:
    step = _CELLS_PER_PASS // max(len(variables), 1)
    for start in range(0, codes.shape[1] if variables else 0, step):
        rows = slice(start, start + step)
        yield rows, values_of(variables, codes[:, rows])


def _variables(
    table: Table,
    columns: Sequence[Column],
    grids: Mapping[int, Grid],
    targets: Array,
    directions: Mapping[int, int],
) -> list[tuple[str, Variable]]:
    """With their kinds. Among too many, those most correlated with the target in the even rows."""
    weighted = table._replace(weights=table.weights * targets * (np.arange(len(targets)) % 2 == 0))
    found = []
    covariances = []
    for node, column in enumerate(columns):
        tally = dense_counts(table, [node])
        sums = dense_counts(weighted, [node])
        grid = None if node in directions else grids.get(node)
        for kind, values in standardised_readings(column, tally, grid, _LIMITS):
            if node not in directions or is_monotone(values, column):
                scale = _BEND_SCALE if kind == "extremeness" else 1
                if kind == "indicator":  # From 0 to 1, so that a rare state is shrunk the most.
                    scale = 1 / np.ptp(values)
                found.append((kind, Variable(node, scale * values)))
                covariances.append(abs(sums @ values))
    best = np.argsort(covariances, kind="stable")[-_MOST_VARIABLES:]
    return [found[index] for index in np.sort(best)]
