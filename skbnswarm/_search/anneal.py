"""Simulated annealing by single edges, as Heckerman describes it."""

import math
from typing import NamedTuple

import numpy as np

from .._graph.cycles import repair
from .._graph.families import copy_family, copy_graph, has_parent, toggle
from .._graph.rules import may_add
from .._jit import Array, kernel
from .._random import below, uniform
from .._scoring.family_scores import Scorer, family_score
from .problem import Problem
from .working import BEST, CURRENT, EVALUATIONS, WorkingGraph, make_working, record_best

# Before a kernel returns to Python: the rows counted, and the nodes searched for cycles.
_ROWS_PER_CALL = 2**22
_NODES_PER_CALL = 2**20


class Schedule(NamedTuple):
    temperature: float
    cooling: float
    n_trials: int  # at one temperature
    max_changes: int  # that end a temperature's trials early


def search(problem: Problem[Scorer], schedule: Schedule) -> Array:
    """The best graph seen. One iteration is one temperature."""
    progress = problem.progress
    network = make_working(problem)
    temperature = schedule.temperature
    spare = np.zeros_like(problem.start)
    record_best(network, progress)
    while progress.running():
        n_trials = schedule.n_trials * bool(len(problem.edges))
        left = schedule.max_changes
        while n_trials and left and progress.in_time():
            arguments = network, problem.fitness, problem.edges, spare, temperature
            n_trials, left = _try(*arguments, n_trials, left)
        record_best(network, progress)
        if left == schedule.max_changes:
            break
        temperature *= schedule.cooling
    return network.best


@kernel
def _try(
    network: WorkingGraph,
    scorer: Scorer,
    edges: Array,
    spare: Array,
    temperature: float,
    n_trials: int,
    left: int,
) -> tuple[int, int]:
    """Make some of the trials while changes are ``left``; return how many of each remain.

    Reversals that keep the score do not count, since they go on at any temperature.
    """
    graph = network.graph
    trial = network.trial
    values = network.values
    random = network.walk.random
    limit = scorer.work[0] + _ROWS_PER_CALL
    for _ in range(min(n_trials, _NODES_PER_CALL // len(graph))):
        if not left or scorer.work[0] > limit:
            break
        n_trials -= 1
        slot = below(random, len(edges))
        parent = edges[slot, 0]
        child = edges[slot, 1]
        adding = not has_parent(graph[child], parent)
        if adding and not may_add(network.rules, graph[child], parent, child):
            continue
        values[EVALUATIONS] += 1
        gain = _toggle(scorer, trial[child], parent, child)
        if has_parent(trial[parent], child):
            gain += _toggle(scorer, trial[parent], child, parent)
        accepted = gain > 0 or uniform(random) < math.exp(gain / temperature)
        if accepted and adding:
            copy_graph(trial, spare)
            accepted = not repair(spare, network.rules, network.walk)
        source, target = (trial, graph) if accepted else (graph, trial)
        copy_family(source[child], target[child])
        copy_family(source[parent], target[parent])
        if accepted and gain:
            values[CURRENT] += gain
            if values[CURRENT] > values[BEST]:
                values[BEST] = values[CURRENT]
                copy_graph(graph, network.best)
            left -= 1
    return n_trials, left


@kernel
def _toggle(scorer: Scorer, family: Array, parent: int, child: int) -> float:
    """Add or remove the parent, and return the gain."""
    before = family_score(scorer, family, child)
    toggle(family, parent)
    return family_score(scorer, family, child) - before
