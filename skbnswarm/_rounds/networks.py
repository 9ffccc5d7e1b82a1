"""One network of a round: its columns, their random bins, and the search for its edges."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._counts.table import Table, dense_counts
from .._encoding.binning import fewest_rows, midranks
from .._encoding.columns import Bins, Column
from .._graph.constraints import Constraints
from .._graph.rules import FORBIDDEN, free_edges, make_rules
from .._jit import Array, kernel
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
    bins: Array  # (n_nodes, n_codes), uint16: the bin of each code, the unknown one included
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
        self.table = table
        self.n_rows = float(table.weights.sum())
        self.tallies = [dense_counts(table, [node]) for node in range(len(columns))]
        self._most_bins = max(math.sqrt(self.n_rows) * settings.fineness, 3)
        self._signs = np.array([settings.directions.get(node, 0) for node in range(len(columns))])
        self._n_values = np.array([column.n_values for column in columns])
        self._is_rare = []
        self._ranks = {}
        self._is_forced = {}
        fewest = min(settings.fewest_rows, fewest_rows(self.n_rows))
        for node, (column, tally) in enumerate(zip(columns, self.tallies)):
            is_rare = np.append(tally < fewest, False)
            is_rare[tally.argmax()] = False
            if isinstance(column, Bins) or self._signs[node]:
                is_rare[: column.n_values] = False
            self._is_rare.append(is_rare)
            if isinstance(column, Bins):
                self._ranks[node] = midranks(tally[: column.n_values])
                self._is_forced[node] = np.isin(column.cuts, special_cuts.get(node, ()))

    def draw(self, nodes: Array, rng: np.random.Generator) -> Network:
        """A number gets from 2 bins to the most, evenly on a log scale."""
        is_rare = np.zeros((len(nodes), self.table.n_states[nodes].max() + 1), dtype=bool)
        starts_bin = np.ones_like(is_rare)
        for place, node in enumerate(nodes.tolist()):
            is_rare[place, : len(self._is_rare[node])] = self._is_rare[node]
            if node in self._ranks:
                starts_bin[place, 1 : len(self._ranks[node])] = self._draw_cuts(node, rng)
        bins = np.cumsum(starts_bin & ~is_rare, axis=1, dtype=np.uint16) - np.uint16(1)
        # Round after round would chase a rare state's few residuals, so it joins the commonest.
        for place in np.flatnonzero(is_rare.any(axis=1)).tolist():
            bins[place, is_rare[place]] = bins[place, self.tallies[nodes[place]].argmax()]
        return Network(nodes, bins)

    def _draw_cuts(self, node: int, rng: np.random.Generator) -> Array:
        ranks = self._ranks[node]
        steps = (ranks * self._most_bins ** rng.random() + rng.random()).astype(np.int64)
        is_cut = (steps[1:] > steps[:-1]) | self._is_forced[node]
        if len(is_cut) and not np.count_nonzero(is_cut):
            is_cut[min(int(np.searchsorted(ranks, rng.random())), len(is_cut) - 1)] = True
        return is_cut

    def axes(self, network: Network, rows: Array) -> Axes:
        """These rows in a network's bins. An unknown value gets a bin that no term will keep."""
        nodes = network.nodes
        codes = np.empty((len(nodes), len(rows)), dtype=np.uint16)
        _rebin(self.table.codes, nodes, network.bins, rows, codes)
        places = np.arange(len(nodes))
        n_known = network.bins[places, self.table.n_states[nodes]].astype(np.int64)
        n_ordered = network.bins[places, self._n_values[nodes] - 1].astype(np.int64) + 1
        return Axes(codes, n_known + self.table.has_gaps[nodes], self._signs[nodes], n_ordered)


@kernel
def _rebin(codes: Array, nodes: Array, bins: Array, rows: Array, out: Array) -> None:
    for place in range(len(nodes)):
        source = codes[nodes[place]]
        lookup = bins[place]
        target = out[place]
        for row in range(len(rows)):
            target[row] = lookup[source[np.uint64(rows[row])]]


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
    network = binner.draw(active[chosen], rng)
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
    places = np.arange(len(chosen))
    for node in range(len(chosen)):
        progress.in_time()  # It raises if the fit was interrupted.
        grow_table(fitness, rules, node, places[node + 1 :])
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
    gradients = gradients[outputs]
    hessians = targets.hessians[outputs]
    at_stake = (np.abs(gradients) + hessians).sum(axis=0).take(rows)
    rows = rows[at_stake > _LEAST_AT_STAKE * at_stake.mean()]
    most = max(int(len(rows) * _SEARCHED_SHARE), 1)
    most = min(most, int(_SEARCHED_ROWS * math.sqrt(len(rows))))
    is_drawn = np.zeros(gradients.shape[1], dtype=bool)
    is_drawn[rng.choice(rows, most, replace=False, shuffle=False)] = True
    rows = np.flatnonzero(is_drawn)
    return rows, Targets(*(a.take(rows, axis=-1) for a in (gradients, hessians, targets.removed)))
