"""From what a user passes to `fit` to a counts table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._counts.table import Table, make_table
from .._encoding.cells import Raw, to_scalar
from .._encoding.columns import Categories, Column, unique_label
from .._encoding.frames import column_names, empty_codes, is_frame, node_names, raw_columns
from .._encoding.labels import encode_labels, read_labels, read_weights
from .._encoding.learning import Recipe, Rows, declared, learn_column, moved_codes
from .._ensemble.views import Views
from .._jit import Array
from .._limits import MAX_STATES


@dataclass(frozen=True)
class Training:
    """The training rows. The class, if there is one, is the last variable."""

    table: Table  # in the codes of the views' shared columns
    columns: Sequence[Sequence[Column]]  # by network
    views: Views
    classes: Array | None
    declared: Sequence[Column] = ()  # without classes: with the unseen categories of each dtype

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns[0]]

    def table_for(self, network: int) -> Table:
        """The rows in one network's own codes."""
        codes, weights, _, has_gaps, _ = self.table
        n_states = np.array([column.n_states for column in self.columns[network]])
        # A worker process may hold read-only arrays, for which each kernel would compile again.
        arrays = self.views.recode(codes, network), weights, n_states, has_gaps
        return Table(*(np.require(array, requirements=["C", "W", "E"]) for array in arrays))

    def with_declared(self) -> "Training":
        """The same rows, with states for the categories that are declared but do not occur.

        It is for estimating tables. A search would be charged for the empty states.
        """
        if all(new is old for new, old in zip(self.declared, self.columns[0])):
            return self
        codes = empty_codes(self.declared, len(self.table.weights))
        for old, new, own, out in zip(self.columns[0], self.declared, self.table.codes, codes):
            out[:] = moved_codes(old, new)[own]
        table = make_table(codes, [c.n_states for c in self.declared], self.table.weights)
        table = table._replace(numbers=self.table.numbers)
        return Training(table, [self.declared], Views.of([self.declared]), None)


def read_rows(table: Any, y: Any, sample_weight: Any) -> tuple[list[Raw], Raw | None, Array | None]:
    """The raw columns, the labels and the weights, without the rows of weight 0."""
    raws, weights = raw_columns(table), read_weights(sample_weight, table.shape[0])
    labels = None if y is None else read_labels(y, table.shape[0])
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        raws, weights = [raw[kept] for raw in raws], weights[kept]
        labels = None if labels is None else labels[kept]
    return raws, labels, weights


def read_training(
    table: Any,
    y: Any,
    sample_weight: Any,
    recipe: Recipe,
    rngs: Sequence[Any],
    classes: Array | None = None,
) -> Training:
    """Learn the states of each column, for one network per generator, and encode the rows."""
    names = node_names(table)
    if is_frame(table) and not column_names(table) and any(type(c) is str for c in table.columns):
        raise TypeError(
            f"X mixes text and other column names, as in {list(table.columns)[:8]}. "
            "Make them all text with X.columns = X.columns.astype(str)."
        )
    raws, raw_labels, weights = read_rows(table, y, sample_weight)
    rows, last = Rows(weights), []
    if raw_labels is not None:
        classes, labels = encode_labels(raw_labels, classes)
        name = getattr(y, "name", None)
        name = unique_label(name if isinstance(name, str) and name else "class", names)
        column: Column = Categories(name, tuple(map(to_scalar, classes)))
        rows, last = Rows(weights, labels, len(classes)), [([column] * len(rngs), labels)]
    learned = [
        learn_column(position, name, raw, recipe, rows, rngs)
        for position, (name, raw) in enumerate(zip(names, raws))
    ] + last
    columns = list(zip(*(own for own, _ in learned)))
    views = Views.of(columns)
    codes = empty_codes(views.columns, len(raws[0]))
    for out, (_, own_codes) in zip(codes, learned):
        out[:] = own_codes
    counts = make_table(codes, [column.n_states for column in views.columns], weights)
    # To predict a class, a value that training never saw is best left unknown.
    wider = [] if last else [declared(c, raw, recipe) for c, raw in zip(columns[0], raws)]
    return Training(counts, columns, views, classes, wider)


def make_recipe(estimator: Any, names: Sequence[str]) -> Recipe:
    """The estimator's encoding parameters, with columns found by position."""
    binning, cuts = estimator.binning, {}
    if isinstance(binning, Mapping):
        cuts = {find_node(key, names, "binning"): points for key, points in binning.items()}
        binning = type(estimator).binning
    return Recipe(
        binning,
        None if estimator.n_bins == "auto" else int(estimator.n_bins),
        int(estimator.max_categories or MAX_STATES + 1),
        estimator.missing == "state",
        find_columns(estimator.categorical_features, names, "categorical_features"),
        cuts,
    )


def find_columns(chosen: Any, names: Sequence[str], parameter: str) -> frozenset[int]:
    """The positions of the columns that a parameter gives by name, by position or as a mask."""
    chosen = [] if chosen is None else list(chosen)
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(chosen)}, but X has {len(names)} columns."
            )
        chosen = np.flatnonzero(chosen).tolist()
    return frozenset(find_node(item, names, parameter) for item in chosen)


def find_node(node: Any, names: Sequence[str], parameter: str) -> int:
    """The position of a node that a parameter gives by name or by position."""
    if isinstance(node, str) and node in names:
        return names.index(node)
    if isinstance(node, int | np.integer) and 0 <= node < len(names):
        return int(node)
    choices = ", ".join(map(repr, names[:50])) + ", ..." * (len(names) > 50)
    raise ValueError(
        f"{parameter} names {node!r}, which is not among the valid choices: {choices}, "
        f"or a position from 0 to {len(names) - 1}."
    )
