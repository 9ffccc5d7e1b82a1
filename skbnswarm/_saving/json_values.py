"""Parameters and class labels as JSON. What JSON lacks is written as ``{tag: [parts]}``.

A tag selects one of the builders below, and never anything that the file names.
"""

import datetime as dt
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from .._jit import Array
from .._network.network import BayesianNetwork
from .checks import expect

_MAX_DEPTH = 12
_PLAIN_DTYPE = re.compile(r"[<>|](b1|[iu][1248]|f[248]|[US][1-9]\d{0,6}|[mM]8\[\w{1,8}\])")
_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


@dataclass(frozen=True)
class UnsavedFunction:
    """Stands for a user's own score in a loaded estimator, since a file holds no code."""

    name: str

    def __call__(self, *arguments: Any) -> Any:
        raise ValueError(
            f"A saved file holds only the name of the function {self.name!r:.80}. To fit again, "
            "pass the function to set_params."
        )


def to_json(value: Any) -> Any:
    """Data that strict JSON can hold, and from which `from_json` builds an equal value."""
    if not isinstance(value, np.generic):
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
    if isinstance(value, BayesianNetwork):  # A parameter uses only its edges.
        return to_json(value.edges)
    for tag, (kind, split, _) in _KINDS.items():
        if isinstance(value, kind):
            return {tag: [to_json(part) for part in split(value)]}
    if isinstance(value, Collection):
        return [to_json(item) for item in value]
    if callable(value):
        name = getattr(value, "__qualname__", type(value).__name__)
        return to_json(UnsavedFunction(name))
    raise TypeError(f"a file cannot hold {value!r:.80}, which is a {type(value).__name__}")


def from_json(data: Any, depth: int = 0) -> Any:
    """The value that `to_json` wrote. Anything amiss raises a ValueError."""
    expect(depth <= _MAX_DEPTH, "a value is nested too deeply")
    if type(data) is list:
        return [from_json(item, depth + 1) for item in data]
    if type(data) is not dict:
        return data
    tag, parts = next(iter(data.items()), (None, None))
    expect(len(data) == 1 and tag in _KINDS and type(parts) is list, "a value has no valid tag")
    parts = from_json(parts, depth)
    try:
        return _KINDS[str(tag)][2](*parts)
    except Exception as error:  # Each constructor raises its own kinds.
        raise ValueError(f"a value is no valid {tag} ({error!s:.80}).") from None


def _split_array(array: Array) -> list[Any]:
    if array.dtype.kind == "f" and array.itemsize > 8:  # Its bytes differ between machines.
        array = array.astype(np.float64)
    if _PLAIN_DTYPE.fullmatch(array.dtype.str):
        return [array.dtype.str, list(array.shape), array.tobytes().hex()]
    return ["object", list(array.shape), array.ravel().tolist()]


def _build_array(dtype: str, shape: list[int], cells: Any) -> Array:
    if dtype == "object":
        array = np.fromiter(cells, object, len(cells))
    else:
        expect(_PLAIN_DTYPE.fullmatch(dtype), "its dtype is not allowed")
        array = np.frombuffer(bytearray.fromhex(cells), dtype)
        if array.dtype.kind == "U":
            expect((array.view(f"{dtype[0]}u4") < 0x110000).all(), "it is not Unicode")
    array = array.reshape(shape)
    expect(array.size or sum(array.shape) < 100, "it is empty but long")
    return array


def _build_random_state(state: dict[str, Any]) -> np.random.RandomState:
    # NumPy reads its buffers at these positions without a check.
    expect(0 <= state["state"].get("pos", 0) <= 624, "its position is out of range")
    expect(0 <= state.get("buffer_pos", 0) <= 4, "its position is out of range")
    result = np.random.RandomState(_GENERATORS[state["bit_generator"]](0))
    result.set_state(state)
    return result


def _iso(time: Any) -> list[str]:
    return [time.isoformat()]


# By tag: the type, its parts, and the value of those parts. A subclass comes before its base.
_KINDS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "array": (np.ndarray, _split_array, _build_array),
    "scalar": (np.generic, lambda v: [np.array(v)], lambda array: array.reshape(())[()]),
    "float": (float, lambda v: [str(v)], float),
    "bytes": (bytes, lambda v: [v.hex()], bytes.fromhex),
    "tuple": (tuple, list, lambda *items: items),
    "set": (set, lambda v: sorted(v, key=repr), lambda *items: set(items)),
    "frozenset": (frozenset, lambda v: sorted(v, key=repr), lambda *items: frozenset(items)),
    "dict": (Mapping | pd.Series, lambda v: map(list, v.items()), lambda *pairs: dict(pairs)),
    "pandas.DataFrame": (
        pd.DataFrame,
        lambda v: [list(v.columns), v.to_numpy(dtype=object).tolist()],
        lambda columns, rows: pd.DataFrame(rows, columns=columns),
    ),
    "decimal": (Decimal, lambda v: [str(v)], Decimal),
    "function": (UnsavedFunction, lambda v: [v.name], lambda name: UnsavedFunction(str(name))),
    "fraction": (Fraction, Fraction.as_integer_ratio, lambda above, below: Fraction(above, below)),
    "pandas.Timestamp": (pd.Timestamp, _iso, lambda text: pd.Timestamp(text)),
    "pandas.Timedelta": (pd.Timedelta, lambda v: [v.asm8], lambda span: pd.Timedelta(span)),
    "pandas.Interval": (pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
    "pandas.Period": (
        pd.Period,
        lambda v: [v.ordinal, v.freqstr],
        lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    "datetime": (dt.datetime, _iso, dt.datetime.fromisoformat),
    "date": (dt.date, _iso, dt.date.fromisoformat),
    "time": (dt.time, _iso, dt.time.fromisoformat),
    "timedelta": (dt.timedelta, lambda v: [v.days, v.seconds, v.microseconds], dt.timedelta),
    "RandomState": (
        np.random.RandomState,
        lambda v: [v.get_state(legacy=False)],
        _build_random_state,
    ),
}
