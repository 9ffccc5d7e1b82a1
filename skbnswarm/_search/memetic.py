"""What we add to the immune swarm: a climbed start, regional vaccines, local search and merging."""

import numpy as np

from .._graph.cycles import Walk, repair
from .._graph.families import copy_family, parent_lists
from .._graph.rules import FORBIDDEN, Rules, required_graph
from .._jit import Array, kernel
from .._random import below, stream, uniform
from .._scoring.family_scores import Scorer, fork
from .._scoring.fitness import evaluate
from .climb import climb
from .ibpso import IBPSOSettings, ImmuneSwarm, Population, own_walk, score_antibodies
from .merge import merge
from .problem import Problem
from .regrow import make_memo
from .reorder import make_slider, reorder
from .threads import share_out

# Local search would give a lone unvaccinated node its old parents back. So a node has this chance
# of sharing a parent's fate, and whole regions are left to be found anew.
_COHESION = 0.85
_LEFT_OUT = 4, 50  # The range of nodes that a vaccine leaves out, if it is given no share.
_MAX_FULL_SCAN = 1000  # nodes, past which moves on the order keep to the shortlist
_SMALL_GAIN = 1e-5  # Gains count as no change until they add up to this share of the score.


class MemeticSwarm(ImmuneSwarm):
    def __init__(self, problem: Problem[Scorer], settings: IBPSOSettings, n_threads: int) -> None:
        super().__init__(problem, settings)
        problem.progress.limit(tolerance=_SMALL_GAIN)
        memo = make_memo(len(self.best))
        n_threads = min(n_threads, len(self.everyone))
        walks = [Walk(*map(np.copy, self.walk)) for _ in range(n_threads)]
        self.sliders = [make_slider(problem.rules, memo, walk) for walk in walks]
        self.required = required_graph(problem.rules)
        self.climbed_to = -np.inf
        self.scorers = [problem.fitness, *(fork(problem.fitness) for _ in walks[1:])]

    def initialise(self) -> None:
        climb(self.problem, self.best)
        if len(self.best) > _MAX_FULL_SCAN:
            memo = self.sliders[0].grower.memo
            rules = _shortlisted(self.problem, self.best)
            self.sliders = [make_slider(rules, memo, slider.walk) for slider in self.sliders]
        self.sliders[0].walk.random[:] = stream(self.rng)
        reorder(self.sliders[0], self.problem.fitness, self.best, None, self.problem.progress)
        self.best_score = evaluate(self.problem.fitness, self.best, False)
        self.problem.progress.record(self.best_score)

    def add_newcomers(self) -> None:
        """A newcomer is just a random order. Random edges would only cost time to remove."""
        population = self.population
        first = len(self.particles)
        population.graphs[first:] = self.required
        population.velocity[first:] = -1
        self.particles = range(self.settings.n_particles)

    def vaccinate(self) -> None:
        if self.settings.selective:
            super().vaccinate()
            return
        problem = self.problem
        size = len(self.everyone)
        n_nodes = len(self.best)
        if self.settings.vaccine_share is not None:
            shares = np.full(size, self.settings.vaccine_share)
        else:
            fewest, most = np.minimum(_LEFT_OUT, (0.2 * n_nodes, 0.7 * n_nodes))
            shares = 1 - fewest * (most / fewest) ** self.rng.random(size) / n_nodes
        repair(self.best, problem.rules, self.walk)
        given = np.empty(n_nodes, dtype=np.bool_)
        arguments = self.population, self.best, self.walk.order, shares, problem.rules, self.walk
        self.for_each(self.everyone, vaccinate_regions, *arguments, given)

    def evaluate(self) -> None:
        progress = self.problem.progress
        n_scored = share_out(self._improve, self.everyone, len(self.sliders), progress)
        progress.n_evaluations += len(self.everyone) + sum(n_scored)

    def remember_bests(self) -> None:
        problem = self.problem
        before = self.best_score
        super().remember_bests()
        if problem.progress.in_time():
            trial = self.best.copy()
            roots = np.empty(len(self.best), dtype=np.int64)
            for graph in self.population.graphs:
                merge(self.best, graph, problem.fitness, problem.rules, self.walk, trial, roots)
            self.best_score = evaluate(problem.fitness, self.best, False)
            if self.best_score == before > self.climbed_to:
                climb(problem, self.best)  # An edge move may cross the whole order.
                self.best_score = self.climbed_to = evaluate(problem.fitness, self.best, False)

    def _improve(self, thread: int, index: int) -> int:
        """Reorder one antibody and score it; return the number of families scored."""
        population = self.population
        progress = self.problem.progress
        slider = self.sliders[thread]
        scorer = self.scorers[thread]
        slider.walk.random[:] = population.streams[index]
        slider.walk.order[:] = population.orders[index]
        n_scored = reorder(slider, scorer, population.graphs[index], self.best, progress)
        if progress.in_time():
            score_antibodies(population, scorer, self.problem.edges, index, index + 1)
        return n_scored


def _shortlisted(problem: Problem[Scorer], graph: Array) -> Rules:
    """Rules that allow only the particles' edges, and those within one of the graph's families."""
    listed = np.zeros(problem.rules.status.shape, dtype=np.bool_)
    listed[problem.edges[:, 1], problem.edges[:, 0]] = True
    for child, parents in enumerate(parent_lists(graph)):
        listed[np.ix_([child, *parents], [child, *parents])] = True
    return problem.rules._replace(status=np.where(listed, problem.rules.status, FORBIDDEN))


@kernel
def vaccinate_regions(
    population: Population,
    best: Array,
    order: Array,
    shares: Array,
    rules: Rules,
    walk: Walk,
    given: Array,
    start: int,
    stop: int,
) -> None:
    """Give a share of the nodes their parents in the best graph, whose order this is."""
    for index in range(start, stop):
        graph = population.graphs[index]
        particle_walk = own_walk(population, index, walk)
        for node in order:
            family = best[node]
            if family[0] and uniform(particle_walk.random) < _COHESION:
                given[node] = given[family[1 + below(particle_walk.random, family[0])]]
            else:
                given[node] = uniform(particle_walk.random) < shares[index]
            if given[node]:
                copy_family(family, graph[node])
        repair(graph, rules, particle_walk)
