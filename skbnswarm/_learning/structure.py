"""From rows to a graph: the problem that a search is given, and structural EM around it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from .._counts.table import (
    Table,
    distinct,
    draw_rows,
    is_continuous,
    take_rows,
    take_variables,
    thin,
    unit_rows,
    without_blank_rows,
)
from .._encoding.columns import Column
from .._graph.constraints import Constraints
from .._graph.cycles import make_walk, repair
from .._graph.rules import FORBIDDEN, free_edges
from .._jit import Array
from .._limits import MAX_SEARCH_CELLS
from .._scoring.family_scores import Scorer, make_scorer
from .._scoring.own_score import OwnScore
from .._scoring.pairwise import information, shortlist
from .._search.climb import climb
from .._search.polish import polish
from .._search.problem import Problem
from .._search.progress import Progress
from .em import converge
from .estimation import Estimation, EstimationSettings
from .form_climb import FormClimb
from .forms import Forms
from .variables import describe_numbers

Search = Callable[[Problem[Scorer]], Array]
Parents = list[list[int]]

_MAX_EXTRA_ROWS = 2**18  # Refining writes weights out as copies, so it is not done past this.
_TABLES_SHARE = 0.5  # of the searches' time, where regressions follow
_MOSTLY_BLANK = 0.5
_NEARLY_WHOLE = 0.99  # If every column has this share known, filling gaps is not worth a search.
_MAX_STARTS = 4  # from mostly blank columns
_ROUGH = 1e-4  # nats per row: enough to tell one start from another
_WEIGHTED_COST = 16  # Scoring a weighted row takes as long as this many plain ones.
_SEARCH_SHARE = 0.8  # Of max_time, with gaps or regressions. The rest is for the final nodes.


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
    swarm_samples: int | None = None  # Local search goes on from there, on max_samples.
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
        if self.estimation.families == "table":
            progress = clock(first_share)
            return self._learn_tables(table, progress, map(clock, later_shares)), progress
        # Tables are a thousand times quicker to score, so the search meets them first.
        first, *later = (_TABLES_SHARE * share for share in (first_share, *later_shares))
        progress = clock(first)
        as_tables = replace(
            self,
            constraints=self.constraints.for_tables(table.n_states),
            estimation=replace(self.estimation, families="table"),
        )
        parents = as_tables._learn_tables(self._tamed(table), progress, map(clock, later))
        return self._learn_forms(table, parents, clock(_SEARCH_SHARE)), progress

    def _learn_tables(
        self, table: Table, progress: Progress, refinements: Iterable[Progress]
    ) -> Parents:
        if table.numbers is not None and len(self._shares_of_time(table)) > 1:
            parents = self._search_on_draws(table, progress)
        else:
            parents = self._find_parents(table, self.search, progress)
        for index, refinement in enumerate(refinements):
            if index == 0 and table.numbers is None:
                parents = self._best_start(table, parents, refinement)
            refined = self._refine(table, parents, refinement)
            if _same_graph(refined, parents):
                return refined
            parents = refined
        return parents

    def _tamed(self, table: Table) -> Table:
        """With numbers that suit Gaussian nodes, whose score skew and wild values would mislead."""
        if table.numbers is None:
            return table
        values = table.numbers.values.copy()
        for node in np.flatnonzero(is_continuous(table)):
            place = table.numbers.places[node]
            values[place] = describe_numbers(values[place], table.weights).tamed
        return table._replace(numbers=table.numbers._replace(values=values))

    def _learn_forms(self, table: Table, parents: Parents, progress: Progress) -> Parents:
        """Go on from a graph of tables, with each family scored in its best form."""
        if not len(self.constraints.active):
            return parents
        table = distinct(table)
        most_rows = self.shortcuts.max_samples
        if not table.has_gaps.any():
            return self._climb_on_forms(thin(table, most_rows, self.rng), parents, progress)
        most_copies = len(table.weights) + _MAX_EXTRA_ROWS
        most_rows = min(most_rows or most_copies, most_copies)
        if table.weights.sum() > most_rows:  # Filling writes weights out as copies.
            table = draw_rows(table, most_rows, self.rng)
        for _ in range(max(1, self._n_refinements(table))):
            filled = self._filled(table, parents, progress)
            found = self._climb_on_forms(filled, parents, progress)
            if _same_graph(found, parents):
                break
            parents = found
        return parents

    def _climb_on_forms(self, table: Table | None, parents: Parents, progress: Progress) -> Parents:
        """With no rows, or no time, it only adds the required edges that tables could not hold."""
        constraints = self.constraints.starting_at(parents)
        active = constraints.active
        rules = constraints.rules_for_regressions(
            np.array([self.columns[n].n_states for n in active])
        )
        graph = constraints.start(rules)
        repair(graph, rules, make_walk(len(graph), 0, self.rng))
        relevance = np.zeros(rules.status.shape)
        table = None if table is None else _complete_rows(take_variables(table, active))
        if table is not None and len(table.weights):
            forms = Forms(
                [self.columns[n] for n in active],
                table,
                self.estimation.families,
                self.score.penalty,
                progress.in_time,
            )
            with self._scorer(table, progress) as tables:
                relevance = information(tables, len(graph), progress.batches)
                n_candidates = self.shortcuts.max_candidates
                among = shortlist(
                    _beyond_chance(relevance, tables),
                    rules.status != FORBIDDEN,
                    n_candidates and 2 * n_candidates,
                    graph,
                )
                if among is not None:
                    rules.status[~among] = FORBIDDEN
                problem = Problem(tables, rules, free_edges(rules), graph, self.rng, progress)
                FormClimb(forms, problem).climb()
        return constraints.parents(graph, relevance, len(self.columns))

    def _shares_of_time(self, table: Table) -> list[float]:
        """When the search must end, and then each round of refinement."""
        if not table.has_gaps.any():
            return [1.0]
        too_heavy = np.ceil(table.weights - 1).sum() > _MAX_EXTRA_ROWS
        n_searches = 1 if too_heavy else 1 + self._n_refinements(table)
        return [_SEARCH_SHARE * (1 + index) / n_searches for index in range(n_searches)]

    def _n_refinements(self, table: Table) -> int:
        is_nearly_whole = table.numbers is None and _known_shares(table).min() > _NEARLY_WHOLE
        return 0 if is_nearly_whole else self.n_refinements

    def _search_on_draws(self, table: Table, progress: Progress) -> Parents:
        """Gaussian families that are scored on different rows make a slow search of noise.

        So only a hill climb sees the gaps. Draws from no graph would drown a mostly blank column.
        """
        sketch = self._find_parents(table, _climb_from_start, progress)
        sketch = self._best_start(table, sketch, progress)
        filled = self._filled(table, sketch, progress)
        if filled is None:
            self._find_parents(table, self.search, progress)  # It starts the history.
            return sketch
        return self._find_parents(filled, self.search, progress)

    def _best_start(self, table: Table, parents: Parents, progress: Progress) -> Parents:
        """This graph, or one from the rows that hold a mostly blank column, by BIC on all rows.

        On known values alone, such a column's children join each other, since more rows hold them.
        Structural EM cannot undo that: its draws would only confirm the graph that it starts from.
        """
        known = table.codes < table.n_states[:, None]
        shares = _known_shares(table)
        sparse = [node for node in self.constraints.active if 0 < shares[node] < _MOSTLY_BLANK]
        starts = [parents]
        for node in sorted(sparse, key=lambda node: -shares[node])[:_MAX_STARTS]:
            rows = np.flatnonzero(known[node])
            part = take_rows(table, rows, table.weights[rows])
            part = part._replace(has_gaps=np.count_nonzero(~known[:, rows], axis=1) > 0)
            starts.append(self._find_parents(part, _climb_from_start, progress))
        return (
            max(starts, key=lambda start: self._bic(table, start, progress)) if sparse else parents
        )

    def _bic(self, table: Table, parents: Parents, progress: Progress) -> float:
        """Of the known values, for a graph of tables."""
        unsmoothed = replace(self.estimation, smoothing=1e-6)  # A prior's log would add a penalty.
        estimation = Estimation(self.columns, parents, table, unsmoothed, progress)
        likelihood = estimation.likelihood()
        estimate = converge(likelihood, likelihood.first_guess(), _ROUGH)
        n_parameters = sum(estimation.blank(node).n_parameters for node in range(len(parents)))
        return (
            estimate.objective - self.score.penalty * n_parameters * math.log(likelihood.n_rows) / 2
        )

    def _refine(self, table: Table, parents: Parents, progress: Progress) -> Parents:
        """A round of structural EM: search again, on the counts that this graph expects."""
        filled = self._filled(table, parents, progress)
        if filled is None or not progress.in_time():
            return parents
        found = self._find_parents(filled, self.search, progress)
        return found if progress.in_time() else parents  # A search cut short may be far worse.

    def _filled(self, table: Table, parents: Parents, progress: Progress) -> Table | None:
        """The rows with their gaps drawn from this graph's posterior, unless time runs out."""
        likelihood = Estimation(
            self.columns, parents, table, self.estimation, progress
        ).likelihood()
        estimate = converge(likelihood, likelihood.first_guess())
        return likelihood.fill_in(estimate, self.rng) if progress.in_time() else None

    def _find_parents(self, table: Table, search: Search, progress: Progress) -> Parents:
        constraints = self.constraints
        shortcuts = self.shortcuts
        if not len(constraints.active):
            progress.history.append((1, 0.0, 0, 0.0))
            return [[] for _ in self.columns]
        table = take_variables(table, constraints.active)
        # Gaussian families are scored from sums of products, in a time that no row adds to.
        swarm_samples = None if is_continuous(table).all() else shortcuts.swarm_samples
        fewest = min(shortcuts.max_samples or math.inf, swarm_samples or math.inf)
        if len(table.weights) > fewest or (table.weights != 1).any():
            table = distinct(table)
        is_corrected = shortcuts.last_climb and not is_continuous(table).all()
        take_sample = _whole_sample_of if is_corrected else sample_of
        sample = take_sample(table, shortcuts.max_samples, self.rng)
        swarm_sample = take_sample(sample, swarm_samples, self.rng)
        rules = constraints.rules(table.n_states, MAX_SEARCH_CELLS)
        start = constraints.start(rules)
        with self._scorer(swarm_sample, progress) as scorer:
            relevance = information(scorer, len(constraints.active), progress.batches)
            among = shortlist(relevance, rules.status != FORBIDDEN, shortcuts.max_candidates, start)
            edges = free_edges(rules, among)
            graph = search(Problem(scorer, rules, edges, start, self.rng, progress))
        # More rows support edges that a sample could not.
        for fewer, more, go_on in (swarm_sample, sample, polish), (sample, table, climb):
            if more is not fewer and shortcuts.last_climb and progress.in_time():
                with self._scorer(more, progress) as scorer:
                    go_on(Problem(scorer, rules, edges, graph, self.rng, progress), graph)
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
        with score.scorer(table, n_slots) as scorer:
            yield scorer


def _known_shares(table: Table) -> Array:
    """By variable, the share of the weight in which it is known."""
    columns = zip(table.codes, table.n_states)
    return np.array([table.weights @ (codes < n) for codes, n in columns]) / table.weights.sum()


def _complete_rows(table: Table) -> Table:
    """Without any row whose gaps were too costly to draw."""
    if not table.has_gaps.any():
        return table
    rows = np.flatnonzero((table.codes < table.n_states[:, None]).all(axis=0))
    return take_rows(table, rows, table.weights[rows])._replace(
        has_gaps=np.zeros_like(table.has_gaps)
    )


def _beyond_chance(gains: Array, scorer: Scorer) -> Array:
    """Pairs' gains, less only what chance would give: a regression pays less than a table."""
    free = np.maximum(scorer.table.n_states - 1.0, 1)
    return gains + (scorer.formula.penalty - 0.5) * np.outer(free, free)


def _same_graph(one: Parents, other: Parents) -> bool:
    return list(map(set, one)) == list(map(set, other))


def _climb_from_start(problem: Problem[Scorer]) -> Array:
    graph = problem.start.copy()
    climb(problem, graph)
    return graph


def _whole_sample_of(table: Table, max_rows: int | None, rng: np.random.Generator) -> Table:
    """As `sample_of`, but weights that would make scoring slow are first rounded at random."""
    weights = table.weights
    if (weights % 1).any() and _WEIGHTED_COST * len(weights) > (max_rows or math.inf):
        rounded = np.floor(weights + rng.random(len(weights)))
        rows = np.flatnonzero(rounded)
        table = take_rows(table, rows, rounded[rows]) if len(rows) else table
    return sample_of(table, max_rows, rng)


def sample_of(table: Table, max_rows: int | None, rng: np.random.Generator) -> Table:
    """The distinct rows, or a sample if they would cost more to score than so many plain ones."""
    if max_rows is None or (table.weights % 1).any():
        return thin(table, max_rows, rng)
    return thin(table, max_rows, rng, long_rows=max_rows / _WEIGHTED_COST)
