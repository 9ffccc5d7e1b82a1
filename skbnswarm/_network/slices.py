"""A network over time, as the names of its nodes describe it.

Its nodes are some that never change, and a *slice* of the others for each lag: ``x[t-2]``,
``x[t-1]``, ``x[t]``. The last slice is the transition, which every later step repeats. The slices
before it describe a series' first steps. They and the unchanging nodes are the network's *head*.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._graph.slice_names import lagged_name, split_name
from .._jit import Array
from .._limits import MAX_NODES, check_limit
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional


@dataclass(frozen=True, eq=False)
class Slices:
    network: CodedNetwork
    statics: list[int]
    names: list[str]  # of the columns that change
    nodes: Array  # (lags + 1, len(names)), the earliest slice first

    @classmethod
    def of(cls, network: CodedNetwork) -> "Slices":
        """Raises a ValueError that says why, if the network is not one over time."""
        split = [split_name(column.name) for column in network.columns]
        names = list(dict.fromkeys(name for name, lag in split if lag is not None))
        if not names:
            raise ValueError(
                "This network is not one over time: it has no nodes named like 'x[t-1]' and "
                "'x[t]'. DynamicLearner learns such a network."
            )
        lags = max(1, *(lag or 0 for _, lag in split))
        wanted = [[lagged_name(name, lag) for name in names] for lag in range(lags, -1, -1)]
        absent = [node for row in wanted for node in row if node not in network.positions]
        if absent:
            raise ValueError(f"Every slice needs the same columns, but there is no {absent[0]!r}.")
        nodes = np.array([[network.positions[node] for node in row] for row in wanted])
        slices = cls(network, [n for n, (_, lag) in enumerate(split) if lag is None], names, nodes)
        slices._check()
        return slices

    @property
    def lags(self) -> int:
        return len(self.nodes) - 1

    @property
    def head_size(self) -> int:
        return self.size(self.lags)

    @property
    def times(self) -> Array:
        """For each node, 0 if it never changes, and otherwise its slice, from 1."""
        times = np.zeros(len(self.network.columns), np.intp)
        times[self.nodes] = 1 + np.arange(len(self.nodes))[:, None]
        return times

    def size(self, n_steps: int) -> int:
        """The number of nodes when it is unrolled."""
        return len(self.statics) + n_steps * len(self.names)

    @cached_property
    def interface(self) -> Array:
        """A mask of the head's nodes on which some later step depends directly."""
        is_parent = np.zeros(len(self.network.columns), bool)
        for node in self.nodes[-1]:
            is_parent[self.network.parents[node]] = True
        # What is one step back now will be two steps back next time.
        in_time = np.logical_or.accumulate(is_parent[self.nodes[:-1]])
        return np.append(is_parent[self.statics], in_time)

    def unrolled(self, n_steps: int, head: Sequence[Conditional] = ()) -> CodedNetwork:
        """The unchanging nodes, then each step's. `head` replaces the first conditionals."""
        network = self.network
        places = np.zeros(len(network.columns), np.intp)
        places[self.statics] = range(len(self.statics))

        def moved(node: int) -> Conditional:
            return replace(
                network.conditionals[node], parents=places[network.parents[node]].tolist()
            )

        columns = [network.columns[node] for node in self.statics]
        conditionals = [moved(node) for node in self.statics]
        for step in range(n_steps):
            source = min(step, self.lags)
            places[self.nodes] = self.size(step - source) + np.arange(self.nodes.size).reshape(
                self.nodes.shape
            )
            for name, node in zip(self.names, self.nodes[source]):
                columns.append(replace(network.columns[node], name=f"{name}[{step}]"))
                conditionals.append(moved(node))
        conditionals[: len(head)] = head
        return CodedNetwork(columns, conditionals)

    def tiers(self, n_steps: int) -> list[int]:
        """The `times` of the unrolled network."""
        return [0] * len(self.statics) + [1 + step for step in range(n_steps) for _ in self.names]

    def check_size(self, n_steps: int) -> None:
        check_limit(self.size(n_steps), MAX_NODES, "The unrolled network would have {} nodes")

    def _check(self) -> None:
        columns = self.network.columns
        for first, *later in self.nodes.T:
            for node in later:
                if columns[node].states != columns[first].states:
                    raise ValueError(
                        f"{columns[first].name!r} and {columns[node].name!r} need the same states."
                    )
        times = self.times
        for child, parents in enumerate(self.network.parents):
            for parent in parents:
                if times[parent] > times[child]:
                    raise ValueError(
                        f"The edge from {columns[parent].name!r} to {columns[child].name!r} runs "
                        "back in time."
                    )
