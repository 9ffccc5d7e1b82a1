"""Find and break cycles, and put nodes in order."""

from typing import NamedTuple

import numpy as np

from .._jit import Array, kernel
from .._random import below, stream
from .families import toggle
from .rules import Rules, may_remove

_NEW = -1
_DONE = -2
# The rows of `Walk.marks`: the path being walked, each node's depth on it, its next parent to
# visit, the nodes to start paths from, and each node's place in a random order.
_PATH, _DEPTH, _CURSOR, _ROOT, RANK = range(5)


class Walk(NamedTuple):
    """One thread's random stream, and scratch space for walking a graph."""

    random: Array
    order: Array  # after `repair`: the nodes, parents first
    marks: Array
    wanted: Array  # the slots of the edges that a particle asks for


def make_walk(n_nodes: int, n_edges: int, rng: np.random.Generator) -> Walk:
    return Walk(
        stream(rng),
        np.arange(n_nodes, dtype=np.int32),
        np.empty((RANK + 1, n_nodes), dtype=np.int32),
        np.empty(n_edges, dtype=np.int32),
    )


@kernel
def repair(graph: Array, rules: Rules, walk: Walk) -> int:
    """Break each cycle at a random edge that is not required; return how many were removed.

    One depth-first walk up the parents, which also leaves a topological order in ``walk.order``,
    as close as it can be to the order that was there.
    """
    path = walk.marks[_PATH]
    depth_of = walk.marks[_DEPTH]
    cursor = walk.marks[_CURSOR]
    roots = walk.marks[_ROOT]
    for node in range(len(graph)):
        depth_of[node] = _NEW
        roots[node] = walk.order[node]
    n_done = n_removed = 0
    for root in roots:
        if depth_of[root] == _DONE:
            continue
        path[0] = root
        depth_of[root] = 0
        cursor[root] = 1
        top = 0
        while top >= 0:
            node = path[top]
            if cursor[node] > graph[node, 0]:
                depth_of[node] = _DONE
                walk.order[n_done] = node
                n_done += 1
                top -= 1
                continue
            parent = graph[node, cursor[node]]
            if depth_of[parent] == _DONE:
                cursor[node] += 1
            elif depth_of[parent] == _NEW:
                top += 1
                path[top] = parent
                depth_of[parent] = top
                cursor[parent] = 1
            else:
                # Each node from the parent to the top points, by its cursor, to the next.
                cut = depth_of[parent] + below(walk.random, top - depth_of[parent] + 1)
                child = path[cut]
                if may_remove(rules, graph[child, cursor[child]], child):
                    toggle(graph[child], graph[child, cursor[child]])
                    n_removed += 1
                    while top > cut:
                        depth_of[path[top]] = _NEW
                        top -= 1
    return n_removed


@kernel
def find_ancestors(graph: Array, order: Array, ancestors: Array) -> None:
    """Fill one bit set per node with the node and its ancestors, given a topological order."""
    for node in order:
        mask = ancestors[node]
        for word in range(len(mask)):
            mask[word] = 0
        mask[node // 64] = 1 << (node % 64)
        for slot in range(1, graph[node, 0] + 1):
            inherited = ancestors[graph[node, slot]]
            for word in range(len(mask)):
                mask[word] |= inherited[word]
