"""Count groups of rows against every variable at once.

Each row is held as one byte per state, so that a group's rows add up eight bytes at a time. A large
group is cheaper to count by its mask, and the largest is whatever the others leave.
"""

from typing import NamedTuple

import numpy as np

from .._jit import Array, inline_kernel, kernel
from .._jit.intrinsics import popcount
from .groups import END, SIZE, Bits, Groups, aligned_words, overlap
from .table import Table

_LINE = 64  # bytes in a cache line
_MAX_BYTES = 2**26
_FULL = 255 - 64  # Past this many rows, one more word of a mask could overflow a byte.
_MAX_TOTALS = 2**20


class Bulk(NamedTuple):
    """With empty flags it is not to be used. Each thread needs its own, from `with_scratch`."""

    flags: Array  # rows by words
    first: Array  # each variable's first byte, then the number of bytes
    masks: Array  # each byte's place in `Bits.masks`
    whole: Array  # each byte's total over all the rows
    totals: Array  # groups by bytes
    rows: Array
    words: Array
    octets: Array  # the same memory as the words


def make_bulk(table: Table, bits: Bits, wanted: bool) -> Bulk:
    # Without gaps the last state is whatever the others leave.
    sizes = table.n_states - ~table.has_gaps
    n_rows = len(table.weights)
    first = np.append(0, np.cumsum(sizes))
    n_bytes = -(-first[-1] // _LINE) * _LINE
    n_bytes *= wanted and len(bits.masks) > 0 and n_bytes * n_rows <= _MAX_BYTES
    by_state = np.zeros((n_bytes, n_rows), dtype=np.uint8)
    for codes, start, stop in zip(table.codes, first, first[1:] if n_bytes else ()):
        by_state[start:stop] = codes == np.arange(stop - start, dtype=codes.dtype)[:, None]
    flags = aligned_words(n_rows if n_bytes else 0, n_bytes // 8)
    flags.view(np.uint8)[:] = by_state.T[: len(flags)]
    masks = np.arange(first[-1]) + np.repeat(bits.first - first[:-1], sizes)
    whole = by_state.sum(axis=1, dtype=np.uint32)
    return with_scratch(Bulk(flags, first, masks, *[whole] * 5))


def with_scratch(bulk: Bulk) -> Bulk:
    n_bytes = len(bulk.whole)
    words = aligned_words(n_bytes // 8)
    totals = np.empty((min(_MAX_TOTALS // max(n_bytes, 1), 1024), n_bytes), dtype=np.uint32)
    rows = np.empty(256, dtype=np.uint32)
    return bulk._replace(totals=totals, rows=rows, words=words, octets=words.view(np.uint8))


@inline_kernel
def pays(bulk: Bulk, n_groups: int, n_variables: int) -> bool:
    """Whether it is possible, and beats counting against so many variables one by one."""
    possible = len(bulk.flags) > 0 and n_groups <= len(bulk.totals)
    return possible and n_variables * min(n_groups, 16) > 2 * (len(bulk.first) - 1)


@kernel
def count_all(bulk: Bulk, bits: Bits, groups: Groups, n_groups: int, packed: bool) -> None:
    """Fill ``bulk.totals`` from the groups that `split` left."""
    fields = groups.fields[0]
    largest = 0
    n_rows = 0.0
    for group in range(n_groups):
        largest = group if fields[group, SIZE] > fields[largest, SIZE] else largest
        n_rows += fields[group, SIZE]
    if n_rows < len(bulk.flags):  # Rows with gaps are in no group.
        largest = n_groups
    # As timed: a word of a row's flags costs about as much as a word of a mask.
    too_many = len(bulk.masks) * bits.masks.shape[1] / (len(bulk.words) + 8)
    for group in range(n_groups):
        totals = bulk.totals[group]
        for place in range(len(totals)):
            totals[place] = 0
        if group == largest:
            continue
        if not packed:
            end = int(fields[group, END])
            for start in range(end - int(fields[group, SIZE]), end, _FULL):
                _add_rows(bulk, groups.rows[0, start : min(start + _FULL, end)], totals)
        elif fields[group, SIZE] > too_many:
            for place in range(len(bulk.masks)):
                totals[place] = overlap(groups.masks[0, group], bits.masks[bulk.masks[place]])
        else:
            _add_masked_rows(bulk, groups.masks[0, group], totals)
    if largest < n_groups:
        rest = bulk.totals[largest]
        for group in range(n_groups):
            for place in range(len(rest) if group != largest else 0):
                rest[place] += bulk.totals[group, place]
        for place in range(len(rest)):
            rest[place] = bulk.whole[place] - rest[place]


@inline_kernel
def _add_masked_rows(bulk: Bulk, mask: Array, totals: Array) -> None:
    n_rows = 0
    for word in range(len(mask)):
        left = mask[word]
        while left:
            below = left - np.uint64(1)
            bulk.rows[np.uint64(n_rows)] = np.uint64(64 * word) + popcount(below & ~left)
            left = left & below
            n_rows = n_rows + 1
        if n_rows > _FULL or word + 1 == len(mask):
            _add_rows(bulk, bulk.rows[:n_rows], totals)
            n_rows = 0


@inline_kernel
def tally_counted(bulk: Bulk, groups: Groups, group: int, extra: int) -> None:
    """As `groups.tally`, after `count_all`."""
    counts = bulk.totals[group, bulk.first[extra] : bulk.first[extra + 1]]
    rest = groups.fields[0, group, SIZE]
    for state in range(len(counts)):
        groups.tally[state] = counts[state]
        rest -= counts[state]
    groups.tally[len(counts)] = rest


@inline_kernel
def _add_rows(bulk: Bulk, rows: Array, totals: Array) -> None:
    """Four rows at a time, so that the sums are read and written a quarter as often."""
    flags = bulk.flags
    words = bulk.words
    for word in range(len(words)):
        words[word] = 0
    n_in_fours = len(rows) - len(rows) % 4
    for index in range(0, n_in_fours, 4):
        first = flags[rows[index]]
        second = flags[rows[index + 1]]
        third = flags[rows[index + 2]]
        fourth = flags[rows[index + 3]]
        for word in range(len(words)):
            words[word] += first[word] + second[word] + third[word] + fourth[word]
    for row in rows[n_in_fours:]:
        for word in range(len(words)):
            words[word] += flags[row, word]
    for place in range(len(totals)):
        totals[place] += bulk.octets[place]
