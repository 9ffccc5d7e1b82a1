"""A state for every node as OSI's global solution, and the likeliest assignments seen so far.

An assignment is held as a graph in which a node's one parent is its state. So a swarm's bit for the
edge (state, node) says that the node has that state.
"""

from typing import NamedTuple

import numpy as np

from .._graph.cycles import Walk, make_walk
from .._graph.factors import Factors, Layout
from .._graph.families import copy_graph
from .._jit import Array, inline_kernel, kernel
from .._random import uniform
from .working import CURRENT

STATE = 1  # the column of a graph that holds it
_GRAIN = 2.0**-26  # Logarithms are multiples of it, so that their running sums are exact.
_N_CHANGED, _WORST = range(2)


class JointFitness(NamedTuple):
    """An assignment's log-probability. A zero costs so much that fewer zeros always win."""

    layout: Layout
    logs: Array  # by cell
    least: float  # Only impossible assignments score less.

    @classmethod
    def of(cls, factors: Factors) -> "JointFitness":
        is_zero = factors.values == 0
        logs = np.round(np.log(factors.values + is_zero) / _GRAIN) * _GRAIN
        least = np.minimum.reduceat(logs, factors.layout.first_cell[:-1]).sum() - 1
        return cls(factors.layout, np.where(is_zero, least - 1, logs), least)

    def cells_of(self, states: Array) -> Array:
        """Each table's cell, for states of shape (..., n_nodes)."""
        nodes, strides = self.layout.axes.T
        shifts = np.add.reduceat(states[..., nodes] * strides, self.layout.first_axis[:-1], axis=-1)
        return self.layout.first_cell[:-1] + shifts


class WorkingStates(NamedTuple):
    walk: Walk
    graph: Array  # (n_nodes, 2)
    trial: Array
    values: Array  # the graph's fitness, at CURRENT
    cells: Array  # by table, in the trial
    changed: Array  # the nodes at which the trial may differ from the graph
    last_placed: Array  # by table, the last of its nodes in the swarm at hand
    kept: Array  # (n_kept, n_nodes): the best distinct assignments seen
    kept_scores: Array
    counts: Array  # how many nodes have changed, and which row of `kept` is the worst


def make_states(
    fitness: JointFitness, states: Array, n_kept: int, rng: np.random.Generator
) -> WorkingStates:
    n_nodes = len(states)
    graph = as_graph(states)
    cells = fitness.cells_of(states)
    return WorkingStates(
        make_walk(0, 0, rng),
        graph,
        graph.copy(),
        np.array([fitness.logs[cells].sum()]),
        cells,
        np.empty(n_nodes, np.int64),
        np.empty(n_nodes, np.int64),
        np.zeros((n_kept, n_nodes), np.int32),
        np.full(n_kept, fitness.least),
        np.zeros(2, np.int64),
    )


def as_graph(states: Array) -> Array:
    return np.column_stack([np.ones_like(states), states]).astype(np.int32)


@kernel
def try_bits(network: WorkingStates, fitness: JointFitness, edges: Array, bits: Array) -> float:
    """Make the trial follow the bits, which then hold what it kept, and return its fitness.

    The edges list every state of some nodes, parents first. Each node takes the wanted state that
    best suits the tables which it completes; or the best of all, if those are all far worse.
    """
    layout = fitness.layout
    begin_trial(network, fitness)
    for slot in range(len(edges)):
        node = edges[slot, 1]
        if edges[slot, 0] == 0:
            for use in range(layout.first_use[node], layout.first_use[node + 1]):
                network.last_placed[layout.uses[use, 0]] = node
    score = network.values[CURRENT]
    slot = 0
    while slot < len(edges):
        node = edges[slot, 1]
        wanted = bits[slot : slot + layout.n_states[node]]
        chosen = _choose_state(network, fitness, node, wanted)
        score += change(network, fitness, node, chosen)
        for state in range(len(wanted)):
            wanted[state] = state == chosen
        slot += len(wanted)
    keep_if_good(network, score)
    return score


@kernel
def flip(
    network: WorkingStates, fitness: JointFitness, state: int, node: int, forced: bool
) -> None:
    """Give the node this state if that helps, or if forced. Only another state can remove it."""
    if network.graph[node, STATE] != state:
        begin_trial(network, fitness)
        score = network.values[CURRENT] + change(network, fitness, node, state)
        keep_if_good(network, score)
        if forced or score > network.values[CURRENT]:
            network.graph[node, STATE] = state
            network.values[CURRENT] = score


@kernel
def try_each(network: WorkingStates, fitness: JointFitness, edges: Array) -> None:
    """Score each of these changes alone, so that the good ones are kept."""
    for slot in range(len(edges)):
        begin_trial(network, fitness)
        gain = change(network, fitness, edges[slot, 1], edges[slot, 0])
        keep_if_good(network, network.values[CURRENT] + gain)


@kernel
def adopt(network: WorkingStates, fitness: JointFitness, graph: Array) -> None:
    begin_trial(network, fitness)
    for node in range(len(graph)):
        network.values[CURRENT] += change(network, fitness, node, graph[node, STATE])
    copy_graph(graph, network.graph)
    keep_if_good(network, network.values[CURRENT])


@inline_kernel
def _choose_state(network: WorkingStates, fitness: JointFitness, node: int, wanted: Array) -> int:
    layout = fitness.layout
    chosen = 0
    best = -np.inf
    for state in range(len(wanted)):
        score = _GRAIN * uniform(network.walk.random)  # It breaks ties.
        if not wanted[state]:
            score += fitness.least / 2
        step = state - network.trial[node, STATE]
        for use in range(layout.first_use[node], layout.first_use[node + 1]):
            table = layout.uses[use, 0]
            if network.last_placed[table] == node:
                score += fitness.logs[network.cells[table] + step * layout.uses[use, 1]]
        if score > best:
            chosen = state
            best = score
    return chosen


@kernel
def begin_trial(network: WorkingStates, fitness: JointFitness) -> None:
    """Bring the trial back to the graph."""
    for node in network.changed[: network.counts[_N_CHANGED]]:
        set_state(network, fitness, node, network.graph[node, STATE])
    network.counts[_N_CHANGED] = 0


@inline_kernel
def change(network: WorkingStates, fitness: JointFitness, node: int, state: int) -> float:
    """Set a state in the trial, at most once for each node, and return the gain."""
    if state == network.trial[node, STATE]:
        return 0.0
    network.changed[network.counts[_N_CHANGED]] = node
    network.counts[_N_CHANGED] += 1
    return set_state(network, fitness, node, state)


@inline_kernel
def set_state(network: WorkingStates, fitness: JointFitness, node: int, state: int) -> float:
    layout = fitness.layout
    step = state - network.trial[node, STATE]
    network.trial[node, STATE] = state
    gain = 0.0
    for use in range(layout.first_use[node], layout.first_use[node + 1]):
        table = layout.uses[use, 0]
        gain -= fitness.logs[network.cells[table]]
        network.cells[table] += step * layout.uses[use, 1]
        gain += fitness.logs[network.cells[table]]
    return gain


@kernel
def keep_if_good(network: WorkingStates, score: float) -> None:
    """The trial replaces the worst assignment that is kept, if it is better and new."""
    scores = network.kept_scores
    worst = network.counts[_WORST]
    if score <= scores[worst]:
        return
    for row in range(len(scores)):
        if scores[row] == score and _is_trial(network, network.kept[row]):
            return
    scores[worst] = score
    for node in range(len(network.trial)):
        network.kept[worst, node] = network.trial[node, STATE]
    for row in range(len(scores)):
        if scores[row] < scores[worst]:
            worst = row
    network.counts[_WORST] = worst


@inline_kernel
def _is_trial(network: WorkingStates, states: Array) -> bool:
    for node in range(len(states)):
        if states[node] != network.trial[node, STATE]:
            return False
    return True
