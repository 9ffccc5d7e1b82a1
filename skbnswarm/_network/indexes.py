"""The pandas indexes and frames that label a network's answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._encoding.cells import Scalar
from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._jit import Array


def _answers_of(column: Column) -> list[Scalar]:
    """What a query tells of a node."""
    return ["mean", "sd"] if isinstance(column, Continuous) else list(column.states)


def level_of(column: Column) -> pd.Index:
    return pd.Index(_answers_of(column), name=column.name)


def frame_of_cells(columns: Sequence[Column], cells: Array, name_gaps: bool) -> pd.DataFrame:
    """From cells of shape (n_nodes, n_rows). The gap state has its label, or else is a gap."""
    found = {}
    for column, node_cells in zip(columns, cells):
        if isinstance(column, Continuous):
            found[column.name] = node_cells
            continue
        labels = list(column.states[: None if name_gaps else column.n_states - column.gap])
        signed = np.where(node_cells < len(labels), node_cells.astype(np.int16), np.int16(-1))
        found[column.name] = pd.Categorical.from_codes(signed, labels)
    return pd.DataFrame(found, copy=False)


def joint_index(levels: Sequence[pd.Index]) -> pd.Index:
    """The joint states of some nodes, the last varying fastest."""
    return levels[0].view() if len(levels) == 1 else pd.MultiIndex.from_product(levels)


def stacked_index(columns: Sequence[Column]) -> pd.MultiIndex:
    """Every node's states in turn."""
    # Left to itself, pandas would show one node's 1 as another's True.
    answers = [_answers_of(column) for column in columns]
    keys = [(type(state), state) for states in answers for state in states]
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    nodes = np.repeat(np.arange(len(columns)), [len(states) for states in answers])
    return pd.MultiIndex(
        [[column.name for column in columns], pd.Index([s for _, s in places], dtype=object)],
        [nodes, [places[key] for key in keys]],
        names=["node", "state"],
        verify_integrity=False,
    )
