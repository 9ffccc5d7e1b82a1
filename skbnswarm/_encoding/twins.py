"""Find rows that are copies or near copies of each other, and tell them from chance repeats.

Equal rows are chance in a table of three small columns, and copies in one of twenty measurements.
The other rows tell them apart: where chance repeats a row, it also makes many that differ from it
in a cell or two.

Throughout, ``cells`` is an integer array of shape (n_columns, n_rows), equal where the values are.
"""

from typing import NamedTuple

import numpy as np

from .._jit import Array, kernel
from .._random import mix

FEW_CELLS = 100  # Fewer distinct rows than this may be all the cells of a small table.
COPIES_PER_CELL = 5  # They are taken to be, if they also repeat this often.
_FEWEST_ROWS = 8  # With fewer distinct rows, nothing can be told.
_FEWEST_REPEATED = 10  # One popular row, such as a blank one, is no sign of copying.
_LEAST_REPEATED_SHARE = 0.05  # Fewer repeats than this do no harm.
_N_PROBES = 15  # repeated rows whose chance is estimated
_REDRAWN_CELLS = 2.0  # in a row, on average, when estimating that chance
_FAR_BEYOND_CHANCE = 200  # times the repeats that chance would give
_LEAST_KEY_SHARE = 0.75  # of the columns, on which near twins must agree
_SAMPLED_KEYS = 8192
_CHUNK = 2048  # rows whose hashes stay in the first-level cache


class Sets(NamedTuple):
    """Rows that share a key, numbered in the order in which they first occur."""

    of_row: Array  # (n_rows,)
    firsts: Array  # (n_sets,): the first row of each

    @classmethod
    def of(cls, keys: Array) -> "Sets":
        """For 64-bit keys. A hash table is many times faster than the sort in `np.unique`."""
        slots = np.zeros(1 << (2 * len(keys)).bit_length(), dtype=np.uint32)
        of_row = np.empty(len(keys), dtype=np.int64)
        firsts = np.empty(len(keys), dtype=np.int64)
        return cls(of_row, firsts[: _number_sets(keys.view(np.uint64), slots, of_row, firsts)])


def hash_rows(cells: Array, first_column: int = 0) -> Array:
    """A row's hash is a sum over its cells, so that a column can be taken out again."""
    hashes = np.zeros(cells.shape[1], dtype=np.uint64)
    _add_hashes(cells, first_column, hashes)
    return hashes


def repeated_share(hashes: Array) -> float:
    """The share of the rows that repeat an earlier one. A long table is sampled by hash."""
    if len(hashes) > 2 * _SAMPLED_KEYS:
        hashes = hashes[hashes < 2**64 // len(hashes) * _SAMPLED_KEYS]
    return (len(hashes) - len(Sets.of(hashes).firsts)) / max(len(hashes), 1)


def could_be_copies(copies: Array) -> bool:
    """Whether enough distinct rows repeat to matter, given how often each occurs."""
    extra = copies - 1.0
    if len(copies) < _FEWEST_ROWS or extra.sum() < _LEAST_REPEATED_SHARE * copies.sum():
        return False
    if len(copies) < FEW_CELLS and copies.mean() >= COPIES_PER_CELL:
        return False
    return bool(extra.sum() ** 2 / (extra**2).sum() >= min(_FEWEST_REPEATED, len(copies) / 4))


def beyond_chance(cells: Array, hashes: Array, copies: Array) -> bool:
    """Whether the typical repeated row occurs far more often than its neighbours explain.

    ``cells`` holds the distinct rows, and ``copies`` how often each occurs. Their ``hashes`` choose
    which to probe, so that the order of the rows does not matter.
    """
    repeated = np.flatnonzero(copies > 1)
    repeated = repeated[np.argsort(hashes[repeated])]
    probes = repeated[:: -(-len(repeated) // _N_PROBES)]
    expected = np.empty(len(probes))
    redrawn = min(_REDRAWN_CELLS / len(cells), 1.0)
    copies = copies.astype(np.float64)
    _expected_copies(cells, copies, probes, redrawn, np.empty(len(copies)), expected)
    # Chance makes a few rows very common, where copying is even. Uneven counts need more proof.
    evenness = copies.mean() ** 2 / (copies**2).mean()
    return bool(np.median(expected / (copies[probes] - 1)) * _FAR_BEYOND_CHANCE < evenness**3)


def near_twins(cells: Array, least_share: float) -> Array | None:
    """A group for each row, if many agree in all columns, or all but one, beyond chance."""
    if len(cells) < 2:
        return None
    keys = hash_rows(cells)
    share = repeated_share(keys)
    if len(cells) - 1 >= _LEAST_KEY_SHARE * len(cells):
        without = [
            repeated_share(keys - hash_rows(cells[column : column + 1], column))
            for column in range(len(cells))
        ]
        if max(without) >= share + least_share / 2:
            share = max(without)
            cells = np.delete(cells, np.argmax(without), axis=0)
            keys = hash_rows(cells)
    if share < least_share:
        return None
    keys, firsts, groups, sizes = np.unique_all(keys)
    if could_be_copies(sizes) and beyond_chance(cells.take(firsts, axis=1), keys, sizes):
        return groups
    return None


def agreement(groups: Array, states: Array, copies: Array | None = None) -> float:
    """Cohen's kappa between two rows of one group: 0 by chance, and 1 if they always agree."""
    sizes = np.bincount(groups, copies)
    shares = np.bincount(states, copies) / sizes.sum()
    by_chance = shares @ shares
    if sizes.max() < 2 or by_chance == 1:
        return 0.0
    cells = Sets.of(groups * np.int64(len(shares)) + states)
    counts = np.bincount(cells.of_row, copies)
    others = np.maximum(sizes[groups[cells.firsts]] - 1, 1)
    observed = (counts * (counts - 1) / others).sum() / sizes[sizes > 1].sum()
    return float(np.clip((observed - by_chance) / (1 - by_chance), 0, 1))


@kernel
def _add_hashes(cells: Array, first_column: int, hashes: Array) -> None:
    for start in range(0, len(hashes), _CHUNK):
        some = hashes[start : start + _CHUNK]
        for column in range(len(cells)):
            salt = mix(first_column + column)
            values = cells[column, start:]
            for row in range(len(some)):
                some[row] += mix(salt + np.uint64(values[row]))


@kernel
def _number_sets(keys: Array, slots: Array, of_row: Array, firsts: Array) -> int:
    """By linear probing. A slot holds 0, or one more than the first row of a set."""
    last = np.uint64(len(slots) - 1)
    n_sets = 0
    for row in range(len(keys)):
        slot = mix(keys[row]) & last
        while slots[slot] and keys[slots[slot] - 1] != keys[row]:
            slot = (slot + np.uint64(1)) & last
        if slots[slot]:
            of_row[row] = of_row[slots[slot] - 1]
        else:
            slots[slot] = row + 1
            of_row[row] = n_sets
            firsts[n_sets] = row
            n_sets += 1
    return n_sets


@kernel
def _expected_copies(
    cells: Array, copies: Array, probes: Array, redrawn: float, scratch: Array, out: Array
) -> None:
    """How many other rows would equal each probe, if some of their cells were drawn again.

    Each cell is redrawn from its column with probability ``redrawn``. This is Aitchison and
    Aitken's kernel density estimate, with the probe left out.
    """
    for place in range(len(probes)):
        probe = probes[place]
        for row in range(len(copies)):
            scratch[row] = copies[row]
        scratch[probe] = 0
        for column in range(len(cells)):
            values = cells[column]
            value = values[probe]
            n_alike = -1
            for row in range(len(values)):
                n_alike += values[row] == value
            by_drawing = redrawn * n_alike / (len(values) - 1)
            by_either = by_drawing + 1 - redrawn
            for row in range(len(values)):
                scratch[row] *= by_either if values[row] == value else by_drawing
        total = 0.0
        for row in range(len(copies)):
            total += scratch[row]
        out[place] = total
