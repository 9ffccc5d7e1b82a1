"""A long table, with a row for each unit and time, put in order on a regular grid of steps."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._jit import Array
from .dates import are_iso_dates, read_dates
from .frames import as_table, node_names, raw_columns
from .matching import listing

_LEAST_NEIGHBOURS = 0.1  # of a unit's consecutive rows. With fewer, the grid fits by accident.
_TOLERANCE = 0.01  # of a step, for times such as 2024.083 that were rounded
_BY_ORDER = (
    "To go by the order of the rows instead, sort them by time, drop that column, and leave out "
    "time (--time)."
)


class Clock(NamedTuple):
    """The length of a step: on the times' own scale, or in calendar months, days or seconds."""

    scale: str = "number"
    step: float = 1.0


@dataclass(frozen=True)
class Panel:
    """The rows, sorted by unit and step. Arrays are of shape (n_rows,)."""

    frame: pd.DataFrame  # without the columns of the unit and the time
    rows: Array  # each one's position in the user's table
    units: Array  # each one's position in `labels`
    steps: Array  # from 0 in each unit
    labels: pd.Index
    clock: Clock

    @property
    def firsts(self) -> Array:
        """Each unit's first row."""
        return np.flatnonzero(self.steps == 0)

    def earlier(self, lag: int) -> Array:
        """For each row, the row of its unit that is so many steps before it, or -1."""
        keys = self.units * (self.steps.max() + 1 + lag) + self.steps
        found = np.searchsorted(keys, keys - lag)
        return np.where(keys[found] == keys - lag, found, -1)

    def take(self, units: Array) -> tuple["Panel", Array]:
        """These units, of which a repeated one counts as a new one; and the rows that they had."""
        spans = np.split(np.arange(len(self.units)), self.firsts[1:])
        rows = np.concatenate([spans[unit] for unit in units])
        numbers = np.cumsum(self.steps[rows] == 0) - 1
        frame = self.frame.iloc[rows].reset_index(drop=True)
        labels = pd.RangeIndex(len(units), name=self.labels.name)
        return Panel(frame, self.rows[rows], numbers, self.steps[rows], labels, self.clock), rows

    def first_change(self, column: str) -> int | None:
        """The first unit that has more than one value in this column, if there is one."""
        codes = pd.factorize(self.frame[column])[0]
        known = codes >= 0
        changes = (np.diff(codes[known]) != 0) & (np.diff(self.units[known]) == 0)
        return int(self.units[known][changes.argmax()]) if changes.any() else None

    def by_unit(self, columns: list[str]) -> pd.DataFrame:
        """Each unit's first known value in these columns."""
        return self.frame[columns].groupby(self.units).first().reset_index(drop=True)


def read_panel(X: Any, unit: Any, time: Any, clock: Clock | None = None) -> Panel:
    """Without a unit the rows are one series, and without a time they are in order already.

    The times must be on the grid of `clock`, which is by default the finest that they show.
    """
    frame = _as_frame(X, [key for key in (unit, time) if key is not None])
    if unit is None:
        units = np.zeros(len(frame), np.intp)
        labels = pd.Index([0])
    else:
        units, labels = pd.factorize(frame.pop(unit), sort=True)
    if time is None:
        rows = np.argsort(units, kind="stable")
        strides = np.ones(len(rows), np.int64)
        clock = Clock()
    else:
        times = _as_times(frame.pop(time))
        rows = np.lexsort((pd.factorize(times, sort=True)[0], units))
        owners = None if unit is None else labels[units[rows]]
        strides, clock = _strides(times.iloc[rows], units[rows], owners, clock)
    units = units[rows]
    steps = np.cumsum(strides)
    steps -= steps[np.searchsorted(units, units)]
    frame = frame.iloc[rows].reset_index(drop=True)
    return Panel(frame, rows, units, steps, pd.Index(labels, name=unit), clock)


def units_of(X: Any, unit: str) -> Array:
    """Each row's unit, as a number."""
    return pd.factorize(_as_frame(X, [unit])[unit], sort=True)[0]


def _as_frame(X: Any, keys: list[Any]) -> pd.DataFrame:
    """A pandas frame with text names, in which each key is a column with no gaps."""
    table = as_table(X)
    if isinstance(table, pd.DataFrame):
        frame = table.set_axis(node_names(table), axis=1)
        levels = [key for key in keys if key not in frame and key in frame.index.names]
        frame = frame.reset_index(levels) if levels else frame.copy(deep=False)
    else:
        frame = pd.DataFrame(dict(zip(node_names(table), raw_columns(table))))
    if len(keys) == 2 and keys[0] == keys[1]:
        raise ValueError(f"unit and time both name {keys[0]!r}.")
    for key in keys:
        if not isinstance(key, str) or key not in frame:
            raise ValueError(
                f"unit and time must each name a column, and there is no {key!r} among "
                f"{listing(list(frame.columns))}."
            )
        gaps = frame[key].isna().to_numpy()
        if gaps.any():
            raise ValueError(
                f"Column {key!r} has {gaps.sum():,} gap(s), the first in row "
                f"{frame.index[gaps.argmax()]}. Every row needs one: fill or remove those rows."
            )
    return frame


def _as_times(times: pd.Series) -> pd.Series:
    """Numbers, dates, durations, periods or ordered categories."""
    if isinstance(times.dtype, pd.CategoricalDtype):
        if times.cat.ordered:
            return times
        times = times.astype(times.cat.categories.dtype)
    times = times.infer_objects()
    if times.dtype.kind in "iufmM" or isinstance(times.dtype, pd.PeriodDtype):
        if times.dtype.kind == "f" and np.isinf(times).any():
            raise ValueError(f"Column {times.name!r} has an infinite time.")
        return times
    texts = times.astype(str)
    if are_iso_dates(texts.unique()) or texts.str.fullmatch(r"\d{4}(-\d\d|Q[1-4])").all():
        dates = pd.Series(read_dates(texts, times.name), name=times.name)
        if dates.notna().all():
            return dates
    raise ValueError(
        f"Column {times.name!r} has times such as {times.iloc[0]!r}, whose order is not known. "
        f"Make them numbers, dates or ordered categories. {_BY_ORDER}"
    )


def _strides(
    times: pd.Series, units: Array, owners: pd.Index | None, clock: Clock | None
) -> tuple[Array, Clock]:
    """How many steps each sorted row comes after the one before it, and the length of a step."""
    follows = np.flatnonzero(np.diff(units) == 0) + 1

    def pair(place: Any) -> str:
        row = follows[place]
        owner = "The series" if owners is None else f"Unit {owners.tolist()[row]!r}"
        return f"{owner} has rows at {times.name} {times.iloc[row - 1]} and {times.iloc[row]}"

    scales = _scales(times, follows)
    scale = clock.scale if clock and clock.scale in scales else next(iter(scales))
    spans = np.diff(scales[scale])[follows - 1].astype(float)
    strides = np.ones(len(times), np.int64)
    if not len(spans):
        return strides, clock or Clock(scale)
    if not spans.all():
        raise ValueError(
            f"{pair(spans.argmin())}, the same time. Keep one of them, or, if they belong to "
            f"different units, name those with unit (--unit). {_BY_ORDER}"
        )
    step = clock.step if clock else float(np.median(spans[spans < (1 + _TOLERANCE) * spans.min()]))
    counts = spans / step
    errors = np.abs(counts - counts.round()) + (counts < 0.5)
    if clock and (scale != clock.scale or errors.max() > _TOLERANCE):
        length = f"{step:g}" + f" {clock.scale}" * (clock.scale != "number")
        raise ValueError(f"{pair(errors.argmax())}, but the model's steps are {length} apart.")
    if not clock and (errors.max() > _TOLERANCE or np.mean(counts < 1.5) < _LEAST_NEIGHBOURS):
        odd = errors.argmax() if errors.max() > _TOLERANCE else np.argsort(spans)[len(spans) // 2]
        raise ValueError(
            f"The times are on no regular grid. {pair(spans.argmin())}. {pair(odd)}. Round them "
            f"to a grid. {_BY_ORDER}"
        )
    strides[follows] = counts.round()
    return strides, Clock(scale, step)


def _scales(times: pd.Series, follows: Array) -> dict[str, Array]:
    """The times as numbers on each scale that suits them, the coarsest first."""
    if isinstance(times.dtype, pd.CategoricalDtype):
        return {"number": times.cat.codes.to_numpy(np.int64)}
    if isinstance(times.dtype, pd.PeriodDtype):
        return {"number": times.array.asi8}
    if times.dtype.kind in "iuf":
        return {"number": times.to_numpy(float if times.dtype.kind == "f" else np.int64)}
    seconds = {"seconds": (times - times.min()).dt.total_seconds().to_numpy()}
    if times.dtype.kind == "m":
        return seconds
    # Months differ in length, and so do days where the clocks change.
    local = pd.DatetimeIndex(times).tz_localize(None)
    if np.diff(local - local.normalize())[follows - 1].any():
        return seconds
    days = {"days": local.to_numpy("datetime64[D]").astype(np.int64)}
    # A month may be too short for the day, as in 31 January and 28 February.
    shift = np.diff(local.day)[follows - 1]
    cut_short = np.where(shift > 0, local.is_month_end[follows - 1], local.is_month_end[follows])
    is_monthly = ((shift == 0) | (cut_short & (np.abs(shift) <= 3))).all()
    is_monthly &= (np.diff(days["days"])[follows - 1] >= 28).all()
    months = {"months": local.to_numpy("datetime64[M]").astype(np.int64)} if is_monthly else {}
    return months | days | seconds
