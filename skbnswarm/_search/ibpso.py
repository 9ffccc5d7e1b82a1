"""Li's immune binary particle swarm: Table 2 of the paper, whose steps the comments give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._graph.cycles import Walk, repair
from .._graph.families import copy_family, copy_graph, same_family
from .._graph.rules import Rules, required_graph
from .._jit import Array, kernel
from .._random import shuffle, uniform
from .._scoring.family_scores import Scorer, family_score
from .._scoring.fitness import evaluate
from .bits import place, random_dag, read_bits
from .problem import Problem
from .swarm import Flight, fly


class IBPSOSettings(NamedTuple):
    flight: Flight
    n_particles: int  # the paper's N
    n_newcomers: int  # its M
    vaccine_share: float | None  # None, for `MemeticSwarm` only, draws one for each antibody
    selective: bool = False


class Population(NamedTuple):
    """One row per antibody: the particles first, then room for the newcomers."""

    graphs: Array
    scores: Array
    bits: Array
    velocity: Array
    own_best: Array
    own_scores: Array
    streams: Array  # of random numbers; its own, so that the order of the work does not matter
    orders: Array  # its nodes, parents first


def search(swarm: "ImmuneSwarm") -> Array:
    swarm.initialise()  # 2 and 3
    while swarm.running():  # 4
        parents = swarm.begin_generation()
        swarm.fly()  # a
        swarm.add_newcomers()  # b
        swarm.vaccinate()  # c
        swarm.evaluate()
        immune_test(parents, swarm.population)  # d
        swarm.remember_bests()
        select_by_concentration(swarm.population, len(parents.scores), swarm.rng)  # e and f
        swarm.end_generation()  # g
    return swarm.best  # 5


class ImmuneSwarm:
    """The population, the best graph ever seen, and the steps that change them."""

    def __init__(self, problem: Problem[Scorer], settings: IBPSOSettings) -> None:
        self.problem = problem
        self.settings = settings
        self.rng = problem.rng
        self.running = problem.progress.running
        self.for_each = problem.progress.run_in_batches
        self.everyone = range(settings.n_particles + settings.n_newcomers)
        self.particles = range(0)  # the antibodies that fly; all the others are newcomers
        self.population = _make_population(problem, len(self.everyone))
        self.walk = problem.make_walk()
        self.best = problem.start.copy()
        self.best_score = -np.inf

    def initialise(self) -> None:
        self.begin_generation()
        self.add_newcomers()
        self._vaccinate(vaccinate_at_random, 0.0)  # There is no vaccine yet; this sorts the nodes.
        if (self.problem.start != required_graph(self.problem.rules)).any():
            self.population.graphs[0] = self.problem.start  # The user gave one.
        self.evaluate()
        self.remember_bests()
        self.best_score = evaluate(self.problem.fitness, self.best, False)
        self.end_generation()

    def begin_generation(self) -> Population:
        """Make way for the offspring, and return a copy of their parents."""
        population = self.population
        size = self.settings.n_particles
        parents = Population(*(array[:size].copy() for array in population))
        population.scores[:] = population.own_scores[len(self.particles) :] = -np.inf
        population.streams[:, 0] = self.rng.integers(2**64, size=len(self.everyone), dtype="u8")
        _shuffle_orders(population)
        return parents

    def fly(self) -> None:
        edges = self.problem.edges
        rules = self.problem.rules
        leader = np.empty(len(edges), dtype=np.bool_)
        read_bits(self.best, edges, leader)
        arguments = self.population, self.settings.flight, leader, edges, rules, self.walk
        self.for_each(self.particles, _fly, *arguments)

    def add_newcomers(self) -> None:
        newcomers = self.everyone[len(self.particles) :]
        problem = self.problem
        arguments = self.population, self.best, problem.edges, problem.rules, self.walk
        self.for_each(newcomers, _create, *arguments)
        self.particles = range(self.settings.n_particles)

    def vaccinate(self) -> None:
        if self.settings.selective:
            self._vaccinate(vaccinate_selectively, self.problem.fitness)
        else:
            self._vaccinate(vaccinate_at_random, self.settings.vaccine_share)

    def _vaccinate(self, how: Callable[..., None], setting: object) -> None:
        arguments = self.population, self.best, setting, self.problem.rules, self.walk
        self.for_each(self.everyone, how, *arguments)

    def evaluate(self) -> None:
        problem = self.problem
        self.for_each(
            self.everyone, score_antibodies, self.population, problem.fitness, problem.edges
        )
        problem.progress.n_evaluations += len(self.everyone)

    def remember_bests(self) -> None:
        population = self.population
        better = population.scores >= population.own_scores
        population.own_best[better] = population.bits[better]
        population.own_scores[better] = population.scores[better]
        fittest = population.scores.argmax()
        if population.scores[fittest] > self.best_score:
            self.best[:] = population.graphs[fittest]
            self.best_score = population.scores[fittest]

    def end_generation(self) -> None:
        self.problem.progress.record(self.best_score)


def immune_test(parents: Population, population: Population) -> None:
    """A parent takes the place of a worse offspring. Newcomers have no parent."""
    worse = np.flatnonzero(population.scores[: len(parents.scores)] < parents.scores)
    population.graphs[worse] = parents.graphs[worse]
    population.bits[worse] = parents.bits[worse]
    population.scores[worse] = parents.scores[worse]


def select_by_concentration(population: Population, size: int, rng: np.random.Generator) -> None:
    """Move to the front the best antibody, and others drawn by how unlike the rest they score."""
    scores = population.scores
    if np.isfinite(scores).all():  # Otherwise time ran out, and this was the last generation.
        distances = np.abs(scores[:, None] - scores).sum(axis=1)
        # Sorting exponential waiting times draws without replacement.
        waits = rng.exponential(size=len(scores)) / (distances if distances.all() else 1)
        waits[scores.argmax()] = -1
        chosen = np.argsort(waits, kind="stable")[:size]
        for array in population:
            array[:size] = array[chosen]


def _make_population(problem: Problem[Scorer], size: int) -> Population:
    n_nodes = len(problem.start)
    n_edges = len(problem.edges)
    return Population(
        graphs=np.repeat(problem.start[None], size, axis=0),
        scores=np.full(size, -np.inf),
        bits=np.zeros((size, n_edges), dtype=np.bool_),
        velocity=np.zeros((size, n_edges), dtype=np.float32),
        own_best=np.zeros((size, n_edges), dtype=np.bool_),
        own_scores=np.full(size, -np.inf),
        streams=np.zeros((size, 1), dtype=np.uint64),
        orders=np.zeros((size, n_nodes), dtype=np.int32),
    )


@kernel
def own_walk(population: Population, index: int, walk: Walk) -> Walk:
    """The walk's scratch space, with one antibody's stream and order."""
    return Walk(population.streams[index], population.orders[index], walk.marks, walk.wanted)


@kernel
def _shuffle_orders(population: Population) -> None:
    for index in range(len(population.orders)):
        order = population.orders[index]
        for node in range(len(order)):
            order[node] = node
        shuffle(population.streams[index], order, len(order))


@kernel
def _fly(
    population: Population,
    flight: Flight,
    leader: Array,
    edges: Array,
    rules: Rules,
    walk: Walk,
    start: int,
    stop: int,
) -> None:
    """Formulas 6 and 7; then cycles are broken at random."""
    for index in range(start, stop):
        bits = population.bits[index]
        particle_walk = own_walk(population, index, walk)
        fly(
            flight,
            particle_walk.random,
            bits,
            population.velocity[index],
            population.own_best[index],
            leader,
        )
        place(population.graphs[index], edges, bits, rules, particle_walk)


@kernel
def _create(
    population: Population,
    best: Array,
    edges: Array,
    rules: Rules,
    walk: Walk,
    start: int,
    stop: int,
) -> None:
    for index in range(start, stop):
        graph = population.graphs[index]
        bits = population.bits[index]
        copy_graph(best, graph)  # For the edges that have no bit, such as the required ones.
        random_dag(graph, edges, bits, rules, own_walk(population, index, walk))
        for slot in range(len(bits)):
            population.velocity[index, slot] = 1 if bits[slot] else -1


@kernel
def vaccinate_at_random(
    population: Population,
    best: Array,
    share: float,
    rules: Rules,
    walk: Walk,
    start: int,
    stop: int,
) -> None:
    """Give a share of the nodes the parents that they have in the best graph."""
    for index in range(start, stop):
        graph = population.graphs[index]
        particle_walk = own_walk(population, index, walk)
        for node in range(len(graph)):
            if uniform(particle_walk.random) < share:
                copy_family(best[node], graph[node])
        repair(graph, rules, particle_walk)


@kernel
def vaccinate_selectively(
    population: Population,
    best: Array,
    scorer: Scorer,
    rules: Rules,
    walk: Walk,
    start: int,
    stop: int,
) -> None:
    """Give a node the parents that it has in the best graph if they score better than its own."""
    for index in range(start, stop):
        graph = population.graphs[index]
        for node in range(len(graph)):
            if same_family(best[node], graph[node]):
                continue
            if family_score(scorer, best[node], node) > family_score(scorer, graph[node], node):
                copy_family(best[node], graph[node])
        repair(graph, rules, own_walk(population, index, walk))


@kernel
def score_antibodies(
    population: Population, scorer: Scorer, edges: Array, start: int, stop: int
) -> None:
    """Score each graph, and make its bits agree with it."""
    for index in range(start, stop):
        population.scores[index] = evaluate(scorer, population.graphs[index], False)
        read_bits(population.graphs[index], edges, population.bits[index])
