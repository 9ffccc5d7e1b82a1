"""A graph is one row per node, its family: the number of parents, then those parents, sorted."""

from collections.abc import Iterable

import numpy as np

from .._jit import Array, inline_kernel, int64, kernel
from .._random import mix


def make_graph(n_nodes: int, max_parents: int, edges: Iterable[tuple[int, int]] = ()) -> Array:
    """A graph with these ``(parent, child)`` edges and room for ``max_parents`` per node."""
    graph = np.zeros((n_nodes, max_parents + 2), dtype=np.int32)
    for parent, child in sorted(set(edges)):
        graph[child, 0] += 1
        graph[child, graph[child, 0]] = parent
    return graph


def parent_lists(graph: Array) -> list[list[int]]:
    return [family[1 : family[0] + 1] for family in graph.tolist()]


@inline_kernel
def has_parent(family: Array, parent: int) -> bool:
    for slot in range(1, family[0] + 1):
        if family[slot] == parent:
            return True
    return False


@kernel
def toggle(family: Array, parent: int) -> None:
    """Add the parent, or remove it if it is there."""
    size = family[0]
    slot = 1
    while slot <= size and family[slot] < parent:
        slot += 1
    if slot <= size and family[slot] == parent:
        while slot < size:
            family[slot] = family[slot + 1]
            slot += 1
        family[size] = 0
        family[0] = size - 1
    else:
        family[0] = size + 1
        while size >= slot:
            family[size + 1] = family[size]
            size -= 1
        family[slot] = parent


@kernel
def copy_family(source: Array, target: Array) -> None:
    for slot in range(len(source)):
        target[slot] = source[slot]


@kernel
def copy_graph(source: Array, target: Array) -> None:
    for node in range(len(source)):
        for slot in range(source.shape[1]):
            target[node, slot] = source[node, slot]


@inline_kernel
def same_family(one: Array, other: Array) -> bool:
    for slot in range(one[0] + 1):
        if one[slot] != other[slot]:
            return False
    return True


@inline_kernel
def family_key(family: Array, child: int) -> np.uint64:
    """A hash to which each parent adds ``mix(parent)``, so that a neighbour's is one sum away."""
    key = mix(int64(-1 - child))
    for slot in range(1, family[0] + 1):
        key += mix(family[slot])
    return key
