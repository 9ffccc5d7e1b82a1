"""The compiled loop that adds up one cell of each table for each row."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._jit import Array, kernel
from .term import Term

_CHUNK = 1024  # So many rows' cells and scores stay in the first-level cache.


class Lookup(NamedTuple):
    """Terms packed end to end into flat arrays."""

    first_axis: Array  # (n_terms + 1,): where each term starts in `axes`
    first_cell: Array  # (n_terms + 1,): where each term starts in `values`
    axes: Array  # (n_axes, 2): an axis's column, and where it starts in `offsets`
    offsets: Array  # for each axis and code, how many cells it moves into the term's table
    values: Array  # (n_outputs, n_cells)


def make_lookup(terms: Iterable[Term], n_outputs: int) -> Lookup:
    first_axis = [0]
    first_cell = [0]
    axes = []
    offsets: list[Array] = [np.zeros(0)]
    values = [np.zeros((n_outputs, 0))]
    n_offsets = 0
    for term in terms:
        values.append(term.values.reshape(n_outputs, -1))
        stride = values[-1].shape[1]
        first_cell.append(first_cell[-1] + stride)
        for axis, n_bins in zip(term.axes, term.values.shape[1:], strict=True):
            stride //= n_bins
            axes.append((axis.column, n_offsets))
            offsets += [axis.bins * stride, np.zeros(1)]  # The last code means unknown.
            n_offsets += len(axis.bins) + 1
        first_axis.append(len(axes))
    return Lookup(
        np.array(first_axis),
        np.array(first_cell),
        np.array(axes, dtype=np.int64).reshape(-1, 2),
        np.concatenate(offsets).astype(np.uint32),
        np.ascontiguousarray(np.concatenate(values, axis=1)),
    )


def look_up(lookup: Lookup, codes: Array, start: int, stop: int) -> Array:
    """The sum of the terms for a range of rows: (n_outputs, stop - start)."""
    scores = np.zeros((len(lookup.values), stop - start))
    _sum_tables(lookup, codes, start, np.empty(_CHUNK, dtype=np.uint32), scores)
    return scores


@kernel
def _sum_tables(
    lookup: Lookup, codes: Array, first_row: int, scratch: Array, scores: Array
) -> None:
    for start in range(0, scores.shape[1], len(scratch)):
        cells = scratch[: min(len(scratch), scores.shape[1] - start)]
        for term in range(len(lookup.first_axis) - 1):
            for row in range(len(cells)):
                cells[row] = 0
            for axis in range(lookup.first_axis[term], lookup.first_axis[term + 1]):
                column = codes[lookup.axes[axis, 0], first_row + start :]
                offsets = lookup.offsets[lookup.axes[axis, 1] :]
                for row in range(len(cells)):
                    cells[row] += offsets[column[row]]
            for output in range(len(scores)):
                values = lookup.values[output, lookup.first_cell[term] :]
                out = scores[output, start:]
                for row in range(len(cells)):
                    out[row] += values[cells[row]]
