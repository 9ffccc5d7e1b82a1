"""A network's columns, parents and tables, written and read."""

from collections.abc import Iterable, Sequence
from types import NoneType
from typing import Any

import numpy as np

from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._graph.order import parents_first
from .._jit import Array
from .._limits import MAX_NODES, MAX_PARENTS, check_limit, check_table
from .._nodes.coded import CodedNetwork, from_table
from .._nodes.conditional import Conditional
from .._nodes.linear_gaussian import regression_shape
from .checks import are_indices, expect, read_fields
from .column_records import from_record, to_record
from .container import Arrays, unpack_bytes
from .old_releases import ADDED_FIELDS, pickled_network_parts

_MAX_COUNT = 1e100  # Far from overflow, however many are summed.


def to_network_record(network: CodedNetwork) -> tuple[dict[str, Any], list[Array]]:
    forms, arrays = write_conditionals(network.conditionals)
    record = {
        "columns": [to_record(column) for column in network.columns],
        "parents": network.parents,
        "forms": forms,
        "counted": network.counts is not None,
        "caveat": network.caveat,
    }
    return record, [*arrays, *(network.counts or ())]


def from_network_record(record: Any, arrays: Arrays) -> tuple[Any, ...]:
    """The arguments of `CodedNetwork.of`."""
    records, parents, forms, counted, caveat = read_fields(
        {**ADDED_FIELDS["network"], **record},
        "a network",
        columns=list,
        parents=list,
        forms=(list, NoneType),
        counted=bool,
        caveat=(str, NoneType),
    )
    check_limit(len(records), MAX_NODES + 1, "it has {} nodes")
    columns = [from_record(column) for column in records]
    forms = forms or [None] * len(columns)
    expect(len(forms) == len(columns), "each node needs a form")
    shapes = table_shapes(columns, parents)
    conditionals = [
        read_conditional(columns, node, parents[node], form, arrays)
        for node, form in enumerate(forms)
    ]
    counts = take_tables(arrays, shapes) if counted else None
    return columns, parents, conditionals, counts, caveat


def write_conditionals(conditionals: Iterable[Conditional]) -> tuple[list[Any], list[Array]]:
    """Each node's form, which is None if its table describes it, and all their arrays."""
    records = [conditional.to_record() for conditional in conditionals]
    return [form for form, _ in records], [array for _, arrays in records for array in arrays]


def read_conditional(
    columns: Sequence[Column], node: int, parents: list[int], form: Any, arrays: Arrays
) -> Conditional:
    """One node, whose parents have been checked."""
    name = columns[node].name
    expect(form is None, f"the form of {name!r:.80} is of no known kind")
    if isinstance(columns[node], Continuous):
        return from_table(columns, node, parents, _take_regression(arrays, columns, parents, name))
    (table,) = take_tables(arrays, {name: [columns[n].n_states for n in (*parents, node)]})
    sums_to_one = (np.abs(table.sum(axis=-1) - 1) < 1e-6).all()
    expect(sums_to_one, f"a row of the table of {name!r:.80} does not sum to 1")
    return from_table(columns, node, parents, table)


def unpack_network(state: bytes | dict[str, Any]) -> tuple[Any, ...]:
    """The parts of the network that a pickle carries."""
    if isinstance(state, dict):
        return pickled_network_parts(state)
    return from_network_record(*unpack_bytes(state, "This pickled network"))


def table_shapes(columns: Sequence[Column], parents: list[Any]) -> dict[str, list[int]]:
    """The shape of each node's table, once the graph has been checked. The class is not counted."""
    expect(len(parents) == len(columns) > 0, "there must be nodes, and parents listed for each")
    check_limit(len(columns), MAX_NODES + 1, "it has {} nodes")
    sizes, shapes = [column.n_states for column in columns], {}
    for node, (column, own) in enumerate(zip(columns, parents)):
        distinct = are_indices(own, len(columns)) and len(set(own)) == len(own)
        expect(distinct, f"the parents of {column.name!r:.80} must be distinct nodes")
        check_limit(len(own), MAX_PARENTS + 1, f"{column.name!r:.80} has {{}} parents")
        mixed = any(isinstance(columns[p], Continuous) for p in own)
        suits = isinstance(column, Continuous) or not mixed
        expect(suits, f"the discrete node {column.name!r:.80} has a continuous parent")
        shapes[column.name] = [sizes[other] for other in (*own, node)]
        check_table(column.name, shapes[column.name])
    expect(len(shapes) == len(columns), "two nodes have the same name")
    parents_first(dict(enumerate(parents)))
    return shapes


def _take_regression(
    arrays: Arrays, columns: Sequence[Column], parents: Sequence[int], name: str
) -> Array:
    """The next array, as a continuous node's table. Only a node with no parent may be certain."""
    what = f"the table of {name!r:.80}"
    table = arrays.take(regression_shape(columns, parents), what)
    least = table[..., -1].min()
    fine = np.isfinite(table).all() and (least > 0 or (least == 0 and not parents))
    expect(fine, f"{what} has a value out of range")
    return table


def take_tables(arrays: Arrays, shapes: dict[str, list[int]]) -> list[Array]:
    """The next array for each node: its counts, or its probabilities."""
    tables = []
    for name, shape in shapes.items():
        what = f"the table of {name!r:.80}"
        tables.append(table := arrays.take(shape, what))
        expect(table.min() >= 0 and table.max() < _MAX_COUNT, f"{what} has a value out of range")
    return tables
