"""Write the Bayesian Interchange Format, in the plain subset that other readers accept."""

import itertools
from collections.abc import Iterator, Sequence
from os import PathLike

import numpy as np

from .._encoding.columns import Column
from .._jit import Array
from .file_bytes import write_lines
from .spelling import SpeltNode, spell


def write_bif(
    path: str | PathLike[str],
    columns: Sequence[Column],
    parents: Sequence[Sequence[int]],
    tables: Sequence[Array],
) -> None:
    """Write a network to a file of any name."""
    write_lines(path, bif_lines(columns, parents, tables))


def bif_lines(
    columns: Sequence[Column], parents: Sequence[Sequence[int]], tables: Sequence[Array]
) -> Iterator[str]:
    nodes = spell(columns, parents, tables)
    yield from ("network unknown {", "}")
    for node in nodes:
        yield f"variable {node.name} {{"
        yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        yield from (f"  property {key} = {value};" for key, value in node.properties.items())
        yield "}"
    for node in nodes:
        yield from _probability(node)


def _probability(node: SpeltNode) -> Iterator[str]:
    given = node.parents
    yield f"probability ( {node.name}{' | ' if given else ''}{', '.join(given)} ) {{"
    # The first parent varies fastest, as readers that go by position expect.
    rows = np.moveaxis(node.table.T, 0, -1).reshape(-1, len(node.states))
    for labels, row in zip(itertools.product(*reversed(given.values())), rows):
        start = f"({', '.join(reversed(labels))})" if given else "table"
        yield f"  {start} {', '.join(map(repr, row.tolist()))};"
    yield "}"
