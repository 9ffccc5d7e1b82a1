"""The constraints on a graph. Every search adds and removes edges through these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._jit import Array, inline_kernel
from .families import make_graph

FORBIDDEN, FREE, REQUIRED = range(3)


class Rules(NamedTuple):
    status: Array  # children by parents
    n_states: Array
    max_parents: int
    max_cells: float  # no search builds a table larger than this


def make_rules(
    n_states: Array,
    max_parents: int,
    max_cells: float,
    required: Sequence[tuple[int, int]] = (),
    forbidden: Sequence[tuple[int, int]] = (),
    continuous: Array | None = None,
) -> Rules:
    """Rules from ``(parent, child)`` edges. The required ones must form a graph that fits."""
    status = np.full((len(n_states), len(n_states)), FREE, dtype=np.int8)
    np.fill_diagonal(status, FORBIDDEN)
    continuous = np.zeros(len(n_states), dtype=np.bool_) if continuous is None else continuous
    constant = (n_states < 2) & ~continuous
    status[constant] = status[:, constant] = FORBIDDEN  # It tells nothing.
    status[np.ix_(~continuous, continuous)] = FORBIDDEN
    for node in np.flatnonzero(n_states * n_states.max(initial=0) > max_cells):
        status[node, n_states * n_states[node] > max_cells] = FORBIDDEN
    for parent, child in forbidden:
        status[child, parent] = FORBIDDEN
    for parent, child in required:
        status[child, parent] = REQUIRED
        status[parent, child] = FORBIDDEN
    return Rules(status, n_states, max(0, min(max_parents, len(n_states) - 1)), float(max_cells))


def required_graph(rules: Rules) -> Array:
    """The smallest graph that the rules allow."""
    children, parents = np.nonzero(rules.status == REQUIRED)
    return make_graph(len(rules.status), rules.max_parents, zip(parents, children))


def free_edges(rules: Rules, among: Array | None = None) -> Array:
    """The edges that a search may set or clear, as rows of ``(parent, child)``."""
    free = rules.status == FREE
    children, parents = np.nonzero(free if among is None else free & among)
    return np.column_stack([parents, children]).astype(np.int32)


@inline_kernel
def may_add(rules: Rules, family: Array, parent: int, child: int) -> bool:
    """Whether the child, with this family, may take one more parent. Cycles are not checked."""
    if rules.status[child, parent] != FREE or family[0] >= rules.max_parents:
        return False
    cells = float(rules.n_states[child] * rules.n_states[parent])
    for slot in range(1, family[0] + 1):
        if family[slot] == parent:
            return False
        cells *= rules.n_states[family[slot]]
    return cells <= rules.max_cells


@inline_kernel
def may_remove(rules: Rules, parent: int, child: int) -> bool:
    return rules.status[child, parent] != REQUIRED
