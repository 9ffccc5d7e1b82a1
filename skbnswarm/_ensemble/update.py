"""Add a batch of rows to a model's counts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._counts.table import Table, dense_counts, make_table
from .._encoding.cells import Raw
from .._encoding.columns import Column
from .._encoding.frames import encode
from .._encoding.learning import EncodingSettings, grown, moved_codes
from .._encoding.views import Views
from .._jit import Array
from .._limits import check_model, check_table
from .member import count_cells
from .predictor import Model


def updated(
    model: Model,
    raws: Sequence[Raw],
    labels: Array,
    weights: Array | None,
    settings: EncodingSettings,
) -> Model:
    """A new model with the same structure, bins and weights. Columns may gain states."""
    if model.class_weights is not None:
        weights = (1 if weights is None else weights) / model.class_weights[labels]
    growth: dict[Column, Column] = {}  # Members that share a column go on sharing it.
    for columns in model.encodings:
        for position, (column, raw) in enumerate(zip(columns, raws)):
            if column not in growth:
                growth[column] = grown(position, column, raw, settings, weights)
    members = [replace(m, columns=[growth.get(c, c) for c in m.columns]) for m in model.members]
    check_model(sum(count_cells(member.columns, member.parents) for member in members))
    encodings = [[growth.get(c, c) for c in columns] for columns in model.encodings]
    views = Views.of(encodings)
    codes = encode(views.columns, [*raws, None], len(labels))
    codes[-1] = labels
    for index, (old, new) in enumerate(zip(model.members, members)):
        n_states = [column.n_states for column in new.columns]
        table = make_table(views.recode(codes, index), n_states, weights)
        counts = []
        for node, earlier in enumerate(old.counts):
            family = old.family(node)
            check_table(new.columns[node].name, [n_states[other] for other in family])
            for axis, other in enumerate(family):
                if new.columns[other] is not old.columns[other]:
                    earlier = _widened(earlier, axis, old.columns[other], new.columns[other])
            counts.append(dense_counts(table, family) + earlier)
        members[index] = replace(new, counts=counts)

    def batch(index: int) -> Table:
        n_states = [column.n_states for column in encodings[index]]
        return make_table(views.recode(codes, index), n_states, weights)

    rounds = model.rounds and model.rounds.updated(encodings[len(members)], batch(len(members)))
    gaussian = model.gaussian and model.gaussian.updated(encodings[-1], batch(-1))
    return replace(model, members=members, rounds=rounds, gaussian=gaussian)


def _widened(counts: Array, axis: int, old: Column, new: Column) -> Array:
    """Counts with the states along one axis moved to their new places."""
    places = moved_codes(old, new)[: old.n_states - (old.gap and not new.gap)]
    wide = np.zeros((*counts.shape[:axis], new.n_states, *counts.shape[axis + 1 :]))
    np.moveaxis(wide, axis, 0)[places] = np.moveaxis(counts, axis, 0)[: len(places)]
    return wide
