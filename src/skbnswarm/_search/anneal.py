"""Simulated annealing by single edges, as Heckerman describes it."""

import math
from typing import NamedTuple

import numpy as np

from .._graph.cycles import repair
from .._graph.families import copy_family, copy_graph, has_parent, toggle
from .._graph.rules import may_add
from .._jit import Array, kernel
from .._random import below, uniform
from .._scoring.families import Scorer, family_score
from .network import BEST, CURRENT, EVALUATIONS, Network, end_iteration, make_network
from .problem import Problem


class Schedule(NamedTuple):
    temperature: float
    cooling: float
    n_trials: int  # at one temperature
    max_changes: int  # that end a temperature's trials early


def search(problem: Problem[Scorer], schedule: Schedule) -> Array:
    """The best graph seen. One iteration is one temperature."""
    progress, network = problem.progress, make_network(problem)
    temperature, spare = schedule.temperature, np.zeros_like(problem.start)
    end_iteration(problem, network)
    while progress.running():
        left = schedule.max_changes
        for batch in progress.batches(schedule.n_trials if len(problem.edges) else 0, "trials"):
            left = _try(
                network, problem.fitness, problem.edges, spare, temperature, len(batch), left
            )
            if not left:
                break
        end_iteration(problem, network)
        if left == schedule.max_changes:
            break
        temperature *= schedule.cooling
    return network.best


@kernel
def _try(
    network: Network,
    scorer: Scorer,
    edges: Array,
    spare: Array,
    temperature: float,
    n_trials: int,
    left: int,
) -> int:
    """Propose random changes while any are ``left`` to make; return how many then are.

    Reversals that keep the score do not count, since they go on at any temperature.
    """
    graph, trial, values, random = network.graph, network.trial, network.values, network.walk.random
    for _ in range(n_trials):
        slot = below(random, len(edges))
        parent, child = edges[slot, 0], edges[slot, 1]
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
            if not left:
                break
    return left


@kernel
def _toggle(scorer: Scorer, family: Array, parent: int, child: int) -> float:
    """Add or remove the parent, and return the gain."""
    before = family_score(scorer, family, child)
    toggle(family, parent)
    return family_score(scorer, family, child) - before
