"""A network's tables laid end to end, which is how every kernel of inference reads them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._jit import Array

# The rows of ``Factors.starts``.
TABLE, OBSERVED, MARGINAL = range(3)


class Layout(NamedTuple):
    """Where each table's cells are. An *axis* is one node's place in one table."""

    n_states: Array  # (n_nodes,)
    first_cell: Array  # (n_nodes + 1,): node v's table is first_cell[v] to first_cell[v + 1]
    first_axis: Array  # likewise, its range of `axes`: its parents', and then its own
    axes: Array  # (n_axes, 2): the node and its stride
    first_use: Array  # likewise, its range of `uses`: in its own table, and its children's
    uses: Array  # (n_axes, 2): whose table, and the stride

    @classmethod
    def of(cls, n_states: Array | Sequence[int], parents: Sequence[Sequence[int]]) -> "Layout":
        sizes = [int(size) for size in n_states]
        n_cells = [0]
        axes = []
        for node, node_parents in enumerate(parents):
            family = [*node_parents, node]
            stride = math.prod(sizes[member] for member in family)
            n_cells.append(stride)
            for member in family:
                stride //= sizes[member]
                axes.append((node, member, stride))
        by_table = np.array(axes, dtype=np.int64)
        by_node = by_table[np.argsort(by_table[:, 1], kind="stable")]
        bounds = np.arange(len(sizes) + 1)
        return cls(
            np.array(sizes, dtype=np.int64),
            np.cumsum(n_cells),
            np.searchsorted(by_table[:, 0], bounds),
            np.ascontiguousarray(by_table[:, 1:]),
            np.searchsorted(by_node[:, 1], bounds),
            np.ascontiguousarray(by_node[:, ::2]),
        )

    def family(self, node: int) -> list[int]:
        """A node's parents, and then itself."""
        return self.axes[self.first_axis[node] : self.first_axis[node + 1], 0].tolist()

    def users(self, node: int) -> list[int]:
        """A node and its children."""
        return self.uses[self.first_use[node] : self.first_use[node + 1], 0].tolist()

    def split(self, cells: Array) -> list[Array]:
        """Each node's part of an array in this layout, with its axes."""
        parts = np.split(cells[: self.first_cell[-1]], self.first_cell[1:-1])
        return [part.reshape(self.n_states[self.family(node)]) for node, part in enumerate(parts)]


class Factors(NamedTuple):
    """One factor per node."""

    layout: Layout
    starts: Array  # (3, n_nodes): where each node's arrays start in `values`; -1 if not given
    values: Array

    @classmethod
    def build(
        cls,
        parents: Sequence[Sequence[int]],
        tables: Sequence[Array],
        observed: Sequence[Array] | None = None,
        marginals: Sequence[Array] | None = None,
    ) -> "Factors":
        """Check and pack tables of shape (*parents' states, n_states).

        ``observed[v]`` stands in for ``tables[v]`` on rows where ``v`` is known, which a target
        never is. ``marginals`` are needed only by the bounded mode.
        """
        n_states = [table.shape[-1] for table in tables]
        for node, (node_parents, table) in enumerate(zip(parents, tables, strict=True)):
            family = [*node_parents, node]
            if (
                min(family) < 0
                or len(set(family)) < len(family)
                or table.shape != tuple(n_states[member] for member in family)
                or (observed is not None and observed[node].shape != table.shape)
                or (marginals is not None and marginals[node].shape != table.shape[-1:])
            ):
                raise ValueError(f"The arrays of node {node} do not match its parents.")

        arrays: list[Array] = []
        starts = np.full((3, len(n_states)), -1, dtype=np.int64)
        for kind, given in ((TABLE, tables), (OBSERVED, observed), (MARGINAL, marginals)):
            if given is not None:
                sizes = [sum(array.size for array in arrays), *(array.size for array in given)]
                starts[kind] = np.cumsum(sizes)[:-1]
                arrays.extend(given)
        if observed is None:
            starts[OBSERVED] = starts[TABLE]
        values = np.concatenate(arrays, axis=None, dtype=np.float64)
        return cls(Layout.of(n_states, parents), starts, values)
