"""Read one raw column, whatever holds it, as numbers or as distinct values."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .._jit import Array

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


def raw_of(series: pd.Series) -> Raw:
    """The array behind a Series, without a copy."""
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def unit_of(raw: Raw) -> str | None:
    """``integer``, ``number``, ``date`` or ``duration``; None for a column of categories."""
    if isinstance(raw, pd.Categorical):
        return None
    if raw.dtype.kind != "O" or isinstance(raw.dtype, pd.StringDtype):
        return _UNIT_OF_KIND.get(raw.dtype.kind)
    cells = np.asarray(raw, dtype=object)
    if infer_dtype(cells) == "string":
        return None
    return _UNIT_OF_CONTENT.get(infer_dtype(cells[~pd.isna(cells)]))


def to_numbers(raw: Raw, unit: str) -> Array:
    """Floats, with NaN for gaps and for cells that are not in this unit. Times are in seconds."""
    if unit in ("integer", "number"):
        if isinstance(raw, np.ndarray) and raw.dtype.kind in "iufb":
            return np.ascontiguousarray(raw, dtype=np.float64)
        if raw.dtype.kind not in "iufb":
            raw = pd.to_numeric(np.asarray(raw, dtype=object), errors="coerce")
        return pd.Series(raw).to_numpy(dtype=np.float64, na_value=np.nan)
    cells = pd.Series(raw)
    if unit_of(raw) in ("integer", "number"):  # pandas would take these for nanoseconds.
        return np.full(len(raw), np.nan)
    if not isinstance(cells.dtype, np.dtype | pd.DatetimeTZDtype):
        cells = cells.astype(object)
    if unit == "date":
        times = pd.to_datetime(cells, errors="coerce", utc=True, format="mixed").dt.tz_convert(None)
        spans = times.to_numpy(dtype="datetime64[us]") - np.datetime64(0, "us")
    else:
        spans = pd.to_timedelta(cells, errors="coerce").to_numpy(dtype="timedelta64[us]")
    return spans / np.timedelta64(1, "s")


def to_scalar(value: Any) -> Scalar:
    """A plain Python value for a category; anything exotic becomes its text."""
    if isinstance(value, np.bool_ | np.number | np.str_) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return value if type(value) in (str, bool, int, float) else str(value)


def text_of(value: Any) -> str:
    """The text that identifies a category, so that 1, 1.0 and "1" are the same one."""
    if type(value) is str:
        return value
    if isinstance(value, Real) and not isinstance(value, int) and float(value).is_integer():
        return str(int(float(value)))
    return str(value)


def factorize(raw: Raw) -> tuple[Array, list[Any]]:
    """Each cell's position among the distinct values, -1 for a gap, and those values."""
    if isinstance(raw, pd.Categorical):
        return raw.codes, raw.categories.tolist()
    if raw.dtype == object and infer_dtype(raw) not in ("string", "boolean"):
        # Cell by cell: a mixed column may hold lists or dicts, which cannot be hashed.
        known = ~pd.isna(raw)
        cells = np.full(len(raw), None, dtype=object)
        cells[known] = [to_scalar(cell) for cell in raw[known]]
        raw = cells
    positions, distinct = pd.factorize(raw)
    return positions, list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
