"""Learn one network of a classifier: its start, its search, its weights and its counts."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from .._counts.smoothing import RARE_ROWS, probabilities
from .._counts.table import Table, dense_counts, take_rows, take_variables, thin, unit_rows
from .._encoding.columns import Column
from .._encoding.folds import Folds, Sample
from .._encoding.grids import recoded
from .._encoding.training import Training
from .._graph.constraints import Constraints
from .._graph.families import parent_lists
from .._graph.rules import FORBIDDEN, Rules, free_edges, required_graph
from .._jit import Array
from .._limits import MAX_MODEL_CELLS, MAX_SEARCH_CELLS, MAX_TABLE_CELLS
from .._scoring.blocks import make_blocks
from .._scoring.family_scores import make_scorer
from .._scoring.fitness import EdgeFitness, Fitness, evaluate
from .._scoring.given_class import information_given_class
from .._scoring.network_scores import unseen_scores
from .._scoring.pairwise import shortlist
from .._scoring.rows import EDGE_COST, RowFitness, make_row_fitness, max_rows
from .._scoring.weights import reweighted
from .._search import iterating, tan
from .._search.problem import Problem
from .._search.progress import History, Progress, Run
from .._search.working import CURRENT, flip_all
from .member import Member, count_member
from .monotone import find_pools

_SCORES = {"ll": "k2", "bic": "mdl"}


@dataclass(frozen=True)
class MemberSettings:
    """How each network is learned. With no swarm, its start is the result."""

    constraints: Constraints
    smoothing: str | float
    node_weights: bool
    n_networks: int
    root: int | None = None
    make_swarm: Callable[[Problem], iterating.Swarm] | None = None
    fitness: str = "loo"
    tol: float = 0.0
    local_search: bool = False
    max_candidates: int | None = None
    max_samples: int | None = None
    long_rows: float = math.inf  # Past so many distinct rows, copies count towards max_samples.
    max_classes: int | None = None  # whose rows a search predicts
    directions: Mapping[int, int] = field(default_factory=dict)  # +1 or -1, by monotone column
    monotone_share: float = 1.0  # of their fitted weights, which monotone columns keep

    @property
    def needs_loo(self) -> bool:
        return self.node_weights or self.n_networks > 1


class Job(NamedTuple):
    """One network to learn, and the rows that it must not see."""

    index: int  # type: ignore[assignment]
    rng: np.random.Generator
    folds: Folds | None = None
    is_held_out: Array | None = None  # by part
    sample: Sample | None = None  # of which it scores the held-out rows


class Fitted(NamedTuple):
    index: int  # type: ignore[assignment]
    member: Member
    loss: float  # by leave-one-out, if that was needed
    history: History
    unseen: Array | None = None  # (n_sampled_rows,): whether it was held out
    scores: Array | None = None  # (2, n_classes, n_unseen): with the edges, and with none


def fit_member(
    job: Job, training: Training, settings: MemberSettings, run: Run, share_of_time: float
) -> Fitted | None:
    """None if the whole fit's time is up, unless this is the first network."""
    if job.index and not run.progress().in_time():
        return None
    progress = run.progress(share_of_time)
    seen = training.table
    if job.folds is not None:
        seen = job.folds.training_rows(job.is_held_out, job.rng)
    columns = training.cut_grids(seen, job.rng, alone=settings.n_networks == 1)
    everything = recoded(training.table, training.columns, columns)
    seen = everything if job.folds is None else recoded(seen, training.columns, columns)
    pools = _pools(seen, columns, settings)

    target = len(columns) - 1
    active = np.append(settings.constraints.active, target)
    searched = take_variables(_pooled(seen, pools), active)
    position = job.index % settings.n_networks
    fitter = _MemberFitter(
        settings, searched, training.weighting.whole_rows, job.rng, progress, position
    )
    graph = fitter.learn()
    parents = settings.constraints.parents(graph, fitter.relevance, target)
    families = [[target, *family] for family in parents] + [[]]
    member = count_member(
        columns, families, everything, everything.n_states[-1], settings.n_networks, RARE_ROWS
    )
    fitness = fitter.weigh(graph) if settings.needs_loo else None
    if fitness is None:
        return Fitted(job.index, member, math.inf, progress.history)

    loss = -evaluate(fitness, graph, False) - fitness.edge_cost * graph[:, 0].sum()
    loss /= fitness.row_weights.sum()
    weights, offsets = _by_node(fitness.node_weights, active, settings)
    member = replace(member, weights=weights, offsets=offsets)
    if not settings.node_weights:
        return Fitted(job.index, member, loss, progress.history)
    naive_weights = weights
    if graph[:, 0].any():
        naive = reweighted(fitness, np.zeros_like(graph))
        naive_weights = _by_node(naive.node_weights, active, settings)[0]
    member = replace(member, naive_weights=naive_weights)
    if job.sample is None or job.is_held_out is None:
        return Fitted(job.index, member, loss, progress.history)

    unseen = job.is_held_out[job.sample.parts]
    sample = _pooled(recoded(job.sample.table, training.columns, columns), pools)
    both = np.array([weights[:-1], naive_weights[:-1]])
    scores = unseen_scores(sample, unseen, parents, both, settings.smoothing)
    scores += offsets[:, None].astype(np.float32)
    return Fitted(job.index, member, loss, progress.history, unseen, scores)


def _by_node(point: Array, active: Array, settings: MemberSettings) -> tuple[Array, Array]:
    """A search's weights for every node, the class included, and its offsets."""
    fitted, offsets = np.split(point, [len(active) - 1])
    weights = np.full(active[-1] + 1, fitted.mean())
    weights[active] = np.append(fitted, 1)
    weights[list(settings.directions)] *= settings.monotone_share
    return weights, offsets


def _pools(table: Table, columns: Sequence[Column], settings: MemberSettings) -> dict[int, Array]:
    """By monotone column, each state's pool."""
    pools = {}
    for node, sign in settings.directions.items():
        counts = dense_counts(table, [len(columns) - 1, node])
        estimates = probabilities(counts, settings.smoothing, rare_rows=RARE_ROWS)
        pools[node] = find_pools(estimates, columns[node].n_values, sign)
    return pools


def _pooled(table: Table, pools: Mapping[int, Array]) -> Table:
    """The rows with a state per pool, so that weights are fitted to what monotone columns tell."""
    if not pools:
        return table
    codes = table.codes.copy()
    n_states = table.n_states.copy()
    for node, pool_of_state in pools.items():
        n_states[node] = pool_of_state[-1] + 1
        codes[node] = np.append(pool_of_state, n_states[node])[codes[node]]
    return table._replace(codes=codes, n_states=n_states)


def _some_classes(table: Table, most: int, rng: np.random.Generator) -> Table:
    """The rows of so many classes, drawn by their shares, as a table with no other class."""
    counts = np.bincount(table.codes[-1], table.weights)
    present = np.flatnonzero(counts)
    chosen = present[np.argsort(rng.gumbel(np.log(counts[present])))[-most:]]
    rows = np.flatnonzero(np.isin(table.codes[-1], chosen))
    table = take_rows(table, rows, table.weights[rows])
    table.codes[-1] = np.searchsorted(np.sort(chosen), table.codes[-1])
    return table._replace(n_states=np.append(table.n_states[:-1], most))


class _UntilSure:
    """A swarm that ends the search once the held-out loss is too small for a gain to matter."""

    def __init__(self, swarm: iterating.Swarm, progress: Progress, least_loss: float) -> None:
        self.swarm = swarm
        self.progress = progress
        self.least_loss = least_loss
        self.network = swarm.network

    def iterate(self, fitness: Fitness) -> None:
        self.swarm.iterate(fitness)
        loss = -self.network.values[CURRENT] - EDGE_COST * self.network.graph[:, 0].sum()
        if loss < self.least_loss:
            self.progress.limit(max_iter=0)

    def forget_scores(self) -> None:
        self.swarm.forget_scores()


def _prior_loss(table: Table) -> float:
    """The log-loss of predicting every row by the classes' shares."""
    counts = np.bincount(table.codes[-1], table.weights)
    return counts.sum() * entr(counts / counts.sum()).sum()


class _MemberFitter:
    """Works on the active columns and the class. ``loo`` is the leave-one-out fitness."""

    def __init__(
        self,
        settings: MemberSettings,
        table: Table,
        whole_rows: bool,
        rng: np.random.Generator,
        progress: Progress,
        index: int,
    ) -> None:
        self.settings = settings
        self.whole_rows = whole_rows
        self.rng = rng
        self.progress = progress
        self.index = index
        self.n_nodes = len(table.n_states) - 1
        self.n_classes = int(table.n_states[-1])
        self.table = self.searched = thin(table, settings.max_samples, rng, settings.long_rows)
        most = settings.max_classes or self.n_classes
        if self.n_classes > most:
            # A row costs a score per class, and edges that part some classes serve the rest too.
            self.searched = thin(_some_classes(table, most, rng), settings.max_samples, rng)
        self.relevance = np.zeros((self.n_nodes, self.n_nodes))
        self.loo: RowFitness | None = None
        cells = (
            MAX_TABLE_CELLS if settings.make_swarm is None else MAX_SEARCH_CELLS
        ) / self.n_classes
        if settings.make_swarm is not None and settings.fitness == "loo":
            # A table with far more cells than rows is slow to fill and seldom helps.
            n_rows = min(table.weights.sum(), 2**15)
            cells = min(cells, max(min(2, 32 / self.n_classes) * n_rows, 256))
            # The whole ensemble stays within the limit on a model, with a little for its priors.
            n_tables = settings.n_networks * max(self.n_nodes, 1) * self.n_classes
            cells = min(cells, 0.995 * MAX_MODEL_CELLS / n_tables)
        self.rules = settings.constraints.rules(table.n_states[:-1], cells)
        monotone = np.isin(settings.constraints.active, list(settings.directions))
        self.rules.status[monotone] = self.rules.status[:, monotone] = FORBIDDEN

    def learn(self) -> Array:
        settings = self.settings
        progress = self.progress
        graph = required_graph(self.rules)
        gains = self.relevance
        if self.rules.max_parents and self.n_classes > 1:
            gains = information_given_class(self._unit_rows(), progress.batches)
            # Chance alone would give half the degrees of freedom.
            free = self.table.n_states[:-1] - 1.0
            self.relevance = gains - np.outer(free, free * (self.n_classes / 2))
            graph = self._start(gains)
        fitness = self._fitness(graph, gains) if settings.make_swarm is not None else None
        if settings.make_swarm is None or fitness is None:
            gain = sum(gains[child, above].sum() for child, above in enumerate(parent_lists(graph)))
            progress.history.append((1, gain, 1, time.time() - progress.budget.started))
            return graph
        weighted = settings.node_weights and fitness is self.loo
        if weighted:
            fitness = self.weigh(graph) or fitness
        problem = Problem(fitness, self.rules, self._edges(graph), graph, self.rng, progress)
        swarm = settings.make_swarm(problem)
        if self.loo is not None and settings.tol:
            progress.limit(tolerance=settings.tol)
            least_loss = settings.tol * _prior_loss(self.loo.blocks.table)
            swarm = _UntilSure(swarm, progress, least_loss)
        local_search = flip_all if settings.local_search else None
        graph, fitness = iterating.search(problem, swarm, local_search, weighted)
        if weighted:
            self.loo = fitness
        if self.loo is not None and self.searched is not self.table:
            weights = self.loo.node_weights
            self.loo = self._row_fitness(self.table, graph)
            if self.loo is not None:
                self.loo.node_weights[: self.n_nodes] = weights[: self.n_nodes]
        return graph

    def weigh(self, graph: Array) -> RowFitness | None:
        """The graph's leave-one-out scores, with the weights refitted if there are to be any."""
        if self.loo is None:
            self.loo = self._row_fitness(self.table, graph)
        if self.loo is not None and self.settings.node_weights:
            self.loo = reweighted(self.loo, graph)
        elif self.loo is not None:
            evaluate(self.loo, graph, True)
        return self.loo

    def _unit_rows(self) -> Table:
        """Rows of weight 1 are counted much faster."""
        return unit_rows(self.table, 4 * len(self.table.weights))

    def _start(self, gains: Array) -> Array:
        """TAN. In an ensemble a randomised TAN, or every other time naive Bayes, if searching."""
        searching = self.settings.make_swarm is not None
        root = self.settings.root
        if searching and self.index % 2 == 1:
            return required_graph(self.rules)
        if self.index:
            noise = self.rng.normal(0, 0.25, gains.shape)
            gains = np.maximum(gains, 0) * np.exp(noise + noise.T)
            root = int(self.rng.integers(self.n_nodes)) if root is None else root
        return tan.search(gains, self.rules, root)

    def _edges(self, start: Array) -> Array:
        allowed = self.rules.status != FORBIDDEN
        among = shortlist(self.relevance, allowed, self.settings.max_candidates, start)
        return free_edges(self.rules, among)

    def _fitness(self, start: Array, gains: Array) -> Fitness | None:
        name = self.settings.fitness
        if name == "cmi":
            return EdgeFitness(gains / self.table.weights.sum())
        if name in _SCORES:
            return make_scorer(self._unit_rows(), _SCORES[name], given=self.n_nodes)
        if name == "err":
            return self._row_fitness(self.searched, start, leave_out=False)
        self.loo = self._row_fitness(self.searched, start)
        return self.loo

    def _row_fitness(self, table: Table, graph: Array, leave_out: bool = True) -> RowFitness | None:
        """None if there is nothing to predict, nothing to predict it from, or no time."""
        if self.n_classes < 2 or not self.n_nodes:
            return None
        table = thin(table, max_rows(self.n_nodes, int(table.n_states[-1])), self.rng)
        order = np.argsort(table.codes[-1], kind="stable")
        table = take_rows(table, order, table.weights[order])
        cells = _largest_table(self.rules, graph, self.settings.make_swarm is not None)
        blocks = make_blocks(
            table, self.relevance, self.settings.smoothing, leave_out, self.whole_rows, cells
        )
        return make_row_fitness(blocks, graph, self.progress.batches)


def _largest_table(rules: Rules, graph: Array, searching: bool) -> int:
    n_states = rules.n_states.tolist()
    sizes = (
        math.prod(n_states[node] for node in (child, *above))
        for child, above in enumerate(parent_lists(graph))
    )
    return max(*sizes, int(rules.max_cells) * searching)
