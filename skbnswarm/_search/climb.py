"""Hill climbing by single edges, on cached score changes, with an optional tabu list."""

from typing import NamedTuple

import numpy as np

from .._graph.cycles import Walk, find_ancestors, repair
from .._graph.families import has_parent, toggle
from .._graph.rules import Rules, may_add, may_remove
from .._jit import Array, inline_kernel, int64, kernel
from .._random import mix
from .._scoring.family_scores import Scorer, family_score, score_additions
from .._scoring.fitness import evaluate
from .problem import Problem

ADD = 1
REMOVE = 2
REVERSE = 4
ALL_MOVES = ADD | REMOVE | REVERSE


class Climber(NamedTuple):
    rules: Rules
    walk: Walk
    graph: Array
    gains: Array  # from adding or removing each edge, children by parents; -inf if not allowed
    best_gains: Array  # each child's highest from an addition
    ancestors: Array
    visited: Array  # the hashes of the latest graphs, newest first
    extras: Array
    scores: Array


def search(problem: Problem[Scorer], tabu_length: int) -> Array:
    """One iteration is one move. With a tabu list it goes on downhill, and returns the best."""
    progress = problem.progress
    climber = make_climber(problem, problem.start.copy(), tabu_length)
    best = climber.graph.copy()
    score = highest = evaluate(problem.fitness, best, False)
    progress.record(score)
    while progress.running():
        gain, n_evaluations = step(climber, problem.fitness, ALL_MOVES)
        progress.n_evaluations += n_evaluations
        if gain > -np.inf:
            score += gain
        if gain > -np.inf and score > highest:
            best[:] = climber.graph
            highest = score
        progress.record(highest)
        if gain == -np.inf:
            break
    return best


def climb(problem: Problem[Scorer], graph: Array, moves: int = ALL_MOVES) -> None:
    """Make the best of these kinds of move, in place, until none helps."""
    climber = make_climber(problem, graph, 0)
    gain = 0.0
    while gain > -np.inf and problem.progress.in_time():
        gain, n_evaluations = step(climber, problem.fitness, moves)
        problem.progress.n_evaluations += n_evaluations


def blank_climber(rules: Rules, walk: Walk, graph: Array, tabu_length: int = 0) -> Climber:
    """One that knows no move yet."""
    n_nodes = len(graph)
    return Climber(
        rules,
        walk,
        graph,
        np.full((n_nodes, n_nodes), -np.inf),
        np.full(n_nodes, -np.inf),
        np.empty((n_nodes, n_nodes // 64 + 1), dtype=np.int64),
        np.zeros(tabu_length + 1, dtype=np.uint64),
        np.empty(n_nodes, dtype=np.int32),
        np.empty(n_nodes),
    )


def make_climber(problem: Problem[Scorer], graph: Array, tabu_length: int) -> Climber:
    climber = blank_climber(problem.rules, problem.make_walk(), graph, tabu_length)
    for nodes in problem.progress.batches(len(graph), "gains"):
        problem.progress.n_evaluations += _refresh(
            climber, problem.fitness, nodes.start, nodes.stop
        )
    return climber


@kernel
def best_move(climber: Climber, moves: int) -> tuple[float, tuple[int, int, int]]:
    """The highest gain, and that move's kind, parent and child. The kind is 0 if there is none."""
    graph = climber.graph
    gains = climber.gains
    visited = climber.visited
    repair(graph, climber.rules, climber.walk)
    find_ancestors(graph, climber.walk.order, climber.ancestors)
    best = -np.inf if len(visited) > 1 else 0.0
    move = (0, 0, 0)
    # Of two equally good directions, the edge takes the columns' order: causes often come first.
    for child in range(len(graph) - 1, -1, -1):
        family = graph[child]
        row = gains[child]
        for parent in family[1 : family[0] + 1]:
            without = visited[0] - _edge_key(parent, child)
            if moves & REMOVE and row[parent] > best and _is_new(visited, without):
                best = row[parent]
                move = (REMOVE, int64(parent), child)
            gain = row[parent] + gains[parent, child]
            if moves & REVERSE and gain > best:
                possible = _is_new(visited, without + _edge_key(child, parent))
                for other in family[1 : family[0] + 1]:
                    possible &= other == parent or not _descends(climber, other, parent)
                if possible:
                    best = gain
                    move = (REVERSE, int64(parent), child)
        may_gain = moves & ADD and climber.best_gains[child] > best
        for parent in range(len(graph) if may_gain else 0):
            if (
                row[parent] > best
                and not _descends(climber, parent, child)
                and not has_parent(family, parent)
                and _is_new(visited, visited[0] + _edge_key(parent, child))
            ):
                best = row[parent]
                move = (ADD, parent, child)
    return best, move


@kernel
def step(climber: Climber, scorer: Scorer, moves: int) -> tuple[float, int]:
    """Make the best move. Returns its gain, -inf if there is none, and the families scored."""
    graph = climber.graph
    visited = climber.visited
    best, move = best_move(climber, moves)
    kind, parent, child = move
    if not kind:
        return -np.inf, 0
    for age in range(len(visited) - 1, 0, -1):
        visited[age] = visited[age - 1]
    visited[0] += _edge_key(parent, child) if kind == ADD else -_edge_key(parent, child)
    toggle(graph[child], parent)
    n_scored = _refresh(climber, scorer, child, child + 1)
    if kind == REVERSE:
        visited[0] += _edge_key(child, parent)
        toggle(graph[parent], child)
        n_scored += _refresh(climber, scorer, parent, parent + 1)
    return best, n_scored


@inline_kernel
def _edge_key(parent: int, child: int) -> np.uint64:
    return mix((child << 32) + parent)


@inline_kernel
def _descends(climber: Climber, node: int, ancestor: int) -> bool:
    return (climber.ancestors[node, ancestor >> 6] >> (ancestor & 63)) & 1 != 0


@kernel
def _is_new(visited: Array, key: np.uint64) -> bool:
    for age in range(1, len(visited)):
        if visited[age] == key:
            return False
    return True


@kernel
def _list_additions(rules: Rules, family: Array, child: int, extras: Array) -> int:
    """Put in ``extras`` the parents that the family may take; return how many there are."""
    n_extras = 0
    for parent in range(len(extras)):
        extras[n_extras] = parent
        n_extras += may_add(rules, family, parent, child)
    return n_extras


@kernel
def _refresh(climber: Climber, scorer: Scorer, start: int, stop: int) -> int:
    """Score every change to the families of these nodes; return how many there are."""
    n_scored = 0
    for child in range(start, stop):
        family = climber.graph[child]
        gains = climber.gains[child]
        score = family_score(scorer, family, child)
        for parent in range(len(gains)):
            gains[parent] = -np.inf
        climber.best_gains[child] = -np.inf
        extras = climber.extras[: _list_additions(climber.rules, family, child, climber.extras)]
        score_additions(scorer, family, child, extras, climber.scores)
        for index in range(len(extras)):
            gains[extras[index]] = climber.scores[index] - score
            climber.best_gains[child] = max(climber.best_gains[child], gains[extras[index]])
        for slot in range(1, family[0] + 1):
            parent = family[slot]
            if may_remove(climber.rules, parent, child):
                toggle(family, parent)
                gains[parent] = family_score(scorer, family, child) - score
                toggle(family, parent)
        n_scored += len(extras) + family[0]
    return n_scored
