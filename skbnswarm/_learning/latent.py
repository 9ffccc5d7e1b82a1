"""Searches for the tables around latent nodes, where EM alone stops at a poor local optimum."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

import numpy as np

from .._inference.pieces import TableLayout, family_of, users_of
from .._jit import Array
from .em import TOLERANCE, Estimate, Likelihood, ascend, converge

_ROUGH = 10 * TOLERANCE  # Enough to tell one optimum from another.
_GAIN = 1e-5  # The share of the objective below which a gain counts as no change.
_N_PARTICLES, _LOCAL_ITERATIONS = 3, 4
_INERTIA, _PULL = 0.7298, 1.49618
_LEAST_CHANCE = 1e-3  # A flight ends inside the simplex, where EM can move.

_objective = attrgetter("objective")


def restarted_em(
    likelihood: Likelihood,
    latent: Sequence[int],
    rng: np.random.Generator,
) -> Estimate:
    """One iteration is a run of EM from random tables around the latent nodes."""
    progress, cells = likelihood.progress, likelihood.cells_of(_holding(likelihood.layout, latent))
    progress.limit(tolerance=_GAIN)
    best = converge(
        likelihood, _scattered(likelihood, likelihood.first_guess(), cells, rng), _ROUGH
    )
    progress.record(best.objective)
    while progress.running():
        found = converge(likelihood, _scattered(likelihood, best.chances, cells, rng), _ROUGH)
        best = max(best, found, key=_objective)
        progress.record(best.objective)
    return max(best, converge(likelihood, best.chances), key=_objective)


def overlapping_swarms(
    likelihood: Likelihood,
    latent: Sequence[int],
    rng: np.random.Generator,
) -> Estimate:
    """Each latent node, and each child of one, has a swarm for its Markov blanket's tables."""
    progress, holding = likelihood.progress, _holding(likelihood.layout, latent)
    cells = likelihood.cells_of(holding)
    progress.limit(tolerance=_GAIN)
    best = converge(
        likelihood, _scattered(likelihood, likelihood.first_guess(), cells, rng), _ROUGH
    )
    blankets = dict.fromkeys(
        tuple(sorted(_blanket(likelihood.layout, n) & {*holding})) for n in holding
    )
    swarms = [_TableSwarm(likelihood.part(nodes), nodes, best.chances, rng) for nodes in blankets]
    progress.record(best.objective)
    while progress.running():
        for swarm in swarms:
            swarm.fly(best.chances, rng)
        best = _compete(likelihood, swarms, best)
        best = max(best, converge(likelihood, best.chances, _ROUGH), key=_objective)
        for swarm in swarms:
            swarm.seed_loser(best.chances, rng)
        progress.record(best.objective)
    return max(best, converge(likelihood, best.chances), key=_objective)


@dataclass
class _TableParticle:
    """Its arrays hold its swarm's cells only."""

    position: Array
    velocity: Array
    best: Array
    best_objective: float = -np.inf


class _TableSwarm:
    def __init__(
        self, part: Likelihood, nodes: Sequence[int], network: Array, rng: np.random.Generator
    ) -> None:
        self.part, self.nodes = part, nodes
        self.particles = [self._newcomer(network, rng) for _ in range(_N_PARTICLES)]

    @property
    def best(self) -> Array:
        return max(self.particles, key=attrgetter("best_objective")).best

    def placed(self, position: Array, network: Array) -> Array:
        """The global network, with this position for the swarm's tables."""
        chances = network.copy()
        chances[self.part.free] = position
        return chances

    def fly(self, network: Array, rng: np.random.Generator) -> None:
        """Move each particle, and improve it by EM with the global network's other tables."""
        for particle in self.particles:
            # The other tables have changed since its best was scored.
            particle.best_objective = self.part.expect(
                self.placed(particle.best, network)
            ).objective
        leader = self.best
        for particle in self.particles:
            own, social = _PULL * rng.random((2, len(leader)))
            particle.velocity *= _INERTIA
            particle.velocity += own * (particle.best - particle.position)
            particle.velocity += social * (leader - particle.position)
            moved = np.maximum(particle.position + particle.velocity, _LEAST_CHANCE)
            start = self.part.normalised(self.placed(moved, network))
            *_, landed = islice(ascend(self.part, start, _ROUGH), 1 + _LOCAL_ITERATIONS)
            particle.position = landed.chances[self.part.free]
            if landed.objective > particle.best_objective:
                particle.best, particle.best_objective = particle.position, landed.objective

    def seed_loser(self, network: Array, rng: np.random.Generator) -> None:
        """The worst particle starts afresh, and remembers the global network as its best."""
        self.particles.sort(key=attrgetter("best_objective"))
        self.particles[0] = self._newcomer(network, rng)
        self.particles[0].best = network[self.part.free]

    def _newcomer(self, network: Array, rng: np.random.Generator) -> _TableParticle:
        position = _scattered(self.part, network, self.part.free, rng)[self.part.free]
        return _TableParticle(position, np.zeros(len(position)), position)


def _compete(likelihood: Likelihood, swarms: Sequence[_TableSwarm], best: Estimate) -> Estimate:
    """Each swarm's best tables enter the global network if they improve it.

    They enter together, since two swarms may number a latent node's states differently.
    """
    for swarm in swarms:
        best = max(best, likelihood.expect(swarm.placed(swarm.best, best.chances)), key=_objective)
    return best


def _scattered(
    likelihood: Likelihood, chances: Array, cells: Array, rng: np.random.Generator
) -> Array:
    """The tables, with these cells' rows drawn uniformly from all distributions."""
    return np.where(cells, likelihood.normalised(rng.exponential(size=len(cells))), chances)


def _holding(layout: TableLayout, latent: Sequence[int]) -> list[int]:
    """The latent nodes and their children, whose tables hold one."""
    return sorted({user for node in latent for user in users_of(layout, node).tolist()})


def _blanket(layout: TableLayout, node: int) -> set[int]:
    """The node and its Markov blanket."""
    return {
        member for user in users_of(layout, node) for member in family_of(layout, user).tolist()
    }
