"""Find a user's nodes in a network, and a network's nodes in a user's table."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from .._encoding.cells import Raw
from .._encoding.frames import column_names, raw_columns
from .._encoding.matching import listing


def position_of(node: Any, positions: Mapping[str, int]) -> int:
    """Where a node is, given its name or its position."""
    if isinstance(node, str) and node in positions:
        return positions[node]
    if isinstance(node, Integral) and not isinstance(node, bool):
        if 0 <= int(node) < len(positions):
            return int(node)
        raise ValueError(f"There is no node {node}: positions run from 0 to {len(positions) - 1}.")
    close = difflib.get_close_matches(str(node), positions, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The nodes are {listing(list(positions))}."
    raise ValueError(f"There is no node {node!r}. {hint}")


def match_columns(table: Any, nodes: list[str], target: int | None = None) -> list[int | None]:
    """Each node's column in the table, if it has one. The target never gets one."""
    names = column_names(table)
    if names is None:
        names = list(nodes)
        if target is not None and table.shape[1] == len(nodes) - 1:
            del names[target]
        if table.shape[1] != len(names):
            raise ValueError(
                f"X has {table.shape[1]} columns without names, but the network has {len(nodes)} "
                "nodes. Give one column per node, or a DataFrame whose columns name the nodes."
            )
    places = {name: place for place, name in enumerate(names)}
    absent = [node for at, node in enumerate(nodes) if node not in places and at != target]
    strangers = sorted(set(names) - set(nodes))
    if len(strangers) == len(names):
        raise ValueError(
            f"None of X's columns ({listing(names)}) is a node. The nodes are {listing(nodes)}."
        )
    if absent and strangers:  # Either alone is normal; both together suggest a misspelling.
        warnings.warn(
            f"X's columns {listing(strangers)} are not nodes and are ignored, while the nodes "
            f"{listing(absent)} have no column and are treated as unknown.",
            stacklevel=3,
        )
    return [None if at == target else places.get(node) for at, node in enumerate(nodes)]


def raws_at(table: Any, places: Sequence[int | None]) -> list[Raw | None]:
    """The table's raw columns at these places."""
    raws = raw_columns(table)
    return [None if place is None else raws[place] for place in places]
