"""Tables of what a model leaves unexplained, and how much a network of them would explain.

A table backs off over a node and then over each of its parents. With g and h summed over the rows
of a cell, where g is the negative gradient of a row's loss and h is its Hessian diagonal,

    value(cell) = (g + m * value(the cell with one column fewer)) / (h + m).

A row's *held-out* value takes its own g and h out at every level. Level d is over d columns.
"""

from typing import Any, NamedTuple

import numpy as np

from .._graph.families import copy_family, make_graph, same_family
from .._jit import Array, kernel, vector_kernel

_F = np.float32
MAX_WEIGHT = 2.0
ANCHOR, TRIAL = range(2)


class Axes(NamedTuple):
    """One network's columns. Every array but the codes is (n_nodes,)."""

    codes: Array  # (n_nodes, n_rows), uint16
    n_bins: Array
    signs: Array  # +1 or -1 where a table must be monotone, and otherwise 0
    n_ordered: Array  # the first bins, which such a sign applies to


class Targets(NamedTuple):
    """What the tables are fitted to, in single precision."""

    gradients: Array  # (n_outputs, n_rows), negated and weighted
    hessians: Array  # (n_outputs, n_rows), weighted
    removed: Array  # (n_rows,): the share of a row's weight that is held out with it


class Levels(NamedTuple):
    """The table that is being built, and scratch space for one thread."""

    axes: Axes
    targets: Targets
    strength: float  # m
    keep_values: bool  # A search needs the cells' own values only to make them monotone.
    nodes: Array  # (n_levels - 1,): the column that each level adds
    cells: Array  # (n_levels, n_rows)
    held_out: Array  # (n_levels, n_outputs, n_rows)
    values: Array  # (n_levels, n_outputs, max_cells)
    sums: Array  # (max_cells, 2): g and h
    pools: Array  # (3, the most bins): each pool's value, weight and end


def make_levels(
    axes: Axes, targets: Targets, strength: float, max_parents: int, max_cells: int, keep: bool
) -> Levels:
    n_levels = max_parents + 2
    n_outputs, n_rows = targets.gradients.shape
    keep_values = bool(keep or axes.signs.any())
    return Levels(
        axes,
        targets,
        strength,
        keep_values,
        np.zeros(n_levels - 1, dtype=np.int64),
        np.zeros((n_levels, n_rows), dtype=np.uint32),
        np.zeros((n_levels, n_outputs, n_rows), dtype=_F),
        np.zeros((n_levels, n_outputs, max_cells if keep_values else 1)),
        np.empty((max_cells, 2)),
        np.empty((3, axes.n_bins.max())),
    )


@kernel
def add_level(levels: Levels, depth: int, node: int) -> None:
    """Build level ``depth + 1`` from level ``depth`` and one more column."""
    levels.nodes[depth] = node
    n_cells = 1
    for level in range(depth + 1):
        n_cells *= levels.axes.n_bins[levels.nodes[level]]
    cells = levels.cells[depth + 1]
    lower_cells = levels.cells[depth]
    codes = levels.axes.codes[node]
    radix = np.uint32(levels.axes.n_bins[node])
    for row in range(len(cells)):
        cells[row] = lower_cells[row] * radix + codes[row]
    sums = levels.sums
    for output in range(len(levels.targets.gradients)):
        gradients = levels.targets.gradients[output]
        hessians = levels.targets.hessians[output]
        for cell in range(n_cells):
            sums[cell, 0] = 0
            sums[cell, 1] = 0
        for row in range(len(cells)):
            sums[cells[row], 0] += gradients[row]
            sums[cells[row], 1] += hessians[row]
        if levels.keep_values:
            _fill_values(levels, depth, output, n_cells)
        _hold_out(levels, depth, output)


@vector_kernel
def _hold_out(levels: Levels, depth: int, output: int) -> None:
    cells = levels.cells[depth + 1]
    gradients = levels.targets.gradients[output]
    hessians = levels.targets.hessians[output]
    removed = levels.targets.removed
    lower = levels.held_out[depth, output]
    out = levels.held_out[depth + 1, output]
    strength = _F(levels.strength)
    sums = levels.sums
    for row in range(len(cells)):
        gradient = _F(sums[cells[row], 0]) - removed[row] * gradients[row]
        hessian = _F(sums[cells[row], 1]) - removed[row] * hessians[row]
        out[row] = (gradient + strength * lower[row]) / (hessian + strength)


@kernel
def _fill_values(levels: Levels, depth: int, output: int, n_cells: int) -> None:
    """Each cell's value. Cells that are pooled to be monotone get their pool's sums."""
    axes = levels.axes
    sums = levels.sums
    lower = levels.values[depth, output]
    values = levels.values[depth + 1, output]
    radix = axes.n_bins[levels.nodes[depth]]
    for cell in range(n_cells):
        sums[cell, 1] += levels.strength
        values[cell] = (sums[cell, 0] + levels.strength * lower[cell // radix]) / sums[cell, 1]
    stride = n_cells
    for level in range(depth + 1):
        node = levels.nodes[level]
        span = stride
        stride //= axes.n_bins[node]
        for outer in range(0, n_cells if axes.signs[node] else 0, span):
            for start in range(outer, outer + stride):
                _pool_violators(levels, values, node, start, stride)
    for cell in range(n_cells):
        sums[cell, 0] = values[cell] * sums[cell, 1] - levels.strength * lower[cell // radix]
        sums[cell, 1] -= levels.strength


@kernel
def _pool_violators(levels: Levels, values: Array, node: int, start: int, stride: int) -> None:
    """Isotonic regression along one line of a table."""
    means = levels.pools[0]
    weights = levels.pools[1]
    ends = levels.pools[2]
    n_pools = 0
    for place in range(levels.axes.n_ordered[node]):
        mean = values[start + place * stride]
        weight = levels.sums[start + place * stride, 1]
        while n_pools and levels.axes.signs[node] * (means[n_pools - 1] - mean) > 0:
            n_pools -= 1
            mean = (mean * weight + means[n_pools] * weights[n_pools]) / (weight + weights[n_pools])
            weight += weights[n_pools]
        means[n_pools] = mean
        weights[n_pools] = weight
        ends[n_pools] = place
        n_pools += 1
    pool = 0
    for place in range(levels.axes.n_ordered[node]):
        pool += place > ends[pool]
        values[start + place * stride] = means[pool]
        levels.sums[start + place * stride, 1] = weights[pool]


class ResidualFitness(NamedTuple):
    """The fall in the loss's quadratic model, in nats, under one network: the anchor.

    Another graph swaps only its changed tables. Each new one takes the weight that suits what the
    others leave.
    """

    levels: Levels
    anchor: Array
    ranks: Array  # (n_nodes, n_nodes): a child backs off over its parents in the order of these
    blocks: Array  # (n_nodes, n_outputs, n_rows): the held-out values of the anchor's tables
    weights: Array  # (n_nodes,)
    left: Array  # (2, n_outputs, n_rows): the gradients that the anchor and a trial leave
    total: Array  # (1,): the anchor's fitness
    ridge: float  # on the square of a weight
    table_cost: float  # for a weight of 1


def make_residual_fitness(levels: Levels, ridge: float, table_cost: float) -> ResidualFitness:
    n_nodes = len(levels.axes.n_bins)
    gradients = levels.targets.gradients
    return ResidualFitness(
        levels,
        make_graph(n_nodes, len(levels.nodes) - 1),
        np.tile(np.arange(n_nodes), (n_nodes, 1)),
        np.zeros((n_nodes, *gradients.shape), dtype=_F),
        np.zeros(n_nodes),
        np.array([gradients, gradients]),
        np.zeros(1),
        ridge,
        table_cost,
    )


@vector_kernel
def _slope_and_curvature(block: Array, left: Array, hessians: Array) -> tuple[Any, Any]:
    slope = _F(0)
    curvature = _F(0)
    for output in range(len(block)):
        for row in range(block.shape[1]):
            slope += block[output, row] * left[output, row]
            curvature += block[output, row] * block[output, row] * hessians[output, row]
    return slope, curvature


@kernel
def best_weight(fitness: ResidualFitness, depth: int, which: int) -> tuple[float, float]:
    """For the table at this level, its weight and what that gains."""
    levels = fitness.levels
    slope, curvature = _slope_and_curvature(
        levels.held_out[depth], fitness.left[which], levels.targets.hessians
    )
    slope -= fitness.table_cost
    curvature += fitness.ridge
    weight = min(max(slope / curvature, 0.0), MAX_WEIGHT)
    return weight, weight * (slope - weight * curvature / 2)


@vector_kernel
def _subtract(source: Array, weight: float, block: Array, hessians: Array, out: Array) -> None:
    for output in range(len(block)):
        for row in range(block.shape[1]):
            step = _F(weight) * block[output, row]
            out[output, row] = source[output, row] - step * hessians[output, row]


@kernel
def take_table(fitness: ResidualFitness, node: int, depth: int, which: int) -> float:
    """Add the table at this level to the anchor or the trial, and return its gain."""
    levels = fitness.levels
    weight, gain = best_weight(fitness, depth, which)
    block = levels.held_out[depth]
    _subtract(fitness.left[which], weight, block, levels.targets.hessians, fitness.left[which])
    if which == ANCHOR:
        fitness.weights[node] = weight
        _subtract(block, 0.0, block, block, fitness.blocks[node])  # a copy
    return gain


@kernel
def evaluate_residuals(fitness: ResidualFitness, graph: Array, keep: bool) -> float:
    levels = fitness.levels
    hessians = levels.targets.hessians
    total = fitness.total[0]
    which = ANCHOR if keep else TRIAL
    source = fitness.left[ANCHOR]
    for node in range(len(graph)):
        if not same_family(graph[node], fitness.anchor[node]):
            weight = fitness.weights[node]
            slope, curvature = _slope_and_curvature(fitness.blocks[node], source, hessians)
            total -= weight * (
                slope - fitness.table_cost + weight * (curvature - fitness.ridge) / 2
            )
            _subtract(source, -weight, fitness.blocks[node], hessians, fitness.left[which])
            source = fitness.left[which]
    for node in range(len(graph)):
        family = graph[node]
        if not same_family(family, fitness.anchor[node]):
            ranks = fitness.ranks[node]
            add_level(levels, 0, node)
            for depth in range(1, family[0] + 1):
                for parent in family[1 : family[0] + 1]:
                    n_before = 0
                    for other in family[1 : family[0] + 1]:
                        n_before += ranks[other] < ranks[parent]
                    if n_before == depth - 1:
                        add_level(levels, depth, parent)
            total += take_table(fitness, node, family[0] + 1, which)
            if keep:
                copy_family(family, fitness.anchor[node])
    if keep:
        fitness.total[0] = total
    return total
