"""Exact search by A* (Yuan et al.), over the sets of nodes that an order can begin with.

A step adds one node, with its best parents among those already there. The estimate of what the
other nodes can still score lets them form cycles, which makes it a bound.
"""

from typing import NamedTuple

import numpy as np

from .._graph.families import make_graph
from .._jit import Array, inline_kernel, kernel
from .._scoring.family_scores import Scorer
from .._scoring.fitness import evaluate
from .candidates import Candidates, find_candidates
from .climb import climb, make_climber
from .problem import Problem
from .tan import edmonds

_UNSEEN = 0
_CLOSED = -1
_SETS_PER_CALL = 2**12


class Frontier(NamedTuple):
    """A binary heap of sets, counted from 1, and what is known about each set."""

    heap: Array  # its size comes first
    places: Array
    promise: Array  # the score so far plus the estimate
    last: Array  # the node by which the best path came


def search(problem: Problem[Scorer], grouped: bool) -> tuple[Array, bool]:
    """The best graph and True; or, if time runs out, a hill climb's and False.

    If ``grouped``, the estimate allows no cycle within either half of the nodes.
    """
    progress = problem.progress
    graph = problem.start.copy()
    n_nodes = len(problem.start)
    climb(problem, graph)
    to_beat = evaluate(problem.fitness, graph, False)
    progress.record(to_beat)
    candidates = find_candidates(problem)
    if candidates is None:
        return graph, False
    estimates = make_estimates(candidates, grouped)
    everything = 2**n_nodes - 1
    kinds = np.int32, np.int32, np.float64, np.int8
    frontier = Frontier(*(np.zeros(everything + 2, dtype=kind) for kind in kinds))
    _offer(frontier, 0, 0, estimate(estimates, n_nodes, 0))
    while frontier.heap[0] and frontier.places[everything] != _CLOSED:
        if not progress.in_time():
            return graph, False
        progress.n_evaluations += _expand(frontier, candidates, estimates, to_beat)
    if frontier.places[everything] == _CLOSED:  # Otherwise nothing beats the climb.
        edges = []
        placed = everything
        while placed:
            child = int(frontier.last[placed])
            placed ^= 1 << child
            mask = candidates.masks[_best_family(candidates, child, placed)]
            edges += [(parent, child) for parent in range(n_nodes) if mask >> parent & 1]
        graph = make_graph(n_nodes, problem.rules.max_parents, edges)
    progress.record(evaluate(problem.fitness, graph, False))
    return graph, True


def best_forest(problem: Problem[Scorer]) -> tuple[Array, bool]:
    """As `search`, where no node can have two parents. That needs no search at all."""
    start = problem.start
    n_nodes = len(problem.start)
    problem.progress.record(evaluate(problem.fitness, start, False))
    gains = np.pad(make_climber(problem, start, 0).gains, (0, 1))  # The last node is no parent.
    proven = problem.progress.in_time()
    (tied,) = start[:, 0].nonzero()
    gains[tied] = -np.inf  # Required edges.
    gains[tied, start[tied, 1]] = 0
    edges = [(p, child) for child, p in enumerate(edmonds(gains)[:-1].tolist()) if p < n_nodes]
    graph = make_graph(n_nodes, problem.rules.max_parents, edges)
    problem.progress.record(evaluate(problem.fitness, graph, False))
    return graph, proven


def make_estimates(candidates: Candidates, grouped: bool) -> Array:
    """For each half of the nodes and each set of it already placed, a bound on the rest's score."""
    n_nodes = len(candidates.starts) - 1
    half = (n_nodes + 1) // 2
    estimates = np.zeros((2, 2**half))
    _fill_estimates(candidates, 0, half, grouped, estimates[0])
    _fill_estimates(candidates, half, n_nodes - half, grouped, estimates[1])
    return estimates


@inline_kernel
def estimate(estimates: Array, n_nodes: int, placed: int) -> float:
    half = (n_nodes + 1) // 2
    return estimates[0, placed & (1 << half) - 1] + estimates[1, placed >> half]


@kernel
def _fill_estimates(
    candidates: Candidates, first: int, size: int, grouped: bool, out: Array
) -> None:
    whole = (1 << size) - 1
    for placed in range(whole - 1, -1, -1):
        out[placed] = -np.inf
        allowed = ~((whole ^ placed) << first) if grouped else -1
        for node in range(size):
            if not placed >> node & 1:
                family = _best_family(candidates, first + node, allowed)
                if family >= 0:
                    score = candidates.scores[family] + out[placed | 1 << node]
                    out[placed] = max(out[placed], score)


@inline_kernel
def _best_family(candidates: Candidates, child: int, allowed: int) -> int:
    """The child's best candidate among these parents; -1 if a required parent is missing."""
    for family in range(candidates.starts[child], candidates.starts[child + 1]):
        if not candidates.masks[family] & ~allowed:
            return family
    return -1


@kernel
def _expand(frontier: Frontier, candidates: Candidates, estimates: Array, to_beat: float) -> int:
    """Take steps from some of the most promising sets; return from how many."""
    n_nodes = len(candidates.starts) - 1
    n_expanded = 0
    while frontier.heap[0] and n_expanded < _SETS_PER_CALL:
        placed = _pop(frontier)
        n_expanded += 1
        if placed == (1 << n_nodes) - 1:
            break
        score = frontier.promise[placed] - estimate(estimates, n_nodes, placed)
        for node in range(n_nodes):
            larger = placed | 1 << node
            family = _best_family(candidates, node, placed) if larger != placed else -1
            if family >= 0:
                promise = score + candidates.scores[family] + estimate(estimates, n_nodes, larger)
                if promise > to_beat:
                    _offer(frontier, larger, node, promise)
    return n_expanded


@kernel
def _offer(frontier: Frontier, placed: int, node: int, promise: float) -> None:
    """Put the set on the heap, or raise it if this path to it is better."""
    heap = frontier.heap
    places = frontier.places
    place = np.int64(frontier.places[placed])
    if place == _UNSEEN:
        heap[0] += 1
        place = np.int64(heap[0])
    elif place == _CLOSED or promise <= frontier.promise[placed]:
        return
    frontier.promise[placed] = promise
    frontier.last[placed] = node
    while place > 1 and frontier.promise[heap[place // 2]] <= promise:
        heap[place] = heap[place // 2]
        places[heap[place]] = place
        place //= 2
    heap[place] = placed
    places[placed] = place


@kernel
def _pop(frontier: Frontier) -> int:
    heap = frontier.heap
    places = frontier.places
    promise = frontier.promise
    top = heap[1]
    moved = heap[heap[0]]
    place = 1
    heap[0] -= 1
    while 2 * place <= heap[0]:
        below = 2 * place
        if below < heap[0] and promise[heap[below + 1]] > promise[heap[below]]:
            below += 1
        if promise[heap[below]] <= promise[moved]:
            break
        heap[place] = heap[below]
        places[heap[place]] = place
        place = below
    heap[place] = moved
    places[moved] = place
    places[top] = _CLOSED
    return top
