"""One network of a round: its columns, their random bins, and the search for its edges."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.binning import fewest_rows
from .._encoding.columns import Bins, Column
from .._graph.constraints import Constraints
from .._graph.rules import FORBIDDEN, free_edges, make_rules
from .._jit import Array
from .._scoring.fitness import evaluate
from .._scoring.residuals import Axes, Targets, make_levels, make_residual_fitness
from .._search import iterating
from .._search.greedy_tables import grow_table
from .._search.problem import Problem
from .._search.progress import Progress


@dataclass(frozen=True)
class RoundSettings:
    n_rounds: int
    n_networks: int  # in each round
    strength: float  # of a table's back-off, in units of the Hessian
    table_cost: float  # nats, for a table of weight 1
    constraints: Constraints
    directions: Mapping[int, int] = field(default_factory=dict)  # +1 or -1, by monotone column
    make_swarm: Callable[[Problem], iterating.Swarm] | None = None
    ridge: float = 10.0  # nats, on half the square of a table's weight
    fineness: float = 1.0  # the most bins of a number, over the root of the rows
    fewest_rows: float = 5.0  # for a category or a gap to get cells of its own

    @property
    def max_parents(self) -> int:
        return min(self.constraints.max_parents, _MOST_PARENTS)


_MOST_PARENTS = 4
_MOST_NODES = 16  # in one network
_EVEN_CHANCE = 0.3  # of the mean relevance, which every column gets besides its own
_CELLS_PER_ROW = 4
_MOST_CELLS = 2**16
_SEARCHED_OUTPUTS = 3
_SEARCHED_SHARE = 0.75  # of the rows
_SEARCHED_ROWS = 80  # at most, times the root of the rows
_LEAST_AT_STAKE = 0.2  # of the mean. A row that is predicted more surely is left out of a search.


class Network(NamedTuple):
    nodes: Array  # the columns that it has
    bins: Sequence[Array]  # by node: the bin of each code, the unknown one included
    families: Sequence[Sequence[int]] = ()  # by position in `nodes`, in the order of back-off
    gains: Array = np.zeros(0)  # by node: what the tables that hold it are worth


class Binner:
    """Draws fresh bins for the columns of a table."""

    def __init__(
        self,
        table: Table,
        columns: Sequence[Column],
        settings: RoundSettings,
        special_cuts: Mapping[int, Array],
    ) -> None:
        self.columns = columns
        self.directions = settings.directions
        self.codes = table.codes
        self.has_unknowns = table.has_gaps
        self.n_rows = float(table.weights.sum())
        self.tallies = [dense_counts(table, [node]) for node in range(len(columns))]
        self._most_bins = max(math.sqrt(self.n_rows) * settings.fineness, 3)
        self._fewest_rows = min(settings.fewest_rows, fewest_rows(self.n_rows))
        self._ranks = {}
        self._is_forced = {}
        for node, column in enumerate(columns):
            if isinstance(column, Bins):
                tally = self.tallies[node][: len(column.medians)]
                self._ranks[node] = (np.cumsum(tally) - tally / 2) / (tally.sum() or 1)
                self._is_forced[node] = np.isin(column.cuts, special_cuts.get(node, ()))

    def draw(self, node: int, rng: np.random.Generator) -> Array:
        """The bin of each code. A number gets from 2 bins to the most, evenly on a log scale."""
        tally = self.tallies[node]
        is_new = np.ones(len(tally) + 1, dtype=bool)  # Whether a code starts a bin.
        is_rare = np.append(tally < self._fewest_rows, False)
        if node in self._ranks:
            ranks = self._ranks[node]
            steps = (ranks * self._most_bins ** rng.random() + rng.random()).astype(np.int64)
            is_cut = is_new[1 : len(ranks)]
            is_cut[:] = (steps[1:] > steps[:-1]) | self._is_forced[node]
            if len(is_cut) and not is_cut.any():
                is_cut[min(int(np.searchsorted(ranks, rng.random())), len(is_cut) - 1)] = True
            is_rare[: len(ranks)] = False
        elif node in self.directions:
            is_rare[: len(tally) - self.columns[node].gap] = False
        # Round after round would chase a rare state's few residuals, so it joins the commonest.
        commonest = tally.argmax()
        is_rare[commonest] = False
        bins = np.cumsum(is_new & ~is_rare) - 1
        bins[is_rare] = bins[commonest]
        return bins

    def axes(self, network: Network, rows: Array | slice) -> Axes:
        """These rows in a network's bins. An unknown value gets a bin that no term will keep."""
        codes = []
        facts = []
        for node, bins in zip(network.nodes.tolist(), network.bins):
            codes.append(bins.astype(np.uint16).take(self.codes[node, rows]))
            n_known = bins[-1]
            sign = self.directions.get(node, 0)
            n_ordered = bins[: len(bins) - 1 - self.columns[node].gap].max(initial=-1) + 1
            facts.append((n_known + self.has_unknowns[node], sign, n_ordered))
        return Axes(np.array(codes), *np.array(facts, dtype=np.int64).T.copy())


def search_network(
    binner: Binner,
    relevance: Array,
    targets: Targets,
    rows: Array,
    dispersion: float,
    settings: RoundSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> Network:
    """Draw columns by their ``relevance``, and choose edges among them on a sample of ``rows``."""
    active = settings.constraints.active
    weights = relevance[active] + _EVEN_CHANCE * relevance[active].mean() + 1e-300
    chosen = np.argsort(rng.gumbel(np.log(weights)))[-_MOST_NODES:]
    chosen = rng.permutation(chosen)
    network = Network(active[chosen], [binner.draw(node, rng) for node in active[chosen]])
    rows, targets = _sample(targets, rows, rng)
    axes = binner.axes(network, rows)
    max_cells = int(max(min(_CELLS_PER_ROW * binner.n_rows, _MOST_CELLS), 64, axes.n_bins.max()))
    rules = make_rules(axes.n_bins, settings.max_parents, max_cells)
    for parent, child in settings.constraints.forbidden:
        rules.status[np.ix_(chosen == child, chosen == parent)] = FORBIDDEN
        rules.status[np.ix_(chosen == parent, chosen == child)] = FORBIDDEN

    levels = make_levels(axes, targets, settings.strength, rules.max_parents, max_cells, False)
    fitness = make_residual_fitness(
        levels, settings.ridge * dispersion, settings.table_cost * dispersion
    )
    # A node takes its parents among the later ones, so that there is no cycle.
    for node in range(len(chosen)):
        progress.in_time()  # It raises if the fit was interrupted.
        grow_table(fitness, rules, node, np.arange(node + 1, len(chosen)))
    if settings.make_swarm is not None and rules.max_parents and progress.budget.max_iter:
        problem = Problem(fitness, rules, free_edges(rules), fitness.anchor.copy(), rng, progress)
        evaluate(fitness, iterating.search(problem, settings.make_swarm(problem))[0], True)
    else:
        progress.record(fitness.total[0])

    families = []
    gains = np.zeros(len(chosen))
    sizes = np.einsum("nor,nor,or->n", fitness.blocks, fitness.blocks, targets.hessians)
    for node in np.flatnonzero(fitness.weights).tolist():
        parents = fitness.anchor[node, 1 : fitness.anchor[node, 0] + 1].tolist()
        families.append([node, *sorted(parents, key=fitness.ranks[node].__getitem__)])
        gains[families[-1]] += fitness.weights[node] ** 2 * sizes[node] / dispersion
    return network._replace(families=families, gains=gains)


def _sample(targets: Targets, rows: Array, rng: np.random.Generator) -> tuple[Array, Targets]:
    """Some rows and outputs to search on: those that have something left to explain."""
    gradients = targets.gradients
    outputs = np.arange(len(gradients))
    if len(outputs) > _SEARCHED_OUTPUTS:
        sizes = np.abs(gradients).sum(axis=1) + 1e-30
        outputs = np.sort(np.argsort(rng.gumbel(np.log(sizes)))[-_SEARCHED_OUTPUTS:])
    at_stake = (np.abs(gradients[outputs]) + targets.hessians[outputs]).sum(axis=0)[rows]
    rows = rows[at_stake > _LEAST_AT_STAKE * at_stake.mean()]
    most = max(int(len(rows) * _SEARCHED_SHARE), 1)
    most = min(most, int(_SEARCHED_ROWS * math.sqrt(len(rows))))
    rows = np.sort(rng.choice(rows, most, replace=False, shuffle=False))
    cells = np.ix_(outputs, rows)
    return rows, Targets(gradients[cells], targets.hessians[cells], targets.removed[rows])
