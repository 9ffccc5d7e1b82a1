"""From what a user passes to `fit` to a counts table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._counts.table import Numbers, Table, dense_counts, make_table
from .._jit import Array
from .cells import Raw, to_scalar
from .columns import Categories, Column, unique_label
from .frames import column_names, empty_codes, is_frame, node_names, raw_columns
from .grids import Grid, cut_grid, recoded
from .labels import (
    check_not_amounts,
    encode_labels,
    read_groups,
    read_labels,
    read_targets,
    read_weights,
)
from .learning import EncodingSettings, declared, ignores_weights, learn_column, moved_codes
from .weighting import Encoded, Target, Weighting, weigh_rows

_TARGET_BINS = 8


class Rows(NamedTuple):
    """What the user gave, row by row."""

    raws: list[Raw]
    labels: Raw | None
    weights: Array | None
    groups: Array | None = None

    def take(self, rows: Array) -> "Rows":
        labels, weights, groups = (None if part is None else part[rows] for part in self[1:])
        return Rows([raw[rows] for raw in self.raws], labels, weights, groups)


@dataclass(frozen=True)
class Training:
    """The training rows. The target, if there is one, is the last variable."""

    table: Table
    columns: Sequence[Column]
    classes: Array | None
    raws: Sequence[Raw] = ()  # the same rows of each column of X, before encoding
    weighting: Weighting = field(default_factory=Weighting)
    declared: Sequence[Column] = ()  # without classes: with the unseen categories of each dtype
    grids: Mapping[int, Grid] = field(default_factory=dict)  # the columns that are still to be cut

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def expected_states(self) -> Array:
        """About how many states each variable will have, once the grids are cut."""
        n_states = self.table.n_states.copy()
        for node, grid in self.grids.items():
            n_states[node] = min(n_states[node], grid.n_bins + 1)
        return n_states

    @property
    def special_cuts(self) -> dict[int, Array]:
        """By column, the cuts that give its special codes their own bins."""
        return {n: g.column.cuts[g.spread.around_special()] for n, g in self.grids.items()}

    def cut_grids(self, table: Table, rng: np.random.Generator, alone: bool) -> list[Column]:
        """One network's columns. Only the classes of ``table``'s rows decide where to cut."""
        columns: list[Any] = list(self.columns)
        scale = self.table.weights.sum() / table.weights.sum()  # The bins will hold every row.
        for node, grid in self.grids.items():
            histogram = scale * dense_counts(table, [node, len(columns) - 1])
            columns[node] = cut_grid(grid, histogram, rng, alone)
        return columns

    def with_declared(self) -> "Training":
        """The same rows, with states for the categories that are declared but do not occur.

        It is for estimating tables. A search would be charged for the empty states.
        """
        if all(new is old for new, old in zip(self.declared, self.columns)):
            return self
        codes = empty_codes(self.declared, len(self.table.weights))
        for old, new, old_codes, out in zip(self.columns, self.declared, self.table.codes, codes):
            out[:] = moved_codes(old, new)[old_codes]
        table = make_table(codes, [c.n_states for c in self.declared], self.table.weights)
        table = table._replace(numbers=self.table.numbers)
        return replace(self, table=table, columns=self.declared, declared=())


def read_rows(
    table: Any, y: Any, sample_weight: Any, groups: Any = None, target: Target = None
) -> Rows:
    """The rows, without those of weight 0."""
    n_rows = table.shape[0]
    weights = read_weights(sample_weight, n_rows)
    read = read_targets if target == "number" else read_labels
    labels = None if y is None else read(y, n_rows)
    rows = Rows(raw_columns(table), labels, weights, read_groups(groups, n_rows))
    return rows if weights is None or weights.all() else rows.take(np.flatnonzero(weights))


def read_training(
    table: Any,
    y: Any,
    sample_weight: Any,
    settings: EncodingSettings,
    groups: Any = None,
    classes: Array | None = None,
) -> Training:
    """Weigh the rows, learn the states of each column, and encode the rows."""
    names = node_names(table)
    if is_frame(table) and not column_names(table) and any(type(c) is str for c in table.columns):
        raise TypeError(
            f"X mixes text and other column names, as in {list(table.columns)[:8]}. "
            "Make them all text with X.columns = X.columns.astype(str)."
        )
    rows = read_rows(table, y, sample_weight, groups, settings.target)
    if y is not None:
        name = getattr(y, "name", None)
        unnamed = "target" if settings.target == "number" else "class"
        names.append(unique_label(name if isinstance(name, str) and name else unnamed, names))
    training = _encode(rows, names, settings, classes, {})

    raws = [*rows.raws, rows.labels]
    encoded = Encoded(
        training.table._replace(numbers=None), training.columns, raws, settings.target
    )
    groups = rows.groups if rows.groups is not None and np.ptp(rows.groups) else None
    kept, weights, weighting = weigh_rows(encoded, settings.weighting, groups, settings.find_twins)
    if weights is not training.table.weights:
        # Bins and pooled categories depend on the weights.
        rows = rows if kept is None else rows.take(kept)
        rows = rows._replace(weights=None if (weights == 1).all() else weights)
        codes = training.table.codes if kept is None else training.table.codes.take(kept, axis=1)
        settled = {
            node: (column, codes[node])
            for node, column in enumerate(training.columns)
            if ignores_weights(column)
        }
        training = _encode(rows, names, settings, classes, settled)
    training = replace(training, weighting=weighting)

    if training.grids and not settings.keep_grids:
        if y is None:
            raise ValueError("Entropy binning needs y. Pass it, or use binning='quantile'.")
        columns = training.cut_grids(training.table, np.random.default_rng(0), alone=True)
        table = recoded(training.table, training.columns, columns)
        training = replace(training, table=table, columns=columns, grids={})
    return training


def _encode(
    rows: Rows,
    names: Sequence[str],
    settings: EncodingSettings,
    classes: Array | None,
    settled: Mapping[int, tuple[Column, Array]],
) -> Training:
    """``settled`` has the columns that are not to be learned again, with their codes."""
    n_classes = 0
    if rows.labels is not None and settings.target != "number":
        are_given = classes is not None
        classes, labels = encode_labels(rows.labels, classes)
        if not are_given:
            check_not_amounts(classes, labels)
        n_classes = len(classes)
    learned = [
        settled.get(position)
        or learn_column(position, name, raw, settings, rows.weights, n_classes)
        for position, (name, raw) in enumerate(zip(names, rows.raws))
    ]
    grids = {node: found for node, (found, _) in enumerate(learned) if isinstance(found, Grid)}
    columns = [found.column if isinstance(found, Grid) else found for found, _ in learned]
    column_codes = [codes for _, codes in learned]
    wider = []
    numbers = None
    if settings.target == "number":
        # Its bins only serve to spread the rows evenly over folds, and to find twins.
        coarse = EncodingSettings(n_bins=_TARGET_BINS)
        found: Any = learn_column(-1, names[-1], rows.labels, coarse, rows.weights)
        columns.append(found[0])
        column_codes.append(found[1])
        numbers = Numbers(np.array([rows.labels]), np.append(np.full(len(learned), -1), 0))
    elif classes is None:
        # To predict a class, a value that training never saw is best left unknown.
        wider = [declared(column, raw, settings) for column, raw in zip(columns, rows.raws)]
    else:
        columns.append(Categories(names[-1], tuple(map(to_scalar, classes))))
        column_codes.append(labels)
    codes = empty_codes(columns, len(rows.raws[0]))
    for out, source in zip(codes, column_codes):
        out[:] = source
    table = make_table(codes, [column.n_states for column in columns], rows.weights)
    table = table._replace(numbers=numbers)
    return Training(table, columns, classes, rows.raws, declared=wider, grids=grids)
