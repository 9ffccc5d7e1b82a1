"""Split a table of any supported kind into raw columns, and encode them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._jit import Array
from .._limits import MAX_NODES, check_limit
from .cells import Raw
from .columns import Column, codes_type
from .sources import plain_array, raw_of


def is_frame(X: Any) -> bool:
    """Whether this is a pandas or polars DataFrame."""
    return isinstance(X, pd.DataFrame) or hasattr(X, "get_columns")


def as_table(X: Any, order: Sequence[str] = ()) -> Any:
    """A frame as it is, or anything else as a frame or a two-dimensional array; never empty.

    The keys of a dict have no order that matters, so those that `order` names are put in it.
    """
    if not is_frame(X):
        X = _converted(X, order)
    if 0 in X.shape:
        raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns; it needs one of each.")
    check_limit(X.shape[1], MAX_NODES, "X has {} columns")
    labels = _labels(X)
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise ValueError(f"X has duplicate column names: {repeated}. Rename or drop them.")
    return X


def _converted(X: Any, order: Sequence[str]) -> Any:
    if hasattr(X, "collect_schema") and hasattr(X, "collect"):
        raise TypeError("X is a lazy frame, whose rows are not computed yet. Pass X.collect().")
    if hasattr(X, "column_names") and hasattr(X, "to_pandas"):  # An Arrow table.
        return X.to_pandas()
    if isinstance(X, dict) and not issparse(X):  # It holds columns, or is one row.
        frame = pd.DataFrame(X if any(map(pd.api.types.is_list_like, X.values())) else [X])
    elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        frame = pd.DataFrame(list(map(dict, X)))
    else:
        return check_array(plain_array(X), dtype=None, ensure_all_finite=False)
    return frame[list(dict.fromkeys([*(name for name in order if name in frame), *frame]))]


def _labels(table: Any) -> list[Any]:
    if isinstance(table, pd.DataFrame):
        return table.columns.tolist()
    return list(table.columns) if is_frame(table) else []


def column_names(table: Any) -> list[str] | None:
    """The table's column names, or None unless they are all text."""
    names = _labels(table) or [None]
    return [str(name) for name in names] if all(isinstance(n, str) for n in names) else None


def node_names(table: Any) -> list[str]:
    """The column names, or ``x0``, ``x1``, ..."""
    return column_names(table) or [f"x{position}" for position in range(table.shape[1])]


def raw_columns(table: Any) -> list[Raw]:
    """One array per column of a table from `as_table`."""
    if isinstance(table, pd.DataFrame):
        raws = [raw_of(series) for _, series in table.items()]
    else:
        raws = list(map(raw_of, table.get_columns() if is_frame(table) else table.T))
    for position, raw in enumerate(raws):
        if raw.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {node_names(table)[position]!r}.")
    return raws


def row_index(table: Any) -> pd.Index:
    """The labels that a result about this table's rows should carry."""
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(table.shape[0])


def empty_codes(columns: Sequence[Column], n_rows: int) -> Array:
    """Room for codes, columns by rows, in the narrowest type that holds them."""
    return np.empty((len(columns), n_rows), codes_type(max(c.n_states for c in columns)))


def encode(
    columns: Sequence[Column], raws: Sequence[Raw | None], n_rows: int, every_unknown: bool = False
) -> Array:
    """Codes, columns by rows. A raw column that is None is wholly unknown.

    Unknown values draw a warning if they look like a mistake. A likelihood asks for
    ``every_unknown``, since summing a value out makes its row seem more probable.
    """
    codes = empty_codes(columns, n_rows)
    for column, raw, out in zip(columns, raws, codes, strict=True):
        if raw is None:
            out[:] = column.n_states
        else:
            column.encode(raw, out, every_unknown)
    return codes
