"""The network that a search is working on, the best that it has been, and one-edge trials."""

from typing import NamedTuple

import numpy as np

from .._graph.cycles import Walk, repair
from .._graph.families import copy_graph, has_parent, same_family, toggle
from .._graph.rules import Rules, may_add, may_remove
from .._jit import Array, kernel
from .._scoring.fitness import Fitness, evaluate
from .problem import Problem
from .progress import Progress

CURRENT, BEST, EVALUATIONS = range(3)


class WorkingGraph(NamedTuple):
    rules: Rules
    walk: Walk
    graph: Array
    trial: Array
    best: Array
    values: Array  # the fitness of the graph and of the best, and the evaluations so far


def make_working(problem: Problem) -> WorkingGraph:
    start = problem.start
    value = evaluate(problem.fitness, start, True)
    values = np.array([value, value, 1.0])
    return WorkingGraph(
        problem.rules, problem.make_walk(), start.copy(), start.copy(), start.copy(), values
    )


def record_best(network: WorkingGraph, progress: Progress) -> None:
    """Close an iteration."""
    progress.n_evaluations += int(network.values[EVALUATIONS])
    network.values[EVALUATIONS] = 0
    progress.record(network.values[BEST])


def rescore(network: WorkingGraph, fitness: Fitness) -> None:
    """Score the graph and the best again, after a change to the graph or for a new fitness."""
    network.values[BEST] = evaluate(fitness, network.best, False)
    _adopt_in_python(network, fitness, network.graph)


def flip_all(problem: Problem, graph: Array) -> None:
    """Local search for any fitness: try each edge once, in random order, and keep what helps."""
    network = make_working(problem)._replace(graph=graph)
    _adopt_in_python(network, problem.fitness, graph)
    edges = problem.rng.permutation(problem.edges)
    for batch in problem.progress.batches(len(edges), "flip"):
        _flip_each(network, problem.fitness, edges[batch.start : batch.stop])
    problem.progress.n_evaluations += int(network.values[EVALUATIONS])


@kernel
def judge(network: WorkingGraph, fitness: Fitness) -> float:
    """The trial's fitness."""
    network.values[EVALUATIONS] += 1
    for node in range(len(network.graph)):
        if not same_family(network.trial[node], network.graph[node]):
            return evaluate(fitness, network.trial, False)
    return network.values[CURRENT]


def _adopt_in_python(network: WorkingGraph, fitness: Fitness, graph: Array) -> None:
    copy_graph(graph, network.graph)
    network.values[CURRENT] = evaluate(fitness, graph, True)
    if network.values[CURRENT] >= network.values[BEST]:
        network.values[BEST] = network.values[CURRENT]
        copy_graph(graph, network.best)


# Calling the kernel from Python would build one more copy of the whole fitness.
adopt = kernel(_adopt_in_python)


@kernel
def flip(network: WorkingGraph, fitness: Fitness, parent: int, child: int, forced: bool) -> None:
    """Remove the edge, or add it in place of its reverse; keep that if it helps, or if forced."""
    trial = network.trial
    rules = network.rules
    if has_parent(network.graph[child], parent):
        if not may_remove(rules, parent, child):
            return
    elif not may_add(rules, network.graph[child], parent, child):
        return
    copy_graph(network.graph, trial)
    toggle(trial[child], parent)
    if has_parent(trial[parent], child):
        toggle(trial[parent], child)
    repair(trial, rules, network.walk)
    if forced or judge(network, fitness) > network.values[CURRENT]:
        adopt(network, fitness, trial)


@kernel
def _flip_each(network: WorkingGraph, fitness: Fitness, edges: Array) -> None:
    for slot in range(len(edges)):
        flip(network, fitness, edges[slot, 0], edges[slot, 1], False)
