"""A network's tables, laid end to end so that a kernel can read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._jit import Array

# The rows of ``Factors.starts``.
TABLE, OBSERVED, MARGINAL = 0, 1, 2


class Factors(NamedTuple):
    """One factor per node. An *axis* is one node's place in one table."""

    states: Array
    first_axis: Array  # Node v's table has the axes first_axis[v] to first_axis[v + 1].
    axes: Array  # For each axis: its node and its stride.
    first_use: Array  # Node v indexes the tables listed from first_use[v] to first_use[v + 1].
    uses: Array  # For each use: whose table, and the stride.
    starts: Array  # Where each node's arrays start in ``values``; -1 for marginals not given.
    values: Array

    @classmethod
    def build(
        cls,
        parents: Sequence[Sequence[int]],
        tables: Sequence[Array],
        observed: Sequence[Array] | None = None,
        marginals: Sequence[Array] | None = None,
    ) -> "Factors":
        """Check and pack tables of shape ``(*parent states, own states)``.

        ``observed[v]`` stands in for ``tables[v]`` on rows where ``v`` is known, which a target
        never is. ``marginals`` are needed only by the bounded mode.
        """
        states = [table.shape[-1] for table in tables]
        axes = []
        for node, (own, table) in enumerate(zip(parents, tables, strict=True)):
            family = [*map(int, own), node]
            if (
                min(family) < 0
                or len(set(family)) < len(family)
                or table.shape != tuple(states[member] for member in family)
                or (observed is not None and observed[node].shape != table.shape)
                or (marginals is not None and marginals[node].shape != table.shape[-1:])
            ):
                raise ValueError(f"The arrays of node {node} do not match its parents.")
            stride = table.size
            for member in family:
                stride //= states[member]
                axes.append((node, member, stride))

        arrays: list[Array] = []
        starts = np.full((3, len(states)), -1, dtype=np.int64)
        for kind, given in ((TABLE, tables), (OBSERVED, observed), (MARGINAL, marginals)):
            if given is not None:
                sizes = [sum(array.size for array in arrays), *(array.size for array in given)]
                starts[kind] = np.cumsum(sizes)[:-1]
                arrays.extend(given)
        if observed is None:
            starts[OBSERVED] = starts[TABLE]

        by_table = np.array(axes, dtype=np.int64)
        by_node = by_table[np.argsort(by_table[:, 1], kind="stable")]
        bounds = np.arange(len(states) + 1)
        return cls(
            np.array(states, dtype=np.int64),
            np.searchsorted(by_table[:, 0], bounds),
            np.ascontiguousarray(by_table[:, 1:]),
            np.searchsorted(by_node[:, 1], bounds),
            np.ascontiguousarray(by_node[:, ::2]),
            starts,
            np.concatenate(arrays, axis=None, dtype=np.float64),
        )
