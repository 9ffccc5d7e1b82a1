"""Interventions and soft evidence as users give them. Unlike evidence, neither may be unknown."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._jit import Array
from .._nodes.coded import CodedNetwork
from .evidence import listing, position_of


def by_node(given: Any, what: str, positions: Mapping[str, int]) -> dict[int, Any]:
    """A mapping from nodes, by their positions."""
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"{what} must be a dict by node; got a {type(given).__name__}.")
    return {position_of(node, positions): value for node, value in given.items()}


def state_code(column: Column, value: Any) -> int:
    """The state that a value or a label stands for."""
    if pd.api.types.is_list_like(value):
        code = column.n_states
    else:
        code = column.n_states - column.gap if pd.isna(value) else column.code_of(value)
    if code == column.n_states:
        raise ValueError(
            f"Node {column.name!r} has no state {value!r}. Its states are {listing(column.states)}."
        )
    return code


def read_likelihoods(likelihoods: Any, network: CodedNetwork) -> dict[int, Array]:
    """For each node with soft evidence, a weight per state."""
    if likelihoods is None:
        return {}
    given = by_node(likelihoods, "likelihoods", network.positions)
    return {node: _weights(network.columns[node], own) for node, own in given.items()}


def _weights(column: Column, given: Any) -> Array:
    what = f"The likelihoods of {column.name!r}"
    if isinstance(column, Continuous):
        raise ValueError(
            f"{column.name!r} is continuous, so it has no states for likelihoods to weigh. Give "
            "its value as evidence."
        )
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"{what} must map its states to weights; got {given!r:.80}.")
    weights = np.full(column.n_states, np.nan)
    for state, weight in given.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(f"{what} must be finite numbers, 0 or more; got {weight!r}.")
        code = state_code(column, state)
        if not np.isnan(weights[code]):
            raise ValueError(f"{what} give the state {column.states[code]!r} two weights.")
        weights[code] = weight
    # Neither 0 nor 1 is a safe guess for a weight that was left out.
    if absent := [state for state, weight in zip(column.states, weights) if np.isnan(weight)]:
        raise ValueError(f"{what} need a weight for every state, and lack {listing(absent)}.")
    if not weights.any():
        raise ValueError(f"{what} are all 0, which rules out every state.")
    return weights
