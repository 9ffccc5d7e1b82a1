"""Equivalence classes of graphs, and distances between graphs."""

from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import Any

from .._estimators.constraints import find_edges, find_tiers
from .._graph.order import parents_first
from .._network.edge_lists import edge_pairs
from .._network.network import BayesianNetwork

Edge = tuple[Hashable, Hashable]


class _ClassEdges(list[Edge]):
    """What `cpdag` returns. With every direction known, a plain list would pass for one graph."""


def cpdag(
    graph: Any, *, required_edges: Any = None, forbidden_edges: Any = None, tiers: Any = None
) -> list[Edge]:
    """Give the equivalence class of a graph: what data and your knowledge tell of its directions.

    Parameters
    ----------
    graph : BayesianNetwork, list of (parent, child) or DataFrame
        A graph without cycles.
    required_edges, forbidden_edges, tiers : optional
        As in the learners. The directions that they fix are kept, with all that follow from them.

    Returns
    -------
    list of tuple
        Every edge, followed by its reverse if an equivalent graph has it the other way round.

    Examples
    --------
    >>> from skbnswarm.metrics import cpdag
    >>> cpdag([("a", "b")])
    [('a', 'b'), ('b', 'a')]
    >>> cpdag([("a", "c"), ("b", "c")])
    [('a', 'c'), ('b', 'c')]
    >>> cpdag([("a", "b"), ("b", "c")], required_edges=[("a", "b")])
    [('a', 'b'), ('b', 'c')]
    """
    edges = edge_pairs(graph)
    known = _known_directions(graph, edges, required_edges, forbidden_edges, tiers)
    compelled = _compelled_parents(edges, known)
    result = _ClassEdges()
    for parent, child in edges:
        result.append((parent, child))
        if parent not in compelled[child]:
            result.append((child, parent))
    return result


def structural_hamming_distance(learned: Any, true: Any, *, on: str = "cpdag") -> int:
    """Count the pairs of nodes that two graphs join differently.

    A missing edge, an extra edge and an edge with another direction each count once.

    Parameters
    ----------
    learned, true : BayesianNetwork, list of (parent, child) or DataFrame
        Graphs without cycles, or classes from `cpdag`, which are compared as they are.
    on : {"cpdag", "dag", "skeleton"}, default="cpdag"
        Compare their equivalence classes, their edges as they are, or their edges undirected.

    Returns
    -------
    int

    Examples
    --------
    >>> from skbnswarm.metrics import structural_hamming_distance
    >>> structural_hamming_distance([("a", "b")], [("b", "a"), ("b", "c")])
    1
    >>> structural_hamming_distance([("a", "b")], [("b", "a"), ("b", "c")], on="dag")
    2
    """
    return len({frozenset(link) for link in _links(learned, on) ^ _links(true, on)})


def edge_precision_recall(learned: Any, true: Any, *, on: str = "skeleton") -> tuple[float, float]:
    """Give the share of learned edges that are true, and of true edges that were learned.

    Parameters
    ----------
    learned, true : BayesianNetwork, list of (parent, child) or DataFrame
        Graphs without cycles, or classes from `cpdag`, which are compared as they are.
    on : {"skeleton", "cpdag", "dag"}, default="skeleton"
        What must match: an edge's ends, also its direction in the equivalence class, or also its
        direction as given.

    Returns
    -------
    precision, recall : float
        A share of no edges is 1.

    Examples
    --------
    >>> from skbnswarm.metrics import edge_precision_recall
    >>> edge_precision_recall([("a", "b")], [("b", "a"), ("b", "c")])
    (1.0, 0.5)
    """
    found = _links(learned, on)
    real = _links(true, on)
    hits = len(found & real)
    return hits / len(found) if found else 1.0, hits / len(real) if real else 1.0


def _links(graph: Any, on: str) -> set[Edge | frozenset[Hashable]]:
    """One entry per edge: a pair if its direction counts, and a set if not."""
    if on not in ("cpdag", "dag", "skeleton"):
        raise ValueError(f"on must be 'cpdag', 'dag' or 'skeleton'; got {on!r}.")
    edges = set(edge_pairs(graph))
    undirected = {(a, b) for a, b in edges if a != b and (b, a) in edges}
    if isinstance(graph, _ClassEdges) or (undirected and on != "dag"):
        _parents_of(edges - undirected)
    elif on == "cpdag":
        return _links(cpdag(edges), on)
    else:
        _parents_of(edges)
    return {frozenset(edge) if on == "skeleton" or edge in undirected else edge for edge in edges}


def _parents_of(edges: Iterable[Edge]) -> dict[Hashable, set[Hashable]]:
    """Each node's parents, with the nodes after their parents. It refuses a cycle."""
    parents: dict[Hashable, set[Hashable]] = {}
    for parent, child in edges:
        parents.setdefault(child, set()).add(parent)
    return {node: parents.get(node, set()) for node in parents_first(parents)}


def _known_directions(
    graph: Any, edges: list[Edge], required: Any, forbidden: Any, tiers: Any
) -> list[Edge]:
    """The edges that the constraints would not allow the other way round."""
    required, forbidden = (
        edge_pairs(() if listed is None else listed) for listed in (required, forbidden)
    )
    tiers = [] if tiers is None else list(tiers)
    if any(isinstance(tier, str) for tier in tiers):
        raise ValueError(f"tiers must be a list of lists of nodes; got {tiers!r:.80}.")
    if isinstance(graph, BayesianNetwork):
        names = graph.nodes
        required = [(names[a], names[b]) for a, b in find_edges(required, "required_edges", names)]
        forbidden = [
            (names[a], names[b]) for a, b in find_edges(forbidden, "forbidden_edges", names)
        ]
        rank: dict[Hashable, int] = dict(zip(names, find_tiers(tiers, names).tolist()))
    else:  # A list of edges need not name every node, so no name can be called a mistake.
        rank = {node: place for place, tier in enumerate(tiers) for node in tier}
    barred = {*forbidden, *((child, parent) for parent, child in required)}

    def is_barred(parent: Hashable, child: Hashable) -> bool:
        return (parent, child) in barred or rank.get(parent, -1) > rank.get(child, -1) >= 0

    wrong = [edge for edge in edges if is_barred(*edge)]
    if wrong:
        raise ValueError(f"These edges of the graph go against the constraints: {wrong[:12]}.")
    return [(parent, child) for parent, child in edges if is_barred(child, parent)]


def _compelled_parents(edges: list[Edge], known: list[Edge]) -> dict[Hashable, set[Hashable]]:
    """Each node's parents that all equivalent graphs with the known edges share."""
    parents = _parents_of(edges)
    joined = {*edges, *((child, parent) for parent, child in edges)}
    compelled = {  # To start with, the colliders' parents.
        child: {a for a in above if any(a != b and (a, b) not in joined for b in above)}
        for child, above in parents.items()
    }
    for parent, child in known:
        compelled[child].add(parent)

    def follows(a: Hashable, b: Hashable) -> bool:
        """Meek's four rules: whether b -> a would make a cycle or a new collider."""
        beside = [c for c in compelled[b] if (a, c) in joined]
        return (
            any((c, b) not in joined for c in compelled[a])
            or any(a in compelled[c] for c in beside)
            or any((c, d) not in joined for c, d in combinations(set(beside) - compelled[a], 2))
            or any((a, d) in joined and (d, b) not in joined for c in beside for d in compelled[c])
        )

    changed = True
    while changed:
        changed = False
        for child, above in parents.items():
            found = {parent for parent in above - compelled[child] if follows(parent, child)}
            if found:
                compelled[child] |= found
                changed = True
    return compelled
