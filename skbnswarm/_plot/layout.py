"""Place a graph's nodes in layers, after Sugiyama: assign layers, order them, then space them.

An edge that skips layers runs through one *waypoint* in each. Edges of one parent that look alike
share their waypoints, so a class that is a parent of every column takes up a single track.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from .._graph.order import parents_first
from .._jit import Array

_NODE_GAP = 14.0  # In points, like the widths.
_TRACK_GAP = 9.0
_MIN_ROW_WIDTH = 720.0
_LANE_PULL = 20  # as strong as so many edges


class Layout(NamedTuple):
    """Where the *items* go: first the nodes, then the waypoints."""

    x: Array
    layer: list[int]
    routes: list[list[int]]  # For each edge, the items along it.


def lay_out(
    edges: Sequence[tuple[int, int, Hashable]],
    widths: Array,
    layers: Sequence[int] | None = None,
    within: Sequence[tuple[int, int]] = (),
    lanes: Sequence[Hashable] | None = None,
) -> Layout:
    """Lay out nodes of these widths. An edge is its upper end, its lower end and its looks.

    With `layers` given, the edges `within` one of them only draw their ends together. Nodes that
    share one of the `lanes` keep one order in all layers.
    """
    parents: list[list[int]] = [[] for _ in widths]
    for parent, child, _ in edges:
        parents[child].append(parent)
    layer = list(layers or _assign_layers(parents, widths))
    waypoints: dict[Hashable, int] = {}
    routes = []
    for parent, child, looks in edges:
        route = [parent]
        for depth in range(layer[parent] + 1, layer[child]):
            if (parent, looks, depth) not in waypoints:
                waypoints[parent, looks, depth] = len(layer)
                layer.append(depth)
            route.append(waypoints[parent, looks, depth])
        routes.append([*route, child])

    above: list[list[int]] = [[] for _ in layer]
    below: list[list[int]] = [[] for _ in layer]
    for upper, lower in sorted({step for route in routes for step in pairwise(route)}):
        above[lower].append(upper)
        below[upper].append(lower)
    beside: list[list[int]] = [[] for _ in layer]
    for first, second in within:
        beside[first].append(second)
        beside[second].append(first)
    rows = _order_rows(layer, above, below, beside)
    if lanes is not None:
        _align(rows, lanes, above, below)
    room = np.append(widths + _NODE_GAP, np.full(len(waypoints), _TRACK_GAP))
    return Layout(_space_rows(rows, room, above, below, len(parents)), layer, routes)


def _align(
    rows: list[list[int]], lanes: Sequence[Hashable], above: list[list[int]], below: list[list[int]]
) -> None:
    """Order each row's nodes as their lanes are on average, and tie each to its lane's last."""
    places: dict[Hashable, list[float]] = {}
    for row in rows:
        for place, item in enumerate(row):
            if item < len(lanes):
                places.setdefault(lanes[item], []).append((place + 0.5) / len(row))
    order = sorted(places, key=lambda lane: float(np.mean(places[lane])))
    last: dict[Hashable, int] = {}
    for row in rows:
        slots = [place for place, item in enumerate(row) if item < len(lanes)]
        nodes = sorted((row[slot] for slot in slots), key=lambda node: order.index(lanes[node]))
        for slot, node in zip(slots, nodes):
            row[slot] = node
            if lanes[node] in last:
                above[node] += [last[lanes[node]]] * _LANE_PULL
                below[last[lanes[node]]] += [node] * _LANE_PULL
            last[lanes[node]] = node


def _assign_layers(parents: Sequence[Sequence[int]], widths: Array) -> list[int]:
    """Short edges, in layers that wrap when they are full."""
    children: list[list[int]] = [[] for _ in parents]
    for child, above in enumerate(parents):
        for parent in above:
            children[parent].append(child)
    order = parents_first(dict(enumerate(parents)))
    height = [0] * len(parents)
    for node in reversed(order):
        height[node] = max((height[child] + 1 for child in children[node]), default=0)

    room = (widths + _NODE_GAP).tolist()
    capacity = max(_MIN_ROW_WIDTH, 12 * math.sqrt(sum(room)), *room)
    used: Counter[int] = Counter()
    layer = [0] * len(parents)

    def place(node: int, depths: range) -> None:
        layer[node] = next(depth for depth in depths if used[depth] + room[node] <= capacity + 1)
        used[layer[node]] += room[node]

    # Those with the longest line of descendants go first, and those with no edge last.
    for node in sorted(order, key=lambda node: (-height[node], not parents[node], node)):
        first = max((layer[parent] + 1 for parent in parents[node]), default=0)
        place(node, range(first, first + len(parents)))
    for node in reversed(order):
        if len(children[node]) >= max(1, len(parents[node])):  # Sinking it lengthens nothing.
            used[layer[node]] -= room[node]
            place(node, range(min(layer[child] for child in children[node]) - 1, -1, -1))
    rank = {depth: rank for rank, depth in enumerate(sorted(set(layer)))}
    return [rank[depth] for depth in layer]


def _order_rows(
    layer: list[int], above: list[list[int]], below: list[list[int]], beside: list[list[int]]
) -> list[list[int]]:
    """Sweep down and up from a few starts, moving each item to the middle of its neighbours."""
    rows: list[list[int]] = [[] for _ in range(max(layer) + 1)]
    for item, depth in enumerate(layer):
        rows[depth].append(item)
    place = [0.0] * len(layer)

    def settle(row: list[int]) -> None:
        for rank, item in enumerate(row):
            place[item] = (rank + 0.5) / len(row)

    def middle(item: int, neighbours: list[int]) -> float:
        return sum(place[n] for n in neighbours) / len(neighbours) if neighbours else place[item]

    rng = np.random.RandomState(0)
    best = rows
    fewest = math.inf
    for sweep in range(8 * max(1, min(25, 2000 // len(layer)))):
        if sweep % 8 == 0:
            rows = [rng.permutation(row).tolist() if sweep else row for row in rows]
            for row in rows:
                settle(row)
        for row in rows[:: -1 if sweep % 2 else 1]:
            near = below if sweep % 2 else above
            row.sort(
                key={item: middle(item, near[item] + beside[item]) for item in row}.__getitem__
            )
            settle(row)
        crossings: float = sum(_count_crossings(row, below, place) for row in rows)
        # An arc within a row counts for the share of the row that it spans.
        crossings += sum(abs(place[a] - place[b]) for a, ends in enumerate(beside) for b in ends)
        if crossings < fewest:
            best = [list(row) for row in rows]
            fewest = crossings
        if fewest == 0:
            break
    return best


def _count_crossings(row: list[int], below: list[list[int]], place: list[float]) -> int:
    ends = np.array([end for item in row for end in sorted(place[n] for n in below[item])])
    return int(np.triu(ends[:, None] > ends).sum())


def _space_rows(
    rows: list[list[int]], room: Array, above: list[list[int]], below: list[list[int]], n_nodes: int
) -> Array:
    """Move each row as near to its neighbours as its order and its items' widths allow."""
    x = np.zeros(len(room))
    packed = [np.cumsum(room[row]) - room[row] / 2 - room[row].sum() / 2 for row in rows]
    for row, tight in zip(rows, packed):
        x[row] = tight
    half_width = max(_MIN_ROW_WIDTH, *(room[row].sum() for row in rows)) / 2
    for sweep in range(20):
        for row, tight in list(zip(rows, packed))[:: -1 if sweep % 2 else 1]:
            wishes = []
            weights = []
            for item in row:
                # Tracks are kept straight, and a parent of many pulls little on each of them.
                near = above[item] + below[item]
                pulls = [4 if min(item, n) >= n_nodes else 1 / len(below[n]) for n in above[item]]
                pulls += [
                    4 if min(item, n) >= n_nodes else 1 / len(below[item]) for n in below[item]
                ]
                weights.append(sum(pulls) + 0.01)
                wishes.append(np.dot(pulls, x[near]) / weights[-1])
            slack = half_width - room[row].sum() / 2
            shifts = isotonic_regression(np.array(wishes) - tight, weights=weights).x
            x[row] = tight + shifts.clip(-slack, slack)
    return x
