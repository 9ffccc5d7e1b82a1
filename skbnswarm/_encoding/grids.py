"""A numeric column on a fine grid, from which each network takes a few cuts of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._counts.table import Table
from .._jit import Array
from .binning import TAIL, Spread, entropy_cuts, recoding
from .columns import Bins, Column


@dataclass(frozen=True, eq=False)
class Grid:
    column: Bins  # with every candidate cut
    spread: Spread  # of the grid's cells, each standing at its median
    binning: str
    n_bins: int
    fewest_rows: float  # in a bin

    def bins(self, boundaries: Array) -> Bins:
        """The column with these of its cuts, those around its special codes, and no rare bin."""
        if len(self.spread.special):
            boundaries = np.union1d(boundaries, self.spread.around_special())
        boundaries = self.spread.without_rare_bins(boundaries, self.fewest_rows)
        medians = self.spread.medians(boundaries)
        return replace(self.column, cuts=self.column.cuts[boundaries], medians=medians)

    def trimmed(self) -> Bins:
        """The column without the cuts that part off an infinity or a few outliers."""
        below = self.spread.below
        is_finite = np.isfinite(self.spread.values)
        tail = max(TAIL * below[-1], self.fewest_rows)
        is_inside = np.minimum(below, below[-1] - below)[:-1] > tail
        boundaries = np.flatnonzero(is_finite[:-1] & is_finite[1:] & is_inside)
        return replace(self, fewest_rows=0).bins(boundaries)


def cut_grid(grid: Grid, histogram: Array, rng: np.random.Generator, alone: bool) -> Bins:
    """One network's bins. ``histogram`` is the weight by state and class.

    Chance makes an ensemble's networks differ. A network that is ``alone`` would only be the worse.
    """
    spread = grid.spread
    is_mixed = grid.binning == "mixed"
    if grid.binning == "quantile":
        return grid.bins(spread.quantiles(grid.n_bins))
    if grid.binning == "jittered" or (is_mixed and not alone and rng.random() < 0.5):
        return grid.bins(spread.jittered(grid.n_bins, rng))
    boundaries = entropy_cuts(histogram[: len(spread.values)], None if alone else rng)
    if is_mixed and not len(boundaries):
        # A column that says nothing alone may still matter together with another.
        boundaries = spread.quantiles(2) if alone else spread.jittered(2, rng)
    return grid.bins(boundaries)


def recoded(table: Table, old: Sequence[Column], new: Sequence[Column]) -> Table:
    """The same rows in the codes of columns that have only some of the old ones' cuts."""
    # A worker process may hold read-only arrays, for which each kernel would compile again.
    codes, weights, _, has_gaps = (np.require(part, requirements="W") for part in table[:4])
    for node, (grid, column) in enumerate(zip(old, new)):
        if grid is not column and isinstance(grid, Bins) and isinstance(column, Bins):
            if codes is table.codes:
                codes = codes.copy()
            codes[node] = recoding(grid, column).astype(codes.dtype).take(codes[node])
    n_states = np.array([column.n_states for column in new])
    return Table(codes, weights, n_states, has_gaps)
