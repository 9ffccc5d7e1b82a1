"""Decide what the sample weights mean, and how much evidence the rows hold.

A score or a smoothed table takes each unit of weight for an independent row. So weights that have
no scale, copied rows and grouped rows are rescaled here to their effective number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from .._counts.table import Table
from .._jit import Array
from .binning import midranks
from .cells import Raw, factorize, text_of, to_numbers
from .columns import Bins, Categories, Column
from .twins import (
    COPIES_PER_CELL,
    FEW_CELLS,
    Sets,
    agreement,
    beyond_chance,
    could_be_copies,
    hash_rows,
    near_twins,
    repeated_share,
)

# What the last variable is. Without a target, it is a column like the others.
Target = Literal["class", "number"] | None

_FEWEST_FOR_A_FACTOR = 20  # distinct rows in each class, for its counts' divisor to be no accident
_COPIES_AGREE = 0.8  # Copies share their target. Rows that are equal by chance often do not.
_TWINS_AGREE = 0.5
# The share of the rows that must have a near twin. A target is harmed by fewer than a graph is.
_TWINNED_WITH_TARGET = 0.05
_TWINNED_WITHOUT = 0.3
_COARSE_BINS = 4
_NEARLY_ALL = 0.99
_FEWEST_TRIMMED = 30  # rows in a class


@dataclass(frozen=True)
class Weighting:
    """How the rows were weighed."""

    kind: str = "counts"  # or "importance"
    whole_rows: bool = False  # Whether a row is one observation, whatever its weight.
    class_weights: Array | None = None  # (n_classes,): the user's weight for one unit of ours
    groups: Array | None = None  # (n_rows,), numbered from 0
    correlation: float = 0.0  # between what two rows of a group tell


class Weighed(NamedTuple):
    rows: Array | None  # those that stay; None for all
    weights: Array  # of those rows
    weighting: Weighting


class Encoded(NamedTuple):
    """The training rows, encoded under the user's own weights."""

    table: Table
    columns: Sequence[Column]
    raws: Sequence[Raw]  # of each column, and of any target
    target: Target


class _Distinct(NamedTuple):
    """The distinct rows."""

    cells: Array  # (n_columns, n_rows), of all the rows
    firsts: Array  # (n_distinct,): where each first occurs
    hashes: Array  # (n_distinct,)
    input_hashes: Array  # (n_distinct,): without the last column


def weigh_rows(encoded: Encoded, choice: str, groups: Array | None, find_twins: bool) -> Weighed:
    """Merge copies, find near twins if asked to, and rescale the weights.

    ``choice`` is the ``weighting`` parameter.
    """
    table = encoded.table
    if choice == "counts" and groups is None:
        return Weighed(None, table.weights, Weighting())
    labels = _labels(encoded)
    n_labels = _n_labels(encoded)
    rows = None
    weights = table.weights
    are_counts = True
    factors = np.ones(n_labels)
    if choice != "counts":
        cells = _cells(encoded)
        rows, weights, are_counts, factors = _merge_copies(encoded, cells, choice, groups)
        if groups is None and find_twins:
            groups = _twin_groups(encoded, cells, rows)
        elif groups is not None and rows is not None:
            groups = groups[rows]
    kept = slice(None) if rows is None else rows
    kind = "counts" if are_counts and (factors == 1).all() else "importance"
    if kind == "counts" and groups is None:
        return Weighed(rows, weights, Weighting())

    labels = labels[kept]
    if encoded.target is not None and not are_counts:
        weights = _trimmed(weights, labels)
    correlation = 0.0 if groups is None else _correlation(encoded, kept, groups)
    # Kish's design effect: how much of the user's weight moves together with a row's.
    together = factors[labels] if are_counts else weights
    if groups is not None:
        cell_of_row = Sets.of(groups * np.int64(n_labels) + labels).of_row
        group_weights = np.bincount(cell_of_row, weights)[cell_of_row]
        together = correlation * group_weights + (1 - correlation) * together
    totals = np.bincount(labels, weights, n_labels)
    class_weights = np.bincount(labels, weights / totals[labels] * together, n_labels)
    class_weights[totals == 0] = class_weights[totals > 0].mean()
    # Single precision drops the rounding errors by which two scales would differ.
    weights = (weights / class_weights[labels]).astype(np.float32).astype(np.float64)
    weights = np.maximum(weights, 1e-30)
    whole_rows = groups is not None or not (are_counts or (weights == 1).all())
    return Weighed(rows, weights, Weighting(kind, whole_rows, class_weights, groups, correlation))


def _trimmed(weights: Array, labels: Array) -> Array:
    """With no row holding more than n^(-2/3) of the weight of a class of n rows.

    One huge weight would leave a single effective row. Each class keeps its total.
    """
    sizes = np.maximum(np.bincount(labels), 1)
    most_shares = np.where(sizes < _FEWEST_TRIMMED, 1, sizes ** (-2 / 3))
    totals = np.bincount(labels, weights)
    trimmed = weights
    for _ in range(30):
        caps = (most_shares * np.bincount(labels, trimmed))[labels]
        if (trimmed <= 1.001 * caps).all():
            break
        trimmed = np.minimum(trimmed, caps)
    return trimmed * (totals[labels] / np.bincount(labels, trimmed)[labels])


def _merge_copies(
    encoded: Encoded, cells: Array, choice: str, groups: Array | None
) -> tuple[Array | None, Array, bool, Array]:
    """The rows that stay, their weights, whether these count rows, and each class's common factor.

    Whole weights on distinct rows are judged as the repeated rows that they stand for, so that a
    table of counts and its expanded rows always get the same verdict.
    """
    weights = encoded.table.weights
    labels = _labels(encoded)
    no_factors = np.ones(_n_labels(encoded))
    is_unweighted = bool((weights == 1).all())
    inputs = hash_rows(cells[:-1])
    hashes = hash_rows(cells[-1:], len(cells) - 1)
    hashes += inputs
    if groups is not None:
        hashes += hash_rows(groups.astype(np.int32)[None], len(cells))
    if is_unweighted and not repeated_share(hashes):
        return None, weights, choice == "auto", no_factors

    sets, firsts = Sets.of(hashes)
    totals = np.bincount(sets, None if is_unweighted else weights).astype(np.float64)
    is_table = len(firsts) >= _NEARLY_ALL * len(weights) or len(weights) < FEW_CELLS
    are_counts = choice == "auto" and (is_unweighted or (is_table and not (weights % 1).any()))
    copies = totals if are_counts else np.bincount(sets)
    factors = _common_factors(copies, labels[firsts], no_factors)
    rows = _Distinct(cells, firsts, hashes[firsts], inputs[firsts])
    are_copies = _are_copies(encoded, rows, copies / factors[labels[firsts]])
    if not (are_copies or (factors > 1).any()) or _are_one_columns_repeats(encoded, rows, copies):
        return None, weights, are_counts, no_factors
    order = np.argsort(rows.hashes)
    if are_copies:
        return firsts[order], totals[order], False, no_factors
    return firsts[order], totals[order], are_counts, factors


def _are_one_columns_repeats(encoded: Encoded, rows: _Distinct, copies: Array) -> bool:
    """Whether rows repeat only since a category does, such as a city with its country and class.

    That category tells the distinct rows apart, which makes any repeat seem beyond chance, and
    merging would turn it into an identifier. So the other columns must show the copying.
    """
    columns = [encoded.columns[node] for node in _varying(encoded)]
    is_other = np.array([
        not isinstance(column, Categories)
        or 2 * (len(column.values) + len(column.pooled)) <= len(copies)
        for column in columns
    ])  # fmt: skip
    n_inputs = len(columns) - (encoded.target is not None)
    is_other[n_inputs:] = True
    if is_other.all():
        return False
    if not is_other[:n_inputs].any():
        return True
    others = rows.cells.take(rows.firsts, axis=1)[is_other]
    return copies.mean() >= COPIES_PER_CELL and not beyond_chance(others, rows.hashes, copies)


def _common_factors(copies: Array, labels: Array, no_factors: Array) -> Array:
    """By class, a number that divides every row's count. Chance would leave none above 1."""
    if len(copies) < FEW_CELLS or copies.max() > 2**53:
        return no_factors
    if np.bincount(labels[copies == 1], minlength=len(no_factors)).all():
        return no_factors
    counts = copies.astype(np.int64)
    factors = no_factors * np.gcd.reduce(counts)
    for label in np.flatnonzero(np.bincount(labels) >= _FEWEST_FOR_A_FACTOR):
        factors[label] = np.gcd.reduce(counts[labels == label])
    return factors


def _are_copies(encoded: Encoded, rows: _Distinct, copies: Array) -> bool:
    """Whether the distinct rows were copied and not drawn so often."""
    if not could_be_copies(copies):
        return False
    if encoded.target is not None:
        same_inputs = Sets.of(rows.input_hashes).of_row
        if agreement(same_inputs, _coarse(encoded, -1)[rows.firsts], copies) < _COPIES_AGREE:
            return False
        if _is_oversampled(copies, _labels(encoded)[rows.firsts]):
            return True
    return beyond_chance(rows.cells.take(rows.firsts, axis=1), rows.hashes, copies)


def _is_oversampled(copies: Array, labels: Array) -> bool:
    """Whether most rows of one class repeat, while most rows of another occur once."""
    n_rows = np.bincount(labels)
    is_large = n_rows >= _FEWEST_FOR_A_FACTOR
    single = np.bincount(labels, copies == 1)[is_large] / n_rows[is_large]
    return bool(is_large.any() and single.min() < 0.25 and single.max() > 0.75)


def _twin_groups(encoded: Encoded, cells: Array, rows: Array | None) -> Array | None:
    kept = slice(None) if rows is None else rows
    inputs = cells[: len(cells) - (encoded.target is not None), kept]
    inputs = np.ascontiguousarray(inputs)
    if encoded.target is None:
        return near_twins(inputs, _TWINNED_WITHOUT)
    groups = near_twins(inputs, _TWINNED_WITH_TARGET)
    if groups is None or agreement(groups, _coarse(encoded, -1)[kept]) < _TWINS_AGREE:
        return None
    return groups


def _correlation(encoded: Encoded, kept: Array | slice, groups: Array) -> float:
    """Two rows tell the same about some variables as far as they agree on all of them.

    With a target, these are the target and two typical columns. In a network, they are the pair
    that agrees most, so that no edge is found for the grouping alone.
    """
    varying = np.flatnonzero(encoded.table.n_states > 1)
    kappas = [agreement(groups, _coarse(encoded, node)[kept]) for node in varying.tolist()]
    if len(kappas) < 2:
        return 0.0
    if encoded.target is None:
        return float(np.prod(sorted(kappas)[-2:]))
    return float(kappas[-1] * np.median(kappas[:-1]) ** 2)


def _labels(encoded: Encoded) -> Array:
    """Each row's class; 0 where there are no classes."""
    codes = encoded.table.codes[-1]
    return codes if encoded.target == "class" else np.zeros_like(codes)


def _n_labels(encoded: Encoded) -> int:
    return int(encoded.table.n_states[-1]) if encoded.target == "class" else 1


def _varying(encoded: Encoded) -> list[int]:
    """The columns that are not constant, and any target."""
    varies = (encoded.table.n_states > 1) | encoded.table.has_gaps
    varies[-1] |= encoded.target is not None or not varies.any()
    return np.flatnonzero(varies).tolist()


def _cells(encoded: Encoded) -> Array:
    """The varying columns and any target, with nothing binned or pooled: (n_columns, n_rows)."""
    nodes = _varying(encoded)
    codes = encoded.table.codes
    cells = codes if len(nodes) == len(codes) else codes[nodes]
    for place, node in enumerate(nodes):
        column = encoded.columns[node]
        if isinstance(column, Bins) and not column.exact:
            numbers = to_numbers(encoded.raws[node], column.unit) + 0.0  # Adding 0 turns -0 to 0.
            bits = np.where(np.isnan(numbers), np.nan, numbers).view(np.uint64)
        elif isinstance(column, Categories) and column.values and column.pooled:
            positions, distinct = factorize(encoded.raws[node])
            texts = np.array([*map(text_of, distinct), ""], dtype=object)
            bits = pd.util.hash_array(texts)[positions]
        else:
            continue
        cells = cells.astype(np.int32, copy=False)
        cells[place] = bits % np.uint64(2**31 - 1)
    return cells


def _coarse(encoded: Encoded, node: int) -> Array:
    """A variable's codes, with a number's in a few bins, so that nearby values agree."""
    codes = encoded.table.codes[node]
    if not isinstance(encoded.columns[node], Bins) or encoded.table.n_states[node] <= _COARSE_BINS:
        return codes
    ranks = midranks(np.bincount(codes, encoded.table.weights))
    return (ranks * _COARSE_BINS).astype(np.uint8)[codes]
