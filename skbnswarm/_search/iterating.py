"""Iterate a swarm until it is time to stop, with our additions between its iterations."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from .._jit import Array
from .._scoring.fitness import Fitness
from .._scoring.weights import reweighted
from .problem import Problem
from .working import WorkingGraph, record_best, rescore


class Swarm(Protocol):
    network: WorkingGraph

    def iterate(self, fitness: Fitness) -> None:
        """Run one iteration, which improves the network."""

    def forget_scores(self) -> None:
        """Take note that the next iteration's network or fitness may not be this one's."""


def search(
    problem: Problem,
    swarm: Swarm,
    local_search: Callable[[Problem, Array], None] | None = None,
    node_weights: bool = False,
) -> tuple[Array, Any]:
    """The best graph seen, and the fitness that it was last judged by.

    ``local_search`` improves the swarm's network in place. With ``node_weights``, each iteration
    gets a new fitness, whose weights suit the network that the last one left.
    """
    network = swarm.network
    progress = problem.progress
    fitness = problem.fitness
    record_best(network, progress)
    while progress.running():
        swarm.iterate(fitness)
        if local_search is not None:
            local_search(replace(problem, fitness=fitness), network.graph)
        if node_weights:
            fitness = reweighted(fitness, network.graph)
        if local_search is not None or node_weights:
            rescore(network, fitness)
            swarm.forget_scores()
        record_best(network, progress)
    return network.best, fitness
