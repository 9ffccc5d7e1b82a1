"""An island-model genetic algorithm on orders of the nodes, each scored by K2."""

import numpy as np

from .._jit import Array
from .._scoring.family_scores import Scorer
from .genetic import Breeding, select, survive
from .k2 import Judge
from .problem import Problem


def search(problem: Problem[Scorer], breeding: Breeding, n_islands: int, interval: int) -> Array:
    """The best graph seen. Each generation, every island breeds on its own."""
    progress = problem.progress
    rng = problem.rng
    judge = Judge(problem)
    size = breeding.size
    # On each island the parents come first, then the offspring.
    orders = np.zeros((n_islands, 2 * size, len(problem.start)), dtype=np.int32)
    scores = np.full((n_islands, 2 * size), -np.inf)
    while not progress.history or progress.running():
        for island, island_scores in zip(orders, scores):
            for index, (mother, father) in enumerate(select(size, rng), size):
                if not progress.in_time():
                    break
                if progress.history:
                    island[index] = offspring(island[mother], island[father], breeding, rng)
                else:
                    island[index] = rng.permutation(len(problem.start))
                island_scores[index] = judge.score(island[index])
            survive(island, island_scores)
        if progress.history and len(progress.history) % interval == 0:
            migrate(orders, scores)
        progress.record(judge.best_score)
    return judge.best


def offspring(mother: Array, father: Array, breeding: Breeding, rng: np.random.Generator) -> Array:
    """Order crossover, which puts a stretch of the mother in the father's order; then swaps."""
    child = mother.copy()
    if rng.random() < breeding.crossover_rate:
        stretch = child[slice(*sorted(rng.integers(len(child) + 1, size=2)))]
        stretch[:] = father[np.sort(np.argsort(father)[stretch])]
    for place in np.flatnonzero(rng.random(len(child)) < breeding.mutation_rate):
        other = rng.integers(len(child))
        child[place], child[other] = child[other], child[place]
    return child


def migrate(orders: Array, scores: Array) -> None:
    """Each island's best takes the place of the worst parent on the next island of a ring."""
    size = scores.shape[1] // 2
    for array in orders, scores:
        array[:, size - 1] = np.roll(array[:, 0], 1, axis=0)
    scores[:, size:] = -np.inf
    for island, island_scores in zip(orders, scores):
        survive(island, island_scores)
