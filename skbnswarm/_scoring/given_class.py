"""How much each pair of columns tells about each other, given the class.

The rows are sorted by class. Those that have their class's least weight, which is usually nearly
all of them, come first, and are counted 64 at a time by bit masks.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from .._counts.groups import overlap, pack_state
from .._counts.table import Table
from .._jit import Array, inline_kernel, kernel

_MOST_MASKS = 32  # states in one column
_MOST_LOOKED_UP = 4096  # the largest count whose n log n is kept in a table


class _Pairs(NamedTuple):
    codes: Array  # (n_columns, n_rows)
    weights: Array  # (n_rows,)
    n_states: Array  # (n_variables,)
    starts: Array  # (2 * n_classes + 1,): of each class's lightest rows, then of its others
    masks: Array  # (n_masks, n_words): one for each state
    first_mask: Array  # (n_columns + 1,)
    grid: float  # Terms are multiples of it, so that their sums are exact and equal pairs tie.
    n_log_n: Array
    counts: Array  # scratch for one pair's table in one class, with the unknown codes
    margin: Array  # scratch


def information_given_class(table: Table, batches: Callable[[int], Iterable[range]]) -> Array:
    """N·I(X; Y | class) over the N rows in which both are known: (n_columns, n_columns).

    The class is the table's last variable, and is never unknown.
    """
    labels = table.codes[-1]
    n_columns = len(table.n_states) - 1
    runs = labels * np.uint16(2)
    is_weighted = np.ptp(table.weights) > 0
    if is_weighted:
        lightest = np.full(table.n_states[-1], np.inf)
        np.minimum.at(lightest, labels, table.weights)
        runs += table.weights > lightest[labels]
    order = np.argsort(runs, kind="stable").astype(np.uint32)
    codes = np.empty((n_columns, len(order)), dtype=table.codes.dtype)
    n_masks = np.where(table.n_states <= _MOST_MASKS, table.n_states, 0)[:-1]
    first_mask = np.append(0, np.cumsum(n_masks))
    masks = np.empty((first_mask[-1], len(order) // 64), dtype=np.uint64)
    total = table.weights.sum() + 16
    grid = 2.0 ** (math.ceil(math.log2(total * math.log(total))) - 51)
    whole = np.arange(min(total, _MOST_LOOKED_UP, 16.0 * n_columns**2))
    n_codes = np.sort(table.n_states[:-1])[-2:] + 1
    pairs = _Pairs(
        codes,
        table.weights.take(order) if is_weighted else table.weights,
        table.n_states,
        np.searchsorted(runs.take(order), np.arange(2 * table.n_states[-1] + 1, dtype=np.uint16)),
        masks,
        first_mask,
        grid,
        np.rint(whole * np.log(np.maximum(whole, 1)) / grid) * grid,
        np.empty(n_codes.prod()),
        np.empty(n_codes.max(initial=0)),
    )
    gains = np.zeros((n_columns, n_columns))
    for batch in batches(n_columns):
        _fill_gains(pairs, table.codes, order, batch.start, batch.stop, gains)
    return gains


@kernel
def _fill_gains(
    pairs: _Pairs, codes: Array, order: Array, start: int, stop: int, gains: Array
) -> None:
    """Put each of these columns in order, and pair it with each earlier one."""
    for one in range(start, stop):
        _sort_and_pack(pairs, one, codes[one], order)
        for other in range(one):
            gain = 0.0
            for label in range(pairs.n_states[-1]):
                if pairs.starts[2 * label] < pairs.starts[2 * label + 2]:
                    _count(pairs, one, other, label)
                    gain += _information(pairs, pairs.n_states[one], pairs.n_states[other])
            gains[one, other] = gains[other, one] = gain


@inline_kernel
def _sort_and_pack(pairs: _Pairs, column: int, unsorted: Array, order: Array) -> None:
    codes = pairs.codes[column]
    for row in range(len(order)):
        codes[row] = unsorted[order[row]]
    masks = pairs.masks[pairs.first_mask[column] : pairs.first_mask[column + 1]]
    for state in range(len(masks)):
        pack_state(codes, state, masks[state])


@inline_kernel
def _count(pairs: _Pairs, one: int, other: int, label: int) -> None:
    """Fill ``pairs.counts`` with one class's table."""
    height = pairs.n_states[one]
    width = pairs.n_states[other]
    for cell in range((height + 1) * (width + 1)):
        pairs.counts[cell] = 0
    start = pairs.starts[2 * label]
    first_word = (start + 63) // 64
    last_word = pairs.starts[2 * label + 1] // 64
    n_words = last_word - first_word
    # By a count of cycles: a row costs as much as four words, and starting on a mask as sixteen.
    masks_pay = n_words > 0 and height * width * (n_words + 16) < 256 * n_words
    if masks_pay and max(height, width) <= _MOST_MASKS:
        for down in range(height):
            mask = pairs.masks[pairs.first_mask[one] + down, first_word:last_word]
            for across in range(width):
                n_rows = overlap(mask, pairs.masks[pairs.first_mask[other] + across, first_word:])
                pairs.counts[down * (width + 1) + across] = n_rows * pairs.weights[start]
        _add_rows(pairs, one, other, start, 64 * first_word)
        start = 64 * last_word
    _add_rows(pairs, one, other, start, pairs.starts[2 * label + 2])


@kernel
def _add_rows(pairs: _Pairs, one: int, other: int, start: int, stop: int) -> None:
    downs = pairs.codes[one, start:stop]
    acrosses = pairs.codes[other, start:]
    weights = pairs.weights[start:]
    stride = np.uint64(pairs.n_states[other] + 1)
    for row in range(len(downs)):
        pairs.counts[downs[row] * stride + acrosses[row]] += weights[row]


@inline_kernel
def _information(pairs: _Pairs, height: int, width: int) -> float:
    """Of the table in ``pairs.counts``, times its total."""
    gain = 0.0
    total = 0.0
    for across in range(width):
        pairs.margin[across] = 0
    for down in range(height):
        counts = pairs.counts[down * (width + 1) :]
        size = 0.0
        for across in range(width):
            gain += _n_log_n(pairs, counts[across])
            size += counts[across]
            pairs.margin[across] += counts[across]
        gain -= _n_log_n(pairs, size)
        total += size
    for across in range(width):
        gain -= _n_log_n(pairs, pairs.margin[across])
    return gain + _n_log_n(pairs, total)


@inline_kernel
def _n_log_n(pairs: _Pairs, count: float) -> float:
    whole = np.uint64(np.int64(count))
    if count < len(pairs.n_log_n) and whole == count:
        return pairs.n_log_n[whole]
    return np.rint(count * math.log(count) / pairs.grid) * pairs.grid
