"""Path relinking: an assignment takes over the regions in which another beats it."""

import numpy as np

from .._jit import Array, inline_kernel, kernel
from .assignments import (
    STATE,
    JointFitness,
    WorkingStates,
    begin_trial,
    change,
    keep_if_good,
    set_state,
)
from .working import CURRENT

_LARGEST_REGION = 64  # nodes


@kernel
def relink(network: WorkingStates, fitness: JointFitness, other: Array, scratch: Array) -> None:
    """Grow a region of the other's states from each node that differs, and take it if it gains.

    A region grows by its best neighbouring change, even through losses, and is then cut back to
    where it gained most. `scratch` has the shape (2, n_nodes).
    """
    layout = fitness.layout
    frontier = scratch[0]
    seen_by = scratch[1]
    for node in range(len(other)):
        seen_by[node] = -1
    for seed in range(len(other)):
        if network.graph[seed, STATE] == other[seed]:
            continue
        begin_trial(network, fitness)
        frontier[0] = seed
        seen_by[seed] = seed
        n_frontier = 1
        n_changed = 0
        n_taken = 0
        score = network.values[CURRENT]
        while n_frontier and n_changed < _LARGEST_REGION:
            place = _best_change(network, fitness, other, frontier[:n_frontier])
            node = frontier[place]
            n_frontier -= 1
            frontier[place] = frontier[n_frontier]
            score += change(network, fitness, node, other[node])
            n_changed += 1
            keep_if_good(network, score)
            if score >= network.values[CURRENT]:
                network.values[CURRENT] = score
                n_taken = n_changed
            for use in range(layout.first_use[node], layout.first_use[node + 1]):
                table = layout.uses[use, 0]
                for axis in range(layout.first_axis[table], layout.first_axis[table + 1]):
                    near = layout.axes[axis, 0]
                    if seen_by[near] != seed and network.graph[near, STATE] != other[near]:
                        seen_by[near] = seed
                        frontier[n_frontier] = near
                        n_frontier += 1
        for node in network.changed[:n_taken]:
            network.graph[node, STATE] = other[node]


@inline_kernel
def _best_change(network: WorkingStates, fitness: JointFitness, other: Array, nodes: Array) -> int:
    """The place of the node that gains most by taking the other's state."""
    best = 0
    best_gain = -np.inf
    for place in range(len(nodes)):
        node = nodes[place]
        gain = set_state(network, fitness, node, other[node])
        set_state(network, fitness, node, network.graph[node, STATE])
        if gain > best_gain:
            best = place
            best_gain = gain
    return best
