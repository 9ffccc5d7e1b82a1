"""Searches for the tables around latent nodes, where EM alone stops at a poor local optimum."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from .._counts.table import Table
from .._graph.factors import Layout
from .._jit import Array
from .em import TOLERANCE, Estimate, Likelihood, ascend, converge, recorded

if TYPE_CHECKING:
    from .table_likelihood import TableLikelihood

_ROUGH = 10 * TOLERANCE  # Enough to tell one optimum from another.
_GAIN = 1e-5  # The share of the objective below which a gain counts as no change.
_N_PARTICLES = 3
_LOCAL_ITERATIONS = 4
_INERTIA = 0.7298
_PULL = 1.49618
_LEAST_PROBABILITY = 1e-3  # A flight ends inside the simplex, where EM can move.

_objective = attrgetter("objective")


def restarted_em(
    likelihood: "TableLikelihood",
    latent: Sequence[int],
    rng: np.random.Generator,
) -> Estimate:
    """One iteration is a run of EM from random tables around the latent nodes."""
    progress = likelihood.progress
    cells = likelihood.cells_of(_holding(likelihood.layout, latent))
    best = _first_optimum(likelihood, cells, rng)
    progress.record(best.objective)
    while progress.running():
        found = converge(likelihood, _scattered(likelihood, best.parameters, cells, rng), _ROUGH)
        best = max(best, found, key=_objective)
        progress.record(best.objective)
    return max(best, converge(likelihood, best.parameters), key=_objective)


def _first_optimum(
    likelihood: "TableLikelihood", cells: Array, rng: np.random.Generator
) -> Estimate:
    """Where both searches start, from random values in these cells."""
    likelihood.progress.limit(tolerance=_GAIN)
    start = _scattered(likelihood, likelihood.first_guess(), cells, rng)
    return converge(likelihood, start, _ROUGH)


def restarted_from_clusters(
    likelihood: Likelihood, start: Callable[[], object], search: str
) -> Estimate:
    """Where not all nodes are tables: one iteration is a run of EM from a new `clustered` start."""
    if search != "em":
        raise ValueError(f"search={search!r} needs a table for every node. Use search='em'.")

    def best_so_far() -> Iterator[Estimate]:
        best = converge(likelihood, start())
        while True:
            yield best
            found = converge(likelihood, start())
            if found.objective > best.objective + TOLERANCE * likelihood.n_rows:
                best = found

    return recorded(best_so_far(), likelihood.progress)


def clustered(
    table: Table,
    values: Array,
    parents: Sequence[Sequence[int]],
    latent: Sequence[int],
    rng: np.random.Generator,
) -> Array:
    """The codes, with each latent state given to the rows that are nearest to a random one.

    `values` are standardised, and of shape (n_nodes, n_rows).
    """
    codes = table.codes.copy()
    weights = table.weights
    for node in latent:
        n_states = int(table.n_states[node])
        too_few = len(weights) < n_states
        centres = rng.choice(len(weights), n_states, too_few, weights / weights.sum())
        distances = 1e-3 * rng.random((n_states, len(weights)))
        for child in (child for child, above in enumerate(parents) if node in above):
            distances += np.nan_to_num(values[child] - values[child, centres, None]) ** 2
            distances += codes[child] != codes[child, centres, None]
        codes[node] = distances.argmin(axis=0)
    return codes


def overlapping_swarms(
    likelihood: "TableLikelihood",
    latent: Sequence[int],
    rng: np.random.Generator,
) -> Estimate:
    """Each latent node, and each child of one, has a swarm for its Markov blanket's tables."""
    progress = likelihood.progress
    holding = _holding(likelihood.layout, latent)
    cells = likelihood.cells_of(holding)
    best = _first_optimum(likelihood, cells, rng)
    blankets = dict.fromkeys(
        tuple(sorted(_blanket(likelihood.layout, n) & {*holding})) for n in holding
    )
    swarms = [_TableSwarm(likelihood.part(nodes), best.parameters, rng) for nodes in blankets]
    progress.record(best.objective)
    while progress.running():
        for swarm in swarms:
            swarm.fly(best.parameters, rng)
        best = _compete(likelihood, swarms, best)
        best = max(best, converge(likelihood, best.parameters, _ROUGH), key=_objective)
        for swarm in swarms:
            swarm.seed_loser(best.parameters, rng)
        progress.record(best.objective)
    return max(best, converge(likelihood, best.parameters), key=_objective)


@dataclass
class _TableParticle:
    """Its arrays hold its swarm's cells only."""

    position: Array
    velocity: Array
    best: Array
    best_objective: float = -np.inf


class _TableSwarm:
    def __init__(self, part: "TableLikelihood", network: Array, rng: np.random.Generator) -> None:
        self.part = part
        self.particles = [self._newcomer(network, rng) for _ in range(_N_PARTICLES)]

    @property
    def best(self) -> Array:
        return max(self.particles, key=attrgetter("best_objective")).best

    def placed(self, position: Array, network: Array) -> Array:
        """The global network, with this position for the swarm's tables."""
        probabilities = network.copy()
        probabilities[self.part.free] = position
        return probabilities

    def fly(self, network: Array, rng: np.random.Generator) -> None:
        """Move each particle, and improve it by EM with the global network's other tables."""
        for particle in self.particles:
            # The other tables have changed since its best was scored.
            particle.best_objective = self.part.expect(
                self.placed(particle.best, network)
            ).objective
        leader = self.best
        for particle in self.particles:
            cognitive, social = _PULL * rng.random((2, len(leader)))
            particle.velocity *= _INERTIA
            particle.velocity += cognitive * (particle.best - particle.position)
            particle.velocity += social * (leader - particle.position)
            moved = np.maximum(particle.position + particle.velocity, _LEAST_PROBABILITY)
            start = self.part.normalised(self.placed(moved, network))
            *_, landed = islice(ascend(self.part, start, _ROUGH), 1 + _LOCAL_ITERATIONS)
            particle.position = landed.parameters[self.part.free]
            if landed.objective > particle.best_objective:
                particle.best = particle.position
                particle.best_objective = landed.objective

    def seed_loser(self, network: Array, rng: np.random.Generator) -> None:
        """The worst particle starts afresh, and remembers the global network as its best."""
        self.particles.sort(key=attrgetter("best_objective"))
        self.particles[0] = self._newcomer(network, rng)
        self.particles[0].best = network[self.part.free]

    def _newcomer(self, network: Array, rng: np.random.Generator) -> _TableParticle:
        position = _scattered(self.part, network, self.part.free, rng)[self.part.free]
        return _TableParticle(position, np.zeros(len(position)), position)


def _compete(
    likelihood: "TableLikelihood", swarms: Sequence[_TableSwarm], best: Estimate
) -> Estimate:
    """Each swarm's best tables enter the global network if they improve it.

    They enter together, since two swarms may number a latent node's states differently.
    """
    for swarm in swarms:
        best = max(
            best, likelihood.expect(swarm.placed(swarm.best, best.parameters)), key=_objective
        )
    return best


def _scattered(
    likelihood: "TableLikelihood", probabilities: Array, cells: Array, rng: np.random.Generator
) -> Array:
    """The tables, with these cells' rows drawn uniformly from all distributions."""
    return np.where(cells, likelihood.normalised(rng.exponential(size=len(cells))), probabilities)


def _holding(layout: Layout, latent: Sequence[int]) -> list[int]:
    """The latent nodes and their children, whose tables hold one."""
    return sorted({user for node in latent for user in layout.users(node)})


def _blanket(layout: Layout, node: int) -> set[int]:
    """The node and its Markov blanket."""
    return {member for user in layout.users(node) for member in layout.family(user)}
