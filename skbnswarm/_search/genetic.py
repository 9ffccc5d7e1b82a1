"""A classical genetic algorithm on the bits of a graph's edges."""

from typing import NamedTuple

import numpy as np

from .._jit import Array, kernel
from .._random import below, uniform
from .._scoring.family_scores import Scorer
from .bits import place, random_dag
from .problem import Problem
from .working import BEST, WorkingGraph, adopt, judge, make_working, record_best


class Breeding(NamedTuple):
    size: int
    crossover_rate: float
    mutation_rate: float


def search(problem: Problem[Scorer], breeding: Breeding) -> Array:
    """The best graph seen. Each generation the fittest of parents and offspring survive."""
    progress = problem.progress
    network = make_working(problem)
    size = breeding.size
    genes = np.zeros((2 * size, len(problem.edges)), dtype=np.bool_)  # parents, then offspring
    scores = np.full(2 * size, -np.inf)
    while not progress.history or progress.running():
        couples = select(size, problem.rng) if progress.history else np.full((size, 2), -1)
        for batch in progress.batches(size, "breed"):
            arguments = genes, scores, couples, breeding, network, problem.fitness, problem.edges
            _breed(*arguments, batch.start, batch.stop)
        survive(genes, scores)
        record_best(network, progress)
    return network.best


def select(size: int, rng: np.random.Generator) -> Array:
    """Couples from a population sorted best first, with chances in proportion to rank."""
    return (size * (1 - np.sqrt(1 - rng.random((size, 2))))).astype(np.int64)


def survive(genes: Array, scores: Array) -> None:
    """Sort the fitter half of the individuals to the front; of equals, offspring go first."""
    fittest = np.argsort(scores, kind="stable")[::-1][: len(scores) // 2]
    genes[: len(fittest)] = genes[fittest]
    scores[: len(fittest)] = scores[fittest]


@kernel
def _breed(
    genes: Array,
    scores: Array,
    couples: Array,
    breeding: Breeding,
    network: WorkingGraph,
    scorer: Scorer,
    edges: Array,
    start: int,
    stop: int,
) -> None:
    """Make and score one offspring per couple. With no parents, it is a random graph."""
    random = network.walk.random
    for index in range(start, stop):
        child = genes[breeding.size + index]
        if couples[index, 0] < 0:
            random_dag(network.trial, edges, child, network.rules, network.walk)
        else:
            mother = genes[couples[index, 0]]
            father = genes[couples[index, 1]]
            crossed = uniform(random) < breeding.crossover_rate
            cut = 1 + below(random, len(child) - 1) if crossed else len(child)
            for slot in range(len(child)):
                inherited = mother[slot] if slot < cut else father[slot]
                child[slot] = inherited != (uniform(random) < breeding.mutation_rate)
            place(network.trial, edges, child, network.rules, network.walk)
        scores[breeding.size + index] = judge(network, scorer)
        if scores[breeding.size + index] > network.values[BEST]:
            adopt(network, scorer, network.trial)
