"""The E and M steps for a network of tables, which are laid end to end in one array."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._counts.table import Table, dense_counts, distinct, make_table
from .._graph.factors import Layout
from .._inference.pieces import Pieces, find_pieces
from .._inference.propagation import Propagation
from .._jit import Array
from .._limits import MAX_ELIMINATION_CELLS
from .._nodes.conditional import Conditional
from .._nodes.softmax import Softmax
from .._search.progress import Progress
from .em import LEAST_START, Estimate, Fitted, Likelihood, row_per_draw
from .forms import FamilyRows
from .latent import overlapping_swarms, restarted_em
from .priors import Prior

_ROUGH_GAIN = 1e-4  # An M step that fits regressions is slow, so EM then ends sooner.
_CELLS_PER_GAP = 256  # With this allowance, the limit on a pass grows with a long table.


@dataclass(frozen=True, eq=False)
class TableLikelihood(Likelihood):
    """Its parameters are the tables' probabilities, and its statistics their expected counts."""

    table: Table
    parents: Sequence[Sequence[int]]
    layout: Layout
    pieces: Pieces
    known: Array  # each table's counts over the rows in which its whole family is known
    prior: Array  # a pseudo-count for each cell
    n_rows: float
    progress: Progress
    free: Array  # the cells that EM may change
    share_skipped: float  # of the unknown values, whose pieces were too costly to sum out
    # The nodes whose tables are regressions written out. Each M step starts from the last one's.
    regressions: dict[int, Softmax]
    least_gain: float

    @classmethod
    def of(
        cls,
        table: Table,
        parents: Sequence[Sequence[int]],
        prior: Prior,
        progress: Progress,
        regressions: Mapping[int, Softmax] | None = None,
    ) -> "TableLikelihood":
        regressions = dict(regressions or {})
        table = _without_constant_gaps(table)
        layout = Layout.of(table.n_states, parents)
        counts = [dense_counts(table, [*above, node]).ravel() for node, above in enumerate(parents)]
        known = np.concatenate(counts)
        pseudo_counts = np.zeros(len(known))
        for node, cells in enumerate(layout.split(pseudo_counts)):
            cells[...] = 0 if node in regressions else prior.counts_of(node)
        pieces = find_pieces(layout, table.codes, table.weights, progress, for_counts=True)
        cheap = _affordable(pieces)
        gaps = pieces.weights * pieces.sizes()
        return cls(
            table,
            parents,
            layout,
            pieces.take(cheap),
            known,
            pseudo_counts,
            n_rows=float(table.weights.sum()),
            progress=progress,
            free=np.ones(len(known), bool),
            share_skipped=float(gaps[~cheap].sum() / (gaps.sum() or 1)),
            regressions=regressions,
            least_gain=_ROUGH_GAIN * bool(regressions),
        )

    def cells_of(self, nodes: Sequence[int]) -> Array:
        """A mask of these nodes' tables."""
        chosen = np.isin(np.arange(len(self.layout.n_states)), nodes)
        return np.repeat(chosen, np.diff(self.layout.first_cell))

    def part(self, nodes: Sequence[int]) -> "TableLikelihood":
        """The objective as a function of these nodes' tables alone, less a constant."""
        held = np.concatenate([self.layout.family(node) for node in nodes])
        _, starts, stops = self.pieces.spans.T
        hits = np.append(0, np.cumsum(np.isin(self.pieces.members, held)))
        pieces = self.pieces.take(hits[stops] > hits[starts])
        return replace(self, pieces=pieces, free=self.cells_of(nodes))

    def first_guess(self) -> Array:
        return self._tables(self.known, np.where(self.prior, self.prior, 0.1))

    def start_from(self, given: Mapping[int, Conditional]) -> Array:
        start = np.ones(len(self.known))
        tables = self.layout.split(start)
        for node, conditional in given.items():
            tables[node][...] = conditional.as_table()
        return self.normalised(np.maximum(start, LEAST_START))

    def expect(self, parameters: Array) -> Estimate:
        with np.errstate(divide="ignore"):
            logs = np.log(parameters)
        expected = self._propagation.expect(logs, self.progress)
        if expected is None:
            return Estimate(parameters, -math.inf, self.known)
        self.progress.n_evaluations += 1
        weights = self.known + self.prior
        objective = expected[0] + (weights * np.where(weights > 0, logs, 0)).sum()
        return Estimate(parameters, float(objective), self.known + expected[1])

    def maximise(self, estimate: Estimate) -> Array:
        return np.where(
            self.free, self._tables(estimate.statistics, self.prior), estimate.parameters
        )

    def iterate(self, estimate: Estimate) -> Estimate:
        """Two steps of EM, extended along their curve if that is better (SQUAREM), and a third."""
        start = estimate.parameters
        one = self.expect(self.maximise(estimate))
        two = self.maximise(one)
        step = one.parameters - start
        bend = two - 2 * one.parameters + start
        length = max(1.0, math.sqrt(np.square(step).sum() / (np.square(bend).sum() or math.inf)))
        ahead = np.maximum(start + 2 * length * step + length**2 * bend, two / 10)
        last = self.expect(self.maximise(self.expect(self.normalised(ahead))))
        if not last.objective >= one.objective:
            last = self.expect(two)
        return last if last.objective >= one.objective else one

    def search_latent(
        self, latent: Sequence[int], search: str, rng: np.random.Generator
    ) -> Estimate:
        return (restarted_em if search == "em" else overlapping_swarms)(self, latent, rng)

    def fitted(self, estimate: Estimate | None) -> Fitted:
        counts = self.known if estimate is None else estimate.statistics
        tables = dict(enumerate(self.layout.split(counts)))
        conditionals: dict[int, Conditional] = {}
        for node, regression in self.regressions.items():
            rows = FamilyRows.of_counts(tables[node])
            conditionals[node] = regression.refit(*rows).final_fit(*rows)
        return Fitted(tables, conditionals)

    def fill_in(self, estimate: Estimate, rng: np.random.Generator) -> Table:
        table = row_per_draw(distinct(self.table))
        return draw_gaps(table, self.parents, estimate.parameters, rng, self.progress)

    def normalised(self, cells: Array) -> Array:
        """With each row of each table scaled to a sum of 1. A row of zeros becomes uniform."""
        starts, widths = self._table_rows
        totals = np.repeat(np.add.reduceat(cells, starts), widths)
        return np.divide(cells, totals, out=np.repeat(1 / widths, widths), where=totals > 0)

    def _tables(self, counts: Array, prior: Array) -> Array:
        tables = self.normalised(counts + prior)
        for node, regression in self.regressions.items():
            cells = slice(*self.layout.first_cell[node : node + 2])
            if self.free[cells.start]:
                rows = FamilyRows.of_counts(counts[cells].reshape(*regression.shape, -1))
                self.regressions[node] = regression.refit(*rows)
                tables[cells] = self.regressions[node].as_table().ravel()
        return tables

    @cached_property
    def _table_rows(self) -> tuple[Array, Array]:
        n_states = self.layout.n_states
        widths = np.repeat(n_states, np.diff(self.layout.first_cell) // n_states)
        return np.cumsum(widths) - widths, widths

    @cached_property
    def _propagation(self) -> Propagation:
        return Propagation(self.layout, self.pieces)


def draw_gaps(
    table: Table,
    parents: Sequence[Sequence[int]],
    probabilities: Array,
    rng: np.random.Generator,
    progress: Progress,
) -> Table:
    """The rows with one draw of their gaps. A piece that costs too much stays blank."""
    table = _without_constant_gaps(table)
    layout = Layout.of(table.n_states, parents)
    pieces = find_pieces(layout, table.codes, table.weights, progress, for_counts=False)
    with np.errstate(divide="ignore"):
        logs = np.log(probabilities)
    drawn = Propagation(layout, pieces.take(_affordable(pieces))).draw(logs, rng, progress)
    return make_table(drawn.T.astype(table.codes.dtype), table.n_states, table.weights)


def _without_constant_gaps(table: Table) -> Table:
    """A node of one state is known, even where it is blank."""
    varies = table.n_states > 1
    if not table.has_gaps[~varies].any():
        return table
    return table._replace(codes=table.codes * varies[:, None], has_gaps=table.has_gaps & varies)


def _affordable(pieces: Pieces) -> Array:
    """A mask of the cheapest pieces, as many as one pass may sum out."""
    limit = MAX_ELIMINATION_CELLS + _CELLS_PER_GAP * pieces.sizes().sum()
    order = np.argsort(pieces.costs, kind="stable")
    mask = np.empty(len(order), bool)
    mask[order] = np.cumsum(pieces.costs[order]) <= limit
    return mask
