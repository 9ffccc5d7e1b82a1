"""BIC for a linear Gaussian node, with one regression for each combination of discrete parents.

As in bnlearn, a regression's variance is its unbiased estimate. Its log-likelihood is then a
difference between two log-determinants, the parents' and the family's. Each is taken in the order
of the nodes and rounded to a grid, so that equivalent graphs tie exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._counts.moments import least_variance, sum_products
from .._counts.table import Table, find_cells
from .._graph.rules import REQUIRED
from .._jit import Array, inline_kernel, kernel
from .._limits import MAX_PARENTS

MIN_FREEDOM = 3  # Rows past a regression's coefficients. With fewer, the node's marginal serves.
_MAX_PRODUCTS = 2**23  # cells, in the stored sums and in those of one family
_LOG_2PI = math.log(2 * math.pi)


class Gaussians(NamedTuple):
    """The continuous variables, standardised. Their places count from 1, after a constant."""

    values: Array
    places: Array  # by node; 0 for a discrete one
    floors: Array  # by place: the least variance
    constants: Array  # by place: what standardising added to the log-likelihood
    stored: Array  # the sums and products of all rows, then by the states of single variables
    first: Array  # by node: its first state's in ``stored``, or 0 if there was no room
    plain: bool  # whether every node is continuous and always known
    cost: float  # of a parameter
    grid: float
    max_scale: float


class GaussianScratch(NamedTuple):
    """For one thread."""

    nodes: Array  # the family, in order
    members: Array  # the places of the constant and of its continuous nodes
    within: Array  # where the products at hand have each member
    cells: Array
    products: Array
    factor: Array


def make_gaussians(table: Table, cost: float, grid: float, max_scale: float) -> Gaussians:
    numbers = table.numbers
    known = ~np.isnan(numbers.values)
    weights = np.where(known, table.weights, 0)
    totals = weights.sum(axis=1)
    values = np.where(known, numbers.values, 0.0)
    shares = weights / np.where(totals, totals, 1)[:, None]
    sizes = np.abs(values).max(axis=1, initial=np.finfo(float).tiny)  # Squares must not overflow.
    values = values / sizes[:, None]
    values = np.where(known, values - (shares * values).sum(axis=1, keepdims=True), 0)
    scales = np.sqrt((shares * values**2).sum(axis=1))
    scales[scales == 0] = 1
    values /= scales[:, None]
    floors = [least_variance(column[present], 1.0) for column, present in zip(values, known)]

    stored = [sum_products(values, np.zeros(len(table.weights), int), 1, table.weights)]
    first = np.zeros(len(table.n_states), dtype=np.int64)
    n_stored = 1
    for node in np.flatnonzero(numbers.places < 0):
        if (n_stored + table.n_states[node]) * stored[0].size <= _MAX_PRODUCTS:
            n_states = table.n_states[node]
            stored.append(sum_products(values, table.codes[node], n_states, table.weights))
            first[node] = n_stored
            n_stored = n_stored + n_states
    return Gaussians(
        np.vstack([np.ones(len(table.weights)), values]),
        numbers.places + 1,
        np.array([0.0, *floors]),
        np.append(0, totals * (np.log(scales) + np.log(sizes))),
        np.concatenate(stored),
        first,
        bool((numbers.places >= 0).all() and not table.has_gaps.any()),
        cost,
        grid,
        max_scale,
    )


def make_scratch(table: Table) -> GaussianScratch:
    width = MAX_PARENTS + 4
    return GaussianScratch(
        np.empty(width, dtype=np.int32),
        np.empty(width, dtype=np.int64),
        np.empty(width, dtype=np.int64),
        np.empty(len(table.weights), dtype=np.uint32),
        np.empty((_MAX_PRODUCTS // width**2, width, width)),
        np.empty((width, width)),
    )


@kernel
def gaussian_score(
    gaussians: Gaussians,
    scratch: GaussianScratch,
    table: Table,
    family: Array,
    child: int,
    extra: int,
) -> float:
    """The score of a continuous child with these parents, and ``extra`` unless it is negative."""
    nodes = scratch.nodes
    size = 0
    for slot in range(family[0] + 2):
        node = family[slot + 1] if slot < family[0] else child if slot == family[0] else extra
        place = size
        while node >= 0 and place and nodes[place - 1] > node:
            nodes[place] = nodes[place - 1]
            place -= 1
        nodes[place] = node
        size += node >= 0
    members = scratch.members
    n_members = 1
    child_place = 0
    members[0] = 0
    q = 1.0
    n_discrete = 0
    block = 0
    has_gaps = False
    for node in nodes[:size]:
        has_gaps |= table.has_gaps[node]
        if gaussians.places[node]:
            child_place = n_members if node == child else child_place
            members[n_members] = gaussians.places[node]
            n_members += 1
        else:
            q = q * table.n_states[node]
            n_discrete = n_discrete + 1
            block = gaussians.first[node]
    cost = _on_grid(gaussians, gaussians.cost)
    marginal = _marginal(gaussians, table, child) if has_gaps else 0.0
    if q >= len(scratch.products):
        return _on_grid(gaussians, -1e3 * gaussians.stored[0, 0, 0]) - cost * q * n_members
    if has_gaps or n_discrete > (block > 0):
        _sum_family(gaussians, scratch, table, nodes[:size], n_members, int(q))
        products = scratch.products[: int(q)]
    else:
        products = gaussians.stored[block : block + int(q)]
        for member in range(n_members):
            scratch.within[member] = members[member]
    score = -cost * q * n_members
    n_rows = 0.0
    total = 0.0
    squares = 0.0
    at = scratch.within[child_place]
    pooled = 0.0
    if q > 1:
        pooled = _pooled_variance(gaussians, scratch, products, n_members, child_place)
    for cell in range(len(products)):
        sums = products[cell]
        score += _likelihood(gaussians, scratch, sums, n_members, child_place, pooled)
        n_rows = n_rows + sums[0, 0]
        total = total + sums[0, at]
        squares = squares + sums[at, at]
    if has_gaps:  # As for a discrete node, only the gain on the same rows can be compared.
        floor = gaussians.floors[members[child_place]]
        gain = score + 2 * cost - _lone_likelihood(n_rows, total, squares, floor)
        scale = min(gaussians.stored[0, 0, 0] / max(n_rows, 1e-300), gaussians.max_scale)
        score = _on_grid(gaussians, marginal + gain * scale * (size > 1)) - 2 * cost
    return score - _on_grid(gaussians, gaussians.constants[members[child_place]])


@kernel
def _likelihood(
    gaussians: Gaussians,
    scratch: GaussianScratch,
    sums: Array,
    n_members: int,
    child_place: int,
    pooled: float,
) -> float:
    """Of one combination's rows, under their own regression."""
    n_rows = sums[0, 0]
    at = scratch.within[child_place]
    freedom = n_rows - (n_members - 1)
    if freedom < MIN_FREEDOM:
        return _on_grid(gaussians, -0.5 * (n_rows * _LOG_2PI + sums[at, at]))
    score = _on_grid(gaussians, -0.5 * (n_rows * (_LOG_2PI - math.log(freedom)) + freedom))
    for left_out in (-1, child_place):
        log_determinant = _factorise(gaussians, scratch, sums, n_members, left_out)
        part = _on_grid(gaussians, 0.5 * n_rows * log_determinant)
        score += part if left_out == child_place else -part
    least = gaussians.floors[scratch.members[child_place]] * n_rows
    if pooled > least and _unexplained(scratch, sums, n_members, child_place) <= least:
        # An exact fit may be luck, so it is charged one row's error from the whole family.
        variance = pooled / freedom
        return _on_grid(gaussians, -0.5 * (n_rows * (_LOG_2PI + math.log(variance)) + freedom))
    return score


@kernel
def _pooled_variance(
    gaussians: Gaussians,
    scratch: GaussianScratch,
    products: Array,
    n_members: int,
    child_place: int,
) -> float:
    """The residuals' mean square, over the combinations that have their own regression."""
    squares = 0.0
    n_rows = 0.0
    for cell in range(len(products)):
        sums = products[cell]
        if sums[0, 0] - (n_members - 1) >= MIN_FREEDOM:
            _factorise(gaussians, scratch, sums, n_members, child_place)
            squares += _unexplained(scratch, sums, n_members, child_place)
            n_rows += sums[0, 0]
    return squares / max(n_rows, 1.0)


@kernel
def _unexplained(scratch: GaussianScratch, sums: Array, n_members: int, child_place: int) -> float:
    """The child's squared residuals, when ``factor`` holds its parents'."""
    factor = scratch.factor
    within = scratch.within
    size = n_members - 1
    left = sums[within[child_place], within[child_place]]
    for column in range(size):
        value = sums[within[child_place], within[column + (child_place <= column)]]
        for k in range(column):
            value -= factor[size, k] * factor[column, k]
        factor[size, column] = value = value * factor[column, column]
        left -= value * value
    return left


@kernel
def _factorise(
    gaussians: Gaussians, scratch: GaussianScratch, sums: Array, n_members: int, left_out: int
) -> float:
    """Put the Cholesky factor of the members' products in ``factor``; return their log-determinant.

    The diagonal holds its reciprocals.
    """
    factor = scratch.factor
    within = scratch.within
    size = 0
    product = 1.0
    total = 0.0
    for member in range(n_members):
        if member == left_out:
            continue
        left = sums[within[member], within[member]]
        for column in range(size):
            value = sums[within[member], within[column + (0 <= left_out <= column)]]
            for k in range(column):
                value -= factor[size, k] * factor[column, k]
            factor[size, column] = value = value * factor[column, column]
            left -= value * value
        left = max(left, gaussians.floors[scratch.members[member]] * sums[0, 0])
        factor[size, size] = 1 / math.sqrt(left)
        product = product * left
        size = size + 1
        if size % 8 == 0:  # Before the product can overflow.
            total += math.log(product)
            product = 1.0
    return total + math.log(product)


@kernel
def _sum_family(
    gaussians: Gaussians,
    scratch: GaussianScratch,
    table: Table,
    nodes: Array,
    n_members: int,
    q: int,
) -> None:
    """The members' products by combination, over the rows in which the whole family is known."""
    cells = scratch.cells
    values = gaussians.values
    members = scratch.members
    find_cells(table, nodes, 0, cells)  # A continuous node has one state: known.
    products = scratch.products
    for one in range(n_members):
        scratch.within[one] = one
        for other in range(one + 1):
            for cell in range(q + 1):
                products[cell, one, other] = 0
    for row in range(len(cells)):
        sums = products[cells[row]]
        for one in range(n_members):
            weighted = table.weights[row] * values[members[one], row]
            for other in range(one + 1):
                sums[one, other] += weighted * values[members[other], row]
    for one in range(n_members):
        for other in range(one):
            for cell in range(q):
                products[cell, other, one] = products[cell, one, other]


@kernel
def _marginal(gaussians: Gaussians, table: Table, child: int) -> float:
    """The child's log-likelihood with no parents, over all the rows in which it is known."""
    place = gaussians.places[child]
    n_rows = 0.0
    for row in range(len(table.weights)):
        n_rows += table.weights[row] * (table.codes[child, row] == 0)
    sums = gaussians.stored[0]
    return _lone_likelihood(n_rows, sums[0, place], sums[place, place], gaussians.floors[place])


@kernel
def _lone_likelihood(n_rows: float, total: float, squares: float, floor: float) -> float:
    if n_rows - 1 < MIN_FREEDOM:
        return -0.5 * (n_rows * _LOG_2PI + squares)
    variance = max(squares - total * total / n_rows, floor * n_rows) / (n_rows - 1)
    return -0.5 * (n_rows * (_LOG_2PI + math.log(variance)) + n_rows - 1)


# The next four take a scorer's ``gaussian``: numba drops a branch on an argument that is None.
@inline_kernel
def is_gaussian(gaussian: Any, node: int) -> bool:
    if gaussian is None:
        return False
    return gaussian[0].places[node] > 0


@inline_kernel
def is_linear(gaussian: Any) -> bool:
    """Whether every node is continuous and always known, as the two shortcuts below need."""
    if gaussian is None:
        return False
    return gaussian[0].plain


@kernel
def rank_additions(gaussian: Any, family: Array, child: int, extras: Array, out: Array) -> None:
    """From one factor, numbers that rise with the gain from each extra, and share its sign."""
    if gaussian is None:
        return
    gaussians, scratch = gaussian
    sums = gaussians.stored[0]
    factor = scratch.factor
    size = family[0] + 1
    _factorise_family(gaussians, scratch, family, child)
    n_rows = sums[0, 0]
    child_place = gaussians.places[child]
    freedom = sums[0, 0] - size
    if freedom - 1 < MIN_FREEDOM:
        for index in range(len(extras)):
            out[index] = -np.inf
        return
    unexplained = 1 / factor[size, size] ** 2
    solved = factor[size + 1]
    cost = gaussians.cost - 0.5 * (n_rows * math.log(1 - 1 / freedom) + 1)
    break_even = math.exp(-2 * cost / n_rows)
    least_share = gaussians.floors[child_place] * n_rows / unexplained
    for index in range(len(extras)):
        place = gaussians.places[extras[index]]
        variance = sums[place, place]
        covariance = sums[place, child_place]
        for column in range(size):
            value = sums[scratch.within[column], place]
            for k in range(column):
                value -= solved[k] * factor[column, k]
            solved[column] = value = value * factor[column, column]
            variance -= value * value
            covariance -= value * factor[size, column]
        variance = max(variance, gaussians.floors[place] * n_rows)
        share = max(1 - covariance * covariance / (variance * unexplained), least_share)
        out[index] = break_even - share


@kernel
def find_weakest(gaussian: Any, family: Array, child: int, status: Array) -> int:
    """The slot of the parent that is missed least, among those that the rules do not require."""
    if gaussian is None:
        return 0
    gaussians, scratch = gaussian
    factor = scratch.factor
    size = family[0] + 1
    _factorise_family(gaussians, scratch, family, child)
    inverse = factor[size + 1]  # One column of the factor's inverse.
    weakest = 1
    least = np.inf
    for slot in range(1, size):
        slope = spread = 0.0
        for row in range(slot, size):
            value = 1.0 if row == slot else 0.0
            for k in range(slot, row):
                value -= factor[row, k] * inverse[k]
            inverse[row] = value = value * factor[row, row]
            slope = slope + value * factor[size, row]
            spread = spread + value * value
        if slope * slope < least * spread and status[family[slot]] != REQUIRED:
            weakest = slot
            least = slope * slope / spread
    return weakest


@inline_kernel
def _factorise_family(
    gaussians: Gaussians, scratch: GaussianScratch, family: Array, child: int
) -> None:
    """With the constant first and the child last."""
    for member in range(family[0] + 2):
        node = family[member] if member <= family[0] else child
        scratch.members[member] = scratch.within[member] = gaussians.places[node] if member else 0
    _factorise(gaussians, scratch, gaussians.stored[0], family[0] + 2, -1)


@inline_kernel
def _on_grid(gaussians: Gaussians, value: float) -> float:
    return np.rint(value / gaussians.grid) * gaussians.grid
