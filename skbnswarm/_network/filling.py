"""The likeliest values of unknown cells, for many rows at once."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .._encoding.cells import Raw
from .._encoding.columns import Categories, Column
from .._inference.elimination import Factors, log_joint
from .._jit import Array
from .coded import CodedNetwork
from .mixed_posteriors import warn_if_sampled
from .mixed_rows import MixedRows
from .posteriors import check_possible, with_witnesses

_CELLS_PER_CHUNK = 2**22


def predicted(network: CodedNetwork, node: int, codes: Array, values: Array, rows: pd.Index) -> Raw:
    """One unknown node's likeliest value, or mean, in each row. ``rows`` names them in an error."""
    if network.regressions:
        return _complete_mixed(network, codes, values, {node: np.ones(len(rows), bool)}, rows)[node]
    column = network.columns[node]
    return column.decode(best_codes(network.factors, column, node, codes, rows))


def best_codes(factors: Factors, column: Column, node: int, codes: Array, rows: pd.Index) -> Array:
    """One node's likeliest code in each row, in a discrete network."""
    best = np.empty(codes.shape[1], codes.dtype)
    step = max(1, _CELLS_PER_CHUNK // column.n_states)
    for start in range(0, len(best), step):
        logs = log_joint(factors, codes[:, start : start + step], [node])
        best[start : start + step] = _likeliest(column, logs, rows[start : start + step])
    return best


def complete(
    network: CodedNetwork, codes: Array, values: Array, gaps: Mapping[int, Array], rows: pd.Index
) -> dict[int, Raw]:
    """By node, values for its gaps. ``gaps`` has a mask of rows for each node that has any."""
    if network.regressions:
        return _complete_mixed(network, codes, values, gaps, rows)
    filled = codes.copy()
    for node, mask in gaps.items():
        column = network.columns[node]
        filled[node, mask] = best_codes(network.factors, column, node, codes[:, mask], rows[mask])
    return _decoded(network, filled, gaps, rows)


def _complete_mixed(
    network: CodedNetwork, codes: Array, values: Array, gaps: Mapping[int, Array], rows: pd.Index
) -> dict[int, Raw]:
    codes, wanted = codes.copy(), np.zeros(codes.shape, bool)
    for node, mask in gaps.items():
        codes[node, mask] = network.columns[node].n_states
        wanted[node] = mask & (node in network.regressions)
    mixed, filled = MixedRows(network, codes, values), codes.copy()
    means = mixed.means(wanted)
    if (impossible := (wanted & np.isnan(means)).any(axis=0)).any():
        check_possible(-np.inf, f" in row {rows[impossible.argmax()]}")
    discrete = {node: mask for node, mask in gaps.items() if node not in network.regressions}
    for node, mask in discrete.items():
        logs = mixed.log_joint(node, np.flatnonzero(mask))
        filled[node, mask] = _likeliest(network.columns[node], logs, rows[mask])
    warn_if_sampled(mixed.error, stacklevel=5)
    found = _decoded(network.skeleton, filled, discrete, rows)
    return {node: found[node] if node in found else means[node, gaps[node]] for node in gaps}


def _likeliest(column: Column, logs: Array, rows: pd.Index) -> Array:
    tops = logs.max(axis=1)
    check_possible(tops.min(), f" in row {rows[tops.argmin()]}")
    return logs[:, : _count_values(column)].argmax(axis=1)


def _decoded(
    network: CodedNetwork, filled: Array, gaps: Mapping[int, Array], rows: pd.Index
) -> dict[int, Raw]:
    """The values of the filled gaps, chosen again where they are impossible together."""
    if gaps and not network.factors.values.all():  # Without zeros, every row is possible.
        clashes = np.flatnonzero(np.any(list(gaps.values()), axis=0))
        clashes = clashes[np.isneginf(network.log_likelihood(filled[:, clashes]))]
        theirs = {node: mask[clashes] for node, mask in gaps.items()}
        filled[:, clashes] = _refill(network, filled[:, clashes], theirs, rows[clashes])
    return {node: network.columns[node].decode(filled[node, mask]) for node, mask in gaps.items()}


def _refill(
    network: CodedNetwork, filled: Array, gaps: Mapping[int, Array], rows: pd.Index
) -> Array:
    """Fill the gaps again, each given those before it, in rows where some values are possible."""
    # A witness of each gap keeps an early choice from leaving a later gap only "(other)".
    columns = network.columns
    is_value = [1.0 * (np.arange(columns[n].n_states) < _count_values(columns[n])) for n in gaps]
    factors = with_witnesses(network, {(n,): own for n, own in zip(gaps, is_value)}).factors
    seen, unknown = 0, 2
    witnesses = [np.where(mask, seen, unknown) for mask in gaps.values()]
    codes = np.vstack([filled, *witnesses]).astype(np.uint16)
    for node, mask in gaps.items():
        codes[node, mask] = columns[node].n_states
    possible = np.isfinite(log_joint(factors, codes, [])[:, 0])
    for node, mask in gaps.items():
        own = mask & possible
        codes[node, own] = best_codes(factors, columns[node], node, codes[:, own], rows[own])
    return np.where(possible, codes[: len(filled)], filled)


def _count_values(column: Column) -> int:
    """How many of the first states can be an answer. The gap and the rare values name none."""
    return max(1, len(column.values if isinstance(column, Categories) else column.medians))
