"""Draw a network with matplotlib. One unit of the picture is one point."""

import io
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from .._extras import require
from .._jit import Array
from .boxes import draw_box, measure
from .diagram import Diagram, Pen
from .layout import Layout, lay_out
from .legends import add_legend
from .lettering import LITERAL, printable

__all__ = ["LITERAL", "draw", "edge_widths", "printable", "svg"]

_LEAST_GAP, _MOST_GAP, _MARGIN, _MAX_INCHES = 38.0, 130.0, 8.0, 100.0
_HEAD_ROOM, _HEAD_STEP = 8.0, 10.0


def edge_widths(strengths: Array) -> Array:
    """Line widths in points. The square root keeps weak edges distinct from each other."""
    return 0.6 + 3.0 * np.sqrt(strengths / max(strengths.max(initial=0), 1e-9))


def svg(diagram: Diagram) -> str:
    """The picture as SVG text, made without pyplot so that no window or figure is left open."""
    figure = require("matplotlib.figure", "plot").Figure()
    draw(diagram, figure.add_axes((0, 0, 1, 1)), resize=True)
    text = io.StringIO()
    with require("matplotlib", "plot").rc_context({"svg.hashsalt": "skbnswarm"}):  # Fixed ids.
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def draw(diagram: Diagram, ax: Any = None, resize: bool = False) -> Any:
    """Draw on these axes, shrunk to fit them, or on a new figure of the right size."""
    if ax is None:
        ax, resize = require("matplotlib.pyplot", "plot").figure().add_axes((0, 0, 1, 1)), True
    faces = [measure(box) for box in diagram.boxes]
    widths, heights = np.array([face.size for face in faces]).T
    rank = {node: rank for rank, node in enumerate(diagram.order)}
    edges = [(a, b, pen) if rank[a] < rank[b] else (b, a, pen) for a, b, pen in diagram.arrows]
    for node, n_edges in Counter(lower for _, lower, _ in edges).items():
        widths[node] = max(widths[node], _HEAD_STEP * (n_edges + 0.5))
    # Dashes would fill each other in on a shared trunk, and an arrow that points up ends alone.
    alone = [pen.dashes != "solid" or rank[a] > rank[b] for a, b, pen in diagram.arrows]
    looks = [(a, b, b if own else pen.colour) for (a, b, pen), own in zip(edges, alone)]
    x, layer, routes = layout = lay_out(looks, widths)
    thickness = np.zeros(max(layer) + 1)
    np.maximum.at(thickness, layer[: len(faces)], heights)
    y = (thickness / 2 - np.cumsum(thickness + _gaps_above(layout)))[layer]

    # A waypoint is a box with no width, as high as its layer.
    sizes = np.column_stack([np.zeros(len(x)), thickness[layer]])
    sizes[: len(faces)] = np.column_stack([widths, heights])
    centres = np.column_stack([x, y])
    corners = centres - sizes / 2
    scale = _frame(ax, diagram, corners.min(axis=0), (corners + sizes).max(axis=0), resize)

    starts, ends = _departures(routes, alone, x, widths), _arrivals(routes, x, widths)
    for arrow, route, start, end in zip(diagram.arrows, routes, starts, ends):
        points = _trace(route, start, end, centres, sizes[:, 1], thickness[layer])
        _draw_edge(ax, points if route[0] == arrow.parent else points[::-1], arrow.pen, scale)
    for face, corner, size in zip(faces, corners, sizes):
        draw_box(ax, face, corner, size, scale)
    return ax


def _gaps_above(layout: Layout) -> Array:
    """More room between layers where much line runs sideways, so that edges do not merge."""
    sideways = np.zeros(max(layout.layer) + 1)
    for upper, lower in {step for route in layout.routes for step in pairwise(route)}:
        sideways[layout.layer[lower]] += abs(layout.x[upper] - layout.x[lower])
    return (1.5 * np.sqrt(sideways)).clip(_LEAST_GAP, _MOST_GAP)


def _frame(ax: Any, diagram: Diagram, low: Array, high: Array, resize: bool) -> float:
    """Fit the axes around the picture and its legend, and return the points per unit."""
    room, has_legend = high[0] - low[0], bool(diagram.legend or diagram.captions)
    if has_legend:
        width, height = (
            add_legend(ax, diagram, room, 1).get_window_extent().size * 72 / ax.figure.dpi
        )
        overhang = max(0, width - room) / 2
        low, high = low - (overhang, height + _MARGIN), high + np.array([overhang, 0])
    inches = (high - low + 2 * _MARGIN) / 72
    if resize:
        ax.figure.set_size_inches(inches * min(1.0, _MAX_INCHES / inches.max()))
    available = ax.bbox.size / ax.figure.dpi
    scale = min(1.25, *(available / inches))
    middle, half = (low + high) / 2, 36 * available / scale
    ax.set_xlim(middle[0] - half[0], middle[0] + half[0])
    ax.set_ylim(middle[1] - half[1], middle[1] + half[1])
    ax.set_axis_off()
    if has_legend:
        anchor = middle[0], low[1] - _MARGIN
        add_legend(ax, diagram, room, scale).set_bbox_to_anchor(anchor, ax.transData)
    return float(scale)


def _departures(routes: list[list[int]], alone: list[bool], x: Array, widths: Array) -> list[float]:
    """Where each edge leaves its upper end: in the middle, or to its own side if it runs alone."""
    return [
        x[upper] + own * 0.4 * widths[upper] * np.tanh((x[after] - x[upper]) / 80)
        for (upper, after, *_), own in zip(routes, alone)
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
        (x0, y0), (x1, y1) = centres[upper], centres[lower]
        y0, y1 = y0 - band[upper] / 2, y1 + band[lower] / 2
        if upper == route[0]:
            x0 = start
        if lower == route[-1]:
            x1, y1 = end, y1 + _HEAD_ROOM
        bend = 0.3 * (y0 - y1)
        points += [(x0, y0), (x0, y0 - bend), (x1, y1 + bend), (x1, y1)]
    return np.array([*points, (end, centres[route[-1], 1] + heights[route[-1]] / 2)])


def _draw_edge(ax: Any, points: Array, pen: Pen, scale: float) -> None:
    from matplotlib.patches import PathPatch, Polygon
    from matplotlib.path import Path

    points, zorder = points.copy(), 1 if pen.behind else 2
    if pen.head:
        tip, spread = points[-1].copy(), 2.0 + 0.8 * pen.width
        back = np.sign(points[0, 1] - tip[1]) * (4.5 + pen.width)
        head = tip + np.array([(0, 0), (-spread, back), (spread, back)])
        ax.add_artist(Polygon(head, facecolor=pen.colour, linewidth=0, zorder=zorder))
        points[-1, 1] += 0.85 * back
        if abs(points[-2, 1] - tip[1]) < abs(back):  # An arrow that points up has no straight end.
            points[-3:-1, 1] += 0.85 * back
    step = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
    line = Path(points, [Path.MOVETO, *step * (len(points) // 4), Path.LINETO])
    style = {"color": pen.colour, "lw": pen.width * scale, "ls": pen.dashes, "zorder": zorder}
    ax.add_artist(PathPatch(line, fill=False, **style))
