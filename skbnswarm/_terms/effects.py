"""A decomposition's curves and pairs, with the names and units that the user knows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.columns import Bins, Column
from .._jit import Array
from .decomposition import Decomposition

NORMAL_95 = 1.96


@dataclass(frozen=True, eq=False)
class Curve:
    """One column's effect. Every array is (n_states,)."""

    column: Column
    effects: Array
    spreads: Array  # over the ensemble
    margins: Array  # half the width of a 95% interval
    shares: Array  # of the training rows
    ends: tuple[float, float] | None  # of a numeric column: its lowest and highest typical value


@dataclass(frozen=True, eq=False)
class Surface:
    """What two columns add to their own curves."""

    first: Curve
    second: Curve
    values: Array  # (first's states, second's states)


def ends_of(column: Column) -> Array:
    """Each state's low and high end, or NaN if it is no range: (2, n_states)."""
    ends = np.full((2, column.n_states), np.nan)
    if isinstance(column, Bins):
        ends[:, : column.n_values] = column.edges[:-1], column.edges[1:]
    return ends


def effects_frame(curves: Iterable[Curve]) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    for curve in curves:
        column = curve.column
        names = [column.name] * column.n_states
        lower = curve.effects - curve.margins
        upper = curve.effects + curve.margins
        numbers = curve.effects, curve.spreads, curve.shares, lower, upper
        rows += zip(names, column.states, *ends_of(column), *numbers)
    return pd.DataFrame(
        rows,
        columns=["column", "value", "low", "high", "effect", "spread", "share", "lower", "upper"],
    )


def surface_frame(surface: Surface) -> pd.DataFrame:
    first, second = (
        pd.Index(curve.column.states, name=curve.column.name)
        for curve in (surface.first, surface.second)
    )
    return pd.DataFrame(surface.values, first, second)


def interactions_frame(decomposition: Decomposition, columns: Sequence[Column]) -> pd.DataFrame:
    rows = [
        (columns[first].name, columns[second].name, variance**0.5)
        for (first, second), variance in decomposition.pair_variances.items()
    ]
    return pd.DataFrame(rows, columns=["first", "second", "strength"]).astype({"strength": float})
