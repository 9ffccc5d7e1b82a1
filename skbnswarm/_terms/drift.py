"""How far a batch of rows has moved from the training rows, column by column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._encoding.binning import midranks
from .._encoding.cells import Raw, to_numbers
from .._encoding.columns import Bins, Column
from .._jit import Array

_N_GROUPS = 10
_RARE_SHARE = 0.01  # Rarer categories are counted together, because their counts are mostly noise.
_LEAST_SHARE = 1e-4  # An empty group counts as this, so that the index is finite.

LARGE_BATCH = 200  # rows; a smaller one may be unusual by chance or by choice
_SAMPLE = 256  # rows, which are enough to see that most of a column has moved
_FEWEST_NUMBERS = 16  # in the sample
_FAR_SPANS = 3
_FAR_FACTOR = 20


def drift_frame(
    columns: Sequence[Column],
    shares: Sequence[Array],
    raws: Sequence[Raw],
    codes: Array,
    gaps: bool,
) -> pd.DataFrame:
    """With ``gaps``, the training shares cover all the rows, and not only those with a value."""
    rows = []
    for column, expected, raw, column_codes in zip(columns, shares, raws, codes):
        counts = np.bincount(column_codes, minlength=column.n_states + 1).astype(float)
        n_missing = np.asarray(pd.isna(raw)).sum()
        n_unknown_gaps = 0 if column.gap else n_missing
        n_unseen = counts[-1] - n_unknown_gaps
        if not gaps:
            counts[-1] = n_unseen
        groups = _groups(column, expected)
        psi = _psi(np.bincount(groups, np.append(expected, 0)), np.bincount(groups, counts))
        rows.append((psi, n_missing / len(raw), n_unseen / len(raw)))
    names = pd.Index([column.name for column in columns], name="column")
    return pd.DataFrame(rows, names, ["psi", "missing", "unseen"])


def _groups(column: Column, shares: Array) -> Array:
    """A group for each code: tenths of a number's rows, or categories. Gaps are apart."""
    n_values = column.n_values
    known = shares[:n_values]
    if isinstance(column, Bins) and n_values > _N_GROUPS:
        groups = np.minimum(_N_GROUPS * midranks(known), _N_GROUPS - 1).astype(int)
    else:
        groups = np.where(known < _RARE_SHARE, 0, np.arange(1, n_values + 1))
    return np.append(groups, n_values + 1 + np.arange(column.gap + 1))


def _psi(expected: Array, counts: Array) -> float:
    """The population stability index: the sum of (new - old) × ln(new / old) over the groups."""
    if not counts.any():
        return np.nan
    old = np.maximum(expected, _LEAST_SHARE)
    new = np.maximum(counts / counts.sum(), _LEAST_SHARE)
    return float((new - old) @ np.log(new / old))


def sudden_changes(
    columns: Sequence[Column],
    raws: Sequence[Raw],
    codes: Array,
    ends: Callable[[int], tuple[float, float]],
) -> Iterator[tuple[int, str | None]]:
    """The columns that are all blank, with None, or far out of range, with the words for it.

    This runs in every large prediction, so it looks at a sample first. ``ends`` gives a numeric
    column's lowest and highest typical value.
    """
    rows = np.linspace(0, codes.shape[1] - 1, _SAMPLE).astype(int)
    sample = np.sort(codes[: len(columns), rows], axis=1)
    n_values = np.array([column.n_values for column in columns])
    n_known = (sample < n_values[:, None]).sum(axis=1)
    middles = sample[np.arange(len(columns)), n_known // 2]
    is_suspect = (n_known == 0) | (middles == 0) | (middles == n_values - 1)
    for node in np.flatnonzero(is_suspect).tolist():
        column = columns[node]
        if not n_known[node]:
            if np.all(pd.isna(raws[node])):
                yield node, None
        elif isinstance(column, Bins) and 2 * n_known[node] > _SAMPLE:
            numbers = to_numbers(raws[node][rows], column.unit, column.name)
            numbers = numbers[np.abs(numbers) > 0]  # A change of unit leaves the zeros in place.
            if len(numbers) < _FEWEST_NUMBERS:
                continue
            median = np.sort(numbers)[len(numbers) // 2]
            low, high = ends(node)
            if _is_far(median, low, high, column.unit):
                shown = replace(column, medians=np.array([median, low, high]), exact=True).states
                yield (
                    node,
                    f"has values around {shown[0]}, far from the usual {shown[1]} to {shown[2]}",
                )


def _is_far(value: float, low: float, high: float, unit: str) -> bool:
    margin = _FAR_SPANS * (high - low)
    if value < low - margin or value > high + margin:
        return True
    # Amounts that come in thousands lie near 0, which is never many spans below them.
    return unit != "date" and 0 < value < low / _FAR_FACTOR
