"""Sparse counts: the rows split into the cells of a family that actually occur.

A search asks how one family would change with each of many new parents, so the split is made once
and then counted against each of them. A few groups are held as bit masks and counted 64 rows at a
time; many groups, or weighted rows, are held as runs of row numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from .._jit import Array, inline_kernel, kernel
from .._jit.intrinsics import popcount
from .table import Table

# The fields of a group: its weight, where its run of rows ends, the group that it was split from,
# and the states of the first and last variables that made it.
SIZE, END, SOURCE, FIRST, LAST = range(5)

_MAX_BIT_BYTES = 2**27
_CELLS_PER_ROW_PASS = 600  # Counting this many cells by masks costs as much as one pass of rows.


class Bits(NamedTuple):
    """One mask of rows per state. It has no masks when rows must be counted one by one."""

    masks: Array
    first: Array  # each variable's first mask


class Groups(NamedTuple):
    """Scratch space for one thread. Each split reads one half and writes the other."""

    masks: Array
    rows: Array
    fields: Array
    tally: Array  # one group's weight by state
    places: Array  # where a split puts the next row of each state


def aligned_words(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    words = np.zeros(size + 8, dtype=np.uint64)
    start = -words.ctypes.data % 64 // 8
    return words[start : start + size].reshape(shape)


def pack(table: Table) -> Bits:
    """Pack the table's states into bit masks, if all weights are 1 and the masks are small."""
    first = np.cumsum(table.n_states) - table.n_states
    n_masks = int(table.n_states.sum())
    n_words = -(-len(table.weights) // 64)
    small = 8 * n_masks * n_words <= max(_MAX_BIT_BYTES, table.codes.nbytes)
    if not small or (table.weights != 1).any():
        return Bits(np.empty((0, 0), dtype=np.uint64), first)
    bits = Bits(aligned_words(n_masks, -(-n_words // 8) * 8), first)
    _pack(table, bits)
    return bits


def make_groups(table: Table, bits: Bits) -> Groups:
    n_rows = len(table.weights)
    n_words = bits.masks.shape[1]
    n_masks = int(min(256, _CELLS_PER_ROW_PASS / max(1, table.n_states.mean() - 1)))
    n_masks = min(n_masks, _MAX_BIT_BYTES // (32 * n_words)) if n_words else 0
    return Groups(
        aligned_words(2, n_masks + 1, n_words),
        np.empty((2, n_rows), dtype=np.uint32),
        np.empty((2, max(n_rows, n_masks) + 1, 5)),
        np.empty(table.n_states.max() + 1),
        np.empty(table.n_states.max() + 1, dtype=np.int64),
    )


@kernel
def split(table: Table, bits: Bits, groups: Groups, variables: Array) -> tuple[int, bool]:
    """Split the rows by each variable in turn, into half 0 of ``groups``.

    Returns the number of groups, and whether they are masks. Rows with an unknown value drop out.
    """
    n_groups = _split_masks(table, bits, groups, variables) if len(bits.masks) else -1
    if n_groups >= 0:
        return n_groups, True
    return _split_rows(table, groups, variables), False


@inline_kernel
def tally(table: Table, bits: Bits, groups: Groups, packed: bool, group: int, extra: int) -> None:
    """Count one group's rows by the states of ``extra``, into ``groups.tally``."""
    n_states = table.n_states[extra]
    out = groups.tally
    if packed:
        rest = groups.fields[0, group, SIZE]
        # Without gaps the last state is whatever the others leave.
        n_counted = n_states if table.has_gaps[extra] else n_states - 1
        for state in range(n_counted):
            out[state] = overlap(groups.masks[0, group], bits.masks[bits.first[extra] + state])
            rest -= out[state]
        out[n_counted] = rest
    else:
        start = int(groups.fields[0, group - 1, END]) if group else 0
        for state in range(n_states + 1):
            out[state] = 0
        codes = table.codes[extra]
        for row in groups.rows[0, start : int(groups.fields[0, group, END])]:
            out[codes[row]] += table.weights[row]


@inline_kernel
def overlap(one: Array, other: Array) -> np.int64:
    total = np.uint64(0)
    for word in range(len(one)):
        total += popcount(one[word] & other[word])
    return np.int64(total)


@inline_kernel
def _describe(fields: Array, half: int, group: int, source: int, state: int, depth: int) -> None:
    fields[half, group, SOURCE] = source
    fields[half, group, FIRST] = fields[1 - half, source, FIRST] if depth else state
    fields[half, group, LAST] = state


@kernel
def _split_masks(table: Table, bits: Bits, groups: Groups, variables: Array) -> int:
    """Returns -1 when the groups outgrow the masks."""
    n_groups = 1
    for depth in range(len(variables)):
        half = (len(variables) - 1 - depth) % 2
        variable = variables[depth]
        n_new = 0
        for source in range(n_groups):
            for state in range(table.n_states[variable]):
                mask = bits.masks[bits.first[variable] + state]
                new = groups.masks[half, n_new]
                old = groups.masks[1 - half, source] if depth else mask
                size = np.uint64(0)
                for word in range(len(mask)):
                    new[word] = old[word] & mask[word]
                    size += popcount(new[word])
                if size:
                    groups.fields[half, n_new, SIZE] = size
                    _describe(groups.fields, half, n_new, source, state, depth)
                    n_new += 1
                    if n_new == groups.masks.shape[1]:
                        return -1
        n_groups = n_new
    return n_groups


@kernel
def _split_rows(table: Table, groups: Groups, variables: Array) -> int:
    """A stable counting sort of each group by the next variable."""
    fields = groups.fields
    places = groups.places
    n_groups = 1
    for row in range(len(table.weights)):
        groups.rows[len(variables) % 2, row] = row
    fields[len(variables) % 2, 0, END] = len(table.weights)
    for depth in range(len(variables)):
        half = (len(variables) - 1 - depth) % 2
        variable = variables[depth]
        codes = table.codes[variable]
        n_states = table.n_states[variable]
        n_new = start = filled = 0
        for source in range(n_groups):
            rows = groups.rows[1 - half, start : int(fields[1 - half, source, END])]
            start += len(rows)
            for state in range(n_states + 1):
                places[state] = 0
            for row in rows:
                places[codes[row]] += 1
            for state in range(n_states):
                size = places[state]
                places[state] = filled
                if size:
                    filled += size
                    fields[half, n_new, END] = filled
                    _describe(fields, half, n_new, source, state, depth)
                    n_new += 1
            for row in rows:
                if codes[row] < n_states:
                    groups.rows[half, places[codes[row]]] = row
                    places[codes[row]] += 1
        n_groups = n_new
    start = 0
    for group in range(n_groups):
        weight = 0.0
        end = int(fields[0, group, END])
        for row in groups.rows[0, start:end]:
            weight += table.weights[row]
        fields[0, group, SIZE] = weight
        start = end
    return n_groups


@inline_kernel
def pack_state(codes: Array, state: int, mask: Array) -> None:
    """Mark the rows in this state, as far as they fill whole words."""
    for word in range(len(codes) // 64):
        block = codes[64 * word :]
        value = np.uint64(0)
        for bit in range(64):
            value |= np.uint64(block[bit] == state) << np.uint64(bit)
        mask[word] = value


@kernel
def _pack(table: Table, bits: Bits) -> None:
    n_rows = len(table.weights)
    for variable in range(len(table.n_states)):
        for state in range(table.n_states[variable]):
            mask = bits.masks[bits.first[variable] + state]
            codes = table.codes[variable]
            pack_state(codes, state, mask)
            for row in range(n_rows - n_rows % 64, n_rows):
                mask[row // 64] |= np.uint64(codes[row] == state) << np.uint64(row % 64)
