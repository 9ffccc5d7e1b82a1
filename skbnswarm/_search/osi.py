"""Overlapping swarm intelligence: Algorithm 2 of Fortier, Sheppard and Strasser.

Each node has a swarm for the edges into and out of it, so each edge lies in two swarms, which
compete to decide it for the global network. Comments give the listing's line numbers. Line 1 is the
problem's start, and the loop of lines 3 and 28 is in `iterating`.
"""

from typing import NamedTuple

import numpy as np

from .._graph.families import copy_graph, has_parent
from .._jit import Array, kernel
from .._scoring.fitness import Fitness
from .bits import copy_bits, place, read_bits, same_bits
from .problem import Problem
from .swarm import Flight, Particles, fly, launch
from .working import CURRENT, WorkingGraph, adopt, flip, judge

PARENT, CHILD = range(2)


class OSISettings(NamedTuple):
    flight: Flight
    n_particles: int
    n_flights: int  # the paper's L
    elitist: bool  # False is the paper's rule


class Swarms(NamedTuple):
    """All swarms side by side. An *entry* is a possible edge, and a *slot* a swarm's bit for it."""

    starts: Array  # each swarm's first slot
    edges: Array  # by slot
    slots: Array  # by entry: its slot in the parent's swarm and in the child's
    particles: Particles
    leader: Array  # each swarm's best position
    champion: Array  # the network that the latest swarm's best position made
    scores: Array  # swarms by particles


def initialise(problem: Problem, n_particles: int) -> Swarms:
    """Line 2. One particle of each swarm starts at the global network, the others at random."""
    entries = problem.rng.permutation(problem.edges)
    n_nodes = len(problem.start)
    by_node = np.argsort(entries.ravel(), kind="stable")
    starts = np.searchsorted(entries.ravel()[by_node], np.arange(n_nodes + 1))
    density = min(n_nodes / max(len(entries), 1), 0.5)
    bits = problem.rng.random((n_particles, len(by_node)), dtype=np.float32) < density
    edges = entries[by_node // 2]
    slots = np.argsort(by_node).reshape(-1, 2)
    read_bits(problem.start, edges, bits[0])
    particles = launch(bits, 2.0)
    scores = np.zeros((n_nodes, n_particles))
    return Swarms(starts, edges, slots, particles, bits[0].copy(), problem.start.copy(), scores)


@kernel
def iterate(
    swarms: Swarms,
    network: WorkingGraph,
    fitness: Fitness,
    settings: OSISettings,
    nodes: Array,
    entries: Array,
) -> None:
    """Lines 4 to 27, for the swarms of these nodes and for these entries."""
    for node in nodes:  # 4
        for _ in range(settings.n_flights):
            best = evaluate_particles(swarms, node, network, fitness)  # 5 to 14
            if settings.elitist and best > network.values[CURRENT]:
                adopt(network, fitness, swarms.champion)
            move_particles(swarms, node, settings.flight, network.walk.random)  # 15
    for entry in entries:  # 18
        if in_conflict(swarms, entry):  # 21
            loser = compete(swarms, entry, network, fitness)  # 22
            seed_loser(swarms, entry, loser)  # 23 and 24
        else:
            agree(swarms, entry, network, fitness, not settings.elitist)


@kernel
def evaluate_particles(swarms: Swarms, node: int, network: WorkingGraph, fitness: Fitness) -> float:
    """Score a swarm's particles and update its bests; return the highest score."""
    low = swarms.starts[node]
    high = swarms.starts[node + 1]
    best = -np.inf
    for particle in range(len(swarms.particles.bits) if high > low else 0):
        bits = swarms.particles.bits[particle, low:high]
        own_best = swarms.particles.own_best[particle, low:high]
        own_score = -np.inf
        if not same_bits(bits, own_best):  # The network has changed since that was scored.
            own_score = _score_position(swarms, node, own_best, network, fitness, best)
            best = max(best, own_score)
        score = _score_position(swarms, node, bits, network, fitness, best)
        swarms.scores[node, particle] = score
        best = max(best, score)
        if score >= own_score:  # 9
            copy_bits(bits, own_best)  # 10
    return best


@kernel
def _score_position(
    swarms: Swarms, node: int, bits: Array, network: WorkingGraph, fitness: Fitness, best: float
) -> float:
    """A position's fitness in a copy of the global network. If it beats ``best``, it leads."""
    low = swarms.starts[node]
    high = swarms.starts[node + 1]
    copy_graph(network.graph, network.trial)
    place(network.trial, swarms.edges[low:high], bits, network.rules, network.walk)  # 6 and 7
    score = judge(network, fitness)  # 8
    if score > best:  # 12
        copy_bits(bits, swarms.leader[low:high])  # 13
        copy_graph(network.trial, swarms.champion)
    return score


@kernel
def move_particles(swarms: Swarms, node: int, flight: Flight, random: Array) -> None:
    low = swarms.starts[node]
    high = swarms.starts[node + 1]
    bits, velocity, own_best = swarms.particles
    for particle in range(len(bits)):
        fly(
            flight,
            random,
            bits[particle, low:high],
            velocity[particle, low:high],
            own_best[particle, low:high],
            swarms.leader[low:high],
        )


def order_entries(swarms: Swarms) -> Array:
    """Agreed removals, which make room; then agreed additions; then the conflicts."""
    n_in_favour = swarms.leader[swarms.slots].sum(axis=1)
    return np.concatenate([np.flatnonzero(n_in_favour == n) for n in (0, 2, 1)])


@kernel
def in_conflict(swarms: Swarms, entry: int) -> bool:
    return swarms.leader[swarms.slots[entry, PARENT]] != swarms.leader[swarms.slots[entry, CHILD]]


@kernel
def compete(swarms: Swarms, entry: int, network: WorkingGraph, fitness: Fitness) -> int:
    """The network takes the fitter value. Returns whose swarm lost: PARENT's or CHILD's."""
    slot = swarms.slots[entry, PARENT]
    parent = swarms.edges[slot, PARENT]
    child = swarms.edges[slot, CHILD]
    flip(network, fitness, parent, child, False)
    parent_won = has_parent(network.graph[child], parent) == swarms.leader[slot]
    return CHILD if parent_won else PARENT


@kernel
def seed_loser(swarms: Swarms, entry: int, loser: int) -> None:
    """The losing swarm's worst particle takes the winning value."""
    slot = swarms.slots[entry, loser]
    scores = swarms.scores[swarms.edges[slot, loser]]
    worst = 0
    for particle in range(len(scores)):
        if scores[particle] < scores[worst]:
            worst = particle
    swarms.particles.bits[worst, slot] = not swarms.leader[slot]


@kernel
def agree(
    swarms: Swarms, entry: int, network: WorkingGraph, fitness: Fitness, even_if_worse: bool
) -> None:
    """The network takes a value that both swarms want."""
    slot = swarms.slots[entry, PARENT]
    parent = swarms.edges[slot, PARENT]
    child = swarms.edges[slot, CHILD]
    if has_parent(network.graph[child], parent) != swarms.leader[slot]:
        flip(network, fitness, parent, child, even_if_worse)
