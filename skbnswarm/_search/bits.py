"""Between a graph and a particle's bits, one for each of a list of edges."""

from .._graph.cycles import RANK, Walk, repair
from .._graph.families import has_parent, toggle
from .._graph.rules import Rules, may_add
from .._jit import Array, kernel
from .._random import below, shuffle, uniform


@kernel
def read_bits(graph: Array, edges: Array, bits: Array) -> None:
    for slot in range(len(edges)):
        bits[slot] = has_parent(graph[edges[slot, 1]], edges[slot, 0])


@kernel
def place(graph: Array, edges: Array, bits: Array, rules: Rules, walk: Walk) -> None:
    """Make the graph follow the bits as far as the rules allow; the bits then hold what it kept.

    Edges go in at random, so chance picks between two directions and among too many parents.
    """
    n_wanted = 0
    for slot in range(len(edges)):
        if has_parent(graph[edges[slot, 1]], edges[slot, 0]):
            toggle(graph[edges[slot, 1]], edges[slot, 0])
        if bits[slot]:
            walk.wanted[n_wanted] = slot
            n_wanted += 1
    shuffle(walk.random, walk.wanted, n_wanted)
    for slot in walk.wanted[:n_wanted]:
        parent = edges[slot, 0]
        child = edges[slot, 1]
        if may_add(rules, graph[child], parent, child) and not has_parent(graph[parent], child):
            toggle(graph[child], parent)
    repair(graph, rules, walk)
    read_bits(graph, edges, bits)


@kernel
def random_dag(graph: Array, edges: Array, bits: Array, rules: Rules, walk: Walk) -> None:
    """Set these edges to follow a random order, with about one parent per node."""
    ranks = walk.marks[RANK]
    density = min(2 * len(graph) / max(len(edges), 1), 0.5)
    for node in range(len(graph)):
        other = below(walk.random, node + 1)
        ranks[node] = ranks[other]
        ranks[other] = node
    for slot in range(len(edges)):
        forward = ranks[edges[slot, 0]] < ranks[edges[slot, 1]]
        bits[slot] = forward and uniform(walk.random) < density
    place(graph, edges, bits, rules, walk)


@kernel
def copy_bits(source: Array, target: Array) -> None:
    for slot in range(len(source)):
        target[slot] = source[slot]


@kernel
def same_bits(one: Array, other: Array) -> bool:
    differ = False
    for slot in range(len(one)):
        differ |= one[slot] != other[slot]
    return not differ
