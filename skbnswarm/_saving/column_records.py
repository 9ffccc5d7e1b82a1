"""Columns as plain JSON data, for the files that keep them. A record that is read is untrusted."""

import sys
from typing import Any

import numpy as np

from .._encoding.cells import text_of
from .._encoding.columns import Bins, Categories, Column
from .._encoding.continuous import Continuous
from .._jit import Array
from .._limits import MAX_STATES, check_limit
from .checks import read_fields
from .old_releases import ADDED_FIELDS

_FIELDS: dict[str, dict[str, tuple[type, ...]]] = {
    "categories": {
        "name": (str,),
        "values": (list,),
        "pooled": (list,),
        "gap": (bool,),
        "ordered": (bool,),
    },
    "bins": {
        "name": (str,),
        "cuts": (list,),
        "medians": (list,),
        "unit": (str,),
        "exact": (bool,),
        "gap": (bool,),
        "timezone": (str, type(None)),
    },
    "continuous": {"name": (str,)},
}
# Times are held in seconds, and shown through 64-bit microseconds.
_LARGEST_OF_UNIT = {
    "integer": sys.float_info.max,
    "number": sys.float_info.max,
    "date": 9e12,
    "duration": 9e12,
}


def to_record(column: Column) -> dict[str, Any]:
    """A dict that strict JSON can hold, and from which `from_record` rebuilds the column."""
    if isinstance(column, Continuous):
        return {"kind": "continuous", "name": str(column.name)}
    if isinstance(column, Categories):
        return {
            "kind": "categories",
            "name": str(column.name),
            "values": list(column.values),
            "pooled": list(column.pooled),
            "gap": bool(column.gap),
            "ordered": bool(column.ordered),
        }
    return {
        "kind": "bins",
        "name": str(column.name),
        "cuts": column.cuts.tolist(),
        # A bin of infinite values has an infinite median, for which JSON has no number.
        "medians": [m if np.isfinite(m) else str(m) for m in column.medians.tolist()],
        "unit": column.unit,
        "exact": bool(column.exact),
        "gap": bool(column.gap),
        "timezone": column.timezone,
    }


def from_record(record: Any) -> Column:
    """The column that a record describes. Anything amiss raises a ValueError."""
    if not isinstance(record, dict) or record.get("kind") not in list(_FIELDS):
        raise ValueError(f"A column's record must be a dict whose kind is one of {list(_FIELDS)}.")
    fields = _FIELDS[record["kind"]]
    record = ADDED_FIELDS.get(record["kind"], {}) | record
    try:
        read_fields(record, "it", kind=str, **fields)
        if record["kind"] == "continuous":
            return Continuous(record["name"])
        return _bins(record) if record["kind"] == "bins" else _categories(record)
    except ValueError as error:
        name = record.get("name")
        raise ValueError(f"The record of column {name!r:.80} is invalid: {error}") from None


def _categories(record: dict[str, Any]) -> Categories:
    values = record["values"]
    pooled = record["pooled"]
    column = Categories(
        record["name"], tuple(values), tuple(pooled), record["gap"], record["ordered"]
    )
    _check_size(column.n_states)
    for value in values:
        if type(value) not in (str, bool) and not _is_number(value, sys.float_info.max):
            raise ValueError("each value must be text, a boolean or a finite number.")
    if not all(type(value) is str for value in pooled):
        raise ValueError("each pooled value must be text.")
    # Both tests are needed: True equals 1 with another text, and "1" is the reverse.
    texts = {*map(text_of, values), *pooled}
    if len(texts) < len(values) + len(pooled) or len(set(values)) < len(values):
        raise ValueError("a value is listed twice.")
    return column


def _bins(record: dict[str, Any]) -> Bins:
    if record["unit"] not in _LARGEST_OF_UNIT:
        raise ValueError(f"unit must be one of {list(_LARGEST_OF_UNIT)}.")
    _check_size(len(record["medians"]) + record["gap"])
    if len(record["cuts"]) != len(record["medians"]) - 1:
        raise ValueError("there must be one more median than there are cuts.")
    largest = _LARGEST_OF_UNIT[record["unit"]]
    infinities = ("-inf", "inf") if record["unit"] in ("integer", "number") else ()
    cuts = _floats(record["cuts"], "cuts", largest, ())
    medians = _floats(record["medians"], "medians", largest, infinities)
    if (cuts[1:] <= cuts[:-1]).any():
        raise ValueError("cuts must increase.")
    if (medians[:-1] > cuts).any() or (medians[1:] < cuts).any():
        raise ValueError("each median must lie in its bin.")
    if (record["timezone"] or "").startswith("dateutil/"):  # pandas would open the path after it.
        raise ValueError("its time zone must be a name or an offset.")
    settings = {field: record[field] for field in ("unit", "exact", "gap", "timezone")}
    column = Bins(record["name"], cuts, medians, **settings)
    try:
        labels = column.states
        column.decode(np.arange(len(medians)))
    except Exception as error:  # pandas and the time zone libraries each raise their own kinds.
        raise ValueError(f"its times or time zone cannot be read ({error!s:.80}).") from None
    if len(set(labels)) < len(labels):
        raise ValueError("two bins have the same label.")
    return column


def _check_size(n_states: int) -> None:
    check_limit(n_states, MAX_STATES, "it has {} states")
    if n_states == 0:
        raise ValueError("it has no states.")


def _is_number(value: Any, largest: float) -> bool:
    return type(value) in (int, float) and abs(value) <= largest


def _floats(values: list[Any], field: str, largest: float, words: tuple[str, ...]) -> Array:
    if not all(_is_number(value, largest) or value in words for value in values):
        raise ValueError(f"{field} must be finite numbers, no larger than {largest:.3g}.")
    return np.array([float(value) for value in values], dtype=np.float64)
