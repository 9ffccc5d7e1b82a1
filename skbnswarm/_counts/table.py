"""Weighted rows stored by column, and dense counts over them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._jit import Array, kernel
from .._jit.intrinsics import times_plus
from .._random import mix

_CHUNK = 2048  # Rows whose cell indices stay in the first-level cache.


class Numbers(NamedTuple):
    """The continuous variables. Among the codes each has a single state, and a gap where NaN."""

    values: Array  # continuous variables by rows
    places: Array  # each variable's row of ``values``, or -1


class Table(NamedTuple):
    """Rows with their weights. A code of ``n_states[v]`` means that v is unknown."""

    codes: Array  # variables by rows
    weights: Array
    n_states: Array
    has_gaps: Array  # whether each variable is ever unknown
    numbers: Any = None  # `Numbers`, if any variable is continuous


def make_table(codes: Array, n_states: Sequence[int] | Array, weights: Array | None) -> Table:
    """Check the codes, since no kernel will, and build a table."""
    n_states = np.asarray(n_states, dtype=np.int64)
    highest = codes.max(axis=1, initial=0)
    if (highest > n_states).any():
        raise ValueError(f"Variable {np.argmax(highest > n_states)} has a code past its states.")
    if weights is None:
        weights = np.ones(codes.shape[1])
    return Table(np.ascontiguousarray(codes), weights, n_states, highest == n_states)


def is_continuous(table: Table) -> Array:
    """For each variable, whether it is."""
    if table.numbers is None:
        return np.zeros(len(table.n_states), dtype=np.bool_)
    return table.numbers.places >= 0


def values_by_node(table: Table) -> Array:
    """The numbers, of shape (n_variables, n_rows), with NaN throughout for a discrete variable."""
    values = np.full(table.codes.shape, np.nan)
    if table.numbers is not None:
        continuous = is_continuous(table)
        values[continuous] = table.numbers.values[table.numbers.places[continuous]]
    return values


def cells_of(table: Table, variables: Sequence[int] | None = None) -> Array:
    """Each one's states or numbers, with NaN where unknown: (n_variables, n_rows).

    A cell takes eight times a code's memory, so ask only for the variables that are needed.
    """
    variables = range(len(table.n_states)) if variables is None else variables
    continuous = is_continuous(table)
    cells = np.empty((len(variables), len(table.weights)))
    for row, variable in zip(cells, variables):
        if continuous[variable]:
            row[:] = table.numbers.values[table.numbers.places[variable]]
        else:
            row[:] = table.codes[variable]
            row[table.codes[variable] == table.n_states[variable]] = np.nan
    return cells


def take_rows(table: Table, rows: Array, weights: Array) -> Table:
    """A table of these rows, with new weights."""
    numbers = table.numbers
    if numbers is not None:
        numbers = numbers._replace(values=numbers.values.take(rows, axis=1))
    return table._replace(codes=table.codes.take(rows, axis=1), weights=weights, numbers=numbers)


def without_blank_rows(table: Table) -> Table:
    """Without the rows that hold no value, unless those are all. They would only dilute draws."""
    if not table.has_gaps.all():
        return table
    kept = np.flatnonzero((table.codes < table.n_states[:, None]).any(axis=0))
    if len(kept) in (0, len(table.weights)):
        return table
    table = take_rows(table, kept, table.weights[kept])
    return make_table(table.codes, table.n_states, table.weights)._replace(numbers=table.numbers)


def take_variables(table: Table, variables: Array) -> Table:
    """A table of these variables, given in rising order."""
    if len(variables) == len(table.n_states):
        return table
    codes, weights, n_states, has_gaps, numbers = table
    if numbers is not None:
        numbers = numbers._replace(places=numbers.places[variables])
    return Table(codes[variables], weights, n_states[variables], has_gaps[variables], numbers)


def row_hashes(table: Table) -> Array:
    """A number for each row that depends only on its values."""
    hashes = np.zeros(len(table.weights), dtype=np.uint64)
    varies = (table.n_states > 1) | table.has_gaps  # A constant must not change the order.
    _hash_rows(table.codes if varies.all() else table.codes[varies], hashes)
    if table.numbers is not None:
        _hash_rows((table.numbers.values + 0.0).view(np.uint64), hashes)  # Adding 0 turns -0 to 0.
    return hashes


def distinct(table: Table) -> Table:
    """Merge equal rows, in an order that depends only on what they hold.

    Everything random draws on this form, so a weight of 3 equals three copies in any order.
    """
    hashes = row_hashes(table)
    order = np.argsort(hashes)
    hashes = hashes[order]
    starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    return take_rows(table, order[starts], np.add.reduceat(table.weights[order], starts))


def thin(
    table: Table, max_rows: int | None, rng: np.random.Generator, long_rows: float = math.inf
) -> Table:
    """About ``max_rows`` rows drawn without replacement, counting a weight as that many rows.

    A table with no more distinct rows than that is kept whole, unless it has over ``long_rows``
    and its copies pass the limit. A sample repeats rows too, so it can then be far shorter.
    """
    if max_rows is None:
        return table
    n_distinct = len(table.weights)
    if n_distinct > max_rows or (n_distinct > long_rows and table.weights.sum() > max_rows):
        return draw_rows(table, max_rows, rng)
    return table


def draw_rows(table: Table, max_rows: int, rng: np.random.Generator) -> Table:
    """About ``max_rows`` of the rows, of which there must be more once weights are counted."""
    copies = np.ceil(np.minimum(table.weights, 2.0**53))
    kept = rng.binomial(copies.astype(np.int64), max_rows / copies.sum())
    kept[0] += not kept.any()
    rows = np.flatnonzero(kept)
    return take_rows(table, rows, kept[rows] * (table.weights[rows] / copies[rows]))


def unit_rows(table: Table, max_rows: int) -> Table:
    """Whole weights written out as copies, if that makes at most ``max_rows`` rows."""
    weights = table.weights
    if weights.sum() > max_rows or weights.max() == 1 or (weights != np.floor(weights)).any():
        return table
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    return take_rows(table, rows, np.ones(len(rows)))


def dense_counts(table: Table, variables: Sequence[int]) -> Array:
    """Summed weights with one axis per variable, skipping rows in which one is unknown."""
    shape = [int(table.n_states[variable]) for variable in variables]
    size = math.prod(shape) + 1
    # In a small table the same cell comes up again and again, and each sum would wait for the last.
    counts = np.zeros((size, 4 if size <= _CHUNK <= len(table.weights) else 1))
    _count(table, np.array(variables, dtype=np.int32), np.empty(_CHUNK, np.uint32), counts)
    return (counts[:-1, 0] if counts.shape[1] == 1 else counts[:-1].sum(axis=1)).reshape(shape)


@kernel
def find_cells(table: Table, variables: Array, start: int, cells: Array) -> int:
    """Fill ``cells`` with the dense index of each row from ``start``; return the number of cells.

    That number is also the index given to a row with an unknown value.
    """
    n_cells = 1
    for row in range(len(cells)):
        cells[row] = 0
    for variable in variables:
        codes = table.codes[variable, start:]
        radix = np.uint32(table.n_states[variable])
        for row in range(len(cells)):
            cells[row] = times_plus(cells[row], radix, codes[row])
        n_cells *= table.n_states[variable]
    for variable in variables:
        if table.has_gaps[variable]:
            codes = table.codes[variable, start:]
            radix = np.uint32(table.n_states[variable])
            for row in range(len(cells)):
                cells[row] = np.uint32(n_cells) if codes[row] == radix else cells[row]
    return n_cells


@kernel
def _count(table: Table, variables: Array, scratch: Array, counts: Array) -> None:
    lanes = np.uint64(counts.shape[1] - 1)
    for start in range(0, len(table.weights), len(scratch)):
        weights = table.weights[start : start + len(scratch)]
        cells = scratch[: len(weights)]
        find_cells(table, variables, start, cells)
        for row in range(len(cells)):
            counts[cells[row], np.uint64(row) & lanes] += weights[row]


@kernel
def _hash_rows(codes: Array, hashes: Array) -> None:
    for variable in range(len(codes)):
        column = codes[variable]
        for row in range(len(hashes)):
            hashes[row] = mix(hashes[row] + np.uint64(column[row]))
