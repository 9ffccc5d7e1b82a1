"""Turn columns of cells into numbers, text, dates or truth values."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype, pandas_dtype

from .._encoding.dates import read_dates
from .doubts import look_like_dates, warn_of_doubts
from .grid import FileColumn, Grid, Texts, distinct_values, first_values, without
from .notation import GAPS, Notation
from .number_columns import among_values, read_numbers

_NATIVE = ("integer", "floating", "mixed-integer-float", "boolean", "datetime", "timedelta")
_TRUTH = dict.fromkeys(["true", "t", "1"], True) | dict.fromkeys(["false", "f", "0"], False)
_WANTED = {"date": "a date like 2024-01-31", "duration": "a duration", "bool": "true or false"}
_NO_DATES = pa.array(["0000-00-00", "0000-00-00 00:00:00"])  # As MySQL has them.


def kind_of(dtype: Any) -> str:
    """``number``, ``date``, ``duration``, ``bool``, ``category`` or ``text``."""
    resolved = pandas_dtype(dtype)
    if isinstance(resolved, pd.CategoricalDtype):
        return "category"
    kinds = {"i": "number", "u": "number", "f": "number", "M": "date", "m": "duration", "b": "bool"}
    return kinds.get(resolved.kind, "text")


def convert(
    grid: Grid,
    kinds: Mapping[str, str],
    notations: list[Notation],
    gaps: list[str],
    find_dates: bool,
) -> dict[str, Any]:
    """Each column's values, of its kind. With none it is numbers if it holds no more, else text.

    The grid is emptied on the way, so that a large table is not held twice.
    """
    marks = {*GAPS, *gaps}
    values: dict[str, Any] = {}
    for column in grid.columns:
        if column.unreadable:
            raise ValueError(column.unreadable)
        values[column.name] = column.numbers
        if column.numbers is None:
            column.mark_gaps(marks)
            values[column.name] = _as_stored(column, kinds.get(column.name))
    for column in grid.columns:
        if column.name in grid.labels and column.name not in kinds and values[column.name] is None:
            values[column.name] = _labels(column.texts)
    undecided = [column for column in grid.columns if values[column.name] is None]
    grid.columns = []
    values |= read_numbers(
        [column for column in undecided if kinds.get(column.name, "number") == "number"],
        kinds,
        [notation for notation in notations if grid.decimal in (None, notation.decimal)],
        grid.has_semicolons,
    )
    undecided = [column for column in reversed(undecided) if values[column.name] is None]
    while undecided:
        column = undecided.pop()
        kind = kinds.get(column.name)
        values[column.name] = _as_kind(column, kind) if kind else _as_found(column, find_dates)
    return values


def _as_stored(column: FileColumn, kind: str | None) -> Any:
    """The file's own values, if they are all of one type and no other is asked for."""
    if column.stored is None or kind == "text":
        return None
    is_gap = pc.is_null(among_values(column)).to_numpy(zero_copy_only=False)
    # Whether "None" is a gap depends on the numbers.
    if infer_dtype(column.stored[~is_gap]) not in _NATIVE or "None" in (column.few_values or ()):
        return None
    cells = pd.Series(np.where(is_gap, np.nan, column.stored)).infer_objects()
    return cells if kind in (None, kind_of(cells.dtype)) else None


def _labels(texts: Texts) -> Any:
    """Row labels are never refused: they are whole numbers, or else text."""
    numbers = Notation(".").numbers(texts)
    return numbers if numbers is not None and numbers.dtype.kind == "i" else _text(texts)


def _text(texts: Texts) -> pd.Series:
    cells = texts.to_pandas()
    return cells.where(cells.notna()) if cells.dtype == object else cells  # NaN, not None.


def _as_found(column: FileColumn, find_dates: bool) -> pd.Series:
    has_digits = find_dates and any(map(str.isdigit, "".join(first_values(column.texts, 1000))))
    if has_digits and look_like_dates(distinct_values(without(among_values(column), _NO_DATES))):
        with suppress(ValueError):  # Then it stays text, with a warning.
            return _as_kind(column, "date")
    warn_of_doubts(column)
    return _text(column.texts)


def _as_kind(column: FileColumn, kind: str) -> pd.Series:
    if kind in ("text", "category"):
        return _text(column.texts).astype("category") if kind == "category" else _text(column.texts)
    texts = without(among_values(column), _NO_DATES)
    distinct = distinct_values(texts)
    if kind == "date":
        values = pd.Series(read_dates(distinct, column.name))
        with suppress(pd.errors.OutOfBoundsDatetime):  # The unit that this pandas gives to dates.
            values = values.astype(pd.to_datetime(["2024-01-31"]).dtype)
    elif kind == "duration":
        values = pd.Series(pd.to_timedelta(distinct, errors="coerce"))
    else:
        truths = [_TRUTH.get(text.lower()) for text in distinct]
        values = pd.Series(truths, dtype=object).infer_objects()
    if values.isna().any():
        raise column.refusal(distinct[int(np.argmax(values.isna()))], _WANTED[kind])
    positions = pc.index_in(texts, pa.array(distinct, texts.type)).fill_null(-1).to_numpy()
    return values.reindex(positions).reset_index(drop=True).infer_objects()
