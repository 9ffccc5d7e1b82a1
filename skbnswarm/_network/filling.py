"""The likeliest values of unknown cells, for many rows at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from .._encoding.cells import Raw
from .._encoding.columns import Categories, Column
from .._encoding.frames import is_frame, raw_columns
from .._inference.choice import row_posteriors_of
from .._inference.posterior import RowPosteriors, check_possible
from .._inference.table_posterior import with_virtual_evidence
from .._jit import Array
from .._nodes.coded import CodedNetwork
from .._nodes.table import ProbabilityTable

_CELLS_PER_CHUNK = 2**22


def imputed(
    network: CodedNetwork, table: Any, places: Sequence[int | None], codes: Array, values: Array
) -> tuple[pd.DataFrame, float]:
    """A copy of the table with no gaps in the nodes' columns, at `places`, and its error."""
    if isinstance(table, pd.DataFrame):
        result = table.copy()
    else:
        names = table.columns if is_frame(table) else list(network.positions)
        result = pd.DataFrame(dict(zip(names, raw_columns(table))), copy=True)
    blank = result.isna().to_numpy()
    gaps = {
        node: blank[:, place]
        for node, place in enumerate(places)
        if place is not None and blank[:, place].any()
    }
    filled, error = complete(network, codes, values, gaps, result.index)
    for node, found in filled.items():
        series = result.iloc[:, places[node]]
        result.isetitem(places[node], _fill_gaps(series, np.flatnonzero(gaps[node]), found))
    return result, error


def _fill_gaps(series: pd.Series, rows: Array, values: Raw) -> pd.Series:
    """A copy with the values at these rows, in the same dtype if that can hold them."""
    values = np.asarray(pd.Series(values).astype(object))
    if isinstance(series.dtype, pd.CategoricalDtype):
        distinct = pd.Index(values).dropna().unique()
        series = series.cat.add_categories(distinct[~distinct.isin(series.cat.categories)].tolist())
    fitting = pd.Series(values).infer_objects().array
    filled = series.array.copy()
    try:
        if series.dtype.kind in "iuf" and fitting.dtype.kind not in "iuf":
            raise TypeError  # Assignment would turn True or "1" into the number 1.
        filled[rows] = fitting
    except (TypeError, ValueError, NotImplementedError):
        filled = series.to_numpy(dtype=object, copy=True)
        filled[rows] = values
        return pd.Series(filled, series.index, name=series.name).infer_objects()
    return pd.Series(filled, series.index, name=series.name, dtype=series.dtype)


def complete(
    network: CodedNetwork, codes: Array, values: Array, gaps: Mapping[int, Array], rows: pd.Index
) -> tuple[dict[int, Raw], float]:
    """By node, its likeliest values or its means in its gaps; and their sampling error.

    `gaps` has a mask of rows for each node that has any. `rows` names the rows in an error.
    """
    codes = codes.copy()
    wanted = np.zeros(values.shape, bool)
    discrete = {}
    for node, mask in gaps.items():
        if node in network.continuous:
            wanted[node] = mask
        else:
            discrete[node] = mask
        if network.continuous:  # Among tables alone, another column's gap state stays evidence.
            codes[node, mask] = network.n_states[node]
    posteriors = row_posteriors_of(network, codes, values)
    means = posteriors.means(wanted)
    impossible = (wanted & np.isnan(means)).any(axis=0)
    if impossible.any():
        check_possible(-np.inf, f" in row {rows[impossible.argmax()]}")
    filled = codes.copy()
    for node, mask in discrete.items():
        filled[node, mask] = _likeliest(posteriors, node, np.flatnonzero(mask), rows)
    if discrete and _has_zeros(network):
        _mend_clashes(network, filled, values, discrete, rows)
    found = {
        node: network.columns[node].decode(filled[node, mask])
        if node in discrete
        else means[node, mask]
        for node, mask in gaps.items()
    }
    return found, posteriors.error


def probabilities_of(
    network: CodedNetwork, node: int, codes: Array, values: Array, rows: pd.Index
) -> tuple[Array, float]:
    """An unknown discrete node's, of shape (n_rows, n_states); and their sampling error."""
    posteriors = row_posteriors_of(network, codes, values)
    logs = posteriors.log_joint(node, np.arange(len(rows)))
    tops = logs.max(axis=1)
    check_possible(tops.min(), f" in row {rows[tops.argmin()]}")
    return softmax(logs, axis=1), posteriors.error


def _likeliest(posteriors: RowPosteriors, node: int, chosen: Array, rows: pd.Index) -> Array:
    """A discrete node's likeliest code in each chosen row."""
    column = posteriors.network.columns[node]
    best = np.empty(len(chosen), posteriors.codes.dtype)
    step = max(1, _CELLS_PER_CHUNK // column.n_states)
    for start in range(0, len(chosen), step):
        chunk = chosen[start : start + step]
        logs = posteriors.log_joint(node, chunk)
        tops = logs.max(axis=1)
        check_possible(tops.min(), f" in row {rows[chunk[tops.argmin()]]}")
        best[start : start + step] = logs[:, : count_values(column)].argmax(axis=1)
    return best


def _has_zeros(network: CodedNetwork) -> bool:
    """Without zeros, every row is possible."""
    tables = (node.table for node in network.conditionals if isinstance(node, ProbabilityTable))
    return not all(table.all() for table in tables)


def _mend_clashes(
    network: CodedNetwork, filled: Array, values: Array, gaps: Mapping[int, Array], rows: pd.Index
) -> None:
    """Where a row's filled gaps are impossible together, fill each given those before it."""
    clashes = np.flatnonzero(np.any(list(gaps.values()), axis=0))
    logs = row_posteriors_of(network, filled[:, clashes], values[:, clashes]).log_likelihood()
    clashes = clashes[np.isneginf(logs)]
    if not len(clashes):
        return
    # Virtual evidence on each gap keeps an early choice from leaving a later gap only "(other)".
    is_value = {
        (node,): 1.0 * (np.arange(network.n_states[node]) < count_values(network.columns[node]))
        for node in gaps
    }
    extended = with_virtual_evidence(network, is_value)
    masks = {node: mask[clashes] for node, mask in gaps.items()}
    seen = 0
    unknown = 2
    codes = np.vstack([filled[:, clashes], *(np.where(m, seen, unknown) for m in masks.values())])
    codes = codes.astype(np.uint16)
    values = np.vstack([values[:, clashes], np.full((len(gaps), len(clashes)), np.nan)])
    values = values if network.continuous else values[:0]
    for node, mask in masks.items():
        codes[node, mask] = network.n_states[node]
    possible = np.isfinite(row_posteriors_of(extended, codes, values).log_likelihood())
    for node, mask in masks.items():
        chosen = np.flatnonzero(mask & possible)
        posteriors = row_posteriors_of(extended, codes, values)
        codes[node, chosen] = _likeliest(posteriors, node, chosen, rows[clashes])
    filled[:, clashes[possible]] = codes[: len(filled), possible]


def count_values(column: Column) -> int:
    """How many of the first states can be an answer. The gap and the rare values name none."""
    return max(1, len(column.values if isinstance(column, Categories) else column.medians))
