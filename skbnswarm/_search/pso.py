"""Binary particle swarm optimisation with one swarm, each particle a whole graph."""

import numpy as np

from .._graph.families import copy_graph
from .._jit import Array, kernel
from .._scoring.fitness import Fitness
from .bits import copy_bits, place, random_dag, read_bits
from .problem import Problem
from .swarm import Flight, Particles, fly, launch
from .working import CURRENT, WorkingGraph, adopt, judge, make_working


class SingleSwarm:
    """An `iterating.Swarm`. One particle begins at the problem's start, the others at random."""

    def __init__(self, problem: Problem, flight: Flight, n_particles: int, speed: float) -> None:
        self.progress = problem.progress
        self.edges = problem.edges
        self.flight = flight
        self.network = network = make_working(problem)
        bits = np.zeros((n_particles, len(self.edges)), dtype=np.bool_)
        read_bits(problem.start, self.edges, bits[0])
        for batch in self.progress.batches(n_particles - 1, "launch"):
            for particle in batch:
                random_dag(
                    network.trial, self.edges, bits[particle + 1], problem.rules, network.walk
                )
        self.particles = launch(bits, speed)
        self.own_scores = np.full(n_particles, -np.inf)
        self.scored = False  # whether the particles' positions have been

    def iterate(self, fitness: Fitness) -> None:
        network = self.network
        everyone = range(len(self.own_scores))
        for_each = self.progress.run_in_batches
        if self.scored:
            leader = np.empty(len(self.edges), dtype=np.bool_)
            read_bits(network.graph, self.edges, leader)
            for_each(everyone, _fly, self.particles, leader, self.flight, network.walk.random)
        for_each(everyone, _score, self.particles, self.own_scores, network, fitness, self.edges)
        self.scored = True

    def forget_scores(self) -> None:
        self.own_scores[:] = np.nan


@kernel
def _score(
    particles: Particles,
    own_scores: Array,
    network: WorkingGraph,
    fitness: Fitness,
    edges: Array,
    start: int,
    stop: int,
) -> None:
    for particle in range(start, stop):
        bits = particles.bits[particle]
        own_best = particles.own_best[particle]
        if np.isnan(own_scores[particle]):
            own_scores[particle] = _score_position(own_best, edges, network, fitness)
        score = _score_position(bits, edges, network, fitness)
        if score >= own_scores[particle]:
            own_scores[particle] = score
            copy_bits(bits, own_best)


@kernel
def _score_position(bits: Array, edges: Array, network: WorkingGraph, fitness: Fitness) -> float:
    """The position's fitness. The network moves there if that is better."""
    copy_graph(network.graph, network.trial)
    place(network.trial, edges, bits, network.rules, network.walk)
    score = judge(network, fitness)
    if score > network.values[CURRENT]:
        adopt(network, fitness, network.trial)
    return score


@kernel
def _fly(
    particles: Particles, leader: Array, flight: Flight, random: Array, start: int, stop: int
) -> None:
    bits, velocity, own_best = particles
    for particle in range(start, stop):
        fly(flight, random, bits[particle], velocity[particle], own_best[particle], leader)
