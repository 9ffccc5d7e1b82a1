"""Overlapping swarm intelligence: Algorithm 2 of Fortier, Sheppard and Strasser.

Each node has a swarm for the edges into and out of it, so each edge lies in two swarms, which
compete to decide it for the global network; `overlap` has other ways to divide the edges. Comments
give the listing's line numbers. Line 1 is the problem's start, and the loop of lines 3 and 28 is in
`iterating`. The same swarms search for nodes' states, which `assignments` writes as edges.
"""

from typing import NamedTuple

import numpy as np

from .._graph.families import copy_graph, has_parent
from .._jit import Array, kernel, large_kernel
from .bits import copy_bits, read_bits, same_bits
from .moves import AnyFitness, Solution, adopt, flip, try_bits
from .swarm import Flight, Particles, fly, launch
from .working import CURRENT

PARENT, CHILD = range(2)


class OSISettings(NamedTuple):
    flight: Flight
    n_particles: int
    n_flights: int  # the paper's L
    elitist: bool  # False is the paper's rule
    overlap: int  # a position in `overlap.OVERLAPS`


class Swarms(NamedTuple):
    """All swarms side by side. An *entry* is a possible edge, and a *slot* a swarm's bit for it."""

    starts: Array  # each swarm's first slot
    edges: Array  # by slot
    owners: Array  # by slot, its swarm
    slots: Array  # those of the first entry, then those of the second, and so on
    first_slot: Array  # where each entry's begin in `slots`
    particles: Particles
    leader: Array  # each swarm's best position
    champion: Array  # the network that the latest swarm's best position made
    scores: Array  # swarms by particles


def initialise(
    entries: Array, division: Array, start: Array, n_particles: int, rng: np.random.Generator
) -> Swarms:
    """Line 2. One particle of each swarm starts at the global network, the others at random.

    `division` has a row (swarm, entry) for each swarm that an entry lies in. Rows may repeat.
    """
    n_nodes = len(start)
    keys = np.unique(division[:, 0].astype(np.int64) * len(entries) + division[:, 1])
    owners, entry_of_slot = np.divmod(keys, len(entries))
    starts = np.searchsorted(owners, np.arange(n_nodes + 1))
    edges = entries[entry_of_slot]
    slots = np.argsort(entry_of_slot, kind="stable")
    first_slot = np.searchsorted(entry_of_slot[slots], np.arange(len(entries) + 1))
    density = min(n_nodes / max(len(entries), 1), 0.5)
    bits = rng.random((n_particles, len(slots)), dtype=np.float32) < density
    read_bits(start, edges, bits[0])
    particles = launch(bits, 2.0)
    scores = np.zeros((n_nodes, n_particles))
    leader = bits[0].copy()
    return Swarms(starts, edges, owners, slots, first_slot, particles, leader, start.copy(), scores)


@large_kernel
def iterate(
    swarms: Swarms,
    network: Solution,
    fitness: AnyFitness,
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
        slots = swarms.slots[swarms.first_slot[entry] : swarms.first_slot[entry + 1]]
        settle(swarms, slots, network, fitness, settings.elitist)


@kernel
def evaluate_particles(swarms: Swarms, node: int, network: Solution, fitness: AnyFitness) -> float:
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
    swarms: Swarms, node: int, bits: Array, network: Solution, fitness: AnyFitness, best: float
) -> float:
    """A position's fitness in a copy of the global network. If it beats ``best``, it leads."""
    low = swarms.starts[node]
    high = swarms.starts[node + 1]
    score = try_bits(network, fitness, swarms.edges[low:high], bits)  # 6 to 8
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
    n_in_favour = np.add.reduceat(swarms.leader[swarms.slots], swarms.first_slot[:-1], dtype=int)
    is_agreed = n_in_favour == np.diff(swarms.first_slot)
    return np.argsort(np.select([n_in_favour == 0, is_agreed], [0, 1], 2), kind="stable")


@kernel
def settle(
    swarms: Swarms, slots: Array, network: Solution, fitness: AnyFitness, elitist: bool
) -> None:
    """Decide the entry that has these slots. Where swarms conflict, the fitter value wins."""
    parent = swarms.edges[slots[0], PARENT]
    child = swarms.edges[slots[0], CHILD]
    wanted = swarms.leader[slots[0]]
    in_conflict = False
    for slot in slots:
        in_conflict |= swarms.leader[slot] != wanted
    if in_conflict:  # 21
        flip(network, fitness, parent, child, False)  # 22
        for slot in slots:
            if swarms.leader[slot] != has_parent(network.graph[child], parent):
                seed_loser(swarms, slot)  # 23 and 24
    elif has_parent(network.graph[child], parent) != wanted:
        flip(network, fitness, parent, child, not elitist)


@kernel
def seed_loser(swarms: Swarms, slot: int) -> None:
    """The losing swarm's worst particle takes the winning value."""
    scores = swarms.scores[swarms.owners[slot]]
    worst = 0
    for particle in range(len(scores)):
        if scores[particle] < scores[worst]:
            worst = particle
    swarms.particles.bits[worst, slot] = not swarms.leader[slot]
