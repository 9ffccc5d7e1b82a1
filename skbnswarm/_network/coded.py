"""A network by positions and codes: what the labelled one holds, and what other packages read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._encoding.columns import Categories, Column
from .._encoding.continuous import Continuous
from .._graph.order import parents_first
from .._inference.elimination import Factors, log_joint
from .._jit import Array
from .linear import Regression
from .strength import expected_counts, linear_information, parent_information


@dataclass(frozen=True, eq=False)
class CodedNetwork:
    columns: list[Column]
    parents: list[list[int]]
    tables: list[Array]  # one axis per parent, then the node's; or a `Regression`'s table
    counts: list[Array] | None = None
    caveat: str | None = None  # why it does not give the probabilities of the model it came from

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    @cached_property
    def regressions(self) -> dict[int, Regression]:
        """The continuous nodes, parents first."""
        chosen = {n for n, column in enumerate(self.columns) if isinstance(column, Continuous)}
        inputs = {node: [p for p in self.parents[node] if p in chosen] for node in sorted(chosen)}
        return {
            node: Regression(
                [p for p in self.parents[node] if p not in chosen], inputs[node], self.tables[node]
            )
            for node in parents_first(inputs)
        }

    @property
    def skeleton(self) -> "CodedNetwork":
        """The discrete part, in which each continuous node stands alone with a single state."""
        return self._without_numbers if self.regressions else self

    @cached_property
    def factors(self) -> Factors:
        """The skeleton's."""
        return Factors.build(self.skeleton.parents, self.skeleton.tables)

    def log_likelihood(self, codes: Array) -> Array:
        """The log-probability of each row's discrete values, from codes of shape nodes by rows."""
        return log_joint(self.factors, codes, [])[:, 0]

    def edge_strengths(self) -> Array:
        """For each edge, child by child, its ends' mutual information given the other parents."""
        parents, tables = self.skeleton.parents, self.skeleton.tables
        counts = self.counts or expected_counts(parents, tables)
        linear = linear_information(parents, tables, self.regressions) if self.regressions else {}
        strengths = [
            [linear[parent, node] for parent in own]
            if node in self.regressions
            else parent_information(counts[node])
            for node, own in enumerate(self.parents)
        ]
        return np.array([value for family in strengths for value in family])

    @cached_property
    def _without_numbers(self) -> "CodedNetwork":
        columns, parents, tables = list(self.columns), list(self.parents), list(self.tables)
        for node in self.regressions:
            columns[node] = Categories(columns[node].name, ("known",))
            parents[node], tables[node] = [], np.ones(1)
        return CodedNetwork(columns, parents, tables)
