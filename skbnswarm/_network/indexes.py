"""The pandas indexes that label a network's answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._encoding.cells import Scalar
from .._encoding.columns import Column
from .._encoding.continuous import Continuous


def answers_of(column: Column) -> list[Scalar]:
    """What a query tells of a node."""
    return ["mean", "sd"] if isinstance(column, Continuous) else list(column.states)


def joint_index(levels: Sequence[pd.Index]) -> pd.Index:
    """The joint states of some nodes, the last varying fastest."""
    return levels[0].view() if len(levels) == 1 else pd.MultiIndex.from_product(levels)


def stacked_index(columns: Sequence[Column]) -> pd.MultiIndex:
    """Every node's states in turn."""
    # Left to itself, pandas would show one node's 1 as another's True.
    answers = [answers_of(column) for column in columns]
    keys = [(type(state), state) for states in answers for state in states]
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    nodes = np.repeat(np.arange(len(columns)), [len(states) for states in answers])
    return pd.MultiIndex(
        [[column.name for column in columns], pd.Index([s for _, s in places], dtype=object)],
        [nodes, [places[key] for key in keys]],
        names=["node", "state"],
        verify_integrity=False,
    )
