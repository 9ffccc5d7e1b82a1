"""Read one raw column, whatever holds it, as numbers or as distinct values."""

import math
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .._jit import Array, kernel
from .dates import read_dates

Raw = Any  # A one-dimensional NumPy array or pandas extension array.
Scalar = str | bool | int | float

_UNIT_OF_KIND = {"i": "integer", "u": "integer", "f": "number", "M": "date", "m": "duration"}
_UNIT_OF_CONTENT = {
    "integer": "integer",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "date": "date",
    "datetime": "date",
    "datetime64": "date",
    "timedelta": "duration",
    "timedelta64": "duration",
}


def unit_of(raw: Raw) -> str | None:
    """``integer``, ``number``, ``date`` or ``duration``; None for a column of categories."""
    if isinstance(raw, pd.Categorical):
        return None
    if raw.dtype.kind != "O" or isinstance(raw.dtype, pd.StringDtype):
        return _UNIT_OF_KIND.get(raw.dtype.kind)
    cells = np.asarray(raw, dtype=object)
    if infer_dtype(cells) == "string":
        return None
    cells = cells[~pd.isna(cells)]
    unit = _UNIT_OF_CONTENT.get(infer_dtype(cells))
    return unit or ("number" if len(cells) and all(map(is_number, cells)) else None)


def is_number(value: Any) -> bool:
    """Whether this is a real number of any type, and neither a boolean nor a duration."""
    return isinstance(value, Real | Decimal) and not isinstance(value, bool | np.timedelta64)


def to_numbers(raw: Raw, unit: str, name: str = "") -> Array:
    """Floats, with NaN for gaps and for cells that are not in this unit. Times are in seconds.

    The column's `name` is for the error about dates whose day and month cannot be told apart.
    """
    if unit in ("integer", "number"):
        return _plain_numbers(raw)
    cells = pd.Series(raw)
    if cells.dtype.kind in "iufb":  # pandas would take these for nanoseconds.
        return np.full(len(raw), np.nan)
    if not isinstance(cells.dtype, np.dtype | pd.DatetimeTZDtype):
        cells = cells.astype(object)
    spans = _moments(cells, name) - np.datetime64(0, "us") if unit == "date" else _spans(cells)
    return spans / np.timedelta64(1, "s")


def as_written(narrow: Array) -> Array:
    """Single-precision floats as the decimals that they print as, so that 0.3 is not above 0.3."""
    wide = narrow.astype(np.float64)
    _shorten(wide)
    return wide


def _plain_numbers(raw: Raw) -> Array:
    if isinstance(raw, pd.Categorical):
        return np.append(_plain_numbers(raw.categories.to_numpy()), np.nan)[raw.codes]
    if _is_single_precision(raw):
        return as_written(pd.Series(raw).to_numpy(dtype=np.float32, na_value=np.nan))
    if isinstance(raw, np.ndarray) and raw.dtype.kind in "iufb":
        return np.ascontiguousarray(raw, dtype=np.float64)
    if raw.dtype.kind in "mM":  # As objects, some would be integers.
        return np.full(len(raw), np.nan)
    if raw.dtype.kind not in "iufb":
        raw = _objects_to_numbers(np.asarray(raw, dtype=object))
    return pd.Series(raw).to_numpy(dtype=np.float64, na_value=np.nan)


def _is_single_precision(raw: Raw) -> bool:
    return raw.dtype.type is np.float32


def _are(cells: pd.Series, types: Any) -> Array:
    return np.fromiter((isinstance(cell, types) for cell in cells), bool, len(cells))


def _moments(cells: pd.Series, name: str) -> Array:
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells, utc=True).dt.tz_convert(None).to_numpy(dtype="datetime64[us]")
    cells = cells.astype(object)
    texts = _are(cells, str)
    dates = _are(cells, date | np.datetime64)
    times = pd.to_datetime(cells.where(dates), errors="coerce", utc=True).dt.tz_convert(None)
    moments = times.to_numpy(dtype="datetime64[us]", copy=True)
    # pandas 2 stops at the year 2262, and 9999 is a common filler.
    for row, cell in cells[dates & times.isna() & cells.notna()].items():
        moments[row] = pd.Timestamp(cell).to_datetime64()
    moments[texts] = read_dates(cells[texts], name)
    return moments


def _spans(cells: pd.Series) -> Array:
    if cells.dtype.kind != "m":  # A bare number names no unit, whether or not it is text.
        cells = cells.astype(object)
        bare = ~np.isnan(_objects_to_numbers(cells.to_numpy()))
        cells = cells.where(_are(cells, str | timedelta | np.timedelta64) & ~bare, None)
    return pd.to_timedelta(cells, errors="coerce").to_numpy(dtype="timedelta64[us]")


def _objects_to_numbers(cells: Array) -> Array:
    plain = infer_dtype(cells) in ("integer", "floating", "mixed-integer-float", "string")
    if plain and np.float32 not in set(map(type, cells)):
        with suppress(OverflowError):
            return pd.to_numeric(cells, errors="coerce")
    return pd.to_numeric(np.fromiter(map(_as_float, cells), object, len(cells)), errors="coerce")


def _as_float(cell: Any) -> Any:
    """pandas cannot convert fractions or huge integers. It is left to parse text."""
    if not is_number(cell):
        return cell if isinstance(cell, str | bool | np.bool_) else None
    try:
        return float(to_scalar(cell) if isinstance(cell, np.float32) else cell)
    except OverflowError:
        return math.inf if cell > 0 else -math.inf


def to_scalar(value: Any) -> Scalar:
    """A plain Python value for a category; anything exotic becomes its text."""
    if type(value) is str:
        return value
    if type(value) is int:
        return value if value.bit_length() < 1024 else str(value)  # pandas tries it as a float.
    if isinstance(value, np.datetime64 | np.timedelta64):
        return text_of(value)
    if isinstance(value, np.float32):
        value = as_written(np.array([value]))[0]
    if isinstance(value, np.bool_ | np.number | np.str_):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return value if type(value) in (str, bool, int, float) else str(value)


def text_of(value: Any) -> str:
    """The text that identifies a category, so that 1, 1.0 and "1" are the same one."""
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, np.datetime64 | np.timedelta64):  # NumPy's text varies with the unit.
        return str(pd.Timestamp(value) if value.dtype.kind == "M" else pd.Timedelta(value))
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def factorize(raw: Raw) -> tuple[Array, list[Any]]:
    """Each cell's position among the distinct values, -1 for a gap, and those values."""
    if isinstance(raw, pd.Categorical):
        return raw.codes, _listed(raw.categories)
    if raw.dtype == object and infer_dtype(raw) not in ("string", "boolean"):
        # Cell by cell: a mixed column may hold lists or dicts, which cannot be hashed.
        known = ~pd.isna(raw)
        cells = np.full(len(raw), None, dtype=object)
        cells[known] = [to_scalar(cell) for cell in raw[known]]
        raw = cells
    positions, distinct = pd.factorize(raw)
    return positions, _listed(distinct)


def _listed(distinct: Raw) -> list[Any]:
    if _is_single_precision(distinct):
        distinct = _plain_numbers(distinct)
    return list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()


@kernel
def _shorten(numbers: Array) -> None:
    """Round each number to the fewest decimals that keep it the same in single precision."""
    for row in range(len(numbers)):
        number = numbers[row]
        scale = 1.0
        while scale <= 1e22 and not math.isnan(number):  # Higher powers of ten are not exact.
            short = np.rint(number * scale) / scale
            if np.float32(short) == np.float32(number):
                numbers[row] = short
                break
            scale *= 10
