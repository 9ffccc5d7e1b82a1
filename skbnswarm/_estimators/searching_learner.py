"""From the rows to a `Problem`, and from a search's graph to a model, for structure learners."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._counts.table import (
    Table,
    distinct,
    draw_rows,
    is_continuous,
    take_variables,
    thin,
    unit_rows,
    without_blank_rows,
)
from .._encoding.matching import listing
from .._ensemble.predictor import Model
from .._graph.rules import FORBIDDEN, free_edges
from .._jit import Array
from .._learning.em import converge, fill_in
from .._limits import MAX_SEARCH_CELLS
from .._scoring.family_scores import Scorer, make_scorer
from .._scoring.own_score import OwnScore
from .._scoring.pairwise import information, shortlist
from .._search.climb import climb
from .._search.problem import Problem
from .._search.progress import Progress
from .base import History
from .constraints import Constraints, Knowledge, read_constraints
from .learner import Learner, warn_of_blank_nodes
from .mixed_filling import fill_in_mixed
from .mixed_fitting import MixedLikelihood
from .running import Run, RunSettings
from .training import Training

_MAX_EXTRA_ROWS = 2**18  # Refining writes weights out as copies, so it is not done past this.
_WEIGHTED_COST = 16  # Scoring a weighted row takes as long as this many plain ones.
_SEARCH_SHARE = 0.8  # Of max_time, when there are gaps. The rest is for the final tables.


@dataclass(frozen=True)
class Shortcuts:
    """What a search may leave out on a large table."""

    max_samples: int | None = None
    max_candidates: int | None = None
    last_climb: bool = False  # on all the rows, after a search on a sample


@dataclass(frozen=True)
class NodeNames:
    searched: list[str]  # by position in the problem, which leaves out constant columns
    everyone: list[str]
    class_node: str | None
    tiers: Array  # of the searched nodes, with -1 for none


class SearchingLearner(Learner):
    """A subclass lists its parameters, which include these, and has a `_search`."""

    fitness: str | Callable[[Array], float]
    penalty: float
    equivalent_sample_size: float
    max_parents: int | None
    required_edges: Any
    forbidden_edges: Any
    tiers: Any
    max_time: float | None
    verbose: bool | int
    n_refinements: int

    def _search(self, problem: Problem[Scorer], nodes: NodeNames) -> Array:
        """The graph. It is called with at least one node."""
        raise NotImplementedError

    def _run_settings(self) -> RunSettings:
        return RunSettings(max_time=self.max_time, verbose=self.verbose)

    def _shortcuts(self) -> Shortcuts:
        return Shortcuts()

    def _initial_edges(self) -> Any:
        """The graph to start from, for a search that has a start."""
        return None

    def _check(self, training: Training, constraints: Constraints) -> None:
        """Refuse, before any work, what this search cannot do."""

    def _learn(self, training: Training, run: Run) -> tuple[Model, History]:
        self._check_fitness(training)
        edges = self.required_edges, self.forbidden_edges
        knowledge = Knowledge(self.max_parents, *edges, self.tiers, self._initial_edges())
        constraints, rng = read_constraints(training, knowledge, False), run.rngs[0]
        self._check(training, constraints)
        warn_of_blank_nodes(training, constraints.active.tolist())
        rows = replace(training, table=without_blank_rows(training.table))
        first_share, *later_shares = self._shares_of_time(rows.table)
        progress = run.progress(first_share)
        if later_shares and rows.table.numbers is not None:
            parents = self._find_parents_on_draws(rows, constraints, rng, progress)
        else:
            parents = self._find_parents(rows, constraints, rng, progress)
        for share in later_shares:
            parents = self._refine(rows, constraints, parents, rng, run.progress(share))
        return self._estimate(training, parents, run.progress(), rng), progress.history

    def _check_fitness(self, training: Training) -> None:
        if training.table.numbers is not None and self.fitness not in ("mdl", "bic"):
            given = repr(self.fitness) if isinstance(self.fitness, str) else "a function"
            names = np.array(training.names)[is_continuous(training.table)].tolist()
            raise ValueError(
                f"The continuous nodes {listing(names)} can be scored only by fitness='mdl' or "
                f"'bic', and not by {given}. Change fitness, or set continuous_features=None."
            )

    def _shares_of_time(self, table: Table) -> list[float]:
        """When the search must end, and then each round of refinement."""
        if not table.has_gaps.any():
            return [1.0]
        too_heavy = np.ceil(table.weights - 1).sum() > _MAX_EXTRA_ROWS
        n_searches = 1 if too_heavy else 1 + self.n_refinements
        return [_SEARCH_SHARE * (1 + index) / n_searches for index in range(n_searches)]

    def _find_parents_on_draws(
        self,
        training: Training,
        constraints: Constraints,
        rng: np.random.Generator,
        progress: Progress,
    ) -> list[list[int]]:
        """Gaussian families that are scored on different rows make a slow search of noise.

        So only a hill climb sees the gaps. Draws from no graph would drown a mostly blank column.
        """
        sketch = self._find_parents(training, constraints, rng, progress, _climb_from_start)
        if (table := self._filled(training, sketch, rng, progress)) is None:
            self._find_parents(training, constraints, rng, progress)  # It starts the history.
            return sketch
        return self._find_parents(replace(training, table=table), constraints, rng, progress)

    def _refine(
        self,
        training: Training,
        constraints: Constraints,
        parents: list[list[int]],
        rng: np.random.Generator,
        progress: Progress,
    ) -> list[list[int]]:
        """A round of structural EM: search again, on the counts that this graph expects."""
        table = self._filled(training, parents, rng, progress)
        if table is None or not progress.in_time():
            return parents
        found = self._find_parents(replace(training, table=table), constraints, rng, progress)
        return found if progress.in_time() else parents  # A search cut short may be far worse.

    def _filled(
        self,
        training: Training,
        parents: list[list[int]],
        rng: np.random.Generator,
        progress: Progress,
    ) -> Table | None:
        """The rows with their gaps drawn from this graph's posterior, unless time runs out."""
        table = training.table
        if table.numbers is None:
            likelihood = self._likelihood(training, parents, progress)
            chances = converge(likelihood, likelihood.first_guess()).chances
            return fill_in(table, parents, chances, rng, progress) if progress.in_time() else None
        mixed = MixedLikelihood(training.columns[0], parents, table, self._prior(), progress)
        network = mixed.network(mixed.converge(mixed.first_guess()))
        return fill_in_mixed(mixed, network, rng) if progress.in_time() else None

    def _find_parents(
        self,
        training: Training,
        constraints: Constraints,
        rng: np.random.Generator,
        progress: Progress,
        search: Callable[[Problem[Scorer], NodeNames], Array] | None = None,
    ) -> list[list[int]]:
        names, shortcuts = training.names, self._shortcuts()
        if not len(constraints.active):
            progress.history.append((1, 0.0, 0, 0.0))
            return [[] for _ in names]
        searched = [names[node] for node in constraints.active]
        class_node = None if training.classes is None else names[-1]
        table = take_variables(training.table, constraints.active)
        if len(table.weights) > (shortcuts.max_samples or np.inf) or (table.weights != 1).any():
            table = distinct(table)
        sample = _sample_of(table, shortcuts.max_samples, rng)
        rules = constraints.rules(table.n_states, MAX_SEARCH_CELLS)
        start = constraints.start(rules)
        with self._scorer(sample, searched, progress) as scorer:
            relevance = information(scorer, len(searched), progress.batches)
            among = shortlist(relevance, rules.status != FORBIDDEN, shortcuts.max_candidates, start)
            edges = free_edges(rules, among)
            problem = Problem(scorer, rules, edges, start, rng, progress)
            nodes = NodeNames(searched, names, class_node, constraints.tiers)
            graph = (search or self._search)(problem, nodes)
        if sample is not table and shortcuts.last_climb and progress.in_time():
            # More rows support edges that the sample could not.
            with self._scorer(table, searched, progress) as scorer:
                climb(Problem(scorer, rules, edges, graph, rng, progress), graph)
        return constraints.parents(graph, relevance, len(names))

    @contextmanager
    def _scorer(self, table: Table, names: list[str], progress: Progress) -> Iterator[Scorer]:
        """A scorer, and afterwards any exception that a user's own score raised in it."""
        # Even few families need room: two that share a slot are scored again and again.
        n_slots = min(2**22, max(2**16, 64 * len(table.n_states) ** 2))
        if isinstance(self.fitness, str):
            yield make_scorer(
                unit_rows(table, max(2**16, _WEIGHTED_COST * len(table.weights))),
                self.fitness,
                sample_size=self.equivalent_sample_size,
                penalty=self.penalty,
                n_slots=n_slots,
            )
            return
        own = OwnScore(self.fitness, table, names, progress.cancel)
        try:
            yield make_scorer(table, "likelihood", callback=own.address, n_slots=n_slots)
        finally:
            if own.error is not None:
                raise own.error from own.error.__cause__


def _climb_from_start(problem: Problem[Scorer], nodes: NodeNames) -> Array:
    climb(problem, graph := problem.start.copy())
    return graph


def _sample_of(table: Table, max_rows: int | None, rng: np.random.Generator) -> Table:
    """The distinct rows, or a sample if they would cost more to score than so many plain ones."""
    weights = table.weights
    if max_rows is None or len(weights) > max_rows or (weights % 1).any():
        return thin(table, max_rows, rng)
    if min(weights.sum(), _WEIGHTED_COST * len(weights)) <= max_rows:
        return table
    return draw_rows(table, max_rows, rng)


class RandomisedLearner(SearchingLearner):
    """One that draws random numbers, and iterates until it stops gaining."""

    max_iter: int
    n_iter_no_change: int | None
    random_state: Any

    def _run_settings(self) -> RunSettings:
        stopping = self.max_iter, self.n_iter_no_change, self.max_time
        return RunSettings(*stopping, self.random_state, self.verbose)
