"""Which columns become continuous nodes, and their numbers in the training rows."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._counts.table import Numbers, is_continuous, make_table
from .._encoding.cells import Raw, to_numbers, unit_of
from .._encoding.columns import Bins, Column
from .._encoding.continuous import MAX_MAGNITUDE, Continuous
from .._encoding.learning import EncodingSettings
from .._encoding.matching import listing
from .._encoding.training import Training
from .._jit import Array
from .parameters import NONE, Kind, one_of
from .training import find_columns

_NUMERIC = ("integer", "number")
_FEWEST_ROW_NUMBERS = 50  # Among fewer, measurements may differ by chance.

CONTINUOUS_FEATURES = (
    one_of("auto") | Kind("list", lambda v: np.ndim(v) == 1 or isinstance(v, set)) | NONE
)


def find_continuous(
    chosen: Any, columns: Sequence[Column], raws: Sequence[Raw], settings: EncodingSettings
) -> list[int]:
    """The positions that ``continuous_features`` stands for, given what the columns would be."""
    columns = columns[: len(raws)]
    if isinstance(chosen, str):
        cut = [n for n, column in enumerate(columns) if _is_cut(column) and n not in settings.cuts]
        return [node for node in cut if _suits_a_gaussian(to_numbers(raws[node], "number"))]
    found = sorted(find_columns(chosen, [c.name for c in columns], "continuous_features"))
    for node in found:
        what = f"continuous_features names {columns[node].name!r}, which"
        if node in settings.categorical or node in settings.cuts:
            other = "binning" if node in settings.cuts else "categorical_features"
            raise ValueError(f"{what} {other} names too. Take it out of one.")
        if unit_of(raws[node]) not in _NUMERIC:
            raise ValueError(
                f"{what} is not a column of numbers (its type is {raws[node].dtype}). Convert it, "
                "or leave it out."
            )
    return found


def with_continuous(training: Training, raws: Sequence[Raw], nodes: Collection[int]) -> Training:
    """The rows with these columns as continuous nodes."""
    if not nodes:
        return training
    columns = list(training.columns)
    declared = list(training.declared)
    codes = training.table.codes.copy()
    values = np.empty((len(nodes), len(raws[0])))
    places = np.full(len(columns), -1)
    for place, node in enumerate(sorted(nodes)):
        columns[node] = column = Continuous(columns[node].name)
        if declared:
            declared[node] = column
        values[place] = column.numbers(raws[node])
        places[node] = place
        codes[node] = np.isnan(values[place])
        _check_spread(column.name, values[place])
    table = make_table(codes, [column.n_states for column in columns], training.table.weights)
    table = table._replace(numbers=Numbers(values, places))
    return replace(training, table=table, columns=columns, declared=declared)


def warn_of_spikes(training: Training) -> None:
    """Name the continuous nodes in which one value holds most of the rows."""
    table = training.table
    spiked = []
    for node in np.flatnonzero(is_continuous(table)):
        values = table.numbers.values[table.numbers.places[node]]
        known = ~np.isnan(values)
        counts = np.bincount(np.unique_inverse(values[known])[1], table.weights[known])
        if counts.max() > counts.sum() / 2:
            spiked.append(training.names[node])
    if spiked:
        warnings.warn(
            f"Most rows share one value in {listing(spiked)}. A Gaussian node gives the other "
            "values far too little chance, so predictions may be overconfident. Leave such a "
            "column out of continuous_features, and it gets bins.",
            stacklevel=3,
        )


def _is_cut(column: Column) -> bool:
    return isinstance(column, Bins) and column.unit in _NUMERIC and not column.exact


def _suits_a_gaussian(numbers: Array) -> bool:
    known = numbers[~np.isnan(numbers)]
    is_spiked = np.unique_counts(known)[1].max(initial=0) > len(known) / 2
    return not (is_spiked or (np.abs(known) > MAX_MAGNITUDE).any() or _numbers_the_rows(numbers))


def _numbers_the_rows(numbers: Array) -> bool:
    """Whether they are whole numbers that lie close together, and yet never repeat."""
    if len(numbers) < _FEWEST_ROW_NUMBERS or not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    return np.ptp(numbers) < 4 * len(numbers) and len(np.unique(numbers)) == len(numbers)


def _check_spread(name: str, values: Array) -> None:
    known = values[~np.isnan(values)]
    if not len(known) or np.ptp(known) < 1 / MAX_MAGNITUDE:
        why = f"its values are all {known[0]:g}, or nearly" if len(known) else "it has no value"
        raise ValueError(
            f"Column {name!r} cannot be a continuous node, because {why}. Drop it, or leave it "
            "out of continuous_features."
        )
