"""The likeliest assignments, by overlapping swarms: each node's searches its Markov blanket.

Swarms settle on what is best nearby, and in a large network no one run is right everywhere. So the
search starts afresh many times, and the best assignment takes over each region that a run improved.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from .._graph.factors import Factors, Layout
from .._graph.order import parents_first
from .._jit import Array
from .._limits import check_limit
from .._search import assignments, osi
from .._search.assignments import STATE, JointFitness, as_graph, make_states
from .._search.osi_batches import SwarmsAtWork
from .._search.overlap import ENDPOINTS
from .._search.progress import Budget, Progress
from .._search.relink import relink
from .._search.swarm import Flight
from .._search.working import CURRENT
from .elimination import count_assignments

_FLIGHT = Flight(inertia=0.7298, cognitive=1.49618, social=1.49618, max_velocity=math.inf)
_RUNS = Budget(max_iter=1000, n_iter_no_change=100)
_MOST_KEPT = 1000
_WANTED = 0.3  # A start chooses among about this share of each node's states.


def swarm_codes(
    factors: Factors, codes: Array, n: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """As `most_probable_codes`, but the best that the swarms see, which may be none."""
    n = count_assignments(factors, codes, n)
    remedy = 'Ask for fewer, or use search="exact".'
    check_limit(n, _MOST_KEPT, "The swarms would keep {} assignments", remedy)
    search = Abduction(factors, codes, n, rng)
    progress = Progress(_RUNS)
    while progress.running():
        progress.record(search.relink(search.run()))
    rows = search.look_around()
    logs = np.log(factors.values[search.fitness.cells_of(rows)]).sum(axis=1)
    order = np.argsort(-logs, kind="stable")
    return rows[order], logs[order]


class Abduction:
    """The search for one row of codes, in which a code past a node's states is unknown."""

    settings = osi.OSISettings(_FLIGHT, n_particles=3, n_flights=1, elitist=True, overlap=ENDPOINTS)
    iterations = Budget(max_iter=100, n_iter_no_change=1)  # of one run

    def __init__(
        self, factors: Factors, codes: Array, n_kept: int, rng: np.random.Generator
    ) -> None:
        is_unknown = codes >= factors.layout.n_states
        self.rng = rng
        self.progress = Progress(Budget())  # It only cuts the work into batches.
        self.fitness = JointFitness.of(factors)
        self.best = as_graph(np.where(is_unknown, 0, codes))
        self.network = make_states(self.fitness, self.best[:, STATE], n_kept, rng)
        self.entries = _list_entries(factors.layout, is_unknown)
        self.division = _divide_by_blankets(factors.layout, is_unknown, self.entries)

    def run(self) -> Array:
        """Let new swarms settle from a random start, and return their states."""
        network = self.network
        bits = self.rng.random(len(self.entries)) < _WANTED
        assignments.try_bits(network, self.fitness, self.entries, bits)
        assignments.adopt(network, self.fitness, network.trial.copy())
        swarms = osi.initialise(
            self.entries, self.division, network.graph, self.settings.n_particles, self.rng
        )
        at_work = SwarmsAtWork(network, swarms, self.settings, self.progress)
        iterations = Progress(self.iterations)
        while iterations.running():
            at_work.iterate(self.fitness)
            iterations.record(network.values[CURRENT])
        return network.graph[:, STATE].copy()

    def relink(self, states: Array) -> float:
        """Improve the best assignment with parts of this one, and return its fitness."""
        network = self.network
        score = self.fitness.logs[self.fitness.cells_of(states)].sum()
        assignments.adopt(network, self.fitness, self.best)
        if score > network.values[CURRENT]:
            assignments.adopt(network, self.fitness, as_graph(states))
            states = self.best[:, STATE].copy()
        relink(network, self.fitness, states, np.empty((2, len(states)), np.int64))
        self.best = network.graph.copy()
        return network.values[CURRENT]

    def look_around(self) -> Array:
        """Try every change of one node in each assignment that is kept, and return those."""
        network = self.network
        tried: set[bytes] = set()
        while True:
            kept = network.kept[network.kept_scores > self.fitness.least]
            new = [states for states in kept if states.tobytes() not in tried]
            if not new:
                return kept
            for states in new:
                tried.add(states.tobytes())
                assignments.adopt(network, self.fitness, as_graph(states))
                assignments.try_each(network, self.fitness, self.entries)


def _list_entries(layout: Layout, is_unknown: Array) -> Array:
    """A row (state, node) for each state of each unknown node, parents first."""
    order = parents_first({node: layout.family(node)[:-1] for node in range(len(is_unknown))})
    nodes = [node for node in order if is_unknown[node]]
    entries = [(state, node) for node in nodes for state in range(layout.n_states[node])]
    return np.array(entries, dtype=np.int64).reshape(-1, 2)


def _divide_by_blankets(layout: Layout, is_unknown: Array, entries: Array) -> Array:
    """Rows of (swarm, entry). An unknown node's swarm has its states and those of its blanket."""
    members = layout.axes[:, 0]
    families = csr_array((np.ones(len(members)), members, layout.first_axis))  # tables by nodes
    division = np.column_stack((families.T @ families)[:, entries[:, 1]].nonzero())
    return division[is_unknown[division[:, 0]]]
