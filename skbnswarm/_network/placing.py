"""What a user, a learner or the nodes' names say about where nodes go and what they are called."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .._encoding.matching import listing
from .._jit import Array
from .._nodes.appearance import Appearance
from .._nodes.coded import CodedNetwork
from .._plot.diagram import Diagram
from .positions import position_of
from .slices import Slices


def place(
    diagram: Diagram,
    network: CodedNetwork,
    shown: list[int],
    appearance: Appearance,
    tiers: Any = None,
    labels: Any = None,
    positions: Any = None,
    direction: str | None = None,
) -> None:
    """Give the diagram of these nodes its rows or places, and its labels."""
    if direction not in (None, "down", "right"):
        raise ValueError(f"direction must be 'down' or 'right'; got {direction!r}.")
    if positions is not None and (tiers is not None or direction is not None):
        raise ValueError("positions fix every node's place, so leave out tiers and direction.")
    by_node, in_time = (
        (read_tiers(tiers, network), False)
        if tiers is not None
        else _usual_tiers(network, appearance)
    )
    names = [network.columns[node].name for node in shown]
    # In a network over time, this is the node's column.
    stems = [
        name.rpartition("[")[0] if in_time and by_node[node] else name
        for node, name in zip(shown, names)
    ]
    if positions is not None:
        diagram.positions = _read_positions(positions, network, shown)
    elif max(by_node[node] for node in shown) >= 0:
        diagram.rows = _rows(diagram, [by_node[node] for node in shown])
        diagram.lanes = stems if in_time else None
    diagram.across = in_time if direction is None else direction == "right"
    if labels is not None:
        texts = _read_labels(labels, network)
        for at, (name, stem) in enumerate(zip(names, stems)):
            text = texts.get(name, texts.get(stem, stem) + name[len(stem) :])
            diagram.boxes[at] = diagram.boxes[at]._replace(name=text)


def read_tiers(tiers: Any, network: CodedNetwork) -> list[int]:
    """Each node's tier, or -1."""
    if not pd.api.types.is_list_like(tiers) or not all(map(pd.api.types.is_list_like, tiers)):
        raise ValueError(f"tiers must be a list of lists of nodes; got {tiers!r:.80}.")
    by_node = [-1] * len(network.columns)
    for tier, members in enumerate(tiers):
        for member in members:
            node = _position(member, network, "tiers")
            if by_node[node] not in (-1, tier):
                raise ValueError(f"tiers has {network.columns[node].name!r} in two groups.")
            by_node[node] = tier
    return by_node


def _usual_tiers(network: CodedNetwork, appearance: Appearance) -> tuple[list[int], bool]:
    """Each node's tier, and whether the tiers are steps in time."""
    if appearance.tiers is not None:
        return appearance.tiers, appearance.in_time
    with suppress(ValueError):
        return Slices.of(network).times.tolist(), True
    return [-1] * len(network.columns), False


def _rows(diagram: Diagram, tiers: list[int]) -> list[int]:
    """A row for each tier. Nodes in none get rows between those, next to their parents."""
    parents: list[list[int]] = [[] for _ in tiers]
    first_below = [max(tiers) + 1] * len(tiers)
    for parent, child, _ in diagram.arrows:
        parents[child].append(parent)
        if tiers[child] >= 0:
            first_below[parent] = min(first_below[parent], tiers[child])
    keys: dict[int, tuple[int, int]] = {}  # a tier, and how many rows below it
    for node in diagram.order:
        above = [keys[parent] for parent in parents[node] if parent in keys]
        tier, depth = max(above, default=(first_below[node] - 1, 0))
        keys[node] = (tiers[node], 0) if tiers[node] >= 0 else (tier, depth + 1)
    rows = {key: row for row, key in enumerate(sorted(set(keys.values())))}
    return [rows[keys[node]] for node in range(len(tiers))]


def _read_labels(labels: Any, network: CodedNetwork) -> dict[str, str]:
    """By the name of a node, or of a column in time."""
    if not isinstance(labels, Mapping | pd.Series):
        raise ValueError(f"labels must be a dict of texts by node; got {labels!r:.80}.")
    stems = {name.rpartition("[")[0] for name in network.positions if name.endswith("]")}
    return {
        key if key in stems else network.columns[_position(key, network, "labels")].name: str(text)
        for key, text in labels.items()
    }


def _read_positions(positions: Any, network: CodedNetwork, shown: list[int]) -> Array:
    """Of shape (n_shown, 2)."""
    if not isinstance(positions, Mapping):
        raise ValueError(f"positions must be a dict of (x, y) by node; got {positions!r:.80}.")
    given = {_position(node, network, "positions"): point for node, point in positions.items()}
    absent = [network.columns[node].name for node in shown if node not in given]
    if absent:
        raise ValueError(f"positions needs every node that is drawn, but lacks {listing(absent)}.")
    taken: dict[tuple[float, ...], str] = {}
    for node in shown:
        name = network.columns[node].name
        point = pd.to_numeric(np.ravel(given[node]), errors="coerce").astype(float)
        if point.shape != (2,) or not np.isfinite(point).all():
            raise ValueError(f"positions must give {name!r} two numbers; got {given[node]!r:.80}.")
        if taken.setdefault(tuple(point), name) != name:
            raise ValueError(f"positions puts {taken[tuple(point)]!r} and {name!r} in one place.")
    return np.array(list(taken))


def _position(node: Any, network: CodedNetwork, parameter: str) -> int:
    try:
        return position_of(node, network.positions)
    except ValueError as error:
        raise ValueError(f"{parameter} must name this network's nodes. {error}") from None
