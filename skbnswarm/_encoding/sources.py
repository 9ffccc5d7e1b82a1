"""Take one column out of NumPy, pandas, Arrow or polars, in a form that the rest can read."""

from typing import Any

import numpy as np
import pandas as pd

from .cells import Raw


def raw_of(column: Any) -> Raw:
    """The array behind a vector or a Series, without a copy where its type allows."""
    if isinstance(column, np.ndarray):
        return _from_numpy(column)
    if not isinstance(column, pd.Series):
        return _from_polars(column)
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "iub":
        # Arrow cannot group nested values, and tells a NaN from a gap.
        column = column.array.__arrow_array__().to_pandas(date_as_object=False)
    return _from_numpy(column.to_numpy()) if isinstance(column.dtype, np.dtype) else column.array


def plain_array(values: Any) -> Any:
    """Lists and masked arrays with their gaps kept; anything else as it is."""
    if np.ma.is_masked(values) and values.dtype.kind == "f":
        return values.filled(np.nan)
    if np.ma.is_masked(values):
        return np.where(values.mask, None, values.data.astype(object))
    if isinstance(values, list | tuple) and np.asarray(values).dtype.kind in "US":
        return np.array(values, dtype=object)  # NumPy would turn numbers and NaN into text.
    return values


def _from_numpy(array: Raw) -> Raw:
    if array.dtype.kind == "f" and array.itemsize == 2:  # Fractions are read as they print.
        return np.where(array == np.rint(array), array, array.astype(str).astype(np.float64))
    if array.dtype.kind == "f" and array.itemsize > 8:
        return array.astype(np.float64)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _from_polars(series: Any) -> Raw:
    kind = series.dtype
    if kind.is_nested() or str(kind).endswith("Int128"):
        return np.fromiter(series.to_list(), object, len(series))
    if kind.is_integer() and series.null_count():
        return pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if str(kind.base_type()) == "Enum":
        return pd.Categorical(series.to_numpy(), kind.categories.to_list(), ordered=True)
    zone = getattr(kind, "time_zone", None)
    if zone:
        return pd.array(series.to_numpy()).tz_localize("UTC").tz_convert(zone)
    return _from_numpy(series.to_numpy())
