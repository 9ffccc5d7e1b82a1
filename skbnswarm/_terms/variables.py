"""The numbers that a linear model reads from the columns' states."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._counts.table import Table, dense_counts
from .._encoding.binning import midranks
from .._encoding.columns import Bins, Column
from .._encoding.grids import Grid
from .._jit import Array
from .linear import Variable, values_of

_RARE_GAPS = 0.02  # of the rows
_COINCIDENT = 0.95  # a correlation
_MOST_CORRELATED_ROWS = 5000
_BULK = 0.02  # All but this share of the rows, at each end, set the scale for wild values.


class Limits(NamedTuple):
    most_variables: int
    fewest_rows: float  # for a state to get an indicator
    most_indicators: int  # in one column
    tail_rows: float  # Among so many at each end of a column, no reading rises further.
    unclipped: bool = False  # whether a value with a far tail is also read as it is


def find_variables(
    table: Table,
    columns: Sequence[Column],
    grids: Mapping[int, Grid],
    monotone: Container[int],
    limits: Limits,
    contrasts: Callable[[int], Array],
) -> tuple[list[tuple[str, Variable]], bool]:
    """The variables with their kinds, and whether they were chosen among too many.

    Those stay whose values have the largest products with their column's ``contrasts``, which are
    (n_contrasts, n_states). The rows that gave these cannot then judge the variables.
    """
    found = []
    for node, column in enumerate(columns):
        grid = None if node in monotone else grids.get(node)
        for kind, values in _standardised(column, dense_counts(table, [node]), grid, limits):
            if node not in monotone or _is_monotone(values[: column.n_values]):
                found.append((kind, Variable(node, values)))
    were_chosen = len(found) >= limits.most_variables
    if were_chosen:
        by_node = list(map(contrasts, range(len(columns))))
        merits = [((by_node[node] @ values) ** 2).sum() for _, (node, values) in found]
        best = np.argsort(merits, kind="stable")[-limits.most_variables :]
        found = [found[index] for index in np.sort(best)]
    unsafe = _coinciding_with_rare_gaps([variable for _, variable in found], columns, table)
    return [item for item in found if item[1].node not in unsafe], were_chosen


def _coinciding_with_rare_gaps(
    variables: Sequence[Variable], columns: Sequence[Column], table: Table
) -> set[int]:
    """The columns that a linear model must leave out, since others nearly coincide with them.

    A gap reads as the mean. Unless the rows show what that does, such columns get huge slopes of
    opposite sign, and a gap in one leaves the others' uncancelled.
    """
    nodes = np.array([variable.node for variable in variables], dtype=np.int64)
    rows = slice(None, None, 1 + len(table.weights) // _MOST_CORRELATED_ROWS)
    with_rare_gaps = [
        node
        for node in np.unique(nodes).tolist()
        if columns[node].gap and dense_counts(table, [node])[-1] < _RARE_GAPS * table.weights.sum()
    ]
    left_out: set[int] = set()
    if not with_rare_gaps:
        return left_out
    values = values_of(variables, table.codes[:, rows])
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-300
    for node in with_rare_gaps:
        # Gaps that fall in the same rows of two columns are no sign that their values coincide.
        is_known = table.codes[node, rows] < columns[node].n_states - 1
        others = values[~np.isin(nodes, [node, *left_out])]
        if np.abs(others @ (values[nodes == node] * is_known).T).max(initial=0) > _COINCIDENT:
            left_out.add(node)
    return left_out


def _standardised(
    column: Column, tally: Array, grid: Grid | None, limits: Limits
) -> Iterator[tuple[str, Array]]:
    """Kinds of number for each state, with mean 0 and variance 1 over the rows."""
    for kind, values in _readings(column, tally, grid, limits):
        states = np.flatnonzero(~np.isnan(values))
        shares = tally[states] / tally.sum()
        centred = values[states] - shares @ values[states] / shares.sum()
        deviation = np.sqrt(shares @ centred**2)
        if deviation > 1e-8:
            standard = np.zeros(len(tally))
            standard[states] = centred / deviation
            yield kind, standard


def _is_monotone(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _readings(
    column: Column, tally: Array, grid: Grid | None, limits: Limits
) -> Iterator[tuple[str, Array]]:
    """Numbers that are not large, for the column's first states or for all. NaN means the mean."""
    flagged = np.argsort(-tally, kind="stable")[int(len(tally) == 2) :][: limits.most_indicators]
    if isinstance(column, Bins):
        n_bins = len(column.medians)
        codes = np.zeros(0) if grid is None else grid.spread.values[grid.spread.special]
        special = np.searchsorted(column.cuts, codes)
        flagged = np.append(special, np.arange(n_bins, len(tally)))
        if tally[:n_bins].sum() > 1e-9 * tally.sum():
            yield from _scales(column.medians, tally[:n_bins], special, limits)
    # The other indicators together would single out the rare states, unless these read as unknown.
    is_rare = tally < limits.fewest_rows
    is_rare &= tally[is_rare].sum() < limits.fewest_rows
    for state in flagged[tally[flagged] >= limits.fewest_rows]:
        yield "indicator", np.where(is_rare, np.nan, np.arange(len(tally)) == state)


def _scales(
    medians: Array, tally: Array, special: Array, limits: Limits
) -> Iterator[tuple[str, Array]]:
    """A number's value, normal score and extremeness."""
    tail = min(limits.tail_rows / tally.sum(), 0.25)
    ranks = midranks(tally)
    is_usual = np.isfinite(medians) & (np.abs(ranks - 0.5) <= 0.5 - tail + 1e-12) & (tally > 0)
    is_usual[special] = False
    if not is_usual.any():
        return
    usual = medians[is_usual] / 8  # Sums of a few such cannot overflow.
    below = np.cumsum(tally[is_usual])
    low, high = usual[np.searchsorted(below, below[-1] * np.array([_BULK, 1 - _BULK]))]
    reach = 1.5 * (high - low) or np.inf
    values = np.clip(medians / 8, max(usual[0], low - reach), min(usual[-1], high + reach))
    ranks = np.clip(ranks, tail / 2, 1 - tail / 2)
    yield "value", (values - values[0]) / (np.ptp(values) or 1)
    if limits.unclipped and (usual[0] < low - reach or usual[-1] > high + reach):
        whole = np.clip(medians / 8, usual[0], usual[-1])
        yield "value", (whole - whole[0]) / np.ptp(whole)
    yield "normal score", ndtri(ranks)
    if len(ranks) > 3:
        yield "extremeness", (ranks - 0.5) ** 2
