"""From rows to a graph: the problem that a search is given, and structural EM around it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from .._counts.table import (
    Table,
    distinct,
    draw_rows,
    take_variables,
    thin,
    unit_rows,
    without_blank_rows,
)
from .._encoding.columns import Column
from .._graph.constraints import Constraints
from .._graph.rules import FORBIDDEN, free_edges
from .._jit import Array
from .._limits import MAX_SEARCH_CELLS
from .._scoring.family_scores import Scorer, make_scorer
from .._scoring.own_score import OwnScore
from .._scoring.pairwise import information, shortlist
from .._search.climb import climb
from .._search.problem import Problem
from .._search.progress import Progress
from .em import converge
from .estimation import EstimationSettings, likelihood_of

Search = Callable[[Problem[Scorer]], Array]
Parents = list[list[int]]

_MAX_EXTRA_ROWS = 2**18  # Refining writes weights out as copies, so it is not done past this.
_WEIGHTED_COST = 16  # Scoring a weighted row takes as long as this many plain ones.
_SEARCH_SHARE = 0.8  # Of max_time, when there are gaps. The rest is for the final tables.


@dataclass(frozen=True)
class Score:
    fitness: str | Callable[[Array], float]
    penalty: float
    equivalent_sample_size: float


@dataclass(frozen=True)
class Shortcuts:
    """What a search may leave out on a large table."""

    max_samples: int | None = None
    max_candidates: int | None = None
    last_climb: bool = False  # on all the rows, after a search on a sample


@dataclass(frozen=True)
class StructureLearning:
    """All that one fit's searches share."""

    columns: Sequence[Column]
    constraints: Constraints
    search: Search
    score: Score
    shortcuts: Shortcuts
    estimation: EstimationSettings
    n_refinements: int
    rng: np.random.Generator

    def learn(self, table: Table, clock: Callable[[float], Progress]) -> tuple[Parents, Progress]:
        """Each node's parents, most relevant first, and the record of the first search.

        `clock` gives the progress of a step that must end by some share of the time allowed.
        """
        table = without_blank_rows(table)
        first_share, *later_shares = self._shares_of_time(table)
        progress = clock(first_share)
        if later_shares and table.numbers is not None:
            parents = self._search_on_draws(table, progress)
        else:
            parents = self._find_parents(table, self.search, progress)
        for share in later_shares:
            parents = self._refine(table, parents, clock(share))
        return parents, progress

    def _shares_of_time(self, table: Table) -> list[float]:
        """When the search must end, and then each round of refinement."""
        if not table.has_gaps.any():
            return [1.0]
        too_heavy = np.ceil(table.weights - 1).sum() > _MAX_EXTRA_ROWS
        n_searches = 1 if too_heavy else 1 + self.n_refinements
        return [_SEARCH_SHARE * (1 + index) / n_searches for index in range(n_searches)]

    def _search_on_draws(self, table: Table, progress: Progress) -> Parents:
        """Gaussian families that are scored on different rows make a slow search of noise.

        So only a hill climb sees the gaps. Draws from no graph would drown a mostly blank column.
        """
        sketch = self._find_parents(table, _climb_from_start, progress)
        filled = self._filled(table, sketch, progress)
        if filled is None:
            self._find_parents(table, self.search, progress)  # It starts the history.
            return sketch
        return self._find_parents(filled, self.search, progress)

    def _refine(self, table: Table, parents: Parents, progress: Progress) -> Parents:
        """A round of structural EM: search again, on the counts that this graph expects."""
        filled = self._filled(table, parents, progress)
        if filled is None or not progress.in_time():
            return parents
        found = self._find_parents(filled, self.search, progress)
        return found if progress.in_time() else parents  # A search cut short may be far worse.

    def _filled(self, table: Table, parents: Parents, progress: Progress) -> Table | None:
        """The rows with their gaps drawn from this graph's posterior, unless time runs out."""
        likelihood = likelihood_of(self.columns, parents, table, self.estimation, progress)
        estimate = converge(likelihood, likelihood.first_guess())
        return likelihood.fill_in(estimate, self.rng) if progress.in_time() else None

    def _find_parents(self, table: Table, search: Search, progress: Progress) -> Parents:
        constraints = self.constraints
        shortcuts = self.shortcuts
        if not len(constraints.active):
            progress.history.append((1, 0.0, 0, 0.0))
            return [[] for _ in self.columns]
        table = take_variables(table, constraints.active)
        if len(table.weights) > (shortcuts.max_samples or np.inf) or (table.weights != 1).any():
            table = distinct(table)
        sample = sample_of(table, shortcuts.max_samples, self.rng)
        rules = constraints.rules(table.n_states, MAX_SEARCH_CELLS)
        start = constraints.start(rules)
        with self._scorer(sample, progress) as scorer:
            relevance = information(scorer, len(constraints.active), progress.batches)
            among = shortlist(relevance, rules.status != FORBIDDEN, shortcuts.max_candidates, start)
            edges = free_edges(rules, among)
            graph = search(Problem(scorer, rules, edges, start, self.rng, progress))
        if sample is not table and shortcuts.last_climb and progress.in_time():
            # More rows support edges that the sample could not.
            with self._scorer(table, progress) as scorer:
                climb(Problem(scorer, rules, edges, graph, self.rng, progress), graph)
        return constraints.parents(graph, relevance, len(self.columns))

    @contextmanager
    def _scorer(self, table: Table, progress: Progress) -> Iterator[Scorer]:
        """A scorer, and afterwards any exception that a user's own score raised in it."""
        # Even few families need room: two that share a slot are scored again and again.
        n_slots = min(2**22, max(2**16, 64 * len(table.n_states) ** 2))
        if isinstance(self.score.fitness, str):
            yield make_scorer(
                unit_rows(table, max(2**16, _WEIGHTED_COST * len(table.weights))),
                self.score.fitness,
                sample_size=self.score.equivalent_sample_size,
                penalty=self.score.penalty,
                n_slots=n_slots,
            )
            return
        names = [self.columns[node].name for node in self.constraints.active]
        score = OwnScore(self.score.fitness, table, names, progress.cancel)
        try:
            yield make_scorer(table, "likelihood", callback=score.address, n_slots=n_slots)
        finally:
            if score.error is not None:
                raise score.error from score.error.__cause__


def _climb_from_start(problem: Problem[Scorer]) -> Array:
    graph = problem.start.copy()
    climb(problem, graph)
    return graph


def sample_of(table: Table, max_rows: int | None, rng: np.random.Generator) -> Table:
    """The distinct rows, or a sample if they would cost more to score than so many plain ones."""
    weights = table.weights
    if max_rows is None or len(weights) > max_rows or (weights % 1).any():
        return thin(table, max_rows, rng)
    if min(weights.sum(), _WEIGHTED_COST * len(weights)) <= max_rows:
        return table
    return draw_rows(table, max_rows, rng)
