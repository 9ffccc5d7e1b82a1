"""Between a network's tables and the frames that users read and write."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.cells import text_of, to_scalar
from .._encoding.columns import Categories, Column
from .._encoding.continuous import MAX_MAGNITUDE, Continuous
from .._encoding.matching import listing
from .._export.drafts import stray_rows
from .._graph.order import parents_first
from .._jit import Array
from .._limits import MAX_NODES, MAX_PARENTS, MAX_STATES, check_limit, check_table
from .._nodes.coded import CodedNetwork, from_table
from .._nodes.regression import Regression
from .findings import by_node, number_of, state_code, weights_by_state
from .indexes import joint_index, level_of
from .positions import position_of

INTERCEPT = "intercept"
SD = "sd"


def frame_of(network: CodedNetwork, node: int) -> pd.DataFrame:
    """A node's table, in the form that `from_frames` takes."""
    column = network.columns[node]
    conditional = network.conditionals[node]
    if isinstance(conditional, Regression):  # Its mean and sd do not depend on its tails.
        network = network.with_conditionals({node: conditional.with_normal_noise()})
    table = network.table_of(node)
    parents = [network.columns[parent] for parent in conditional.parents]
    levels = [level_of(parent) for parent in parents if not isinstance(parent, Continuous)]
    if isinstance(column, Continuous):
        slopes = [parent.name for parent in parents if isinstance(parent, Continuous)]
        labels = pd.Index([INTERCEPT, *slopes, SD], name=column.name)
        only_row = "value"
    else:
        labels = level_of(column)
        only_row = "probability"
    index = joint_index(levels) if levels else [only_row]
    return pd.DataFrame(table.reshape(-1, len(labels)), index, labels, copy=True)


def from_frames(frames: Any) -> CodedNetwork:
    """A network of the nodes that have these tables."""
    if not isinstance(frames, Mapping):
        raise TypeError(f"tables must map names to DataFrames; got a {type(frames).__name__}.")
    if not frames or not all(isinstance(name, str) for name in frames):
        raise ValueError(f"tables needs a node or more, named by text; got {list(frames)!r:.80}.")
    check_limit(len(frames), MAX_NODES, "There are {} tables")
    frames = {str(name): _as_frame(name, frame) for name, frame in frames.items()}
    columns: list[Column] = [_column_of(name, frame.columns) for name, frame in frames.items()]
    positions = {name: position for position, name in enumerate(frames)}
    parents = [_parents_of(c, frames[c.name], columns, positions) for c in columns]
    _check_acyclic(columns, parents)
    tables = [
        _table_of(frame, column, [columns[parent] for parent in above])
        for frame, column, above in zip(frames.values(), columns, parents)
    ]
    return CodedNetwork.of(columns, parents, tables)


def with_frame(network: CodedNetwork, node: int, frame: Any) -> CodedNetwork:
    """The network with this table for a node, and the parents that the table names."""
    column = network.columns[node]
    frame = _as_frame(column.name, frame)
    above = _parents_of(column, frame, network.columns, network.positions)
    table = _table_of(frame, column, [network.columns[parent] for parent in above])
    return _replaced(network, {node: (above, table)})


def intervened(network: CodedNetwork, values: Any) -> CodedNetwork:
    """The network in which these nodes have no parents, and these values or distributions."""
    given = by_node(values, "do's argument", network.positions)
    families = {node: ((), _setting(network.columns[node], value)) for node, value in given.items()}
    return _replaced(network, families)


def _setting(column: Column, value: Any) -> Array:
    """The table of a node that is set from outside."""
    is_distribution = isinstance(value, Mapping | pd.Series)
    if isinstance(column, Continuous):
        if not is_distribution:
            return np.array([number_of(column, value), 0.0])
        if set(value.keys()) != {"mean", SD} or number_of(column, value[SD]) < 0:
            raise ValueError(
                f"Node {column.name!r} is continuous, so a distribution for it needs a 'mean' and "
                f"an 'sd' of 0 or more; got {value!r:.80}."
            )
        return np.array([number_of(column, value["mean"]), number_of(column, value[SD])])
    if not is_distribution:
        return 1.0 * (np.arange(column.n_states) == state_code(column, value))
    what = f"The probabilities of {column.name!r}"
    table = np.nan_to_num(weights_by_state(column, value, what))
    if len(stray_rows(table[None])):
        raise ValueError(f"{what} must sum to 1; they sum to {table.sum():g}.")
    return table / table.sum()


def _replaced(
    network: CodedNetwork, families: Mapping[int, tuple[Sequence[int], Array]]
) -> CodedNetwork:
    changed = {
        node: from_table(network.columns, node, *family) for node, family in families.items()
    }
    network = network.with_conditionals(changed)
    _check_acyclic(network.columns, network.parents)
    return network


def _check_acyclic(columns: Sequence[Column], parents: Sequence[Sequence[int]]) -> None:
    parents_first({c.name: [columns[p].name for p in above] for c, above in zip(columns, parents)})


def _as_frame(name: str, table: Any) -> pd.DataFrame:
    if isinstance(table, Mapping | pd.Series):
        return pd.DataFrame([[value for _, value in table.items()]], columns=list(table.keys()))
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"The table of {name!r} must be a DataFrame, or map states to probabilities; got a "
            f"{type(table).__name__}."
        )
    return table


def _column_of(name: str, labels: pd.Index) -> Column:
    if {INTERCEPT, SD} <= set(labels):
        return Continuous(name)
    check_limit(len(labels), MAX_STATES, f"The table of {name!r} has {{}} columns")
    if isinstance(labels, pd.MultiIndex) or labels.hasnans or not len(labels):
        raise ValueError(f"The table of {name!r} needs one column per state, named by that state.")
    states = tuple(map(to_scalar, labels))
    with_gap = Categories(name, states[:-1], gap=True)
    return with_gap if with_gap.states == states else Categories(name, states)


def _parents_of(
    column: Column, frame: pd.DataFrame, columns: Sequence[Column], positions: Mapping[str, int]
) -> list[int]:
    """The discrete parents that the index names, then the continuous ones among the columns."""
    name = column.name
    names = list(frame.index.names)
    if names == [None] and len(frame) == 1:
        names = []
    if None in names or len(set(names)) < len(names):
        raise ValueError(
            f"The table of {name!r} has {len(frame)} rows, so its index must name each parent "
            f"once, as after set_index or rename_axis; the index's names are {names}."
        )
    n_discrete = len(names)
    if isinstance(column, Continuous):
        names += frame.columns[_term_places(name, frame)[1:-1]].tolist()
    check_limit(len(names), MAX_PARENTS, f"{name!r} has {{}} parents")
    try:
        found = [position_of(parent, positions) for parent in names]
    except ValueError as error:
        raise ValueError(f"The table of {name!r} names an unknown parent. {error}") from None
    for place, parent in enumerate(found):
        if (
            isinstance(columns[parent], Continuous) == (place < n_discrete)
            or found.count(parent) > 1
        ):
            raise ValueError(
                f"The table of {name!r} cannot name {columns[parent].name!r} there. A discrete "
                "parent goes in the index. A continuous parent gets one column, and needs a "
                "continuous child."
            )
    return found


def _term_places(name: str, frame: pd.DataFrame) -> list[int]:
    """Where a continuous node's table has its intercept, its slopes and its sd."""
    labels = list(frame.columns)
    if not {INTERCEPT, SD} <= set(labels):
        raise ValueError(
            f"{name!r} is continuous, so its table needs the columns {INTERCEPT!r} and {SD!r}; it "
            f"has {listing(labels)}."
        )
    # A parent may have either name too.
    first = labels.index(INTERCEPT)
    last = len(labels) - 1 - labels[::-1].index(SD)
    return [first, *(place for place in range(len(labels)) if place not in (first, last)), last]


def _table_of(frame: pd.DataFrame, column: Column, parents: Sequence[Column]) -> Array:
    """The frame's cells, placed by their labels."""
    what = f"The table of {column.name!r}"
    discrete = [parent for parent in parents if not isinstance(parent, Continuous)]
    shape = [parent.n_states for parent in discrete]
    check_table(column.name, [*shape, column.n_states])
    rows = _places(frame.index, discrete, f"{what} needs one row") if discrete else np.array([0])
    if isinstance(column, Continuous):
        terms = _terms(frame.iloc[:, _term_places(column.name, frame)], what, bool(parents))
        return terms[np.argsort(rows)].reshape(*shape, -1)
    places = _places(frame.columns, [column], f"{what} needs one column")
    table = np.empty((math.prod(shape), column.n_states))
    table[np.ix_(rows, places)] = _probabilities(frame, what)
    return table.reshape(*shape, column.n_states)


def _places(labels: pd.Index, columns: Sequence[Column], needs: str) -> Array:
    """Each label's place among the joint states of these nodes, all of which must come once."""
    codes = []
    for level, column in enumerate(columns):
        known = {text_of(state): code for code, state in enumerate(column.states)}
        level_labels = labels.get_level_values(level).tolist()
        strangers = [label for label in level_labels if text_of(label) not in known]
        if strangers:
            raise ValueError(
                f"{needs} per state of {column.name!r}, which has no state {strangers[0]!r}. Its "
                f"states are {listing(column.states)}."
            )
        codes.append(np.array([known[text_of(label)] for label in level_labels], dtype=np.intp))
    shape = [column.n_states for column in columns]
    places = np.ravel_multi_index(codes, shape)
    times = np.bincount(places, minlength=math.prod(shape))
    if (times != 1).any():
        wrong = times.argmax() if times.max() > 1 else times.argmin()
        states = zip(columns, np.unravel_index(wrong, shape))
        which = ", ".join(f"{column.name}={column.states[code]!r}" for column, code in states)
        raise ValueError(f"{needs} for {which}; it has {times[wrong]}.")
    return places


def _floats(frame: pd.DataFrame) -> Array:
    return frame.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def _terms(frame: pd.DataFrame, what: str, has_parents: bool) -> Array:
    """A continuous node's cells. Without parents, an sd of 0 fixes its value."""
    cells = _floats(frame)
    has_spread = (cells[:, -1] >= MAX_MAGNITUDE**-1.5) | ((cells[:, -1] == 0) & (not has_parents))
    wrong = np.flatnonzero(~(np.isfinite(cells).all(axis=1) & has_spread))
    if len(wrong):
        raise ValueError(
            f"{what} needs finite numbers, with an sd above 0; row "
            f"{frame.index.tolist()[wrong[0]]!r} has {listing(frame.iloc[wrong[0]].tolist())}."
        )
    return cells


def _probabilities(frame: pd.DataFrame, what: str) -> Array:
    """The cells, with the error of rounding taken out of each row."""
    cells = _floats(frame)
    invalid = np.flatnonzero(~((cells >= 0) & (cells < np.inf)).all(axis=1))
    wrong = invalid if len(invalid) else stray_rows(cells)
    if len(wrong):
        raise ValueError(
            f"{what} needs probabilities that sum to 1 in each row; row "
            f"{frame.index.tolist()[wrong[0]]!r} has {listing(frame.iloc[wrong[0]].tolist())}."
        )
    sums = cells.sum(axis=1, keepdims=True)
    return cells / np.where(abs(sums - 1) < 1e-12, 1, sums)  # Our own rows come back bit for bit.
