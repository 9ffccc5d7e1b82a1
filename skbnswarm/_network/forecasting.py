"""From a long table to its units' forecasts and likelihoods."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd

from .._encoding.cells import Raw
from .._encoding.columns import Bins, Column
from .._encoding.continuous import Continuous, numbers_of
from .._encoding.frames import encode
from .._encoding.matching import listing
from .._encoding.panels import Panel
from .._encoding.sources import raw_of
from .._inference.posterior import warn_if_sampled
from .._jit import Array
from .._limits import MAX_MODEL_CELLS, check_limit
from .._nodes.conditional import to_cells
from .filling import count_values
from .filtering import Filter, History
from .slices import Slices


def check_steps(n_steps: int) -> None:
    if not isinstance(n_steps, Integral) or isinstance(n_steps, bool) or n_steps < 1:
        raise ValueError(f"n_steps must be a whole number, 1 or more; got {n_steps!r}.")


def forecast(slices: Slices, panel: Panel, n_steps: int, proba: str | None = None) -> pd.DataFrame:
    """By unit and step, each column's mean or likeliest state; or one column's probabilities."""
    check_steps(n_steps)
    slices.check_size(n_steps)
    columns = changing_columns(slices)
    asked = [
        place for place, c in enumerate(columns) if proba is None or (c.name == proba and c.states)
    ]
    if not asked:
        choices = [column.name for column in columns if column.states]
        raise ValueError(
            f"{proba!r} is not among the columns that change and have states: {listing(choices)}."
        )
    engine = Filter(slices)
    answers = []
    for place, history in enumerate(_histories(slices, panel)):
        try:
            answers += engine.forecast(history, n_steps, asked)
        except ValueError as error:
            if panel.labels.name is None:
                raise
            raise ValueError(f"Unit {panel.labels.tolist()[place]!r}: {error}") from None
    warn_if_sampled(engine.error, stacklevel=4)
    index = pd.RangeIndex(1, n_steps + 1, name="step")
    if panel.labels.name is not None:
        index = pd.MultiIndex.from_product([panel.labels, index])
    by_column = [np.array(marginals) for marginals in zip(*answers)]
    if proba is not None:
        return pd.DataFrame(by_column[0], index, pd.Index(columns[asked[0]].states, name=proba))
    return pd.DataFrame({c.name: _summary(c, found) for c, found in zip(columns, by_column)}, index)


def log_likelihood(slices: Slices, panel: Panel) -> Array:
    """For each of the user's rows, its log-probability given its unit's earlier rows."""
    engine = Filter(slices)
    by_unit = engine.log_likelihoods(_histories(slices, panel, every_unknown=True))
    warn_if_sampled(engine.error, stacklevel=4)
    starts = np.cumsum([0, *map(len, by_unit)])
    logs = np.empty(len(panel.rows))
    logs[panel.rows] = np.concatenate(by_unit)[starts[panel.units] + panel.steps]
    return logs


def changing_columns(slices: Slices) -> list[Column]:
    """Under their names in the long table."""
    columns = slices.network.columns
    return [replace(columns[node], name=name) for name, node in zip(slices.names, slices.nodes[-1])]


def table_columns(slices: Slices) -> list[Column]:
    """All the long table's columns."""
    return [*(slices.network.columns[node] for node in slices.statics), *changing_columns(slices)]


def _histories(slices: Slices, panel: Panel, every_unknown: bool = False) -> list[History]:
    """A column that the table lacks is unknown, and so is a step that it skips."""
    statics = [slices.network.columns[node] for node in slices.statics]
    present = [column.name for column in statics if column.name in panel.frame]
    if not present and not any(name in panel.frame for name in slices.names):
        raise ValueError(
            f"The table has none of the model's columns, such as {listing(slices.names)}; it has "
            f"{listing(list(panel.frame.columns))}."
        )
    for name in present:
        unit = panel.first_change(name)
        if unit is not None:
            where = f"in unit {panel.labels.tolist()[unit]!r}" if panel.labels.name else "here"
            raise ValueError(
                f"Column {name!r} never changes in the model, but it does {where}. Give it one "
                "value, or leave it out."
            )
    constants = cells_of(statics, panel.by_unit(present), every_unknown)
    cells = cells_of(changing_columns(slices), panel.frame, every_unknown)
    lengths = np.maximum.reduceat(panel.steps, panel.firsts) + 1
    n_cells = lengths.sum() * len(slices.names)
    check_limit(n_cells, MAX_MODEL_CELLS, "With the steps that they skip, the units have {} cells")
    steps = np.full((lengths.sum(), len(slices.names)), np.nan)
    steps[(np.cumsum(lengths) - lengths)[panel.units] + panel.steps] = cells
    return list(map(History, constants, np.split(steps, np.cumsum(lengths)[:-1])))


def cells_of(columns: Sequence[Column], frame: pd.DataFrame, every_unknown: bool = False) -> Array:
    """Of shape (n_rows, n_columns)."""
    if not columns:
        return np.empty((len(frame), 0))
    raws = [raw_of(frame[column.name]) if column.name in frame else None for column in columns]
    codes = encode(columns, raws, len(frame), every_unknown)
    n_states = np.array([column.n_states for column in columns])
    return to_cells(codes, numbers_of(columns, raws, len(frame)), n_states).T


def _summary(column: Column, marginals: Array) -> Raw:
    """The mean of a number, in which a bin counts as its median; or else the likeliest value."""
    if isinstance(column, Continuous):
        return marginals[:, 0]
    probabilities = marginals[:, : count_values(column)]
    is_number = isinstance(column, Bins) and column.unit in ("integer", "number")
    if isinstance(column, Bins) and is_number and np.isfinite(column.medians).all():
        return probabilities @ column.medians / probabilities.sum(axis=1)
    return column.decode(probabilities.argmax(axis=1))
