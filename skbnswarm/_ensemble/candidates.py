"""The numbers that a linear model reads from each column's states."""

from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from .._counts.table import Table, dense_counts
from .._encoding.binning import TAIL, fewest_rows
from .._encoding.columns import Bins, Column
from .._encoding.grids import Grid
from .._jit import Array
from .._terms.linear import Variable
from .member import n_values

MOST_VARIABLES = 256
_MOST_INDICATORS = 16  # in one column
_FEWEST_ROWS = 10  # for a state to get an indicator
_FEWEST_EXPECTED = 2  # of them in the second commonest class. Slopes on fewer would be wild.


def candidate_variables(
    table: Table, columns: Sequence[Column], grids: Mapping[int, Grid], monotone: Container[int]
) -> list[tuple[str, Variable]]:
    """With their kinds. Among too many, those whose mean differs most between the classes."""
    target = len(columns) - 1
    class_counts = dense_counts(table, [target])
    fewest = max(_FEWEST_ROWS, _FEWEST_EXPECTED * class_counts.sum() / np.sort(class_counts)[-2])
    found = []
    between_classes = []
    for node in range(target):
        counts = dense_counts(table, [target, node])
        tally = counts.sum(axis=0)
        sizes = counts.sum(axis=1) + 1
        grid = None if node in monotone else grids.get(node)
        for kind, values in standardised_readings(columns[node], tally, grid, fewest):
            steps = np.diff(values[: n_values(columns[node])])
            if node not in monotone or (steps >= 0).all() or (steps <= 0).all():
                found.append((kind, Variable(node, values)))
                between_classes.append((counts @ values / sizes) ** 2 @ sizes)
    best = np.argsort(between_classes, kind="stable")[-MOST_VARIABLES:]
    return [found[index] for index in np.sort(best)]


def standardised_readings(
    column: Column, tally: Array, grid: Grid | None, fewest: float
) -> Iterator[tuple[str, Array]]:
    """Ways to give each state a number, with mean 0 and variance 1 over the rows."""
    for kind, values in _readings(column, tally, grid, fewest):
        has_value = np.flatnonzero(~np.isnan(values))
        shares = tally[has_value] / tally.sum()
        centred = values[has_value] - shares @ values[has_value] / shares.sum()
        deviation = np.sqrt(shares @ centred**2)
        if deviation > 1e-8:
            standard = np.zeros(len(tally))
            standard[has_value] = centred / deviation
            yield kind, standard


def _readings(
    column: Column, tally: Array, grid: Grid | None, fewest: float
) -> Iterator[tuple[str, Array]]:
    """Numbers that are not large, for the column's first states or all. NaN stands for none."""
    flagged = np.argsort(-tally, kind="stable")[int(len(tally) == 2) :][:_MOST_INDICATORS]
    if isinstance(column, Bins):
        n_bins = len(column.medians)
        is_special = np.zeros(n_bins, dtype=bool)
        if grid is not None:
            is_special[np.searchsorted(column.cuts, grid.spread.values[grid.spread.special])] = True
        flagged = np.append(np.flatnonzero(is_special), np.arange(n_bins, len(tally)))
        known = tally[:n_bins] * ~is_special
        if known.sum() > 1e-9 * tally.sum():
            for kind, values in _scales(column.medians, known):
                yield kind, np.where(is_special, np.nan, values)
    for state in flagged[tally[flagged] >= fewest]:
        yield "indicator", (np.arange(len(tally)) == state).astype(np.float64)


def _scales(medians: Array, tally: Array) -> Iterator[tuple[str, Array]]:
    """A number's value, normal score and extremeness. None rises further in the rare tails."""
    total = tally.sum()
    tail = max(TAIL, fewest_rows(total) / 2 / total)
    ranks = (np.cumsum(tally) - tally / 2) / total
    usual = medians[np.isfinite(medians) & (np.abs(ranks - 0.5) <= 0.5 - tail) & (tally > 0)]
    if not len(usual):
        return
    halves = np.clip(medians, usual[0], usual[-1]) / 2
    ranks = np.clip(ranks, tail / 2, 1 - tail / 2)
    yield "value", (halves - halves[0]) / (np.ptp(halves) or 1)
    yield "normal score", ndtri(ranks)
    if len(ranks) > 3:
        yield "extremeness", (ranks - 0.5) ** 2
