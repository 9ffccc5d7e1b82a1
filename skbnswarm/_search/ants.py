"""Ant colony optimisation on orders of the nodes, each scored by K2."""

import numpy as np

from .._jit import Array, kernel
from .._random import uniform
from .._scoring.family_scores import Scorer
from .k2 import Judge
from .problem import Problem

_STRAYS = 2.0  # About how many steps of a tour still leave a trail that has taken over.


def search(problem: Problem[Scorer], n_ants: int, evaporation: float) -> Array:
    """The best graph seen. As in the max-min ant system, the best tour so far lays the trail."""
    progress = problem.progress
    judge = Judge(problem)
    n_nodes = len(problem.start)
    pheromone = np.ones((n_nodes + 1, n_nodes))  # from each node, or from the nest, to the next
    tour = np.arange(n_nodes)
    trail = np.arange(n_nodes)
    highest = -np.inf
    floor = 2 * _STRAYS / (n_nodes + 2) ** 2
    progress.record(judge.best_score)
    while progress.running():
        for _ in range(n_ants):
            if not progress.in_time():
                break
            walk(pheromone, judge.walk.random, tour)
            score = judge.score(tour)
            if score >= highest:
                trail[:] = tour
                highest = score
        np.maximum(pheromone * (1 - evaporation), floor, out=pheromone)
        pheromone[np.append(n_nodes, trail[:-1]), trail] += evaporation
        progress.record(judge.best_score)
    return judge.best


@kernel
def walk(pheromone: Array, random: Array, tour: Array) -> None:
    """Rearrange the tour: from the nest, step to nodes not yet visited, by their pheromone."""
    for step in range(len(tour) - 1):
        scents = pheromone[tour[step - 1] if step else len(tour)]
        total = 0.0
        for node in tour[step:]:
            total += scents[node]
        chosen = step
        left = uniform(random) * total - scents[tour[step]]
        while left >= 0 and chosen < len(tour) - 1:
            chosen += 1
            left -= scents[tour[chosen]]
        tour[step], tour[chosen] = tour[chosen], tour[step]
