"""Add a batch of rows to a model's counts."""

from collections.abc import Sequence
from dataclasses import replace

from .._counts.table import Table, dense_counts, make_table
from .._encoding.cells import Raw
from .._encoding.columns import Column
from .._encoding.frames import encode
from .._encoding.learning import EncodingSettings, grown, widened
from .._encoding.views import Views
from .._jit import Array
from .._limits import check_model, check_table
from .member import Member, count_cells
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
    encodings = [[growth.get(c, c) for c in columns] for columns in model.encodings]
    check_model(sum(count_cells(new, m.parents) for m, new in zip(model.members, encodings)))
    views = Views.of(encodings)
    codes = encode(views.columns, [*raws, None], len(labels))
    codes[-1] = labels

    def batch(index: int) -> Table:
        n_states = [column.n_states for column in encodings[index]]
        return make_table(views.recode(codes, index), n_states, weights)

    members = [
        _with_batch(m, encodings[index], batch(index)) for index, m in enumerate(model.members)
    ]
    rounds = model.rounds and model.rounds.updated(encodings[len(members)], batch(len(members)))
    gaussian = model.gaussian and model.gaussian.updated(encodings[-1], batch(-1))
    return replace(model, members=members, rounds=rounds, gaussian=gaussian)


def _with_batch(member: Member, columns: Sequence[Column], batch: Table) -> Member:
    counts = []
    for node, earlier in enumerate(member.counts):
        family = member.family(node)
        check_table(columns[node].name, [columns[other].n_states for other in family])
        for axis, other in enumerate(family):
            earlier = widened(earlier, member.columns[other], columns[other], axis)
        counts.append(dense_counts(batch, family) + earlier)
    return replace(member, columns=columns, counts=counts)
