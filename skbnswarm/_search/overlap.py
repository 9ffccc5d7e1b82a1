"""How a graph's possible edges are divided among the nodes' swarms."""

import numpy as np

from .._jit import Array
from .bits import read_bits

OVERLAPS = ("none", "endpoints", "neighbours")
NONE, ENDPOINTS, NEIGHBOURS = range(3)


def divide_edges(edges: Array, start: Array, overlap: int) -> Array:
    """Rows of (swarm, position among the edges), for edges of shape (n_edges, 2)."""
    swarms = edges[:, 1:] if overlap == NONE else edges
    if overlap == NEIGHBOURS:
        swarms = np.hstack([edges, _choose_neighbours(edges, start)[edges]])
    positions = np.arange(len(edges)).repeat(swarms.shape[1])
    return np.column_stack([swarms.ravel(), positions])


def _choose_neighbours(edges: Array, start: Array) -> Array:
    """By node, the other end of its first edge in the start, or else of its first possible one."""
    in_start = np.empty(len(edges), dtype=np.bool_)
    read_bits(start, edges, in_start)
    ranked = edges[np.argsort(~in_start, kind="stable")]
    nodes, first = np.unique(ranked, return_index=True)
    neighbours = np.arange(len(start))
    neighbours[nodes] = ranked[:, ::-1].ravel()[first]
    return neighbours
