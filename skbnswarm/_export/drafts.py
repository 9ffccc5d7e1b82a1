"""A network as a reader gathers it, with the checks and limits that hold for every format."""

import math
import warnings
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._encoding.columns import Column
from .._graph.order import parents_first
from .._jit import Array
from .._limits import MAX_NODES, MAX_PARENTS, MAX_STATES, MAX_TABLE_CELLS, check_limit
from .spelling import LABELS, restore_column
from .tokens import Vocabulary

Parts = tuple[Sequence[Column], Sequence[Sequence[int]], Sequence[Array]]  # with parents, tables

# A default row or a noisy-MAX node lets a small file ask for many large tables.
MAX_FILE_CELLS = 4 * MAX_TABLE_CELLS
# How far from 1 any row may sum. The excess is for the error of adding floats.
TOLERANCE = 0.02 + 1e-9


@dataclass
class DraftNode:
    name: str
    states: Vocabulary
    column: Column
    parents: "list[DraftNode] | None" = None
    # The table's rows as they come, so that nothing is allocated until all sizes are known.
    rows: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    default: list[float] | None = None

    @property
    def shape(self) -> list[int]:
        return [len(member.states.codes) for member in [*(self.parents or []), self]]

    def code(self, state: str) -> int:
        if state not in self.states.codes:
            raise ValueError(f"Variable {self.name!r} has no state {state!r:.80}.")
        return self.states.codes[state]

    def entries(self, text: str, count: int, what: str) -> list[str]:
        """The words of a list that must have this many."""
        words = text.split(maxsplit=count)
        if len(words) != count:
            found = "more" if len(words) > count else f"{len(words):,}"
            raise ValueError(f"Variable {self.name!r} needs {count:,} {what}, but has {found}.")
        return words

    def probabilities(self, text: str, count: int, most: float = 1 + TOLERANCE) -> Array:
        numbers = np.empty(count)
        for at, word in enumerate(self.entries(text, count, "probabilities")):
            try:
                numbers[at] = number = float(word)
            except ValueError:
                number = math.nan
            if not 0 <= number <= most:
                raise ValueError(
                    f"Expected a probability of {self.name!r}, from 0 to 1, but found {word!r:.40}."
                )
        return numbers

    def add_table(self, table: Array) -> None:
        """Add every row. The node's own state varies fastest, and then its last parent's."""
        self.rows.extend(range(math.prod(self.shape[:-1])))
        self.values.frombytes(table.tobytes())

    def read_table(self, text: str, most: float = 1 + TOLERANCE) -> None:
        self.add_table(self.probabilities(text, math.prod(self.shape), most))


class DraftNetwork:
    """With `takes_weights`, as in Hugin, a row need not sum to 1."""

    def __init__(self, takes_weights: bool = False) -> None:
        self._takes_weights = takes_weights
        self.names = Vocabulary()
        self._nodes: dict[str, DraftNode] = {}
        self._cells = 0

    def declare(self, name: str, states: list[str], properties: Iterable[tuple[str, str]]) -> None:
        if not name:
            raise ValueError("A variable has no name.")
        if name in self._nodes:
            raise ValueError(f"Variable {name!r} is declared twice.")
        check_limit(len(self._nodes) + 1, MAX_NODES, "There are at least {} variables")
        check_limit(len(states), MAX_STATES, f"Variable {name!r} has {{}} states")
        if not states:
            raise ValueError(f"Variable {name!r} has no states.")
        if len(set(states)) < len(states):
            raise ValueError(f"Variable {name!r} must list {len(states)} different states.")
        column = restore_column(name, states, properties)
        self._nodes[name] = DraftNode(name, Vocabulary(states), column)
        self.names.add(name)

    def family(self, name: str, parents: list[str]) -> DraftNode:
        """Give a node its parents, and return it to be given its table."""
        check_limit(len(parents), MAX_PARENTS, f"Variable {name!r} has at least {{}} parents")
        members = [name, *parents]
        for member in members:
            if member not in self._nodes:
                raise ValueError(f"Variable {member!r} has not been declared.")
            if members.count(member) > 1:
                raise ValueError(f"Variable {member!r} is listed twice.")
        child = self._nodes[name]
        if child.parents is not None:
            raise ValueError(f"Variable {name!r} has two probability blocks.")
        child.parents = [self._nodes[parent] for parent in parents]
        cells = math.prod(child.shape)
        check_limit(cells, MAX_TABLE_CELLS, f"The table of {name!r} has {{}} cells")
        self._cells += cells
        check_limit(self._cells, MAX_FILE_CELLS, "The tables have at least {} cells in all")
        return child

    def check_spaced(self, parents: list[str]) -> None:
        """Refuse a list of names with only spaces between them, if it can be read two ways."""
        for name in parents:
            words = name.split()
            if len(words) > 1 and all(word in self._nodes for word in words):
                raise ValueError(
                    f"The parent {name!r} could also be the parents {words}. "
                    "Give it a name without spaces."
                )

    def finish(self) -> Parts:
        nodes = self._nodes.values()
        if not nodes:
            raise ValueError("The file declares no variables.")
        if len({node.column.name for node in nodes}) < len(nodes):
            raise ValueError(f"Two variables have the same name in their {LABELS} properties.")
        graph = {node.name: [parent.name for parent in node.parents or []] for node in nodes}
        parents_first(graph)
        parents = [[self.names.codes[parent] for parent in names] for names in graph.values()]
        tables = [_listed_rows(node) for node in nodes]
        strays = [
            (node, table, row)
            for node, table in zip(nodes, tables)
            for row in stray_rows(table)[:1]
        ]
        for node, table, row in strays:
            if not (self._takes_weights and table.sum(axis=1).all()):
                row = table.sum(axis=1).argmin() if self._takes_weights else row
                raise ValueError(f"{_name_row(node, row)} sums to {table[row].sum():.6g}, not 1.")
        if strays:
            node, table, row = strays[0]
            warnings.warn(
                f"{_name_row(node, row)} sums to {table[row].sum():.6g}, not 1. Such rows, in "
                f"{len(strays)} table(s), are taken as weights and divided by their sums.",
                stacklevel=5,
            )
        return [node.column for node in nodes], parents, list(map(_normalised, nodes, tables))


def unsupported(name: str, kind: str) -> ValueError:
    """The error for a node that a discrete Bayesian network cannot hold."""
    return ValueError(
        f"Node {name!r:.80} is of the kind {kind!r:.40}, which cannot be read: a network here has "
        "only discrete chance nodes with tables. Remove it or convert it where the file was made."
    )


def stray_rows(rows: Array) -> Array:
    """The positions of the rows whose sum is further from 1 than rounding explains."""
    errors = np.abs(rows.sum(axis=1) - 1)
    stray = np.flatnonzero(errors > TOLERANCE)
    for places in (2, 3, 4):  # A long row can stray further: eight times 0.13 is 1.04.
        doubted = rows[stray]
        rounded = (doubted == doubted.round(places)).all(axis=1)
        slack = np.count_nonzero(doubted, axis=1) * 0.5 / 10**places + 1e-9
        stray = stray[~(rounded & (errors[stray] <= slack))]
    return stray


def _listed_rows(child: DraftNode) -> Array:
    """Of shape (parents' configurations, states)."""
    if child.parents is None:
        raise ValueError(f"Variable {child.name!r} has no probability block.")
    *sizes, n_states = child.shape
    rows = np.array(child.rows, dtype=np.int64)
    times = np.bincount(rows, minlength=math.prod(sizes))
    if times.max() > 1:
        raise ValueError(f"{_name_row(child, times.argmax())} is given twice.")
    if times.min() == 0 and child.default is None:
        raise ValueError(f"{_name_row(child, times.argmin())} is missing.")
    table = np.empty((len(times), n_states))
    table[:] = child.default or 0.0
    table[rows] = np.reshape(child.values, (-1, n_states))
    return table


def _normalised(child: DraftNode, table: Array) -> Array:
    """The rows divided by their sums, with an axis for each parent."""
    sums = table.sum(axis=1)
    sums[np.abs(sums - 1) < 1e-12] = 1  # A table that we wrote comes back bit for bit.
    table /= sums[:, None]
    # Drop the second state that `spell` gave to each variable with only one.
    real = tuple(slice(member.column.n_states) for member in [*(child.parents or []), child])
    if child.column.n_states < table.shape[1]:
        table[:, 0] = 1
    return np.ascontiguousarray(table.reshape(child.shape)[real])


def _name_row(child: DraftNode, row: np.intp) -> str:
    if not child.parents:
        return f"The table of {child.name!r}"
    codes = np.unravel_index(row, child.shape[:-1])
    labels = (f"{p.name}={list(p.states.codes)[code]}" for p, code in zip(child.parents, codes))
    return f"The row ({', '.join(labels)}) of {child.name!r}"
