"""Edits from a user's words, and back into words for the page."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.cells import is_number, text_of, to_numbers
from .._encoding.columns import Bins, Column
from .._encoding.matching import listing
from .edits import Place, SetEffects, states_at

MAX_EFFECT = 1e100
_MICROSECOND = 1e-6


def read_effects(column: Column, values: Any) -> tuple[list[Place], list[float]]:
    """The places and effects of `with_effect`'s ``values``."""
    if not isinstance(values, Mapping | pd.Series) or not len(values):
        raise ValueError(f"values must map some values of {column.name!r} to their new effects.")
    places: list[Place] = []
    effects: list[float] = []
    for key, effect in values.items():
        if not (is_number(effect) and abs(effect) < MAX_EFFECT):
            raise ValueError(f"The effect of {key!r} must be a finite number, not {effect!r}.")
        is_interval = isinstance(key, pd.Interval)
        for place in _interval_places(column, key) if is_interval else [_label_place(column, key)]:
            if any(_overlap(place, other) for other in places):
                raise ValueError(f"Some values of {column.name!r} get two effects, at {key!r}.")
            places.append(place)
            effects.append(float(effect))
    return places, effects


def describe_places(column: Column, edit: SetEffects) -> list[str]:
    """Each place as `effects` would label it."""
    labels = list(map(str, column.states))
    texts = []
    for place in edit.places:
        first, last = (labels[state] for state in states_at(column, place)[[0, -1]])
        joined = f"{first.partition(', ')[0]}, {last.rpartition(', ')[2]}"
        texts.append(first if first == last else joined)
    return texts


def _label_place(column: Column, key: Any) -> Place:
    is_gap = pd.api.types.is_scalar(key) and pd.isna(key)
    if is_gap and column.gap:
        return str(column.states[-1])
    if isinstance(column, Bins):
        # A bare number inside a range must not change the whole range.
        code = column.states.index(key) if not is_gap and key in column.states else column.n_states
    else:
        code = column.n_states if is_gap else column.code_of(key)
    if code < column.n_states:
        is_pooled = not isinstance(column, Bins) and text_of(key) in column.pooled
        if is_pooled:
            raise ValueError(
                f"{key!r} is a rare value of {column.name!r}, and shares the effect of "
                f"{column.states[code]!r}. Set that, or fit again with a higher max_categories."
            )
        return _state_place(column, code)
    if is_gap or key == "(missing)":
        raise ValueError(
            f"Column {column.name!r} has no state for gaps. A gap is unknown, and has no effect."
        )
    hint = ", or give a pandas.Interval" if isinstance(column, Bins) else ""
    raise ValueError(
        f"Column {column.name!r} has no value {key!r}. Name one of {listing(column.states)}{hint}."
    )


def _state_place(column: Column, code: int) -> Place:
    if isinstance(column, Bins) and code < len(column.medians):
        edges = column.edges.tolist()
        return edges[code], edges[code + 1]
    return text_of(column.states[code])


def _interval_places(column: Column, interval: pd.Interval) -> list[Place]:
    places: list[Place]
    if isinstance(column, Bins):
        low, high = _ends(column, interval)
        places = [(low, high)] if low < high else []
        if column.exact:  # Each state stands for one number.
            inside = np.flatnonzero((low < column.medians) & (column.medians <= high))
            places = [_state_place(column, code) for code in inside.tolist()]
    else:
        numeric = is_number(interval.left)
        places = [text_of(v) for v in column.values if numeric and is_number(v) and v in interval]
    if not places:
        raise ValueError(f"Column {column.name!r} has no values in {interval}.")
    return places


def _ends(column: Bins, interval: pd.Interval) -> Sequence[float]:
    """The same values as (low, high], whichever ends the interval includes."""
    ends = to_numbers(np.array([interval.left, interval.right], dtype=object), column.unit).tolist()
    if np.isnan(ends).any():
        raise ValueError(f"Column {column.name!r} holds {column.unit}s, unlike {interval}.")
    if interval.closed_left:
        ends[0] = _just_below(ends[0], column.unit)
    if not interval.closed_right:
        ends[1] = _just_below(ends[1], column.unit)
    return ends


def _just_below(number: float, unit: str) -> float:
    if math.isinf(number):
        return number
    if unit == "integer":
        return float(math.ceil(number) - 1)
    return math.nextafter(number, -math.inf) if unit == "number" else number - _MICROSECOND


def _overlap(one: Place, other: Place) -> bool:
    if isinstance(one, str) or isinstance(other, str):
        return one == other
    return max(one[0], other[0]) < min(one[1], other[1])
