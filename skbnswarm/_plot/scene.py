"""Where a diagram's boxes and lines go, for matplotlib and for the page. Units are points, y is up.

A line is an array of points: its start, then four for each curve (where it begins, two control
points and where it ends), then its end. Straight pieces join these.
"""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._jit import Array
from .diagram import Diagram
from .layout import Layout, lay_out

_LEAST_GAP = 38.0
_MOST_GAP = 130.0
_HEAD_ROOM = 8.0
_HEAD_STEP = 10.0
_CLEARANCE = 5.0  # between a line and a box that it passes


class Scene(NamedTuple):
    centres: Array  # (n_boxes, 2)
    sizes: Array  # (n_boxes, 2); a box grows to take its arrowheads
    lines: list[Array]  # for each arrow, from the parent to the child

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The lower left corner and the upper right one."""
        boxes = [self.centres - self.sizes / 2, self.centres + self.sizes / 2]
        points = np.concatenate([*boxes, *map(_points_along, self.lines)])
        return points.min(axis=0), points.max(axis=0)


def arrange(diagram: Diagram, sizes: Array) -> Scene:
    """Place boxes of these widths and heights."""
    if diagram.positions is not None:
        return _at_positions(diagram, diagram.positions, sizes)
    if not diagram.across:
        return _in_rows(diagram, sizes)
    rows = _in_rows(diagram, sizes[:, ::-1])
    lines = [-line[:, ::-1] for line in rows.lines]
    return Scene(-rows.centres[:, ::-1], rows.sizes[:, ::-1], lines)


def _in_rows(diagram: Diagram, box_sizes: Array) -> Scene:
    n_boxes = len(box_sizes)
    widths, heights = box_sizes.T.copy()
    rank = diagram.rows or np.argsort(diagram.order).tolist()
    between = [arrow for arrow in diagram.arrows if rank[arrow.parent] != rank[arrow.child]]
    within = [arrow[:2] for arrow in diagram.arrows if rank[arrow.parent] == rank[arrow.child]]
    edges = [(a, b, pen) if rank[a] < rank[b] else (b, a, pen) for a, b, pen in between]
    for node, n_edges in Counter(lower for _, lower, _ in edges).items():
        widths[node] = max(widths[node], _HEAD_STEP * (n_edges + 0.5))
    for node in {end for edge in within for end in edge}:
        widths[node] = max(widths[node], 3 * _HEAD_STEP)
    # Dashes would fill each other in on a shared trunk, and an arrow that points up ends alone.
    alone = [pen.dashes != "solid" or rank[a] > rank[b] for a, b, pen in between]
    looks = [(a, b, b if apart else pen.colour) for (a, b, pen), apart in zip(edges, alone)]
    x, layer, routes = layout = lay_out(looks, widths, diagram.rows, within, diagram.lanes)
    thickness = np.zeros(max(layer) + 1)
    np.maximum.at(thickness, layer[:n_boxes], heights)
    depths = [_arc_depth(x[a] - x[b]) for a, b in within]
    # The arcs within a row hang below it; those of the first row rise above it, clear of all else.
    hanging = np.zeros(len(thickness) + 1)
    for (parent, _), depth in zip(within, depths):
        hanging[layer[parent] + 1] = max(hanging[layer[parent] + 1], depth * (layer[parent] > 0))
    gaps = _gaps_above(layout) * (1.5 if diagram.across else 1) + 0.75 * hanging[:-1]
    y = (thickness / 2 - np.cumsum(thickness + gaps))[layer]
    centres = np.column_stack([x, y])
    band = thickness[layer]
    # A waypoint is a box with no width, as high as its layer.
    all_heights = np.append(heights, band[n_boxes:])

    lines = {}
    ends = zip(_departures(routes, alone, x, widths), _arrivals(routes, x, widths))
    for arrow, route, (start, end) in zip(between, routes, ends):
        points = _trace(route, start, end, centres, all_heights, band)
        lines[arrow[:2]] = points if route[0] == arrow.parent else points[::-1]
    for (a, b), depth, ports in zip(within, depths, _ports(within, x, widths)):
        side = 1 if layer[a] == 0 else -1
        feet = y[a] + side * heights[[a, b]] / 2
        level = y[a] + side * (band[a] / 2 + _HEAD_ROOM)
        rises = [feet[0], level, level + side * depth, level + side * depth, level, feet[1]]
        lines[a, b] = np.column_stack([np.repeat(ports, 3), rises])
    sizes = np.column_stack([widths, heights])
    return Scene(centres[:n_boxes], sizes, [lines[arrow[:2]] for arrow in diagram.arrows])


def _arc_depth(span: float) -> float:
    return 2.2 * float(np.sqrt(abs(span)))


def _ports(edges: list[tuple[int, int]], x: Array, widths: Array) -> Array:
    """Where each arc meets its two ends, of shape (n_edges, 2).

    Short arcs nest within long ones, and the middle of a box is left to the edges that leave it.
    """
    ports = np.zeros((len(edges), 2))
    meeting: dict[tuple[int, float], list[tuple[float, int, int]]] = {}
    for place, edge in enumerate(edges):
        for end, node in enumerate(edge):
            span = x[edge[1 - end]] - x[node]
            meeting.setdefault((node, np.sign(span)), []).append((-abs(span), place, end))
    for (node, side), arcs in meeting.items():
        step = min(12.0, widths[node] / 2 / (len(arcs) + 0.4))
        for rank, (_, place, end) in enumerate(sorted(arcs), 1):
            ports[place, end] = x[node] + side * step * rank
    return ports


def _gaps_above(layout: Layout) -> Array:
    """More room between layers where much line runs sideways, so that edges do not merge."""
    sideways = np.zeros(max(layout.layer) + 1)
    for upper, lower in {step for route in layout.routes for step in pairwise(route)}:
        sideways[layout.layer[lower]] += abs(layout.x[upper] - layout.x[lower])
    return (1.5 * np.sqrt(sideways)).clip(_LEAST_GAP, _MOST_GAP)


def _departures(routes: list[list[int]], alone: list[bool], x: Array, widths: Array) -> list[float]:
    """Where each edge leaves its upper end: in the middle, or to its own side if it runs alone."""
    return [
        x[upper] + is_alone * 0.4 * widths[upper] * np.tanh((x[after] - x[upper]) / 80)
        for (upper, after, *_), is_alone in zip(routes, alone)
    ]


def _arrivals(routes: list[list[int]], x: Array, widths: Array) -> list[float]:
    """Where each edge meets its child: spread along the top, so that arrowheads stay apart."""
    incoming: dict[int, list[int]] = {}
    for edge in sorted(range(len(routes)), key=lambda edge: x[routes[edge][-2]]):
        incoming.setdefault(routes[edge][-1], []).append(edge)
    arrivals = [0.0] * len(routes)
    for child, edges in incoming.items():
        step = min(16.0, widths[child] / (len(edges) + 0.5))
        for rank, edge in enumerate(edges):
            arrivals[edge] = x[child] + step * (rank - (len(edges) - 1) / 2)
    return arrivals


def _trace(
    route: list[int], start: float, end: float, centres: Array, heights: Array, band: Array
) -> Array:
    """An edge's control points: straight through each layer, and curved only between layers."""
    points = [(start, centres[route[0], 1] - heights[route[0]] / 2)]
    for upper, lower in pairwise(route):
        x0, y0 = centres[upper] - (0, band[upper] / 2)
        x1, y1 = centres[lower] + (0, band[lower] / 2)
        if upper == route[0]:
            x0 = start
        if lower == route[-1]:
            x1 = end
            y1 += _HEAD_ROOM
        bend = 0.3 * (y0 - y1)
        points += [(x0, y0), (x0, y0 - bend), (x1, y1 + bend), (x1, y1)]
    return np.array([*points, (end, centres[route[-1], 1] + heights[route[-1]] / 2)])


def _at_positions(diagram: Diagram, positions: Array, sizes: Array) -> Scene:
    """At the smallest scale that leaves room for an arrow between any two boxes."""
    scale = 0.0
    for box in range(1, len(sizes)):
        needed = (sizes[:box] + sizes[box]) / 2 + _LEAST_GAP
        with np.errstate(divide="ignore"):
            scales = needed / np.abs(positions[:box] - positions[box])
        scale = max(scale, scales.min(axis=1).max())
    centres = (positions - positions.mean(axis=0)) * scale
    lines = [_clear_line(centres, sizes, parent, child) for parent, child, _ in diagram.arrows]
    return Scene(centres, sizes, lines)


def _clear_line(centres: Array, sizes: Array, parent: int, child: int) -> Array:
    """The least bent line that passes through the fewest other boxes."""
    others = np.delete(np.arange(len(sizes)), [parent, child])
    ahead = centres[child] - centres[parent]
    aside = np.array([-ahead[1], ahead[0]]) / np.hypot(*ahead)
    best = np.empty(0)
    fewest = np.inf
    for bend in 25.0 * np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 6, -6, 8, -8]):
        controls = centres[parent] + np.outer([1 / 3, 2 / 3], ahead) + bend * aside
        start = _on_border(centres[parent], sizes[parent], controls[0])
        end = _on_border(centres[child], sizes[child], controls[1])
        controls = start + np.outer([1 / 3, 2 / 3], end - start) + bend * aside
        line = np.array([start, start, *controls, end, end])
        offsets = np.abs(_points_along(line)[:, None] - centres[others])
        n_crossed = (offsets < sizes[others] / 2 + _CLEARANCE).all(axis=2).any(axis=0).sum()
        if n_crossed < fewest:
            best = line
            fewest = n_crossed
        if not fewest:
            break
    return best


def _on_border(centre: Array, size: Array, towards: Array) -> Array:
    return centre + (towards - centre) / np.max(2 * np.abs(towards - centre) / size)


def _points_along(line: Array) -> Array:
    """Points on its curves, of shape (n_points, 2)."""
    t = np.linspace(0, 1, 41)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return (weights @ line[1:-1].reshape(-1, 4, 2)).reshape(-1, 2)


def with_head(line: Array, width: float) -> tuple[Array, Array]:
    """The line, cut short for an arrowhead, and the head's three corners, the tip first."""
    length = 4.5 + width
    tip = line[-1]
    distances = np.hypot(*(line - tip).T)
    last = np.flatnonzero(distances > 1e-6)[-1]
    back = (line[last] - tip) / distances[last]
    aside = (2.0 + 0.8 * width) * np.array([-back[1], back[0]])
    line = line.copy()
    # A line with no straight end gives up a part of its last curve.
    line[-3 if distances[-2] < length else -1 :] += 0.85 * length * back
    return line, np.array([tip, tip + length * back + aside, tip + length * back - aside])
