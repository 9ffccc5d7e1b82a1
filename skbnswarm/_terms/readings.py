"""The numbers that a linear model reads from a column's states."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._encoding.columns import Bins, Column
from .._encoding.grids import Grid
from .._jit import Array

_BULK = 0.02  # All but this share of the rows, at each end, set the scale for wild values.


class ReadingLimits(NamedTuple):
    fewest_rows: float  # for a state to get an indicator
    most_indicators: int  # in one column
    tail_rows: float  # Among so many at each end of a column, no reading rises further.
    unclipped: bool = False  # whether a value with a far tail is also read as it is


def standardised_readings(
    column: Column, tally: Array, grid: Grid | None, limits: ReadingLimits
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


def is_monotone(values: Array, column: Column) -> bool:
    steps = np.diff(values[: column.n_states - column.gap])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _readings(
    column: Column, tally: Array, grid: Grid | None, limits: ReadingLimits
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
    medians: Array, tally: Array, special: Array, limits: ReadingLimits
) -> Iterator[tuple[str, Array]]:
    """A number's value, normal score and extremeness."""
    total = tally.sum()
    tail = min(limits.tail_rows / total, 0.25)
    ranks = (np.cumsum(tally) - tally / 2) / total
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
