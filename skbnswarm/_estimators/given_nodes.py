"""Training rows for a graph that the user gives: a network's own states, and latent nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._counts.table import make_table
from .._encoding.cells import Raw
from .._encoding.columns import Categories, Column
from .._encoding.continuous import Continuous
from .._encoding.frames import empty_codes, encode
from .._encoding.matching import listing
from .._encoding.training import Training
from .._jit import Array
from .._nodes.coded import CodedNetwork, from_table
from .._nodes.conditional import Conditional


def with_states_of(network: CodedNetwork, training: Training, raws: Sequence[Raw]) -> Training:
    """The rows encoded again, with the network's states and bins for the columns that it has."""
    theirs = {column.name: column for column in network.columns}
    columns = list(training.columns)
    codes = list(training.table.codes)
    for node, raw in enumerate(raws):
        column = theirs.get(columns[node].name)
        if column is not None:
            columns[node] = column
            codes[node] = _encoded(column, raw)
    return _rebuilt(training, columns, codes)


def with_latent(
    training: Training, latent: Mapping[str, int], network: CodedNetwork | None
) -> Training:
    """The rows with the latent nodes, always unknown, after the columns and before any class."""
    columns = list(training.columns)
    codes = list(training.table.codes)
    theirs = {} if network is None else {column.name: column for column in network.columns}
    for name, n_states in latent.items():
        if name in training.names:
            raise ValueError(
                f"latent names {name!r}, which is a column. A latent node has none: drop the "
                "column, or leave it out of latent, and its gaps are summed out."
            )
        column = theirs.get(name, Categories(str(name), tuple(range(n_states))))
        if column.n_states != n_states:
            raise ValueError(
                f"latent gives {name!r} {n_states} states, but the network gives it "
                f"{column.n_states}. To change that, pass edges=network.edges."
            )
        place = len(columns) - (training.classes is not None)
        columns.insert(place, column)
        codes.insert(place, np.full(len(training.table.weights), n_states))
    if not latent:
        return training
    wider = _rebuilt(training, columns, codes)
    numbers = training.table.numbers
    if numbers is None:
        return wider
    places = np.append(numbers.places, [-1] * len(latent))  # Like them, a class is discrete.
    return replace(wider, table=wider.table._replace(numbers=numbers._replace(places=places)))


def conditionals_of(network: CodedNetwork, columns: Sequence[Column]) -> dict[int, Conditional]:
    """The network's nodes, by the positions and the states that they have among these columns."""
    names = [column.name for column in columns]
    places = [names.index(column.name) for column in network.columns]
    codes = [_codes_in(column, columns[place]) for column, place in zip(network.columns, places)]
    found = {}
    for node, conditional in enumerate(network.conditionals):
        parents = [places[parent] for parent in conditional.parents]
        axes = [n for n in (*conditional.parents, node) if n not in network.continuous]
        if all(np.array_equal(codes[n], np.arange(network.n_states[n])) for n in axes):
            found[places[node]] = replace(conditional, parents=parents)
        else:
            table = network.table_of(node)[np.ix_(*(codes[n] for n in axes))]
            found[places[node]] = from_table(columns, places[node], parents, table)
    return found


def _codes_in(theirs: Column, ours: Column) -> Array:
    """Their code for each of our states. Only the class's states, which are y's, can differ."""
    if theirs is ours or isinstance(ours, Continuous):
        return np.arange(ours.n_states)
    codes = np.array([theirs.code_of(state) for state in ours.states])
    if (codes == theirs.n_states).any():
        raise ValueError(
            f"y has the classes {listing(ours.states)}, but the network's states of "
            f"{ours.name!r} are {listing(theirs.states)}."
        )
    return codes


def _encoded(column: Column, raw: Raw) -> Array:
    codes = encode([column], [raw], len(raw), every_unknown=True)[0]
    if codes.min() == column.n_states and column.states and not pd.isna(raw).all():
        raise ValueError(
            f"No value in column {column.name!r} is among the network's states for it, "
            f"{listing(column.states)}. Rename the values, or pass edges=network.edges to learn "
            "the states from the rows."
        )
    return codes


def _rebuilt(training: Training, columns: Sequence[Column], codes: Sequence[Array]) -> Training:
    stacked = empty_codes(columns, len(training.table.weights))
    for out, source in zip(stacked, codes):
        out[:] = source
    table = make_table(stacked, [column.n_states for column in columns], training.table.weights)
    return replace(training, table=table, columns=columns, declared=())
