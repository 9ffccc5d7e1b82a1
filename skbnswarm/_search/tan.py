"""The tree of tree-augmented naive Bayes: the heaviest one that the rules allow."""

import numpy as np

from .._graph.families import make_graph
from .._graph.rules import FORBIDDEN, REQUIRED, Rules
from .._jit import Array, kernel


def search(weights: Array, rules: Rules, root: int | None) -> Array:
    """Chow and Liu's spanning tree, or Edmonds' maximum branching where direction matters.

    The root, if given, takes no parent.
    """
    n_nodes = len(weights)
    status = rules.status
    allowed = status != FORBIDDEN
    required = status == REQUIRED
    if rules.max_parents < 1:
        return make_graph(n_nodes, rules.max_parents)
    if not required.any() and (allowed == allowed.T).all():
        parents = np.full(n_nodes, -1)
        _prim(weights, allowed, root or 0, parents, np.full(n_nodes, -np.inf))
    else:
        allowed &= required | ~required.any(axis=1, keepdims=True)
        if root is not None:
            allowed[root] &= required[root]
        bonus = np.abs(weights).sum() + 1  # One required edge outweighs all the others.
        # One more node stands for having no parent, at a small cost so that ties make a tree.
        gains = np.full((n_nodes + 1, n_nodes + 1), -np.inf)
        gains[:-1, :-1] = np.where(allowed, weights + bonus * required, -np.inf)
        gains[:-1, -1] = -1e-9
        parents = edmonds(gains)[:-1]
    edges = [(p, child) for child, p in enumerate(parents.tolist()) if 0 <= p < n_nodes]
    return make_graph(n_nodes, rules.max_parents, edges)


@kernel
def _prim(weights: Array, allowed: Array, root: int, parents: Array, reach: Array) -> None:
    """``reach`` is each node's heaviest link to the tree so far, or NaN once it is in."""
    node = root
    while node >= 0:
        reach[node] = np.nan
        following = -1
        for other in range(len(reach)):
            if not np.isnan(reach[other]):
                if allowed[node, other] and weights[node, other] > reach[other]:
                    reach[other] = weights[node, other]
                    parents[other] = node
                if following < 0 or reach[other] > reach[following]:
                    following = other
        node = following


def edmonds(gains: Array) -> Array:
    """Each node's parent in the heaviest tree out of the last node; gains are child by parent.

    Each group of nodes takes its best edge from outside. A cycle of groups becomes one group, in
    which an edge is worth what it gains over the edge of the cycle that it would replace.
    """
    size = len(gains)
    group = np.arange(size)
    offers = {node: (gains[node], np.full(size, node)) for node in range(size - 1)}
    chosen: dict[int, tuple[int, int, float]] = {}  # by group: parent, child, gain
    inside: dict[int, int] = {}  # the group that each group became part of
    waiting = list(offers)
    n_groups = size
    while waiting:
        current = waiting.pop()
        worth, children = offers[current]
        parent = int(np.argmax(np.where(group == current, -np.inf, worth)))
        chosen[current] = parent, int(children[parent]), worth[parent]
        cycle = [current]
        above = int(group[parent])
        while above in chosen and above != current:
            cycle.append(above)
            above = int(group[chosen[above][0]])
        if above == current:
            worths = np.array([offers[part][0] - chosen[part][2] for part in cycle])
            entries = np.array([offers.pop(part)[1] for part in cycle])
            offers[n_groups] = worths.max(axis=0), entries[worths.argmax(axis=0), np.arange(size)]
            inside.update(dict.fromkeys(cycle, n_groups))
            group[np.isin(group, cycle)] = n_groups
            waiting.append(n_groups)
            n_groups += 1
    parents = np.full(size, -1)
    entered = set()
    for current in sorted(chosen, reverse=True):
        if current not in entered:
            parent, part, _ = chosen[current]
            parents[part] = parent
            while part != current:
                entered.add(part)
                part = inside[part]
    return parents
