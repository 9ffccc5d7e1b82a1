"""A user's limits on the graph, by position, from which each search gets its rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._jit import Array
from .._limits import MAX_EXPANDED_CELLS
from .families import parent_lists, toggle
from .rules import FORBIDDEN, FREE, Rules, make_rules, may_add, required_graph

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

    def rules_for_regressions(self, n_states: Array) -> Rules:
        """The rules where a family needs no table, and any node may have any parent."""
        everywhere = np.ones_like(self.continuous)
        rules = replace(self, continuous=everywhere, room=math.inf).rules(n_states, math.inf)
        constant = (n_states < 2) & ~self.continuous
        rules.status[(rules.status == FREE) & (constant | constant[:, None])] = FORBIDDEN
        return rules

    def for_tables(self, n_states: Array) -> "Constraints":
        """Without the required and initial edges that no table could hold, given all the nodes."""
        sizes = n_states[self.active].astype(float)
        cells = sizes.copy()

        def suits(parent: int, child: int) -> bool:
            return bool(self.continuous[child] or not self.continuous[parent])

        required = []
        for parent, child in self.required:
            if suits(parent, child) and cells[child] * sizes[parent] <= MAX_EXPANDED_CELLS:
                cells[child] *= sizes[parent]
                required.append((parent, child))
        reverses = [(child, parent) for parent, child in self.required]
        initial = [edge for edge in self.initial if suits(*edge)]
        return replace(
            self, required=required, forbidden=[*self.forbidden, *reverses], initial=initial
        )

    def starting_at(self, parents: Sequence[Sequence[int]]) -> "Constraints":
        """With this graph of all the nodes for the initial edges."""
        place = {node: at for at, node in enumerate(self.active.tolist())}
        edges = [(place[parent], place[child]) for child in place for parent in parents[child]]
        return replace(self, initial=edges)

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
        for node, parents, ranks in zip(active, parent_lists(graph), relevance):
            result[node] = [active[p] for p in sorted(parents, key=lambda p: (-ranks[p], p))]
        return result
