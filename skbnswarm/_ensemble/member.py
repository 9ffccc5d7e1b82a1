"""One fitted network, as raw counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._counts.smoothing import BACKOFF_STRENGTH
from .._counts.table import Table, dense_counts
from .._encoding.columns import Column
from .._graph.order import parents_first
from .._jit import Array
from .._limits import check_model, check_table


@dataclass(frozen=True, eq=False)
class Member:
    """The class, if there is one, is the last node. In a classifier it is every first parent."""

    columns: Sequence[Column]
    parents: Sequence[Sequence[int]]  # most relevant first
    counts: Sequence[Array]  # one axis per parent, then the node's
    weights: Array  # the power of each node's factor
    offsets: Array  # added to each class's score; empty without a class
    strength: float = BACKOFF_STRENGTH
    rare_rows: float = 0.0  # as in `rare_prior`
    naive_weights: Array | None = None  # the power of each node's factor given the class alone

    @property
    def is_plain(self) -> bool:
        """Whether the factors are just the network's tables."""
        return bool(
            (self.weights == 1).all() and not self.offsets.any() and self.naive_weights is None
        )

    def family(self, node: int) -> list[int]:
        return [*self.parents[node], node]

    def order(self) -> list[int]:
        """The nodes, parents first."""
        return parents_first(dict(enumerate(self.parents)))


def count_cells(columns: Sequence[Column], parents: Sequence[Sequence[int]]) -> int:
    """The size of all the tables of a network with this structure."""
    sizes = [column.n_states for column in columns]
    return sum(size * math.prod(sizes[p] for p in above) for size, above in zip(sizes, parents))


def count_member(
    columns: Sequence[Column],
    parents: Sequence[Sequence[int]],
    table: Table,
    n_classes: int,
    n_networks: int = 1,
    rare_rows: float = 0.0,
) -> Member:
    """An unweighted network with the table's counts, if there is room for so many like it."""
    check_model(n_networks * count_cells(columns, parents))
    counts = []
    for node, family in enumerate(parents):
        check_table(columns[node].name, [columns[other].n_states for other in (*family, node)])
        counts.append(dense_counts(table, [*family, node]))
    weights = np.ones(len(parents))
    return Member(columns, parents, counts, weights, np.zeros(n_classes), rare_rows=rare_rows)
