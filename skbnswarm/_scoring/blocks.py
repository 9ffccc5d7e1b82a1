"""What one family says about the class of each training row, optionally with that row held out.

A block holds margins: for each row and each other class, that class's log-probability less the
row's own class's. Slot s of a row of class y is class (y + 1 + s) mod C. Rows are sorted by class,
which is the table's last variable, and a block is flat: slot after slot, each over all rows.
"""

import math
from typing import NamedTuple

import numpy as np

from .._counts.smoothing import BACKOFF_STRENGTH, RARE_ROWS, rare_prior
from .._counts.table import Table, find_cells
from .._jit import Array, inline_kernel, kernel, vector_kernel
from .._limits import MAX_PARENTS
from .fastmath import log

_COUNT, _TOTAL, _OTHER, _OWN = range(4)
_F = np.float32
_TILE = 512  # Rows whose cells stay cached while each class is gathered.
_IGNORE = 1e25  # A back-off strength so large that the level's counts change nothing.


class Blocks(NamedTuple):
    """The rows, how to smooth, and scratch space for one thread."""

    table: Table
    class_ends: Array
    relevance: Array  # orders each node's parents
    strength: float  # of back-off; or 0 to use the pseudo-count
    pseudo_count: float
    held_out: bool
    most_removed: float  # of a held-out row's weight: 1 where weights count rows, or all of it
    odd_weights: bool  # whether some row takes out another weight than 1
    variables: Array
    cells: Array
    priors: Array  # for each state of the child
    levels: Array  # counts, their totals and both estimates, for every number of parents
    thetas: Array  # (n_classes,): one row's estimates
    latest: Array  # by cell, the last row for which those were worked out


def make_blocks(
    table: Table,
    relevance: Array,
    smoothing: str | float,
    held_out: bool,
    whole_rows: bool,
    max_cells: int,
) -> Blocks:
    """For a table sorted by class, and families of up to ``max_cells`` cells per class."""
    n_classes = int(table.n_states[-1])
    backoff = isinstance(smoothing, str)
    most_removed = math.inf if whole_rows else 1.0
    return Blocks(
        table,
        np.searchsorted(table.codes[-1], np.arange(n_classes + 1)),
        relevance,
        BACKOFF_STRENGTH if backoff else 0.0,
        0.0 if backoff else float(smoothing),
        held_out,
        most_removed,
        bool(held_out and (np.minimum(table.weights, most_removed) != 1).any()),
        np.empty(MAX_PARENTS + 2, dtype=np.int32),
        np.empty(len(table.weights), dtype=np.uint32),
        np.empty(table.n_states.max()),
        # Each level is at most half the next. The spare cells take rows with unknown values.
        np.empty((4, (2 * max_cells + 2) * n_classes), dtype=np.float32),
        np.empty(n_classes),
        np.zeros(max_cells + 1, dtype=np.uint32),
    )


@kernel
def fill_block(blocks: Blocks, family: Array, child: int, out: Array) -> None:
    """Write the family's block into ``out``.

    Each level lies in ``levels`` after the one with a parent fewer, with the axes child, parents
    from least to most relevant, class. So a level repeats the shape of the one below it.
    """
    table = blocks.table
    variables = blocks.variables
    levels = blocks.levels
    n_classes = len(blocks.class_ends) - 1
    r = table.n_states[child]
    variables[0] = child
    size = 0
    odd_rows = blocks.odd_weights or table.has_gaps[child]
    for slot in range(1, family[0] + 1):
        parent = family[slot]
        odd_rows |= table.has_gaps[parent]
        if table.n_states[parent] > 1:
            size += 1
            place = size
            rank = blocks.relevance[child]
            while place > 1 and rank[variables[place - 1]] >= rank[parent]:
                variables[place] = variables[place - 1]
                place -= 1
            variables[place] = parent
    variables[size + 1] = len(table.n_states) - 1
    n_cells = find_cells(table, variables[: size + 1], 0, blocks.cells)  # for each class

    top = 0
    width = n_classes
    for depth in range(size):
        top = top + r * width
        width = width * table.n_states[variables[size - depth]]
    counts = levels[_COUNT, top : top + (n_cells + 1) * n_classes]
    for cell in range(len(counts)):
        counts[cell] = 0
    for label in range(n_classes):
        start = blocks.class_ends[label]
        stop = blocks.class_ends[label + 1]
        cells = blocks.cells[start:stop]
        weights = table.weights[start:]
        of_class = counts[label:]
        for row in range(len(cells)):
            of_class[cells[row] * np.uint64(n_classes)] += _F(weights[row])
    _estimate(blocks, size, top, width)
    _gather(blocks, levels[_OTHER, top:], levels[_OWN, top:], out)
    if odd_rows:
        _fill_odd_rows(blocks, size, n_cells, out)


@inline_kernel
def _strength(blocks: Blocks, r: int, deepest: bool) -> float:
    """A pseudo-count is one step of back-off, from the uniform distribution to the last level."""
    if blocks.strength:
        return blocks.strength * math.sqrt(r)
    return blocks.pseudo_count * r if deepest else _IGNORE


@inline_kernel
def _root(blocks: Blocks, r: int, state: int, removed: float) -> tuple[float, float]:
    """θ₀, which a held-out row leaves whatever the class, and the state's `rare_prior`."""
    if not blocks.strength:
        return 1 / r, 0.0
    n_classes = len(blocks.class_ends) - 1
    count = -removed
    total = -removed
    for label in range(n_classes):
        count += blocks.levels[_COUNT, state * n_classes + label]
        total += blocks.levels[_TOTAL, label]
    theta = (max(count, 0.0) + 1 / r) / (max(total, 0.0) + 1)
    return theta, rare_prior(RARE_ROWS, count, theta)


@kernel
def _add(source: Array, target: Array, length: int, fresh: bool) -> None:
    for cell in range(length):
        target[cell] = source[cell] + (_F(0) if fresh else target[cell])


@vector_kernel
def _shrink(
    counts: Array,
    totals: Array,
    below: Array,
    out: Array,
    length: int,
    m: float,
    prior: float,
    removed: float,
) -> None:
    for cell in range(length):
        count = max(counts[cell] - _F(removed), _F(0)) + _F(m) * below[cell] + _F(prior)
        total = max(totals[cell] - _F(removed), _F(0)) + _F(m)
        out[cell] = count / (total + _F(prior) / max(below[cell], _F(1e-30)))


@vector_kernel
def _take_logs(values: Array) -> None:
    for cell in range(len(values)):
        values[cell] = log(max(values[cell], _F(1e-37)))


@kernel
def _estimate(blocks: Blocks, size: int, top: int, top_width: int) -> None:
    """Sum the counts down to the class alone, then back off up again, and take logs at the top."""
    n_states = blocks.table.n_states
    variables = blocks.variables
    levels = blocks.levels
    counts = levels[_COUNT]
    totals = levels[_TOTAL]
    r = n_states[variables[0]]
    start = top
    width = top_width
    for depth in range(size, -1, -1):
        for state in range(r):
            _add(counts[start + state * width :], totals[start:], width, state == 0)
        if depth:
            repeats = n_states[variables[size + 1 - depth]]
            width //= repeats
            for part in range(r * repeats):
                below = counts[start - (r - part // repeats) * width :]
                _add(counts[start + part * width :], below, width, part % repeats == 0)
            start -= r * width

    for which in range(_OTHER, _OWN + 1):
        theta = levels[which]
        removed = 1.0 * (which == _OWN and blocks.held_out)
        for state in range(r):
            root, blocks.priors[state] = _root(blocks, r, state, 1.0 * blocks.held_out)
            for label in range(width):
                theta[state * width + label] = root
        below = 0
        start = 0
        part_width = width
        for depth in range(size + 1):
            repeats = n_states[variables[size + 1 - depth]] if depth else 1
            m = _strength(blocks, r, depth == size)
            for part in range(r * repeats):
                at = start + part * part_width
                _shrink(
                    counts[at:],
                    totals[start + part % repeats * part_width :],
                    theta[below + part // repeats * part_width :],
                    theta[at:],
                    part_width,
                    m,
                    blocks.priors[part // repeats],
                    removed,
                )
            part_width *= repeats
            below = start
            start = start + r * part_width
        _take_logs(theta[top:start])
        for label in range(width):
            theta[start + label] = 0


@kernel
def _gather(blocks: Blocks, other_logs: Array, own_logs: Array, out: Array) -> None:
    """Look up each row's margins: three slots at a time, which share the row's cell."""
    n_classes = len(blocks.class_ends) - 1
    n_rows = len(blocks.cells)
    for label in range(n_classes):
        of_class = own_logs[label:]
        end = blocks.class_ends[label + 1]
        for start in range(blocks.class_ends[label], end, _TILE):
            cells = blocks.cells[start : min(start + _TILE, end)]
            for slot in range(0, n_classes - 1, 3):
                second = min(slot + 1, n_classes - 2)
                third = min(slot + 2, n_classes - 2)
                logs1 = other_logs[(label + 1 + slot) % n_classes :]
                logs2 = other_logs[(label + 1 + second) % n_classes :]
                logs3 = other_logs[(label + 1 + third) % n_classes :]
                out1 = out[slot * n_rows + start :]
                out2 = out[second * n_rows + start :]
                out3 = out[third * n_rows + start :]
                for row in range(len(cells)):
                    cell = cells[row] * np.uint64(n_classes)
                    mine = of_class[cell]
                    out1[row] = logs1[cell] - mine
                    if second > slot:
                        out2[row] = logs2[cell] - mine
                        out3[row] = logs3[cell] - mine


@kernel
def _fill_odd_rows(blocks: Blocks, size: int, n_cells: int, out: Array) -> None:
    """Rows that take out another weight than 1, or whose unknown parent ends the back-off."""
    table = blocks.table
    cells = blocks.cells
    n_classes = len(blocks.class_ends) - 1
    n_rows = len(cells)
    child = blocks.variables[0]
    for label in range(n_classes):
        first = blocks.class_ends[label]
        for row in range(first, blocks.class_ends[label + 1]):
            counted = cells[row] < n_cells
            removed = min(table.weights[row], blocks.most_removed) * (counted and blocks.held_out)
            is_usual = counted and (removed == 1 or not blocks.held_out)
            if is_usual or table.codes[child, row] == table.n_states[child]:
                continue
            # Most rows of a class have one weight, and then those of one cell have one block.
            twin = np.int64(blocks.latest[cells[row]])
            has_twin = counted and first <= twin < row and cells[twin] == cells[row]
            if has_twin and table.weights[twin] == table.weights[row]:
                for start in range(0, (n_classes - 1) * n_rows, n_rows):
                    out[start + row] = out[start + twin]
                continue
            blocks.latest[cells[row]] = row
            _estimate_row(blocks, size, row, label, removed)
            for slot in range(n_classes - 1):
                other = label + 1 + slot
                theta = blocks.thetas[other if other < n_classes else other - n_classes]
                out[slot * n_rows + row] = math.log(theta / blocks.thetas[label])


@inline_kernel
def _estimate_row(blocks: Blocks, size: int, row: int, label: int, removed: float) -> None:
    """Fill ``blocks.thetas``, with so much taken out of the counts of the row's own class."""
    table = blocks.table
    thetas = blocks.thetas
    r = table.n_states[blocks.variables[0]]
    state = table.codes[blocks.variables[0], row]
    root, prior = _root(blocks, r, state, removed)
    for other in range(len(thetas)):
        thetas[other] = root
    start = 0
    context = 0
    width = len(thetas)
    for depth in range(size + 1):
        if depth:
            parent = blocks.variables[size + 1 - depth]
            if table.codes[parent, row] == table.n_states[parent]:
                break
            context += table.codes[parent, row] * width
            start = start + r * width
            width = width * table.n_states[parent]
        m = _strength(blocks, r, depth == size)
        counts = blocks.levels[_COUNT, start + state * width + context :]
        totals = blocks.levels[_TOTAL, start + context :]
        for other in range(len(thetas)):
            taken = removed if other == label else 0.0
            count = max(counts[other] - taken, 0.0) + m * thetas[other] + prior
            total = max(totals[other] - taken, 0.0) + m
            thetas[other] *= count / (total * thetas[other] + prior)
