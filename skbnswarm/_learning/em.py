"""Expectation maximisation: tables, and the counts that they expect, from rows with gaps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._counts.table import Table, dense_counts, distinct, make_table, take_rows
from .._inference.pieces import Pieces, TableLayout, family_of, find_pieces, lay_out
from .._inference.propagation import Propagation
from .._jit import Array
from .._limits import MAX_ELIMINATION_CELLS
from .._search.progress import Progress

TOLERANCE = 1e-6  # An iteration that gains less, in nats per row, is the last.
MAX_ITERATIONS = 200
_CELLS_PER_GAP = 256  # With this allowance, the limit on a pass grows with a long table.


@dataclass(frozen=True)
class Estimate:
    """Tables end to end, with what one pass says of them."""

    chances: Array
    objective: float  # -inf if time ran out, and then the counts are those of the known values
    counts: Array


@dataclass(frozen=True, eq=False)
class Likelihood:
    """EM's objective: the log-likelihood of the known values, plus a Dirichlet prior's log."""

    layout: TableLayout
    pieces: Pieces
    known: Array  # each table's counts over the rows in which its whole family is known
    prior: float  # a pseudo-count for every cell
    n_rows: float
    progress: Progress
    free: Array  # the cells that EM may change
    share_skipped: float  # of the unknown values, whose pieces were too costly to sum out

    @classmethod
    def of(
        cls, table: Table, parents: Sequence[Sequence[int]], prior: float, progress: Progress
    ) -> "Likelihood":
        table, layout = _without_constant_gaps(table), lay_out(table.n_states, parents)
        counts = [dense_counts(table, [*own, node]).ravel() for node, own in enumerate(parents)]
        pieces = find_pieces(layout, table.codes, table.weights, progress, for_counts=True)
        cheap = _affordable(pieces)
        gaps = pieces.weights * pieces.sizes()
        skipped = float(gaps[~cheap].sum() / (gaps.sum() or 1))
        known, n_rows = np.concatenate(counts), float(table.weights.sum())
        free = np.ones(len(known), bool)
        return cls(layout, pieces.take(cheap), known, prior, n_rows, progress, free, skipped)

    def cells_of(self, nodes: Sequence[int]) -> Array:
        """A mask of these nodes' tables."""
        chosen = np.isin(np.arange(len(self.layout.n_states)), nodes)
        return np.repeat(chosen, np.diff(self.layout.first_cell))

    def part(self, nodes: Sequence[int]) -> "Likelihood":
        """The objective as a function of these nodes' tables alone, less a constant."""
        held = np.concatenate([family_of(self.layout, node) for node in nodes])
        _, starts, stops = self.pieces.spans.T
        hits = np.append(0, np.cumsum(np.isin(self.pieces.members, held)))
        pieces = self.pieces.take(hits[stops] > hits[starts])
        return replace(self, pieces=pieces, free=self.cells_of(nodes))

    def first_guess(self) -> Array:
        """The tables of the known values, with no zero, from which EM could not move."""
        return self.normalised(self.known + (self.prior or 0.1))

    def expect(self, chances: Array) -> Estimate:
        """The E step."""
        with np.errstate(divide="ignore"):
            logs = np.log(chances)
        if (expected := self._propagation.expect(logs, self.progress)) is None:
            return Estimate(chances, -math.inf, self.known)
        self.progress.n_evaluations += 1
        weights = self.known + self.prior
        objective = expected[0] + (weights * np.where(weights > 0, logs, 0)).sum()
        return Estimate(chances, float(objective), self.known + expected[1])

    def maximise(self, estimate: Estimate) -> Array:
        """The M step."""
        return np.where(self.free, self.normalised(estimate.counts + self.prior), estimate.chances)

    def normalised(self, cells: Array) -> Array:
        """With each row of each table scaled to a sum of 1. A row of zeros becomes uniform."""
        starts, widths = self._table_rows
        totals = np.repeat(np.add.reduceat(cells, starts), widths)
        return np.divide(cells, totals, out=np.repeat(1 / widths, widths), where=totals > 0)

    @cached_property
    def _table_rows(self) -> tuple[Array, Array]:
        n_states = self.layout.n_states
        widths = np.repeat(n_states, np.diff(self.layout.first_cell) // n_states)
        return np.cumsum(widths) - widths, widths

    @cached_property
    def _propagation(self) -> Propagation:
        return Propagation(self.layout, self.pieces)


def ascend(
    likelihood: Likelihood, start: Array, tolerance: float = TOLERANCE
) -> Iterator[Estimate]:
    """The start, and then each iteration's estimate. None is worse than the one before."""
    yield (current := likelihood.expect(start))
    for _ in range(MAX_ITERATIONS):
        following = _leap(likelihood, current)
        if not following.objective > current.objective:
            return
        yield following
        if following.objective - current.objective < tolerance * likelihood.n_rows:
            return
        current = following


def converge(likelihood: Likelihood, start: Array, tolerance: float = TOLERANCE) -> Estimate:
    """The last estimate of `ascend`."""
    return max(ascend(likelihood, start, tolerance), key=lambda estimate: estimate.objective)


def fill_in(
    table: Table,
    parents: Sequence[Sequence[int]],
    chances: Array,
    rng: np.random.Generator,
    progress: Progress,
) -> Table:
    """Rows with their gaps drawn from the posterior: on average, any family's expected counts.

    A weight of 3 gets three draws. A piece that costs too much stays blank.
    """
    table = row_per_draw(distinct(_without_constant_gaps(table)))
    return draw_gaps(table, parents, chances, rng, progress)


def row_per_draw(table: Table) -> Table:
    """Each row in as many copies as leave it a weight of at most 1."""
    copies = np.ceil(table.weights).astype(np.int64)
    rows = np.repeat(np.arange(len(copies)), copies)
    return take_rows(table, rows, (table.weights / copies)[rows])


def draw_gaps(
    table: Table,
    parents: Sequence[Sequence[int]],
    chances: Array,
    rng: np.random.Generator,
    progress: Progress,
) -> Table:
    """`fill_in`, with one draw for each row as it stands."""
    table = _without_constant_gaps(table)
    layout = lay_out(table.n_states, parents)
    pieces = find_pieces(layout, table.codes, table.weights, progress, for_counts=False)
    with np.errstate(divide="ignore"):
        logs = np.log(chances)
    drawn = Propagation(layout, pieces.take(_affordable(pieces))).draw(logs, rng, progress)
    return make_table(drawn.T.astype(table.codes.dtype), table.n_states, table.weights)


def _leap(likelihood: Likelihood, start: Estimate) -> Estimate:
    """Two steps of EM, extended along their curve if that is better (SQUAREM), and a third."""
    one = likelihood.expect(likelihood.maximise(start))
    two = likelihood.maximise(one)
    step, bend = one.chances - start.chances, two - 2 * one.chances + start.chances
    length = max(1.0, math.sqrt(np.square(step).sum() / (np.square(bend).sum() or math.inf)))
    ahead = np.maximum(start.chances + 2 * length * step + length**2 * bend, two / 10)
    landed = likelihood.expect(likelihood.normalised(ahead))
    last = likelihood.expect(likelihood.maximise(landed))
    if not last.objective >= one.objective:
        last = likelihood.expect(two)
    return last if last.objective >= one.objective else one


def _without_constant_gaps(table: Table) -> Table:
    """A node of one state is known, even where it is blank."""
    varies = table.n_states > 1
    if not table.has_gaps[~varies].any():
        return table
    return table._replace(codes=table.codes * varies[:, None], has_gaps=table.has_gaps & varies)


def _affordable(pieces: Pieces) -> Array:
    """A mask of the cheapest pieces, as many as one pass may sum out."""
    limit = MAX_ELIMINATION_CELLS + _CELLS_PER_GAP * pieces.sizes().sum()
    order, mask = np.argsort(pieces.costs, kind="stable"), np.empty(len(pieces.costs), bool)
    mask[order] = np.cumsum(pieces.costs[order]) <= limit
    return mask
