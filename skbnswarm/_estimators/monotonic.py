"""Read `monotonic_cst`, and refuse what it cannot hold for."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._counts.table import dense_counts
from .._encoding.binning import midranks
from .._encoding.columns import Bins, Column
from .._encoding.training import Training
from .._graph.constraints import Constraints
from .training import find_node

_CLEAR_TREND = 3.0  # standard errors


def read_directions(given: Any, columns: Sequence[Column]) -> dict[int, int]:
    """+1 or -1 by position, for the constrained columns. The last of ``columns`` is the target."""
    *inputs, classes = columns
    if given is None:
        return {}
    if isinstance(given, Mapping | pd.Series):
        names = [column.name for column in inputs]
        signs = {find_node(key, names, "monotonic_cst"): sign for key, sign in given.items()}
    else:
        signs = dict(enumerate(given))
        if len(signs) != len(inputs):
            raise ValueError(f"monotonic_cst lists {len(signs)} signs, for {len(inputs)} columns.")
    for node, sign in signs.items():
        name = inputs[node].name
        if not pd.api.types.is_number(sign) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be -1, 0 or 1; got {sign!r} for {name!r}.")
        if sign and not _is_ordered(inputs[node]):
            raise ValueError(
                f"monotonic_cst names {name!r}, which holds categories. Give it as numbers, "
                "booleans or an ordered categorical, so that its values have an order."
            )
    directions = {node: int(sign) for node, sign in sorted(signs.items()) if sign}
    if directions and not isinstance(classes, Bins) and classes.n_states != 2:
        raise ValueError(f"monotonic_cst needs two classes, but y has {classes.n_states}.")
    return directions


def check_edges(
    directions: Mapping[int, int], constraints: Constraints, names: Sequence[str]
) -> None:
    """Refuse a required edge at a monotone column, through which it could act the other way."""
    for edge in constraints.required:
        parent, child = constraints.active[list(edge)].tolist()
        if parent in directions or child in directions:
            raise ValueError(
                f"required_edges has {(names[parent], names[child])}, but a column in "
                "monotonic_cst can have no edge to or from another column."
            )


def warn_of_wrong_signs(directions: Mapping[int, int], training: Training) -> None:
    """A column that clearly runs against its sign has no effect. The other class may be meant."""
    target = len(training.columns) - 1
    for node, sign in directions.items():
        column = training.columns[node]
        counts = dense_counts(training.table, [target, node])[:, : column.n_values]
        sizes = counts.sum(axis=1)
        if not sizes.all():
            continue
        # The Mann-Whitney test, on the mean ranks of the two classes.
        shares = counts.sum(axis=0) / sizes.sum()
        ranks = midranks(shares)
        mean_ranks = counts @ ranks / sizes
        error = np.sqrt(shares @ (ranks - 0.5) ** 2 * (1 / sizes).sum())
        if sign * (mean_ranks[0] - mean_ranks[1]) > _CLEAR_TREND * error + 1e-12:
            label = training.columns[target].states[1]
            wanted, found = ("raise", "lowers") if sign > 0 else ("lower", "raises")
            warnings.warn(
                f"monotonic_cst says that a rise in {column.name!r} can only {wanted} the "
                f"probability of {label!r}, but in these rows it {found} it, so the column will "
                f"have little or no effect. A sign is about classes_[1], which is {label!r}; for "
                "the other class, reverse it.",
                stacklevel=5,
            )


def _is_ordered(column: Column) -> bool:
    if isinstance(column, Bins):
        return True
    if column.ordered:
        return not column.pooled
    flags = [value for value in (False, True) if value in column.values]
    are_flags = all(isinstance(value, bool) for value in column.values)
    return are_flags and list(column.values) == flags and not column.pooled
