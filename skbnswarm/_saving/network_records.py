"""A network's columns, parents and tables, written and read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import NoneType
from typing import Any

import numpy as np

from .._encoding.columns import Column
from .._encoding.continuous import Continuous
from .._graph.order import parents_first
from .._jit import Array
from .._limits import MAX_NODES, MAX_PARENTS, check_limit, check_table
from .._nodes.appearance import Appearance
from .._nodes.coded import CodedNetwork, from_table
from .._nodes.conditional import Conditional
from .._nodes.linear_gaussian import LinearGaussian
from .._nodes.regression import Regression
from .._nodes.softmax import Softmax
from .checks import are_indices, expect, read_fields
from .column_records import from_record, to_record
from .container import Arrays, unpack_bytes
from .old_releases import ADDED_FIELDS, pickled_network_parts

_MAX_COUNT = 1e100  # Far from overflow, however many are summed.


def to_network_record(
    network: CodedNetwork, appearance: Appearance | None = None
) -> tuple[dict[str, Any], list[Array]]:
    forms, arrays = write_conditionals(network.conditionals)
    record = {
        "columns": [to_record(column) for column in network.columns],
        "parents": network.parents,
        "forms": forms,
        "counted": network.counts is not None,
        "caveat": network.caveat,
    }
    arrays += network.counts or ()
    if appearance not in (None, Appearance()):
        record["appearance"], earlier_arrays = _write_appearance(appearance)
        arrays += earlier_arrays
    return record, arrays


def from_network_record(record: Any, arrays: Arrays) -> tuple[Any, ...]:
    """The arguments of `CodedNetwork.of`, and then the network's appearance."""
    records, parents, forms, counted, caveat, looks = read_fields(
        {**ADDED_FIELDS["network"], **record},
        "a network",
        columns=list,
        parents=list,
        forms=(list, NoneType),
        counted=bool,
        caveat=(str, NoneType),
        appearance=(dict, NoneType),
    )
    check_limit(len(records), MAX_NODES + 1, "it has {} nodes")
    columns = [from_record(column) for column in records]
    forms = forms or [None] * len(columns)
    expect(len(forms) == len(columns), "each node needs a form")
    check_graph(columns, parents)
    shapes = table_shapes(columns, [[] if is_regression(f) else p for f, p in zip(forms, parents)])
    conditionals = [
        read_conditional(columns, node, parents[node], form, arrays)
        for node, form in enumerate(forms)
    ]
    counts = take_tables(arrays, shapes) if counted else None
    appearance = None if looks is None else _read_appearance(looks, parents, arrays)
    return columns, parents, conditionals, counts, caveat, appearance


def _write_appearance(appearance: Any) -> tuple[dict[str, Any], list[Array]]:
    before, arrays = to_network_record(appearance.before_do) if appearance.before_do else (None, [])
    record = {
        "tiers": appearance.tiers,
        "in_time": appearance.in_time,
        "before_do": before,
        "set": sorted(appearance.set_nodes),
    }
    return record, arrays


def _read_appearance(record: Any, parents: list[list[int]], arrays: Arrays) -> Appearance:
    what = "a network's appearance"
    tiers, in_time, before, set_nodes = read_fields(
        record, what, tiers=(list, NoneType), in_time=bool, before_do=(dict, NoneType), set=list
    )
    fine = tiers is None or [*map(type, tiers)] == [int] * len(parents)
    expect(fine and are_indices(set_nodes, len(parents)), f"{what} does not suit its nodes")
    if before is None:
        expect(not set_nodes, f"{what} lacks the network before do")
        return Appearance(tiers, in_time)
    expect("appearance" not in before, f"{what} is nested")
    network = CodedNetwork.of(*from_network_record(before, arrays)[:-1])
    after = [[] if node in set_nodes else above for node, above in enumerate(network.parents)]
    expect(after == parents, f"{what} has other edges")
    return Appearance(tiers, in_time, network, frozenset(set_nodes))


def is_regression(form: Any) -> bool:
    return type(form) is dict and form.get("kind") in ("softmax", "regression")


def write_conditionals(conditionals: Iterable[Conditional]) -> tuple[list[Any], list[Array]]:
    """Each node's form, which is None if its table describes it, and all their arrays."""
    records = [conditional.to_record() for conditional in conditionals]
    return [form for form, _ in records], [array for _, arrays in records for array in arrays]


def read_conditional(
    columns: Sequence[Column], node: int, parents: list[int], form: Any, arrays: Arrays
) -> Conditional:
    """One node, whose parents have been checked."""
    name = columns[node].name
    if isinstance(columns[node], Continuous):
        if is_regression(form):
            expect(form["kind"] == "regression", f"the form of {name!r:.80} does not suit it")
            return Regression.from_record(form, arrays, columns, node, parents)
        return _take_linear_gaussian(arrays, columns, parents, name, form)
    if form is not None:
        expect(
            is_regression(form) and form["kind"] == "softmax",
            f"the form of {name!r:.80} does not suit it",
        )
        return Softmax.from_record(form, arrays, columns, node, parents)
    (table,) = take_tables(arrays, {name: [columns[n].n_states for n in (*parents, node)]})
    sums_to_one = (np.abs(table.sum(axis=-1) - 1) < 1e-6).all()
    expect(sums_to_one, f"a row of the table of {name!r:.80} does not sum to 1")
    return from_table(columns, node, parents, table)


def unpack_network(state: bytes | dict[str, Any]) -> tuple[Any, ...]:
    """The parts of the network that a pickle carries."""
    if isinstance(state, dict):
        return pickled_network_parts(state)
    return from_network_record(*unpack_bytes(state, "This pickled network"))


def check_graph(columns: Sequence[Column], parents: list[Any]) -> None:
    """The class is not counted against the limits."""
    expect(len(parents) == len(columns) > 0, "there must be nodes, and parents listed for each")
    check_limit(len(columns), MAX_NODES + 1, "it has {} nodes")
    for column, above in zip(columns, parents):
        distinct = are_indices(above, len(columns)) and len(set(above)) == len(above)
        expect(distinct, f"the parents of {column.name!r:.80} must be distinct nodes")
        check_limit(len(above), MAX_PARENTS + 1, f"{column.name!r:.80} has {{}} parents")
    expect(len({column.name for column in columns}) == len(columns), "two nodes have the same name")
    parents_first(dict(enumerate(parents)))


def table_shapes(columns: Sequence[Column], parents: list[Any]) -> dict[str, list[int]]:
    """The shape of each node's table, once the graph has been checked."""
    check_graph(columns, parents)
    shapes = {}
    for node, (column, above) in enumerate(zip(columns, parents)):
        mixed = any(isinstance(columns[parent], Continuous) for parent in above)
        suits = isinstance(column, Continuous) or not mixed
        expect(suits, f"the discrete node {column.name!r:.80} has a continuous parent")
        shapes[column.name] = [columns[member].n_states for member in (*above, node)]
        check_table(column.name, shapes[column.name])
    return shapes


def _take_linear_gaussian(
    arrays: Arrays, columns: Sequence[Column], parents: list[int], name: str, form: Any
) -> LinearGaussian:
    """Only a node with no parent may be certain."""
    what = f"the table of {name!r:.80}"
    blank = LinearGaussian.blank(columns, parents)
    table = arrays.take(blank.table.shape, what)
    least = table[..., -1].min()
    fine = np.isfinite(table).all() and (least > 0 or (least == 0 and not parents))
    expect(fine, f"{what} has a value out of range")
    expect(form in (None, {"kind": "linear_gaussian"}), f"{what} is of no known kind")
    errors = None if form is None else arrays.take(blank.fits[:, :-1].shape, what)
    return replace(blank, table=table, errors=errors)


def take_tables(arrays: Arrays, shapes: dict[str, list[int]]) -> list[Array]:
    """The next array for each node: its counts, or its probabilities."""
    tables = []
    for name, shape in shapes.items():
        what = f"the table of {name!r:.80}"
        table = arrays.take(shape, what)
        tables.append(table)
        expect(table.min() >= 0 and table.max() < _MAX_COUNT, f"{what} has a value out of range")
    return tables
