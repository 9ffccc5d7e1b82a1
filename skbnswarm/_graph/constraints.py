"""A user's limits on the graph, by position, from which each search gets its rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._jit import Array
from .families import parent_lists, toggle
from .rules import FORBIDDEN, Rules, make_rules, may_add, required_graph

Edge = tuple[int, int]


@dataclass(frozen=True)
class Constraints:
    """A search sees only the *active* nodes, so that a constant column has no effect on it."""

    active: Array
    max_parents: int
    required: Sequence[Edge]  # by position among the active nodes
    forbidden: Sequence[Edge]
    initial: Sequence[Edge]
    tiers: Array  # each active node's, or -1
    continuous: Array  # whether each active node is
    room: float  # for each table, in cells per class, such that the model stays within its limit

    def rules(self, n_states: Array, max_cells: float) -> Rules:
        """The rules, given the active nodes' numbers of states."""
        max_cells = min(max_cells, self.room)
        rules = make_rules(
            n_states, self.max_parents, max_cells, self.required, self.forbidden, self.continuous
        )
        for child in np.flatnonzero(self.tiers >= 0):
            rules.status[child, self.tiers > self.tiers[child]] = FORBIDDEN
        return rules

    def start(self, rules: Rules) -> Array:
        """The required edges, and the initial ones whose tables a search may build."""
        graph = required_graph(rules)
        for parent, child in self.initial:
            if may_add(rules, graph[child], parent, child):
                toggle(graph[child], parent)
        return graph

    def parents(self, graph: Array, relevance: Array, n_nodes: int) -> list[list[int]]:
        """Every node's parents, most relevant first, from a graph of the active nodes."""
        result: list[list[int]] = [[] for _ in range(n_nodes)]
        active = self.active.tolist()
        for node, own, ranks in zip(active, parent_lists(graph), relevance):
            result[node] = [active[p] for p in sorted(own, key=lambda p: (-ranks[p], p))]
        return result
