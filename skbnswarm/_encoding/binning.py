"""Where to cut a numeric column: at quantiles, or where the class changes."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from .._jit import Array, kernel
from .columns import LARGEST, Bins

_GRID = 252  # Candidate cuts. With the gap state and the unknown code, their bins fit in a byte.
TAIL = 0.004  # The share of the rows, at each end of a column, that may be outliers.
_DAY = 86_400.0
USUAL_BINS = 5
_FEWEST_BINS = 3
_MOST_BINS = 64
_ROWS_PER_CELL = 10
_ROWS_PER_CLASS_CELL = 16
_RARE_ROWS = 20  # A bin with fewer rows is rare, unless they are `_RARE_SHARE` of a short table.
_RARE_SHARE = 0.02
_TAIL_RANKS = np.array([1, 2, 3, 5, 8, 13])
_MOST_SPECIAL = 4  # codes in one column
_LEAST_SPECIAL_SHARE = 0.005
_STANDS_OUT = 8  # times the weight of the values around it, or times their spacing


def bins_for(n_rows: float) -> int:
    """As many bins as leave enough rows in each cell of two columns' table to show an edge."""
    return min(max(math.isqrt(int(n_rows / _ROWS_PER_CELL)), _FEWEST_BINS), USUAL_BINS)


def bins_for_classes(n_rows: float, n_classes: int) -> int:
    """More bins for more rows in a class, so that two columns' table keeps its rows per cell."""
    n_bins = math.isqrt(int(n_rows / n_classes / _ROWS_PER_CLASS_CELL))
    return min(max(n_bins, USUAL_BINS), _MOST_BINS)


def fewest_rows(n_rows: float) -> float:
    """Below this weight, a range of a number is too rare to have an effect of its own."""
    return min(_RARE_ROWS, _RARE_SHARE * n_rows)


def midranks(tally: Array) -> Array:
    """For each of some ordered states, the share of the weight that lies below its middle."""
    return (np.cumsum(tally) - tally / 2) / (tally.sum() or 1)


@dataclass(frozen=True)
class Spread:
    """A column's distinct values, and the weight up to and including each.

    A *boundary* b lies between values b and b + 1.
    """

    values: Array
    below: Array
    special: Array = field(default_factory=lambda: np.arange(0))  # positions among the values

    @classmethod
    def of(cls, numbers: Array, weights: Array | None) -> "Spread":
        known = ~np.isnan(numbers)
        if weights is None:
            values = np.sort(numbers[known])
            below = np.arange(1.0, len(values) + 1)
        else:
            order = np.flatnonzero(known)[np.argsort(numbers[known])]
            values = numbers[order]
            below = np.cumsum(weights[order])
        if len(values) and values[0] == -np.inf:  # No finite cut lies between these two.
            values[values == -LARGEST] = -np.inf
        last = np.append(values[1:] != values[:-1], True)[: len(values)]
        return cls(values[last] + 0.0, below[last])  # Adding 0 turns -0 into 0.

    def with_special_codes(self) -> "Spread":
        """Mark the frequent values that are no part of the scale, such as -9 for "refused".

        Such a code is far commoner than the values around it, or is one of a few that lie apart
        at an end of the column, or one of a few negative values.
        """
        n_values = len(self.values)
        weights = np.diff(self.below, prepend=0)
        frequent = np.flatnonzero(weights >= max(_RARE_ROWS, _LEAST_SPECIAL_SHARE * self.below[-1]))
        if n_values <= USUAL_BINS or not len(frequent):
            return self
        width = min(2 * _MOST_SPECIAL + 1, n_values)
        first = np.clip(frequent - width // 2, 0, n_values - width)
        around = np.sort(weights[first[:, None] + np.arange(width)])
        is_special = weights[frequent] >= _STANDS_OUT * around[:, width // 2]
        # Inside the range, round numbers stand out too, but no single one of them does.
        is_inside = (frequent > 0) & (frequent < n_values - 1)
        others = np.sort(weights)[-_MOST_SPECIAL - 1]
        is_special &= ~is_inside | (weights[frequent] >= _STANDS_OUT * others)
        is_special |= frequent < _n_apart(self.values)
        is_special |= frequent >= n_values - _n_apart(-self.values[::-1])
        if self.values[_MOST_SPECIAL] >= 0:
            is_special |= self.values[frequent] < 0
        special = frequent[is_special]
        commonest = np.argsort(-weights[special], kind="stable")[:_MOST_SPECIAL]
        return replace(self, special=np.sort(special[commonest]))

    def around_special(self) -> Array:
        """The boundaries on both sides of each special code."""
        if not len(self.special):
            return self.special
        sides = np.union1d(self.special - 1, self.special)
        return sides[(sides >= 0) & (sides < len(self.values) - 1)]

    def without_rare_bins(self, boundaries: Array, fewest: float) -> Array:
        """Join each bin that weighs less than ``fewest`` to its lighter neighbour, down to two."""
        ends = [0.0, *self.below[boundaries].tolist(), self.below[-1]]
        weights = [high - low for low, high in pairwise(ends)]
        while len(weights) > 2 and min(weights) < fewest:
            rarest = weights.index(min(weights))
            padded = [math.inf, *weights, math.inf]
            dropped = rarest - 1 if padded[rarest] <= padded[rarest + 2] else rarest
            weights[dropped : dropped + 2] = [weights[dropped] + weights[dropped + 1]]
            boundaries = np.delete(boundaries, dropped)
        return boundaries

    def grid(self, fine_tails: bool = False) -> Array:
        """Every boundary; or, among too many, some spaced by weight and some by rank."""
        n_boundaries = len(self.values) - 1
        if n_boundaries <= _GRID:
            return np.arange(n_boundaries)
        by_rank = np.linspace(0, n_boundaries - 1, _GRID // 4).astype(np.int64)
        fixed = np.append(by_rank, self.around_special())
        if fine_tails:  # In a skewed column, the few furthest values differ the most.
            fixed = np.concatenate([fixed, _TAIL_RANKS, n_boundaries - 1 - _TAIL_RANKS])
        return np.union1d(self.quantiles(_GRID - len(fixed)), fixed)

    def coarsened(self, boundaries: Array) -> "Spread":
        """With one value for each bin: its median."""
        below = np.append(self.below[boundaries], self.below[-1])
        return Spread(self.medians(boundaries), below, np.searchsorted(boundaries, self.special))

    def quantiles(self, n_bins: int) -> Array:
        """The boundaries that come nearest to making bins of equal weight."""
        return _nearest(self.below[:-1], np.arange(1, n_bins) / n_bins * self.below[-1])

    def jittered(self, n_bins: int, rng: np.random.Generator) -> Array:
        """The boundaries of about ``n_bins`` bins of roughly equal weight."""
        n_bins = max(2, n_bins + int(rng.integers(-2, 2)))
        shares = (np.arange(0.5, n_bins - 1) + rng.random(n_bins - 1)) / n_bins
        return _nearest(self.below[:-1], shares * self.below[-1])

    def medians(self, boundaries: Array) -> Array:
        ends = np.concatenate([[0], self.below[boundaries], self.below[-1:]])
        middle = np.searchsorted(self.below, (ends[:-1] + ends[1:]) / 2)
        # Beside huge weights a bin's own may be lost in the sums.
        return self.values[np.maximum(middle, np.append(0, boundaries + 1))]

    def cuts(self, boundaries: Array, unit: str) -> Array:
        """A number near the middle of each boundary that is short to write."""
        low = self.values[boundaries]
        high = self.values[boundaries + 1]
        with np.errstate(all="ignore"):
            middle = low / 2 + high / 2
            reach = high / 2 - low / 2
            power = np.floor(np.log10(reach))
            scale = 10.0 ** np.abs(power)
            cuts = np.where(
                power < 0, np.rint(middle * scale) / scale, np.rint(middle / scale) * scale
            )
        if unit in ("date", "duration"):
            cuts = np.where(reach >= _DAY / 2, np.floor(middle / _DAY) * _DAY, cuts)
        if (self.values == np.floor(self.values)).all():
            cuts = np.floor(cuts)
        return _between(low, cuts + 0.0, high)

    def midpoints(self) -> Array:
        """Cuts that give each value the numbers nearest to it."""
        low = self.values[:-1]
        high = self.values[1:]
        with np.errstate(invalid="ignore"):
            return _between(low, low / 2 + high / 2, high)

    def medians_between(self, cuts: Array) -> Array:
        """Medians for a user's own cuts. An empty bin takes a number at its edge."""
        sizes = np.searchsorted(self.values, cuts, side="right")
        ends = np.concatenate([[0], np.append(0, self.below)[sizes], self.below[-1:]])
        middle = self.values[np.searchsorted(self.below, (ends[:-1] + ends[1:]) / 2)]
        return np.where(
            ends[1:] > ends[:-1], middle, np.append(cuts, np.nextafter(cuts[-1], np.inf))
        )


def _n_apart(values: Array) -> int:
    """How many of the lowest values lie below a gap that is far wider than those after it."""
    with np.errstate(all="ignore"):
        steps = np.diff(values[: 3 * _MOST_SPECIAL]).tolist()
    places = range(min(_MOST_SPECIAL, len(steps) - 3))
    wide = [n + 1 for n in places if steps[n] / _STANDS_OUT >= max(steps[n + 1 :])]
    return max(wide, default=0)


def _between(low: Array, cuts: Array, high: Array) -> Array:
    """Cuts that do part `low` from `high`. Beside an infinity, they leave it no other number."""
    cuts = np.where((low <= cuts) & (cuts < high), cuts, low)
    return np.where(low == -np.inf, -LARGEST, np.where(high == np.inf, LARGEST, cuts))


def _nearest(sorted_values: Array, targets: Array) -> Array:
    halfway = (sorted_values[:-1] + sorted_values[1:]) / 2
    return np.array(sorted(set(np.searchsorted(halfway, targets).tolist())), dtype=np.int64)


def entropy_cuts(histogram: Array, rng: np.random.Generator | None) -> Array:
    """Fayyad and Irani's cuts between the rows of a bins-by-classes histogram.

    Given a generator, it cuts a bootstrap sample instead.
    """
    total = histogram.sum()
    if rng is not None and 1 <= total < 2**53:
        cells = np.flatnonzero(histogram)
        draws = rng.multinomial(round(total), histogram.flat[cells] / total)
        histogram = np.zeros_like(histogram)
        histogram.flat[cells] = draws
    below = np.zeros((len(histogram) + 1, histogram.shape[1]))
    np.cumsum(histogram, axis=0, out=below[1:])
    is_end = np.zeros(len(below), dtype=np.bool_)
    _split_by_entropy(below, is_end)
    return np.flatnonzero(is_end[1:-1])


def common_grid(columns: list[Bins]) -> Bins:
    """Bins with the cuts of all these, so that a column is searched once for a whole ensemble."""
    cuts = np.unique(np.concatenate([column.cuts for column in columns]))
    first = columns[0]
    return Bins(first.name, cuts, np.append(cuts, np.inf), first.unit, False, first.gap)


def recoding(grid: Bins, column: Bins) -> Array:
    """The column's code for each code of its common grid, the unknown one included."""
    extra = np.arange(len(column.medians), column.n_states + 1)
    return np.concatenate([column.cuts.searchsorted(grid.medians), extra])


@kernel
def _entropy(below: Array, start: int, stop: int) -> tuple[float, float, float]:
    """Of the bins from start to stop: weight times class entropy, weight, and classes present."""
    total = spread = present = 0.0
    for label in range(below.shape[1]):
        count = below[stop, label] - below[start, label]
        if count > 0:
            total = total + count
            spread = spread + count * math.log(count)
            present = present + 1
    return (total * math.log(total) - spread if total else 0.0), total, present


@kernel
def _split_by_entropy(below: Array, is_end: Array) -> None:
    """Split the leftmost unsettled range until its best cut no longer pays for its description."""
    start = 0
    last = len(below) - 1
    is_end[last] = True
    while start < last:
        stop = start + 1
        while not is_end[stop]:
            stop += 1
        whole, total, present = _entropy(below, start, stop)
        lowest = whole
        best = 0
        cost = np.inf
        for cut in range(start + 1, stop):
            left, n_left, in_left = _entropy(below, start, cut)
            right, n_right, in_right = _entropy(below, cut, stop)
            if n_left > 0 and n_right > 0 and left + right < lowest:
                lowest = left + right
                best = cut
                cost = math.log(max(total - 1, 1.0)) + present * math.log(3)
                cost += math.log(1 - 2 * math.exp(-present * math.log(3))) - present * whole / total
                cost += in_left * left / n_left + in_right * right / n_right
        if whole - lowest > cost:
            is_end[best] = True
        else:
            start = stop
