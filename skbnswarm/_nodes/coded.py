"""A network by positions and codes: what the labelled one holds, and what other packages read."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._encoding.columns import Categories, Column
from .._encoding.continuous import Continuous
from .._graph.factors import Factors
from .._graph.order import parents_first
from .._jit import Array
from .._limits import MAX_TABLE_CELLS, check_limit
from .additive import Additive
from .conditional import Conditional, Random
from .linear_gaussian import LinearGaussian
from .table import ProbabilityTable


@dataclass(frozen=True, eq=False)
class CodedNetwork:
    columns: list[Column]
    conditionals: list[Conditional]
    counts: list[Array] | None = (
        None  # of the training rows, by table; a regression's by its states alone
    )
    caveat: str | None = None  # why it does not give the probabilities of the model it came from

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        parents: Sequence[Sequence[int]],
        tables: Sequence[Array | Conditional],
        counts: Sequence[Array] | None = None,
        caveat: str | None = None,
    ) -> "CodedNetwork":
        """From each node's parents and its table, or its conditional if it is another kind."""
        conditionals = [
            table
            if isinstance(table, Conditional)
            else from_table(columns, node, parents[node], table)
            for node, table in enumerate(tables)
        ]
        return cls(list(columns), conditionals, None if counts is None else list(counts), caveat)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    @cached_property
    def parents(self) -> list[list[int]]:
        return [conditional.parents for conditional in self.conditionals]

    @cached_property
    def n_states(self) -> Array:
        """By node. A continuous node has one state: known."""
        return np.array([column.n_states for column in self.columns], dtype=np.int64)

    @cached_property
    def order(self) -> list[int]:
        """The nodes, parents first."""
        return parents_first(dict(enumerate(self.parents)))

    @cached_property
    def continuous(self) -> list[int]:
        return [node for node, column in enumerate(self.columns) if isinstance(column, Continuous)]

    @cached_property
    def has_additive_nodes(self) -> bool:
        return any(isinstance(conditional, Additive) for conditional in self.conditionals)

    @cached_property
    def tables(self) -> list[Array]:
        """Each node's `Conditional.as_table`."""
        return [self.table_of(node) for node in range(len(self.columns))]

    @cached_property
    def regressions(self) -> dict[int, LinearGaussian]:
        """The continuous nodes, parents first, if all are linear Gaussians."""
        found = {
            node: _linear_gaussian(self.columns, self.parents[node], self.table_of(node))
            for node in self.continuous
        }
        order = parents_first({node: found[node].regressors for node in found})
        return {node: found[node] for node in order}

    @cached_property
    def skeleton(self) -> "CodedNetwork":
        """The discrete part, in which each continuous node stands alone with a single state."""
        columns = list(self.columns)
        conditionals = list(self.conditionals)
        for node in self.continuous:
            columns[node] = Categories(columns[node].name, ("known",))
            conditionals[node] = ProbabilityTable([], np.ones(1))
        return CodedNetwork(columns, conditionals)

    @cached_property
    def factors(self) -> Factors:
        """The skeleton's tables, packed for the kernels."""
        if self.continuous:
            return self.skeleton.factors
        return Factors.build(self.parents, self.tables)

    def table_of(self, node: int) -> Array:
        """One node's `Conditional.as_table`, or an error that says why it has none."""
        conditional = self.conditionals[node]
        name = self.columns[node].name
        remedy = f"Read coefficients({name!r}), or learn with families='table'."
        if conditional.n_cells == math.inf:
            remedy += " For tables over bins, use discretized()."
            numbers = [self.columns[p].name for p in conditional.parents if p in self.continuous]
            why = (
                "is not a linear Gaussian"
                if node in self.continuous
                else f"has the continuous parent {numbers[0]!r}"
            )
            raise ValueError(f"{name!r} has no table, because it {why}. {remedy}")
        check_limit(
            conditional.n_cells,
            MAX_TABLE_CELLS,
            f"The table of {name!r} would have {{}} cells",
            remedy,
        )
        return conditional.as_table()

    def ancestors(self, nodes: Iterable[int]) -> set[int]:
        """These nodes, and all those above them."""
        found = set(nodes)
        for node in reversed(self.order):
            if node in found:
                found.update(self.parents[node])
        return found

    def above(self, nodes: Iterable[int]) -> "CodedNetwork":
        """A network that answers alike about these nodes, with a placeholder for any below them."""
        kept = self.ancestors(nodes)
        others = {n: placeholder(column) for n, column in enumerate(self.columns) if n not in kept}
        return self.with_conditionals(others) if others else self

    def with_conditionals(self, changed: Mapping[int, Conditional]) -> "CodedNetwork":
        """A copy with these nodes replaced, and without the counts that described the old ones."""
        conditionals = [changed.get(node, old) for node, old in enumerate(self.conditionals)]
        return CodedNetwork(self.columns, conditionals, None, self.caveat)

    def draw(self, rng: Random, cells: Array, nodes: Iterable[int]) -> None:
        """Draw these nodes in turn, given their parents, in cells of shape (n_nodes, n_rows)."""
        for node in nodes:
            conditional = self.conditionals[node]
            noise = conditional.draw_noise(rng, cells.shape[1])
            cells[node] = conditional.draw(cells[conditional.parents], noise)


def from_table(
    columns: Sequence[Column], node: int, parents: Sequence[int], table: Array
) -> Conditional:
    """The node whose `Conditional.as_table` is this."""
    parents = [int(parent) for parent in parents]
    if isinstance(columns[node], Continuous):
        return _linear_gaussian(columns, parents, table)
    return ProbabilityTable(parents, table)


def placeholder(column: Column) -> Conditional:
    """A node that stands alone, and of which nothing is known."""
    if isinstance(column, Continuous):
        return LinearGaussian.blank([], [])
    return ProbabilityTable([], np.full(column.n_states, 1 / column.n_states))


def _linear_gaussian(columns: Sequence[Column], parents: list[int], table: Array) -> LinearGaussian:
    is_regressor = tuple(isinstance(columns[parent], Continuous) for parent in parents)
    return LinearGaussian(parents, table, is_regressor)
