"""Learn each column's states from the training rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._jit import Array, kernel
from .._limits import MAX_STATES, check_limit
from .binning import (
    USUAL_BINS,
    Spread,
    bins_for,
    bins_for_classes,
    common_grid,
    fewest_rows,
    recoding,
)
from .cells import Raw, Scalar, factorize, text_of, to_numbers, to_scalar, unit_of
from .columns import Bins, Categories, Column, codes_type
from .grids import Grid
from .matching import respelling
from .weighting import Target

_FEWEST_IDENTIFIERS = 17  # So many values, none of which repeats, only name the rows.
_MOST_VECTORISED = 7
_MOST_UNSEEN_STATES = 8  # More would swell the tables, as after a filter on one country.


@dataclass(frozen=True)
class EncodingSettings:
    """How columns become states. Columns are named by position."""

    binning: str = "quantile"
    n_bins: int | None = USUAL_BINS  # None gives few rows fewer.
    max_categories: int = 64
    gap_state: bool = True
    categorical: frozenset[int] = frozenset()
    cuts: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    weighting: str = "counts"
    target: Target = None  # With one, an `n_bins` of None gives many rows more bins instead.
    find_twins: bool = False  # whether rows that nearly repeat each other become a group
    tend_rare: bool = False  # whether rare numbers join a neighbour, and special codes stand alone
    keep_grids: bool = False  # whether each network will cut the numbers in its own way
    given: Mapping[int, Column] = field(default_factory=dict)  # whose states are settled already


def learn_column(
    position: int,
    name: str,
    raw: Raw,
    settings: EncodingSettings,
    weights: Array | None,
    n_classes: int = 0,
) -> tuple[Column | Grid, Array]:
    """The column, or the grid from which it will be cut, and the rows' codes on that."""
    if position in settings.given:
        codes = np.empty(len(raw), codes_type(settings.given[position].n_states))
        settings.given[position].encode(raw, codes)
        return settings.given[position], codes
    unit = None if position in settings.categorical else unit_of(raw)
    if unit is not None:
        numbers = to_numbers(raw, unit)
        spread = Spread.of(numbers, weights)
        if np.isfinite(spread.values).any():
            gap = settings.gap_state and bool(np.isnan(numbers).any())
            blank = Bins(name, np.empty(0), np.empty(1), unit, False, gap, _zone_name(raw))
            found = _learn_bins(blank, spread, settings, position, n_classes)
            bins = found.column if isinstance(found, Grid) else found
            check_limit(bins.n_states, MAX_STATES, f"Column {name!r} has {{}} bins")
            codes = np.empty(len(raw), codes_type(bins.n_states))
            bins.encode_numbers(numbers, codes)
            return found, codes
    elif position in settings.cuts and not pd.isna(raw).all():
        raise ValueError(f"binning gives cut points for {name!r}, which is a column of categories.")
    positions, distinct = factorize(raw)
    tally = _tally(positions, len(distinct), weights)
    # Whole weights may count copies of a row. Others cannot, so they do not make a value repeat.
    are_copies = weights is None or not (weights % 1).any()
    occurrences = tally if are_copies else _tally(positions, len(distinct), None)
    ordered = getattr(raw, "ordered", False)
    column = _learn_categories(name, distinct, tally, occurrences, ordered, settings)
    if not tally[0] and column.has_values(distinct):
        return column, positions
    codes = np.empty(len(raw), codes_type(column.n_states))
    column.encode_factorized(positions, distinct, codes)
    return column, codes


def ignores_weights(column: Column) -> bool:
    """Whether other weights for the same rows would give the same column."""
    if isinstance(column, Bins):
        return False
    # A column that only names the rows still lists the names of any that were merged.
    return not column.values if column.pooled else len(column.values) < _FEWEST_IDENTIFIERS


def shared(columns: Sequence[Any]) -> tuple[Column, list[Array | None]]:
    """One column that stands for these, and for each the map from its codes, if one is needed."""
    if isinstance(columns[0], Categories) or all(column is columns[0] for column in columns):
        return columns[0], [None] * len(columns)
    grid = common_grid(list(columns))
    return grid, [recoding(grid, column) for column in columns]


def grown(
    position: int, column: Column, raw: Raw, settings: EncodingSettings, weights: Array | None
) -> Column:
    """The column with states for the new categories and first gaps of a later batch."""
    gap = settings.gap_state and (column.gap or bool(pd.isna(raw).any()))
    if isinstance(column, Categories) and not (column.values or column.pooled):
        # It has held only gaps, so this batch is the first to say whether it needs bins.
        by_quantile = replace(settings, binning="quantile", keep_grids=False)
        first = learn_column(position, column.name, raw, by_quantile, weights)[0]
        if isinstance(first, Bins):
            return replace(first, gap=gap)
    if isinstance(column, Categories) and (column.values or not column.pooled):
        positions, distinct = factorize(raw)
        tally = _weights_by_value(distinct, _tally(positions, len(distinct), weights))
        new = [value for value in tally if column.code_of(value) == column.n_states]
        new.sort(key=lambda value: (-tally[value], _sort_key(value)))
        slip = respelling(new, column.values)
        if slip:
            warnings.warn(
                f"Column {column.name!r} has {slip[0]!r:.60}, which becomes a new category: "
                f"earlier rows spelled it {slip[1]!r:.60}.",
                stacklevel=2,
            )
        if new:
            room = settings.max_categories - len(column.values)
            room = 0 if column.pooled else room if len(new) <= room else max(room - 1, 0)
            values = [*column.values, *new[:room]]
            listed = list(map(text_of, distinct))
            ordered = column.ordered and getattr(raw, "ordered", False)
            ordered = ordered and set(listed) >= set(map(text_of, values))
            if ordered:
                values.sort(key=lambda value: listed.index(text_of(value)))
            elif list(column.values) == sorted(column.values, key=_sort_key):
                values.sort(key=_sort_key)
            pooled = sorted([*column.pooled, *map(text_of, new[room:])])
            column = Categories(column.name, tuple(values), tuple(pooled), gap, ordered)
            check_limit(column.n_states, MAX_STATES, f"Column {column.name!r} has {{}} categories")
    return replace(column, gap=True) if gap and not column.gap else column


def declared(column: Column, raw: Raw, settings: EncodingSettings) -> Column:
    """The column with states for the categories that its dtype declares and no row holds."""
    if not (isinstance(raw, pd.Categorical) and isinstance(column, Categories) and column.values):
        return column
    listed = {text_of(value): to_scalar(value) for value in factorize(raw)[1]}
    known = {*map(text_of, column.values), *column.pooled}
    unseen = [text for text in listed if text not in known]
    if not unseen:
        return column
    room = min(_MOST_UNSEEN_STATES, settings.max_categories - len(column.values))
    if column.pooled or len(unseen) > room:
        return replace(column, pooled=tuple(sorted([*column.pooled, *unseen])))
    values = (listed | {text_of(value): value for value in column.values}).values()
    return replace(column, values=tuple(values if raw.ordered else sorted(values, key=_sort_key)))


def moved_codes(old: Column, new: Column) -> Array:
    """For each of a column's codes, the unknown one included, its code once it has more states."""
    places = list(range(old.n_values))
    if isinstance(old, Categories):
        places = [new.code_of(value) for value in (*old.values, *old.pooled[:1])]
    return np.array([*places, *[new.n_values] * old.gap, new.n_states])


def widened(by_state: Array, old: Column, new: Column, axis: int = 0) -> Array:
    """With the states along one axis at their places in the grown column, and 0 for new ones."""
    if new is old:
        return by_state
    by_state = np.moveaxis(by_state, axis, 0)
    wide = np.zeros((new.n_states + 1, *by_state.shape[1:]))
    wide[moved_codes(old, new)[:-1]] = by_state
    return np.ascontiguousarray(np.moveaxis(wide[:-1], 0, axis))


def _zone_name(raw: Raw) -> str | None:
    """The time zone that labels use: UTC if pandas cannot find the column's own by its name."""
    zone = getattr(raw.dtype, "tz", None)
    if zone is None:
        return None
    try:
        pd.DatetimeTZDtype(tz=str(zone))
    except (KeyError, ValueError):
        return "UTC"
    return str(zone)


def _learn_bins(
    blank: Bins, spread: Spread, settings: EncodingSettings, position: int, n_classes: int
) -> Bins | Grid:
    if position in settings.cuts:
        cuts = to_numbers(np.fromiter(settings.cuts[position], object), blank.unit, blank.name)
        if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise ValueError(
                f"The cut points for {blank.name!r} must be finite {blank.unit}s in rising order; "
                f"got {settings.cuts[position]!r}."
            )
        return replace(blank, cuts=cuts, medians=spread.medians_between(cuts))
    n_rows = spread.below[-1]
    n_bins = settings.n_bins or bins_for(n_rows)
    most_exact = settings.n_bins or USUAL_BINS
    if settings.target and not settings.n_bins:
        n_bins = bins_for_classes(n_rows, max(n_classes, 1))
        # Days of a month mean more one by one than in pairs, so a few more states are allowed.
        most_exact = n_bins + (n_bins - USUAL_BINS) // 2
    # A rare number's mean is steadier than its odds, and a regressor's tables shrink it anyway.
    fewest = fewest_rows(n_rows) * (settings.tend_rare and settings.target == "class")

    if len(spread.values) <= most_exact:
        midpoints = spread.midpoints()
        kept = spread.without_rare_bins(np.arange(len(midpoints)), fewest)
        if len(kept) == len(midpoints):
            return replace(blank, cuts=midpoints, medians=spread.values, exact=True)
        return replace(blank, cuts=spread.cuts(kept, blank.unit), medians=spread.medians(kept))
    if settings.tend_rare:
        spread = spread.with_special_codes()
    if settings.binning == "quantile" and not settings.keep_grids:
        kept = np.union1d(spread.quantiles(n_bins), spread.around_special())
        kept = spread.without_rare_bins(kept, fewest)
        return replace(blank, cuts=spread.cuts(kept, blank.unit), medians=spread.medians(kept))
    boundaries = spread.grid(fine_tails=settings.target == "number")
    cells = spread.coarsened(boundaries)
    column = replace(blank, cuts=spread.cuts(boundaries, blank.unit), medians=cells.values)
    return Grid(column, cells, settings.binning, n_bins, fewest)


def _learn_categories(
    name: str,
    distinct: list[Any],
    tally: Array,
    occurrences: Array,
    ordered: bool,
    settings: EncodingSettings,
) -> Categories:
    weights = _weights_by_value(distinct, tally)
    counts = weights if occurrences is tally else _weights_by_value(distinct, occurrences)
    values = list(weights)
    pooled = []
    identifier = len(values) >= _FEWEST_IDENTIFIERS and all(n == 1 for n in counts.values())
    if identifier or len(values) > settings.max_categories:
        repeated = [value for value in values if counts[value] != 1]
        repeated.sort(key=lambda value: (-weights[value], _sort_key(value)))
        kept = set(repeated[: settings.max_categories - 1])
        pooled = sorted(text_of(value) for value in values if value not in kept)
        values = [value for value in values if value in kept]
    gap = not weights or (settings.gap_state and bool(tally[0]))
    check_limit(
        len(values) + bool(pooled) + gap,
        MAX_STATES,
        f"Column {name!r} has {{}} categories",
        "Lower max_categories.",
    )
    values = values if ordered else sorted(values, key=_sort_key)
    return Categories(name, tuple(values), tuple(pooled), gap, bool(ordered))


def _weights_by_value(distinct: list[Any], tally: Array) -> dict[Scalar, float]:
    """The weight of each value that occurs. Values with the same text are one, as in 1 and "1"."""
    occurring = [(value, weight) for value, weight in zip(distinct, tally[1:].tolist()) if weight]
    spelled = {text_of(value): to_scalar(value) for value, _ in occurring if type(value) is not str}
    if not spelled:
        return dict(occurring)
    weights: dict[Scalar, float] = {}
    for value, weight in occurring:
        value = spelled.get(text_of(value), value)
        weights[value] = weights.get(value, 0.0) + weight
    return weights


def _sort_key(value: Scalar) -> tuple[bool, Scalar]:
    return isinstance(value, str), value


def _tally(positions: Array, n_distinct: int, weights: Array | None) -> Array:
    """The weight of the gaps, then of each distinct value."""
    if weights is not None:
        return np.bincount(positions + np.int64(1), weights, n_distinct + 1)
    lanes = np.zeros((n_distinct + 1, 4), dtype=np.uint32)
    _count_positions(positions, lanes)
    return lanes.sum(axis=1)


@kernel
def _count_positions(positions: Array, lanes: Array) -> None:
    """Each of a few values is counted by vector instructions.

    Otherwise each has four counters, so that a run of one value need not wait on itself.
    """
    if len(lanes) <= _MOST_VECTORISED:
        for value in range(len(lanes)):
            count = np.uint32(0)
            for row in range(len(positions)):
                count = np.uint32(count + (np.int8(positions[row]) == np.int8(value - 1)))
            lanes[value, 0] = count
    else:
        for row in range(len(positions)):
            lanes[np.uint64(positions[row] + 1), np.uint64(row & 3)] += 1
